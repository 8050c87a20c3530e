"""The resolution path: nested partitions at resolutions that halve, through a given partition.

Only the finest partition is detected on the nodes. Each later one merges the communities of the
previous one on their aggregated graph, so the whole path costs about as much as one Louvain run.
"""

import math
from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.community.agreement import PairCounts
from gpu_hicode.algorithms.community.coarsening import Level, build_finest_level, coarsen_level
from gpu_hicode.algorithms.community.local_moves import COARSE_TOLERANCE, run_local_moves
from gpu_hicode.algorithms.community.weakening import keep_intra_community_edges
from gpu_hicode.backends.arrays import Array, bincount
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import expand_row_indices

# A resolution is complete once a pass keeps this fraction of the communities.
_MIN_KEPT_FRACTION = 0.7
# Weights have at most 53 bits, so no merge is left after this many halvings.
_MAX_STEPS = 64


class PathStep(NamedTuple):
    """One partition of the path. The labels of the nodes are `mapping[base_labels]`."""

    resolution: float
    base_labels: Array
    mapping: Array
    sizes: Array
    n_pairs: float  # the ordered node pairs inside communities

    @property
    def labels(self) -> Array:
        """The consecutive labels of the nodes."""
        return self.mapping[self.base_labels]


class ResolutionPath(NamedTuple):
    """The steps from fine to coarse, and the index of the one that holds the given partition."""

    steps: list[PathStep]
    default_index: int


def trace_resolution_path(
    backend: Backend, graph: CSRGraph, labels: Array, rng_key: int
) -> ResolutionPath:
    """Return the path through the consecutive `labels`, up to the connected components."""
    xp, finest = backend.xp, build_finest_level(backend, graph)
    n_communities, max_resolution = int(labels.max()) + 1, _compute_max_resolution(finest)
    # The cut edges are removed, but the degrees keep them, so the null model is the whole graph's.
    confined = finest._replace(graph=keep_intra_community_edges(backend, graph, labels))
    atoms, n_atoms, _ = run_local_moves(
        backend, confined, max_resolution, derive_key(rng_key, "atoms"), None, COARSE_TOLERANCE
    )
    finer, coarser = (
        _merge_stepwise(backend, level, base_labels, max_resolution, rng_key)
        for level, base_labels in (
            (coarsen_level(backend, confined, atoms, n_atoms), atoms),
            (coarsen_level(backend, finest, labels, n_communities), labels),
        )
    )
    n_steps = max(len(finer), len(coarser)) + 3
    finer, coarser = (_pad_steps(steps, n_steps) for steps in (finer, coarser))
    default = _build_step(0.0, labels, xp.arange(n_communities, dtype=np.int32), bincount(labels))
    # The given partition takes the resolution at which its neighbours differ least from it.
    index = max(
        range(n_steps - 2),
        key=lambda index: (
            compute_nested_ari(default, finer[max(index - 1, 0)])
            + compute_nested_ari(default, coarser[index + 1])
        ),
    )
    default = default._replace(resolution=finer[index].resolution)
    return ResolutionPath([*finer[:index], default, *coarser[index + 1 :]], index)


def compute_nested_ari(step_a: PathStep, step_b: PathStep) -> float:
    """Return the adjusted Rand index of two steps, of which one subdivides the other."""
    n_nodes, n_pairs = len(step_a.base_labels), (step_a.n_pairs, step_b.n_pairs)
    return PairCounts(*n_pairs, min(n_pairs), n_nodes * (n_nodes - 1.0)).adjusted_rand_index


def _compute_max_resolution(level: Level) -> float:
    """Return the power of two at which a group needs about half of its possible edges.

    A group of density p is a community up to the resolution p / (the graph's density).
    """
    weights = level.graph.weights
    sum_of_squares = float((weights * weights).sum(dtype=np.float64))
    n_effective_entries = float(level.weighted_degree.sum()) ** 2 / max(sum_of_squares, 1.0)
    inverse_density = int((level.weighted_degree > 0).sum()) ** 2 / max(n_effective_entries, 1.0)
    return 2.0 ** max(math.frexp(round(inverse_density, 3))[1] - 2, 1)


def _merge_stepwise(
    backend: Backend, level: Level, base_labels: Array, resolution: float, rng_key: int
) -> list[PathStep]:
    """Merge the nodes of `level` at halving resolutions, until no edge is left between them."""
    xp, steps = backend.xp, []
    mapping, sizes = xp.arange(level.graph.n_nodes, dtype=np.int32), bincount(base_labels)
    merge_resolution = _compute_merge_resolution(level)
    for index in range(_MAX_STEPS):
        while resolution < merge_resolution:
            n_before = level.graph.n_nodes
            move_key = derive_key(rng_key, index, n_before)
            merged, n_after, _ = run_local_moves(
                backend, level, resolution, move_key, None, COARSE_TOLERANCE
            )
            if n_after == n_before:
                merge_resolution = _compute_merge_resolution(level)
                break
            mapping, sizes = merged[mapping], bincount(merged, sizes)
            level = coarsen_level(backend, level, merged, n_after)
            if n_after > _MIN_KEPT_FRACTION * n_before:
                break
        steps.append(_build_step(resolution, base_labels, mapping, sizes))
        if merge_resolution == 0:
            break
        resolution /= 2
    return steps


def _compute_merge_resolution(level: Level) -> float:
    """Return the resolution below which merging some pair of nodes raises the modularity."""
    graph, degree = level
    if len(graph.indices) == 0:
        return 0.0
    ratios = graph.weights / (degree[expand_row_indices(graph)] * degree[graph.indices])
    return float(ratios.max()) * float(degree.sum())


def _build_step(resolution: float, base_labels: Array, mapping: Array, sizes: Array) -> PathStep:
    return PathStep(resolution, base_labels, mapping, sizes, float((sizes * (sizes - 1)).sum()))


def _pad_steps(steps: list[PathStep], n_steps: int) -> list[PathStep]:
    """Repeat the last partition at further halvings of the resolution."""
    last, halvings = steps[-1], range(1, n_steps - len(steps) + 1)
    return steps + [last._replace(resolution=last.resolution / 2**count) for count in halvings]
