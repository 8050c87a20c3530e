"""Parallel Louvain: local moves and coarsening in turn, implemented once on the kernel protocol."""

import math
from collections.abc import Callable
from functools import partial

from gpu_hicode.algorithms.community.coarsening import (
    Level,
    build_finest_level,
    coarsen_level,
    drop_removed_edges,
    transfer_level,
)
from gpu_hicode.algorithms.community.local_moves import COARSE_TOLERANCE, TOLERANCE, run_local_moves
from gpu_hicode.algorithms.community.weakening import keep_intra_community_edges
from gpu_hicode.backends.arrays import Array, bincount
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import find_owners

# A level is the last if it merges less than this fraction of its nodes and its gain is below a
# tenth of the tolerance.
_MIN_MERGED_FRACTION = 0.02

# A level with more entries may stop early if refinement follows; see `_can_stop_early`.
_MAX_EXHAUSTIVE_ENTRIES = 100_000
_MIN_ABSORBED_FRACTION = 0.3
_MAX_LAST_GAIN_FRACTION = 0.1


def run_louvain(
    backend: Backend,
    graph: CSRGraph,
    rng_key: int,
    resolution: float = 1.0,
    initial: Array | None = None,
    *,
    refine: bool = True,
    tolerance: float = TOLERANCE,
) -> Array:
    """Return consecutive labels of high modularity, starting from singletons or from `initial`.

    With `refine`, local moves run again on each level after the coarser levels are solved
    (multilevel refinement), which adds a little modularity. Without it this is the classic
    algorithm.
    """
    finest = build_finest_level(backend, drop_removed_edges(backend, graph))
    return _run_multilevel(backend, finest, rng_key, resolution, initial, refine, tolerance)


def run_louvain_within(
    backend: Backend, intra_graph: CSRGraph, labels: Array, rng_key: int
) -> Array:
    """Partition each community of `labels` as if it were a separate graph, in one run.

    `intra_graph` has only the intra-community edges. Dividing each weighted degree by the square
    root of its community's volume gives every community its own null model.
    """
    xp, graph = backend.xp, drop_removed_edges(backend, intra_graph)
    weighted_degree = build_finest_level(backend, graph).weighted_degree
    scaled = weighted_degree / xp.sqrt(xp.maximum(bincount(labels, weighted_degree), 1.0))[labels]
    # A power of two restores the magnitude of the weights, and is the same on every device.
    scale = 2.0 ** (math.frexp(float(weighted_degree.max()) / max(float(scaled.max()), 1.0))[1] - 8)
    level = Level(graph, xp.rint(scaled * scale))
    resolution = float(level.weighted_degree.sum()) / scale**2
    return _run_multilevel(backend, level, rng_key, resolution, None, True, COARSE_TOLERANCE)


def make_resolution_solver(backend: Backend, graph: CSRGraph, rng_key: int) -> Callable[..., Array]:
    """Return classic Louvain as a function of a resolution >= 1, at the cost of about one run.

    The first level is shared: moves of single nodes do not merge two well-separated communities, so
    the resolution limit arises only on coarser levels. The function's second argument is an
    optional earlier result, whose communities it then only subdivides, which is faster.
    """
    finest = build_finest_level(backend, graph)
    first_labels, n_communities, _ = run_local_moves(
        backend, finest, 1.0, derive_key(rng_key, "first"), None, COARSE_TOLERANCE
    )
    second_level = coarsen_level(backend, finest, first_labels, n_communities)

    def solve_at_resolution(resolution: float, within: Array | None = None) -> Array:
        level = second_level
        if within is not None:
            owners = find_owners(first_labels, within)
            intra_graph = keep_intra_community_edges(backend, level.graph, owners)
            level = level._replace(graph=drop_removed_edges(backend, intra_graph))
        labels = _run_multilevel(backend, level, rng_key, resolution, None, False, COARSE_TOLERANCE)
        return labels.take(first_labels)

    return solve_at_resolution


def _run_multilevel(
    backend: Backend,
    finest: Level,
    rng_key: int,
    resolution: float,
    initial: Array | None,
    refine: bool,
    tolerance: float,
) -> Array:
    level, cut_fraction, may_stop_early = finest, 1.0, refine and initial is None
    # Per coarsened level: its backend, its nodes' labels, and the level if it will be refined.
    stack: list[tuple[Backend, Array, Level | None]] = []
    while True:
        stop_condition = None
        if may_stop_early and len(level.graph.weights) > _MAX_EXHAUSTIVE_ENTRIES:
            stop_condition = partial(_can_stop_early, level is finest, cut_fraction)
        level_key = derive_key(rng_key, len(stack))
        labels, n_communities, gain = run_local_moves(
            backend, level, resolution, level_key, initial, tolerance, stop_condition
        )
        is_stalled = n_communities > (1 - _MIN_MERGED_FRACTION) * len(labels)
        if is_stalled and stop_condition and gain >= tolerance:
            may_stop_early = False  # the gain came from nodes that exchanged communities
            continue
        if (is_stalled and gain < tolerance / 10) or n_communities in (1, len(labels)):
            break
        # The coarse graphs of a poorly clustered graph stay large, so they are released. The caller
        # holds the finest level in any case.
        is_kept = level is finest or 2 * len(level.graph.weights) <= len(finest.graph.weights)
        stack.append((backend, labels, level if refine and is_kept else None))
        backend, level = transfer_level(
            backend, coarsen_level(backend, level, labels, n_communities)
        )
        initial, cut_fraction = None, cut_fraction - gain
    while stack:
        backend, node_map, kept_level = stack.pop()
        labels = backend.to_device(labels).take(node_map)
        if kept_level is not None:
            level_key = derive_key(rng_key, "back", len(stack))
            labels = run_local_moves(backend, kept_level, resolution, level_key, labels)[0]
    return labels


def _can_stop_early(is_finest: bool, cut_fraction: float, gains: list[float]) -> bool:
    """Return whether the coarser levels and the refinement can recover a level's remaining gain.

    Weak communities emerge only after many sweeps of low gain, and aggregation would freeze them
    half formed. The finest level can leave those sweeps to the next. No level needs them if one
    sweep absorbs much of `cut_fraction`, the weight between its nodes, as on a mesh.
    """
    if len(gains) > 1 and gains[0] >= _MIN_ABSORBED_FRACTION * cut_fraction:
        return True
    return is_finest and gains[-1] <= _MAX_LAST_GAIN_FRACTION * sum(gains)
