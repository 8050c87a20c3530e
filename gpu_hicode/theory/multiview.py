"""The multi-view block model's divergence, threshold and likelihood.

From Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic Block Model".
Each node pair has a pattern, with one binary digit per view, sampled from p within a community and
from q between communities. Each is a dict of patterns (`{"110": 0.02}`; the empty pattern has the
remaining probability), an array of shape (2, ..., 2), a list with one edge probability per
independent view, or one number.
"""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from gpu_hicode.backends.arrays import mark_run_starts, to_host
from gpu_hicode.core.graph import Graph
from gpu_hicode.core.limits import MAX_PATTERN_VIEWS
from gpu_hicode.errors import InputError
from gpu_hicode.models.distributions import (
    JointDistribution,
    PatternDistribution,
    as_distributions,
    compute_empty_log_probability,
    compute_renyi_divergence,
    scale_distribution,
)
from gpu_hicode.models.threshold import threshold
from gpu_hicode.utils.validation import check_integer, check_positive

MAX_EXACT_NODES = 20


def identical_views(chance: float, views: int) -> dict[str, float]:
    """Return the pattern distribution of views that all have the same edges.

    Parameters
    ----------
    chance : float
        The probability that a pair is an edge in every view. Otherwise it is an edge in none.
    views : int
        The number of views, from 1 to 64.

    Returns
    -------
    dict
        A distribution to pass as `p` or `q`.

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Corollary 2.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> gh.theory.identical_views(0.05, 3)
    {'111': 0.05}
    """
    return {"1" * check_integer("views", views, 1, MAX_PATTERN_VIEWS): chance}


def divergence(p: Any, q: Any) -> float:
    """Return the Renyi divergence of order 1/2 between p and q.

    Parameters
    ----------
    p, q : float, list, dict or array
        The distributions of a pair's pattern (the set of views in which it is an edge) within a
        community and between communities. Each is one edge probability, a list with one per
        independent view, a dict such as ``{"110": 0.02}``, or an array of shape (2, ..., 2).

    Returns
    -------
    float
        I = -2 log sum_d sqrt(p(d) q(d)), with the sum over all patterns d.

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Theorem 1.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> round(gh.theory.divergence(0.05, 0.01), 4)
    0.0158
    """
    return compute_renyi_divergence(*as_distributions(p, q))


def threshold_ratio(n: int, p: Any, q: Any, communities: int = 2) -> float:
    """Return the ratio of the divergence I to the exact-recovery threshold.

    Parameters
    ----------
    n : int
        The number of nodes.
    p, q : float, list, dict or array
        The distributions of a pair's pattern (the set of views in which it is an edge) within a
        community and between communities. Each is one edge probability, a list with one per
        independent view, a dict such as ``{"110": 0.02}``, or an array of shape (2, ..., 2).
    communities : int, default 2
        K, the number of equal-sized communities. The paper proves the case K = 2.

    Returns
    -------
    float
        n I / (K log n). For large n, exact recovery is possible above 1 and impossible below.

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Theorems 1 and 2.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> round(gh.theory.threshold_ratio(10_000, 0.002, 0.0005), 2)
    0.27
    """
    return divergence(p, q) / threshold(n, communities)


def sparse_threshold_ratio(n: int, p: Any, q: Any, communities: int = 2) -> float:
    """Return the limit of `threshold_ratio` for sparse views.

    One number each for p and q gives Corollary 1, `identical_views` Corollary 2, and lists
    Corollary 3.

    Parameters
    ----------
    n : int
        The number of nodes.
    p, q : float, list, dict or array
        The distributions of a pair's pattern (the set of views in which it is an edge) within a
        community and between communities. Each is one edge probability, a list with one per
        independent view, a dict such as ``{"110": 0.02}``, or an array of shape (2, ..., 2).
    communities : int, default 2
        K, the number of equal-sized communities. The paper proves the case K = 2.

    Returns
    -------
    float
        n sum_d (sqrt p(d) - sqrt q(d))^2 / (K log n), with the sum over non-empty patterns d.

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Corollaries 1 to 3.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> round(gh.theory.sparse_threshold_ratio(10_000, 0.002, 0.0005), 2)
    0.27
    """
    within, between = (
        _compute_sparse_limit(distribution) for distribution in as_distributions(p, q)
    )
    squares = (
        (math.sqrt(within.get(mask, 0)) - math.sqrt(between.get(mask, 0))) ** 2
        for mask in within | between
    )
    return sum(squares) / threshold(n, communities)


