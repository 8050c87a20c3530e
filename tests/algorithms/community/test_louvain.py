import math
import os
import subprocess
import sys

import networkx as nx
import numba
import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.algorithms.community import coarsening, local_moves, locality
from gpu_hicode.algorithms.community import louvain as algorithm
from gpu_hicode.algorithms.community.weakening import remove_intra_community_edges
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.kernels import LocalMoveState
from gpu_hicode.core.partitions import compute_modularity
from tests.support.graphs import (
    BRIDGED_TRIANGLES,
    TRIANGLE_LABELS,
    TRIANGLES,
    list_clique_edges,
    make_edge_frame,
    make_ring_of_cliques,
)


def test_bridged_triangles_split_at_the_bridge(device):
    result = gh.louvain(BRIDGED_TRIANGLES, device=device)
    assert result.labels.tolist() == TRIANGLE_LABELS
    assert result.modularity == pytest.approx(5 / 14)


def test_isolated_nodes_are_uncounted_singletons(device):
    graph = gh.as_graph(make_edge_frame(BRIDGED_TRIANGLES) + 1, nodes=range(8))
    result = gh.louvain(graph, device=device)
    assert result.labels.tolist() == [2, 0, 0, 0, 1, 1, 1, 3]
    assert (result.n_communities, result.modularity) == (2, pytest.approx(5 / 14))


def test_a_graph_without_edges_gives_singletons(device):
    result = gh.louvain(np.zeros((4, 4)), device=device)
    assert (result.labels.tolist(), result.modularity) == ([0, 1, 2, 3], 0)


@pytest.mark.parametrize(
    ("resolution", "labels"), [(0.1, [0] * 6), (1, TRIANGLE_LABELS), (10, list(range(6)))]
)
@pytest.mark.parametrize("initial", [None, TRIANGLE_LABELS])
def test_a_larger_resolution_gives_smaller_communities(resolution, labels, initial, device):
    result = gh.louvain(BRIDGED_TRIANGLES, resolution=resolution, initial=initial, device=device)
    assert result.labels.tolist() == labels


def test_a_disconnected_initial_community_is_split(device):
    assert gh.louvain(TRIANGLES, initial=[0] * 6, device=device).labels.tolist() == TRIANGLE_LABELS


def test_warm_start_does_not_lower_modularity(device):
    graph = gh.generate.synl4().graph
    initial_result = gh.louvain(graph, device=device)
    assert (
        gh.louvain(graph, initial=initial_result, seed=1, device=device).modularity
        >= initial_result.modularity
    )


def test_ring_of_cliques_splits_into_cliques(device):
    result = gh.louvain(make_ring_of_cliques(), device=device)
    assert (result.n_communities, round(result.modularity, 6)) == (8, 0.784091)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_result_is_invariant_to_weight_scale(scale, device):
    weights = np.array([1, 2, 3, 3, 2, 1, 0.5])
    unscaled, scaled = (
        gh.louvain(make_edge_frame(BRIDGED_TRIANGLES, weights * factor), device=device)
        for factor in (1, scale)
    )
    assert (unscaled.labels.tolist(), unscaled.modularity) == (
        scaled.labels.tolist(),
        scaled.modularity,
    )


def test_tie_breaking_is_deterministic(device):
    cycle = gh.as_graph(make_edge_frame([(i, (i + 1) % 60) for i in range(60)], 0.1))
    assert len({gh.louvain(cycle, device=device).labels.tobytes() for _ in range(20)}) == 1


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
def test_result_is_independent_of_thread_count():
    graph = gh.generate.skewed(20_000).graph
    outputs = []
    for n_threads in (1, numba.get_num_threads()):
        numba.set_num_threads(n_threads)
        layers = gh.find_layers(graph, 2, rounds=1, device="cpu")
        outputs.append([gh.louvain(graph, device="cpu").labels, *layers.labels, *layers.confidence])
    np.testing.assert_array_equal(*outputs)


@pytest.mark.slow
def test_result_is_independent_of_row_order_and_hash_seed():
    script = (
        "import random, sys, gpu_hicode as gh; random.seed(sys.argv[1]);"
        "rows = [random.sample(['abcdef'[i], 'bcdefa'[i]], 2) for i in range(6)];"
        "random.shuffle(rows); result = gh.louvain([tuple(row) for row in rows]);"
        "print(result.nodes, result.labels)"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script, seed], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("weight", [1, 0.1, 1 / 3])
def test_communities_are_connected_on_graph_atlas(weight, device):
    for atlas_graph in nx.graph_atlas_g()[1:]:
        result = gh.louvain(nx.to_numpy_array(atlas_graph) * weight, device=device, progress=False)
        assert all(nx.is_connected(atlas_graph.subgraph(nodes)) for nodes in result.to_sets())
        assert result.modularity > -1e-12


def test_synchronous_label_swap_converges(device):
    assert gh.louvain(np.arange(2000).reshape(-1, 2), device=device).n_communities == 1000


def test_adjacent_nodes_of_one_run_merge(device):
    # The pairs hold too few of the edges to prevent runs, so they start in the same batch.
    edges = gh.generate.even(20_000).graph.edges.to_numpy()
    pairs = np.arange(20_000, 30_000).reshape(-1, 2)
    labels = gh.louvain(np.r_[edges, pairs], device=device).labels
    assert (np.bincount(labels)[labels[20_000:]] == 2).all()


