"""`Graph.subgraph`."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh


@pytest.mark.parametrize("seed", range(5))
def test_edges_weights_and_attributes_match_networkx(seed):
    source = nx.karate_club_graph()
    nodes = np.random.default_rng(seed).choice(34, 15, replace=False)
    subgraph, expected = gh.as_graph(source).subgraph(nodes), source.subgraph(nodes.tolist())
    assert subgraph.nodes.tolist() == sorted(expected)
    assert set(subgraph.edges.itertuples(index=False, name=None)) == {
        (min(a, b), max(a, b), weight) for a, b, weight in expected.edges(data="weight")
    }
    assert subgraph.attributes["club"].tolist() == [source.nodes[n]["club"] for n in sorted(nodes)]
    assert subgraph.reading["edges"] == expected.number_of_edges()


def test_views_and_their_observed_nodes_are_kept():
    views = {"x": nx.path_graph("abc"), "y": nx.path_graph("cde"), "z": nx.path_graph("ae")}
    subgraph = gh.as_graph(views).subgraph(["d", "c", "b", "b"])
    assert subgraph.views == ("x", "y", "z")
    assert subgraph.edges.to_numpy().tolist() == [["b", "c", "x"], ["c", "d", "y"]]
    assert [subgraph.nodes[rows].tolist() for rows in subgraph.covered] == [
        ["b", "c"],
        ["c", "d"],
        [],
    ]


def test_community_is_selected_by_mask_or_by_set_in_a_bipartite_graph():
    edges = pd.DataFrame({"user": [1, 1, 2, 2], "item": [2, 3, 1, 4]})
    result = gh.louvain(graph := gh.as_graph(edges, bipartite=True))
    for nodes in (result.labels == 0, result.to_sets()[0]):
        subgraph = graph.subgraph(nodes)
        assert (subgraph.n_nodes, subgraph.n_edges) == (3, 2)
        assert subgraph.sides.tolist() == ["user", "item", "item"]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (["a", "q"], "contains 'q'"),
        ([], "selects no node"),
        ("ab", "collection of node ids"),
        ([True], "each of the 2 nodes"),
    ],
)
def test_invalid_nodes_are_rejected(nodes, message):
    with pytest.raises(gh.InputError, match=message):
        gh.as_graph([("a", "b")]).subgraph(nodes)
