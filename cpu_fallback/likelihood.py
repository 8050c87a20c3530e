"""The two passes of the layer model: the E-step over the edges, and the Gibbs sweep."""

from typing import Any

import numpy as np
from numba import uint32, uint64

from cpu_fallback.batches import (
    N_BATCHES,
    apply_moves,
    build_batches,
    get_max_sweep_threads,
    peek_queue,
    prefetch_labels,
    prefetch_row,
)
from cpu_fallback.compiling import compile_inline, compile_internal, compute_equality_mask, prefetch
from cpu_fallback.hashing import splitmix64, splitmix64_pair
from cpu_fallback.logarithm import portable_log
from cpu_fallback.parallel import (
    allocate_thread_scratch,
    choose_thread_count,
    compile_driver,
    compile_parallel,
    run_on_threads,
)

# Products of a weight and a logarithm are divided by this, to keep their sums below 2**53.
_LOG_SUM_SCALE = 32.0
# Entries are copied in chunks of this size into flat arrays, on which the arithmetic vectorises.
_ENTRIES_PER_CHUNK = 512
# Low-numbered nodes have the most edges to higher ones, so blocks of this many rows are assigned to
# the threads round-robin.
_ROWS_PER_BLOCK = 256
# Added to a score, indexed by `evidence > 0`; a branch there would be unpredictable.
_EVIDENCE_MASK = np.array([-np.inf, 0.0])


@compile_inline
def _select_shared_rate(rate: np.float32, label_a: int, label_b: int) -> np.float32:
    """Return `rate` if the two labels are equal, else 0."""
    mask = compute_equality_mask(label_a, label_b)
    return np.int32(np.float32(rate).view(np.int32) & mask).view(np.float32)


def accumulate_responsibilities(graph: Any, rates: Any) -> np.ndarray:
    """Sum each layer's responsibility and the log-rate over each node's edges to higher nodes."""
    labels, community_rates, background_rate = rates
    n_threads = choose_thread_count(len(graph[1]))
    sums = np.zeros((len(labels), labels.shape[1] + 1))
    scratch = np.empty((n_threads, labels.shape[1] + 4, _ENTRIES_PER_CHUNK), np.float32)
    model = (labels, community_rates.astype(np.float32), np.float32(background_rate))
    _accumulate_rows(tuple(graph), model, scratch, sums, n_threads=n_threads)
    sums[:, -1] *= _LOG_SUM_SCALE
    return sums


@compile_parallel
def _accumulate_rows(
    thread: int, graph: Any, rates: Any, scratch: np.ndarray, sums: np.ndarray
) -> None:
    for first_row in range(thread * _ROWS_PER_BLOCK, len(sums), len(scratch) * _ROWS_PER_BLOCK):
        row_range = (first_row, min(first_row + _ROWS_PER_BLOCK, len(sums)))
        _accumulate_row_range(graph, rates, row_range, scratch[thread], sums)


@compile_internal
def _accumulate_row_range(
    graph: Any, rates: Any, row_range: Any, scratch: np.ndarray, sums: np.ndarray
) -> None:
    indptr, indices, weights = graph
    sources, targets, weight = scratch[0].view(np.uint32), scratch[1].view(np.uint32), scratch[2]
    n_edges = uint64(0)
    for node in range(uint64(row_range[0]), uint64(row_range[1])):
        for entry in range(indptr[node + uint64(1)] - 1, indptr[node] - 1, -1):
            neighbour = uint32(indices[uint64(entry)])
            if neighbour < node:
                break
            sources[n_edges] = node
            targets[n_edges] = neighbour
            weight[n_edges] = weights[uint64(entry)]
            n_edges += uint64(1)
            if n_edges == _ENTRIES_PER_CHUNK:
                _accumulate_chunk(rates, (sources, targets, weight), n_edges, scratch[3:], sums)
                n_edges = uint64(0)
    _accumulate_chunk(rates, (sources, targets, weight), n_edges, scratch[3:], sums)


@compile_internal
def _accumulate_chunk(
    rates: Any, edges: Any, n_edges: int, terms: np.ndarray, sums: np.ndarray
) -> None:
    labels, community_rates, background_rate = rates
    sources, targets, weight = edges
    n_layers = uint64(labels.shape[1])
    rate = terms[n_layers]
    for edge in range(n_edges):
        rate[edge] = background_rate
    for layer in range(n_layers):
        for edge in range(n_edges):
            own_label = labels[sources[edge], layer]
            shared_rate = _select_shared_rate(
                community_rates[uint32(own_label)], labels[targets[edge], layer], own_label
            )
            terms[layer, edge] = shared_rate
            rate[edge] += shared_rate
    for edge in range(n_edges):
        log_rate = weight[edge] * portable_log(rate[edge]) * np.float32(1 / _LOG_SUM_SCALE)
        weight[edge], rate[edge] = weight[edge] / rate[edge], log_rate
    for layer in range(n_layers):
        for edge in range(n_edges):
            terms[layer, edge] *= weight[edge]
    for edge in range(n_edges):
        for column in range(n_layers + uint64(1)):
            sums[sources[edge], column] += np.trunc(terms[column, edge])


