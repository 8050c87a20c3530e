"""METIS, SIF, adjacency lists and mpx: every line is used, reported or rejected."""

import pytest

import gpu_hicode as gh
from tests.inputs.support import get_edge_weights

PATH_EDGES = {("a", "b"): 1, ("b", "c"): 1}


@pytest.mark.parametrize(
    ("name", "text", "ignored"),
    [
        ("a.sif", "source interaction target\na pp b\nb pp c\n", ["header line"]),
        ("a.sif", "a pp b\t\nb pp c\t\n", []),
        ("a.adjlist", "a b # first\nb c\n", []),
        ("a.mpx", "#ACTORS\na,30\n#EDGES\na,b,x\nb,c,x\n", ["undeclared values in #ACTORS"]),
        ("a.mpx", "#VERTICES\na,x\n#EDGES\na,b,x\nb,c,x\n", ["layers and values in #VERTICES"]),
        ("a.mpx", "#EDGE ATTRIBUTES\nview,STRING\n#EDGES\na,b,x,p\nb,c,x,q\n", ["view"]),
    ],
)
def test_unused_parts_are_reported(read_content, name, text, ignored):
    graph = read_content(text, name)
    assert {edge[:2]: weight for edge, weight in get_edge_weights(graph).items()} == PATH_EDGES
    assert (graph.n_nodes, graph.n_views, graph.reading["ignored"]) == (3, 1, ignored)


def test_metis_node_weights_are_reported(read_content):
    graph = read_content("2 1 110\n7 8 2\n7 8 1\n", "a.metis")
    assert (graph.n_edges, graph.reading["ignored"]) == (1, ["node sizes", "node weights"])


@pytest.mark.parametrize(
    ("name", "text", "options", "edges"),
    [
        ("a.metis", "1 2\n2 3\n3 4\n", {}, {(1, 2): 1, (2, 3): 1, (3, 4): 1}),
        ("a.metis", "a b\nb c\n", {}, PATH_EDGES),
        ("a.sif", "a b\nb c\n", {}, PATH_EDGES),
        (
            "a.sif",
            "a pp b 2\nb pd c 3\n",
            {"source": 1, "target": 3, "weight": 4, "view": 2},
            {("a", "b", "pp"): 2, ("b", "c", "pd"): 3},
        ),
        (
            "a.adjlist",
            "1 2 0.5\n2 3 4\n",
            {"source": 1, "target": 2, "weight": 3},
            {(1, 2): 0.5, (2, 3): 4},
        ),
    ],
)
def test_edge_list_with_another_suffix_is_read_by_the_remedy(
    read_content, name, text, options, edges
):
    flags = "".join(f" --{option} {value}" for option, value in options.items())
    with pytest.raises(gh.InputError, match=rf"\(--format edges{flags}\)"):
        read_content(text, name)
    assert get_edge_weights(read_content(text, name, format="edges", **options)) == edges


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.metis", "3 2 1\n2\n1 5 3 1\n2 1 7\n", "header declares"),
        ("a.metis", "3 2 1\n2\n1 5 3 1\n2 1\n", "a neighbour has none"),
        ("a.sif", "a,pp,b\nb,pp,c\n", "'a,pp,b' is not a node id"),
        ("a.sif", "a\tpp\tb\nb pp c\n", "'b pp c' is not a node id"),
        ("a.adjlist", "a;b\nb;c\n", "'a;b' is not a node id"),
        ("a.adjlist", "1: 2 3\n2: 1\n", "'1:' is not a node id"),
        ("a.adjlist", "1 2,3\n", "'2,3' is not a node id"),
        ("a.adjlist", "1 2 {}\n", "'{}' is not a node id"),
        ("a.adjlist", "0 1\n1 {}\n1 0\n", "'{}' is not a node id"),
        ("a.mpx", "#EDGES\na,b,x\n# more\nb,c,x\n", "'# more' is not a section"),
        ("a.mpx", "#TYPE multiplex\na,b,x\n", "put #EDGES above"),
        ("a.mpx", "#EDGES\na,b,x,5\n", "undeclared value"),
        ("a.mpx", "#EDGES\na,,x\n", "lacks an actor or a layer"),
    ],
)
def test_malformed_file_error_names_cause(read_content, name, text, cause):
    with pytest.raises(gh.InputError, match=cause):
        read_content(text, name)
