"""Relabelling and intersection of partitions, and per-community sums of edge weights."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gpu_hicode.backends.arrays import (
    Array,
    bincount,
    get_array_module,
    get_label_kernels,
    mark_run_starts,
)
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend


def relabel_consecutive(labels: Array) -> tuple[Array, int]:
    """Map small non-negative labels to 0, 1, ... in order. Return the labels and their count."""
    xp, length = get_array_module(labels), int(labels.max()) + 1
    if kernels := get_label_kernels(labels):
        new_labels, n_labels = kernels.relabel_consecutive(labels, length)
        return new_labels, n_labels
    is_used = xp.zeros(length, dtype=np.int32)
    is_used[labels] = 1
    new_labels = xp.cumsum(is_used, dtype=np.int32)
    return (new_labels - 1)[labels], int(new_labels[-1])


def relabel_by_size(labels: Array) -> Array:
    """Relabel from 0 by descending community size, breaking ties by the lowest node index."""
    xp = get_array_module(labels)
    labels, n_communities = relabel_consecutive(labels)
    n_nodes = len(labels)
    first_node = xp.full(n_communities, n_nodes, dtype=np.int32)
    xp.minimum.at(first_node, labels, xp.arange(n_nodes, dtype=np.int32))
    new_labels = xp.empty(n_communities, dtype=np.int32)
    new_labels[
        xp.argsort(first_node - bincount(labels, length=n_communities).astype(np.int64) * n_nodes)
    ] = xp.arange(n_communities, dtype=np.int32)
    return new_labels.take(labels)


def assign_singletons(labels: Array, mask: Array) -> Array:
    """Return consecutive labels in which each node in `mask` is a singleton community."""
    xp = get_array_module(labels)
    singleton_labels = xp.arange(len(labels), dtype=np.int64) + (int(labels.max()) + 1)
    return relabel_consecutive(xp.where(mask, singleton_labels, labels))[0]


def intersect_partitions(labels_a: Array, labels_b: Array) -> Array:
    """Return consecutive labels of the intersections of two partitions' communities."""
    xp = get_array_module(labels_a)
    cells, n_cells = _encode_label_pairs(labels_a, labels_b)
    if n_cells <= 4 * len(cells):
        return relabel_consecutive(cells)[0]
    order = xp.argsort(cells)
    labels = xp.empty(len(cells), dtype=np.int32)
    labels[order] = xp.cumsum(mark_run_starts(cells[order]), dtype=np.int32) - 1
    return labels


def count_intersection_sizes(labels_a: Array, labels_b: Array) -> Array:
    """Return the float64 community sizes of `intersect_partitions`, without building its labels."""
    xp = get_array_module(labels_a)
    cells, n_cells = _encode_label_pairs(labels_a, labels_b)
    if n_cells > 4 * len(cells):
        cells = xp.cumsum(mark_run_starts(xp.sort(cells)))
    sizes = bincount(cells)
    return sizes[sizes > 0]


def _encode_label_pairs(labels_a: Array, labels_b: Array) -> tuple[Array, int]:
    width = int(labels_b.max()) + 1
    n_cells = (int(labels_a.max()) + 1) * width
    return labels_a.astype(np.int32 if n_cells < 2**31 else np.int64) * width + labels_b, n_cells


def compute_degrees(graph: CSRGraph) -> Array:
    """Return the number of entries in each row."""
    return graph.indptr[1:] - graph.indptr[:-1]


def expand_row_indices(graph: CSRGraph) -> Array:
    """Return the int32 row of each entry."""
    xp = get_array_module(graph.indptr)
    row_starts = xp.zeros(len(graph.indices) + 1, dtype=np.int32)
    xp.add.at(row_starts, graph.indptr[1:], 1)
    return xp.cumsum(row_starts[:-1], dtype=np.int32)


def find_owners(parts: Array, labels: Array) -> Array:
    """Return the community in `labels` of each of the consecutive `parts` that subdivide it."""
    owners = get_array_module(parts).empty(int(parts.max()) + 1, dtype=np.int32)
    owners[parts] = labels
    return owners


def replace_communities(labels: Array, is_replaced: Array, new_labels: Array) -> Array:
    """Return consecutive labels that follow `new_labels` in the communities `is_replaced` marks."""
    xp = get_array_module(labels)
    combined = xp.where(is_replaced[labels], new_labels + len(is_replaced), labels)
    return relabel_consecutive(combined)[0]


class CommunitySums(NamedTuple):
    """Float64 sums per community. An internal edge is counted from both of its endpoints."""

    size: Array
    internal_weight: Array
    volume: Array

    @property
    def modularities(self) -> Array:
        """Each community's modularity: inside / 2m - (degree / 2m)^2."""
        total = max(float(self.volume.sum()), 1.0)
        volume_fraction = self.volume / total
        return self.internal_weight / total - volume_fraction * volume_fraction

    @property
    def modularity(self) -> float:
        """The partition's modularity, summed in fixed point to be independent of order."""
        return float((self.modularities * 2.0**62).astype(np.int64).sum()) / 2.0**62


def compute_community_sums(backend: Backend, graph: CSRGraph, labels: Array) -> CommunitySums:
    """Return the size, internal weight and weighted degree of each community."""
    internal_weight, weighted_degree = backend.kernels.sum_node_weights(graph, labels)
    sizes = bincount(labels)
    return CommunitySums(
        sizes,
        bincount(labels, internal_weight, len(sizes)),
        bincount(labels, weighted_degree, len(sizes)),
    )


def compute_modularity(backend: Backend, graph: CSRGraph, labels: Array) -> float:
    """Return a partition's modularity; 0 on a graph without edges."""
    return compute_community_sums(backend, graph, labels).modularity


def count_connected_members(graph: CSRGraph, labels: Array) -> Array:
    """Return the number of nodes with an edge in each community."""
    return bincount(labels, compute_degrees(graph) > 0)


def count_communities(graph: CSRGraph, labels: Array, min_size: float = 1) -> int:
    """Count the communities in which at least `min_size` nodes have an edge."""
    return int((count_connected_members(graph, labels) >= min_size).sum())


def fill_missing_labels(partitions: Iterable[Array]) -> list[Array]:
    """Return the partitions with each node of negative label made a singleton community."""
    return [assign_singletons(labels, labels < 0) for labels in partitions]
