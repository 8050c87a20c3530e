"""The accuracy on planted views with default options, and its phase diagram.

    python -m benchmarks.multiview --figure phase.png

The comparisons need the `bench` extra.
"""

import argparse
from contextlib import nullcontext
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import gpu_hicode as gh
from benchmarks.multiview_peers import PEERS, count_errors, run_genie
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.generate.multiview import SCENARIOS, multiview_sbm, scenario_laws
from gpu_hicode.utils.imports import import_optional
from gpu_hicode.utils.parallel import map_tasks

SIGNALS = (1.0, 1.5, 2.0, 2.5, 3.0)
PACKAGE_NAME = "gpu_hicode"


def make_independent_distributions(
    n_views: int, *probability_pairs: tuple[float, float]
) -> tuple[list[float], list[float]]:
    """Return p and q for `n_views` views that cycle through the (p, q) `probability_pairs`."""
    p, q = zip(*islice(cycle(probability_pairs), n_views), strict=True)
    return list(p), list(q)


MANY_VIEWS = {
    f"{n_views} {name}": make_independent_distributions(n_views, *probability_pairs)
    for n_views in (16, 64)
    for name, probability_pairs in {
        "assortative": [(0.05, 0.01)],
        "assortative, disassortative, noise": [(0.05, 0.01), (0.01, 0.05), (0.03, 0.03)],
    }.items()
}


class Trial(NamedTuple):
    scenario: str
    n_nodes: int
    signal: float
    seed: int
    with_peers: bool


def run_trial(_: None, trial: Trial) -> list[dict[str, Any]]:
    """Sample one graph, and return a record for each method."""
    p, q = scenario_laws(*(SCENARIOS | MANY_VIEWS)[trial.scenario], trial.n_nodes, trial.signal)
    # Scenarios with the same seed would share labels and edges, and have correlated errors.
    seed = derive_key(trial.seed, trial.scenario, str(trial.signal)) % 2**31
    graph, truth = multiview_sbm(trial.n_nodes, p, q, seed=seed, device="cpu")
    labels_by_method = {
        PACKAGE_NAME: gh.recover_multiview(graph).labels,
        "genie": run_genie(graph, truth, p, q, seed),
    }
    if trial.with_peers:
        labels_by_method |= {name: peer(graph, 2, seed) for name, peer in PEERS.items()}
    return [
        {
            **trial._asdict(),
            "method": method,
            "errors": count_errors(labels, truth),
            "correct count": (np.bincount(labels) > 1).sum() == 2,
        }
        for method, labels in labels_by_method.items()
    ]


def run_sweep(
    scenarios: Any, signals: Any, options: Any, peer_runs: int, client: Any
) -> pd.DataFrame:
    """Return a row per graph and method. The baselines run on the first `peer_runs` graphs."""
    trials = [
        Trial(scenario, options.nodes, signal, options.seed + run, run < peer_runs)
        for scenario, signal, run in product(scenarios, signals, range(options.runs))
    ]
    rows = pd.DataFrame(
        [row for rows in map_tasks(run_trial, None, trials, client) for row in rows]
    )
    return rows.assign(exact=rows["errors"] == 0)


def draw_phase_diagram(rows: pd.DataFrame, path: Path) -> None:
    """Plot the rate of exact recovery against J, pooled over the scenarios."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    ax = figure.subplots()
    for method, rates in rows.pivot_table("exact", "signal", "method", sort=False).items():
        style = {"color": "black", "linestyle": "--"} if method == "genie" else {"marker": "o"}
        ax.plot(rates.index, rates, label=method, **style)
    ax.axvline(2, color="grey", linestyle=":", label="threshold")
    ax.set(
        xlabel="signal J = n I / log n", ylabel="fraction of runs with no error", ylim=(-0.03, 1.03)
    )
    ax.legend(frameon=False)
    figure.savefig(path, dpi=120)


def print_table(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=40, help="graphs per scenario and signal")
    parser.add_argument("--peer-runs", type=int, default=2, help="graphs for the baselines")
    parser.add_argument("--nodes", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1000, help="the first graph's seed")
    parser.add_argument("--figure", type=Path, help="output path of the phase diagram")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler to run the graphs on")
    options = parser.parse_args(arguments)
    address = options.scheduler
    with (
        import_optional("distributed", "--scheduler").Client(address)
        if address
        else nullcontext() as client
    ):
        rows = run_sweep(SCENARIOS, SIGNALS, options, options.peer_runs, client)
        many_view_rows = run_sweep(MANY_VIEWS, [2.0], options, 0, client)
    for column in ("errors", "exact", "correct count"):
        print_table(
            f"Mean of {column}, by J", rows.pivot_table(column, "method", "signal", sort=False)
        )
    at_threshold = rows[rows["signal"] == 2]
    print_table(
        "Errors at J = 2", at_threshold.pivot_table("errors", "scenario", "method", sort=False)
    )
    print_table(
        "Exact at J = 2", many_view_rows.pivot_table("exact", "scenario", "method", sort=False)
    )
    if options.figure:
        draw_phase_diagram(rows, options.figure)


if __name__ == "__main__":
    main()
