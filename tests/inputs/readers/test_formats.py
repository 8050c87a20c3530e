"""Graph file formats, as written by libraries and as found in public data sets."""

import csv

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import gpu_hicode as gh
from tests.inputs.support import (
    BARBELL_EDGES,
    NODE_NAMES,
    WEIGHTED_EDGES,
    WEIGHTS,
    get_edge_weights,
)

FRAME = pd.DataFrame(BARBELL_EDGES, columns=["source", "target"]).assign(weight=WEIGHTS)
UPPER_TRIANGLE = scipy.sparse.coo_array((WEIGHTS, np.array(BARBELL_EDGES).T), shape=(7, 7))
MATRIX = (UPPER_TRIANGLE + UPPER_TRIANGLE.T).tocsc()

REQUIRED_OPTIONS = {
    "out.soc-sign-bitcoinalpha": ("773 negative weights.*--weight none", {"weight": "none"}),
    "CKM-Physicians-Innovation_multiplex.edges": (
        "--source 2 --target 3 --view 1",
        {"source": 2, "target": 3, "view": 1},
    ),
}


def test_public_files_match_expected_counts(data):
    with (data / "files" / "EXPECTED.tsv").open() as table:
        expected = list(csv.DictReader(table, delimiter="\t"))
    assert expected
    for row in expected:
        path = data / "files" / row["file"]
        message, options = REQUIRED_OPTIONS.get(row["file"], (None, {}))
        if message:
            with pytest.raises(gh.InputError, match=message):
                gh.read_graph(path)
        graph = gh.read_graph(path, **options)
        counts = [int(row[name]) for name in ("nodes", "undirected_edges", "views")]
        assert [graph.n_nodes, graph.n_edges, graph.n_views] == counts, path
        assert graph.weighted == (row["weighted"].startswith("yes") and not options), path


@pytest.mark.parametrize("writer", ["graphml", "gexf", "gml", "pajek"])
def test_networkx_files_keep_order_weights_and_isolated_nodes(tmp_path, writer):
    nx = pytest.importorskip("networkx")
    order = ["Zed Alone", *NODE_NAMES]
    graph = nx.empty_graph(order)
    graph.add_weighted_edges_from(
        (NODE_NAMES[a], NODE_NAMES[b], w) for (a, b), w in WEIGHTED_EDGES.items()
    )
    getattr(nx, f"write_{writer}")(graph, tmp_path / "graph")
    actual = gh.read_graph(tmp_path / "graph")
    assert actual.nodes.tolist() == order
    assert get_edge_weights(actual) == {(a, b): w for a, b, w in graph.edges(data="weight")}


@pytest.mark.parametrize("writer", ["graphml", "gexf", "gml"])
def test_attributes_become_views_and_node_attributes(tmp_path, writer):
    nx = pytest.importorskip("networkx")
    graph = nx.MultiGraph([(0, 1, {"view": "a", "cost": 2}), (0, 1, {"view": "b", "cost": 3})])
    graph.nodes[1]["year"] = 2008
    getattr(nx, f"write_{writer}")(graph, tmp_path / "graph")
    actual = gh.read_graph(tmp_path / "graph", weight="cost")
    assert get_edge_weights(actual) == {(0, 1, "a"): 2, (0, 1, "b"): 3}
    assert actual.attributes["year"].tolist() == [pd.NA, 2008]


def test_gml_accepts_duplicate_edges_and_exponents(read_content):
    edge = "edge [\n source 1\n target 2\n value 1e-5\n]\n"
    text = f'Creator "me"\ngraph\n[\nnode [ id 1 ]\nnode [ id 2 ]\n{edge}{edge}]\n'
    assert get_edge_weights(read_content(text, "old.gml")) == {(1, 2): 2e-5}


