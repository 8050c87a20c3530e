"""The granularity of a partition, decided community by community.

Modularity's scale is too coarse for protein complexes and too fine for cell types. Two rules move
away from it. A community is split if that shortens the map equation (Rosvall and Bergstrom 2008),
which has no practical resolution limit. A boundary is dropped if it is an arbitrary cut through a
continuum, which the map equation would divide into ever smaller tiles.
"""

import numpy as np

from gpu_hicode.algorithms.community.local_moves import COARSE_TOLERANCE
from gpu_hicode.algorithms.community.louvain import run_louvain, run_louvain_within
from gpu_hicode.algorithms.community.weakening import (
    keep_intra_community_edges,
    remove_intra_community_edges,
    scale_edges,
)
from gpu_hicode.algorithms.parameters import (
    MAX_BOUNDARY_COASSIGNMENT,
    MAX_BOUNDARY_EMBEDDEDNESS,
    MAX_MEMBER_COASSIGNMENT,
    MAX_SPLIT_EMBEDDEDNESS,
    PRIOR_EDGE_COUNT,
)
from gpu_hicode.backends.arrays import Array, bincount, get_array_module
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key, draw_uniform
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import (
    compute_community_sums,
    expand_row_indices,
    find_owners,
    intersect_partitions,
    relabel_consecutive,
    replace_communities,
)

_MAX_SPLIT_DEPTH = 3
_N_RESAMPLES = 5


def adapt_granularity(
    backend: Backend, graph: CSRGraph, embeddedness: Array, labels: Array, rng_key: int
) -> Array:
    """Merge the communities that tile a continuum, and split those that hold cohesive groups."""
    merged = merge_tiles(backend, graph, embeddedness, labels, rng_key)
    is_continuum = bincount(merged)[merged] > bincount(labels)[labels]
    strong_ties = scale_edges(graph, embeddedness)
    finest = split_by_map_equation(backend, strong_ties, merged, rng_key)
    is_split = _has_weak_boundaries(backend, graph, strong_ties, merged, finest)
    return replace_communities(merged, is_split & (bincount(merged, is_continuum) == 0), finest)


def compute_code_length_gain(backend: Backend, graph: CSRGraph, labels: Array) -> float:
    """Return the nats per step by which a partition shortens the map equation."""
    exit_rate, length = _compute_code_lengths(backend, graph, labels)
    return -float(length.sum() + _compute_plogp(exit_rate.sum()))


def split_by_map_equation(backend: Backend, graph: CSRGraph, labels: Array, rng_key: int) -> Array:
    """Split communities recursively, wherever that shortens the two-level map equation."""
    is_open = None
    for depth in range(_MAX_SPLIT_DEPTH):
        intra_graph = keep_intra_community_edges(backend, graph, labels)
        if is_open is not None:  # a community that stayed whole is not tried again
            backend.kernels.weaken_edges(
                intra_graph,
                labels,
                1.0 * (bincount(labels, is_open) > 0),
                None,
                intra_graph.weights,
            )
        parts = run_louvain_within(backend, intra_graph, labels, derive_key(rng_key, depth))
        parents = find_owners(parts, labels)
        exit_rate, length = _compute_code_lengths(backend, graph, labels)
        part_exit_rate, part_length = _compute_code_lengths(backend, graph, parts)
        total_exit_rate = exit_rate.sum()
        new_exit_rate = total_exit_rate + bincount(parents, part_exit_rate) - exit_rate
        change = bincount(parents, part_length) - length + _compute_plogp(new_exit_rate)
        is_split = change - _compute_plogp(total_exit_rate) < -1e-12
        if not bool(is_split.any()):
            break
        is_open, labels = is_split[labels], replace_communities(labels, is_split, parts)
    return labels


def _compute_code_lengths(backend: Backend, graph: CSRGraph, labels: Array) -> tuple[Array, Array]:
    """Return each community's exit rate, and its own terms of the map equation."""
    sums = compute_community_sums(backend, graph, labels)
    total = max(float(sums.volume.sum()), 1.0)
    exit_rate = (sums.volume - sums.internal_weight) / total
    length = _compute_plogp(exit_rate + sums.volume / total) - 2 * _compute_plogp(exit_rate)
    return exit_rate, length


def _compute_plogp(values: Array) -> Array:
    xp = get_array_module(values)
    return values * xp.log(xp.maximum(values, 1e-300))


