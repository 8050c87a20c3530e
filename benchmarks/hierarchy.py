"""The accuracy of the best level of the hierarchy, and its cost in Louvain runs.

Run `python -m benchmarks.hierarchy`. The real graphs need GPU_HICODE_DATA.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import gpu_hicode as gh
from benchmarks import graphs
from benchmarks.harness import measure_time
from benchmarks.real_graphs import score_cells
from gpu_hicode.algorithms.community.agreement import count_pairs
from gpu_hicode.results.base import Result

SEEDS = range(5)
SEARCHES = {"louvain": gh.louvain, "find_layers": gh.find_layers}
REAL_GRAPHS = ("proteins/collins", "proteins/gavin", "proteins/krogan_core", "cells/jurkat_293t")


def score_best_level(result: Result, score_labels: Callable[[np.ndarray], float]) -> float:
    """Return the highest score among the levels of the first layer."""
    levels = result.get_hierarchy().filter(like="level_")
    return max(score_labels(column.to_numpy()) for _, column in levels.items())


def make_separate_clouds(seed: int) -> graphs.LabelledGraph:
    """Return a neighbour graph of 2 to 8 Gaussian clouds of random sizes, dimension and k.

    Each cloud has three further edges to random points, so the clouds are not simply components.
    """
    rng = np.random.default_rng(seed)
    sizes, dimension = rng.integers(60, 700, rng.integers(2, 9)), int(rng.choice([2, 3, 10, 30]))
    truth = np.repeat(np.arange(len(sizes)), sizes)
    points = rng.standard_normal((len(truth), dimension)) + 20 * truth[:, None]
    source, target = graphs.make_knn_graph(points, int(rng.integers(10, 31))).graph.pairs[:2]
    bridges = (np.repeat(np.cumsum(sizes) - 1, 3), rng.integers(0, len(truth), 3 * len(sizes)))
    edges = np.column_stack([np.r_[source, bridges[0]], np.r_[target, bridges[1]]])
    return graphs.LabelledGraph(gh.as_graph(edges), truth)


def score_clouds(search: Callable[..., Result], seed: int) -> float:
    """Return the best level's adjusted Rand index against the clouds of one random graph."""
    graph, truth = make_separate_clouds(seed)
    result = search(graph, seed=seed)
    return score_best_level(result, lambda labels: count_pairs(labels, truth).adjusted_rand_index)


def score_real_graph(search: Callable[..., Result], name: str, seeds: Iterable[int]) -> pd.Series:
    """Return the mean score of the default and the best level: F1 for proteins, ARI for cells."""
    graph, truth = graphs.load_reference_graph(name)

    def score_labels(labels: np.ndarray) -> float:
        if name.startswith("cells"):
            return score_cells(graph, truth, labels[None])
        return graphs.score_complexes(graph, labels)

    results = [search(graph, seed=seed) for seed in seeds]
    scores = {
        "default": [score_labels(np.atleast_2d(result.labels)[0]) for result in results],
        "best level": [score_best_level(result, score_labels) for result in results],
    }
    return pd.DataFrame(scores).mean()


def measure_cost(search: Callable[..., Result], graph: gh.Graph) -> float:
    """Return the time of the slowest layer's hierarchy, divided by that of `gh.louvain`."""
    result = search(graph)
    # A copy of a result has no cached hierarchy.
    seconds = max(
        measure_time(lambda layer=layer: replace(result).summarize_hierarchy(layer)).seconds
        for layer in range(1, len(result.get_partitions()) + 1)
    )
    return seconds / measure_time(partial(gh.louvain, graph)).seconds


def main() -> None:
    """Print the scores and the costs."""
    for name in REAL_GRAPHS if graphs.get_data_directory() else ():
        scores = {key: score_real_graph(search, name, SEEDS) for key, search in SEARCHES.items()}
        print(pd.DataFrame(scores).rename_axis(name).round(3).to_string(), flush=True)
    for key, search in SEARCHES.items():
        n_exact = sum(score_clouds(search, seed) == 1 for seed in range(40))
        print(f"{key}: a level equals the clouds on {n_exact} of 40 graphs", flush=True)
    large_graphs = {
        "Even(100,000)": gh.generate.even(100_000).graph,
        "Neighbours": graphs.make_knn_graph(np.random.default_rng(0).random((100_000, 4))).graph,
        "R-MAT 16": graphs.make_rmat_graph(16, 0).graph,
    }
    for name, graph in large_graphs.items():
        for key, search in SEARCHES.items():
            print(f"{name}, {key}: {measure_cost(search, graph):.1f} Louvain runs", flush=True)


if __name__ == "__main__":
    main()
