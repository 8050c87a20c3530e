import networkx as nx
import numpy as np
import pytest

import gpu_hicode as gh


@pytest.mark.parametrize("graph_class", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_all_graph_classes_produce_same_graph(graph_class, matrix, assert_same_graph):
    assert_same_graph(nx.from_scipy_sparse_array(matrix, create_using=graph_class))


def test_nodes_keep_their_order_type_and_attributes():
    graph = nx.Graph([((1, 2), "7"), ("7", 7), (7, frozenset({1}))])
    graph.add_node("alone", colour="red")
    converted = gh.as_graph(graph)
    assert converted.nodes.tolist() == list(graph)
    assert converted.attributes.colour.dropna().to_dict() == {4: "red"}


def test_missing_weight_is_one_and_parallel_edges_are_summed():
    graph = nx.MultiGraph([(0, 1, {"weight": 2}), (1, 0, {"weight": 2}), (1, 2, {})])
    assert gh.as_graph(graph).edges.weight.tolist() == [4, 1]


@pytest.mark.parametrize("graph_class", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_subgraph_view_yields_only_induced_edges(graph_class):
    full_graph = graph_class([(4, 1), (1, 2), (2, 2), (2, 3), (3, 4), (0, 4)])
    graph = gh.as_graph(full_graph.subgraph([1, 2, 4]))
    assert {frozenset(pair) for pair in graph.edges.to_numpy()} == {
        frozenset(p) for p in [(1, 4), (1, 2)]
    }
    assert (graph.reading["rows"], graph.reading["self_loops"]) == (3, 1)


def test_options_select_weight_and_view_attributes():
    graph = nx.MultiGraph([(0, 1, {"calls": 3, "by": "phone"}), (0, 1, {"calls": 5, "by": "app"})])
    edges = gh.as_graph(graph, weight="calls", view="by").edges
    assert edges[["view", "weight"]].to_numpy().tolist() == [["app", 5], ["phone", 3]]


def test_weights_can_be_ignored():
    assert not gh.as_graph(nx.karate_club_graph(), weight="none").weighted


def test_unknown_attribute_error_lists_available_ones():
    with pytest.raises(gh.InputError, match=r"no attribute 'wieght'.*'weight'"):
        gh.as_graph(nx.karate_club_graph(), weight="wieght")


def test_graph_without_edges_gives_singletons():
    assert gh.louvain(nx.empty_graph("abc")).to_sets() == [{"a"}, {"b"}, {"c"}]


def test_sets_are_a_partition_with_the_reported_modularity():
    graph = nx.les_miserables_graph()
    result = gh.louvain(graph)
    assert nx.community.is_partition(graph, result.to_sets())
    assert nx.community.modularity(graph, result.to_sets()) == pytest.approx(result.modularity)


def test_to_sets_selects_layer(matrix, two_layers):
    result = two_layers(matrix)
    assert result.to_sets(2)[0] == set(np.flatnonzero(result.labels[1] == 0))
    with pytest.raises(gh.InputError, match="layer must be"):
        result.to_sets(3)


def test_sets_of_bipartite_graph_include_sides():
    sets = gh.louvain(gh.as_graph([(1, 1), (2, 2)] * 2, bipartite=True)).to_sets()
    assert sets == [{("source", 1), ("target", 1)}, {("source", 2), ("target", 2)}]


def test_annotation_matches_by_id_and_skips_unknown_nodes():
    result = gh.louvain([("a", "b"), ("b", "c"), ("a", "c"), ("x", "y")])
    graph = nx.empty_graph(["y", "new", "a"])
    result.annotate(graph)
    assert dict(graph.nodes(data="hicode_community")) == {"y": 1, "new": None, "a": 0}


def test_annotation_replaces_previous_one_and_is_serializable(two_layers):
    graph = nx.karate_club_graph()
    two_layers(graph).annotate(graph)
    assert "hicode_confidence_2" in "".join(nx.generate_graphml(graph))
    gh.louvain(graph).annotate(graph)
    assert set(graph.nodes[0]) == {"club", "hicode_community"}


@pytest.mark.parametrize(
    ("target", "message"), [(nx.path_graph("xy"), "not the result's"), ({}, "not a dict")]
)
def test_invalid_annotation_target_raises(target, message):
    with pytest.raises(gh.InputError, match=message):
        gh.louvain([("a", "b")]).annotate(target)


@pytest.mark.parametrize(
    ("nodes", "equal_key"),
    [
        ([7, -2, 2**40], np.int64(7)),
        ([7, -2, 5], 7.0),
        ([7, -2, 2**70], 7),
        (["b", "", "a"], np.str_("b")),
        (["b", "\u00e9", "\ud800"], "b"),
        ([(1, 2), "a", 3], (1, 2)),
    ],
)
def test_neighbour_keys_match_equal_nodes_of_any_type(nodes, equal_key):
    source = nx.empty_graph(nodes)
    source.add_edges_from([(nodes[2], equal_key), (nodes[1], nodes[2])])
    graph = gh.as_graph(source)
    assert graph.nodes.tolist() == nodes
    assert (graph.pairs.source.tolist(), graph.pairs.target.tolist()) == ([0, 1], [2, 2])


@pytest.mark.parametrize("first_weighted", [0, 700])
def test_weights_stay_with_their_edges_in_a_large_graph(first_weighted):
    graph = nx.path_graph(1001)
    expected = [index + 2 if index >= first_weighted else 1 for index in range(1000)]
    for index in range(first_weighted, 1000):
        graph.edges[index, index + 1]["weight"] = expected[index]
    assert gh.as_graph(graph).edges.weight.tolist() == expected
