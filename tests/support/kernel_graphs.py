"""Small graphs that cover every code path of the kernels, and conversions between devices."""

from functools import cache

import numpy as np
from scipy import sparse

from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.kernels import CSRGraph, GibbsSweepState, LayerRates, LocalMoveState

# Degrees on both sides of each threshold: a subwarp, a warp, a block, and a hub's second chunk.
HUB_DEGREES = (32, 33, 128, 129, 1024, 1025, 2048, 2049)
N_NODES = 2200


def build_symmetric_matrix(n_nodes, source, target, weights):
    """Build a CSR matrix that stores each pair in both directions, including explicit zeros."""
    endpoints = (np.r_[source, target], np.r_[target, source])
    return sparse.csr_array(
        (np.r_[weights, weights].astype(float), endpoints), shape=(n_nodes, n_nodes)
    )


@cache
def make_mixed_degree_matrix(weights="varied"):
    """Build a graph of hubs, low-degree nodes and isolated nodes.

    "equal" weights cause ties, and "varied" weights cause carries in the hash tables' sums.
    """
    rng = np.random.default_rng(0)
    non_hubs = np.arange(len(HUB_DEGREES) + 5, N_NODES - 5)
    pairs = [rng.choice(non_hubs, (3000, 2))]
    for hub, degree in enumerate(HUB_DEGREES, start=2):
        pairs.append(np.c_[np.full(degree, hub), rng.choice(non_hubs, degree, replace=False)])
    pairs = np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)
    source, target = pairs[pairs[:, 0] < pairs[:, 1]].T
    values = np.full(len(source), 2.0**20)
    if weights == "varied":
        values = np.floor(2 ** rng.uniform(26, 35, len(source))).astype(np.float32)
        values[::7] = 0
    return build_symmetric_matrix(N_NODES, source, target, values)


def make_random_labels(n_communities, n_nodes=N_NODES, seed=1):
    """Return consecutive labels with very unequal community sizes."""
    draws = np.random.default_rng(seed).random(n_nodes) ** 3 * n_communities
    return np.unique(draws.astype(int), return_inverse=True)[1].astype(np.int32)


def make_move_state(matrix, n_communities, few_active=False):
    """Every 11th node is inactive (margin 1) or, with `few_active`, only those are active."""
    weighted_degree = matrix.sum(axis=1)
    score_margin = 1.0 * ((np.arange(matrix.shape[0]) % 11 == 0) != few_active)
    if n_communities is None:
        return LocalMoveState(
            np.arange(len(weighted_degree), dtype=np.int32),
            weighted_degree,
            weighted_degree.copy(),
            score_margin,
        )
    labels = make_random_labels(n_communities, len(weighted_degree))
    return LocalMoveState(
        labels,
        weighted_degree,
        np.bincount(labels, weighted_degree, n_communities + len(weighted_degree)),
        score_margin,
    )


def make_layer_model(matrix, sizes=(3, 40, 1500)):
    rng, n_nodes = np.random.default_rng(2), matrix.shape[0]
    layers = [
        make_random_labels(size, n_nodes, size) + sum(sizes[:index])
        for index, size in enumerate(sizes)
    ]
    labels, weighted_degree = np.stack(layers, axis=1), np.diff(matrix.indptr).astype(float)
    gibbs_state = GibbsSweepState(
        weighted_degree,
        community_volume=np.bincount(
            labels.ravel(), weighted_degree.repeat(len(sizes)), sum(sizes)
        ),
        active=(np.arange(n_nodes) % 11 > 0).astype(np.uint8),
        log_prior=rng.normal(size=sum(sizes)),
        noise_quantiles=np.sort(rng.gumbel(size=1024)),
        nats_per_weight=2.0**-32,
        penalty=0.3 / weighted_degree.sum(),
        nonadjacent_log_prior=-0.5,
        deactivation_margin=0.4,
    )
    return LayerRates(labels, rng.lognormal(size=sum(sizes)), 0.3), gibbs_state


def to_csr_graph(backend, matrix):
    arrays = (matrix.indptr, matrix.indices, matrix.data)
    dtypes = (np.int64, np.int32, np.float32)
    return CSRGraph(
        *(
            backend.to_device(array.astype(dtype))
            for array, dtype in zip(arrays, dtypes, strict=True)
        )
    )


def copy_to_device(backend, fields):
    """Return the named tuple with each of its arrays copied to the backend's device."""
    return type(fields)(
        *(
            backend.to_device(value.copy()) if isinstance(value, np.ndarray) else value
            for value in fields
        )
    )


def to_scipy_matrix(indptr, indices, weights):
    """Convert CSR arrays on any device to a matrix with sorted rows, keeping duplicates."""
    arrays = tuple(to_host(array).copy() for array in (weights, indices, indptr))
    return sparse.csr_array(arrays, shape=(len(indptr) - 1,) * 2).sorted_indices()


def assert_same_matrix(actual, expected):
    for attribute in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(actual, attribute), getattr(expected, attribute))
