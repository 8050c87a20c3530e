"""Extended edge lists, stray rows, optional weights, R matrices, directories and workbooks."""

import gzip
import io

import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.core import limits
from gpu_hicode.inputs import describe
from tests.inputs.support import NAMED_EDGES, WEIGHTED_EDGES, format_edge_lines, get_edge_weights

TRIANGLE = "1,2\n2,3\n3,1\n"
NAMED_ROWS = "source,target\n" + format_edge_lines("{a},{b}", NAMED_EDGES)


@pytest.mark.parametrize(
    "header",
    [
        ":START_ID(Member),part,:END_ID(Band)",
        "from_member,part,to_band",
        "source_gene,effect,target_disease",
    ],
)
def test_endpoint_names_may_differ_in_node_type(read_content, header):
    graph = read_content(f"{header}\n1,bass,71\n")
    assert get_edge_weights(graph) == {(1, 71): 1}
    assert graph.reading["ignored"] == [header.split(",")[1]]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("layer_from,node_from,layer_to,node_to,weight", "{0},{1},{2},{3},{4}"),
        ("source,target,source_layer,target_layer,weight", "{1},{3},{0},{2},{4}"),
        ("node.from,layer.from,node.to,layer.to,weight", "{1},{0},{3},{2},{4}"),
        ("layer1,node1,layer2,node2,weight", "{0},{1},{2},{3},{4}"),
        ("node,layer,node,layer,weight", "{1},{0},{3},{2},{4}"),
    ],
)
def test_extended_edge_list_has_one_view_per_layer(read_content, tmp_path, header, row):
    rows = [("wet", "a", "wet", "b", 2), ("dry", "a", "dry", "b", 5), ("wet", "a", "dry", "a", 1)]
    text = "\n".join([header, *(row.format(*cells) for cells in rows)])
    frame = pd.read_csv(io.StringIO(text))
    frame.to_parquet(tmp_path / "edges.parquet")
    for graph in (read_content(text), *map(gh.as_graph, (frame, tmp_path / "edges.parquet"))):
        assert get_edge_weights(graph) == {("a", "b", "wet"): 2, ("a", "b", "dry"): 5}
        assert (graph.reading["self_loops"], graph.reading["ignored"]) == (1, [])


@pytest.mark.parametrize(
    ("text", "stray_id"),
    [
        *((f"{NAMED_ROWS}Ann,{null}\nBob,Fay\n", null) for null in ("NULL", "None", "nan", "N/A")),
        (TRIANGLE + "Exported by X, 2024\n", "Exported by X"),
        ("u,v\n" + TRIANGLE + "Source,the survey\n", "Source"),
        (TRIANGLE * 30 + "unknown,2\n" + TRIANGLE * 30, "unknown"),
        (TRIANGLE + "2024-05-03,2\n", "2024-05-03"),
        (NAMED_ROWS + "Total,7\n", "Total"),
    ],
)
def test_stray_id_is_rejected_unless_a_node_table_lists_it(
    read_content, write_file, text, stray_id
):
    with pytest.raises(gh.InputError, match=rf"the id '{stray_id}'.* node table"):
        read_content(text)
    nodes = write_file(f"node\n{stray_id}\nthe survey\n", "nodes.csv")
    assert stray_id in read_content(text, nodes=nodes).nodes


@pytest.mark.parametrize("names", ["source_db,target_type", "start_pos,end_coord"])
def test_later_columns_with_direction_words_are_not_endpoints(read_content, names):
    graph = read_content(f"gene,protein,{names}\ng1,p1,x,y\ng2,p1,x,z\n")
    assert get_edge_weights(graph) == {("g1", "p1"): 1, ("g2", "p1"): 1}


def test_na_among_strings_is_a_node(read_content):
    assert read_content("u,v\nNA,ZA\nZA,BW\n").nodes.tolist() == ["BW", "NA", "ZA"]


@pytest.mark.parametrize(
    "text",
    [
        '"Ann\tBob\nBob\tCy\nCy"\tDee\n',
        'from,to\nAnn,Bob\nBob,"Cy\nCy,Dee"\n',
        'from,to,note\nAnn,Bob,"tall\nBob,Cy,x\nCy,Dee,6 ft 2"\n',
    ],
)
def test_quotation_marks_that_span_rows_are_rejected(read_content, text):
    with pytest.raises(gh.InputError, match="remove both quotation marks"):
        read_content(text)
    assert read_content(text.replace('"', ""), header=text.startswith("from")).n_edges == 3


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n1 3\n3 4 0.8\n",
        "3 4 0.8\n1 2\n1 3\n",
        "1,2\n3,4,0.8\n1,3\n",
        "source\ttarget\tweight\n1\t2\n1\t3\n3\t4\t0.8\n",
    ],
)
def test_omitted_weight_is_one(read_content, text):
    graph = read_content(text)
    assert get_edge_weights(graph) == {(1, 2): 1, (1, 3): 1, (3, 4): 0.8}
    assert "2 missing weights read as 1" in describe(graph.reading)


