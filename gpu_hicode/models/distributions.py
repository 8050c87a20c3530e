"""Distributions over patterns, parsed from the parameters p and q.

A pattern is stored as a uint64 mask whose bit v is set if the node pair is an edge in view v.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gpu_hicode.core.limits import MAX_PATTERN_VIEWS
from gpu_hicode.errors import InputError
from gpu_hicode.utils.formatting import format_count

_SUM_TOLERANCE = 1e-9


def unpack_patterns(masks: np.ndarray, n_views: int) -> np.ndarray:
    """Return a boolean array of shape (len(masks), n_views) with the bits of each mask."""
    mask_bytes = np.ascontiguousarray(masks, dtype="<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(mask_bytes, axis=1, count=n_views, bitorder="little").view(bool)


def format_pattern(mask: int, n_views: int) -> str:
    """Return a pattern as a string: "110" denotes the first two of three views."""
    return format(int(mask), f"0{n_views}b")[::-1]


class JointDistribution(NamedTuple):
    """A categorical distribution over patterns. The empty pattern has the remaining probability."""

    masks: np.ndarray
    probabilities: np.ndarray
    n_views: int

    def compute_log_probability(
        self, masks: np.ndarray, observed_mask: int = 2**64 - 1
    ) -> np.ndarray:
        """Return each pattern's log-probability, marginalised to the views in `observed_mask`."""
        observed_patterns = np.append(self.masks, np.uint64(0)) & np.uint64(observed_mask)
        unique_patterns, inverse = np.unique(observed_patterns, return_inverse=True)
        probabilities = np.bincount(
            inverse, np.append(self.probabilities, max(1 - self.probabilities.sum(), 0))
        )
        indices = np.searchsorted(unique_patterns, masks).clip(max=len(unique_patterns) - 1)
        with np.errstate(divide="ignore"):
            return np.log(np.where(unique_patterns[indices] == masks, probabilities[indices], 0))

    @property
    def max_edge_probability(self) -> float:
        """The probability of a non-empty pattern, which scaling must keep at or below 1."""
        return float(self.probabilities.sum())

    def to_json(self) -> dict[str, float]:
        """Return the distribution as JSON values that `as_distributions` accepts."""
        patterns = (format_pattern(mask, self.n_views) for mask in self.masks)
        return dict(zip(patterns, self.probabilities.tolist(), strict=True))


class IndependentDistribution(NamedTuple):
    """A product of Bernoulli distributions, with one edge probability per view."""

    probabilities: np.ndarray
    n_views: int

    def compute_log_probability(
        self, masks: np.ndarray, observed_mask: int = 2**64 - 1
    ) -> np.ndarray:
        """Return each pattern's log-probability, marginalised to the views in `observed_mask`."""
        total = np.zeros(len(masks))
        with np.errstate(divide="ignore"):
            for view, probability in enumerate(self.probabilities):
                if observed_mask >> view & 1:
                    total += np.where(
                        masks >> view & 1, np.log(probability), np.log1p(-probability)
                    )
        return total

    @property
    def max_edge_probability(self) -> float:
        """The largest edge probability of a view, which scaling must keep at or below 1."""
        return float(self.probabilities.max())

    def to_json(self) -> list[float]:
        """Return the distribution as JSON values that `as_distributions` accepts."""
        return self.probabilities.tolist()


type PatternDistribution = JointDistribution | IndependentDistribution


def scale_distribution(distribution: PatternDistribution, factor: float) -> PatternDistribution:
    """Return the distribution with its probabilities multiplied by `factor` and capped at 1."""
    return distribution._replace(probabilities=np.minimum(distribution.probabilities * factor, 1.0))


def compute_empty_log_probability(distribution: PatternDistribution) -> float:
    """Return the log-probability that a pair is an edge in no view."""
    return float(distribution.compute_log_probability(np.zeros(1, np.uint64))[0])


