"""Pajek networks and projects, and Infomap's multilayer files."""

import pytest

import gpu_hicode as gh
from tests.inputs.support import get_edge_weights

VERTICES = '*Vertices 4\n1 "1"\n2 "2"\n3 "3"\n4 "4"\n'
PATH_EDGES = {(1, 2): 1, (2, 3): 5, (3, 4): 1}
LAYERED_EDGES = {(1, 2, "1"): 1, (2, 3, "1"): 5, (3, 4, "2"): 1}
COUPLINGS = "edges from a node to itself in another layer"


@pytest.mark.parametrize("vertices", [VERTICES, "*Vertices 4\n", "*vertices\n", ""])
@pytest.mark.parametrize(
    ("sections", "edges", "ignored"),
    [
        ("*Intra\n1 1 2 1\n1 2 3 5\n2 3 4 1\n", LAYERED_EDGES, []),
        ("*Intra\n1 1 2\n1 2 3 5\n2 3 4\n*Inter\n1 3 2 0.4\n", LAYERED_EDGES, [COUPLINGS]),
        ("*Multilayer\n1 1 1 2 1\n1 2 1 3 5\n2 3 2 4 1\n", LAYERED_EDGES, []),
        ("*Multiplex\n1 1 1 2\n1 2 1 3 5\n1 3 2 3 9\n2 3 2 4\n", LAYERED_EDGES, [COUPLINGS]),
        ("*Arcs\n1: 1 2\n1:2 3 5\n2 : 3 4\n", LAYERED_EDGES, []),
        ("*Arcs :1\n1 2\n2: 3 4\n2 3 5\n", LAYERED_EDGES, []),
        ("*Arcs :1\n2 3 5\n*Edgeslist\n1: 1 2\n2: 3 4\n", LAYERED_EDGES, []),
        ("*Links\n1 2\n2 3 5\n3 4\n", PATH_EDGES, []),
        ("# c\n*Links 3 # c\n# from to\n1 2 # c\n% c\n2 3 5\n\n3 4", PATH_EDGES, []),
        ("*Edges\n1 2\n*Description\ntext\n*Arcs\n2 3 5\n3 4\n", PATH_EDGES, ["*Description"]),
        ('*Edges\n1 2 c Red\n2 3 5 l "a b"\n3 4\n', PATH_EDGES, ["edge parameters"]),
        ("*Bipartite 3\n1 2\n2 3 5\n3 4\n", PATH_EDGES, ["node types of *Bipartite"]),
    ],
)
def test_every_section_is_used_or_reported(read_content, vertices, sections, edges, ignored):
    graph = read_content(vertices + sections, "network.txt")
    assert graph.nodes.tolist() == [1, 2, 3, 4]
    assert (get_edge_weights(graph), graph.reading["ignored"]) == (edges, ignored)


def test_relation_names_apply_to_prefixed_lines(read_content):
    graph = read_content('*Vertices 3\n*Arcs :2 "likes"\n*Arcs :1 "knows"\n*Arcs\n1: 1 2\n2: 2 3\n')
    assert get_edge_weights(graph) == {(1, 2, "knows"): 1, (2, 3, "likes"): 1}


@pytest.mark.parametrize("count", ["", "3"])
@pytest.mark.parametrize("numbers", [(1, 2, 3), (0, 1, 2), (10, 20, 70)])
def test_vertex_numbers_may_be_arbitrary(read_content, count, numbers):
    text = '*Vertices {3}\n{0} "a b"\n{1} c 0.5 0.5\n{2} d\n*Links\n{0} {2}\n'
    graph = read_content(text.format(*numbers, count))
    assert (graph.nodes.tolist(), get_edge_weights(graph)) == (["a b", "c", "d"], {("a b", "d"): 1})
    assert graph.reading["ignored"] == ["vertex parameters"]


def test_duplicate_labels_become_an_attribute(read_content):
    graph = read_content('*Vertices 2\n1 "a"\n2 "a"\n*Edges\n1 2\n')
    assert (graph.nodes.tolist(), graph.attributes.label.tolist()) == ([1, 2], ["a", "a"])


def test_project_partitions_and_vectors_become_attributes(read_content):
    graph = read_content(
        "*partition team\n*vertices 2\n7\n8\n*network n\n*vertices 2\n*edges\n1 2\n"
        "*Vector age\n*Vertices 2\n0.5\n2\n*Vector other\n*Vertices 1\n3\n*Cluster c\n1\n"
    )
    assert graph.attributes.to_dict("list") == {"team": [7, 8], "age": [0.5, 2]}
    assert (graph.n_edges, graph.reading["ignored"]) == (1, ["*Vector other", "*Cluster c"])


def test_project_with_several_networks_requires_sheet(read_content):
    text = "*Network a\n*Vertices 2\n*Edges\n1 2\n*Network b\n*Vertices 3\n*Edges\n2 3\n"
    with pytest.raises(gh.InputError, match=r"'a', 'b'.*--sheet a"):
        read_content(text)
    assert get_edge_weights(read_content(text, sheet="a")) == {(1, 2): 1}
    graph = read_content(text, sheet="b")
    assert (get_edge_weights(graph), graph.reading["ignored"]) == ({(2, 3): 1}, ["*Network a"])


@pytest.mark.parametrize(
    "text", ["*Multilayer\n1 1 1 2\n1 2 2 3\n", "#TYPE multilayer\n#EDGES\n1,x,2,x\n2,x,3,y\n"]
)
def test_interlayer_edges_require_merging_the_layers(read_content, text):
    with pytest.raises(gh.InputError, match=r"1 edge between different nodes.*--view none"):
        read_content(text)
    assert get_edge_weights(read_content(text, view="none")) == {(1, 2): 1, (2, 3): 1}


@pytest.mark.parametrize("weight", ["NA", "NA c Red", "heavy"])
def test_invalid_weight_requires_ignoring_weights(read_content, weight):
    text = f"*Edges\n1 2 {weight}\n2 3 5\n"
    with pytest.raises(gh.InputError, match="--weight none"):
        read_content(text)
    assert get_edge_weights(read_content(text, weight="none")) == {(1, 2): 1, (2, 3): 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("*Vertices 2\n*Hyperedges\n1 2\n", r"\*Hyperedges is not supported"),
        ("*Vertices 2\n*States\n1 1\n2 1\n*Links\n1 2\n", r"\*States is not supported"),
        ("*Vertices 3\n*Edges\n1 2\n3\n", "'3' lacks its target"),
        ("*Intra\n1 2\n", "'1 2' lacks its target"),
        ("*Vertices 3\n*Edges\n1 4\n", "declares 3 nodes"),
        ("*Vertices 3\n1 a\n1 2\n", r"'1 2' under \*Vertices"),
        ("*Vertices 2\n*Edges\n1 2\n*Vertices 3\n*Edges\n1 3\n", r"two \*Vertices"),
        ("*Network n\n1 2\n", r"rows follow \*Network"),
        ("*Vertices 2\n*Matrix\n0 1\n1\n", r"fix the section \*Matrix"),
        ("1 2\n*Edges\n2 3\n", "begins with '1 2'"),
    ],
)
def test_malformed_file_error_names_cause(read_content, text, cause):
    with pytest.raises(gh.InputError, match=cause):
        read_content(text, format="pajek")
