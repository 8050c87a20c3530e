"""Inference of separators, headers, column roles and adjacency matrices in text tables."""

import pytest

import gpu_hicode as gh
from tests.inputs.support import (
    BARBELL_EDGES,
    NAMED_EDGES,
    UNWEIGHTED_EDGES,
    WEIGHTED_EDGES,
    format_edge_lines,
    get_edge_weights,
)

HEADER = "source,target,weight\n"
CANONICAL_CSV = HEADER + format_edge_lines("{a},{b},{w}")

# Each variant's header and row template.
TABLE_VARIANTS = {
    "tabs": ("source\ttarget\tweight\n", "{a}\t{b}\t{w}"),
    "pipes": ("source|target|weight\n", "{a}|{b}|{w}"),
    "aligned": ("  source   target  weight\n", "  {a}   {b}   {w} "),
    "decimal commas": ("Source;Target;Weight\n", "{a};{b};{c}"),
    "quoted decimal commas": (HEADER, '"{a}","{b}","{c}"'),
    "spaces and decimal commas": ("", "{a} {b} {c}"),
    "semicolons without a header": ("", "{a};{b};{c}"),
    "padding": (" SOURCE , Target , Edge Weight \n", '{a} , "{b}", {w} '),
    "no header": ("", "{a},{b},{w}"),
    "unknown endpoint names": ("p,q,Amount (EUR)\n", "{a},{b},{w}"),
    "titles": ("Friendships\nExported 3 May, 2024\n\n" + HEADER, "{a},{b},{w}"),
    "padded titles": ("Friendships,,\n,,\n" + HEADER, "{a},{b},{w}"),
    "title without a header": ("Friendships of the class of 2024\n", "{a} {b} {w}"),
    "excel separator line": ("sep=;\nsource;target;weight\n", "{a};{b};{w}"),
    "comments": ("# made by hand, twice\n% 7 edges\n" + HEADER, "{a},{b},{w}\n# a, b, c"),
    "inline comments": ("", "{a} {b} {w} # seen twice"),
    "commented header": ("# data\n# weight target source\n", "{w} {b} {a}"),
    "empty rows": ("\n" + HEADER, "\n{a},{b},{w}\n,,\n  "),
    "trailing separators": (HEADER, "{a},{b},{w},"),
    "leading empty column": ("," + HEADER, ",{a},{b},{w}"),
    "pandas index": ("," + HEADER, "{i},{a},{b},{w}"),
    "numbered rows": ("#,p,q,weight\n", "{i},{a},{b},{w}"),
    "R row names": ('"from" "to" "weight"\n', '"{i}" "{a}" "{b}" {w}'),
    "extra columns": ("id,date,weight,to,note,from\n", '{i},2024-05-03,{w},{b},"x,\ny",{a}'),
    "short rows": ("source,target,weight,note\n", "{a},{b},{w}"),
    "concatenated files": ("", HEADER + "{a},{b},{w}"),
    "timestamps": ("", "{a} {b} {w} 140747040{i}"),
    "networkx dicts": ("", "{a} {b} {{'color': 'red', 'weight': {w}}}"),
    "currency": (HEADER, '{a},{b},"${w:,}"'),
}


@pytest.mark.parametrize("edges", [WEIGHTED_EDGES, NAMED_EDGES], ids=["numbers", "names"])
@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_table_variant_produces_canonical_graph(read_content, variant, edges):
    header, row = TABLE_VARIANTS[variant]
    actual = get_edge_weights(read_content(header + format_edge_lines(row, edges)))
    assert {frozenset(e): w for e, w in actual.items()} == {
        frozenset(e): w for e, w in edges.items()
    }


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CANONICAL_CSV,
        CANONICAL_CSV.replace("\n", "\r\n"),
        CANONICAL_CSV.replace("\n", "\r"),
        CANONICAL_CSV.strip(),
    ],
)
def test_byte_order_mark_and_line_endings_are_normalized(read_content, text):
    assert get_edge_weights(read_content(text)) == WEIGHTED_EDGES


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_non_utf8_text_requires_encoding_option(read_content, encoding):
    content = (HEADER + format_edge_lines("{a},{b},{w}", NAMED_EDGES)).encode(encoding)
    with pytest.raises(gh.InputError, match="--encoding"):
        read_content(content)
    assert "Émile" in read_content(content, encoding=encoding).nodes


