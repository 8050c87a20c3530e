"""Adjustment of a partition to a requested community count or minimum community size."""

from collections.abc import Iterator

import numpy as np

from gpu_hicode.algorithms.community.coarsening import Level, build_finest_level, coarsen_level
from gpu_hicode.algorithms.community.local_moves import COARSE_TOLERANCE, run_local_moves
from gpu_hicode.algorithms.community.partners import find_partners, merge_partners
from gpu_hicode.algorithms.community.resolution import compute_coverage
from gpu_hicode.algorithms.community.resolution_path import trace_resolution_path
from gpu_hicode.algorithms.parameters import (
    MAX_OUTLIER_GROUP_SIZE,
    MIN_RELATIVE_COMMUNITY_SIZE,
)
from gpu_hicode.backends.arrays import Array, bincount, get_array_module
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import (
    compute_degrees,
    count_communities,
    count_connected_members,
    expand_row_indices,
    relabel_consecutive,
)
from gpu_hicode.errors import InputError


def merge_small_communities(
    backend: Backend, graph: CSRGraph, labels: Array, min_size: float
) -> Array:
    """Merge each community below `min_size` nodes with the neighbour that is best for modularity.

    Return consecutive labels. A small community that has no outgoing edge remains.
    """
    labels, n_communities = relabel_consecutive(labels)
    if float(bincount(labels).min()) >= min_size:
        return labels
    level = coarsen_level(backend, _build_connected_level(backend, graph), labels, n_communities)
    total = float(level.weighted_degree.sum())
    while True:
        is_merged = (bincount(labels) < min_size) & (compute_degrees(level.graph) > 0)
        if not bool(is_merged.any()):
            return labels
        gains = level.graph.weights - _multiply_degrees(level) / total
        merged, n_communities = merge_partners(find_partners(level.graph, gains)[0], is_merged)
        labels, level = merged[labels], coarsen_level(backend, level, merged, n_communities)


def constrain_partition(
    backend: Backend,
    graph: CSRGraph,
    labels: Array,
    n_communities: int | None,
    min_size: int,
    rng_key: int,
) -> Array:
    """Return consecutive labels with `n_communities` communities of at least `min_size` nodes.

    Isolated nodes are not counted. The communities are merged from the coarsest partition on the
    resolution path of `labels` that has enough of them. None leaves the count free.
    """
    if n_communities is None:
        return merge_small_communities(backend, graph, labels, min_size)
    n_nodes = check_community_count(graph, n_communities, min_size)
    labels, level = relabel_consecutive(labels)[0], _build_connected_level(backend, graph)
    # Outliers and small components would otherwise use up the requested count.
    relative_size = MIN_RELATIVE_COMMUNITY_SIZE * n_nodes / n_communities
    counted_size = max(min(relative_size, MAX_OUTLIER_GROUP_SIZE), min_size)
    n_counted = count_communities(graph, labels, min_size)
    if n_counted == count_communities(graph, labels) == n_communities:
        return labels
    # The lower limit is needed on a graph of small components, or for a count near the node count.
    for size in (counted_size, min_size):
        for start in _iter_finer_partitions(backend, graph, labels, rng_key):
            start = merge_small_communities(backend, graph, start, size)
            if count_communities(graph, start, size) >= n_communities:
                merged = _merge_to_count(backend, level, start, n_communities, size)
                refined = _refine_partition(backend, level, merged, size, rng_key)
                n_before, n_after = (
                    count_communities(graph, candidate, size) for candidate in (merged, refined)
                )
                merged = refined if n_after == n_before else merged
                return _pool_components(graph, merged, n_communities)
    raise InputError(
        f"no partition with communities={n_communities:,} and min_community_size={min_size:,} "
        "was found; lower one of them"
    )


def check_community_count(graph: CSRGraph, n_communities: int, min_size: int) -> int:
    """Return the number of non-isolated nodes, or raise InputError if they are too few."""
    n_nodes = int((compute_degrees(graph) > 0).sum())
    if n_communities * min_size > n_nodes:
        size = f" and min_community_size is {min_size:,}" if min_size > 1 else ""
        raise InputError(
            f"communities is {n_communities:,}{size}, but only {n_nodes:,} nodes have edges; "
            "ask for fewer"
        )
    return n_nodes


def _build_connected_level(backend: Backend, graph: CSRGraph) -> Level:
    """Return the finest level, in which an edge that was weakened to 0 still joins its nodes."""
    return build_finest_level(backend, graph.with_weights(backend.xp.maximum(graph.weights, 1)))


def _iter_finer_partitions(
    backend: Backend, graph: CSRGraph, labels: Array, rng_key: int
) -> Iterator[Array]:
    """Yield `labels`, the finer steps of its resolution path, and lastly the singletons."""
    yield labels
    steps, default_index = trace_resolution_path(backend, graph, labels, rng_key)
    for step in reversed(steps[:default_index]):
        yield step.labels
    yield backend.xp.arange(graph.n_nodes, dtype=np.int32)


def _merge_to_count(
    backend: Backend, finest: Level, labels: Array, n_communities: int, min_size: float
) -> Array:
    """Merge adjacent communities in the order in which a decreasing resolution would."""
    xp, level = backend.xp, coarsen_level(backend, finest, labels, int(labels.max()) + 1)
    excess = count_communities(finest.graph, labels, min_size) - n_communities
    while excess > 0 and len(level.graph.indices):
        ratios = level.graph.weights / _multiply_degrees(level)
        partners, best_ratios = find_partners(level.graph, ratios)
        # Each merge changes the ratios, so a round makes at most a quarter of the remaining ones.
        nodes = xp.arange(level.graph.n_nodes)
        order = xp.lexsort(xp.stack([nodes.astype(np.float64), -best_ratios]))
        is_merged = xp.zeros(len(nodes), dtype=bool)
        is_merged[order[: (excess + 3) // 4]] = True
        merged, n_merged = merge_partners(partners, is_merged)
        labels, level = merged[labels], coarsen_level(backend, level, merged, n_merged)
        excess -= len(nodes) - n_merged
    return labels


def _refine_partition(
    backend: Backend, level: Level, labels: Array, min_size: float, rng_key: int
) -> Array:
    """Move single nodes at the resolution that `labels` implies. Communities stay connected."""
    resolution = compute_coverage(backend, level.graph, labels).resolution
    labels = run_local_moves(backend, level, resolution, rng_key, labels, COARSE_TOLERANCE)[0]
    labels = backend.kernels.label_connected_components(level.graph, labels)
    return merge_small_communities(backend, level.graph, labels, min_size)


def _pool_components(graph: CSRGraph, labels: Array, n_communities: int) -> Array:
    """Keep the `n_communities` - 1 largest communities, and pool all others but isolated nodes."""
    xp, sizes = get_array_module(labels), count_connected_members(graph, labels)
    indices = xp.arange(len(sizes), dtype=np.int32)
    order = xp.argsort(indices - sizes.astype(np.int64) * len(sizes))
    indices[order[n_communities - 1 : int((sizes > 0).sum())]] = int(order[n_communities - 1])
    return relabel_consecutive(indices[labels])[0]


def _multiply_degrees(level: Level) -> Array:
    graph, degree = level
    return degree[expand_row_indices(graph)] * degree[graph.indices]
