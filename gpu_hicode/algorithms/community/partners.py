"""One round of agglomeration, in which nodes join their best neighbours simultaneously."""

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.core.partitions import expand_row_indices, relabel_consecutive


def find_partners(graph: CSRGraph, scores: Array) -> tuple[Array, Array]:
    """Return each node's lowest neighbour of maximal score, or itself if none, and that score."""
    xp, rows = get_array_module(scores), expand_row_indices(graph)
    best_scores = xp.full(graph.n_nodes, -np.inf)
    xp.maximum.at(best_scores, rows, scores)
    is_best = scores == best_scores[rows]
    partners = xp.full(graph.n_nodes, graph.n_nodes, dtype=np.int32)
    xp.minimum.at(partners, rows[is_best], graph.indices[is_best])
    nodes = xp.arange(graph.n_nodes, dtype=np.int32)
    return xp.where(partners < graph.n_nodes, partners, nodes), best_scores


def merge_partners(partners: Array, is_merged: Array) -> tuple[Array, int]:
    """Join each marked node to its partner. Return consecutive labels and their count.

    The scores are symmetric and ties go to the lower index, so the only cycles are mutual pairs.
    """
    xp = get_array_module(partners)
    nodes = xp.arange(len(partners), dtype=np.int32)
    parents = xp.where(is_merged, partners, nodes)
    parents = xp.where((parents[parents] == nodes) & (nodes < parents), nodes, parents)
    for _ in range(len(parents).bit_length()):
        parents = parents[parents]
    return relabel_consecutive(parents)
