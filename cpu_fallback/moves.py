"""Louvain's local moves."""

from typing import Any

import numpy as np
from numba import int64, uint32, uint64

from cpu_fallback.batches import (
    N_BATCHES,
    apply_moves,
    build_batches,
    get_max_sweep_threads,
    peek_queue,
    prefetch_labels,
    prefetch_row,
)
from cpu_fallback.compiling import compile_inline, compile_internal, compute_equality_mask
from cpu_fallback.hashing import splitmix64
from cpu_fallback.parallel import (
    allocate_thread_scratch,
    compile_driver,
    run_on_threads,
)

# All margins are reset once the moved nodes hold over 1 / _FULL_RESET_DIVISOR of the entries.
_FULL_RESET_DIVISOR = 6
_MAX_SHORT_DEGREE = 8


def move_nodes(graph: Any, state: Any, penalty: float, rng_key: int, run_mask: int = 0) -> float:
    """Run one sweep of local moves, and return the sum of the predicted gains."""
    max_threads = get_max_sweep_threads(graph, table_size=len(state.community_volume))
    queue, bounds, max_degree = build_batches(
        graph[0], (state.score_margin <= 0).view(np.uint8), rng_key, run_mask, max_threads
    )
    n_threads = len(bounds) // N_BATCHES
    scratch = (
        allocate_thread_scratch(n_threads, len(state.community_volume), np.int64),
        allocate_thread_scratch(n_threads, max_degree, np.uint32),
        allocate_thread_scratch(n_threads, max_degree, np.float64),
    )
    sweep = (queue, np.empty(len(queue), np.int32), bounds, np.empty((n_threads, 3), np.int64))
    arguments = (tuple(graph), tuple(state), scratch, sweep, (float(penalty), rng_key))
    return float(_run_move_sweep(*arguments, n_threads=n_threads))


@compile_driver
def _run_move_sweep(
    launcher: int, n_threads: int, graph: Any, state: Any, scratch: Any, sweep: Any, scalars: Any
) -> int:
    labels, weighted_degree, community_volume, score_margin = state
    queue, choices, bounds, results = sweep
    n_moved, n_moved_entries, gain = int64(0), int64(0), 0
    for segment in range(0, N_BATCHES * n_threads, n_threads):
        arguments = (segment, graph, state, scratch, sweep, scalars)
        run_on_threads(launcher, n_threads, _choose_communities, arguments)
        for thread in range(n_threads):
            span = (bounds[segment + thread], results[thread, 0], n_moved)
            n_moved = apply_moves((labels, weighted_degree, community_volume), queue, choices, span)
            gain += results[thread, 1]
            n_moved_entries += results[thread, 2]
    _update_margins(graph, queue[:n_moved], n_moved_entries, labels, score_margin)
    return gain


@compile_internal
def _choose_communities(
    thread: int, first_segment: int, graph: Any, state: Any, scratch: Any, sweep: Any, scalars: Any
) -> None:
    """Choose a community for each node in a segment of the queue, with the labels held fixed.

    The nodes that move overwrite the start of the segment. The thread's row of `results` gets the
    index after the last of them, their gain, and their number of entries.
    """
    labels, weighted_degree, community_volume, score_margin = state
    weight_sums, neighbour_labels, scores = (
        scratch[0][thread],
        scratch[1][thread],
        scratch[2][thread],
    )
    (queue, choices, bounds, results), (penalty, rng_key) = sweep, scalars
    queue_start, queue_end = bounds[first_segment + thread], bounds[first_segment + thread + 1]
    moved_end, gain, n_moved_entries = uint64(queue_start), 0, 0
    for position in range(uint64(queue_start), uint64(queue_end)):
        node = queue[position]
        degree = _sum_row(graph, labels, queue, position, neighbour_labels, weight_sums)
        own_label, node_penalty = uint32(labels[node]), penalty * weighted_degree[node]
        own_score = weight_sums[own_label] - node_penalty * (
            community_volume[own_label] - weighted_degree[node]
        )
        weight_sums[own_label], best_score = 0, 0.0
        # A community is scored at its first occurrence; later ones have weight 0 and cannot win.
        for index in range(degree):
            label = neighbour_labels[index]
            scores[index] = score = weight_sums[label] - node_penalty * community_volume[label]
            weight_sums[label] = 0
            best_score = score if score > best_score else best_score

        if best_score > own_score:
            if best_score > 0:
                choice = _break_ties(neighbour_labels[:degree], scores, best_score, rng_key, node)
            else:
                choice = uint32(len(community_volume) - len(labels) + node)
            if best_score > 0 or (choice != own_label and community_volume[choice] == 0):
                queue[moved_end], choices[moved_end], score_margin[node] = node, choice, 0.0
                moved_end += uint64(1)
                gain += int(np.ceil(best_score - own_score))
                n_moved_entries += int64(degree)
                continue
        score_margin[node] = max(np.ceil(own_score - best_score), 1.0)
    results[thread, 0], results[thread, 1], results[thread, 2] = moved_end, gain, n_moved_entries