def test_gml_skips_comments_lists_and_nested_keys(read_content):
    text = """# drawn by hand
        graph [ label "node [ id 9 ]"
          node [ id 1 label "R&amp;D&copy #1" graphics [ id 5 node [ id 6 ] ] tag 1 tag 2 ]
          node [ id 2 label "Zo&#235;
            [b]" year 2008 ]  # the last ]
          edge[source 02 target +1 weight 1.E-03 graphics[weight 7]]]"""
    graph = read_content(text, "a.gml")
    assert get_edge_weights(graph) == {("R&D&copy #1", "Zoë [b]"): 0.001}
    assert graph.attributes.columns.tolist() == ["year"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("graph [\nnode [ id 1 ]\nnode [ id", "line 3"),
        ("graph [\nnode [ id 1 ]", "is complete"),
        ("graph [ node [ id 1 ] ]\n]", "line 2"),
        ('graph [\nnode [ id 1 label "a ] ]', "line 2"),
        ('Creator "me"', "no GML graph"),
        ('graph [ node [ id 1 label "a" ] node [ id 1 label "b" ] ]', "two nodes"),
        ("graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "source and target"),
    ],
)
def test_malformed_gml_error_names_cause(read_content, text, cause):
    with pytest.raises(gh.InputError, match=cause):
        read_content(text, "a.gml")


def test_graphml_defaults_fill_missing_weights(read_content):
    text = """<graphml><key id="w" for="edge" attr.name="weight"><default>4</default></key><graph>
        <edge source="a" target="b"/><edge source="b" target="c"><data key="w">2</data></edge>
        </graph></graphml>"""
    assert get_edge_weights(read_content(text)) == {("a", "b"): 4, ("b", "c"): 2}


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.parquet", FRAME.assign(nested=[[1]] * 7).to_parquet),
        ("unnamed", FRAME.to_parquet),
        ("a.feather", FRAME.to_feather),
        ("a.npz", lambda path: scipy.sparse.save_npz(path, MATRIX)),
        ("a.npz", lambda path: np.savez(path, MATRIX.toarray())),
        ("a.npy", lambda path: np.save(path, FRAME.to_numpy())),
        ("a.mat", lambda path: scipy.io.savemat(path, {"A": MATRIX, "ages": np.ones((7, 2))})),
        ("a.mat", lambda path: scipy.io.savemat(path, {"Problem": {"A": MATRIX, "id": 3}})),
    ],
)
def test_binary_formats_produce_same_graph(tmp_path, name, write):
    write(tmp_path / name)
    assert get_edge_weights(gh.read_graph(tmp_path / name)) == WEIGHTED_EDGES


@pytest.mark.parametrize(
    "ids", [["007", "7", "NA", "a b", "x", "é"], [-5, 0, 9, 2**53, 2**53 + 1, 2**62]]
)
def test_parquet_keeps_ids(tmp_path, ids):
    pd.DataFrame([(ids[a], ids[b]) for a, b in BARBELL_EDGES]).to_parquet(tmp_path / "a.parquet")
    assert gh.read_graph(tmp_path / "a.parquet").nodes.tolist() == ids


def test_partitioned_parquet_directory_is_one_input(tmp_path):
    FRAME.assign(view=list("aabbbba")).to_parquet(tmp_path, partition_cols=["view"])
    (tmp_path / "_SUCCESS").touch()
    expected = {
        (*e, view): w for (e, w), view in zip(WEIGHTED_EDGES.items(), "aabbbba", strict=True)
    }
    assert get_edge_weights(gh.read_graph(tmp_path)) == expected


def test_workbook_edge_sheet_is_selected_by_name(tmp_path):
    pytest.importorskip("python_calamine")
    pytest.importorskip("openpyxl")
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"id": range(8), "age": 30}).to_excel(book, sheet_name="Nodes", index=False)
        FRAME.to_excel(book, sheet_name="Edges", startrow=2, startcol=1)
    graph = gh.read_graph(path, nodes=path)
    assert (get_edge_weights(graph), graph.n_nodes) == (WEIGHTED_EDGES, 8)
    with pytest.raises(gh.InputError, match="'Nodes', 'Edges'"):
        gh.read_graph(path, sheet="Links")


def test_facebook100_attributes_are_named_and_zero_is_missing(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"A": MATRIX, "local_info": np.eye(7, dtype=int) * 9})
    assert gh.read_graph(tmp_path / "a.mat").attributes["dorm"].dropna().to_dict() == {4: 9}


