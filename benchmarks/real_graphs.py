"""The accuracy of `find_layers` on real graphs, beside Leiden, Infomap and published HICODE."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

import gpu_hicode as gh
from benchmarks import graphs, peers
from gpu_hicode.algorithms.community.agreement import count_pairs


def score_school(graph: gh.Graph, truth: pd.DataFrame, layers: np.ndarray) -> float:
    """Return the mean F1 over dorm and year, each against the best of the first four layers."""
    frame = pd.DataFrame(layers[:4].T, index=pd.Index(graph.nodes, name="node")).add_prefix(
        "layer_"
    )
    return float(gh.metrics.best_layers(frame, truth)["f1"].mean())


def score_proteins(graph: gh.Graph, truth: None, layers: np.ndarray) -> float:
    """Return the F1 of the first layer against the protein complexes."""
    return graphs.score_complexes(graph, layers[0])


def score_cells(graph: gh.Graph, truth: pd.DataFrame, layers: np.ndarray) -> float:
    """Return the adjusted Rand index of the first layer against the cell types."""
    cell_types = pd.factorize(truth["cell_type"].reindex(graph.nodes))[0]
    is_known = cell_types >= 0
    return count_pairs(layers[0][is_known], cell_types[is_known]).adjusted_rand_index


FIELDS = {
    "schools": ("hidden", score_school),
    "proteins": ("proteins", score_proteins),
    "cells": ("cells", score_cells),
}


def report_real_accuracy(
    field: str, find_layers: Callable[..., gh.LayersResult], seeds: Iterable[int]
) -> None:
    """Print each method's mean score, and how far the default's runs agree with each other."""
    group, score_layers = FIELDS[field]
    methods = {
        "Leiden": lambda graph, seed: peers.run_leiden(graph, seed)[None],
        "Infomap": lambda graph, seed: peers.run_infomap(graph, seed)[None],
        "hicode": lambda graph, seed: find_layers(graph, 3, method="hicode", seed=seed).labels,
    }
    rows, retention = {}, []
    for name in graphs.list_reference_sets(group):
        if name.startswith("hidden/syn"):
            continue
        graph, truth = graphs.load_reference_graph(name)
        results = [find_layers(graph, seed=seed) for seed in seeds]
        runs = {key: [run(graph, seed) for seed in seeds] for key, run in methods.items()}
        runs["default"] = [result.labels for result in results]
        rows[name] = {
            key: np.mean([score_layers(graph, truth, layers) for layers in runs[key]])
            for key in runs
        }
        counts = Counter(int(result.summary()["significant"].sum()) for result in results)
        ((count, n_runs),) = counts.most_common(1)
        rows[name] |= {"significant layers": count, "fraction of seeds": n_runs / len(results)}
        retention += map(measure_retention, results, results[1:])
    table = pd.DataFrame(rows).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string(), flush=True)
    if retention:
        nodes = pd.concat(retention)
        bins = nodes.groupby(pd.cut(nodes["confidence"], [0, 0.5, 0.7, 0.9, 1]))
        print(bins.mean().assign(labels=bins.size()).round(3).T.to_string(), flush=True)


def measure_retention(result: gh.LayersResult, other: gh.LayersResult) -> pd.DataFrame:
    """Return each label's confidence, and whether another run keeps the node's community."""
    frames = []
    for labels, confidence in zip(result.labels, result.confidence, strict=True):
        match = max(other.labels, key=lambda row: count_pairs(labels, row).adjusted_rand_index)
        overlaps = pd.crosstab(labels, match).to_numpy()
        is_kept = overlaps.argmax(axis=1)[labels] == match
        frames.append(pd.DataFrame({"confidence": confidence, "kept": is_kept}))
    return pd.concat(frames)
