"""Leiden on the CPU, from the optional package igraph."""

import random
import threading

import numpy as np

from gpu_hicode.backends.arrays import Array, to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.utils.imports import import_optional

# igraph draws from one generator for the whole process, by default the `random` module.
_RNG_LOCK = threading.Lock()


def run_leiden(backend: Backend, graph: CSRGraph, rng_key: int, resolution: float = 1.0) -> Array:
    """Return consecutive labels of high modularity, with each community connected."""
    igraph = import_optional("igraph", "base='leiden' on the CPU")
    indptr, target, weights = map(to_host, graph)
    source = np.repeat(np.arange(graph.n_nodes), np.diff(indptr))
    edge_mask = (source < target) & (weights > 0)
    if not edge_mask.any():
        return backend.xp.arange(graph.n_nodes, dtype=np.int32)
    igraph_graph = igraph.Graph(
        graph.n_nodes, np.column_stack([source[edge_mask], target[edge_mask]])
    )
    # Leiden's randomness parameter is in units of weight, so the mean weight must be 1.
    weights = weights[edge_mask] / weights[edge_mask].mean(dtype=np.float64)
    with _RNG_LOCK:
        igraph.set_random_number_generator(random.Random(rng_key))
        try:
            clustering = igraph_graph.community_leiden(
                "modularity", weights.tolist(), resolution=resolution
            )
        finally:
            igraph.set_random_number_generator(random)
    return backend.to_device(np.array(clustering.membership, dtype=np.int32))
