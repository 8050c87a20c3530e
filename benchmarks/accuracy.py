"""The accuracy of `find_layers` with default options, on newly sampled graphs.

    python -m benchmarks.accuracy planted varied chance --graphs 100
    python -m benchmarks.accuracy large confidence --graphs 3
    python -m benchmarks.accuracy schools proteins cells --graphs 10

The real data sets need GPU_HICODE_DATA, and take `--graphs` as the number of seeds.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd

import gpu_hicode as gh
from benchmarks import graphs
from benchmarks.real_graphs import FIELDS, report_real_accuracy
from gpu_hicode.backends.selection import DEVICES
from gpu_hicode.core.contingency import ContingencyTable

make_rng = np.random.default_rng
LayerFinder = Callable[..., gh.LayersResult]


def make_two_layer_graph(seed: int) -> tuple:
    return gh.generate.block_model(1000, [10, 8], [0.15, 0.1], noise=0.002, seed=seed)


def make_varied_graph(seed: int) -> tuple:
    """Return one to four layers of random granularity and strength; uneven for every third seed."""
    rng = make_rng(seed)
    n_nodes, n_layers = int(np.exp(rng.uniform(*np.log([3000, 30_000])))), rng.integers(1, 5)
    counts = np.exp(rng.uniform(*np.log([2, n_nodes / 50]), n_layers)).astype(int)
    degrees = np.exp(rng.uniform(*np.log([6, 25]), n_layers))
    return gh.generate.block_model(
        n_nodes,
        counts.tolist(),
        (degrees * counts / n_nodes).tolist(),
        noise=rng.uniform(0, 6) / n_nodes,
        seed=seed,
        **({} if seed % 3 else {"size_spread": 0.5, "degree_tail": 3.0}),
    )


def make_random_graph(seed: int) -> graphs.Case:
    return graphs.convert_networkx_graph(nx.fast_gnp_random_graph(500, 0.02, seed))


PLANTED: dict[str, graphs.GraphFactory] = {
    "SynL4": lambda seed: gh.generate.synl4(seed=seed),
    "G(400)": lambda seed: gh.generate.block_model(400, [4, 5, 10], [0.1, 0.11, 0.12], seed=seed),
    "one layer": lambda seed: gh.generate.block_model(1000, 10, 0.1, noise=0.005, seed=seed),
    "weak under strong": lambda seed: gh.generate.block_model(
        2000, [20, 2], [0.9, 0.008], seed=seed
    ),
    "nested": lambda seed: graphs.make_block_graph(
        seed, [(np.arange(1000) // 250, 0.05), (np.arange(1000) // 50, 0.25)], 0.002
    ),
    "lognormal weights": lambda seed: graphs.add_weights(
        make_two_layer_graph(seed), partial(make_rng(seed).lognormal, 0, 2)
    ),
    "one outlier": lambda seed: graphs.add_weights(
        make_two_layer_graph(seed), lambda n_edges: 1 + 999 * (np.arange(n_edges) == 7)
    ),
    "similarities": graphs.make_similarity_graph,
}
LARGE: dict[str, graphs.GraphFactory] = {
    "Even(100,000)": lambda seed: gh.generate.even(100_000, seed=seed),
    "Skewed(100,000)": lambda seed: gh.generate.skewed(100_000, seed=seed),
    "Even(1,000,000)": lambda seed: gh.generate.even(1_000_000, seed=seed),
}
NULL_MODELS: dict[str, graphs.GraphFactory] = {
    "random": make_random_graph,
    "random, skewed degrees": partial(graphs.make_chung_lu_graph, n=500),
    "random, lognormal weights": lambda seed: graphs.add_weights(
        make_random_graph(seed), partial(make_rng(seed).lognormal, 0, 2)
    ),
    "kNN, one 10-D blob": lambda seed: graphs.make_knn_graph(
        make_rng(seed).normal(size=(1000, 10))
    ),
    "kNN, uniform in a square": lambda seed: graphs.make_knn_graph(
        make_rng(seed).random((1000, 2))
    ),
    "kNN, three 5-D blobs": lambda seed: graphs.make_knn_graph(
        make_rng(seed).normal(size=(900, 5)) + 20 * (np.arange(900) % 3)[:, None]
    ),
    "kNN, one cloud of 2 to 50 dimensions": partial(graphs.make_cloud_graph, graphs.make_knn_graph),
    "SNN, one cloud of 2 to 50 dimensions": partial(graphs.make_cloud_graph, graphs.make_snn_graph),
    "SNN, one 10-D blob": lambda seed: graphs.make_snn_graph(make_rng(seed).normal(size=(500, 10))),
    "SNN, three 10-D blobs": lambda seed: graphs.make_snn_graph(
        make_rng(seed).normal(size=(600, 10)) + 20 * (np.arange(600) % 3)[:, None]
    ),
    "kNN, uniform in 8-D": lambda seed: graphs.make_knn_graph(make_rng(seed).random((400, 8)), 15),
    "lattices": graphs.make_lattice,
    "Holme-Kim, dense": lambda seed: graphs.convert_networkx_graph(
        nx.powerlaw_cluster_graph(300, 8, 0.9, seed)
    ),
    "random cliques": graphs.make_clique_union,
    "Holme-Kim": lambda seed: graphs.convert_networkx_graph(
        nx.powerlaw_cluster_graph(1000, 5, 0.8, seed)
    ),
    "karate club": lambda _: graphs.convert_networkx_graph(nx.karate_club_graph()),
}


def report_recovery(
    factories: dict[str, graphs.GraphFactory], find_layers: LayerFinder, seeds: Iterable[int]
) -> None:
    """Print how often the layer count is correct, and each true layer's mean scores."""
    for name, make_graph in factories.items():
        is_count_correct, is_nested, scores = [], [], []
        for seed in seeds:
            graph, truth = make_graph(seed)
            result = find_layers(graph)
            is_count_correct.append(result.summary()["significant"].sum() == len(truth))
            is_nested.append(result.summary()["nested_in"].notna().any())
            scores.append(gh.metrics.best_layers(result, truth)[["f1", "nmi"]].to_numpy().T)
        f1, nmi = np.mean(scores, axis=0).round(3)
        f1_if_count_correct = (
            np.array(scores)[is_count_correct, 0].mean(axis=0).round(3)
            if any(is_count_correct)
            else None
        )
        print(
            f"{name}: correct count {np.mean(is_count_correct):.0%}, "
            f"nested {np.mean(is_nested):.0%}, F1 {f1}, "
            f"NMI {nmi}, F1 where the count is correct {f1_if_count_correct}",
            flush=True,
        )


