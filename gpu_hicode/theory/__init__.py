"""The quantities of the HICODE and multi-view papers, as functions."""

from gpu_hicode.models.threshold import threshold
from gpu_hicode.theory.layered import (
    edge_set_sizes,
    equivalent_noise,
    expected_layers,
    structured_and_random_noise,
)
from gpu_hicode.theory.multiview import (
    divergence,
    identical_views,
    log_likelihood,
    maximum_likelihood,
    plan_recovery,
    sparse_threshold_ratio,
    threshold_ratio,
)

__all__ = [
    "divergence",
    "edge_set_sizes",
    "equivalent_noise",
    "expected_layers",
    "identical_views",
    "log_likelihood",
    "maximum_likelihood",
    "plan_recovery",
    "sparse_threshold_ratio",
    "structured_and_random_noise",
    "threshold",
    "threshold_ratio",
]