def _compute_sparse_limit(distribution: PatternDistribution) -> dict[int, float]:
    """Return each pattern's probability in the limit where independent views share no edge."""
    masks = (
        distribution.masks.tolist()
        if isinstance(distribution, JointDistribution)
        else [1 << view for view in range(distribution.n_views)]
    )
    return dict(zip(masks, distribution.probabilities.tolist(), strict=True))


class Plan(NamedTuple):
    """The result of `plan_recovery`: two alternative ways to reach a threshold ratio.

    Parameters
    ----------
    threshold_ratio : float
        The threshold ratio of the given p and q.
    views : int or None
        The total number of views required, in independent copies of those given. None if no
        number reaches the target.
    density : float or None
        The factor by which to multiply the edge probabilities instead. None if no factor reaches
        the target.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> gh.theory.plan_recovery(1000, 0.1, 0.1)[1:]
    (None, None)
    """

    threshold_ratio: float
    views: int | None
    density: float | None


def plan_recovery(n: int, p: Any, q: Any, communities: int = 2, *, target: float = 1.0) -> Plan:
    """Compute the number of views, or the density, at which the threshold ratio is `target`.

    Parameters
    ----------
    n : int
        The number of nodes.
    p, q : float, list, dict or array
        The distributions of a pair's pattern (the set of views in which it is an edge) within a
        community and between communities. Each is one edge probability, a list with one per
        independent view, a dict such as ``{"110": 0.02}``, or an array of shape (2, ..., 2).
    communities : int, default 2
        K, the number of equal-sized communities. The paper proves the case K = 2.
    target : float, default 1
        The threshold ratio to reach.

    Returns
    -------
    Plan
        A named tuple of the current `threshold_ratio`, the required number of `views`, and the
        alternative `density` factor. The last two are None if they cannot reach the target.

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Theorems 1 and 2.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> plan = gh.theory.plan_recovery(10_000, 0.002, 0.0005)
    >>> plan.views, round(plan.density, 1)
    (4, 3.7)
    """
    distributions = as_distributions(p, q)
    current_divergence = compute_renyi_divergence(*distributions)
    required_divergence = check_positive("target", target) * threshold(n, communities)
    views = (
        (math.floor(required_divergence / current_divergence) + 1) * distributions[0].n_views
        if current_divergence > 1e-15
        else None
    )
    return Plan(
        current_divergence / threshold(n, communities),
        views,
        _find_density_factor(*distributions, required_divergence),
    )


def _find_density_factor(
    p: PatternDistribution, q: PatternDistribution, required_divergence: float
) -> float | None:
    """Bisect on the factor; I increases with it, by the data-processing inequality."""

    def reaches_target(factor: float) -> bool:
        return (
            compute_renyi_divergence(scale_distribution(p, factor), scale_distribution(q, factor))
            >= required_divergence
        )

    low, high = 0.0, 1 / max(p.max_edge_probability, q.max_edge_probability, 1e-300)
    if not reaches_target(high):
        return None
    while high - low > 1e-9 * high:
        middle = (low + high) / 2
        low, high = (low, middle) if reaches_target(middle) else (middle, high)
    return high