def sample_layer(
    graph: Any, rates: Any, layer: int, state: Any, rng_key: int, run_mask: int = 0
) -> None:
    """Run one Gibbs sweep over the labels of `layer`."""
    labels, community_rates, background_rate = rates
    max_threads = get_max_sweep_threads(graph, table_size=len(community_rates))
    queue, bounds, max_degree = build_batches(
        graph[0], state.active, rng_key, run_mask, max_threads
    )
    n_threads = len(bounds) // N_BATCHES
    evidence_sums = allocate_thread_scratch(n_threads, len(community_rates), np.int64)
    scratch = np.empty((n_threads, 4, _ENTRIES_PER_CHUNK + max_degree + 1), np.float32)
    scores = allocate_thread_scratch(n_threads, max_degree + 1, np.float64)
    _run_gibbs_sweep(
        tuple(graph),
        (labels, community_rates.astype(np.float32), np.float32(background_rate), np.uint64(layer)),
        (*state[:5], state[5:], rng_key),
        (evidence_sums, scratch, scores),
        (queue, np.empty(len(queue), np.int32), bounds, np.empty(n_threads, np.int64)),
        n_threads=n_threads,
    )


@compile_driver
def _run_gibbs_sweep(
    launcher: int, n_threads: int, graph: Any, model: Any, state: Any, buffers: Any, sweep: Any
) -> None:
    queue, choices, bounds, moved_ends = sweep
    label_state = (model[0][:, model[3]], state[0], state[1])
    for segment in range(0, N_BATCHES * n_threads, n_threads):
        run_on_threads(
            launcher, n_threads, _sample_communities, (segment, graph, model, state, buffers, sweep)
        )
        for thread in range(n_threads):
            start = bounds[segment + thread]
            apply_moves(label_state, queue, choices, (start, moved_ends[thread], start))


@compile_internal
def _sample_communities(
    thread: int, first_segment: int, graph: Any, model: Any, state: Any, buffers: Any, sweep: Any
) -> None:
    """Sample a community for each node in a segment of the queue, with the labels held fixed.

    The nodes that move overwrite the start of the segment, up to the index in `moved_ends`.
    """
    queue, choices, bounds, moved_ends = sweep
    chunk_start, queue_end = bounds[first_segment + thread], bounds[first_segment + thread + 1]
    indptr, moved_end = graph[0], uint64(chunk_start)
    evidence_sums, scratch, scores = buffers[0][thread], buffers[1][thread], buffers[2][thread]
    neighbour_labels = scratch[0].view(np.uint32)
    evidence = scratch[1]
    rate = scratch[2]
    other_rates = scratch[3]
    while chunk_start < queue_end:
        chunk_end, n_entries = chunk_start, uint64(0)
        while chunk_end < queue_end and n_entries < _ENTRIES_PER_CHUNK:
            prefetch_row(graph, queue, chunk_end)
            prefetch_labels(graph, peek_queue(queue, chunk_end, 1), model[0])
            n_entries = _copy_row(
                graph,
                model,
                queue[uint64(chunk_end)],
                (neighbour_labels, evidence, rate, other_rates),
                n_entries,
            )
            chunk_end += 1
        for index in range(n_entries):
            log_ratio = portable_log(np.float32(1) + rate[index] / other_rates[index])
            evidence[index] = evidence[index] * log_ratio * np.float32(1 / _LOG_SUM_SCALE)
        # Sampled for the whole chunk first, since each takes two dependent cache misses.
        for position in range(uint64(chunk_start), uint64(chunk_end)):
            choices[position] = _sample_random_community(
                model, state, queue[position], evidence_sums
            )
        start = uint64(0)
        for position in range(uint64(chunk_start), uint64(chunk_end)):
            node, random_label = queue[position], uint32(choices[position])
            stop = start + uint64(indptr[node + uint64(1)] - indptr[node])
            for index in range(start, stop):
                evidence_sums[neighbour_labels[index]] += np.int64(evidence[index])
            candidates = (random_label, neighbour_labels[start:stop])
            choice = _choose_candidate(model, state, node, candidates, evidence_sums, scores)
            queue[moved_end], choices[moved_end] = node, choice
            moved_end += uint64(choice != model[0][node, model[3]])
            start = stop
        chunk_start = chunk_end
    moved_ends[thread] = moved_end


