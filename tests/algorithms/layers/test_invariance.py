"""Changes to a graph, or to the requested count, that must not change its layers."""

import networkx as nx
import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.algorithms.community.periphery import find_core
from gpu_hicode.backends.arrays import to_host
from tests.support.graphs import (
    compute_f1,
    get_significance,
    list_clique_edges,
    make_social_graph,
    make_weighted_frame,
)

N_NODES = 600


def make_additive_graph(seed=0):
    return gh.generate.block_model(N_NODES, [6, 4], [0.3, 0.08], seed=seed)


both_searches = pytest.mark.parametrize("make_graph", [make_additive_graph, make_social_graph])


def list_edges(graph):
    return np.column_stack(graph.pairs[:2])


def make_periphery(kind, size, rng):
    new_nodes = N_NODES + np.arange(size)
    if kind in ("pairs", "cliques"):
        return list_clique_edges(new_nodes.reshape(-1, 2 if kind == "pairs" else 5))
    max_parent = {"leaves": N_NODES, "star": 1, "trees": new_nodes}[kind]
    return np.column_stack([new_nodes, rng.integers(0, max_parent, size)])


@both_searches
@pytest.mark.parametrize("kind", ["pairs", "cliques", "leaves", "star", "trees"])
@pytest.mark.parametrize("size", [1000, 6000])
def test_periphery_does_not_change_the_core(make_graph, kind, size, device):
    graph = make_graph().graph
    periphery = make_periphery(kind, size, np.random.default_rng(size))
    expected = gh.find_layers(graph, device=device)
    result = gh.find_layers(np.vstack([list_edges(graph), periphery]), device=device)
    assert get_significance(result) == get_significance(expected) == [True, True]
    for labels, expected_labels in zip(result.labels, expected.labels, strict=True):
        assert compute_f1(labels[:N_NODES], expected_labels) == 1
        assert (np.ptp(labels[periphery], axis=1) == 0).all()
        if kind in ("pairs", "cliques"):
            assert np.bincount(labels)[labels[N_NODES:]].max() <= 5


@both_searches
@pytest.mark.parametrize("seed", range(3))
def test_node_order_and_isolated_nodes_do_not_matter(make_graph, seed):
    graph, truth = make_graph(seed=seed)
    order = np.random.default_rng(seed).permutation(N_NODES + 50)
    result = gh.find_layers(gh.as_graph(list_edges(graph), nodes=order))
    assert get_significance(result) == [True, True]
    labels = result.labels[:, np.argsort(result.nodes)[:N_NODES]]
    assert (compute_f1(labels, truth) > [0.95, 0.8]).all()


@pytest.mark.parametrize(("n_edges", "weight"), [(250, 2), (1, 1e100), (1, 1e-100)])
@pytest.mark.parametrize("seed", range(4))
def test_a_few_unusual_weights_do_not_matter(n_edges, weight, seed):
    graph, truth = make_additive_graph(seed)
    is_unusual = np.random.default_rng(seed).permutation(graph.n_edges) < n_edges
    result = gh.find_layers(make_weighted_frame(graph, np.where(is_unusual, weight, 1.0)))
    assert get_significance(result) == [True, True]
    assert compute_f1(result, truth).min() > 0.99


@both_searches
@pytest.mark.parametrize("seed", range(3))
def test_surplus_layers_follow_the_unchanged_significant_ones(make_graph, seed):
    graph = make_graph(seed=seed).graph
    expected, result = (gh.find_layers(graph, layers, seed=seed) for layers in ("auto", 4))
    assert get_significance(result) == [True, True, False, False]
    assert np.array_equal(result.labels[:2], expected.labels)


@both_searches
def test_a_lower_count_returns_the_least_hidden_layer(make_graph):
    graph, truth = make_graph()
    result = gh.find_layers(graph, 1)
    assert get_significance(result) == [True]
    assert compute_f1(result, truth[0]) > 0.95


@pytest.mark.parametrize("seed", range(8))
def test_core_is_the_two_core_of_the_large_components(backend, seed):
    network = nx.gnm_random_graph(400, 220 + 30 * seed, seed)
    graph = gh.as_graph(nx.to_scipy_sparse_array(network))
    core = find_core(backend, graph.to_csr(backend))
    components = list(nx.connected_components(nx.k_core(network, 2)))
    min_size = min(32, max(map(len, components)) / 4)
    expected = sorted(node for nodes in components if len(nodes) > min_size for node in nodes)
    assert np.flatnonzero(to_host(core.mask)).tolist() == expected
    paths = nx.multi_source_dijkstra_path(network, expected)
    anchors = [expected.index(paths[node][0]) if node in paths else -1 for node in network]
    assert to_host(core.anchors).tolist() == anchors


def test_a_forest_is_partitioned_without_a_search():
    result = gh.find_layers(nx.random_labeled_tree(2000, seed=0))
    assert get_significance(result) == [False]
    assert "no cycles" in result.layers[0]["reason"]
    assert result.rounds == []
    assert result.layers[0]["modularity"] > 0.9
