"""Separation of a graph's core from its periphery: trees, leaves and small components.

A peripheral node gives no information about the core's communities, but it distorts every null
model. So communities are detected on the core, and the periphery is attached afterwards.
"""

from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.parameters import MAX_PERIPHERAL_COMPONENT_SIZE
from gpu_hicode.backends.arrays import Array, bincount, get_array_module, mark_run_starts
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.graph import COOEdges
from gpu_hicode.core.partitions import compute_degrees, intersect_partitions, relabel_consecutive


class Core(NamedTuple):
    """The 2-core of a graph without its small components. The arrays have one item per node."""

    mask: Array
    n_nodes: int
    anchors: Array  # the core index of the node, or of the root of its tree; -1 if there is none
    components: Array

    def select_edges(self, edges: COOEdges) -> COOEdges:
        """Return the edges between core nodes, with core indices."""
        return edges if self.n_nodes == len(self.mask) else edges.select_nodes(self.mask)

    def extend_labels(self, labels: Array) -> Array:
        """Give each tree its root's label. No resulting community spans two components."""
        return intersect_partitions(labels[self.anchors], self.components)

    def extend_confidence(self, confidence: Array) -> Array:
        """Give each tree its root's confidence, and each peripheral component confidence 1."""
        xp = get_array_module(confidence)
        return xp.where(self.anchors >= 0, confidence[self.anchors], 1.0)


def find_core(backend: Backend, graph: CSRGraph) -> Core:
    """Return the core of a graph. It is empty if the graph is a forest."""
    xp, degrees = backend.xp, compute_degrees(graph).astype(np.int32)
    roots = backend.kernels.label_connected_components(graph, xp.zeros_like(degrees))
    components, n_components = relabel_consecutive(roots)
    has_cycle = (bincount(components, degrees) >= 2 * bincount(components))[components]
    parents = _prune_trees(graph, degrees * has_cycle)
    mask = has_cycle & (parents == xp.arange(graph.n_nodes))
    sizes = bincount(components[mask], length=n_components)
    mask &= (sizes > min(MAX_PERIPHERAL_COMPONENT_SIZE, float(sizes.max()) / 4))[components]
    core_indices = xp.cumsum(mask, dtype=np.int32) * mask - 1
    return Core(mask, int(mask.sum()), core_indices[parents], components)


def _prune_trees(graph: CSRGraph, degrees: Array) -> Array:
    """Remove leaves repeatedly, and return the remaining node to which each node is attached.

    The sum of a node's remaining neighbours identifies the parent once the node is a leaf.
    """
    xp = get_array_module(degrees)
    parents, leaves = xp.arange(graph.n_nodes, dtype=np.int32), xp.flatnonzero(degrees == 1)
    if len(leaves) == 0:
        return parents
    # Sums wrap modulo 2**32, which leaves a single remaining index intact.
    prefix_sums = xp.zeros(len(graph.indices) + 1, dtype=np.uint32)
    prefix_sums[1:] = xp.cumsum(graph.indices.view(np.uint32), dtype=np.uint32)
    neighbour_sums = prefix_sums[graph.indptr[1:]] - prefix_sums[graph.indptr[:-1]]
    depth = 0
    while len(leaves):
        parents[leaves] = targets = neighbour_sums[leaves].view(np.int32)
        xp.add.at(degrees, targets, -1)
        xp.add.at(neighbour_sums, targets, (-leaves).astype(np.uint32))
        leaves = xp.sort(targets[degrees[targets] == 1])
        leaves, depth = leaves[mark_run_starts(leaves)], depth + 1
    for _ in range(depth.bit_length()):
        parents = parents[parents]
    return parents
