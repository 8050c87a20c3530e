"""Reweighting of a graph's edges by community: HICODE's weakening, and edge selection."""

from collections.abc import Iterable

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import CommunitySums, compute_community_sums

WEAKENING_METHODS = ("reduce_weight", "reduce_edge", "remove_edge")


def compute_retention(sums: CommunitySums, n_nodes: int) -> Array:
    """Return min(1, density of outgoing pairs / density of internal pairs) for each community."""
    xp = get_array_module(sums.size)
    # Both densities are multiplied by size * (size - 1) * (n_nodes - size).
    outgoing = (sums.volume - sums.internal_weight) * (sums.size - 1)
    internal = sums.internal_weight * (n_nodes - sums.size)
    return xp.where(internal > outgoing, outgoing / xp.maximum(internal, 1.0), 1.0)


def weaken_layers(
    backend: Backend, graph: CSRGraph, layers: Iterable[Array], method: str, rng_key: int
) -> CSRGraph:
    """Return the graph with the layers weakened in sequence, each on the previous result."""
    weights = None
    for index, labels in enumerate(layers):
        if method == "remove_edge":
            retention = backend.xp.zeros(int(labels.max()) + 1)
        else:
            sums = compute_community_sums(backend, graph, labels)
            retention = compute_retention(sums, graph.n_nodes)
        if weights is None:
            weights = backend.xp.empty_like(graph.weights)
        sampling_key = derive_key(rng_key, index) if method == "reduce_edge" else None
        backend.kernels.weaken_edges(graph, labels, retention, sampling_key, weights)
        graph = graph.with_weights(weights)
    return graph


def remove_intra_community_edges(backend: Backend, graph: CSRGraph, labels: Array) -> CSRGraph:
    """Return the graph with weight 0 on the edges inside communities."""
    return weaken_layers(backend, graph, [labels], "remove_edge", 0)


def keep_intra_community_edges(backend: Backend, graph: CSRGraph, labels: Array) -> CSRGraph:
    """Return the graph with weight 0 on the edges between communities."""
    cut = remove_intra_community_edges(backend, graph, labels).weights
    return graph.with_weights(backend.xp.subtract(graph.weights, cut, out=cut))


def scale_edges(graph: CSRGraph, factors: Array) -> CSRGraph:
    """Multiply the weights by symmetric per-entry factors in [0, 1], rounding up to integers."""
    scaled = (graph.weights * factors).astype(np.float32, copy=False)
    return graph.with_weights(get_array_module(scaled).ceil(scaled))
