"""An ambiguous table is rejected, and the options in the message give the intended graph."""

import ast
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.inputs import describe
from tests.inputs.support import (
    BARBELL_EDGES,
    UNWEIGHTED_EDGES,
    WEIGHTED_EDGES,
    format_edge_lines,
    get_edge_weights,
)

_OPTION = r"\w+=(?:'[^']*'|\w+)"
RING = [(node, node + 1) for node in range(10, 39)] + [(10, 39)]
RING_EDGES = dict.fromkeys(RING, 1.0)
RING_VIEWS = {(a, b, str(a % 3 + 1)): 1.0 for a, b in RING}
AIRPORTS = ["AAA", "BBB", "CCC", "DDD", "EEE", "FFF"]
INTERLEAVED = "".join(f"{a} {b} {a % 3 + 1}\n" for a, b in RING)
LAYERED_EDGES = {(a + 1, b + 1, str(a // 3 + 1)): w for (a, b), w in WEIGHTED_EDGES.items()}


def parse_remedies(error):
    """Return each set of options in the message, after checking that its flags agree with it."""
    remedies = []
    for keywords, flags in re.findall(rf"((?:{_OPTION}(?:, )?)+) \((--[^)]*)\)", str(error)):
        call = ast.parse(f"f({keywords})", mode="eval").body
        options = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        expected_flags = []
        for name, value in options.items():
            flag = f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
            expected_flags += [flag] if isinstance(value, bool) else [flag, str(value)]
        assert shlex.split(flags) == expected_flags
        remedies.append(options)
    return remedies


def format_layered_lines(template):
    return "".join(
        template.format(a=a, b=b, view=view, w=w) + "\n"
        for (a, b, view), w in LAYERED_EDGES.items()
    )


# Each case's text, and the edges that the message's first, second, ... remedy must give.
AMBIGUOUS_TABLES = {
    "relation between integers": (
        "11 binds 12\n12 blocks 13\n13 cuts 14\n12 moves 14\n14 marks 11\n",
        [dict.fromkeys([(11, 12), (11, 14), (12, 13), (12, 14), (13, 14)], 1.0)],
    ),
    "relation between integers, with weights": (
        format_edge_lines("{a},r{i},{b},{w}"),
        [WEIGHTED_EDGES],
    ),
    "relation under unknown names": (
        "p,how,q\n" + format_edge_lines("{a},r{i},{b}"),
        [UNWEIGHTED_EDGES],
    ),
    "relation between names": (
        "a pp b\nb pp c\nc pd a\n",
        [{("a", "b", "pp"): 1, ("b", "c", "pp"): 1, ("a", "c", "pd"): 1}],
    ),
    "relation before typed endpoints": (
        "verb,from_user,to_item\nlikes,Ann,tea\nbuys,Bob,tea\n",
        [{("Ann", "tea"): 1, ("Bob", "tea"): 1}],
    ),
    "view first": ("".join(f"{a % 3 + 1} {a} {b}\n" for a, b in RING), [RING_VIEWS]),
    "view in the middle": ("".join(f"{a} {a % 3 + 1} {b}\n" for a, b in RING), [RING_VIEWS]),
    "node layer node layer weight": (
        format_layered_lines("{a} {view} {b} {view} {w}"),
        [LAYERED_EDGES],
    ),
    "layer node layer node weight": (
        format_layered_lines("{view} {a} {view} {b} {w}"),
        [LAYERED_EDGES],
    ),
    "node layer node layer": (
        format_layered_lines("{a} {view} {b} {view}"),
        [dict.fromkeys(LAYERED_EDGES, 1.0)],
    ),
    "airline routes": (
        "".join(
            f"XQ,700,{AIRPORTS[a]},{2000 + a},{AIRPORTS[b]},{2000 + b},,0,320\n"
            for a, b in BARBELL_EDGES
        ),
        [{(AIRPORTS[a], AIRPORTS[b]): 1.0 for a, b in BARBELL_EDGES}],
    ),
    "pandas header": (
        "0,1\n10,11\n11,12\n12,10\n",
        [
            dict.fromkeys([(10, 11), (10, 12), (11, 12)], 1.0),
            dict.fromkeys([(0, 1), (10, 11), (10, 12), (11, 12)], 1.0),
        ],
    ),
    "pandas header with weights": ("0,1,2\n" + format_edge_lines("{a},{b},{w}"), [WEIGHTED_EDGES]),
    "pandas header whose ids recur": (
        "0\t1\n" + format_edge_lines("{a}\t{b}", RING_EDGES) + "0\t10\n1\t10\n",
        [RING_EDGES | {(0, 10): 1, (1, 10): 1}],
    ),
    "interleaved view numbers": (
        INTERLEAVED,
        [{(a, b): a % 3 + 1 for a, b in RING}, RING_VIEWS, RING_EDGES],
    ),
    "few view numbers": (
        "a b 1\nb c 2\nc d 1\nd e 2\n",
        [{("a", "b"): 1, ("b", "c"): 2, ("c", "d"): 1, ("d", "e"): 2}],
    ),
    "years": (
        format_edge_lines("{a} {b} 200{i}"),
        [{edge: 2000 + i for i, edge in enumerate(BARBELL_EDGES)}, UNWEIGHTED_EDGES],
    ),
    "two measures": (
        "u,v,km,fare\n" + format_edge_lines("{a},{b},9,{w}"),
        [dict.fromkeys(BARBELL_EDGES, 9), WEIGHTED_EDGES, UNWEIGHTED_EDGES],
    ),
    "two weight names": (
        "u,v,count,score\n" + format_edge_lines("{a},{b},9,{w}"),
        [dict.fromkeys(BARBELL_EDGES, 9), WEIGHTED_EDGES, UNWEIGHTED_EDGES],
    ),
    "weights or neighbours": (
        "1 2\n2 3\n3 4 2\n",
        [{(1, 2): 1, (2, 3): 1, (3, 4): 2}, {(1, 2): 1, (2, 3): 1, (3, 4): 1}],
    ),
    "unknown header": (
        "Wer,Wen\nAnn,Bob\nBob,Cy\n",
        [{("Ann", "Bob"): 1, ("Bob", "Cy"): 1}],
    ),
    "thousands or decimals": (
        'u,v,weight\n1,2,"1,250"\n2,3,4\n',
        [{(1, 2): 1250, (2, 3): 4}, {(1, 2): 1.25, (2, 3): 4}],
    ),
    "invalid weight": ("u,v,weight\n1,2,many\n2,3,4\n", [{(1, 2): 1, (2, 3): 1}]),
    "negative weight": ("u,v,weight\n1,2,-1\n2,3,4\n", [{(1, 2): 1, (2, 3): 1}]),
    "edges between layers": (
        "layer_from,node_from,layer_to,node_to,weight\nwet,a,dry,b,2\nwet,b,wet,c,5\n",
        [{("a", "b"): 2, ("b", "c"): 5}],
    ),
    "two node types that share ids": (
        ":START_ID(Member),part,:END_ID(Band)\n1,bass,1\n2,drums,1\n",
        [{(1, 1): 1, (2, 1): 1}, {(1, 2): 1}],
    ),
    "matrix with other column labels": (
        ",V1,V2,V3\na,0,1,0\nb,1,0,0\nc,0,0,0\n",
        [{("a", "V2"): 1, ("b", "V1"): 1}, {("a", "b"): 1}],
    ),
}


@pytest.mark.parametrize("case", AMBIGUOUS_TABLES)
def test_remedies_give_the_intended_graphs(read_content, case):
    text, expected_graphs = AMBIGUOUS_TABLES[case]
    with pytest.raises(gh.InputError) as error_info:
        read_content(text)
    remedies = parse_remedies(error_info.value)[: len(expected_graphs)]
    assert [get_edge_weights(read_content(text, **r)) for r in remedies] == expected_graphs


@pytest.mark.parametrize(
    "name", ["evalue", "padj", "rmsd", "rank", "error", "p_value", "E-value", "error_count", "km"]
)
def test_unknown_name_is_never_a_weight_unasked(read_content, name):
    text = f"source,target,{name}\n" + format_edge_lines("{a},{b},{w}")
    with pytest.raises(gh.InputError, match="if larger values mean stronger edges") as error_info:
        read_content(text)
    weighted, unweighted = (read_content(text, **r) for r in parse_remedies(error_info.value))
    assert get_edge_weights(weighted) == WEIGHTED_EDGES
    assert get_edge_weights(unweighted) == UNWEIGHTED_EDGES
    assert f"not using {name!r}" in describe(unweighted.reading)


@pytest.mark.parametrize("text", ["1 7 2 9 5\n3 8 4 6 2\n", "5 6 0.5 0.25\n6 7 1.5 3.5\n"])
def test_no_option_is_offered_without_evidence(read_content, text):
    with pytest.raises(gh.InputError, match="--source") as error_info:
        read_content(text)
    assert parse_remedies(error_info.value) == []


def test_endpoints_of_a_single_wide_row_are_questioned(read_content):
    with pytest.raises(gh.InputError, match=r"roles are ambiguous.*give source and target"):
        read_content("XQ,700,AAA,2000,BBB,2001,,0,320\n")


def test_view_numbers_are_weights_where_the_format_says_so(read_content):
    rows = [(a, b, a % 3 + 1) for a, b in RING]
    expected = {(a, b): w for a, b, w in rows}
    assert get_edge_weights(gh.as_graph(rows)) == expected
    assert get_edge_weights(read_content("% directed weighted\n" + INTERLEAVED)) == expected
    assert get_edge_weights(read_content(INTERLEAVED.replace("\n", ".0\n"))) == expected
    for table in (np.array(rows), pd.DataFrame(rows)):
        with pytest.raises(gh.InputError, match="view numbers") as error_info:
            gh.as_graph(table)
        assert get_edge_weights(gh.as_graph(table, **parse_remedies(error_info.value)[1])) == (
            RING_VIEWS
        )


def test_remedy_selects_one_of_two_matching_id_columns(write_file):
    nodes = write_file("Name,Email,Mentor\nAnn,a@x,b@x\nBob,b@x,a@x\n", "people.csv")
    with pytest.raises(gh.InputError, match="each match") as error_info:
        gh.as_graph([("a@x", "b@x")], nodes=nodes)
    graph = gh.as_graph([("a@x", "b@x")], nodes=nodes, **parse_remedies(error_info.value)[0])
    assert dict(zip(graph.nodes, graph.attributes["Name"], strict=True)) == {
        "a@x": "Ann",
        "b@x": "Bob",
    }


def test_nameless_extended_list_with_interlayer_edges_is_not_read_as_views(read_content):
    text = "".join(f"{a} {a % 3 + 1} {b} {b % 3 + 1} 1\n" for a, b in RING)
    options = {}
    for message in ("roles are ambiguous", "different layers"):
        with pytest.raises(gh.InputError, match=message) as error_info:
            read_content(text, **options)
        options |= parse_remedies(error_info.value)[0]
    assert get_edge_weights(read_content(text, **options)) == RING_EDGES
