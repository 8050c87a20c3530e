"""The default method on graphs with many triangles: social, protein and neighbourhood graphs."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh
from benchmarks import graphs
from benchmarks.real_graphs import measure_retention, score_cells, score_school
from gpu_hicode.algorithms.community.agreement import compute_dependence
from gpu_hicode.backends.selection import get_cpu_backend
from tests.support.graphs import compute_f1, get_significance, make_social_graph

needs_data = pytest.mark.usefixtures("data")


@pytest.mark.parametrize("seed", range(3))
def test_ordered_years_are_found_beneath_dorms(seed, device):
    graph, truth = make_social_graph(seed=seed)
    result = gh.find_layers(graph, seed=seed, device=device)
    assert get_significance(result) == [True, True]
    assert (compute_f1(result, truth) > [0.95, 0.8]).all()
    assert result.summary()["stability"].between(0.6, 1).all()


@pytest.mark.parametrize("make_graph", [graphs.make_knn_graph, graphs.make_snn_graph])
@pytest.mark.parametrize("seed", range(8))
def test_one_cloud_has_no_second_layer(make_graph, seed):
    assert gh.find_layers(graphs.make_cloud_graph(make_graph, seed).graph).n_layers == 1


@pytest.mark.parametrize(
    "options", [{"layers": 3}, {"layers": 3, "method": "hicode"}, {"resolution": 2}]
)
@pytest.mark.parametrize("k", [15, 100])
def test_every_option_applies_the_significance_tests(options, k):
    graph = graphs.make_knn_graph(np.random.default_rng(k).random((400, 8)), k).graph
    result = gh.find_layers(graph, rounds=5, **options)
    assert not any(get_significance(result)[1:])
    assert result.summary()["reason"].str.endswith(".").all()


@pytest.mark.parametrize("seed", range(4))
def test_separate_clouds_are_one_layer(seed, device):
    truth = np.arange(600) % 3
    points = np.random.default_rng(seed).normal(size=(600, 10)) + 20 * truth[:, None]
    result = gh.find_layers(graphs.make_snn_graph(points).graph, device=device)
    assert get_significance(result) == [True]
    assert compute_f1(result, truth) == 1


@pytest.mark.parametrize("seed", range(3))
def test_dense_holme_kim_graph_has_no_second_layer(seed):
    assert gh.find_layers(nx.powerlaw_cluster_graph(300, 8, 0.9, seed), rounds=4).n_layers == 1


def test_groups_within_known_ones_are_returned_if_no_edge_crosses():
    truth = np.arange(600) % 4
    points = np.random.default_rng(0).normal(size=(600, 5)) + 20 * truth[:, None]
    result = gh.find_layers(graphs.make_knn_graph(points, 15).graph, known=truth % 2)
    assert compute_f1(result, truth) == 1
    assert "0% of the edge weight crosses" in result.layers[0]["reason"]


@needs_data
@pytest.mark.parametrize(("school", "min_f1"), [("JohnsHopkins55", 0.4), ("Smith60", 0.58)])
def test_schools_have_two_layers(school, min_f1):
    graph, truth = graphs.load_reference_graph(f"hidden/{school}")
    result = gh.find_layers(graph)
    assert get_significance(result) == [True, True]
    assert score_school(graph, truth, result.labels) > min_f1


@needs_data
@pytest.mark.parametrize("name", ["collins", "gavin", "krogan_core"])
def test_protein_complexes_are_the_first_layer_at_any_count(name):
    graph = graphs.load_reference_graph(f"proteins/{name}").graph
    expected, result = (gh.find_layers(graph, layers) for layers in ("auto", 3))
    assert get_significance(result) == [True, False, False]
    assert np.array_equal(result.labels[0], expected.labels[0])
    assert graphs.score_complexes(graph, result.labels[0]) > 0.64


@needs_data
def test_cell_types_are_not_divided_into_tiles():
    graph, truth = graphs.load_reference_graph("cells/jurkat_293t")
    results = [gh.find_layers(graph, seed=seed) for seed in range(5)]
    assert np.mean([score_cells(graph, truth, result.labels) for result in results]) > 0.6
    nodes = pd.concat(map(measure_retention, results, results[1:]))
    assert nodes["kept"][nodes["confidence"] > 0.9].mean() > 0.95


@needs_data
@pytest.mark.parametrize("options", [{}, {"layers": 3, "method": "hicode", "rounds": 5}])
def test_significant_layers_of_cells_cross_or_nest(options, data):
    points = pd.read_csv(data / "cells/pbmc68k/components.tsv.gz", sep="\t", index_col=0).to_numpy()
    unit_vectors = points / np.linalg.norm(points, axis=1, keepdims=True)
    for graph in (
        graphs.load_reference_graph("cells/rna_mixtures").graph,
        graphs.make_knn_graph(points, 233).graph,
        np.maximum(unit_vectors @ unit_vectors.T, 0),
    ):
        result = gh.find_layers(graph, **options)
        significant = result.labels[get_significance(result)]
        assert 1 <= len(significant) <= 2
        assert all(compute_dependence(*pair) < 0.2 for pair in combinations(significant, 2))


@needs_data
@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("cells/rna_mixtures", "batch"),
        ("cells/jurkat_293t", "batch"),
        ("multiplex/airlines", "region"),
    ],
)
def test_known_groups_with_few_crossing_edges_give_useful_groups(name, column):
    graph, truth = graphs.load_reference_graph(name)
    result = gh.find_layers(graph, known=truth[column])
    assert result.layers[0]["communities"] < graph.n_nodes / 10
    assert "of the edge weight crosses" in result.layers[0]["reason"]


@pytest.mark.parametrize("n_triangles", [3000, 6000])
def test_triadic_closure_does_not_hide_planted_layers(n_triangles):
    graph, truth = gh.generate.block_model(1000, [10, 5], [0.12, 0.05], noise=0.002)
    indptr, indices, _ = graph.to_csr(get_cpu_backend())
    rng = np.random.default_rng(0)
    centres = rng.integers(0, 1000, (n_triangles, 1))
    closing = indices[rng.integers(indptr[centres], indptr[centres + 1], (n_triangles, 2))]
    result = gh.find_layers(np.vstack([np.column_stack(graph.pairs[:2]), closing]))
    assert get_significance(result) == [True, True]
    assert compute_f1(result, truth).min() > 0.9


@pytest.mark.parametrize(
    ("n_nodes", "p", "factors"), [(1000, 0.005, (10, 5)), (2000, 0.002, (20, 6))]
)
def test_layers_whose_rates_multiply_are_separated(n_nodes, p, factors):
    rng = np.random.default_rng(0)
    truth = np.array([rng.integers(0, count, n_nodes) for count in (8, 4)])
    for labels, factor in zip(truth, factors, strict=True):
        p = p * factor ** (labels[:, None] == labels)
    edges = np.argwhere(np.triu(rng.random(p.shape) < p, 1))
    result = gh.find_layers(gh.as_graph(edges, nodes=n_nodes))
    assert get_significance(result) == [True, True]
    assert (compute_f1(result, truth) > [0.95, 0.8]).all()


@needs_data
def test_one_grouping_is_not_divided_between_a_global_and_a_local_layer(data):
    paths = [data / f"proteins/{name}/edges.tsv.gz" for name in ("collins", "gavin", "krogan_core")]
    graph = gh.as_graph(dict(zip("abc", paths, strict=True)))
    assert graphs.score_complexes(graph, gh.find_layers(graph).labels[0]) > 0.6


@pytest.mark.parametrize("seed", [1010, 1014, 1023])
def test_graph_without_a_significant_layer_gets_the_base_partition(seed):
    graph = graphs.make_cloud_graph(graphs.make_knn_graph, seed).graph
    (layer,) = gh.find_layers(graph, seed=seed).layers
    assert not layer["significant"]
    assert layer["modularity"] > 0.8 * gh.louvain(graph).modularity
