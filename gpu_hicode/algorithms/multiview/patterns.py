"""The distinct patterns of node pairs, and their features.

A pattern specifies the views in which a pair has an edge, the weight level of each of those edges,
and the views that did not observe the pair.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from gpu_hicode.algorithms.multiview.parameters import (
    MAX_CATEGORIES,
    MAX_WEIGHTED_PATTERNS,
    SAMPLE_SIZE,
    WEIGHT_LEVEL_QUANTILES,
)
from gpu_hicode.backends.arrays import Array, get_array_module, mark_run_starts, to_host
from gpu_hicode.backends.rng import splitmix64
from gpu_hicode.core.graph import COOEdges
from gpu_hicode.core.limits import MAX_PATTERN_VIEWS

N_LEVELS = len(WEIGHT_LEVEL_QUANTILES) + 1
_MAX_DENSE_CELLS = 2**16


@dataclass(frozen=True)
class PatternTable:
    """The distinct patterns, in host memory. An entry is one view's edge in one pattern."""

    counts: np.ndarray  # float64 per pattern: its number of pairs
    masks: np.ndarray  # uint64 per pattern: the views in which the pair has an edge
    unobserved_masks: np.ndarray  # uint64 per pattern: the views that did not observe the pair
    entry_patterns: np.ndarray  # ascending
    entry_views: np.ndarray
    entry_levels: np.ndarray

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def lengths(self) -> np.ndarray:
        """The number of entries of each pattern."""
        return np.bitwise_count(self.masks).astype(np.float64)

    def compute_rank_scores(self) -> np.ndarray:
        """Return each entry's -log(1 - quantile of its weight), centred within its view."""
        # The mean of -log(u) over each level's range of u = 1 - quantile.
        bounds = 1 - np.array([0, *WEIGHT_LEVEL_QUANTILES, 1])
        level_scores = np.diff(bounds + entr(bounds)) / np.diff(bounds)
        views, counts = self.entry_views, self.counts[self.entry_patterns]
        scores = level_scores[self.entry_levels]
        means = np.bincount(views, counts * scores) / np.bincount(views, counts).clip(1)
        return (scores - means[views]).round(6)

    def compute_summed_weights(self) -> np.ndarray:
        """Return each pattern's weight in the sum of the views."""
        entry_weights = np.maximum(1 + self.compute_rank_scores() / 2, 0.25)
        return np.bincount(self.entry_patterns, entry_weights)


class PatternEdges(NamedTuple):
    """The union of the views, on the device, with one row per pair."""

    source: Array
    target: Array
    pattern: Array  # int32


def hash_entries(views: Array, levels: Array) -> Array:
    """Hash each entry. The sum identifies a pattern, with a collision probability of 2**-64."""
    hashes = splitmix64(1, get_array_module(views).arange(MAX_PATTERN_VIEWS * N_LEVELS))
    return hashes[views * N_LEVELS + levels]


def find_patterns(
    pairs: COOEdges, n_views: int, unobserved_masks: Array | None
) -> tuple[PatternEdges, PatternTable]:
    """Merge the rows of each pair. `unobserved_masks` has a bit mask of views per node."""
    xp = get_array_module(pairs.source)
    view = xp.zeros(len(pairs.source), np.int32) if pairs.view is None else pairs.view
    level = _compute_weight_levels(pairs.weight, view, n_views)
    indptr = xp.flatnonzero(
        xp.append(mark_run_starts(pairs.source, pairs.target), xp.ones(1, bool))
    )
    source, target = pairs.source[indptr[:-1]], pairs.target[indptr[:-1]]
    mask_hashes = np.uint64(0)
    if unobserved_masks is not None:
        mask_hashes = splitmix64(2, unobserved_masks[source] | unobserved_masks[target])
    pattern, counts = _factorize(_sum_segments(hash_entries(view, level), indptr) + mask_hashes)
    if pairs.weight is not None and len(counts) > max(MAX_WEIGHTED_PATTERNS, len(pattern) / 16):
        # Many weighted views make nearly every pattern unique, so split at the median only.
        binary_level = (level >= 2).astype(np.int8) * 3
        coarse = _factorize(_sum_segments(hash_entries(view, binary_level), indptr) + mask_hashes)
        if 4 * len(coarse[1]) < len(counts):
            level, (pattern, counts) = binary_level, coarse
    representatives = xp.empty(len(counts), np.int32)  # any pair of each pattern
    representatives[pattern] = xp.arange(len(pattern), dtype=np.int32)
    masks, *entries = _gather_entries(
        indptr[representatives], indptr[representatives + 1], view, level
    )
    pattern_unobserved = np.zeros_like(masks)
    if unobserved_masks is not None:
        pattern_unobserved = to_host(
            unobserved_masks[source[representatives]] | unobserved_masks[target[representatives]]
        )
    table = PatternTable(counts, masks, pattern_unobserved, *entries)
    return PatternEdges(source, target, pattern), table


