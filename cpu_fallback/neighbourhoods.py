"""Statistics of each node's neighbourhood: common neighbours, and weight by label."""

from typing import Any

import numpy as np
from numba import uint32, uint64

from cpu_fallback.compiling import compile_internal, compile_serial, prefetch
from cpu_fallback.parallel import allocate_thread_scratch, compile_parallel, partition_rows


def count_common_neighbours(graph: Any, max_probes: int) -> np.ndarray:
    """Return the number of triangles that contain each entry's edge."""
    indptr, indices, _ = graph
    bounds = partition_rows(indptr, table_size=len(indptr) // 8)
    is_neighbour = allocate_thread_scratch(len(bounds) - 1, len(indptr), np.uint8)
    counts = np.zeros(len(indices), np.float32)
    _count_rows(
        indptr, indices, max_probes, bounds, is_neighbour, counts, n_threads=len(bounds) - 1
    )
    _symmetrize_counts(indptr, indices, indptr.copy(), counts)
    return counts


@compile_parallel
def _count_rows(
    thread: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    max_probes: int,
    bounds: np.ndarray,
    is_neighbour: np.ndarray,
    counts: np.ndarray,
) -> None:
    for node in range(bounds[thread], bounds[thread + 1]):
        _count_row(indptr, indices, max_probes, node, is_neighbour[thread], counts)


@compile_internal
def _count_row(
    indptr: np.ndarray,
    indices: np.ndarray,
    max_probes: int,
    node: int,
    is_neighbour: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill the entries whose neighbour has the shorter row, or an equal row and a lower index."""
    start, end = uint64(indptr[node]), uint64(indptr[node + 1])
    degree = np.int64(end - start)
    for entry in range(start, end):
        is_neighbour[uint32(indices[entry])] = 1
        prefetch(indices, indptr[uint32(indices[entry])])
    for entry in range(start, end):
        neighbour = indices[entry]
        first, length = indptr[neighbour], indptr[neighbour + 1] - indptr[neighbour]
        if length < degree or (length == degree and neighbour < node):
            stride = (length + max_probes - 1) // max_probes
            n_probes, n_common = (length + stride - 1) // stride, 0
            for probe in range(n_probes):
                n_common += is_neighbour[uint32(indices[uint64(first + probe * stride)])]
            counts[entry] = n_common * length // n_probes
    for entry in range(start, end):
        is_neighbour[uint32(indices[entry])] = 0


@compile_serial
def _symmetrize_counts(
    indptr: np.ndarray, indices: np.ndarray, cursors: np.ndarray, counts: np.ndarray
) -> None:
    """Rows are sorted, so the transposed entries of ascending nodes are consecutive in each row."""
    for node in range(len(indptr) - 1):
        for entry in range(cursors[node], indptr[node + 1]):
            transposed = cursors[uint32(indices[entry])]
            cursors[uint32(indices[entry])] += 1
            counts[entry] = counts[transposed] = counts[entry] + counts[transposed]


def sum_weights_by_label(graph: Any, labels: np.ndarray, n_labels: int) -> np.ndarray:
    """Return each node's weight into each community."""
    sums, bounds = np.empty((len(labels), n_labels)), partition_rows(graph[0])
    scratch = allocate_thread_scratch(len(bounds) - 1, n_labels, np.int64)
    _sum_rows_by_label(tuple(graph), labels, bounds, scratch, sums, n_threads=len(bounds) - 1)
    return sums


@compile_parallel
def _sum_rows_by_label(
    thread: int,
    graph: Any,
    labels: np.ndarray,
    bounds: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum each row as integers, whose repeated additions to one label have the lower latency."""
    (indptr, indices, weights), row_sums = graph, scratch[thread]
    for node in range(uint64(bounds[thread]), uint64(bounds[thread + 1])):
        for entry in range(uint64(indptr[node]), uint64(indptr[node + uint64(1)])):
            row_sums[uint32(labels[uint32(indices[entry])])] += np.int64(weights[entry])
        for label in range(uint64(sums.shape[1])):
            sums[node, label], row_sums[label] = row_sums[label], 0
