"""GraphML and GEXF, read back by NetworkX and by our own readers."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpu_hicode as gh
from gpu_hicode.inputs.ids import as_id_array
from gpu_hicode.outputs import graphs
from tests.support.saved_results import BARBELL_EDGES

nx = pytest.importorskip("networkx")

pytestmark = pytest.mark.parametrize("file_format", ["graphml", "gexf"])


def read_with_networkx(file_format, result):
    data = b"".join(graphs.serialize_graph(file_format, result))
    return getattr(nx, f"read_{file_format}")(io.BytesIO(data))


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    names=st.lists(st.text("<b>&\"'=1 \t\r\né]", min_size=1), min_size=6, max_size=6, unique=True),
    weights=st.lists(st.floats(1e-25, 1e25).filter(lambda w: w != 1), min_size=7, max_size=7),
)
def test_ids_and_weights_round_trip(barbell_result, file_format, names, weights):
    pairs = barbell_result.graph.pairs._replace(weight=np.array(weights))
    result = replace(
        barbell_result, nodes=as_id_array(names), graph=replace(barbell_result.graph, pairs=pairs)
    )
    exported = read_with_networkx(file_format, result)
    assert list(exported.nodes(data="community")) == list(zip(names, result.labels, strict=True))
    assert [exported[names[a]][names[b]]["weight"] for a, b in BARBELL_EDGES] == weights
    assert (exported.is_directed(), exported.number_of_edges()) == (False, 7)


def test_every_column_is_a_node_attribute_across_chunks(layers_result, file_format, monkeypatch):
    monkeypatch.setattr(graphs, "_ROWS_PER_CHUNK", 50)
    exported = read_with_networkx(file_format, layers_result)
    frame = pd.DataFrame([data for _, data in exported.nodes(data=True)]).drop(columns="label")
    expected = layers_result.to_frame().drop(columns="node")
    pd.testing.assert_frame_equal(frame, expected, check_dtype=False, check_like=True)
    assert exported.number_of_edges() == layers_result.n_edges


def test_node_attributes_are_exported_without_missing_values(barbell_result, file_format):
    attributes = {
        "<dorm>": ["a&b", None] * 3,
        "year": pd.array([2008, None] * 3),
        "x": [0.5, np.nan] * 3,
    }
    graph = replace(barbell_result.graph, attributes=pd.DataFrame(attributes))
    nodes = read_with_networkx(file_format, replace(barbell_result, graph=graph)).nodes
    assert nodes["0"] == {"label": "0", "community": 0, "<dorm>": "a&b", "year": 2008, "x": 0.5}
    assert nodes["1"] == {"label": "1", "community": 0}


@pytest.mark.parametrize("ids", [[7, "7", 1, 2, 3, 4], ["a\x01", "a\x02", "b", "c", "d", "e"]])
def test_ids_with_equal_xml_text_remain_distinct(barbell_result, file_format, ids):
    exported = read_with_networkx(file_format, replace(barbell_result, nodes=as_id_array(ids)))
    assert (exported.number_of_nodes(), exported.number_of_edges()) == (6, 7)


def test_a_graph_without_edges_keeps_its_nodes(file_format):
    assert list(read_with_networkx(file_format, gh.louvain(np.zeros((4, 4))))) == [
        "0",
        "1",
        "2",
        "3",
    ]


@pytest.mark.parametrize("name", ["layers_result", "multiview_result"])
def test_exported_graph_round_trips(file_format, name, request, tmp_path):
    result = request.getfixturevalue(name)
    result.save(tmp_path, export=file_format, report=False)
    pd.testing.assert_frame_equal(
        gh.read_graph(tmp_path / f"graph.{file_format}").edges, result.graph.edges
    )


def test_a_loaded_result_has_no_graph_to_export(barbell_result, file_format, tmp_path):
    with pytest.raises(gh.InputError, match="no graph"):
        replace(barbell_result, graph=None).save(tmp_path, export=file_format)


@pytest.mark.parametrize(
    ("result_name", "name"),
    [
        ("barbell_result", "id"),
        ("barbell_result", "label"),
        ("barbell_result", "community"),
        ("layers_result", "layer_1"),
        ("layers_result", "confidence_2"),
    ],
)
def test_colliding_attribute_is_exported_under_another_name(
    file_format, result_name, name, request
):
    result = request.getfixturevalue(result_name)
    attributes = pd.DataFrame({name: "first", f"input_{name}": "second"}, range(len(result.nodes)))
    graph = replace(result.graph, attributes=attributes)
    exported = read_with_networkx(file_format, replace(result, graph=graph))
    assert exported.nodes["0"] == read_with_networkx(file_format, result).nodes["0"] | {
        f"input_input_{name}": "first",
        f"input_{name}": "second",
    }


def test_attribute_names_with_equal_text_remain_distinct(barbell_result, file_format):
    attributes = pd.DataFrame({1: "a", "1": "b", "label": list("012345")})
    graph = replace(barbell_result.graph, attributes=attributes)
    nodes = read_with_networkx(file_format, replace(barbell_result, graph=graph)).nodes
    assert nodes["0"] == {"label": "0", "community": 0, "1": "a", "input_1": "b"}
