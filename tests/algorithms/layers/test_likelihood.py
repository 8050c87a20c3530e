"""Recovery of planted layers by the default method, and rejection of spurious ones."""

import networkx as nx
import numpy as np
import pytest
from scipy.spatial import KDTree

import gpu_hicode as gh
from tests.support.graphs import (
    BRIDGED_TRIANGLES,
    TRIANGLE_LABELS,
    compute_f1,
    get_significance,
    list_clique_edges,
    make_edge_frame,
    make_planted_graph,
    make_weighted_frame,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("graph_seed", [9, 22])
def test_given_count_grows_from_refined_smaller_counts(graph_seed):
    # On these graphs, four unrefined proposals are too poor a start for refinement.
    graph, truth = gh.generate.synl4(seed=graph_seed, device="cpu")
    assert gh.metrics.best_layers(gh.find_layers(graph, 4, device="cpu"), truth)["f1"].mean() > 0.85


def test_four_layers_of_synl4_are_recovered(device):
    graph, truth = gh.generate.synl4(seed=3)
    result = gh.find_layers(graph, device=device)
    assert get_significance(result) == [True] * 4
    assert (compute_f1(result, truth) > [0.9, 0.9, 0.9, 0.7]).all()


@pytest.fixture(scope="module")
def large_run():
    graph, truth = gh.generate.even(20_000)
    return gh.find_layers(graph), truth


def test_small_communities_are_recovered_in_large_graph(large_run):
    result, truth = large_run
    assert result.n_layers == 3
    assert (compute_f1(result, truth) > [0.99, 0.96, 0.93]).all()


def test_confidence_is_calibrated(large_run):
    result, truth = large_run
    labels, confidence = result.labels[2], result.confidence[2]
    majority_labels = np.array(
        [np.bincount(truth[2][labels == c]).argmax() for c in range(labels.max() + 1)]
    )
    is_correct = majority_labels[labels] == truth[2]
    for mask in (confidence < 0.8, confidence >= 0.8):
        assert is_correct[mask].mean() == pytest.approx(confidence[mask].mean(), abs=0.07)


def test_weak_layer_of_large_communities_is_recovered():
    planted_graphs = [
        gh.generate.block_model(40_000, 10, 0.002, noise=3.25e-4, seed=s) for s in range(2)
    ]
    assert (
        np.mean([compute_f1(gh.find_layers(graph, 1), truth) for graph, truth in planted_graphs])
        > 0.6
    )


def test_a_given_count_recovers_from_a_poor_first_layer():
    counts, degrees = np.array([10, 15, 20]), np.array([12, 10, 8])
    graph, truth = gh.generate.block_model(
        30_000, counts.tolist(), (degrees * counts / 30_000).tolist(), noise=1 / 30_000, seed=1
    )
    assert compute_f1(gh.find_layers(graph, 3, seed=1), truth).min() > 0.95


def test_a_weak_layer_under_a_very_strong_one(rng, device):
    truth = [np.arange(1000) // 100, rng.permutation(1000) % 2]
    result = gh.find_layers(
        make_planted_graph(list(zip(truth, [0.9, 0.02], strict=True)), 0), device=device
    )
    assert result.n_layers == 2
    assert compute_f1(result, np.array(truth)).min() > 0.95


def test_subgroups_are_reported_as_nested(device):
    truth = [np.arange(600) // 150, np.arange(600) // 30]
    result = gh.find_layers(
        make_planted_graph([(truth[0], 0.08), (truth[1], 0.4)], 0.003), device=device
    )
    summary = result.summary().sort_values("communities")
    assert compute_f1(result, np.array(truth)).min() > 0.95
    assert summary["nested_in"].fillna(0).tolist() == [0, summary.index[0]]


@pytest.mark.parametrize("weights", ["lognormal", "outlier"])
def test_layers_are_recovered_under_heavy_tailed_weights(weights, rng, device):
    graph, truth = gh.generate.block_model(500, [5, 4], [0.2, 0.12], noise=0.002)
    weight = rng.lognormal(0, 2, graph.n_edges)
    if weights == "outlier":
        weight = np.where(weight == weight.max(), 1000, 1)
    result = gh.find_layers(make_weighted_frame(graph, weight), device=device)
    assert result.n_layers == 2
    assert compute_f1(result, truth).min() > 0.95


def test_negligible_weights_do_not_mask_planted_edges(rng):
    truth = np.arange(300) // 50
    is_planted_edge = (rng.random((300, 300)) < 0.2) & (truth[:, None] == truth)
    weight = np.triu(is_planted_edge + 1e-3 * rng.random((300, 300)), 1)
    result = gh.find_layers(weight + weight.T)
    assert result.n_layers == 1
    assert compute_f1(result, truth) > 0.99


@pytest.mark.parametrize("spread", [0, 0.05])
def test_a_complete_similarity_graph(spread, rng, device):
    truth = rng.integers(0, 4, 120)
    weight = np.triu(0.5 + 0.1 * (truth[:, None] == truth) + rng.normal(0, spread, (120, 120)), 1)
    result = gh.find_layers(weight + weight.T, device=device)
    assert get_significance(result) == [True]
    assert compute_f1(result, truth) == 1


def test_rows_and_columns_of_a_grid(device):
    grid = np.arange(36).reshape(6, 6)
    edges = make_edge_frame(
        list_clique_edges(grid) + list_clique_edges(grid.T), np.repeat([2, 1], 90)
    )
    result = gh.find_layers(edges, device=device)
    assert result.labels.tolist() == [(grid // 6).ravel().tolist(), (grid % 6).ravel().tolist()]


def test_one_planted_layer_gives_one(device):
    graph, _ = gh.generate.block_model(400, 5, 0.2, noise=0.01)
    assert get_significance(gh.find_layers(graph, device=device)) == [True]


def test_a_random_graph_gives_the_base_partition_marked_insignificant(device):
    result = gh.find_layers(nx.gnp_random_graph(200, 0.05, seed=0), device=device)
    assert get_significance(result) == [False]
    assert result.summary().loc[1, "modularity"] > 0.25


def build_knn_edges(points):
    neighbours = KDTree(points).query(points, 11)[1][:, 1:]
    return np.column_stack([np.repeat(np.arange(len(points)), 10), neighbours.ravel()])


@pytest.mark.parametrize(
    "make_graph",
    [
        lambda rng: build_knn_edges(rng.random((500, 2))),
        lambda rng: build_knn_edges(rng.normal(size=(500, 10))),
        lambda rng: build_knn_edges(rng.normal(size=(600, 5)) + 20 * (np.arange(600) % 3)[:, None]),
        lambda rng: list_clique_edges(rng.choice(500, 6, replace=False) for _ in range(250)),
        lambda rng: nx.powerlaw_cluster_graph(600, 5, 0.8, seed=0),
        lambda rng: nx.to_scipy_sparse_array(nx.grid_graph([6, 6, 6, 6])),
    ],
    ids=["plane", "blob", "three blobs", "cliques", "Holme-Kim", "lattice"],
)
def test_local_clustering_is_no_second_layer(make_graph, rng):
    assert gh.find_layers(make_graph(rng)).n_layers == 1


def test_layers_are_recovered_in_bipartite_graph(device):
    planted = gh.generate.block_model(600, [6, 4], [0.5, 0.15], seed=4)
    pairs = np.column_stack(planted.graph.pairs[:2])
    bipartite_graph = gh.as_graph(pairs[pairs.sum(axis=1) % 2 == 1], nodes=600)
    result = gh.find_layers(bipartite_graph, device=device)
    assert gh.metrics.best_layers(result, planted.labels)["f1"].min() > 0.95


@pytest.mark.parametrize("seed", [2014, 2046, 2048])
def test_holme_kim_graph_has_no_second_layer(seed):
    result = gh.find_layers(nx.powerlaw_cluster_graph(1000, 5, 0.8, seed), seed=seed)
    assert result.n_layers == 1


@pytest.mark.parametrize("seed", range(20))
def test_karate_club_and_triangles_are_recovered_for_every_seed(seed, device):
    karate = nx.to_scipy_sparse_array(nx.karate_club_graph(), weight=None)
    assert gh.find_layers(karate, seed=seed, device=device).layers[0]["modularity"] >= 0.38
    assert gh.find_layers(BRIDGED_TRIANGLES, seed=seed, device=device).labels.tolist() == [
        TRIANGLE_LABELS
    ]