@compile_inline
def _copy_row(graph: Any, model: Any, node: int, out: Any, offset: int) -> int:
    """Append each neighbour's label, edge weight, community rate and sum of the other rates."""
    indptr, indices, weights = graph
    labels, community_rates, background_rate, layer = model
    neighbour_labels, weight, rate, other_rates = out
    start = uint64(indptr[node])
    degree = uint64(indptr[node + uint64(1)]) - start
    for index in range(degree):
        label = uint32(labels[uint32(indices[start + index]), layer])
        neighbour_labels[offset + index], weight[offset + index] = label, weights[start + index]
        rate[offset + index], other_rates[offset + index] = community_rates[label], background_rate
    for other_layer in range(uint64(labels.shape[1])):
        if other_layer != layer:
            own_label = labels[node, other_layer]
            own_rate = community_rates[uint32(own_label)]
            for index in range(degree):
                label = labels[uint32(indices[start + index]), other_layer]
                other_rates[offset + index] += _select_shared_rate(own_rate, label, own_label)
    return offset + degree


@compile_inline
def _sample_random_community(model: Any, state: Any, node: int, evidence_sums: np.ndarray) -> int:
    """Return the community of a random node, and prefetch the operands of its score."""
    labels, community_rates, _, layer = model
    random_node = (splitmix64(state[-1], node) >> uint64(32)) * uint64(len(labels)) >> uint64(32)
    random_label = uint32(labels[random_node, layer])
    prefetch(evidence_sums, random_label)
    prefetch(community_rates, random_label)
    prefetch(state[1], random_label)
    return random_label


@compile_inline
def _choose_candidate(
    model: Any,
    state: Any,
    node: int,
    candidates: Any,
    evidence_sums: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Return the candidate with the highest score plus noise, and clear `evidence_sums`."""
    (labels, community_rates, _, layer), (random_label, neighbour_labels) = model, candidates
    (
        weighted_degree,
        community_volume,
        active,
        log_prior,
        noise_quantiles,
        (nats_per_weight, penalty, nonadjacent_log_prior, deactivation_margin),
        rng_key,
    ) = state
    own_label = uint32(labels[node, layer])
    node_penalty = penalty * weighted_degree[node]
    evidence_scale = nats_per_weight * _LOG_SUM_SCALE
    own_score = (
        evidence_sums[own_label] * evidence_scale
        - node_penalty
        * community_rates[own_label]
        * (community_volume[own_label] - weighted_degree[node])
        + log_prior[own_label]
    )
    choice = own_label
    best_score = own_score + _draw_noise(noise_quantiles, rng_key, node, own_label)
    best_other_score = -np.inf
    if random_label != own_label and evidence_sums[random_label] == 0:
        best_other_score = (
            nonadjacent_log_prior
            - node_penalty * community_rates[random_label] * community_volume[random_label]
        )
        score = best_other_score + _draw_noise(noise_quantiles, rng_key, node, random_label)
        if score > best_score or (score == best_score and random_label < choice):
            choice, best_score = random_label, score

    # A community is scored at its first occurrence; later ones have no evidence.
    evidence_sums[own_label] = 0
    for index in range(uint64(len(neighbour_labels))):
        label = neighbour_labels[index]
        evidence, evidence_sums[label] = evidence_sums[label], 0
        score = (
            evidence * evidence_scale
            - node_penalty * community_rates[label] * community_volume[label]
            + log_prior[label]
        )
        scores[index] = score = score + _EVIDENCE_MASK[uint64(evidence > 0)]
        best_other_score = score if score > best_other_score else best_other_score
    n_contenders = uint64(0)
    min_score = max(best_score, best_other_score + noise_quantiles[0]) - (
        noise_quantiles[-1] + 1e-3
    )
    if best_other_score >= min_score:
        for index in range(uint64(len(neighbour_labels))):
            score = scores[index]
            neighbour_labels[n_contenders], scores[n_contenders] = neighbour_labels[index], score
            n_contenders += uint64(score >= min_score)
    for index in range(n_contenders):
        label = neighbour_labels[index]
        score = scores[index] + _draw_noise(noise_quantiles, rng_key, node, label)
        is_better = (score > best_score) | ((score == best_score) & (label < choice))
        choice = label if is_better else choice
        best_score = score if score > best_score else best_score
    active[node] = own_score - best_other_score <= deactivation_margin
    return choice


@compile_inline
def _draw_noise(quantiles: np.ndarray, rng_key: int, node: int, label: int) -> float:
    """Return the noise of one node and label. The low bits break ties within a quantile."""
    bits = splitmix64_pair(rng_key, node, label)
    return quantiles[bits >> uint64(54)] + np.float64(uint32(bits)) * 2.0**-52
