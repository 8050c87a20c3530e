"""The multi-view block model: correlated graphs whose nodes share one set of communities."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module, to_host
from gpu_hicode.backends.rng import derive_key, draw_uniform
from gpu_hicode.backends.selection import check_device_memory, select_backend
from gpu_hicode.core.graph import COOEdges, Graph
from gpu_hicode.core.limits import MAX_NODES
from gpu_hicode.errors import InputError
from gpu_hicode.generate.layered import Planted
from gpu_hicode.generate.sampling import BlockTrials, assign_random_labels, sample_union
from gpu_hicode.models.distributions import (
    IndependentDistribution,
    PatternDistribution,
    as_distributions,
    scale_distribution,
    unpack_patterns,
)
from gpu_hicode.theory.multiview import plan_recovery
from gpu_hicode.utils.validation import check_choice, check_integer, check_positive

# Unscaled p and q of each scenario; `scenario_laws` scales them to a signal strength.
SCENARIOS: dict[str, tuple[Any, Any]] = {
    "single": ([0.05], [0.01]),
    "identical": ({"111": 0.05}, {"111": 0.01}),
    "indep3": ([0.06, 0.04, 0.09], [0.01, 0.02, 0.08]),
    "corr2": ({"11": 0.04, "10": 0.01, "01": 0.01}, {"11": 0.01, "10": 0.04, "01": 0.04}),
    "corr4": (
        {"1100": 0.05, "0011": 0.05, "1010": 0.01, "0101": 0.01},
        {"1100": 0.01, "0011": 0.01, "1010": 0.05, "0101": 0.05},
    ),
    "assdis": ([0.05, 0.01], [0.01, 0.05]),
    "noise4": ([0.05, 0.03, 0.03, 0.03, 0.03], [0.01, 0.03, 0.03, 0.03, 0.03]),
}

_BYTES_PER_EDGE = 56


def multiview_sbm(
    n: int,
    p: Any,
    q: Any,
    *,
    communities: int | Sequence[int] = 2,
    seed: int = 0,
    device: str = "auto",
) -> Planted:
    """Sample the multi-view stochastic block model: several graphs with shared communities.

    Parameters
    ----------
    n : int
        The number of nodes.
    p, q : float, list, dict or array
        The distributions of a pair's pattern (the set of views in which it is an edge) within a
        community and between communities. Each is one edge probability, a list with one per
        independent view, a dict such as ``{"110": 0.02}``, or an array of shape (2, ..., 2).
    communities : int or sequence of int, default 2
        The number of equal-sized communities, or their sizes.
    seed : int, default 0
        The random seed. The same seed gives the same graph on a given device.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device on which the edges are sampled and stored.

    Returns
    -------
    Planted
        The graph, and `labels` of shape (n,).

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Definition 1.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, labels = gh.generate.multiview_sbm(200, {"11": 0.2}, {"10": 0.05, "01": 0.05})
    >>> graph.views
    ('view_1', 'view_2')
    """
    n = check_integer("n", n, 1, MAX_NODES)
    p, q = as_distributions(p, q)
    sizes = _parse_community_sizes(n, communities)
    rng_key = derive_key(check_integer("seed", seed, 0), "multi-view block model")
    expected_edges = int(
        sizes @ (sizes - 1.0) / 2 * _compute_edges_per_pair(p)
        + n * n / 2 * _compute_edges_per_pair(q)
    )
    backend = select_backend(device, np.broadcast_to(False, expected_edges))
    with check_device_memory(backend, expected_edges, _BYTES_PER_EDGE * (expected_edges + n)):
        xp = backend.xp
        labels = assign_random_labels(xp, sizes, derive_key(rng_key, "labels"))
        view_edges = _sample_view_edges(p, labels, True, derive_key(rng_key, "p"))
        view_edges += _sample_view_edges(q, labels, False, derive_key(rng_key, "q"))
        pair, view = (xp.concatenate(column) for column in zip(*view_edges, strict=True))
        sort_keys = xp.sort(pair.astype(np.uint64) * np.uint64(p.n_views) + view)
        pair, view = xp.divmod(sort_keys, np.uint64(p.n_views))
        source, target = (endpoints.astype(np.int32) for endpoints in xp.divmod(pair, np.uint64(n)))
    pairs = COOEdges(source, target, None, view.astype(np.int32) if p.n_views > 1 else None)
    view_names = tuple(f"view_{view_number}" for view_number in range(1, p.n_views + 1))
    metadata = {"origin": "a generated multi-view block model"}
    return Planted(Graph(np.arange(n), pairs, view_names, reading=metadata), to_host(labels))


def scenario_laws(
    p: Any, q: Any, n: int, signal: float
) -> tuple[PatternDistribution, PatternDistribution]:
    """Scale the distributions p and q by a common factor to a given signal strength.

    Parameters
    ----------
    p, q : float, list, dict or array
        The distributions of a pair's pattern (the set of views in which it is an edge) within a
        community and between communities. Each is one edge probability, a list with one per
        independent view, a dict such as ``{"110": 0.02}``, or an array of shape (2, ..., 2).
    n : int
        The number of nodes.
    signal : float
        The signal strength J = n I / log n, where I is `theory.divergence`. Exact recovery of two
        equal communities is possible above J = 2.

    Returns
    -------
    p, q : PatternDistribution
        The scaled distributions, which every function with parameters `p` and `q` accepts.

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Theorems 1 and 2.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> p, q = gh.generate.scenario_laws(0.05, 0.01, n=1000, signal=3)
    >>> round(gh.theory.threshold_ratio(1000, p, q), 3)
    1.5
    """
    density = plan_recovery(n, p, q, target=check_positive("signal", signal) / 2).density
    if density is None:
        raise InputError(f"no density gives a signal of {signal} on {n:,} nodes; use more nodes")
    within, between = as_distributions(p, q)
    return scale_distribution(within, density), scale_distribution(between, density)


def multiview_scenario(
    name: str, n: int = 2000, signal: float = 2.0, *, seed: int = 0, device: str = "auto"
) -> Planted:
    """Sample a predefined multi-view model with two equal-sized communities.

    Parameters
    ----------
    name : {"single", "identical", "indep3", "corr2", "corr4", "assdis", "noise4"}
        The scenario, which sets p and q up to a common factor.
    n : int, default 2000
        The number of nodes.
    signal : float, default 2
        The signal strength J = n I / log n, where I is `theory.divergence`. Exact recovery of two
        equal communities is possible above J = 2.
    seed : int, default 0
        The random seed. The same seed gives the same graph on a given device.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device on which the edges are sampled and stored.

    Returns
    -------
    Planted
        The graph, and `labels` of shape (n,).

    References
    ----------
    .. [1] Zhang, Ma, Zhang, Wang and Li, "Community Detection in the Multi-View Stochastic
       Block Model", Definition 1.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, labels = gh.generate.multiview_scenario("indep3", n=400)
    >>> graph.n_views, labels.shape
    (3, (400,))
    """
    p, q = scenario_laws(*SCENARIOS[check_choice("scenario", name, SCENARIOS)], n, signal)
    return multiview_sbm(n, p, q, seed=seed, device=device)


def _parse_community_sizes(n: int, communities: Any) -> np.ndarray:
    if isinstance(communities, str) or not np.iterable(communities):
        count = check_integer("communities", communities, 1, n)
        return np.diff(np.arange(count + 1) * n // count)
    sizes = np.array([check_integer("each community size", size, 1, n) for size in communities])
    if sizes.sum() != n:
        raise InputError(f"the community sizes must sum to n = {n:,}; got {sizes.sum():,}")
    return sizes


def _compute_edges_per_pair(distribution: PatternDistribution) -> float:
    view_counts = (
        1
        if isinstance(distribution, IndependentDistribution)
        else np.bitwise_count(distribution.masks)
    )
    return float((distribution.probabilities * view_counts).sum())


def _sample_view_edges(
    distribution: PatternDistribution, labels: Array, is_intra_community: bool, rng_key: int
) -> list[tuple[Array, Array]]:
    """Return each view's intra- or inter-community pairs, with an array of the view index."""
    xp = get_array_module(labels)
    if isinstance(distribution, IndependentDistribution):
        probabilities = enumerate(distribution.probabilities.tolist())
        view_pairs = [
            _sample_pairs(labels, is_intra_community, probability, derive_key(rng_key, view))
            for view, probability in probabilities
        ]
    else:
        pairs = _sample_pairs(
            labels, is_intra_community, min(distribution.max_edge_probability, 1.0), rng_key
        )
        uniforms = (
            draw_uniform(derive_key(rng_key, "patterns"), pairs) * distribution.max_edge_probability
        )
        pattern_indices = xp.searchsorted(
            xp.asarray(np.cumsum(distribution.probabilities)[:-1]), uniforms, side="right"
        )
        view_pairs = [
            pairs[xp.asarray(view_bits)[pattern_indices]]
            for view_bits in unpack_patterns(distribution.masks, distribution.n_views).T
        ]
    return [(pairs, xp.full(len(pairs), view, np.uint8)) for view, pairs in enumerate(view_pairs)]


def _sample_pairs(
    labels: Array, is_intra_community: bool, probability: float, rng_key: int
) -> Array:
    """Sample intra- or inter-community pairs, encoded as source * n + target."""
    trials = BlockTrials(
        labels if is_intra_community else get_array_module(labels).zeros_like(labels), probability
    )
    source, target = sample_union([trials], rng_key)
    selected = (labels[source] == labels[target]) == is_intra_community
    return source[selected].astype(np.int64) * len(labels) + target[selected]
