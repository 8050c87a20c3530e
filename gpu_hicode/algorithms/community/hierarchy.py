"""The levels of a partition's hierarchy: the most stable steps of its resolution path."""

import math
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from gpu_hicode.algorithms.community.coarsening import Level, build_finest_level
from gpu_hicode.algorithms.community.local_moves import run_local_moves
from gpu_hicode.algorithms.community.resolution_path import (
    PathStep,
    ResolutionPath,
    compute_nested_ari,
    trace_resolution_path,
)
from gpu_hicode.algorithms.community.weakening import keep_intra_community_edges
from gpu_hicode.algorithms.parameters import (
    MAX_LEVELS,
    MAX_OUTLIER_GROUP_SIZE,
    MIN_ABRUPT_LEVEL_ARI,
    MIN_LEVEL_RATIO,
    MIN_LEVEL_STABILITY,
    MIN_PLATEAU_STABILITY,
    MIN_TYPICAL_SIZE,
    RESERVED_COARSER_LEVELS,
)
from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import compute_degrees, relabel_consecutive

# The modularity gain at which the local moves on a finer level stop.
_REFINEMENT_TOLERANCE = 0.05


class HierarchyLevel(NamedTuple):
    """One level of a hierarchy."""

    labels: Array
    stability: float
    is_default: bool


class _Candidate(NamedTuple):
    """A distinct partition of the path, at the step where it is most stable."""

    agreements: list[float]  # the adjusted Rand index with each adjacent step
    lifetime: float  # the number of steps that hold this partition
    log_size: float  # the mean over the nodes of the logarithm of their community's size
    step: PathStep

    @property
    def stability(self) -> float:
        return fmean(self.agreements)


def find_levels(
    backend: Backend, graph: CSRGraph, labels: Array, rng_key: int
) -> list[HierarchyLevel]:
    """Return nested levels from coarse to fine, of which the default has the consecutive `labels`.

    A level's stability is its mean adjusted Rand index with the partitions at half and at twice
    its resolution.
    """
    path = trace_resolution_path(backend, graph, labels, rng_key)
    default_pairs, finest = path.steps[path.default_index].n_pairs, None
    n_isolated = int((compute_degrees(graph) == 0).sum())
    candidates = _list_candidates(path, max(graph.n_nodes - n_isolated, 1))
    levels: list[HierarchyLevel] = []
    for candidate in _select_candidates(candidates, default_pairs):
        step, stability = candidate.step, candidate.stability
        level_labels = step.labels
        if step.n_pairs < default_pairs:
            finest, parent = finest or build_finest_level(backend, graph), levels[-1].labels
            level_labels = _refine_step(backend, finest, step, parent, rng_key)
            if int(level_labels.max()) == int(parent.max()):
                continue
        is_default = step.n_pairs == default_pairs
        levels.append(HierarchyLevel(labels if is_default else level_labels, stability, is_default))
    return levels


def _list_candidates(path: ResolutionPath, n_non_isolated: int) -> list[_Candidate]:
    steps, candidates = path.steps, []
    # Nested partitions are equal exactly if their pair counts are.
    for _, group in groupby(range(len(steps)), key=lambda index: steps[index].n_pairs):
        indices = list(group)
        agreements = {
            index: [
                compute_nested_ari(steps[index], steps[other])
                for other in (index - 1, index + 1)
                if 0 <= other < len(steps)
            ]
            for index in indices
        }
        best = max(reversed(indices), key=lambda index: fmean(agreements[index]))
        lifetime = math.inf if indices[-1] == len(steps) - 1 else len(indices)
        sizes = steps[best].sizes
        log_size = float((sizes * get_array_module(sizes).log(sizes)).sum()) / n_non_isolated
        candidates.append(_Candidate(agreements[best], lifetime, round(log_size, 9), steps[best]))
    return candidates


def _select_candidates(candidates: list[_Candidate], default_pairs: float) -> list[_Candidate]:
    """Select the plateaus, then stable partitions at the scales that are left. Coarsest first."""
    selected = [candidate for candidate in candidates if candidate.step.n_pairs == default_pairs]
    eligible = list(filter(_is_eligible, candidates))
    eligible = [candidate for candidate in eligible if not _is_variant(candidate, eligible)]
    finer = [candidate for candidate in eligible if candidate.step.n_pairs < default_pairs]
    coarser = [candidate for candidate in eligible if candidate.step.n_pairs > default_pairs]
    for side in (coarser, finer):
        plateaus = [candidate for candidate in side if _is_plateau(candidate)]
        plateaus.sort(key=lambda candidate: (candidate.lifetime, candidate.stability), reverse=True)
        selected += plateaus[: (MAX_LEVELS - 1) // 2]

    def score_candidate(candidate: _Candidate) -> float:
        distance = min(abs(candidate.log_size - other.log_size) for other in selected)
        return distance * candidate.stability if distance >= math.log(MIN_LEVEL_RATIO) else 0.0

    n_coarser = sum(candidate.step.n_pairs > default_pairs for candidate in selected)
    for side, n_slots in (
        (coarser, RESERVED_COARSER_LEVELS - n_coarser),
        (finer, MAX_LEVELS),
        (coarser, MAX_LEVELS),
    ):
        for _ in range(min(n_slots, len(side), MAX_LEVELS - len(selected))):
            if score_candidate(best := max(side, key=score_candidate)) > 0:
                selected.append(best)
    return sorted(selected, key=lambda candidate: -candidate.step.n_pairs)


def _is_plateau(candidate: _Candidate) -> bool:
    return candidate.lifetime > 1 and candidate.stability >= MIN_PLATEAU_STABILITY


def _is_eligible(candidate: _Candidate) -> bool:
    """Return whether a candidate is stable, and is neither fragments nor a single community."""
    sizes = candidate.step.sizes
    max_peripheral_size = max(min(MAX_OUTLIER_GROUP_SIZE, float(sizes.max()) / 4), 1)
    # Fragments of a uniform community also merge abruptly, but change at every step before that.
    is_stable = candidate.stability >= MIN_LEVEL_STABILITY and (
        min(candidate.agreements) >= MIN_LEVEL_STABILITY
        or max(candidate.agreements) >= MIN_ABRUPT_LEVEL_ARI
    )
    return (
        _is_plateau(candidate) or (is_stable and candidate.log_size >= math.log(MIN_TYPICAL_SIZE))
    ) and int((sizes > max_peripheral_size).sum()) > 1


def _is_variant(candidate: _Candidate, others: list[_Candidate]) -> bool:
    """Return whether a candidate is no plateau, and a more stable one has nearly its scale."""
    return not _is_plateau(candidate) and any(
        other.stability > candidate.stability
        and abs(other.log_size - candidate.log_size) < math.log(MIN_LEVEL_RATIO)
        for other in others
    )


def _refine_step(
    backend: Backend, finest: Level, step: PathStep, parent: Array, rng_key: int
) -> Array:
    """Move single nodes within the communities of `parent`, which merging alone cannot do."""
    confined = finest._replace(graph=keep_intra_community_edges(backend, finest.graph, parent))
    move_key = derive_key(rng_key, "refine")
    labels = run_local_moves(
        backend, confined, step.resolution, move_key, step.labels, _REFINEMENT_TOLERANCE
    )[0]
    # No edge of the confined graph leaves a parent, so the connected parts are nested in it.
    parts = backend.kernels.label_connected_components(confined.graph, labels)
    return relabel_consecutive(parts)[0]
