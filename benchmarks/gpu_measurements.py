"""The measurements of `benchmarks.gpu`, each of which can also run alone.

    python -m benchmarks.gpu_measurements louvain

Times are those of whole calls on a graph that is already on the GPU, with kernels compiled. The
real graphs need GPU_HICODE_DATA.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gpu_hicode as gh
from benchmarks import graphs
from benchmarks.harness import measure_peak_memory, measure_time
from gpu_hicode.backends.selection import select_backend

SEED = 77

type Case = tuple[str, gh.Graph, Any]

run_louvain = partial(gh.louvain, device="cuda", progress=False)
find_layers = partial(gh.find_layers, device="cuda", base="louvain", progress=False)
recover_multiview = partial(gh.recover_multiview, device="cuda", progress=False)


def iter_even_cases(*node_counts: int) -> Iterator[Case]:
    for n_nodes in node_counts:
        yield f"Even({n_nodes:,})", *gh.generate.even(n_nodes, seed=SEED, device="cuda")


def iter_reference_cases(*names: str) -> Iterator[Case]:
    for name in names if graphs.get_data_directory() else ():
        yield name.partition("/")[2], *graphs.load_reference_graph(name)


def make_grid_graph(side: int) -> gh.Graph:
    """Return `graphs.make_grid_graph`, built on the GPU: the host takes a minute at this size."""
    xp = select_backend("cuda").xp
    grid = xp.arange(side * side, dtype=np.int32).reshape(side, side)
    source = xp.concatenate([grid[:-1].ravel(), grid[:, :-1].ravel()])
    target = xp.concatenate([grid[1:].ravel(), grid[:, 1:].ravel()])
    return gh.as_graph(xp.stack([source, target], axis=1))


def make_views(n_nodes: int) -> Any:
    """Return three views of two planted communities, with about 50 pairs per node."""
    p, q = ([degree / n_nodes for degree in degrees] for degrees in ((50, 40, 35), (10, 30, 35)))
    return gh.generate.multiview_sbm(n_nodes, p, q, seed=SEED, device="cuda")


def format_f1(result: Any, truth: Any) -> str:
    return f"F1 {gh.metrics.best_layers(result, truth)['f1'].to_numpy().round(3)}"


def format_case(name: str, graph: gh.Graph, seconds: float) -> str:
    return f"{name:20}{graph.n_edges:12,} edges {seconds:8.4f} s"


def measure_compilation() -> None:
    """Print the time of first calls beyond that of repeated calls, and CuPy's cache size."""
    xp = select_backend("cuda").xp
    gpu_name = xp.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{gpu_name}, CuPy {xp.__version__}, Python {sys.version.split()[0]}")
    graph = gh.generate.even(20_000, seed=SEED, device="cpu").graph
    for name, function in (("louvain", run_louvain), ("then find_layers", find_layers)):
        first, second = (measure_time(partial(function, graph), 0).seconds for _ in range(2))
        cache_directory = Path(os.environ.get("CUPY_CACHE_DIR", "~/.cupy/kernel_cache"))
        n_modules = len(list(cache_directory.expanduser().glob("*.cubin")))
        print(f"{name}: {first - second:.1f} s of compiling, {n_modules} modules in the cache")


def measure_agreement() -> None:
    """Print the fraction of labels that both devices agree on; exit with an error unless all."""
    cases = [
        *iter_even_cases(30_000),
        ("Skewed(20,000)", *gh.generate.skewed(20_000, seed=SEED, device="cuda")),
        ("R-MAT 15", *graphs.make_rmat_graph(15, SEED)),
        ("mesh", *graphs.make_grid_graph(150)),
        *iter_reference_cases("hidden/Caltech36", "hidden/Rice31"),
    ]
    runs = [(f"louvain, {name}", partial(run_louvain, graph), None) for name, graph, _ in cases]
    runs += [
        (f"find_layers, {name}", partial(find_layers, graph, 3), truth)
        for name, graph, truth in cases
        if truth is not None
    ]
    runs.append(("recover_multiview", partial(recover_multiview, make_views(5000).graph), None))
    fractions = []
    for name, run, truth in runs:
        gpu_result, cpu_result = run(), run(device="cpu")
        fractions.append(np.mean(gpu_result.labels == cpu_result.labels))
        quality = "" if truth is None else format_f1(gpu_result, truth)
        print(f"{name:30}{fractions[-1]:9.2%} of the labels are equal {quality}")
    sys.exit(int(min(fractions) < 1))


def measure_louvain() -> None:
    def iter_cases() -> Iterator[Case]:
        yield from iter_even_cases(10**4, 10**5, 10**6, 10**7)
        yield "mesh 7,000 x 7,000", make_grid_graph(7000), None
        yield "R-MAT 18", *graphs.make_rmat_graph(18, SEED)
        points = np.random.default_rng(SEED).random((300_000, 3))
        yield "nearest neighbours", *graphs.make_knn_graph(points)
        yield from iter_reference_cases("large/UCLA26", "large/github_developers")

    for name, graph, _ in iter_cases():
        run_louvain(graph)
        seconds, result = measure_time(partial(run_louvain, graph), 0.5)
        rate = graph.n_edges / seconds / 1e6
        print(f"{format_case(name, graph, seconds)} {rate:6.0f} M/s Q {result.modularity:.4f}")


def measure_layers() -> None:
    for cases in (iter_reference_cases("large/UCLA26"), iter_even_cases(10**5, 10**6, 10**7)):
        for name, graph, truth in cases:
            run = partial(find_layers, graph, 3)
            run()
            seconds, result = measure_time(run, 0.5)
            print(format_case(name, graph, seconds), format_f1(result, truth))


def measure_multiview() -> None:
    def iter_cases() -> Iterator[tuple[Any, int | str]]:
        yield make_views(200_000), 2
        yield make_views(10**6), 2
        planted = partial(gh.generate.multiview_sbm, communities=1000, seed=SEED, device="cuda")
        yield planted(10**5, [0.12, 0.08], [4e-5, 5e-5]), "auto"
        yield planted(10**6, [0.012, 0.008], [4e-6, 5e-6]), "auto"

    for (graph, truth), communities in iter_cases():
        run = partial(recover_multiview, graph, communities)
        run()
        seconds, result = measure_time(run, 0.5)
        quality = f"{result.n_communities} communities, NMI {gh.metrics.nmi(result, truth):.3f}"
        print(format_case(f"{graph.n_nodes:,} nodes", graph, seconds), quality)


def measure_memory() -> None:
    """Print the peak of a first call, which builds the CSR arrays, plus the input's edge list."""
    for name, graph, truth in iter_even_cases(10**6, 48 * 10**6):
        select_backend("cuda").xp.get_default_memory_pool().free_all_blocks()
        run = partial(measure_peak_memory, partial(find_layers, graph, 3), "cuda")
        seconds, (result, peak_bytes) = measure_time(run, 0)
        peak_bytes += graph.pairs.source.nbytes + graph.pairs.target.nbytes
        print(format_case(name, graph, seconds), f"{peak_bytes / graph.n_edges:.0f} bytes per edge")
        print(f"{'':20}{format_f1(result, truth)}")


MEASUREMENTS = {
    "compilation": measure_compilation,
    "agreement": measure_agreement,
    "louvain": measure_louvain,
    "layers": measure_layers,
    "multiview": measure_multiview,
    "memory": measure_memory,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("measurement", choices=MEASUREMENTS)
    MEASUREMENTS[parser.parse_args().measurement]()
