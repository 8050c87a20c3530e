"""Statistics of a fit: the divergence, and the contributions of views and patterns to it."""

import math
from typing import Any

import numpy as np
from scipy.special import expit

from gpu_hicode.algorithms.multiview.model import MultiviewModelFit
from gpu_hicode.algorithms.multiview.parameters import MAX_LOG_RATIO
from gpu_hicode.algorithms.multiview.patterns import N_LEVELS, hash_entries, rank_frequent_keys
from gpu_hicode.algorithms.multiview.tensor import PatternTensor
from gpu_hicode.backends.arrays import Array, bincount, to_host
from gpu_hicode.backends.rng import splitmix64
from gpu_hicode.core.graph import COOEdges
from gpu_hicode.models.distributions import unpack_patterns

_MAX_PATTERN_ROWS = 32
_EPSILON = 1e-12


class FittedDistributions:
    """p and q on the patterns that occur, from dividing their pairs by the fitted log-ratios."""

    def __init__(self, tensor: PatternTensor, fit: MultiviewModelFit) -> None:
        self.tensor, self.fit = tensor, fit
        counts, n_pairs = tensor.patterns.counts, math.comb(tensor.n_nodes, 2)
        n_intra_pairs = float(fit.sizes @ (fit.sizes - 1)) / 2
        intra_fraction = min(max(n_intra_pairs / n_pairs, _EPSILON), 1 - _EPSILON)
        log_odds = math.log(intra_fraction / (1 - intra_fraction)) + fit.log_ratios
        self.p = counts * expit(log_odds) / (intra_fraction * n_pairs)
        self.q = counts * expit(-log_odds) / ((1 - intra_fraction) * n_pairs)
        self.divergence = _compute_divergence(self.p, self.q) if fit.n_communities > 1 else 0.0

    def summarize_views(self, names: tuple[str, ...], pairs: COOEdges) -> list[dict[str, Any]]:
        """Return the rows of `MultiviewResult.summary`. `pairs` are the graph's, on the device."""
        tensor, xp = self.tensor, self.tensor.backend.xp
        labels = xp.zeros(len(tensor.coverage.non_isolated_mask), np.int32)
        labels[tensor.node_indices] = self.fit.labels
        is_intra = labels[pairs.source] == labels[pairs.target]
        n_intra = np.array([float(is_intra.sum())])
        if pairs.view is not None:
            n_intra = to_host(bincount(2 * pairs.view + is_intra, length=2 * len(names)))[1::2]
        n_inter = tensor.coverage.n_edges - n_intra
        all_nodes = _count_pairs(self.fit.labels)
        n_observed, intra_pairs, inter_pairs = np.transpose(
            [
                all_nodes if nodes is None else _count_pairs(labels[nodes])
                for nodes in tensor.coverage.observed_nodes
            ]
        )
        p, q = n_intra / max(all_nodes[1], 1), n_inter / max(all_nodes[2], 1)
        alone, contribution = self._divide_divergence(p, q)
        columns = {
            "view": names,
            "edges": tensor.coverage.n_edges.tolist(),
            "observed": n_observed.tolist(),
            "within": (n_intra / intra_pairs.clip(1)).tolist(),
            "between": (n_inter / inter_pairs.clip(1)).tolist(),
            "alone": alone.tolist(),
            "contribution": contribution.tolist(),
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _divide_divergence(self, p: np.ndarray, q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `alone` and `contribution` for views with the edge probabilities `p` and `q`."""
        patterns, model_views = self.tensor.patterns, self.tensor.model_views
        hashes = splitmix64(2, patterns.unobserved_masks)
        entry_hashes = hash_entries(patterns.entry_views, patterns.entry_levels)
        np.add.at(hashes, patterns.entry_patterns, entry_hashes)
        fractions = [
            self._compute_view_fractions(view, hashes) for view in range(model_views.max() + 1)
        ]
        alone, contribution = np.array(fractions)[model_views].T
        # The model has no patterns for a pooled view. Its own edges give its divergence, and the
        # pool's contribution is divided in proportion to that.
        pooled = np.flatnonzero(np.bincount(model_views)[model_views] > 1)
        alone[pooled] = [self._to_fraction(_compute_divergence(p[[i]], q[[i]])) for i in pooled]
        contribution[pooled] *= alone[pooled] / max(alone[pooled].sum(), _EPSILON)
        return alone, contribution

    def _compute_view_fractions(self, view: int, hashes: np.ndarray) -> tuple[float, float]:
        """Return the fractions of the divergence that `view` has alone and that it adds."""
        patterns, distributions = self.tensor.patterns, (self.p, self.q)
        entries = np.flatnonzero(patterns.entry_views == view)
        indices, levels = patterns.entry_patterns[entries], patterns.entry_levels[entries]
        alone = _compute_divergence(
            *(np.bincount(levels, values[indices], N_LEVELS) for values in distributions)
        )
        # Marginalizing the view merges the patterns that differ only in it, and empties some.
        hashes = hashes.copy()
        hashes[indices] -= hash_entries(patterns.entry_views[entries], levels)
        is_non_empty = patterns.masks != 1 << view
        marginal_indices = np.unique(hashes[is_non_empty], return_inverse=True)[1]
        without = _compute_divergence(
            *(np.bincount(marginal_indices, values[is_non_empty]) for values in distributions)
        )
        return self._to_fraction(alone), self._to_fraction(self.divergence - without)

    def _to_fraction(self, divergence: float) -> float:
        if self.divergence <= _EPSILON:
            return 0.0
        return min(max(divergence / self.divergence, 0.0), 1.0)

    def summarize_patterns(self, names: tuple[str, ...]) -> list[dict[str, Any]]:
        """Return the rows of `MultiviewResult.pattern_summary`."""
        patterns, model_views = self.tensor.patterns, self.tensor.model_views
        # Row 0 collects the patterns that are not listed.
        row_indices = rank_frequent_keys(patterns.masks, patterns.counts, 1, _MAX_PATTERN_ROWS) + 1
        masks = np.zeros(row_indices.max() + 1, np.uint64)
        masks[row_indices] = patterns.masks
        # For sparse views, I is the sum of these squares.
        squares = (np.sqrt(self.p) - np.sqrt(self.q)) ** 2
        columns = (
            np.bincount(row_indices, column)
            for column in (patterns.counts, self.p, self.q, squares)
        )
        rows = list(zip(unpack_patterns(masks, model_views.max() + 1), *columns, strict=True))[1:]
        total = squares.sum() + (_compute_empty_root(self.p) - _compute_empty_root(self.q)) ** 2
        return [
            {
                **_format_pattern(bits, names, model_views),
                "pairs": int(n_pairs),
                "within": min(float(p), 1.0),
                "between": min(float(q), 1.0),
                "log_ratio": float(np.log(p / q).clip(-MAX_LOG_RATIO, MAX_LOG_RATIO)),
                "share": float(square / total) if self.divergence > _EPSILON else 0.0,
            }
            for bits, n_pairs, p, q, square in rows
        ]


def _count_pairs(labels: Array) -> tuple[int, int, int]:
    """Return the numbers of nodes, intra-community pairs and inter-community pairs."""
    sizes = bincount(labels).astype(np.int64)
    n_intra_pairs = int((sizes * (sizes - 1)).sum()) // 2
    return len(labels), n_intra_pairs, math.comb(len(labels), 2) - n_intra_pairs


def _format_pattern(
    bits: np.ndarray, names: tuple[str, ...], model_views: np.ndarray
) -> dict[str, str]:
    """Return the "pattern" and "views" of a row. "*" is an edge in any of the pooled views."""
    is_pooled = np.bincount(model_views)[model_views] > 1
    symbols = np.where(bits[model_views], np.where(is_pooled, "*", "1"), "0")
    views = [names[view] for view in np.flatnonzero(symbols == "1")]
    if "*" in symbols:
        views.append(f"any of the {is_pooled.sum():,} smallest views")
    return {"pattern": "".join(symbols), "views": " + ".join(views)}


def _compute_empty_root(probabilities: np.ndarray) -> float:
    """Return the square root of the empty pattern's probability."""
    return math.sqrt(max(1 - probabilities.sum(), 0))


def _compute_divergence(p: np.ndarray, q: np.ndarray) -> float:
    """Return I, given the non-empty patterns. A dense fit can sum to over 1, and is rescaled."""
    p, q = p / max(p.sum(), 1), q / max(q.sum(), 1)
    affinity = np.sqrt(p * q).sum() + _compute_empty_root(p) * _compute_empty_root(q)
    return max(0.0, -2 * math.log(max(affinity, _EPSILON)))
