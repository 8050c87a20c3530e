"""The levels of a multilevel algorithm: graphs whose nodes represent communities of a finer one.

Coarse graphs store no self-loops: their weight is included in `weighted_degree`.
"""

from typing import NamedTuple

import numpy as np

from gpu_hicode.backends.arrays import Array, bincount
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend, select_level_backend

# Copying the remaining entries costs about one sweep, which a small graph does not recover.
_MIN_REMOVED_FRACTION = 0.35
_MIN_COMPACTED_ENTRIES = 100_000


class Level(NamedTuple):
    """A graph whose nodes may represent communities of a finer graph."""

    graph: CSRGraph
    weighted_degree: Array


def build_finest_level(backend: Backend, graph: CSRGraph) -> Level:
    """Return the level whose nodes are those of the graph."""
    zero_labels = backend.xp.zeros(graph.n_nodes, dtype=np.int32)
    return Level(graph, backend.kernels.sum_node_weights(graph, zero_labels)[1])


def coarsen_level(backend: Backend, level: Level, labels: Array, n_communities: int) -> Level:
    """Return the level whose nodes are the communities of consecutive `labels`."""
    graph = CSRGraph(*backend.kernels.aggregate_graph(level.graph, labels, n_communities))
    return Level(graph, bincount(labels, level.weighted_degree, n_communities))


def transfer_level(backend: Backend, level: Level) -> tuple[Backend, Level]:
    """Return the backend that is fastest for a coarse level, and the level on its device."""
    backend = select_level_backend(backend, max(len(level.graph.weights) // 2, level.graph.n_nodes))
    graph = CSRGraph(*map(backend.to_device, level.graph))
    return backend, Level(graph, backend.to_device(level.weighted_degree))


def drop_removed_edges(backend: Backend, graph: CSRGraph) -> CSRGraph:
    """Return a copy without the entries of weight 0, if they are many enough to slow the sweeps."""
    if len(graph.weights) < _MIN_COMPACTED_ENTRIES:
        return graph
    sample = graph.weights[:: len(graph.weights) // 1000]
    if int((sample == 0).sum()) < _MIN_REMOVED_FRACTION * len(sample):
        return graph
    identity = backend.xp.arange(graph.n_nodes, dtype=np.int32)
    return CSRGraph(*backend.kernels.aggregate_graph(graph, identity, graph.n_nodes))
