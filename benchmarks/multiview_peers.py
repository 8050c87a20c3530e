"""Baselines for multi-view recovery: a genie-aided estimator and four common methods."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from benchmarks.peers import run_leiden
from gpu_hicode.core.graph import Graph
from gpu_hicode.models.distributions import PatternDistribution, compute_empty_log_probability
from gpu_hicode.theory.multiview import list_edge_patterns
from gpu_hicode.utils.imports import import_optional


def run_genie(
    graph: Graph, truth: np.ndarray, p: PatternDistribution, q: PatternDistribution, seed: int
) -> np.ndarray:
    """Return each node's most likely community given p, q and all other labels (equal sizes)."""
    source, target, masks = list_edge_patterns(graph)
    log_ratios = (
        p.compute_log_probability(masks)
        - q.compute_log_probability(masks)
        - (compute_empty_log_probability(p) - compute_empty_log_probability(q))
    )
    # Ties are broken at random: counting the other members would leak the true label.
    scores = np.random.default_rng(seed).random((len(truth), truth.max() + 1)) * 1e-6
    np.add.at(scores, (source, truth[target]), log_ratios)
    np.add.at(scores, (target, truth[source]), log_ratios)
    return scores.argmax(axis=1)


def count_errors(labels: np.ndarray, truth: np.ndarray) -> int:
    """Return the number of misclassified nodes under the best one-to-one community matching."""
    contingency = sparse.coo_array((np.ones(len(truth)), (labels, truth))).toarray()
    return len(truth) - int(contingency[linear_sum_assignment(contingency, maximize=True)].sum())


def run_leiden_on_sum(graph: Graph, seed: int) -> np.ndarray:
    """Run leidenalg on one graph whose edge weights count each pair's views."""
    return run_leiden(replace(graph, pairs=graph.pairs._replace(weight=None)), seed)


def run_multilayer_infomap(graph: Graph, seed: int) -> np.ndarray:
    """Run two-level multilayer Infomap. A node gets the module that holds most of its flow."""
    peer = import_optional("infomap", "This comparison").Infomap(
        two_level=True, silent=True, seed=seed + 1
    )
    source, target, weight, view = graph.pairs
    weight = np.ones(len(source)) if weight is None else weight
    for row in zip(*(column.tolist() for column in (view, source, target, weight)), strict=True):
        peer.add_multilayer_intra_link(*row)
    peer.run()
    nodes, modules, flows = zip(
        *((node.node_id, node.module_id, node.flow) for node in peer.nodes), strict=True
    )
    return sparse.csr_array((flows, (nodes, modules))).argmax(axis=1)


def prepare_multiplex_leiden(graph: Graph, seed: int) -> Callable[[], np.ndarray]:
    """Build leidenalg's graphs, and return a callable that runs only its multiplex optimiser."""
    leidenalg, igraph = (
        import_optional(name, "This comparison") for name in ("leidenalg", "igraph")
    )
    endpoints = np.column_stack(graph.pairs[:2])
    view = np.zeros(len(endpoints)) if graph.pairs.view is None else graph.pairs.view
    views = [
        igraph.Graph(graph.n_nodes, endpoints[view == view_index])
        for view_index in range(graph.n_views)
    ]
    partition_type = leidenalg.ModularityVertexPartition
    return lambda: np.array(leidenalg.find_partition_multiplex(views, partition_type, seed=seed)[0])


def run_spectral_on_sum(graph: Graph, n_communities: int, seed: int) -> np.ndarray:
    """Run regularised spectral clustering on the summed views, with `n_communities` given."""
    k_means = import_optional("sklearn.cluster", "This comparison", "scikit-learn").KMeans
    shape = (graph.n_nodes, graph.n_nodes)
    upper = sparse.csr_array((np.ones(len(graph.pairs.source)), graph.pairs[:2]), shape=shape)
    degrees = (upper + upper.T).sum(axis=1)
    scale = sparse.diags_array((degrees + degrees.mean()) ** -0.5)
    initial_vector = np.random.default_rng(seed).random(graph.n_nodes)
    vectors = sparse.linalg.eigsh(
        scale @ (upper + upper.T) @ scale, n_communities, which="LA", v0=initial_vector
    )[1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
    return k_means(n_communities, n_init=10, random_state=seed).fit_predict(vectors)


PEERS: dict[str, Callable[[Graph, int, int], np.ndarray]] = {
    "Leiden on the sum": lambda graph, n_communities, seed: run_leiden_on_sum(graph, seed),
    "leidenalg multiplex": lambda graph, n_communities, seed: prepare_multiplex_leiden(
        graph, seed
    )(),
    "spectral, count given": run_spectral_on_sum,
}