def compute_renyi_divergence(p: PatternDistribution, q: PatternDistribution) -> float:
    """Return I = -2 log sum_d sqrt(p(d) q(d))."""
    if isinstance(p, IndependentDistribution) and isinstance(q, IndependentDistribution):
        p_edge, q_edge = p.probabilities, q.probabilities
        affinities = np.sqrt(p_edge * q_edge) + np.sqrt((1 - p_edge) * (1 - q_edge))
    else:
        joint = next(value for value in (p, q) if isinstance(value, JointDistribution))
        masks = np.append(joint.masks, np.uint64(0))
        affinities = np.exp(
            (p.compute_log_probability(masks) + q.compute_log_probability(masks)) / 2
        ).sum(keepdims=True)
    return max(0.0, -2 * float(np.log(affinities).sum())) if affinities.all() else math.inf


def as_distributions(
    p: Any, q: Any, n_views: int | None = None
) -> tuple[PatternDistribution, PatternDistribution]:
    """Parse p and q, and check that both describe `n_views` views."""
    if p is None or q is None:
        raise InputError("p and q go together: give both, or neither to have them estimated")
    if n_views is not None and n_views > MAX_PATTERN_VIEWS:
        raise InputError(
            f"p and q can describe at most {MAX_PATTERN_VIEWS} views, but the graph has "
            f"{n_views:,}; omit p and q to have them estimated, or use fewer views"
        )
    within, between = _as_distribution("p", p), _as_distribution("q", q)
    if within.n_views != between.n_views:
        raise InputError(
            f"p and q must describe the same views; got {within.n_views} and {between.n_views}"
        )
    if n_views not in (None, within.n_views):
        raise InputError(
            f"p and q describe {format_count(within.n_views, 'view')}, but the graph has "
            f"{n_views}: give a list with one probability per independent view, or a dict such as "
            "{'110': 0.02} with a digit per view"
        )
    return within, between


def _as_distribution(name: str, value: Any) -> PatternDistribution:
    if isinstance(value, JointDistribution | IndependentDistribution):
        return value
    if isinstance(value, Mapping):
        return _parse_joint_distribution(name, value)
    probabilities = _check_probabilities(name, value)
    if probabilities.ndim > 1:
        return _parse_joint_distribution(name, dict(np.ndenumerate(probabilities)))
    return IndependentDistribution(probabilities, _check_view_count(name, len(probabilities)))


def _check_probabilities(name: str, values: Any) -> np.ndarray:
    try:
        probabilities = np.atleast_1d(np.asarray(values, dtype=np.float64))
    except (TypeError, ValueError):
        probabilities = np.array([np.nan])
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise InputError(f"{name} must hold probabilities from 0 to 1; got {values!r:.80}")
    return probabilities


def _parse_joint_distribution(name: str, table: Mapping[Any, Any]) -> JointDistribution:
    patterns = ["".join(map(str, key)) if np.iterable(key) else "?" for key in table]
    if len({len(text) for text in patterns}) != 1 or set("".join(patterns)) - {"0", "1"}:
        raise InputError(
            f"the patterns of {name} must each have a 0 or 1 for every view, such as '110'; "
            f"got {list(table)!r:.80}"
        )
    n_views = _check_view_count(name, len(patterns[0]))
    masks = np.array([int(text[::-1], 2) for text in patterns], dtype=np.uint64)
    probabilities = _check_probabilities(name, list(table.values()))
    total = probabilities.sum()
    if total > 1 + _SUM_TOLERANCE or (not masks.all() and total < 1 - _SUM_TOLERANCE):
        raise InputError(
            f"the probabilities of {name} sum to {total:.6g}: make them sum to 1, or to less "
            "with the empty pattern omitted"
        )
    return JointDistribution(masks[masks > 0], probabilities[masks > 0], n_views)


def _check_view_count(name: str, count: int) -> int:
    if not 1 <= count <= MAX_PATTERN_VIEWS:
        raise InputError(f"{name} must describe 1 to {MAX_PATTERN_VIEWS} views; got {count}")
    return count
