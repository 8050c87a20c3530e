"""The reproducibility of a partition: across runs, and across disjoint samples of the nodes."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.community.agreement import count_pairs
from gpu_hicode.algorithms.community.coarsening import build_finest_level
from gpu_hicode.algorithms.community.weakening import remove_intra_community_edges
from gpu_hicode.backends.arrays import Array, bincount, get_array_module
from gpu_hicode.backends.kernels import CSRGraph, LocalMoveState
from gpu_hicode.backends.rng import derive_key, draw_uniform
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import intersect_partitions


class Reliability(NamedTuple):
    """How well a partition agrees with its replicates."""

    stability: float  # the mean adjusted Rand index, at least 0
    confidence: Array  # per node: the estimated probability that it keeps its community


def compare_replicates(labels: Array, replicates: Iterable[Array]) -> Reliability:
    """Compare a partition with independent detections of it.

    A node keeps its community if its two communities are each other's largest overlap, and counts
    half if only one is the other's. The mean over all nodes serves as one further observation.
    """
    xp = get_array_module(labels)
    kept, indices = xp.zeros(len(labels)), []
    for replicate in replicates:
        cells = intersect_partitions(labels, replicate)
        overlap = bincount(cells)[cells]
        for partition in (labels, replicate):
            largest = xp.zeros(int(partition.max()) + 1)
            xp.maximum.at(largest, partition, overlap)
            kept += (overlap == largest[partition]) / 2
        indices.append(count_pairs(labels, replicate).adjusted_rand_index)
    confidence = (kept + float(kept.mean()) / len(indices)) / (len(indices) + 1)
    return Reliability(max(sum(indices) / len(indices), 0.0), confidence)


def select_medoid(runs: Sequence[Array]) -> tuple[Array, Reliability]:
    """Return the run that agrees best with the others, and its comparison with them."""
    scores = [0.0] * len(runs)
    for a, b in combinations(range(len(runs)), 2):
        agreement = round(count_pairs(runs[a], runs[b]).adjusted_rand_index, 9)
        scores[a] += agreement
        scores[b] += agreement
    best = scores.index(max(scores))
    return runs[best], compare_replicates(runs[best], [*runs[:best], *runs[best + 1 :]])


def measure_split_half_agreement(
    backend: Backend,
    graph: CSRGraph,
    detect: Callable[[CSRGraph, int, float], Array],
    resolution: float,
    rng_key: int,
    within: Array | None = None,
) -> float:
    """Return the adjusted Rand index between detections on two random halves of the nodes.

    `detect(graph, rng_key, resolution)` runs once, on both induced subgraphs. Each node is then
    also assigned to the other half's communities through the edges between the halves. One sample
    of a geometry has a best tiling that repeats under any seed, but disjoint samples do not agree.
    """
    xp, nodes = backend.xp, backend.xp.arange(graph.n_nodes, dtype=np.int32)
    halves = (draw_uniform(derive_key(rng_key, "halves"), nodes) < 0.5).astype(np.int32)
    between = remove_intra_community_edges(backend, graph, halves)
    # Each half has half of the total weight, so twice the resolution gives it its own null model.
    detected = detect(graph.with_weights(graph.weights - between.weights), rng_key, 2 * resolution)
    weighted_degree = build_finest_level(backend, between).weighted_degree
    penalty = 2 * resolution / max(float(weighted_degree.sum()), 1.0)
    singletons, transferred = nodes + (int(detected.max()) + 1), xp.empty_like(detected)
    for half in (0, 1):
        is_fixed = halves != half
        labels = xp.where(is_fixed, detected, singletons)
        volumes = bincount(labels, weighted_degree, int(detected.max()) + 1 + graph.n_nodes)
        state = LocalMoveState(labels, weighted_degree, volumes, is_fixed.astype(np.float64))
        backend.kernels.move_nodes(between, state, penalty, rng_key)
        transferred[~is_fixed] = labels[~is_fixed]
    strata = halves if within is None else intersect_partitions(halves, within)
    return count_pairs(detected, transferred, strata).adjusted_rand_index
