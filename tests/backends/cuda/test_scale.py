"""Large graphs: 64-bit offsets, long rows, few synchronisations, and determinism."""

import mmap

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import get_cpu_backend, select_backend
from tests.support.emulation import device_trace
from tests.support.emulation.arrays import DeviceArray
from tests.support.kernel_graphs import (
    build_symmetric_matrix,
    copy_to_device,
    make_layer_model,
    make_mixed_degree_matrix,
    make_move_state,
    make_random_labels,
    to_csr_graph,
    to_scipy_matrix,
)

MAP_NORESERVE = 0x4000  # the value on Linux


def run_all_kernels(backend, matrix, graph=None):
    """Return the output of each kernel on a graph, as host arrays."""
    kernels, n_nodes = backend.kernels, matrix.shape[0]
    graph = to_csr_graph(backend, matrix) if graph is None else graph
    labels = make_random_labels(n_nodes // 2, n_nodes)
    move_state = copy_to_device(backend, make_move_state(matrix, None))
    rates, gibbs_state = (copy_to_device(backend, part) for part in make_layer_model(matrix))
    gain = kernels.move_nodes(graph, move_state, 1 / matrix.sum(), 1)
    kernels.sample_layer(graph, rates, 1, gibbs_state, 2)
    coarse = to_scipy_matrix(
        *kernels.aggregate_graph(graph, backend.to_device(labels), int(labels.max()) + 1)
    )
    components = kernels.label_connected_components(graph, backend.to_device(labels))
    kernels.weaken_edges(graph, move_state.labels, backend.xp.full(n_nodes, 0.5), 3, graph.weights)
    sums = (
        kernels.accumulate_responsibilities(graph, rates),
        *kernels.sum_node_weights(graph, move_state.labels),
    )
    arrays = (*move_state, rates.labels, gibbs_state.active, components, *sums)
    return [gain, coarse.indptr, coarse.indices, coarse.data, *map(to_host, arrays)]


def assert_matches_cpu(actual, matrix):
    for output, expected in zip(actual, run_all_kernels(get_cpu_backend(), matrix), strict=True):
        assert_array_equal(output, expected)


def make_shifted_array(backend, values, shift):
    """Return an array that holds `values` from index `shift`, and is uninitialised before it."""
    size = shift + len(values)
    if backend.xp.ndarray is DeviceArray:  # pages that are never touched cost no memory
        pages = mmap.mmap(-1, 4 * size, mmap.MAP_PRIVATE | MAP_NORESERVE)
        array = DeviceArray(np.frombuffer(pages, values.dtype))
    elif backend.get_free_memory() > 5 * size:
        array = backend.xp.empty(size, values.dtype)
    else:
        pytest.skip("2**32 entries need 40 GB of GPU memory")
    array[shift:] = values
    return array


def test_offsets_beyond_32_bits(gpu_backend):
    graph, shift = to_csr_graph(gpu_backend, make_mixed_degree_matrix()), 2**32 - 1000
    shifted_graph = CSRGraph(
        graph.indptr + shift,
        *(make_shifted_array(gpu_backend, column, shift) for column in graph[1:]),
    )
    assert_matches_cpu(
        run_all_kernels(gpu_backend, make_mixed_degree_matrix(), shifted_graph),
        make_mixed_degree_matrix(),
    )


def make_hub_matrix(n_nodes):
    """Build a graph in which node 1 is adjacent to all later nodes, plus a few random edges."""
    endpoints = np.sort(np.random.default_rng(0).integers(2, n_nodes, (2, n_nodes)), axis=0)
    hub_edges = np.stack([np.ones(n_nodes - 2, int), np.arange(2, n_nodes)])
    source, target = np.unique(np.c_[endpoints[:, endpoints[0] < endpoints[1]], hub_edges], axis=1)
    return build_symmetric_matrix(n_nodes, source, target, np.full(len(source), 2.0**20))


@pytest.mark.slow
def test_rows_and_chunks_exceeding_grid_size(emulated_backend):
    matrix = make_hub_matrix(
        35_000
    )  # the emulated grid has 32 blocks, and a hub's chunk 1,024 entries
    assert_matches_cpu(run_all_kernels(emulated_backend, matrix), matrix)


@pytest.mark.gpu
def test_hub_of_degree_one_million_is_deterministic():
    matrix = make_hub_matrix(1_000_002)
    for _ in range(3):
        assert_matches_cpu(run_all_kernels(select_backend("cuda"), matrix), matrix)


@pytest.mark.slow
def test_no_host_synchronisation_between_batches(emulated_backend):
    graph = to_csr_graph(emulated_backend, make_mixed_degree_matrix())
    move_state = copy_to_device(emulated_backend, make_move_state(make_mixed_degree_matrix(), None))
    emulated_backend.kernels.move_nodes(graph, move_state, 1 / make_mixed_degree_matrix().sum(), 1)
    first_launch = device_trace.events.index("choose_communities")
    assert device_trace.events[first_launch:].count("apply_choices") == 8
    assert "sync" not in device_trace.events[first_launch:-1]
    assert device_trace.max_transfer_size <= 32
