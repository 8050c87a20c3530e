"""Views that the pattern model does not describe: partial, clustered, or with small components."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import gpu_hicode as gh
from benchmarks.graphs import load_reference_views, make_knn_graph, score_complexes
from benchmarks.real_views import load_protein_views, score_labels
from tests.algorithms.multiview.support import (
    is_internal_edge,
    make_planted_views,
    mask_nodes,
    select_edges,
)


def add_pairs(graph, n_pairs):
    """Add disconnected pairs of new nodes to the first view."""
    source = graph.n_nodes + 2 * np.arange(n_pairs)
    pairs = pd.DataFrame({"source": source, "target": source + 1, "view": graph.views[0]})
    return gh.as_graph(pd.concat([graph.edges, pairs]), nodes=graph.n_nodes + 2 * n_pairs)


def count_connected_parts(graph, labels):
    source, target, *_ = graph.pairs.select_rows(is_internal_edge(graph, labels))
    adjacency = coo_array((np.ones(len(source)), (source, target)), shape=(graph.n_nodes,) * 2)
    return connected_components(adjacency, directed=False)[0]


def make_neighbour_views(seed, n_nodes=900):
    """Return two neighbour graphs of three separate clouds, and the cloud of each node."""
    rng, truth = np.random.default_rng(seed), np.arange(n_nodes) % 3
    points = rng.standard_normal((n_nodes, 2)) + 9 * np.array([[0, 0], [1, 0], [0, 1]])[truth]
    views = [make_knn_graph(points + rng.normal(0, 0.1, points.shape), 12).graph for _ in range(2)]
    return gh.as_graph(views), truth


def make_crossing_views(seed=0, n_nodes=300):
    """Return views "a" and "b" with independent partitions, of which "b" is much denser."""
    rng, nodes = np.random.default_rng(seed), np.arange(n_nodes)
    truth = {"a": nodes % 3, "b": nodes // (n_nodes // 3)}
    views = {
        name: np.triu(rng.random((n_nodes, n_nodes)) < p * (labels[:, None] == labels) + 0.003, 1)
        for (name, labels), p in zip(truth.items(), (0.2, 0.7), strict=True)
    }
    return gh.as_graph(views), truth


@pytest.mark.parametrize("seed", range(2))
def test_small_components_stay_apart_and_do_not_change_the_rest(seed, device):
    graph, truth = make_planted_views([0.1, 0.08], [0.01, 0.02], seed=seed)
    result = gh.recover_multiview(add_pairs(graph, 3000), device=device)
    core, pairs = result.labels[: len(truth)], result.labels[len(truth) :].reshape(-1, 2)
    assert gh.metrics.nmi(core, truth) == 1
    assert (pairs[:, 0] == pairs[:, 1]).all()
    assert result.n_communities == len(set(result.labels)) == 3002
    assert result.summary()["edges"].sum() == len(graph.pairs.source) + 3000


def test_small_components_have_confidence_0_under_a_given_count():
    graph, truth = make_planted_views([0.1, 0.08], [0.01, 0.02])
    result = gh.recover_multiview(add_pairs(graph, 3000), 2)
    assert gh.metrics.nmi(result.labels[: len(truth)], truth) == 1
    assert len(set(result.labels)) == 2
    assert not result.confidence[len(truth) :].any()


@pytest.mark.parametrize("seed", range(3))
def test_absence_is_evidence_only_where_it_follows_the_communities(seed, device):
    graph, truth = make_planted_views([0.1] * 3, [0.01] * 3, 3, communities=3, seed=seed)
    source, target, _, view = graph.pairs
    covered = np.stack([truth >= 0, truth != 0, np.arange(len(truth)) % 2 == 0], axis=1)
    graph = select_edges(graph, covered[source, view] & covered[target, view])
    result = gh.recover_multiview(graph, device=device)
    assert result.summary()["observed"].tolist() == [600, 600, 300]
    listed = {graph.views[1]: np.flatnonzero(covered[:, 1])}
    result = gh.recover_multiview(graph, observed=listed, device=device)
    assert result.summary()["observed"].tolist() == [600, 400, 300]


@pytest.mark.parametrize("seed", range(3))
def test_random_absence_from_every_view_is_ignored(seed):
    graph, _ = make_planted_views([0.1] * 4, [0.01] * 4, 4, seed=seed)
    graph, covered = mask_nodes(graph, 0.6, seed)
    observed = gh.recover_multiview(graph).summary()["observed"]
    assert np.abs(observed - covered.sum(axis=0)).max() <= 5


@pytest.mark.parametrize("seed", range(2))
def test_neighbour_graphs_give_clouds_instead_of_tiles(seed, device):
    graph, truth = make_neighbour_views(seed)
    result = gh.recover_multiview(graph, device=device)
    assert result.method == "sum"
    assert gh.metrics.nmi(result.labels, truth) > 0.8
    assert gh.louvain(graph).n_communities > 2 * result.n_communities


def test_emulated_gpu_gives_the_labels_of_the_cpu(emulated_backend):
    graph, _ = make_neighbour_views(0, n_nodes=120)
    graph = add_pairs(mask_nodes(graph, 0.8)[0], 3)
    for options in ({}, {"view_weights": [2, 1], "min_community_size": 5}):
        expected, actual = (
            gh.recover_multiview(graph, device=device, **options) for device in ("cpu", "cuda")
        )
        assert actual.device == "cuda"
        np.testing.assert_array_equal(actual.labels, expected.labels)


@pytest.mark.parametrize("name", ["a", "b"])
@pytest.mark.parametrize("other_weight", [0, 0.1])
def test_view_weights_select_a_view_whatever_its_density(name, other_weight, device):
    graph, truth = make_crossing_views()
    weights = dict.fromkeys(graph.views, other_weight) | {name: 1}
    result = gh.recover_multiview(graph, view_weights=weights, device=device)
    assert gh.metrics.nmi(result.labels, truth[name]) == 1
    assert result.summary()["edges"].tolist() == np.bincount(graph.pairs.view).tolist()
    assert result.select_level(0).n_communities == result.summarize_hierarchy()["communities"][0]


def test_unit_of_edge_weights_does_not_change_the_sum():
    graph, _ = make_crossing_views()
    edges = graph.edges.assign(weight=np.random.default_rng(0).integers(1, 9, len(graph.edges)))
    scaled = edges.assign(weight=edges["weight"] * np.where(edges["view"] == "a", 1024, 1))
    expected, actual = (gh.recover_multiview(frame, resolution=2) for frame in (edges, scaled))
    np.testing.assert_array_equal(actual.labels, expected.labels)


def test_larger_resolution_gives_more_communities(device):
    graph, _ = make_neighbour_views(0)
    counts = [
        gh.recover_multiview(graph, resolution=value, device=device).n_communities
        for value in (0.01, 1, 8)
    ]
    assert counts[0] == 3 < counts[1] < counts[2]


def test_noise_gives_one_community_also_with_view_weights():
    graph, _ = gh.generate.multiview_sbm(500, [0.02, 0.02], [0.02, 0.02])
    assert gh.recover_multiview(graph, view_weights=[2, 1]).n_communities == 1


def test_min_community_size_merges_small_communities():
    graph, _ = make_neighbour_views(0)
    options = {"resolution": 8}
    assert np.bincount(gh.recover_multiview(graph, **options).labels).min() < 30
    result = gh.recover_multiview(graph, **options, min_community_size=30)
    assert np.bincount(result.labels).min() >= 30


def test_stability_rises_with_the_signal():
    weak, medium, strong = (
        gh.recover_multiview(make_planted_views([0.1, 0.08], [0.01, 0.02], ratio, n=2000).graph)
        for ratio in (0.17, 0.3, 2)
    )
    assert 0 < weak.stability < medium.stability < strong.stability == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view_weights": {"c": 1}}, "names 'c', but the views are 'a', 'b'"),
        ({"view_weights": [1]}, "1 value for 2 views"),
        ({"view_weights": 2}, "1 value for 2 views"),
        ({"view_weights": [1, -1]}, "weight of view 'b'"),
        ({"view_weights": [1, float("nan")]}, "weight of view 'b'"),
        ({"view_weights": [0, 0]}, "0 for every view"),
        ({"resolution": 0}, "resolution must be"),
        ({"resolution": 1, "p": [0.2, 0.2], "q": [0.1, 0.1]}, "p and q fix the model"),
        ({"communities": 4, "min_community_size": 100}, "only 300 nodes"),
    ],
)
def test_invalid_option_is_rejected(options, message):
    with pytest.raises(gh.InputError, match=message):
        gh.recover_multiview(make_crossing_views()[0], **options)


def test_airlines_give_their_regions(data):
    graph, truth = load_reference_views(data / "multiplex/airlines")
    result = gh.recover_multiview(graph)
    assert result.evidence > 0
    assert score_labels(graph, truth, result.labels) > 0.68


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("seed", range(4))
def test_protein_views_give_connected_complexes(seed):
    graph = load_protein_views()
    result = gh.recover_multiview(graph, seed=seed)
    assert score_complexes(graph, result.labels) > 0.62
    assert count_connected_parts(graph, result.labels) == result.n_communities
    result = gh.recover_multiview(graph, 300)
    assert result.n_communities == 300
    assert np.bincount(result.labels).min() > 1
    assert score_complexes(graph, result.labels) > 0.55