@pytest.mark.parametrize("header", ["source,target\n", ""])
@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "NA", "a b", "x", "é"],
        [-5, 0, 9, 2**53, 2**53 + 1, 2**62],
        ["0x1", "1", "2", "3", "4", "5"],
        ["-07", "-7", "2", "3", "4", "5"],
        ["1.1", "1.10", "1.2", "2", "3", "4"],
        ["#ai", "#gpu", "#ml", "%", "=1+1", "z"],
        ["1", "2", "3", "4", "5", str(2**64)],
        [f"node{i}" for i in range(1, 7)],
        ["Team A", "Team B", "Team C", "Team D", "Team E", "Team F"],
    ],
)
def test_ids_are_preserved(read_content, header, ids):
    graph = read_content(header + "".join(f"{ids[a]},{ids[b]}\n" for a, b in BARBELL_EDGES))
    assert graph.nodes.tolist() == sorted(ids)
    assert graph.n_edges == 7


@pytest.mark.parametrize("row", ["{a}.0,{b}", "{a:.18e} {b:.18e}"])
def test_integral_float_ids_are_parsed_as_integers(read_content, row):
    assert get_edge_weights(read_content(format_edge_lines(row))) == UNWEIGHTED_EDGES


def test_mixed_tabs_and_spaces_separate_numbers(read_content):
    assert get_edge_weights(read_content(format_edge_lines("{a}\t{b} {w}"))) == WEIGHTED_EDGES


def test_canonically_equivalent_unicode_ids_are_one_node(read_content):
    assert read_content("u,v\nZo\u00eb,a\nZoe\u0308,b\n").nodes.tolist() == ["Zo\u00eb", "a", "b"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{a} {b} 140747040{i}"),
        ("", "140747040{i} {a} {b}"),
        ("", "{a},{b},2024-05-0{i}"),
        ("source,target,id\n", "{a},{b},{i}"),
        ("source,target,year\n", "{a},{b},200{i}"),
        ("time,who,who2\n", "{i},{a},{b}"),
        ("p1,p2,start,end\n", "{a},{b},140747040{i},140747050{i}"),
        ("name,friend,from,to\n", "{a},{b},2024-05-0{i},2024-06-0{i}"),
        ("source,target,score_id,label\n", "{a},{b},{i},x"),
    ],
)
def test_ids_and_times_are_never_weights(read_content, header, row):
    assert get_edge_weights(read_content(header + format_edge_lines(row))) == UNWEIGHTED_EDGES


PERMUTATION_EDGES = [(node, (node * 7 + 1) % 40) for node in range(40)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "u,v,cost,km\n" + format_edge_lines("{a},{b},{w},{i}"),
            {"weight": "cost"},
            "'cost', 'km'",
        ),
        ("u,v,batch\n" + format_edge_lines("{a},{b},{i}"), {"weight": "batch"}, "may or may not"),
        (
            "u,v,distance\n" + format_edge_lines("{a},{b},{w}"),
            {"weight": "distance"},
            "may or may not",
        ),
        (
            "".join(f"{a} {a % 2} {b}\n" for a, b in PERMUTATION_EDGES),
            {"source": 1, "target": 3, "view": 2},
            "roles are ambiguous",
        ),
        (format_edge_lines("{a} {b} 200{i}"), {"weight": 3}, "dates"),
        (
            "".join(f"{a} {b} {a // 20 + 1}\n" for a, b in PERMUTATION_EDGES),
            {"weight": 3},
            "view numbers",
        ),
        ("".join(f"{a} {b} {a}\n" for a, b in PERMUTATION_EDGES), {"weight": 3}, "edge ids"),
        (
            "".join(f"{a % 2} {a} {b}\n" for a, b in PERMUTATION_EDGES),
            {"source": 2, "target": 3, "view": 1},
            "roles are ambiguous",
        ),
        ("a pp b\nb pp c\nc pd a\n", {"source": 1, "target": 3, "view": 2}, "roles are ambiguous"),
        ("Wer,Wen\nAnn,Bob\nBob,Cy\n", {"header": True}, "header or an edge"),
        ('u,v,weight\n1,2,"1,250"\n2,3,4\n', {"decimal": ","}, "thousands"),
        ("u;v;weight\n1;2;1.250\n2;3;4\n", {"decimal": "."}, "thousands"),
    ],
)
def test_ambiguity_error_names_resolving_option(read_content, text, options, message):
    with pytest.raises(gh.InputError, match=message) as error_info:
        read_content(text)
    assert ", ".join(f"{name}={value!r}" for name, value in options.items()) in str(
        error_info.value
    )
    assert read_content(text, **options).n_edges > 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        (HEADER, "no nodes"),
        (CANONICAL_CSV + "Total,,9\n", "'target' is empty in 1 row"),
        (CANONICAL_CSV + "1,2,1,5\n", "has 4 cells"),
        (CANONICAL_CSV + "1,2,\n", "1 missing"),
        (CANONICAL_CSV + "1,2,many\n", "'many'"),
        (CANONICAL_CSV + "#N/A,2,1\n", "missing value"),
        (CANONICAL_CSV + "NA,2,1\n", "missing value"),
        ('u,v,note\n1,2,"open\n2,3,x\n3,4,y\n', "never closed"),
        ("source,weight\na,1\nb,2\n", "two columns of ids"),
    ],
)
def test_malformed_table_error_names_cause(read_content, text, message):
    with pytest.raises(gh.InputError, match=rf"edges\.csv: .*{message}"):
        read_content(text)


