"""Checks of the additive model's assumptions: independent edges, and rates that add up."""

import math
from collections.abc import Sequence
from itertools import combinations
from statistics import median
from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.community.agreement import PairCounts
from gpu_hicode.algorithms.community.mixing import MAX_DENSE_COMMUNITIES
from gpu_hicode.algorithms.layers.model import GraphStatistics, LayerModelFit
from gpu_hicode.algorithms.parameters import (
    MAX_RATE_EXCESS,
    MIN_NESTED_FRACTION,
)
from gpu_hicode.backends.arrays import Array, bincount, get_array_module
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key, draw_uniform
from gpu_hicode.core.partitions import compute_degrees, intersect_partitions

_MAX_PATHS = 20_000


class PathSample(NamedTuple):
    """The endpoints of short random paths, and the float64 weight of the edge that closes each."""

    source: Array
    target: Array
    closing_weight: Array
    rate_factor: float  # by which the path length alone raises the probability of an edge


def sample_paths(graph: CSRGraph, max_paths: int = _MAX_PATHS) -> PathSample:
    """Sample wedges (paths of two edges), independently of the seed.

    A bipartite graph such as a lattice has squares instead of triangles, so it gives paths of three
    edges. Their endpoints are on opposite sides, which doubles the probability of an edge.
    """
    xp, n_entries = get_array_module(graph.indptr), len(graph.indices)
    counters = xp.arange(min(max_paths, 4 * n_entries))
    entries = (draw_uniform(derive_key(0, "edge"), counters) * n_entries).astype(np.int64)
    row, column = xp.searchsorted(graph.indptr, entries, side="right") - 1, graph.indices[entries]
    start = _sample_neighbours(graph, row, derive_key(0, "start"))
    end = _sample_neighbours(graph, column, derive_key(0, "end"))

    def build_sample(target: Array, is_simple: Array, rate_factor: float) -> PathSample:
        source, target = start[is_simple], target[is_simple]
        weights = _look_up_weights(graph, source, target).astype(np.float64)
        return PathSample(source, target, weights, rate_factor)

    wedges = build_sample(column, start != column, 1.0)
    longer = build_sample(end, (start != column) & (end != row), 2.0)
    n_triangles, n_squares = (int((paths.closing_weight > 0).sum()) for paths in (wedges, longer))
    return longer if n_squares > max(3 * n_triangles, len(counters) / 20) else wedges


def compute_unexplained_closure(
    statistics: GraphStatistics, paths: PathSample, fit: LayerModelFit
) -> float:
    """Return a lower confidence bound on the fraction of closed paths that the fit cannot explain.

    On a dense graph the degrees alone close many paths, so the remaining fraction counts too.
    An excess among some pairs can also cancel in the total, so three subsets are checked too: pairs
    that share no community, pairs without a hub, and the pairs inside each layer. The noisier
    fractions count less.
    """
    (source, target, closing_weight, rate_factor), rates = paths, fit.rates
    is_shared = rates.labels[source] == rates.labels[target]
    pair_rates = (rates.community_rates[rates.labels[source]] * is_shared).sum(axis=1)
    exposure = statistics.weighted_degree[source] * statistics.weighted_degree[target]
    exposure *= rate_factor / statistics.total_volume
    excess = closing_weight - exposure * (rates.background_rate + pair_rates)
    # Each path is sampled several times on a small graph, which adds little information.
    dispersion = statistics.dispersion * max(1, len(source) / len(statistics.graph.indices))
    is_low_degree = exposure < float(exposure.sum()) / max(len(exposure), 1) / 2

    def bound_fraction(excess: Array, observed: Array, baseline: float = 0.0) -> float:
        total = float(observed.sum())
        lower_bound = float(excess.sum()) - 2.5 * math.sqrt(total * dispersion)
        return lower_bound / max(total - baseline, 1.0)

    return max(
        bound_fraction(excess, closing_weight),
        0.5 * bound_fraction(excess, closing_weight, float(exposure.sum())),
        bound_fraction(excess[~is_shared.any(axis=1)], closing_weight),
        0.5 * bound_fraction(excess[is_low_degree], closing_weight[is_low_degree]),
        *(0.4 * bound_fraction(excess[mask], closing_weight[mask]) for mask in is_shared.T),
    )


