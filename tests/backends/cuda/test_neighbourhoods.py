"""The neighbourhood kernels against SciPy, and the search that uses them against the CPU."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gpu_hicode as gh
from benchmarks.graphs import make_knn_graph
from gpu_hicode.algorithms.layers import solver
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.selection import get_cpu_backend


@pytest.fixture(scope="module")
def graph():
    return gh.generate.skewed(400, seed=1, device="cpu").graph


def convert_to_scipy(graph):
    indptr, indices, weights = graph.to_csr(get_cpu_backend())
    return sparse.csr_array((weights.astype(float), indices, indptr))


def test_common_neighbours_are_counted_exactly(backend, graph):
    adjacency = (convert_to_scipy(graph) > 0).astype(int)
    counts = backend.kernels.count_common_neighbours(graph.to_csr(backend), graph.n_nodes)
    assert_array_equal(to_host(counts), (adjacency @ adjacency)[adjacency.nonzero()])


def test_sampled_counts_are_symmetric_and_nearly_unbiased(backend, graph):
    cpu, matrix = get_cpu_backend(), convert_to_scipy(graph)
    matrix.data = to_host(backend.kernels.count_common_neighbours(graph.to_csr(backend), 8))
    assert_array_equal(matrix.data, cpu.kernels.count_common_neighbours(graph.to_csr(cpu), 8))
    assert (matrix != matrix.T).nnz == 0
    exact = cpu.kernels.count_common_neighbours(graph.to_csr(cpu), graph.n_nodes)
    assert matrix.data.mean() == pytest.approx(exact.mean(), rel=0.15)


def test_weights_are_summed_by_label(backend, graph):
    labels = np.random.default_rng(0).integers(0, 5, graph.n_nodes, dtype=np.int32)
    sums = backend.kernels.sum_weights_by_label(graph.to_csr(backend), backend.to_device(labels), 6)
    assert_array_equal(to_host(sums), convert_to_scipy(graph) @ np.eye(6)[labels])


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [2, 8])
def test_transitive_search_matches_cpu(gpu_backend, dimension, monkeypatch):
    spy = Mock(wraps=solver.search_transitive_layers)
    monkeypatch.setattr(solver, "search_transitive_layers", spy)
    points = np.random.default_rng(0).random((120, dimension))
    graph = make_knn_graph(points, 12).graph
    edges = np.column_stack(graph.pairs[:2])
    edges = np.vstack([edges, [(0, 300), (300, 301), (310, 311)]])
    cpu_result, gpu_result = (
        gh.find_layers(edges, base="louvain", rounds=1, device=device) for device in ("cpu", "cuda")
    )
    assert spy.call_count == 2
    assert_array_equal(gpu_result.labels, cpu_result.labels)
    assert_allclose(gpu_result.confidence, cpu_result.confidence)