def _has_weak_boundaries(
    backend: Backend, graph: CSRGraph, strong_ties: CSRGraph, labels: Array, parts: Array
) -> Array:
    """Mark the communities whose parts are joined by clearly less embedded edges than they hold.

    One community's ratio is noisy. So all are marked if the graph's mean ratio is low, and
    otherwise that mean counts as much as the ratio of a typical community.
    """
    xp = backend.xp

    def sum_internal_and_cut(weighted: CSRGraph) -> tuple[Array, Array]:
        in_part, in_community = (
            bincount(labels, backend.kernels.sum_node_weights(weighted, partition)[0])
            for partition in (parts, labels)
        )
        return in_part, in_community - in_part

    internal, cut = sum_internal_and_cut(graph)
    embedded_internal, embedded_cut = sum_internal_and_cut(strong_ties)
    weighted_ratios = embedded_cut * internal / xp.maximum(embedded_internal, 1.0)
    excess = weighted_ratios - MAX_SPLIT_EMBEDDEDNESS * cut
    mean_excess = float(excess.sum()) / max(int((cut > 0).sum()), 1)
    return xp.minimum(excess + mean_excess, mean_excess) < 0


def merge_tiles(
    backend: Backend, graph: CSRGraph, embeddedness: Array, labels: Array, rng_key: int
) -> Array:
    """Merge adjacent communities whose boundary is well embedded and moves under resampling."""
    xp, rows, columns = backend.xp, expand_row_indices(graph), graph.indices
    blocks, first, second = _index_blocks(labels.take(rows), labels.take(columns))
    block_weight = bincount(blocks, graph.weights, len(first))

    def exceeds_ratio(entry_weights: Array, max_ratio: float) -> Array:
        """Compare each block's mean factor with that of its two communities' internal edges."""
        means = bincount(blocks, entry_weights, len(first)) / xp.maximum(block_weight, 1.0)
        internal = bincount(first, means * (first == second), int(labels.max()) + 1)
        return means > max_ratio * (internal[first] + internal[second]) / 2

    mean_weight = float(block_weight.sum()) / max(int((graph.weights > 0).sum()), 1)
    is_merged = (first != second) & (block_weight > PRIOR_EDGE_COUNT * mean_weight)
    is_merged &= exceeds_ratio(scale_edges(graph, embeddedness).weights, MAX_BOUNDARY_EMBEDDEDNESS)
    if not bool(is_merged.any()):
        return labels
    edge_counts, member_counts = xp.zeros((2, len(rows)), dtype=np.uint8)
    nodes, shuffled = xp.arange(graph.n_nodes), xp.empty_like(labels)
    members = xp.argsort(labels.astype(np.int64) << 32 | nodes)
    for index in range(_N_RESAMPLES):
        resample_key = derive_key(rng_key, "resample", index)
        node_weights = xp.square(draw_uniform(resample_key, nodes))
        node_weights = node_weights.astype(np.float32)
        resampled = scale_edges(graph, node_weights[rows] * node_weights[columns])
        replicate = run_louvain(
            backend, resampled, resample_key, refine=False, tolerance=COARSE_TOLERANCE
        )
        edge_counts += remove_intra_community_edges(backend, graph, replicate).weights == 0
        # A random permutation of the nodes that maps each community to itself.
        uniform = draw_uniform(derive_key(resample_key, "members"), nodes)
        shuffled[members] = replicate[xp.argsort(labels + uniform)]
        member_counts += remove_intra_community_edges(backend, graph, shuffled).weights == 0
    is_merged &= exceeds_ratio(graph.weights * edge_counts, MAX_BOUNDARY_COASSIGNMENT)
    is_merged &= exceeds_ratio(graph.weights * member_counts, MAX_MEMBER_COASSIGNMENT)
    joined = scale_edges(graph, (is_merged | (first == second))[blocks])
    return relabel_consecutive(
        backend.kernels.label_connected_components(joined, xp.zeros_like(labels))
    )[0]


def _index_blocks(row_labels: Array, column_labels: Array) -> tuple[Array, Array, Array]:
    """Number the pairs of communities. Return each entry's pair, and each pair's communities."""
    xp, blocks = get_array_module(row_labels), intersect_partitions(row_labels, column_labels)
    entries = xp.empty(int(blocks.max()) + 1, dtype=np.int64)
    entries[blocks] = xp.arange(len(blocks))
    return blocks, row_labels[entries], column_labels[entries]