def _gather_entries(start: Array, end: Array, view: Array, level: Array) -> tuple[np.ndarray, ...]:
    """Return the masks and the entry arrays of the patterns in the row ranges [start, end)."""
    lengths = to_host(end - start)
    entry_starts = np.cumsum(lengths) - lengths
    entry_patterns = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    rows = get_array_module(view).asarray(
        np.arange(len(entry_patterns)) + (to_host(start) - entry_starts)[entry_patterns]
    )
    views, levels = to_host(view[rows]).astype(np.int16), to_host(level[rows])
    masks = np.bitwise_or.reduceat(np.uint64(1) << views.astype(np.uint64), entry_starts)
    return masks, entry_patterns, views, levels


def _sum_segments(values: Array, indptr: Array) -> Array:
    """Return the sum of each segment. Overwrites `values`."""
    sums = get_array_module(values).cumsum(values, out=values)[indptr[1:] - 1]
    sums[1:] -= sums[:-1].copy()
    return sums


def _factorize(keys: Array) -> tuple[Array, np.ndarray]:
    """Return each key's index among the distinct keys, and the count of each distinct key."""
    xp = get_array_module(keys)
    sorted_keys = xp.sort(keys)
    starts = xp.flatnonzero(mark_run_starts(sorted_keys))
    counts = np.diff(to_host(starts), append=len(keys)).astype(np.float64)
    return xp.searchsorted(sorted_keys[starts], keys).astype(np.int32), counts


def _compute_weight_levels(weight: Array | None, view: Array, n_views: int) -> Array:
    """Return the level of each weight's quantile in its view. Equal weights share a level."""
    xp = get_array_module(view)
    level = xp.zeros(len(view), np.int8)
    if weight is None:
        return level
    for view_index in range(n_views):
        rows = xp.flatnonzero(view == view_index)
        if len(rows):
            weights = weight[rows]
            sample = to_host(weights[:: 1 + len(rows) // (4 * SAMPLE_SIZE)])
            values, counts = np.unique(sample, return_counts=True)
            quantiles = (np.cumsum(counts) - counts / 2) / len(sample)
            bounds = np.append(values, np.inf)[np.searchsorted(quantiles, WEIGHT_LEVEL_QUANTILES)]
            level[rows] = sum((weights >= bound).astype(np.int8) for bound in bounds.tolist())
    return level


def build_design_matrix(patterns: PatternTable, min_count: float) -> Any:
    """Return a row of features per pattern, with indicators for those of `min_count` pairs."""
    indices, lengths = np.arange(len(patterns)), patterns.lengths
    multiple = np.flatnonzero(lengths > 1)
    scores = patterns.compute_rank_scores()
    weighted = np.flatnonzero(scores)
    blocks = [
        (indices, np.zeros_like(indices), 1.0),
        (patterns.entry_patterns, patterns.entry_views, 1.0),
        (multiple, np.zeros_like(multiple), 1.0),
        (multiple, np.zeros_like(multiple), np.log(lengths[multiple])),
        (patterns.entry_patterns[weighted], patterns.entry_views[weighted], scores[weighted]),
        _build_indicators(multiple, patterns.masks[multiple], patterns.counts[multiple], min_count),
    ]
    if len(weighted) or patterns.unobserved_masks.any():
        blocks.append(_build_indicators(indices, indices, patterns.counts, min_count))
    bounds = np.cumsum([0, *(len(block[0]) for block in blocks)])
    rows, columns = np.empty((2, bounds[-1]), np.int32)
    values, n_columns = np.empty(bounds[-1]), 0
    for (row, column, value), start, end in zip(blocks, bounds[:-1], bounds[1:], strict=True):
        rows[start:end], columns[start:end], values[start:end] = row, column + n_columns, value
        n_columns += int(column.max(initial=-1)) + 1
    del blocks, scores
    return build_matrix(rows, columns, values, (len(patterns), n_columns))


def rank_frequent_keys(
    keys: np.ndarray, counts: np.ndarray, min_count: float, max_keys: int
) -> np.ndarray:
    """Rank keys by descending total count; -1 below `min_count` or beyond the first `max_keys`."""
    inverse = np.unique(keys, return_inverse=True)[1]
    totals = np.bincount(inverse, counts)
    frequent = np.flatnonzero(totals >= min_count)
    frequent = frequent[np.argsort(-totals[frequent], kind="stable")[:max_keys]]
    ranks = np.full(len(totals), -1)
    ranks[frequent] = np.arange(len(frequent))
    return ranks[inverse]


def _build_indicators(
    rows: np.ndarray, keys: np.ndarray, counts: np.ndarray, min_count: float
) -> tuple[np.ndarray, np.ndarray, float]:
    ranks = rank_frequent_keys(keys, counts, min_count, MAX_CATEGORIES)
    return rows[ranks >= 0], ranks[ranks >= 0], 1.0


def build_matrix(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> Any:
    """Sum COO entries into a NumPy array if `shape` is small, else into a SciPy sparse array."""
    if shape[0] * shape[1] <= _MAX_DENSE_CELLS:
        cells = rows.astype(np.int64) * shape[1] + columns
        return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)
    from scipy.sparse import csr_array

    return csr_array((values, (np.asarray(rows, np.int32), np.asarray(columns, np.int32))), shape)


def to_dense(matrix: Any) -> np.ndarray:
    """Return a result of `build_matrix` as a NumPy array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
