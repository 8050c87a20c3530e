"""Partitioning of a sweep into synchronous batches of nodes, and of each batch among threads."""

from typing import Any

import numpy as np
from numba import uint32, uint64

from cpu_fallback.compiling import compile_inline, compile_internal, prefetch
from cpu_fallback.hashing import splitmix64
from cpu_fallback.parallel import (
    ENTRIES_PER_THREAD,
    choose_thread_count,
    compile_driver,
    run_on_threads,
)

N_BATCHES = 8

# Prefetch distance in rows. Rows are visited at irregular strides, which the hardware prefetcher
# cannot predict.
_PREFETCH_ROWS = 4
# The number of labels that fit in a core's private cache.
_MAX_CACHED_LABELS = 150_000
# The fixed cost of visiting a node, in units of one entry.
_ENTRIES_PER_VISIT = 8
# The number of chunks bounds the imbalance between the segments of a batch.
_CHUNKS_PER_THREAD = 128
_MIN_PARALLEL_NODES = 8192


def get_max_sweep_threads(graph: Any, table_size: int) -> int:
    """Return the thread count of a sweep in which all nodes are active; see `build_batches`."""
    work = len(graph[1]) + _ENTRIES_PER_VISIT * len(graph[0])
    return choose_thread_count(work // 2, table_size // 2)


def build_batches(
    indptr: np.ndarray, active: np.ndarray, rng_key: int, run_mask: int, max_threads: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return a queue of the active nodes, the bounds of its segments, and the maximum degree.

    Thread t takes segment `batch * n_threads + t`. The segments of a batch have about equal work.
    """
    n_nodes = len(active)
    n_chunks = 1 if max_threads == 1 else min(_CHUNKS_PER_THREAD * max_threads, n_nodes // 16 + 1)
    queue, nodes = np.empty(n_nodes, np.uint32), np.empty(n_nodes, np.uint32)
    table = np.zeros((n_chunks, 2, N_BATCHES + 1), np.int64)
    bounds = np.zeros(N_BATCHES * max_threads + 1, np.int64)
    n_threads, max_degree = _sort_by_batch(
        (indptr, active, rng_key, run_mask),
        (nodes, np.empty(n_nodes, np.uint8), table, queue),
        bounds,
        n_threads=max_threads if n_nodes >= _MIN_PARALLEL_NODES else 1,
    )
    bounds = bounds[: N_BATCHES * n_threads + 1]
    return queue[: bounds[-1]], bounds, max_degree


@compile_driver
def _sort_by_batch(
    launcher: int, n_sorters: int, inputs: Any, arrays: Any, bounds: np.ndarray
) -> tuple[int, int]:
    """Counting-sort chunks of the nodes into the queue. Return the thread count and maximum degree.

    Per chunk, `table` has each batch's size, which becomes its cursor, and then the active node
    count; and each batch's work, and then the maximum degree. A segment ends between two chunks.
    """
    table = arrays[2]
    n_batches = table.shape[2] - 1  # unrolling loops of constant length would slow compilation
    run_on_threads(launcher, n_sorters, _hash_chunks, (n_sorters, inputs, arrays))
    total_work = max_degree = 0
    for chunk in range(len(table)):
        max_degree = max(max_degree, table[chunk, 1, N_BATCHES])
        for batch in range(n_batches):
            total_work += table[chunk, 1, batch]
    n_threads = max(min(len(bounds) // N_BATCHES, total_work // (2 * ENTRIES_PER_THREAD)), 1)
    cursor = 0
    for batch in range(n_batches):
        batch_work = assigned_work = thread = 0
        for chunk in range(len(table)):
            batch_work += table[chunk, 1, batch]
        for chunk in range(len(table)):
            table[chunk, 0, batch], cursor = cursor, cursor + table[chunk, 0, batch]
            assigned_work += table[chunk, 1, batch]
            while thread < n_threads and assigned_work * n_threads >= batch_work * (thread + 1):
                thread += 1
                bounds[batch * n_threads + thread] = cursor
    run_on_threads(launcher, n_sorters, _enqueue_chunks, (n_sorters, arrays))
    return n_threads, max_degree


@compile_internal
def _hash_chunks(thread: int, n_threads: int, inputs: Any, arrays: Any) -> None:
    """List each chunk's active nodes and their batches from its first index, and fill `table`."""
    (indptr, active, rng_key, run_mask), (nodes, batches, table, _) = inputs, arrays
    for chunk in range(thread * len(table) // n_threads, (thread + 1) * len(table) // n_threads):
        start = end = uint64(chunk * len(nodes) // len(table))
        for node in range(start, uint64((chunk + 1) * len(nodes) // len(table))):
            nodes[end] = node
            end += uint64(active[node] != 0)
        max_degree = 0
        for position in range(start, end):
            node = nodes[position]
            degree = indptr[node + uint64(1)] - indptr[node]
            batches[position] = batch = splitmix64(rng_key, node & ~run_mask) % uint64(N_BATCHES)
            table[chunk, 0, batch] += 1
            table[chunk, 1, batch] += degree + _ENTRIES_PER_VISIT
            max_degree = max(max_degree, degree)
        table[chunk, 0, N_BATCHES], table[chunk, 1, N_BATCHES] = end - start, max_degree


@compile_internal
def _enqueue_chunks(thread: int, n_threads: int, arrays: Any) -> None:
    nodes, batches, table, queue = arrays
    for chunk in range(thread * len(table) // n_threads, (thread + 1) * len(table) // n_threads):
        start = uint64(chunk * len(nodes) // len(table))
        for position in range(start, start + uint64(table[chunk, 0, N_BATCHES])):
            batch = batches[position]
            queue[uint64(table[chunk, 0, batch])] = nodes[position]
            table[chunk, 0, batch] += 1


@compile_internal
def apply_moves(state: Any, queue: np.ndarray, choices: np.ndarray, span: Any) -> int:
    """Move each node in `queue[span[0]:span[1]]` to its label in `choices`.

    The nodes are copied to the consumed part of the queue, from index `span[2]`. Returns the index
    after the last of them.
    """
    labels, weighted_degree, community_volume = state
    start, end, moved_end = span
    for position in range(uint64(start), uint64(end)):
        node, choice = queue[position], choices[position]
        community_volume[uint32(labels[node])] -= weighted_degree[node]
        community_volume[uint32(choice)] += weighted_degree[node]
        labels[node], queue[uint64(moved_end)] = choice, node
        moved_end += 1
    return int(moved_end)


@compile_inline
def prefetch_row(graph: tuple[np.ndarray, ...], queue: np.ndarray, position: int) -> None:
    """Prefetch the start of the row that is `_PREFETCH_ROWS` after `position` in the queue."""
    indptr, indices, weights = graph
    prefetch(indptr, peek_queue(queue, position, 3 * _PREFETCH_ROWS))
    start = indptr[peek_queue(queue, position, _PREFETCH_ROWS)]
    prefetch(indices, start)
    prefetch(indices, start + 16)
    prefetch(weights, start)
    prefetch(weights, start + 16)


@compile_inline
def prefetch_labels(graph: tuple[np.ndarray, ...], node: int, labels: np.ndarray) -> None:
    """Prefetch the labels of a node's neighbours, unless all labels fit in the cache."""
    indptr, indices, _ = graph
    if labels.size > _MAX_CACHED_LABELS:
        stride = uint64(labels.strides[0] // 4)
        start = uint64(indptr[node])
        for entry in range(start, min(uint64(indptr[node + uint64(1)]), start + uint64(64))):
            prefetch(labels, uint32(indices[entry]) * stride)


@compile_inline
def peek_queue(queue: np.ndarray, position: int, steps: int) -> int:
    """Return the node at `position + steps` in the queue, clamped to the last one."""
    return queue[uint64(min(np.int64(position) + steps, len(queue) - 1))]
