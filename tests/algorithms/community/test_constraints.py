"""The options `communities` and `min_community_size`."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpu_hicode as gh
from benchmarks.hierarchy import make_separate_clouds


def make_random_graph(seed):
    """Return a sparse graph with small components and isolated nodes."""
    rng = np.random.default_rng(seed)
    return nx.gnm_random_graph(n := int(rng.integers(10, 120)), int(n * rng.uniform(0.5, 3)), seed)


@pytest.fixture(scope="module")
def planted():
    return gh.generate.block_model(360, [4, 6], [0.4, 0.35], noise=0.005)


@pytest.mark.parametrize("seed", range(20))
def test_every_feasible_count_is_reached(seed):
    graph = make_random_graph(seed)
    isolated = list(nx.isolates(graph))
    n_nodes = len(graph) - len(isolated)
    for count in (1, 2, 3, n_nodes // 3, n_nodes // 2 + 1, n_nodes):
        result = gh.louvain(graph, communities=count, seed=seed)
        assert result.n_communities == count == len(set(np.delete(result.labels, isolated)))
        assert (np.bincount(result.labels)[result.labels[isolated]] == 1).all()
        assert result.modularity == pytest.approx(nx.community.modularity(graph, result.to_sets()))


@pytest.mark.parametrize("seed", range(20))
def test_only_whole_components_are_below_the_minimum_size(seed):
    graph = make_random_graph(seed)
    components = list(nx.connected_components(graph))
    communities = gh.louvain(graph, resolution=3, min_community_size=8).to_sets()
    for community in communities:
        assert len(community) >= 8 or community in components
        assert nx.is_connected(graph.subgraph(community))
    for original in gh.louvain(graph, resolution=3).to_sets():
        assert any(original <= community for community in communities)


@pytest.mark.parametrize("seed", range(5))
def test_true_count_gives_the_clouds(seed):
    graph, truth = make_separate_clouds(seed)
    result = gh.louvain(graph, communities=len(set(truth)))
    assert gh.metrics.nmi(result.labels, truth) == pytest.approx(1)


def test_true_count_overcomes_the_resolution_limit():
    result = gh.louvain(nx.ring_of_cliques(40, 5), communities=40)
    assert gh.metrics.nmi(result.labels, np.arange(200) // 5) == pytest.approx(1)


def test_small_components_do_not_use_up_the_count():
    graph, (truth,) = gh.generate.block_model(300, [3], [0.3], noise=0.01)
    pairs = np.arange(300, 310).reshape(-1, 2)
    result = gh.louvain(np.r_[np.column_stack(graph.pairs[:2]), pairs], communities=3)
    assert result.n_communities == 3
    assert gh.metrics.nmi(result.labels[:300], truth) == pytest.approx(1)


def test_count_and_minimum_size_hold_together():
    result = gh.louvain(nx.karate_club_graph(), communities=4, min_community_size=6)
    assert result.n_communities == 4
    assert np.bincount(result.labels).min() >= 6


@pytest.mark.parametrize("counts", [[4, 6], [6, 4], [None, 4], [6, None]])
def test_true_counts_select_their_layers(planted, counts):
    result = gh.find_layers(planted.graph, communities=counts)
    for count, row in zip(counts, result.layers, strict=True):
        assert count in (None, row["communities"])
        assert row["significant"]
    assert gh.metrics.best_layers(result.labels, planted[1])["f1"].min() > 0.98


@pytest.mark.parametrize("method", ["likelihood", "hicode"])
def test_statistics_describe_the_constrained_labels(planted, method):
    default = gh.find_layers(planted.graph, 2, method=method, rounds=3)
    result = gh.find_layers(planted.graph, communities=[17, None], method=method, rounds=3)
    row = result.layers[0]
    assert row["communities"] == len(set(result.labels[0])) == 17
    assert row["modularity"] == pytest.approx(
        gh.metrics.modularity(planted.graph, result.labels[0])
    )
    assert row["evidence"] < default.layers[0]["evidence"]
    assert result.confidence[0].mean() < 0.9 < default.confidence[0].mean()
    assert_array_equal(result.labels[1], default.labels[1])


def test_minimum_size_applies_to_every_layer(planted):
    result = gh.find_layers(planted.graph, 2, min_community_size=100)
    for labels, row in zip(result.labels, result.layers, strict=True):
        assert np.bincount(labels).min() >= 100
        assert row["communities"] == len(set(labels))


@pytest.mark.parametrize("seed", range(5))
def test_single_count_applies_to_every_layer(seed):
    result = gh.find_layers(make_random_graph(seed), 2, communities=3)
    assert result.summary()["communities"].tolist() == [3, 3]


@pytest.mark.parametrize("search", [gh.louvain, gh.find_layers])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"communities": 0}, "communities.* must be an integer of at least 1"),
        ({"communities": "3"}, "communities.* must be an integer"),
        ({"communities": [2, 0]}, "communities.* must be an integer"),
        ({"communities": 35}, "only 34 nodes have edges"),
        ({"communities": 4, "min_community_size": 9}, "only 34 nodes have edges"),
        ({"min_community_size": 0}, "min_community_size must be an integer"),
    ],
)
def test_invalid_options_are_rejected(search, options, message):
    with pytest.raises(gh.InputError, match=message):
        search(nx.karate_club_graph(), **options)


def test_counts_must_match_the_layer_count(planted):
    with pytest.raises(gh.InputError, match="communities has length 2, but layers is 3"):
        gh.find_layers(planted.graph, 3, communities=[4, 6])
