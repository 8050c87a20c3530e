"""The accuracy of `recover_multiview` on real views, beside three other methods.

    python -m benchmarks.real_views

It needs the `bench` extra and GPU_HICODE_DATA.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

import gpu_hicode as gh
from benchmarks import graphs, multiview_peers, peers

METHODS: dict[str, Callable[[gh.Graph, int], np.ndarray]] = {
    "gpu_hicode": lambda graph, seed: gh.recover_multiview(graph, seed=seed).labels,
    "Leiden on the sum": multiview_peers.run_leiden_on_sum,
    "Leiden on the weighted sum": peers.run_leiden,
    "leidenalg multiplex": lambda graph, seed: multiview_peers.prepare_multiplex_leiden(
        graph, seed
    )(),
    "Infomap multilayer": multiview_peers.run_multilayer_infomap,
}


def load_protein_views() -> gh.Graph:
    """Return the protein networks as views of one proteome."""
    paths = sorted((graphs.get_data_directory() / "proteins").glob("*/edges.tsv.gz"))
    return gh.as_graph({path.parent.name: path for path in paths}, device="cpu")


def score_labels(graph: gh.Graph, truth: pd.Series, labels: np.ndarray) -> float:
    """Return the NMI against the reference labels."""
    return gh.metrics.nmi(pd.Series(labels, index=graph.nodes), truth)


def iter_inputs() -> Iterator[tuple[str, gh.Graph, Callable[[np.ndarray], float]]]:
    """Yield each input with its score: NMI, or F1 against the complexes for the proteins."""
    for name in graphs.list_reference_sets("multiview") + graphs.list_reference_sets("multiplex"):
        graph, truth = graphs.load_reference_views(graphs.get_data_directory() / name)
        yield name, graph, partial(score_labels, graph, truth)
    graph = load_protein_views()
    yield "proteins", graph, partial(graphs.score_complexes, graph)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5, help="seeds per input and method")
    parser.add_argument("--seed", type=int, default=1000, help="the first seed")
    options = parser.parse_args(arguments)
    seeds = range(options.seed, options.seed + options.runs)
    table = pd.DataFrame(
        {
            name: {
                method: np.mean([score(run(graph, seed)) for seed in seeds])
                for method, run in METHODS.items()
            }
            for name, graph, score in iter_inputs()
        }
    ).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())


if __name__ == "__main__":
    main()
