"""Reading and alignment of node tables."""

import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.cli import main
from gpu_hicode.inputs.nodes import align_node_table, read_node_table
from gpu_hicode.inputs.partitions import as_partitions
from tests.inputs.support import BARBELL_EDGES

GRAPH = gh.as_graph([("a", "b"), ("b", "c"), ("c", "d")])


@pytest.mark.parametrize(
    "text",
    [
        "node,year\nd,2008\na,2007\nb,\n",
        "Class list\n\nyear;Id\n2008;d\n2007; a\n;\nNA;b\n",
        ",who,year\n0,d,2008.0\n1,a,2007.0\n2,b,\n",
        "# node year\nd 2008\na 2007\nb\n",
        "student\tyear\nd\t2008\na\t2007\nb\t\n",
    ],
)
def test_node_table_is_aligned_by_id_with_missing_values(write_file, text):
    assert align_node_table(GRAPH, write_file(text))["year"].tolist() == [2007, pd.NA, pd.NA, 2008]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("3\n1\n2\n", [3, 1, 2]),
        ("node\n3\n1\n", [3, 1]),
        ("3 x\n1 y\n", [3, 1]),
        ("name\nMary Jo\nAnn\nVan Dyke\n", ["Mary Jo", "Ann", "Van Dyke"]),
        ("id,x\n007,1\n7,2\n", ["007", "7"]),
    ],
)
def test_node_table_header_is_detected(write_file, text, ids):
    assert read_node_table(write_file(text)).index.tolist() == ids


def test_node_table_adds_isolated_nodes_and_attributes(write_file):
    graph = gh.as_graph(BARBELL_EDGES, nodes=write_file("id,dorm\n9,x\n5,y\n"))
    assert graph.nodes.tolist() == [9, 5, 0, 1, 2, 3, 4]
    assert graph.attributes["dorm"].dropna().to_dict() == {0: "x", 1: "y"}
    assert graph.reading["unlisted_nodes"] == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [("id,x\np,1\nq,2\n", "match none"), ("id,x\na,1\na,2\n", "more than once")],
)
def test_node_table_with_unknown_or_duplicate_ids_raises(write_file, text, message):
    with pytest.raises(gh.InputError, match=message):
        align_node_table(GRAPH, write_file(text))


def test_id_column_takes_precedence_over_default_index():
    table = pd.DataFrame({"student": [5, 4, 3, 2, 1, 0], "year": [9, 9, 9, 7, 7, 7]})
    assert align_node_table(gh.as_graph(BARBELL_EDGES), table)["year"].tolist() == [
        7,
        7,
        7,
        9,
        9,
        9,
    ]


def test_side_column_disambiguates_equal_ids():
    graph = gh.as_graph([(1, 1)], bipartite=True)
    table = pd.DataFrame({"node": [1, 1], "side": ["target", "source"], "x": [8, 9]})
    assert align_node_table(graph, table).to_dict("list") == {"x": [9, 8]}


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
@pytest.mark.parametrize("columns", [["Code", "Name"], ["Name", "Code"], ["id", "Name", "Code"]])
def test_id_column_is_the_one_that_matches_the_graph(tmp_path, kind, columns):
    table = pd.DataFrame(
        {"id": [1, 2, 3], "Name": ["Namibia", "Zambia", "Fiji"], "Code": ["NA", "ZM", "FJ"]}
    )[columns]
    if kind != "frame":
        getattr(table, f"to_{kind}")(tmp_path / "nodes", index=False)
        table = tmp_path / "nodes"
    for options in ({}, {"node_column": "code"}):
        graph = gh.as_graph([("ZM", "NA")], nodes=table, **options)
        assert graph.nodes.tolist() == ["NA", "ZM", "FJ"]
        assert graph.attributes["Name"].tolist() == ["Namibia", "Zambia", "Fiji"]
    aligned = align_node_table(gh.as_graph([("ZM", "NA")]), table)
    assert aligned["Name"].tolist() == ["Namibia", "Zambia"]


def test_integer_attribute_does_not_replace_matching_ids(write_file):
    graph = gh.as_graph([(1, 2), (2, 3)], nodes=write_file("id,rank\n1,3\n2,1\n9,2\n"))
    assert graph.nodes.tolist() == [1, 2, 9, 3]


@pytest.mark.parametrize(
    ("edges", "text"),
    [
        ([("a", "b")], "name,sales\na,1\nb,2\nTotal,3\n"),
        ([("a", "b")], "name,sales\na,1\nNULL,4\nb,2\n"),
        ([("a", "b")], "```\nname,sales\na,1\nb,2\n```\n"),
        ([(1, 2)], "id,sales\n1,1\n2,2\nGesamt,3\n"),
    ],
)
def test_summary_row_is_rejected_in_the_name_of_the_node_table(write_file, edges, text):
    edge_file = write_file(pd.DataFrame(edges, columns=["from", "to"]).to_csv(index=False))
    with pytest.raises(gh.InputError, match=r"nodes\.csv: .*a total or a note") as error_info:
        gh.read_graph(edge_file, nodes=write_file(text, "nodes.csv"))
    assert "edges.csv" not in str(error_info.value)


def test_node_named_total_is_kept_if_it_has_edges(write_file):
    graph = gh.as_graph([("BP", "Total")], nodes=write_file("name,sales\nBP,1\nTotal,3\n"))
    assert graph.attributes["sales"].tolist() == [1, 3]


def test_partition_may_name_node_attributes():
    table = pd.DataFrame({"node": range(6), "Region": list("nnnsss"), "year": [8, 9] * 3})
    graph = gh.as_graph(BARBELL_EDGES, nodes=table)
    expected = [[0, 0, 0, 1, 1, 1], [0, 1] * 3]
    assert as_partitions(["region", "year"], graph).tolist() == expected
    by_name, by_labels = (gh.find_layers(graph, known=known) for known in ("region", expected[0]))
    assert by_name.labels.tolist() == by_labels.labels.tolist()
    assert gh.louvain(graph, initial="region").labels.tolist() == expected[0]
    with pytest.raises(gh.InputError, match=r"neither a node column nor a file.*'Region', 'year'"):
        gh.find_layers(graph, known="country")


def test_node_column_flag_names_the_ids(write_file, capsys):
    edges = write_file("from,to\na,b\n")
    nodes = write_file("first,second\na,b\nb,a\nc,z\n", "nodes.csv")
    assert main(["inspect", str(edges), "--nodes", str(nodes), "--node-column", "second"]) == 0
    assert "3 nodes" in "".join(capsys.readouterr())
    assert main(["inspect", str(edges), "--nodes", str(nodes), "--node-column", "third"]) != 0
    assert "no column 'third'" in capsys.readouterr().err
