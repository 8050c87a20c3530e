"""Complete algorithms give the CPU's result on a GPU, without copying the edges to the host."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpu_hicode as gh
from gpu_hicode.algorithms.community import local_moves, locality, louvain, split_merge
from gpu_hicode.algorithms.layers import context
from gpu_hicode.backends import selection
from gpu_hicode.backends.arrays import to_host
from tests.support.emulation import device_trace


def make_planted_graph(device, n_nodes=120):
    options = {"noise": 0.01, "size_spread": 0.2, "degree_tail": 3.0, "seed": 1, "device": device}
    return gh.generate.block_model(n_nodes, [3, 5], [0.25, 0.35], **options).graph


def test_generator_matches_cpu(gpu_backend):
    cpu_result, gpu_result = make_planted_graph("cpu").pairs, make_planted_graph("cuda").pairs
    assert isinstance(gpu_result.source, gpu_backend.xp.ndarray)
    assert_array_equal(to_host(gpu_result.source), cpu_result.source)
    assert_array_equal(to_host(gpu_result.target), cpu_result.target)


def test_duplicate_edge_merging_matches_cpu(gpu_backend):
    rng = np.random.default_rng(0)
    rows = np.c_[rng.integers(0, 40, (3000, 2)) * 10**6, rng.random(3000)]
    cpu_result, gpu_result = gh.as_graph(rows), gh.as_graph(gpu_backend.to_device(rows))
    assert_array_equal(gpu_result.nodes, cpu_result.nodes)
    assert_array_equal(to_host(gpu_result.pairs.weight), cpu_result.pairs.weight)


@pytest.mark.parametrize("initial", [None, np.arange(120) % 7])
@pytest.mark.parametrize("min_gpu_edges", [0, selection.MIN_GPU_EDGES])
def test_louvain_matches_cpu(gpu_backend, initial, min_gpu_edges, monkeypatch):
    monkeypatch.setattr(selection, "MIN_GPU_EDGES", min_gpu_edges)
    cpu_result, gpu_result = (
        gh.louvain(make_planted_graph("cpu"), initial=initial, device=d) for d in ("cpu", "cuda")
    )
    assert gpu_result.device == "cuda"
    assert_array_equal(gpu_result.labels, cpu_result.labels)
    assert gpu_result.modularity == cpu_result.modularity


def test_shortcuts_for_large_graphs_match_cpu(gpu_backend, monkeypatch):
    monkeypatch.setattr(locality, "_MIN_NODES", 0)
    monkeypatch.setattr(local_moves, "_MAX_CACHED_NODES", 0)
    monkeypatch.setattr(louvain, "_MAX_EXHAUSTIVE_ENTRIES", 1000)
    graph = gh.as_graph(np.c_[np.arange(1500), np.arange(1500) + 1])
    assert locality.select_run_mask(graph.to_csr(gpu_backend)) > 0
    cpu_result, gpu_result = (gh.louvain(graph, device=device) for device in ("cpu", "cuda"))
    assert_array_equal(gpu_result.labels, cpu_result.labels)


@pytest.mark.slow
def test_coarse_levels_on_the_cpu_reduce_the_launch_count(emulated_backend, monkeypatch):
    graph, launch_counts = gh.as_graph(np.c_[np.arange(200), np.arange(200) + 1]), []
    for min_gpu_edges in (selection.MIN_GPU_EDGES, 0):
        monkeypatch.setattr(selection, "MIN_GPU_EDGES", min_gpu_edges)
        device_trace.clear()
        gh.louvain(graph, device="cuda")
        launch_counts.append(device_trace.events.count("choose_communities"))
    assert 0 < launch_counts[0] < launch_counts[1] / 1.5


@pytest.mark.parametrize(
    "options",
    [{"layers": "auto"}, {"layers": 2, "method": "hicode", "weaken": "reduce_edge"}],
    ids=["likelihood", "hicode"],
)
def test_find_layers_matches_cpu_without_transferring_edges(transfer_trace, options, monkeypatch):
    monkeypatch.setattr(selection, "MIN_GPU_EDGES", 0)  # as if the coarse levels were large
    graph, options = make_planted_graph("cpu"), options | {"base": "louvain", "rounds": 1}
    transfer_trace.clear()
    cpu_result, gpu_result = (
        gh.find_layers(graph, device=device, **options) for device in ("cpu", "cuda")
    )
    assert_array_equal(gpu_result.labels, cpu_result.labels)
    assert_array_equal(gpu_result.confidence, cpu_result.confidence)
    assert_allclose(gpu_result.summary()["evidence"], cpu_result.summary()["evidence"], rtol=1e-6)
    assert graph.n_nodes <= transfer_trace.max_transfer_size < graph.n_edges / 2


def test_search_for_large_graphs_matches_cpu(gpu_backend, monkeypatch):
    monkeypatch.setattr(context, "MIN_LARGE_EDGE_COUNT", 0)
    monkeypatch.setattr(context, "REFERENCE_EDGE_COUNT", 1)
    monkeypatch.setattr(split_merge, "_MAX_UNPRUNED_ENTRIES", 0)
    graph = make_planted_graph("cpu", 200)
    cpu_result, gpu_result = (
        gh.find_layers(graph, base="louvain", device=device) for device in ("cpu", "cuda")
    )
    assert cpu_result.n_layers == 2
    assert_array_equal(gpu_result.labels, cpu_result.labels)
    assert_array_equal(gpu_result.confidence, cpu_result.confidence)


@pytest.mark.slow
def test_louvain_peak_memory_is_below_80_bytes_per_edge(emulated_backend):
    graph = gh.generate.even(3000, seed=0).graph
    gh.louvain(make_planted_graph("cpu"), device="cuda")  # compiles the kernels
    tracemalloc.start()
    try:
        gh.louvain(graph, device="cuda")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 24 < peak / graph.n_edges < 80
