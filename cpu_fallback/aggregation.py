"""Graph aggregation: each community becomes one node."""

from itertools import pairwise
from typing import Any

import numpy as np
from numba import uint32, uint64

from cpu_fallback.batches import peek_queue, prefetch_labels, prefetch_row
from cpu_fallback.compiling import compile_serial
from cpu_fallback.parallel import allocate_thread_scratch, compile_parallel, partition_rows


def aggregate_graph(
    graph: Any, labels: np.ndarray, n_communities: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the CSR arrays of the graph whose nodes are the communities."""
    entry_offsets = np.zeros(n_communities + 1, np.int64)
    groups = np.empty(len(labels), np.uint32), np.zeros(n_communities + 2, np.int64), entry_offsets
    _group_nodes_by_community(graph[0], labels, groups)
    bounds = partition_rows(entry_offsets, table_size=n_communities)
    weight_sums = allocate_thread_scratch(len(bounds) - 1, n_communities, np.int64)
    # Each thread writes its rows contiguously from `entry_offsets` of its first community. Pages
    # that it does not reach are never touched, so they take no memory.
    indptr = np.zeros(n_communities + 1, np.int64)
    indices = np.empty(entry_offsets[-1], np.int32)
    weights = np.empty(entry_offsets[-1], np.float32)
    _aggregate_rows(
        tuple(graph),
        labels,
        groups,
        bounds,
        weight_sums,
        (indptr, indices, weights),
        n_threads=len(bounds) - 1,
    )
    np.cumsum(indptr, out=indptr)
    for first_row, end_row in pairwise(bounds[1:]):
        start, end = indptr[first_row], indptr[end_row]
        for column in (indices, weights):
            column[start:end] = column[
                entry_offsets[first_row] : entry_offsets[first_row] + end - start
            ]
    for column in (indices, weights):
        column.resize(indptr[-1], refcheck=False)
    return indptr, indices, weights


@compile_serial
def _group_nodes_by_community(indptr: np.ndarray, labels: np.ndarray, out: Any) -> None:
    """Counting-sort the nodes by community.

    `out` gets the sorted nodes, the offset of each community among them, and the offset of each
    community's entries before duplicates are merged. The offsets start as zeros.
    """
    members, member_offsets, entry_offsets = out
    for node in range(len(labels)):
        member_offsets[labels[node] + 2] += 1
        entry_offsets[labels[node] + 1] += indptr[node + 1] - indptr[node]
    for community in range(len(entry_offsets) - 1):
        member_offsets[community + 2] += member_offsets[community + 1]
        entry_offsets[community + 1] += entry_offsets[community]
    for node in range(len(labels)):
        members[member_offsets[labels[node] + 1]] = node
        member_offsets[labels[node] + 1] += 1


@compile_parallel
def _aggregate_rows(
    thread: int,
    graph: Any,
    labels: np.ndarray,
    groups: Any,
    bounds: np.ndarray,
    scratch: np.ndarray,
    out: Any,
) -> None:
    (indptr, indices, weights), weight_sums = graph, scratch[thread]
    members, member_offsets, entry_offsets = groups
    row_lengths, new_indices, new_weights = out
    cursor = uint64(entry_offsets[bounds[thread]])
    for community in range(bounds[thread], bounds[thread + 1]):
        # A row with more entries than there are communities scans the table, and lists no labels.
        is_sparse = entry_offsets[community + 1] - entry_offsets[community] < len(row_lengths)
        start = end = cursor
        for position in range(member_offsets[community], member_offsets[community + 1]):
            prefetch_row(graph, members, position)
            prefetch_labels(graph, peek_queue(members, position, 1), labels)
            node = members[uint64(position)]
            for entry in range(uint64(indptr[node]), uint64(indptr[node + uint64(1)])):
                new_indices[end] = label = labels[uint32(indices[entry])]
                weight_sums[uint32(label)] += np.int64(weights[entry])
                end += uint64(is_sparse)
        weight_sums[community] = 0
        if not is_sparse:
            for label in range(len(row_lengths) - 1):
                new_indices[end] = label
                end += uint64(weight_sums[uint64(label)] > 0)
        # The first occurrence of a label takes its summed weight; duplicates are dropped.
        for entry in range(start, end):
            label = uint32(new_indices[entry])
            new_weights[entry], weight_sums[label] = weight_sums[label], 0
        for entry in range(start, end):
            weight = new_weights[entry]
            new_indices[cursor], new_weights[cursor] = new_indices[entry], weight
            cursor += uint64(weight > 0)
        row_lengths[community + 1] = cursor - start
