"""The run time of the remaining features on a small and a large graph, in Python and the CLI.

python -m benchmarks.features
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import gpu_hicode as gh
from benchmarks.harness import measure_time
from gpu_hicode.algorithms.community.weakening import WEAKENING_METHODS
from gpu_hicode.report import render
from gpu_hicode.utils.imports import is_installed

Workloads = dict[str, Callable[[], object]]


def build_generator_workloads(n: int) -> Workloads:
    return {
        "generate.even": partial(gh.generate.even, n),
        "generate.skewed": partial(gh.generate.skewed, n),
        "generate.multiview_sbm": partial(make_views, n),
    }


def make_views(n: int) -> gh.Graph:
    """Return two views of two communities, with about as many pairs as Even(n) has edges."""
    return gh.generate.multiview_sbm(n, [18 / n, 14 / n], [4 / n, 6 / n], seed=77).graph


def build_converter_workloads(graph: gh.Graph) -> Workloads:
    """Return an `as_graph` call on an object of each installed library."""
    edges, edge_index = graph.edges, np.stack(graph.pairs[:2]).astype(np.int64)
    matrix = sparse.coo_array((np.ones(len(edges)), edge_index), shape=[graph.n_nodes] * 2)
    factories = {
        "pandas": lambda _: edges,
        "scipy": lambda _: matrix,
        "pyarrow": lambda library: library.table(edges),
        "polars": lambda library: library.from_pandas(edges),
        "torch": lambda library: library.from_numpy(edge_index),
        "anndata": lambda library: library.AnnData(
            shape=(graph.n_nodes, 0), obsp={"connectivities": (matrix + matrix.T).tocsr()}
        ),
        "igraph": lambda library: library.Graph(edges=edge_index.T),
        "networkx": lambda library: library.from_pandas_edgelist(edges),
    }
    return {
        f"from {name}": partial(gh.as_graph, make_input(import_module(name)))
        for name, make_input in factories.items()
        if is_installed(name)
    }


def build_method_workloads(graph: gh.Graph) -> Workloads:
    hicode = partial(gh.find_layers, graph, 3, method="hicode", rounds=5)
    return {
        **{
            f"hicode, 5 rounds, {weakening}": partial(hicode, weaken=weakening)
            for weakening in WEAKENING_METHODS
        },
        "recover_multiview": partial(gh.recover_multiview, make_views(graph.n_nodes)),
    }


def build_result_workloads(graph: gh.Graph, truth: np.ndarray, output_directory: Path) -> Workloads:
    result = gh.find_layers(graph, 3)
    table = pd.DataFrame({"node": graph.nodes, "planted": truth[0].astype(str)})
    save = partial(result.save, output_directory / "saved", overwrite=True, report=False)
    scores = {name: getattr(gh.metrics, name) for name in ("nmi", "ami", "jaccard")}
    return {
        **{name: partial(score, result.labels[0], truth[0]) for name, score in scores.items()},
        "modularity": partial(gh.metrics.modularity, graph, truth[0]),
        "hiddenness": partial(gh.metrics.hiddenness, graph, truth),
        "best_layers": partial(gh.metrics.best_layers, result, truth),
        "explain": partial(result.explain, table),
        "to_frame": result.to_frame,
        "to_sets": result.to_sets,
        "report": partial(render, result),
        "save": save,
        "load": partial(gh.load, output_directory / "saved"),
        "save with GEXF": partial(save, export="gexf"),
    }


def build_command_workloads(n: int, output_directory: Path) -> Workloads:
    """Return the commands in order; each reads the output of an earlier one."""
    make_views(n).edges.to_csv(output_directory / "views.csv", index=False)
    command_lines = (
        f"generate even -n {n} --seed 77 -o planted --overwrite",
        "inspect planted/edges.csv",
        "layers planted/edges.csv --layers 3 -o out --overwrite",
        "score out planted/nodes.csv",
        "multiview views.csv -o shared --overwrite",
    )
    run = partial(subprocess.run, cwd=output_directory, check=True, capture_output=True)
    return {
        f"gpu-hicode {arguments[0]}": partial(run, [sys.executable, "-m", "gpu_hicode", *arguments])
        for arguments in map(str.split, command_lines)
    }


def iter_workloads(n: int, output_directory: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield the name of each feature and a callable that runs it on Even(n)."""
    graph, truth = gh.generate.even(n, seed=77)
    yield from build_generator_workloads(n).items()
    yield from build_converter_workloads(graph).items()
    yield from build_method_workloads(graph).items()
    yield from build_result_workloads(graph, truth, output_directory).items()
    yield from build_command_workloads(n, output_directory).items()


def main() -> None:
    seconds = {}
    for n in (1000, 100_000):
        with tempfile.TemporaryDirectory() as output_directory:
            column = seconds[f"Even({n:,})"] = {}
            for name, workload in iter_workloads(n, Path(output_directory)):
                workload()  # compiles, and loads the modules
                column[name] = measure_time(workload, 0.5).seconds
    print(pd.DataFrame(seconds).round(3).to_string())


if __name__ == "__main__":
    main()