def report_varied(find_layers: LayerFinder, seeds: Iterable[int]) -> None:
    """Print how often the layer count is correct, and the mean F1, on `make_varied_graph`."""
    rows = []
    for graph, truth in map(make_varied_graph, seeds):
        result = find_layers(graph)
        is_count_correct = result.summary()["significant"].sum() == len(truth)
        rows.append((is_count_correct, gh.metrics.best_layers(result, truth)["f1"].mean()))
    print("varied: correct count {:.0%}, mean F1 {:.3f}".format(*np.mean(rows, axis=0)))


def report_false_positives(find_layers: LayerFinder, seeds: Iterable[int]) -> None:
    """Print the number of significant layers in graphs that have at most one."""
    for name, make_graph in NULL_MODELS.items():
        summaries = [find_layers(make_graph(seed)[0], seed=seed).summary() for seed in seeds]
        counts = Counter(int(summary["significant"].sum()) for summary in summaries)
        min_modularity = min(summary.loc[1, "modularity"] for summary in summaries)
        print(
            f"{name}: runs by count {sorted(counts.items())}, lowest Q {min_modularity:.3f}",
            flush=True,
        )


def report_calibration(find_layers: LayerFinder, seeds: Iterable[int]) -> None:
    """Print the mean confidence and the fraction of correct labels, in ten bins."""
    for name in ("SynL4", "G(400)", "Even(100,000)", "Skewed(100,000)"):
        frames = []
        for seed in seeds if name in LARGE else [10 * seed + i for seed in seeds for i in range(5)]:
            graph, truth = (PLANTED | LARGE)[name](seed)
            result = find_layers(graph)
            for labels, confidences in zip(result.labels, result.confidence, strict=True):
                labels_true = max(
                    truth,
                    key=lambda candidate: ContingencyTable(labels, candidate).compute_jaccard().f1,
                )
                contingency = ContingencyTable(labels, labels_true)
                majority_label = np.zeros(labels.max() + 1, dtype=int)
                order = np.argsort(contingency.counts)
                majority_label[contingency.labels_pred[order]] = contingency.labels_true[order]
                frames.append(
                    pd.DataFrame(
                        {
                            "confidence": confidences,
                            "correct": majority_label[labels] == labels_true,
                        }
                    )
                )
        table = pd.concat(frames)
        bins = table.groupby((table["confidence"] * 10).astype(int).clip(upper=9).to_numpy())
        print(name, bins.mean().assign(labels=bins.size()).round(3).T.to_string(), sep="\n")


def main() -> None:
    benchmarks = {
        "planted": partial(report_recovery, PLANTED),
        "large": partial(report_recovery, LARGE),
        "varied": report_varied,
        "chance": report_false_positives,
        "confidence": report_calibration,
        **{name: partial(report_real_accuracy, name) for name in FIELDS},
    }
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="+", choices=benchmarks)
    parser.add_argument("--graphs", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--device", choices=DEVICES, default="auto")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.graphs)
    for name in options.parts:
        benchmarks[name](partial(gh.find_layers, device=options.device, progress=False), seeds)


if __name__ == "__main__":
    main()
