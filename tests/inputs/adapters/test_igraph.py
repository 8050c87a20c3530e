import pytest

import gpu_hicode as gh

igraph = pytest.importorskip("igraph")


@pytest.mark.parametrize("mode", ["undirected", "directed"])
def test_igraph_produces_same_graph(mode, matrix, assert_same_graph):
    assert_same_graph(igraph.Graph.Weighted_Adjacency(matrix.toarray(), mode=mode))


@pytest.mark.parametrize(("names", "nodes"), [("cab", ["c", "a", "b"]), ("aab", [0, 1, 2])])
def test_unique_vertex_names_become_ids(names, nodes):
    graph = igraph.Graph([(0, 1), (1, 2)], vertex_attrs={"name": list(names)})
    assert gh.as_graph(graph).nodes.tolist() == nodes


def test_annotation_replaces_previous_one(two_layers):
    graph = igraph.Graph.Famous("Zachary")
    two_layers(graph).annotate(graph)
    result = gh.louvain(graph)
    result.annotate(graph)
    assert graph.vs.attributes() == ["hicode_community"]
    assert graph.modularity(graph.vs["hicode_community"]) == pytest.approx(result.modularity)