@pytest.mark.parametrize("matrix", [UPPER_TRIANGLE, MATRIX, MATRIX.toarray()])
def test_matrix_market_ids_are_one_based(tmp_path, matrix):
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix)
    graph = gh.read_graph(tmp_path / "a.mtx")
    assert graph.nodes.tolist() == list(range(1, 8))
    assert get_edge_weights(graph) == {(a + 1, b + 1): w for (a, b), w in WEIGHTED_EDGES.items()}


@pytest.mark.parametrize("size", ["", "3 3 9\n"])
def test_matrix_market_with_invalid_size_line_can_be_read_as_edges(read_content, size):
    text = f"%MatrixMarket matrix coordinate pattern symmetric\n{size}2 1\n3 1\n"
    with pytest.raises(gh.InputError, match=r"size line.*--format edges"):
        read_content(text)
    assert set(get_edge_weights(read_content(text, format="edges"))) == {(1, 2), (1, 3)}


PATH_EDGES = {(1, 2): 1, (2, 3): 1}
WEIGHTED_PATH_EDGES = {(1, 2): 5, (2, 3): 1}


@pytest.mark.parametrize(
    ("name", "text", "edges"),
    [
        ("a.graph", "% c\n4 2\n2\n1 3\n2\n\n", PATH_EDGES),
        ("a.graph", "4 2 011 2\n9 9 2 5\n9 9 1 5 3 1\n9 9 2 1\n9 9\n", WEIGHTED_PATH_EDGES),
        ("a.graph", "4\n1 2 5\n2 3 1\n4 4 1\n", WEIGHTED_PATH_EDGES),
        ("a.graph", "1 2\n2 3\n4 4\n", PATH_EDGES),
        (
            "a.net",
            "*Network n\n*Vertices 4\n*Arcs\n1 2 5 c Blue\n*Edges\n2 3 c Red\n",
            WEIGHTED_PATH_EDGES,
        ),
        ("a.net", "*vertices 4\n*edgeslist\n2 1 3\n", PATH_EDGES),
        (
            "a.net",
            "*Vertices 4\n*Matrix\n0 5 0 0\n5 0 1 0\n0 1 0 0\n0 0 0 0\n",
            WEIGHTED_PATH_EDGES,
        ),
        (
            "a.net",
            '*Vertices 4\n*Arcs :1 "x"\n1 2\n*Arcs :2 "y"\n2 3\n',
            {(1, 2, "x"): 1, (2, 3, "y"): 1},
        ),
        ("a.sif", "2 pp 1 3\n4\n", PATH_EDGES),
        ("a.sif", "1\tbinds to\t2\n2\tpd\t3\n4\n", {(1, 2, "binds to"): 1, (2, 3, "pd"): 1}),
        ("a.adjlist", "# made\n1 2\n2 3\n3\n4\n", PATH_EDGES),
        (
            "a.mpx",
            "#TYPE\nmultiplex\n#LAYERS\ny,UNDIRECTED\nx,DIRECTED\n"
            "#EDGE ATTRIBUTES\nx,weight,NUMERIC\n"
            "#ACTORS\n1\n2\n3\n4\n-- a comment\n#EDGES\n1,2,x,5\n2,3,y\n",
            {(1, 2, "x"): 5, (2, 3, "y"): 1},
        ),
    ],
)
def test_text_format_variants_are_parsed(read_content, name, text, edges):
    graph = read_content(text, name)
    assert graph.nodes.tolist() == [1, 2, 3, 4]
    assert get_edge_weights(graph) == edges


def test_regular_metis_graph_is_not_read_as_edge_list(read_content):
    assert read_content("4 6\n2 3 4\n1 3 4\n1 2 4\n1 2 3\n", "a.graph").n_edges == 6


def test_truncated_metis_file_raises(read_content):
    with pytest.raises(gh.InputError, match="header declares 4 nodes and 3 edges"):
        read_content("4 3\n2\n1 3 4\n", "a.graph")