@compile_inline
def _sum_row(
    graph: Any,
    labels: np.ndarray,
    queue: np.ndarray,
    position: int,
    neighbour_labels: np.ndarray,
    weight_sums: np.ndarray,
) -> int:
    """Store the labels of a queued node's neighbours, sum its weights by label; return its degree.

    In separate loops no load depends on an earlier store, so cache misses overlap. On a short row
    the mispredicted exit of a second loop costs more than that saves.
    """
    indptr, indices, weights = graph
    node = queue[position]
    start = uint64(indptr[node])
    degree = uint64(indptr[node + uint64(1)]) - start
    prefetch_row(graph, queue, position)
    if degree <= _MAX_SHORT_DEGREE:
        for index in range(degree):
            neighbour_labels[index] = label = uint32(labels[uint32(indices[start + index])])
            weight_sums[label] += np.int64(weights[start + index])
    else:
        prefetch_labels(graph, peek_queue(queue, position, 1), labels)
        for index in range(degree):
            neighbour_labels[index] = labels[uint32(indices[start + index])]
        for index in range(degree):
            weight_sums[neighbour_labels[index]] += np.int64(weights[start + index])
    return degree


@compile_inline
def _break_ties(
    neighbour_labels: np.ndarray, scores: np.ndarray, best_score: float, rng_key: int, node: int
) -> int:
    """Return the label with `best_score`; among ties, the highest after XOR with a node's hash."""
    n_tied = uint64(0)
    for index in range(uint64(len(neighbour_labels))):
        neighbour_labels[n_tied] = neighbour_labels[index]
        n_tied += uint64(scores[index] == best_score)
    salt, best = uint32(splitmix64(rng_key, node) >> uint64(32)), uint32(0)
    for index in range(n_tied):
        best = max(best, uint32(neighbour_labels[index] ^ salt))
    return uint32(best ^ salt)


@compile_internal
def _update_margins(
    graph: Any,
    moved_nodes: np.ndarray,
    n_entries: int,
    labels: np.ndarray,
    score_margin: np.ndarray,
) -> None:
    """Lower each node's `score_margin` by the most that its neighbours' moves can have cost."""
    indptr, indices, weights = graph
    if n_entries * _FULL_RESET_DIVISOR > len(indices):
        for node in range(uint64(len(score_margin))):
            score_margin[node] = 0.0
        return
    for position in range(uint64(len(moved_nodes))):
        prefetch_row(graph, moved_nodes, position)
        node = moved_nodes[position]
        for entry in range(uint64(indptr[node]), uint64(indptr[node + uint64(1)])):
            neighbour = uint32(indices[entry])
            mask = ~compute_equality_mask(labels[neighbour], labels[node])
            score_margin[neighbour] -= 2 * np.int64(weights[entry]) & mask
