"""Conversion of in-memory objects with `as_graph`."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gpu_hicode as gh
from tests.inputs.support import (
    BARBELL_EDGES,
    NAMED_EDGES,
    NODE_NAMES,
    UNWEIGHTED_EDGES,
    WEIGHTED_EDGES,
    get_edge_weights,
)

ROWS = np.array([(a, b, w) for (a, b), w in WEIGHTED_EDGES.items()])
FRAME = pd.DataFrame(ROWS, columns=["source", "target", "weight"])
UPPER_TRIANGLE = scipy.sparse.coo_array((ROWS[:, 2], np.array(BARBELL_EDGES).T), shape=(6, 6))
DENSE = (UPPER_TRIANGLE + UPPER_TRIANGLE.T).toarray()


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        ROWS.tolist(),
        FRAME,
        WEIGHTED_EDGES,
        FRAME.to_dict("records"),
        tuple(ROWS.T),
        [(a, b, {"weight": w}) for (a, b), w in WEIGHTED_EDGES.items()],
        FRAME[["weight", "target", "source"]],
        FRAME.set_index(["source", "target"])["weight"],
        FRAME.to_dict("list"),
        FRAME.astype("Float64"),
        FRAME.astype({"source": "category"}),
        UPPER_TRIANGLE,
        scipy.sparse.csr_matrix(DENSE),
        DENSE,
        pd.DataFrame(DENSE),
    ],
)
def test_all_object_types_produce_same_graph(source):
    graph = gh.as_graph(source)
    assert get_edge_weights(graph) == WEIGHTED_EDGES
    assert graph.nodes.dtype == np.int64


@pytest.mark.parametrize(
    "source",
    [
        BARBELL_EDGES,
        set(BARBELL_EDGES),
        np.array(BARBELL_EDGES).T,
        np.uint8(BARBELL_EDGES),
        DENSE > 0,
    ],
)
def test_pairs_and_boolean_matrices_are_unweighted(source):
    assert get_edge_weights(gh.as_graph(source)) == UNWEIGHTED_EDGES


def test_labelled_frame_is_aligned_by_label():
    labelled = pd.DataFrame(DENSE, index=NODE_NAMES, columns=NODE_NAMES)[NODE_NAMES[::-1]]
    graph = gh.as_graph(labelled)
    assert graph.nodes.tolist() == NODE_NAMES
    assert get_edge_weights(graph) == get_edge_weights(gh.as_graph(DENSE, nodes=NODE_NAMES))


def test_nodes_option_labels_matrix_rows():
    assert get_edge_weights(gh.as_graph(DENSE, nodes=NODE_NAMES)) == NAMED_EDGES


def test_rectangular_matrix_requires_bipartite_option():
    with pytest.raises(gh.InputError, match="bipartite=True"):
        gh.as_graph(np.ones((3, 5)))
    graph = gh.as_graph(np.ones((3, 5)), bipartite=True)
    assert (graph.n_nodes, graph.n_edges) == (8, 15)


def test_narrow_bipartite_matrix_is_not_read_as_edge_list():
    assert gh.as_graph(np.ones((5, 3)), bipartite=True).n_edges == 15


def test_ambiguous_square_array_requires_format_option():
    rows = np.array([(0, 1, 5), (1, 2, 6), (2, 3, 7)])
    with pytest.raises(gh.InputError, match="format='edges'"):
        gh.as_graph(rows)
    assert gh.as_graph(rows, format="edges").n_nodes == 4


@pytest.mark.parametrize(
    "ids",
    [
        [-5, 0, 9, 2**53, 2**53 + 1, 2**62],
        [-(2**63), 0, 9, 10, 11, 2**63 - 1],
        [1, 2, 3, 2**63, 2**64, 2**70],
        [1, 2, 3, "a", "b", "c"],
        [0.5, 1.5, 2.5, 3.5, 4.5, 5.5],
        [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2)],
    ],
)
def test_ids_keep_their_value_and_type(ids):
    graph = gh.as_graph(
        pd.DataFrame([(ids[a], ids[b]) for a, b in BARBELL_EDGES], columns=["u", "v"])
    )
    assert [(type(node_id), node_id) for node_id in graph.nodes.tolist()] == [
        (type(node_id), node_id) for node_id in ids
    ]
    assert set(get_edge_weights(graph)) == {(ids[a], ids[b]) for a, b in BARBELL_EDGES}


def test_integer_and_equal_string_are_one_node():
    graph = gh.as_graph(pd.DataFrame({"source": [1, 2], "target": ["2", "x"]}))
    assert graph.nodes.tolist() == ["1", "2", "x"]


@pytest.mark.parametrize(
    "target_ids", [[1.0, np.nan], ["a", None], pd.array([1, None], dtype="Int64")]
)
def test_missing_id_raises(target_ids):
    with pytest.raises(gh.InputError, match="column 'target' is empty in 1 row"):
        gh.as_graph(pd.DataFrame({"source": [5, 6], "target": target_ids}))


@pytest.mark.parametrize(
    "source", [None, 3, [], [1, 2, 3], {}, np.arange(4), pd.DataFrame(), np.ones((2, 2, 2, 2))]
)
def test_non_graph_input_raises(source):
    with pytest.raises(gh.InputError):
        gh.as_graph(source)


def test_adjacency_dict_is_not_read_as_columns():
    with pytest.raises(gh.InputError, match="not an edge list"):
        gh.as_graph({"a": ["b", "c"], "b": ["a", "c"], "c": ["a", "b"]})


def test_declared_nodes_without_edges_are_accepted():
    assert gh.as_graph([], nodes=4).n_nodes == 4


def test_input_array_is_not_mutated():
    rows = np.array([(1, 0, 2.5), (0, 1, 3.0), (2, 2, 1.0), (1, 2, 1.0)], order="F")
    original = rows.copy()
    gh.as_graph(rows)
    assert np.array_equal(rows, original)