def log_likelihood(views: Any, labels: Any, p: Any, q: Any) -> float:
    """Return the log-probability of the views given the labels.

    Parameters
    ----------
    views : Graph or any input of `as_graph`
        The views, on a common set of nodes.
    labels : array-like of shape (n_nodes,)
        Each node's community, in the graph's node order.
    p, q : float, list, dict or array
        The distributions of a pair's pattern (the set of views in which it is an edge) within a
        community and between communities. Each is one edge probability, a list with one per
        independent view, a dict such as ``{"110": 0.02}``, or an array of shape (2, ..., 2).

    Returns
    -------
    float
        The natural logarithm of the probability; -inf if a pattern has probability 0.

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Definition 1.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> round(gh.theory.log_likelihood([(0, 1), (2, 3)], [0, 0, 1, 1], 0.5, 0.1), 3)
    -1.808
    """
    graph = _as_cpu_graph(views)
    distributions = as_distributions(p, q, graph.n_views)
    if np.shape(labels) != (graph.n_nodes,):
        raise InputError(
            f"labels must have shape ({graph.n_nodes},), one per node; got {np.shape(labels)}"
        )
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    source, target, masks = list_edge_patterns(graph)
    intra_mask = labels[source] == labels[target]
    n_intra_pairs = int(sizes @ (sizes - 1)) // 2
    n_inter_pairs = math.comb(graph.n_nodes, 2) - n_intra_pairs
    total = 0.0
    for distribution, edge_masks, n_pairs in zip(
        distributions,
        (masks[intra_mask], masks[~intra_mask]),
        (n_intra_pairs, n_inter_pairs),
        strict=True,
    ):
        total += distribution.compute_log_probability(edge_masks).sum()
        total += (
            (n_pairs - len(edge_masks)) * compute_empty_log_probability(distribution)
            if n_pairs > len(edge_masks)
            else 0.0
        )
    return float(total)


def maximum_likelihood(views: Any, p: Any, q: Any) -> np.ndarray:
    """Find the maximum-likelihood split into two equal communities by exhaustive search.

    Parameters
    ----------
    views : Graph or any input of `as_graph`
        The views, on an even number of nodes up to 20.
    p, q : float, list, dict or array
        The distributions of a pair's pattern (the set of views in which it is an edge) within a
        community and between communities. Each is one edge probability, a list with one per
        independent view, a dict such as ``{"110": 0.02}``, or an array of shape (2, ..., 2).

    Returns
    -------
    numpy.ndarray of shape (n_nodes,)
        Labels 0 and 1, in the graph's node order. The first node has label 0.

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Theorem 1.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> gh.theory.maximum_likelihood([(0, 1), (2, 3)], 0.5, 0.1).tolist()
    [0, 0, 1, 1]
    """
    graph = _as_cpu_graph(views)
    distributions, n = as_distributions(p, q, graph.n_views), graph.n_nodes
    if n % 2 or not 2 <= n <= MAX_EXACT_NODES:
        raise InputError(
            f"the exact estimator takes an even number of nodes up to {MAX_EXACT_NODES}; "
            f"got {n:,}: use recover_multiview"
        )
    patterns = np.zeros((n, n), np.uint64)
    source, target, masks = list_edge_patterns(graph)
    patterns[source, target] = masks
    pair_source, pair_target = np.triu_indices(n, 1)
    within, between = (
        distribution.compute_log_probability(patterns[pair_source, pair_target])
        for distribution in distributions
    )
    half_members = np.array(list(combinations(range(1, n), n // 2)))
    splits = np.zeros((len(half_members), n), np.int8)
    np.put_along_axis(splits, half_members, 1, axis=1)
    scores = np.where(splits[:, pair_source] == splits[:, pair_target], within, between).sum(axis=1)
    return splits[scores.argmax()].astype(np.int32)


def _as_cpu_graph(views: Any) -> Graph:
    # Deferred, so that the formulas load without the readers.
    from gpu_hicode.inputs import as_graph

    return as_graph(views, device="cpu")


def list_edge_patterns(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the source, target and pattern mask of each pair that is an edge in any view."""
    source, target = to_host(graph.pairs.source), to_host(graph.pairs.target)
    view = np.zeros(len(source)) if graph.pairs.view is None else to_host(graph.pairs.view)
    starts = np.flatnonzero(mark_run_starts(source, target))
    masks = np.bitwise_or.reduceat(np.uint64(1) << view.astype(np.uint64), starts)
    return source[starts], target[starts], masks
