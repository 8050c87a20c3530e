"""The HICODE paper's Table 1, its section 6 simulation and its Figures 2 to 6, from our own runs.

    python -m benchmarks.paper --graphs 100 --figures figures

The paper reports one graph each; these tables give means over newly sampled graphs, with the
paper's values in the rows named "paper".
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gpu_hicode as gh
from benchmarks import paper_figures
from benchmarks.paper_runs import (
    SIMULATION_PARAMETERS,
    iter_identification_steps,
    make_simulation_graph,
    match_layers,
)
from gpu_hicode.backends.selection import DEVICES, get_cpu_backend
from gpu_hicode.core.partitions import compute_modularity
from gpu_hicode.generate import Planted

Methods = dict[str, Callable[..., Any]]

TABLE_1: Methods = {
    "Louvain": gh.louvain,
    "published, 4 given": partial(gh.find_layers, layers=4, method="hicode", rounds=60),
    "default, 4 given": partial(gh.find_layers, layers=4),
    "default": gh.find_layers,
}
PAPER_TABLE_1 = {
    "paper: Louvain": [0.46, 0.21, 0.20, 0.15],
    "paper: HICODE": [0.92, 0.93, 0.90, 0.85],
}

_run_published_hicode = partial(gh.find_layers, layers=3, method="hicode", rounds=15)
SECTION_6: Methods = {
    "Louvain": gh.louvain,
    "published, ReduceEdge": partial(_run_published_hicode, weaken="reduce_edge"),
    "published, ReduceWeight": _run_published_hicode,
    "default": gh.find_layers,
}
PAPER_SECTION_6 = {"paper: HICODE, ReduceEdge": [1.00, 0.98, 0.91]}
PAPER_STAGES = [[0.300, 0.292, 0.166], [np.nan, 0.458, 0.279], [np.nan, np.nan, 0.645]]


def score_methods(methods: Methods, graphs: list[Planted], device: str) -> pd.DataFrame:
    """Return a row per method, graph and planted layer, scored against its best match."""
    frames = []
    for name, method in methods.items():
        for graph, labels in graphs:
            result = method(graph, device=device, progress=False)
            is_count_correct = len(result.get_partitions()) == len(labels)
            matches = gh.metrics.best_layers(result, labels).reset_index()
            frames.append(matches.assign(method=name, correct_count=is_count_correct))
    return pd.concat(frames)


def build_mean_table(
    runs: pd.DataFrame, score: str, paper_values: dict[str, list[float]]
) -> pd.DataFrame:
    """Return mean scores, with a row per method and a column per planted layer."""
    table = runs.pivot_table(score, "method", "truth", sort=False)
    for name, row in paper_values.items():
        table.loc[name] = row
    correct_fraction = runs.groupby("method").correct_count.mean()
    return (
        table.add_prefix("layer ")
        .assign(**{"correct count": correct_fraction})
        .rename_axis(columns=None)
    )


def compute_stage_modularities(planted: Planted) -> list[list[float]]:
    """Return a row per identification step and a column per layer, in detection order."""
    stages, layers = zip(
        *iter_identification_steps(planted.graph, len(planted.labels)), strict=True
    )
    truths = planted.labels[match_layers(np.stack(layers), planted.labels)]
    return [
        [compute_modularity(get_cpu_backend(), stage, truth) for truth in truths]
        for stage in stages
    ]


def build_stage_table(graphs: list[Planted]) -> pd.DataFrame:
    """Return each layer's modularity after each step of the identification stage."""
    measured = np.mean([compute_stage_modularities(planted) for planted in graphs], axis=0)
    rows = {}
    for stage, paper_values in enumerate(PAPER_STAGES):
        expected = gh.theory.expected_layers(*SIMULATION_PARAMETERS, weakened=range(1, stage + 1))
        rows[f"G{stage}", "measured"] = measured[stage]
        rows[f"G{stage}", "theory"] = expected.modularity.to_numpy()
        rows[f"G{stage}", "paper"] = paper_values
    return pd.DataFrame(rows, index=["found first", "second", "third"]).T


def print_table(title: str, table: pd.DataFrame, digits: int = 2) -> None:
    """Print a table under its title."""
    text = table.to_string(float_format=f"{{:.{digits}f}}".format, na_rep="")
    print(f"{title}\n{text}\n", flush=True)


def main() -> None:
    """Print the tables, and draw the figures on request."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--graphs", type=int, default=100, help="the number of graphs per model")
    parser.add_argument("--seed", type=int, default=0, help="the first graph's seed")
    parser.add_argument("--device", choices=DEVICES, default="auto")
    parser.add_argument("--figures", type=Path, help="an output directory for Figures 2 to 6")
    options = parser.parse_args()
    if options.graphs < 1:
        parser.error("--graphs must be 1 or more")
    seeds = range(options.seed, options.seed + options.graphs)

    runs = score_methods(TABLE_1, [gh.generate.synl4(seed=seed) for seed in seeds], options.device)
    for score in "precision", "recall", "f1":
        paper_values = PAPER_TABLE_1 if score == "f1" else {}
        print_table(f"Table 1: SynL4, Jaccard {score}", build_mean_table(runs, score, paper_values))
    graphs = [make_simulation_graph(seed) for seed in seeds]
    runs = score_methods(SECTION_6, graphs, options.device)
    print_table("Section 6: NMI", build_mean_table(runs, "nmi", PAPER_SECTION_6))
    print_table("Section 6: modularity during identification", build_stage_table(graphs), digits=3)
    if options.figures:
        paper_figures.save_figures(options.figures, options.seed)


if __name__ == "__main__":
    main()
