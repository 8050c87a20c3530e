"""Every backend's kernels against independent reference implementations."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gpu_hicode.backends import cuda
from gpu_hicode.backends.arrays import bincount, to_host
from gpu_hicode.backends.kernels import Kernels
from gpu_hicode.backends.rng import draw_uniform
from gpu_hicode.backends.selection import get_cpu_backend
from tests.support import reference_kernels
from tests.support.kernel_graphs import (
    N_NODES,
    assert_same_matrix,
    build_symmetric_matrix,
    copy_to_device,
    make_layer_model,
    make_mixed_degree_matrix,
    make_move_state,
    make_random_labels,
    to_csr_graph,
    to_scipy_matrix,
)

RNG_KEY = 2**63 - 12345


def test_both_backends_implement_the_kernel_protocol():
    names = {name for name in vars(Kernels) if not name.startswith("_")}
    assert names <= set(cuda.__all__) == set(get_cpu_backend().kernels.__all__)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_build_csr_is_symmetric_and_sorted(backend, dtype):
    pairs = sparse.triu(make_mixed_degree_matrix("equal"), format="csr").tocoo()
    columns = (
        pairs.row.astype(np.int32),
        pairs.col.astype(np.int32),
        np.arange(pairs.nnz, dtype=dtype),
    )
    indptr, indices, values = backend.kernels.build_csr(N_NODES, *map(backend.to_device, columns))
    expected = build_symmetric_matrix(N_NODES, *columns)
    assert (indptr.dtype, indices.dtype, values.dtype) == (np.int64, np.int32, dtype)
    assert_array_equal(to_host(indptr), expected.indptr)
    assert_array_equal(to_host(indices), expected.indices)
    assert_array_equal(to_host(values), expected.data)


def test_sum_node_weights_is_exact(backend):
    matrix, labels = make_mixed_degree_matrix(), make_random_labels(5)
    internal_weight, weighted_degree = backend.kernels.sum_node_weights(
        to_csr_graph(backend, matrix), backend.to_device(labels)
    )
    assert_array_equal(
        to_host(internal_weight), (matrix @ np.eye(5)[labels])[np.arange(N_NODES), labels]
    )
    assert_array_equal(to_host(weighted_degree), matrix.sum(axis=1))


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64])
@pytest.mark.parametrize("length", [0, 5000])  # with the sums in shared memory, and without
def test_bincount_counts_labels_and_sums_values(backend, dtype, length):
    labels, values = make_random_labels(200).astype(dtype), np.arange(2 * N_NODES, dtype=np.float32)
    counts = bincount(backend.to_device(labels), None, length)
    sums = bincount(backend.to_device(labels), backend.to_device(values)[::2], length)
    assert counts.dtype == sums.dtype == np.float64
    assert_array_equal(to_host(counts), np.bincount(labels, None, length))
    assert_array_equal(to_host(sums), np.bincount(labels, values[::2], length))


def test_bincount_on_host_rejects_label_beyond_length():
    with pytest.raises(ValueError, match=r"length \(3\) must exceed the largest label \(3\)"):
        bincount(np.arange(4), length=3)


def run_weaken_edges(backend, labels, retention, rng_key):
    graph = to_csr_graph(backend, make_mixed_degree_matrix())
    backend.kernels.weaken_edges(
        graph, backend.to_device(labels), backend.to_device(retention), rng_key, graph.weights
    )
    return to_host(graph.weights)


def test_reduce_weight_scales_internal_edges_and_rounds_down(backend):
    edges = make_mixed_degree_matrix().tocoo()
    labels = make_random_labels(4)
    retention = np.array([1 / 3, 0, 1, 1e-4])
    factor = np.where(labels[edges.row] == labels[edges.col], retention[labels[edges.row]], 1)
    expected = np.floor(edges.data * factor).astype(np.float32)
    assert_array_equal(run_weaken_edges(backend, labels, retention, None), expected)


@pytest.mark.parametrize("rng_key", [0, RNG_KEY])
def test_reduce_edge_keeps_the_same_edges_on_every_backend(backend, rng_key):
    edges = make_mixed_degree_matrix().tocoo()
    labels = make_random_labels(4)
    retention = np.array([0.4, 0, 1, 0.7])
    low, high = np.sort(edges.coords, axis=0).astype(np.int64)
    kept_mask = (labels[low] != labels[high]) | (
        draw_uniform(rng_key, low << 32 | high) < retention[labels[low]]
    )
    assert 0.6 < kept_mask.mean() < 0.9
    assert_array_equal(
        run_weaken_edges(backend, labels, retention, rng_key), edges.data * kept_mask
    )


@pytest.mark.parametrize("n_communities", [1, 6])
def test_components_are_labelled_by_lowest_node(backend, n_communities):
    edges, labels = make_mixed_degree_matrix().tocoo(), make_random_labels(n_communities)
    is_internal = (labels[edges.row] == labels[edges.col]) & (edges.data > 0)
    matrix = build_symmetric_matrix(
        N_NODES, edges.row[is_internal], edges.col[is_internal], edges.data[is_internal]
    )
    components = connected_components(matrix)[1]
    actual = backend.kernels.label_connected_components(
        to_csr_graph(backend, make_mixed_degree_matrix()), backend.to_device(labels)
    )
    assert_array_equal(to_host(actual), np.unique(components, return_index=True)[1][components])


@pytest.mark.parametrize("n_communities", [1, 3, 200, 10**7])
def test_aggregate_sums_the_weight_between_communities(backend, n_communities):
    labels = make_random_labels(n_communities)
    members = sparse.csr_array((np.ones(N_NODES), (np.arange(N_NODES), labels)))
    between = members.T @ make_mixed_degree_matrix() @ members
    expected = (between - sparse.diags_array(between.diagonal())).tocsr().sorted_indices()
    expected.eliminate_zeros()
    graph = to_csr_graph(backend, make_mixed_degree_matrix())
    actual = backend.kernels.aggregate_graph(graph, backend.to_device(labels), members.shape[1])
    assert [array.dtype for array in actual] == [np.int64, np.int32, np.float32]
    assert_same_matrix(to_scipy_matrix(*actual), expected.astype(np.float32))


@pytest.mark.parametrize(
    ("weights", "n_communities", "resolution"),
    [("equal", None, 1), ("equal", 300, 1e-30), ("varied", None, 1), ("varied", 4, 5)],
)
@pytest.mark.parametrize("few_active", [False, True])
def test_move_nodes_matches_reference(backend, weights, n_communities, resolution, few_active):
    matrix = make_mixed_degree_matrix(weights)
    expected = make_move_state(matrix, n_communities, few_active)
    penalty = resolution / matrix.sum()
    graph, move_state = to_csr_graph(backend, matrix), copy_to_device(backend, expected)
    for rng_key, run_mask in ((RNG_KEY, 0), (1, 0), (2, 0b11110)):
        arguments = (penalty, rng_key, run_mask)
        gain = backend.kernels.move_nodes(graph, move_state, *arguments)
        assert gain == reference_kernels.move_nodes(matrix, expected, *arguments) > 0
        for actual, expected_values in zip(move_state, expected, strict=True):
            assert_array_equal(to_host(actual), expected_values)


def compute_responsibilities(backend):
    rates = copy_to_device(backend, make_layer_model(make_mixed_degree_matrix())[0])
    return to_host(
        backend.kernels.accumulate_responsibilities(
            to_csr_graph(backend, make_mixed_degree_matrix()), rates
        )
    )


def run_gibbs_sweep(backend, layer, run_mask=0, **changes):
    rates, gibbs_state = make_layer_model(make_mixed_degree_matrix())
    rates = copy_to_device(backend, rates)
    gibbs_state = copy_to_device(backend, gibbs_state._replace(**changes))
    backend.kernels.sample_layer(
        to_csr_graph(backend, make_mixed_degree_matrix()),
        rates,
        layer,
        gibbs_state,
        RNG_KEY,
        run_mask,
    )
    return [
        to_host(array) for array in (rates.labels, gibbs_state.community_volume, gibbs_state.active)
    ]


def test_responsibilities_are_proportional_to_rates(backend):
    labels, community_rates, background_rate = make_layer_model(make_mixed_degree_matrix())[0]
    edges = sparse.triu(make_mixed_degree_matrix())
    shared = community_rates[labels[edges.row]] * (labels[edges.row] == labels[edges.col])
    rate = background_rate + shared.sum(axis=1, keepdims=True)
    expected = np.zeros((N_NODES, 4))
    np.add.at(expected, edges.row, edges.data[:, None] * np.c_[shared / rate, np.log(rate)])
    # Each term is computed in float32, and rounded.
    error = abs(compute_responsibilities(backend) - expected).max(axis=1)
    assert (
        error <= 1e-6 * edges.sum(axis=1) + 32 * np.diff(make_mixed_degree_matrix().indptr)
    ).all()


@pytest.mark.parametrize(("layer", "run_mask"), [(0, 0), (2, 0), (2, 0b11110)])
def test_sample_layer_matches_reference(backend, layer, run_mask):
    rates, gibbs_state = make_layer_model(make_mixed_degree_matrix())
    reference_kernels.sample_layer(
        make_mixed_degree_matrix(), rates, layer, gibbs_state, RNG_KEY, run_mask
    )
    expected = (rates.labels, gibbs_state.community_volume, gibbs_state.active)
    for actual, expected_values in zip(
        run_gibbs_sweep(backend, layer, run_mask), expected, strict=True
    ):
        assert_array_equal(actual, expected_values)


def test_responsibilities_are_bitwise_equal_to_cpu(gpu_backend):
    assert (
        compute_responsibilities(gpu_backend).tobytes()
        == compute_responsibilities(get_cpu_backend()).tobytes()
    )


def test_gibbs_tie_breaking_matches_cpu(gpu_backend):
    tied_scores = {
        "log_prior": np.zeros(1543),
        "noise_quantiles": np.zeros(1024),
        "nats_per_weight": 0.0,
        "penalty": 0.0,
    }
    assert_array_equal(
        run_gibbs_sweep(gpu_backend, 1, **tied_scores)[0],
        run_gibbs_sweep(get_cpu_backend(), 1, **tied_scores)[0],
    )


def test_kernels_accept_graph_without_edges(backend):
    kernels, empty = backend.kernels, backend.to_device(np.zeros(0, np.int32))
    assert to_host(kernels.build_csr(3, empty, empty, empty)[0]).tolist() == [0] * 4
    matrix = build_symmetric_matrix(3, *np.zeros((3, 0), int))
    graph = to_csr_graph(backend, matrix)
    move_state = copy_to_device(backend, make_move_state(matrix, None))
    assert kernels.move_nodes(graph, move_state, 1.0, RNG_KEY) == 0
    assert to_host(kernels.sum_node_weights(graph, move_state.labels)[1]).tolist() == [0, 0, 0]
    assert to_host(kernels.label_connected_components(graph, move_state.labels)).tolist() == [
        0,
        1,
        2,
    ]
    assert to_scipy_matrix(*kernels.aggregate_graph(graph, move_state.labels, 3)).nnz == 0