def compute_overdispersion(statistics: GraphStatistics, layers: Sequence[Array]) -> float:
    """Return how much the members of a community differ in their weight to each community.

    This is Pearson's statistic per degree of freedom, as the median over nodes and then layers. It
    is at most about 1 for discrete groups, and larger where nodes lie anywhere in a continuum. It
    is informative on dense graphs, where enough layers could imitate the triangles of a geometry.
    """
    xp, ratios = statistics.backend.xp, []
    for labels in layers:
        if (n_labels := int(labels.max()) + 1) > MAX_DENSE_COMMUNITIES:
            continue
        table = statistics.backend.kernels.sum_weights_by_label(statistics.graph, labels, n_labels)
        mixing = (xp.arange(n_labels)[:, None] == labels).astype(np.float64) @ table
        observed = table / statistics.dispersion
        profiles = mixing / mixing.sum(axis=1, keepdims=True)
        expected = profiles[labels] * observed.sum(axis=1, keepdims=True)
        is_counted = expected >= 1
        pearson = (is_counted * (observed - expected) ** 2 / xp.maximum(expected, 1.0)).sum(axis=1)
        n_degrees = is_counted.sum(axis=1) - 1
        if 2 * int((is_defined := n_degrees > 0).sum()) > len(labels):
            node_ratios = xp.sort(pearson[is_defined] / n_degrees[is_defined])
            ratios.append(float(node_ratios[len(node_ratios) // 2]))
    return median(ratios) if ratios else 0.0


def has_superadditive_rates(statistics: GraphStatistics, layers: Sequence[Array]) -> bool:
    """Return whether pairs that share two layers have more weight than the two rates add up to.

    Friendship graphs do: dorm mates of the same year far exceed dorm mates plus class mates.
    """
    degree, total = statistics.weighted_degree, statistics.total_volume

    def sum_internal(labels: Array) -> tuple[float, float]:
        weight = statistics.backend.kernels.sum_node_weights(statistics.graph, labels)[0].sum()
        volumes = bincount(labels, degree)
        exposure = float((volumes * volumes).sum() - (degree * degree).sum()) / total
        return float(weight), max(exposure, 0.0)

    sums = [sum_internal(labels) for labels in layers]
    for a, b in combinations(range(len(layers)), 2):
        both = sum_internal(intersect_partitions(layers[a], layers[b]))
        weight, exposure = (
            PairCounts(*counts, total).exclusive_counts
            for counts in zip(sums[a], sums[b], both, strict=True)
        )
        if min(exposure[:3]) <= (1 - MIN_NESTED_FRACTION) * exposure[3]:
            continue
        neither, only_a, only_b = (weight[index] / exposure[index] for index in range(3))
        expected = max(only_a + only_b - neither, 0.0) * exposure[3]
        excess = weight[3] - expected - 4 * math.sqrt(2 * expected * statistics.dispersion)
        # A few wrong labels cause a small excess even where rates do add up.
        if excess > MAX_RATE_EXCESS * max(expected, total / 20):
            return True
    return False


def _sample_neighbours(graph: CSRGraph, nodes: Array, rng_key: int) -> Array:
    uniform = draw_uniform(rng_key, get_array_module(nodes).arange(len(nodes)))
    offsets = (uniform * compute_degrees(graph)[nodes]).astype(np.int64)
    return graph.indices[graph.indptr[nodes] + offsets]


def _look_up_weights(graph: CSRGraph, source: Array, target: Array) -> Array:
    """Return the weight of each pair, by binary search in the sorted row of `source`."""
    xp = get_array_module(source)
    low, high = graph.indptr[source], graph.indptr[source + 1] - 1
    for _ in range(int(compute_degrees(graph).max()).bit_length()):
        middle = (low + high + 1) // 2
        is_above = graph.indices[middle] > target
        high = xp.where(is_above, xp.maximum(middle - 1, low), high)
        low = xp.where(is_above, low, middle)
    return graph.weights[low] * (graph.indices[low] == target)