@pytest.mark.parametrize("forces_runs", [False, True])
def test_heavy_edges_between_consecutive_nodes_are_internal(forces_runs, monkeypatch):
    if forces_runs:
        monkeypatch.setattr(locality, "_MAX_WEIGHT_FRACTION", 1.0)
    light = np.random.default_rng(0).integers(20_000, size=(150_000, 2))
    pairs = np.arange(20_000).reshape(-1, 2)
    weights = np.r_[np.ones(len(light)), np.full(len(pairs), 1000.0)]
    result = gh.louvain(make_edge_frame(np.r_[light, pairs], weights), device="cpu")
    assert (result.labels[::2] == result.labels[1::2]).all()
    assert result.modularity > 0.97


def test_weak_communities_emerge_on_a_large_graph():
    # They appear on a coarse level, after several sweeps of low gain.
    rng, n_nodes, n_edges = np.random.default_rng(0), 40_000, 160_000
    truth, source = np.arange(n_nodes) % 20, rng.integers(n_nodes, size=n_edges)
    internal_target = truth[source] + 20 * rng.integers(n_nodes // 20, size=n_edges)
    target = np.where(
        rng.random(n_edges) < 0.35, rng.integers(n_nodes, size=n_edges), internal_target
    )
    graph = gh.as_graph(np.c_[source, target], nodes=range(n_nodes))
    assert gh.louvain(graph, device="cpu").modularity > 0.9 * gh.metrics.modularity(graph, truth)


def test_early_stop_keeps_the_modularity_of_a_large_mesh(monkeypatch):
    graph = gh.as_graph(nx.to_scipy_sparse_array(nx.grid_2d_graph(240, 240)))
    result = gh.louvain(graph, device="cpu")
    monkeypatch.setattr(algorithm, "_MAX_EXHAUSTIVE_ENTRIES", math.inf)
    monkeypatch.setattr(local_moves, "_MAX_CACHED_NODES", math.inf)
    exhaustive = gh.louvain(graph, device="cpu")
    assert (result.labels != exhaustive.labels).any()
    assert result.modularity == pytest.approx(exhaustive.modularity, abs=0.001)


def test_removed_edges_do_not_affect_the_communities(backend):
    graph, truth = gh.generate.block_model(1200, [6, 4], [0.5, 0.3], seed=1)
    first, second = (backend.to_device(labels.astype(np.int32)) for labels in truth)
    reduced = remove_intra_community_edges(backend, graph.to_csr(backend), first)
    assert (
        len(coarsening.drop_removed_edges(backend, reduced).weights) == (reduced.weights > 0).sum()
    )
    labels = algorithm.run_louvain(backend, reduced, 0)
    assert gh.metrics.nmi(to_host(labels), to_host(second)) == pytest.approx(1)


def test_star_with_million_leaves_is_one_community(device):
    leaves = np.arange(1, 1_000_001)
    result = gh.louvain(np.column_stack([np.zeros_like(leaves), leaves]), device=device)
    assert result.n_communities == 1


def test_low_weight_component_is_fully_merged():
    path = [(node, node + 1) for node in range(10, 200)]
    result = gh.louvain(make_edge_frame(TRIANGLES + path, [1e9] * len(TRIANGLES) + [1] * len(path)))
    assert result.n_communities == 3


def test_single_move_gain_equals_modularity_change(backend):
    graph = gh.generate.synl4().graph.to_csr(backend)
    labels = backend.to_device(np.arange(240, dtype=np.int32) % 7)
    weighted_degree = backend.kernels.sum_node_weights(graph, labels)[1]
    total = float(weighted_degree.sum())
    initial_modularity = compute_modularity(backend, graph, labels)
    community_volume = backend.xp.bincount(labels, weighted_degree, minlength=247)
    score_margin = backend.to_device(1.0 * (np.arange(240) != 5))
    gain = backend.kernels.move_nodes(
        graph, LocalMoveState(labels, weighted_degree, community_volume, score_margin), 1 / total, 0
    )
    assert gain > 0
    assert compute_modularity(backend, graph, labels) - initial_modularity == pytest.approx(
        2 * gain / total
    )


def test_resolution_solver_overcomes_resolution_limit(backend):
    groups = np.arange(500).reshape(100, 5)
    ring = [(5 * i, (5 * i + 6) % 500) for i in range(100)]
    graph = gh.as_graph(list_clique_edges(groups.tolist()) + ring).to_csr(backend)
    solve_at_resolution = algorithm.make_resolution_solver(backend, graph, 0)
    coarse = solve_at_resolution(1.0)
    assert int(coarse.max()) < 60
    for labels in (solve_at_resolution(10.0), solve_at_resolution(10.0, coarse)):
        assert gh.metrics.nmi(to_host(labels), np.arange(500) // 5) == pytest.approx(1)
    cliques = backend.to_device(np.arange(500, dtype=np.int32) // 5)
    assert int(solve_at_resolution(1.0, cliques).max()) == 99


def test_coarsening_keeps_the_weight_between_communities(backend):
    graph = gh.generate.synl4().graph.to_csr(backend)
    labels = backend.to_device(np.arange(240, dtype=np.int32) % 7)
    internal_weight, weighted_degree = backend.kernels.sum_node_weights(graph, labels)
    coarse = coarsening.coarsen_level(backend, coarsening.Level(graph, weighted_degree), labels, 7)
    assert float(coarse.graph.weights.sum(dtype=float)) == float(
        (weighted_degree - internal_weight).sum()
    )
    assert float(coarse.weighted_degree.sum()) == float(weighted_degree.sum())


def test_modularity_matches_networkx_on_a_real_graph(data, device):
    graph = gh.read_graph(data / "hidden/Caltech36/edges.tsv.gz")
    result, networkx_graph = gh.louvain(graph, device=device), nx.from_pandas_edgelist(graph.edges)
    assert result.modularity == pytest.approx(
        nx.community.modularity(networkx_graph, result.to_sets())
    )
    assert result.modularity > 0.395
