"""Checks of the assumptions under which the threshold for exact recovery is proved."""

import numpy as np

from gpu_hicode.algorithms.multiview.contributions import FittedDistributions
from gpu_hicode.algorithms.multiview.model import MultiviewModelFit
from gpu_hicode.algorithms.multiview.tensor import PatternTensor


def has_hubs(tensor: PatternTensor, fit: MultiviewModelFit) -> bool:
    """Return whether the degrees vary clearly more than in a block model."""
    n_edges = tensor.degrees.n_edges
    return bool(fit.rates.activity.dispersion @ n_edges > 0.1 * n_edges.sum())


def list_caveats(distributions: FittedDistributions, has_excess_triangles: bool) -> list[str]:
    """Return a sentence for each assumption that the data clearly violate."""
    tensor, fit = distributions.tensor, distributions.fit
    if fit.n_communities == 1:
        return []
    counts = tensor.patterns.counts
    density = max(distributions.p.sum(), distributions.q.sum())
    min_nodes, magnitudes = 100 * min(fit.n_communities, 5), np.abs(fit.log_ratios)
    checks = [
        (
            fit.evidence <= 0,
            "It assumes that communities exist, but these fit no better than a single community.",
        ),
        (
            tensor.n_nodes < min_nodes,
            f"It assumes a large graph, of {min_nodes} nodes or more for this number of "
            f"communities, but this one has {tensor.n_nodes}.",
        ),
        (
            fit.sizes.max() > 1.5 * fit.sizes.min(),
            "It assumes communities of equal size, but these range from "
            f"{fit.sizes.min():,.0f} to {fit.sizes.max():,.0f} nodes.",
        ),
        (
            has_hubs(tensor, fit),
            "It assumes that nodes have similar degrees, but these views have hubs.",
        ),
        (
            density > 0.25,
            f"It assumes sparse views, but {min(density, 1):.0%} of the pairs "
            f"{'within' if density == distributions.p.sum() else 'between'} communities have an "
            "edge.",
        ),
        (
            tensor.missingness is not None,
            "It assumes that every view observed every node, but some views lack nodes.",
        ),
        (
            counts @ (magnitudes > 5) > 0.1 * counts.sum(),
            "It assumes that every pattern occurs both within and between communities, but some "
            "common patterns occur almost only in one of the two.",
        ),
        (
            magnitudes.max() < 0.2,
            "It assumes that some pattern is clearly more or less frequent within communities "
            "than between them, but none is.",
        ),
        (
            has_excess_triangles,
            "It assumes independent edges, but these form far more triangles than chance.",
        ),
    ]
    return [caveat for is_violated, caveat in checks if is_violated]
