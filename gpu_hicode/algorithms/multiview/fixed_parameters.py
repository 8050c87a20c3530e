"""Conversion of known distributions p and q to the model's parameters."""

import numpy as np

from gpu_hicode.algorithms.multiview.model import FixedParameters
from gpu_hicode.algorithms.multiview.parameters import MAX_LOG_RATIO
from gpu_hicode.algorithms.multiview.tensor import PatternTensor
from gpu_hicode.errors import InputError
from gpu_hicode.models.distributions import (
    IndependentDistribution,
    PatternDistribution,
    compute_empty_log_probability,
    format_pattern,
    scale_distribution,
    unpack_patterns,
)


def build_fixed_parameters(
    tensor: PatternTensor, p: PatternDistribution, q: PatternDistribution
) -> FixedParameters:
    """Split the paper's log-likelihood into a term per pair and a term per edge."""
    distributions = [_allow_empty_pattern(distribution) for distribution in (p, q)]
    patterns = tensor.patterns
    log_ratios = np.empty(len(patterns))
    for unobserved_mask in np.unique(patterns.unobserved_masks):
        is_selected = patterns.unobserved_masks == unobserved_mask
        masks = np.append(patterns.masks[is_selected], np.uint64(0))
        log_p, log_q = (
            distribution.compute_log_probability(masks, int(~unobserved_mask))
            for distribution in distributions
        )
        if len(impossible := masks[np.isinf(log_p) & np.isinf(log_q)]):
            raise InputError(
                f"the pattern {format_pattern(impossible[0], p.n_views)} occurs in the views, but "
                "has probability 0 under both p and q; check the order of the views, or omit p "
                "and q"
            )
        log_ratios[is_selected] = (log_p - log_q)[:-1] - (log_p - log_q)[-1]
    n_groups = tensor.group_fractions.shape[1]
    has_edges = np.bincount(patterns.entry_views, minlength=p.n_views) > 0
    intra, inter = (
        np.bincount(tensor.view_groups, _compute_view_rates(distribution) * has_edges, n_groups)
        for distribution in distributions
    )
    log_ratios = log_ratios.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO)
    return FixedParameters(log_ratios, intra + 1e-12, inter + 1e-12)


def _allow_empty_pattern(distribution: PatternDistribution) -> PatternDistribution:
    """Keep the log-probability of the empty pattern finite."""
    if distribution.max_edge_probability > 1 - 1e-6:
        return scale_distribution(distribution, 1 - 1e-6)
    return distribution


def _compute_view_rates(distribution: PatternDistribution) -> np.ndarray:
    """Return -log p(empty), divided among the views in proportion to their edges."""
    if isinstance(distribution, IndependentDistribution):
        return -np.log1p(-distribution.probabilities)
    masks, probabilities, n_views = distribution
    view_probabilities = (probabilities / np.bitwise_count(masks)) @ unpack_patterns(masks, n_views)
    total_rate = -compute_empty_log_probability(distribution)
    return view_probabilities * (total_rate / max(distribution.max_edge_probability, 1e-300))
