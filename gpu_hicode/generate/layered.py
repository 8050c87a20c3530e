"""The multi-layer block model: the union of independent block models on the same nodes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from gpu_hicode.backends.arrays import Array, bincount, get_array_module, to_host
from gpu_hicode.backends.rng import derive_key, draw_uniform
from gpu_hicode.backends.selection import Backend, check_device_memory, select_backend
from gpu_hicode.core.graph import COOEdges, Graph
from gpu_hicode.generate.sampling import BlockTrials, assign_random_labels, sample_union
from gpu_hicode.models.block_model import MAX_MODEL_NODES, check_block_model
from gpu_hicode.utils.validation import check_integer, check_range

MAX_NODE_WEIGHT = 30.0

# Node weights are quantised to integer trial counts; these counts represent the mean weight.
ROW_TRIALS = 128
COLUMN_TRIALS = 64


class Planted(NamedTuple):
    """A generated graph and its ground-truth labels.

    Parameters
    ----------
    graph : Graph
        The graph, on the nodes 0 to n - 1.
    labels : numpy.ndarray
        The planted labels: shape (n_layers, n) for a layered model, (n,) for a multi-view model.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> planted = gh.generate.synl4()
    >>> planted.graph.n_nodes, planted.labels.shape
    (240, (4, 240))
    """

    graph: Graph
    labels: np.ndarray


def block_model(
    n: int,
    communities: int | Sequence[int],
    p: float | Sequence[float],
    *,
    noise: float = 0.0,
    size_spread: float = 0.0,
    degree_tail: float | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Planted:
    """Sample the multi-layer stochastic block model G(n; communities; p).

    Each layer partitions the nodes independently at random, and connects each pair in a community
    with that layer's probability. The graph is the union of the layers.

    Parameters
    ----------
    n : int
        The number of nodes.
    communities : int or sequence of int
        The number of communities in each layer.
    p : float or sequence of float
        Each layer's intra-community edge probability.
    noise : float, default 0
        The background edge probability, which applies to every node pair.
    size_spread : float, default 0
        The sigma of lognormal community sizes; 0 gives equal sizes.
    degree_tail : float, optional
        The Pareto exponent of node weights w, which are capped at 30 and scaled to mean 1.
        A probability p then becomes 1 - (1 - p)^(w_i w_j). By default all weights are equal.
    seed : int, default 0
        The random seed. The same seed gives the same graph on a given device.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device on which the edges are sampled and stored.

    Returns
    -------
    Planted
        The graph, and `labels` of shape (n_layers, n).

    References
    ----------
    .. [1] Xin, He, Bao, Selman and Hopcroft, "Structure Amplification on Multi-layer Stochastic
       Block Models", Definition 3.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, labels = gh.generate.block_model(400, [4, 5, 10], [0.10, 0.11, 0.12])
    >>> labels.shape
    (3, 400)
    """
    n, counts, probabilities = check_block_model(n, communities, p)
    noise = check_range("noise", noise, 0, 1)
    size_spread = check_range("size_spread", size_spread, 0, 10)
    if degree_tail is not None:
        degree_tail = check_range("degree_tail", degree_tail, 0.1, 100)
    rng_key = derive_key(check_integer("seed", seed, 0), "block model")
    sizes = [
        _sample_community_sizes(n, count, size_spread, derive_key(rng_key, "sizes", layer_index))
        for layer_index, count in enumerate(counts)
    ]
    sizes, probabilities = [*sizes, np.array([n])], [*probabilities, noise]
    expected_edges = sum(
        probability * float(layer_sizes @ (layer_sizes - 1.0)) / 2
        for layer_sizes, probability in zip(sizes, probabilities, strict=True)
    )
    backend = _select_backend_for_edges(device, expected_edges)
    with check_device_memory(
        backend, int(expected_edges), _estimate_bytes(n, len(sizes), expected_edges)
    ):
        labels = _sample_layer_labels(backend.xp, sizes, rng_key)
        weights = (
            None
            if degree_tail is None
            else _sample_node_weights(backend.xp, n, degree_tail, rng_key)
        )
        layers = [
            _build_block_trials(layer_labels, probability, weights)
            for layer_labels, probability in zip(labels, probabilities, strict=True)
        ]
        return _sample_planted_graph(labels, layers, rng_key)


def synl4(*, seed: int = 0, device: str = "auto") -> Planted:
    """Sample the SynL4 benchmark: 240 nodes in four layers of 10, 8, 6 and 5 communities.

    The edge probabilities are 0.30, 0.22, 0.17 and 0.10, and the noise is 0.005.

    Parameters
    ----------
    seed : int, default 0
        The random seed. The same seed gives the same graph on a given device.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device on which the edges are sampled and stored.

    Returns
    -------
    Planted
        The graph, and `labels` of shape (4, 240).

    References
    ----------
    .. [1] Xin, He, Bao, Selman and Hopcroft, "Structure Amplification on Multi-layer Stochastic
       Block Models", Table 1.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, labels = gh.generate.synl4()
    >>> (labels.max(axis=1) + 1).tolist()
    [10, 8, 6, 5]
    """
    p = [0.30, 0.22, 0.17, 0.10]
    return block_model(240, [10, 8, 6, 5], p, noise=0.005, seed=seed, device=device)


def even(n: int, *, seed: int = 0, device: str = "auto") -> Planted:
    """Sample three layers with equal-sized communities of 50, 100 and 200 nodes.

    The edge probabilities are 0.16, 0.06 and 0.025, and the noise is 2 / n, which gives about
    10.4 n edges.

    Parameters
    ----------
    n : int
        The number of nodes, at least 400.
    seed : int, default 0
        The random seed. The same seed gives the same graph on a given device.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device on which the edges are sampled and stored.

    Returns
    -------
    Planted
        The graph, and `labels` of shape (3, n).

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, labels = gh.generate.even(1000)
    >>> (labels.max(axis=1) + 1).tolist()
    [20, 10, 5]
    """
    n = check_integer("n", n, 400, MAX_MODEL_NODES)
    return block_model(
        n, _compute_community_counts(n), [0.16, 0.06, 0.025], noise=2 / n, seed=seed, device=device
    )


def skewed(n: int, *, seed: int = 0, device: str = "auto") -> Planted:
    """Sample three layers with unequal community sizes and heavy-tailed degrees.

    The sizes are lognormal (sigma 0.5) with the means of `even`, and the node weights are
    Pareto(2.5). For any community size, a node of mean weight has expected degree 8, 6 and 5 in
    the layers and 2 in the noise. Merging duplicate edges leaves about 9.6 n edges.

    Parameters
    ----------
    n : int
        The number of nodes, at least 400.
    seed : int, default 0
        The random seed. The same seed gives the same graph on a given device.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device on which the edges are sampled and stored.

    Returns
    -------
    Planted
        The graph, and `labels` of shape (3, n).

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, labels = gh.generate.skewed(1000)
    >>> graph.n_nodes, labels.shape
    (1000, (3, 1000))
    """
    n = check_integer("n", n, 400, MAX_MODEL_NODES)
    rng_key = derive_key(check_integer("seed", seed, 0), "skewed")
    sizes = [
        _sample_community_sizes(n, count, 0.5, derive_key(rng_key, "sizes", layer_index))
        for layer_index, count in enumerate(_compute_community_counts(n))
    ]
    degrees = [8, 6, 5, 2]
    expected_edges = n * sum(degrees) / 2
    backend = _select_backend_for_edges(device, expected_edges)
    with check_device_memory(
        backend, int(expected_edges), _estimate_bytes(n, len(degrees), expected_edges)
    ):
        labels = _sample_layer_labels(backend.xp, [*sizes, np.array([n])], rng_key)
        weights = _sample_node_weights(backend.xp, n, 2.5, rng_key)
        layers = [
            _build_chung_lu_trials(layer_labels, degree, weights)
            for layer_labels, degree in zip(labels, degrees, strict=True)
        ]
        return _sample_planted_graph(labels, layers, rng_key)


def _compute_community_counts(n: int) -> list[int]:
    return [round(n / size) for size in (50, 100, 200)]


def _select_backend_for_edges(device: str, expected_edges: float) -> Backend:
    return select_backend(device, np.broadcast_to(False, int(expected_edges)))


def _estimate_bytes(n: int, n_layers: int, expected_edges: float) -> int:
    """Return the peak memory; each edge is stored twice while the chunks are concatenated."""
    return int(16 * expected_edges + n * (40 + 48 * n_layers))


def _sample_community_sizes(
    n: int, n_communities: int, size_spread: float, rng_key: int
) -> np.ndarray:
    """Return lognormal sizes that sum to n and are all at least 1."""
    relative_sizes = np.exp(
        size_spread * ndtri(draw_uniform(rng_key, np.arange(n_communities)).clip(1e-9))
    )
    bounds = np.rint(np.cumsum(relative_sizes) * (n - n_communities) / relative_sizes.sum()).astype(
        np.int64
    )
    return np.diff(bounds, prepend=0) + 1


def _sample_layer_labels(xp: Any, sizes: Sequence[np.ndarray], rng_key: int) -> list[Array]:
    return [
        assign_random_labels(xp, layer_sizes, derive_key(rng_key, "labels", layer_index))
        for layer_index, layer_sizes in enumerate(sizes)
    ]


def _sample_node_weights(xp: Any, n: int, pareto_exponent: float, rng_key: int) -> Array:
    pareto = (1 - draw_uniform(derive_key(rng_key, "weights"), xp.arange(n))) ** (
        -1 / pareto_exponent
    )
    capped = xp.minimum(pareto, MAX_NODE_WEIGHT)
    return capped / capped.mean()


def _round_trial_counts(values: Array) -> Array:
    return get_array_module(values).rint(values).clip(1, None).astype(np.int64)


def _build_block_trials(labels: Array, p: float, weights: Array | None) -> BlockTrials:
    if weights is None or p == 1:
        return BlockTrials(labels, p)
    return _build_poisson_trials(labels, -math.log1p(-p), weights, weights)


def _build_chung_lu_trials(labels: Array, degree: float, weights: Array) -> BlockTrials:
    """Give pair ij of community c the rate degree * w_i w_j / (the sum of w over c)."""
    community_weights = bincount(labels, weights)
    mean_size = len(labels) / len(community_weights)
    return _build_poisson_trials(
        labels, degree / mean_size, weights * mean_size / community_weights[labels], weights
    )


def _build_poisson_trials(
    labels: Array, rate: float, row_weights: Array, column_weights: Array
) -> BlockTrials:
    """Give pair i < j the edge probability 1 - exp(-rate * row_weights[i] * column_weights[j])."""
    p = -math.expm1(-rate / (ROW_TRIALS * COLUMN_TRIALS))
    return BlockTrials(
        labels,
        p,
        _round_trial_counts(row_weights * ROW_TRIALS),
        _round_trial_counts(column_weights * COLUMN_TRIALS),
    )


def _sample_planted_graph(
    labels: Sequence[Array], layers: Sequence[BlockTrials], rng_key: int
) -> Planted:
    """Sample the edges. The last layer is the background noise, whose labels are omitted."""
    pairs = COOEdges(*sample_union(layers, derive_key(rng_key, "edges")))
    graph = Graph(np.arange(len(labels[0])), pairs, reading={"origin": "a generated block model"})
    return Planted(graph, np.stack([to_host(layer_labels) for layer_labels in labels[:-1]]))