def test_columns_are_selected_by_case_insensitive_name_or_number(read_content):
    text = "Note,P,Q,Cost\n" + format_edge_lines("x,{a},{b},{w}")
    assert get_edge_weights(read_content(text, source="p", target=3, weight="4")) == WEIGHTED_EDGES
    with pytest.raises(gh.InputError, match=r"no column 'price'.*'Cost'"):
        read_content(text, weight="price")


@pytest.mark.parametrize("size", ["8", "8 8 7"])
def test_size_line_declares_isolated_nodes(read_content, size):
    graph = read_content(f"{size}\n" + format_edge_lines("{a} {b}"))
    assert graph.nodes.tolist() == list(range(8))
    assert get_edge_weights(graph) == UNWEIGHTED_EDGES


def test_konect_header_declares_bipartite_graph(read_content):
    assert read_content("% bip unweighted\n1 1\n2 1\n").sides.tolist() == [
        "source",
        "source",
        "target",
    ]


def test_unsampled_rows_follow_same_rules(read_content, monkeypatch):
    monkeypatch.setattr("gpu_hicode.inputs.ids._MIN_ROWS_FOR_STRING_KERNEL", 50_000)
    rows = [f"{node},{node + 1}\n" for node in range(60_000)]
    rows[40_001] = "# a comment\n007,7\n"
    graph = read_content("".join(rows))
    assert graph.n_edges == 60_000
    assert {"007", "7"} <= set(graph.nodes)


MATRIX = [[WEIGHTED_EDGES.get((min(a, b), max(a, b)), 0) for b in range(6)] for a in range(6)]


@pytest.mark.parametrize(
    ("header", "row_label", "zero"),
    [
        ("", "", "0"),
        (",0,1,2,3,4,5\n", "{},", "0"),
        ("Title\nid,0,1,2,3,4,5\n", "{},", ""),
        ("0,1,2,3,4,5\n", "{},", "0"),
    ],
)
def test_adjacency_matrix_is_detected(read_content, header, row_label, zero):
    rows = (
        row_label.format(a) + ",".join(str(w or zero) for w in row) for a, row in enumerate(MATRIX)
    )
    assert get_edge_weights(read_content(header + "\n".join(rows))) == WEIGHTED_EDGES


def test_first_row_of_symmetric_matrix_is_not_header(read_content):
    rows = (" ".join(str(abs(a - b)) for b in range(8)) for a in range(8))
    assert read_content("\n".join(rows)).n_edges == 28


def test_matrix_is_aligned_by_labels(read_content):
    assert get_edge_weights(read_content(",c,a,b\na,2,0,0\nb,0,0,0\nc,0,2,0\n")) == {("a", "c"): 2}


def test_biadjacency_matrix_requires_bipartite_option(read_content):
    text = ",tea,dance,talk\nAnn,1,0,1\nBob,0,1,1\n"
    with pytest.raises(gh.InputError, match="--bipartite"):
        read_content(text)
    assert set(get_edge_weights(read_content(text, bipartite=True))) == {
        ("Ann", "tea"), ("Ann", "talk"), ("Bob", "dance"), ("Bob", "talk"),
    }  # fmt: skip
