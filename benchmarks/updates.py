"""The CPU time and accuracy of `predict` and `compare_results`, on small and large inputs.

python -m benchmarks.updates

The real graphs are included if GPU_HICODE_DATA is set.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import gpu_hicode as gh
from benchmarks import graphs
from benchmarks.real_graphs import score_proteins, score_school
from gpu_hicode.core.graph import COOEdges

_SIZES = (3_000, 100_000)
_SCORE_BY_GRAPH = {
    "hidden/Caltech36": score_school,
    "hidden/Rice31": score_school,
    "proteins/collins": score_proteins,
    "proteins/krogan_core": score_proteins,
}


def measure_cpu_time(function: Callable[[], Any], n_runs: int = 3) -> tuple[float, Any]:
    """Return the least CPU time of `n_runs` calls, and the last return value."""
    seconds = []
    for _ in range(n_runs):
        start, value = time.process_time(), function()
        seconds.append(time.process_time() - start)
    return min(seconds), value


def hold_out_nodes(graph: gh.Graph, seed: int) -> tuple[gh.Graph, np.ndarray]:
    """Return the graph without a random tenth of its nodes, and a mask of those."""
    is_held_out = np.random.default_rng(seed).random(graph.n_nodes) < 0.1
    source, target, weight, _ = graph.pairs
    is_kept = ~is_held_out[source] & ~is_held_out[target]
    indices = np.cumsum(~is_held_out, dtype=np.int32) - 1
    weight = None if weight is None else weight[is_kept]
    pairs = COOEdges(indices[source[is_kept]], indices[target[is_kept]], weight)
    return gh.Graph(graph.nodes[~is_held_out], pairs), is_held_out


def measure_prediction(
    graph: gh.Graph, score_labels: Callable[[np.ndarray, np.ndarray], dict[str, float]]
) -> dict[str, Any]:
    """Predict held-out nodes, and compare the results of two seeds on the whole graph."""
    old_graph, is_held_out = hold_out_nodes(graph, seed=1)
    old = gh.find_layers(old_graph, device="cpu")
    full_seconds, full = measure_cpu_time(partial(gh.find_layers, graph, device="cpu"))
    seconds, updated = measure_cpu_time(partial(old.predict, graph, device="cpu"))
    other = gh.find_layers(graph, device="cpu", seed=1)
    compare_seconds, changes = measure_cpu_time(partial(gh.compare_results, full, other))
    row = {"full run, s": full_seconds, "predict, s": seconds, "speed-up": full_seconds / seconds}
    for name, result in {"full run": full, "predict": updated}.items():
        scores = score_labels(result.labels, is_held_out)
        row |= {f"{key}, {name}": value for key, value in scores.items()}
    events = changes.communities[["event", "apparent_event"]] != "stable"
    return row | {
        "compare_results, s": compare_seconds,
        "two seeds: rows of communities": len(events),
        "two seeds: rows that differ": events["apparent_event"].sum(),
        "two seeds: rows reported": events["event"].sum(),
        "two seeds: labels that differ": len(changes.moved_nodes) + len(changes.uncertain_nodes),
        "two seeds: moves reported": len(changes.moved_nodes),
    }


def score_planted(truth: np.ndarray, labels: np.ndarray, is_held_out: np.ndarray) -> dict:
    masks = {"F1": slice(None), "F1 of held-out nodes": is_held_out}
    return {
        name: gh.metrics.best_layers(labels[:, mask], truth[:, mask])["f1"].mean()
        for name, mask in masks.items()
    }


def score_real(score: Callable[[np.ndarray], float], labels: np.ndarray, _: np.ndarray) -> dict:
    return {"F1": score(labels)}


def main() -> None:
    columns = {}
    for n in _SIZES:
        graph, truth = gh.generate.even(n, seed=11, device="cpu")
        columns[f"Even({n:,})"] = measure_prediction(graph, partial(score_planted, truth))
    for name, score in _SCORE_BY_GRAPH.items() if graphs.get_data_directory() else ():
        graph, table = graphs.load_reference_graph(name)
        columns[name] = measure_prediction(graph, partial(score_real, partial(score, graph, table)))
    print(pd.DataFrame(columns).to_string(float_format="{:.4g}".format, na_rep=""))


if __name__ == "__main__":
    main()
