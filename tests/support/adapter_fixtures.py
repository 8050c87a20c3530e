"""Fixtures of the adapter tests: one weighted graph whose last node is isolated."""

import numpy as np
import pytest
from scipy import sparse

import gpu_hicode as gh


@pytest.fixture(scope="session")
def matrix():
    """A symmetric matrix whose weights are exact in every floating-point dtype."""
    pairs = gh.generate.block_model(60, [3, 4], [0.6, 0.4], device="cpu").graph.pairs
    weights = np.random.default_rng(0).integers(1, 5, len(pairs.source)) / 2
    upper = sparse.coo_array((weights, (pairs.source, pairs.target)), shape=(61, 61))
    return (upper + upper.T).tocoo()


@pytest.fixture(scope="session")
def assert_same_graph(matrix):
    """Return a function asserting that an input has the edges and communities of `matrix`."""
    expected = gh.louvain(matrix)

    def assert_matches_matrix(value, **options):
        graph = gh.as_graph(value, device="cpu", **options)
        np.testing.assert_equal(tuple(graph.pairs), tuple(expected.graph.pairs))
        np.testing.assert_array_equal(gh.louvain(graph).labels, expected.labels)

    return assert_matches_matrix


@pytest.fixture(scope="session")
def two_layers():
    """Return a function that finds two layers with one refinement round."""
    return lambda graph: gh.find_layers(graph, 2, method="hicode", rounds=1)