def test_weight_in_an_unsampled_row_is_read(read_content):
    rows = [f"{node} {node + 1}\n" for node in range(20_000)]
    rows[10_001] = "10001 10002 0.5\n"
    weights = get_edge_weights(read_content("".join(rows)))
    assert (weights[10001, 10002], sum(weights.values())) == (0.5, 19_999.5)


def test_attribute_dicts_follow_the_rule_for_names(read_content):
    text = "a b {'value': 2, 'layer': 'at work', 'km': 7}\nb c {'layer': 'home'}\n"
    graph = read_content(text)
    assert get_edge_weights(graph) == {("a", "b", "at work"): 2, ("b", "c", "home"): 1}
    assert graph.reading["ignored"] == ["km"]
    graph = read_content(text, weight="km", view="none")
    assert get_edge_weights(graph) == {("a", "b"): 7, ("b", "c"): 1}


@pytest.mark.parametrize("options", [{}, {"format": "adjacency"}])
@pytest.mark.parametrize("corner", ['"",', ""])
@pytest.mark.parametrize(
    ("ids", "header"),
    [(["c-1", "c-2", "c 3"], "c.1,c.2,c.3"), ([7, 8, 9], "X7,X8,X9")],
)
def test_matrix_with_column_names_changed_by_r(read_content, ids, header, corner, options):
    a, b, c = ids
    text = f"{corner}{header}\n{a},0,2,0\n{b},2,0,3\n{c},0,3,0\n"
    expected = {(a, b): 2, (b, c): 3}
    assert get_edge_weights(read_content(text, **options)) == expected
    assert get_edge_weights(gh.as_graph(pd.read_csv(io.StringIO(text), index_col=0))) == expected


def write_parts(directory, parts):
    for name, text in {"_SUCCESS": "", ".part-00000.csv.crc": "\0", **parts}.items():
        path = directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


@pytest.mark.parametrize("header", ["", "src,dst,weight\n"])
@pytest.mark.parametrize("name", ["part-0000{}.csv", "part-0000{}-c000.csv.gz", "{}.part"])
def test_directory_of_parts_is_one_graph(tmp_path, header, name):
    rows = format_edge_lines("{a},{b},{w}").splitlines()
    chunks = [rows[:3], [], rows[3:]]
    write_parts(tmp_path, {name.format(i): header + "\n".join(c) for i, c in enumerate(chunks)})
    assert get_edge_weights(gh.read_graph(tmp_path)) == WEIGHTED_EDGES
    pytest.importorskip("fsspec")
    assert get_edge_weights(gh.read_graph(f"file://{tmp_path}")) == WEIGHTED_EDGES


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"edges.csv": TRIANGLE, "nodes.csv": "1,9\n"}, "not numbered parts"),
        ({"layer=a/part-0.csv": TRIANGLE, "layer=b/part-0.csv": TRIANGLE}, "not numbered parts"),
        ({"part-0.csv": "from,to\na,b\n", "part-1.csv": "to,from\nb,c\n"}, "the same header"),
        ({"part-0.gml": "graph [ ]", "part-1.gml": "graph [ ]"}, "not a table"),
    ],
)
def test_directory_of_unrelated_files_is_rejected(tmp_path, parts, message):
    write_parts(tmp_path, parts)
    with pytest.raises(gh.InputError, match=message):
        gh.read_graph(tmp_path)


@pytest.mark.parametrize("sheet_name", ["Edges", "Sheet1"])
@pytest.mark.parametrize("far_cell", ["XFD1048576", "Z900"])
def test_far_away_cell_in_another_sheet_is_ignored(tmp_path, sheet_name, far_cell):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.title = "Notes"
    book.active["A1"] = book.active[far_cell] = "x"
    sheet = book.create_sheet(sheet_name)
    for (a, b), weight in [(("source", "target"), "weight"), *WEIGHTED_EDGES.items()]:
        sheet.append([a, b, weight])
    book.save(tmp_path / "book.xlsx")
    for options in ({}, {"sheet": sheet_name}):
        graph = gh.read_graph(tmp_path / "book.xlsx", **options)
        assert get_edge_weights(graph) == WEIGHTED_EDGES
        assert graph.reading["ignored"] == ["sheet Notes"]


def test_nested_parquet_column_is_reported_as_ignored(tmp_path):
    pd.DataFrame({"u": [1], "v": [2], "tags": [["a"]]}).to_parquet(tmp_path / "edges.parquet")
    assert gh.read_graph(tmp_path / "edges.parquet").reading["ignored"] == ["tags"]


def test_compressed_rows_beyond_free_memory_are_rejected_before_parsing(read_content, monkeypatch):
    monkeypatch.setattr(limits, "get_free_host_memory", lambda: 2**25)
    with pytest.raises(gh.InputError, match="about 2,000,000 rows would take"):
        read_content(gzip.compress(b"1,2\n" * 2_000_000, 1))


def test_failed_allocation_is_an_input_error():
    class ExhaustedStream(io.BytesIO):
        def read(self, size=-1):
            raise MemoryError

    with pytest.raises(gh.InputError, match="exceeds the free memory"):
        gh.read_graph(ExhaustedStream())
