import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.inputs import build_indexed_graph, describe
from tests.inputs.support import BARBELL_EDGES, UNWEIGHTED_EDGES, get_edge_weights


def make_frame(rows, columns=("source", "target", "weight", "view")):
    return pd.DataFrame(rows, columns=list(columns[: len(rows[0])]))


def make_barbell_frame(*rows):
    return make_frame([(b, a, 1) for a, b in BARBELL_EDGES if (a, b) != (2, 3)] + list(rows))


def test_unweighted_duplicates_merge_into_one_edge():
    graph = gh.as_graph([*BARBELL_EDGES, (1, 0), (0, 1)])
    assert get_edge_weights(graph) == UNWEIGHTED_EDGES
    assert not graph.weighted


def test_asymmetric_weights_are_summed():
    assert get_edge_weights(gh.as_graph(make_frame([("A", "B", 100), ("B", "A", 80)]))) == {
        ("A", "B"): 180
    }


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 1, 5), (1, 0, 5), (1, 2, 2), (2, 1, 2)],
        [(0, 1, 5), (1, 0, 5), (1, 2, 2)],
        [(0, 1, 4), (0, 1, 1), (1, 0, 5), (1, 2, 2), (2, 1, 2)],
    ],
)
def test_symmetric_pairs_are_counted_once(rows):
    assert get_edge_weights(gh.as_graph(make_frame(rows))) == {(0, 1): 5, (1, 2): 2}


def test_one_asymmetric_pair_causes_all_rows_to_be_summed():
    rows = [(0, 1, 5), (1, 0, 5), (1, 2, 2), (2, 1, 3)]
    assert get_edge_weights(gh.as_graph(make_frame(rows))) == {(0, 1): 10, (1, 2): 5}


def test_coincidentally_equal_totals_are_summed_and_reversed_edges_kept():
    graph = gh.as_graph(make_barbell_frame((2, 3, 4), (2, 3, 1), (3, 2, 5)))
    assert get_edge_weights(graph) == UNWEIGHTED_EDGES | {(2, 3): 10}


def test_symmetry_is_detected_per_view():
    rows = [(0, 1, 5, "a"), (1, 0, 5, "a"), (0, 1, 2, "b"), (1, 0, 3, "b")]
    assert get_edge_weights(gh.as_graph(make_frame(rows))) == {(0, 1, "a"): 5, (0, 1, "b"): 5}


@pytest.mark.parametrize(
    ("rows", "duplicates", "weight"),
    [
        ([(0, 1, 5), (1, 0, 5)], "sum", 10),
        ([(0, 1, 5), (1, 0, 7), (0, 1, 6)], "max", 7),
        ([(0, 1), (1, 0), (0, 1)], "sum", 3),
        ([(0, 1), (1, 0)], "max", 1),
    ],
)
def test_duplicates_option_overrides_symmetry_detection(rows, duplicates, weight):
    assert get_edge_weights(gh.as_graph(make_frame(rows), duplicates=duplicates)) == {
        (0, 1): weight
    }


def test_self_loops_and_zero_weights_are_dropped_and_counted_but_their_nodes_kept():
    graph = gh.as_graph(make_frame([(0, 1, 2), (7, 7, 1), (0, 8, 0), (0, 1, 1)]))
    assert graph.nodes.tolist() == [0, 1, 7, 8]
    assert get_edge_weights(graph) == {(0, 1): 3}
    assert describe(graph.reading).endswith(
        "4 nodes, 1 weighted edge; 1 self-loop dropped; 1 zero weight dropped; "
        "1 repeated row added up"
    )


@pytest.mark.parametrize(
    ("weight", "problem"),
    [(-1, "negative"), (np.nan, "missing"), (np.inf, "infinite"), (None, "missing")],
)
def test_invalid_weight_error_names_column_count_and_remedy(weight, problem):
    edges = make_barbell_frame((2, 3, weight)).rename(columns={"weight": "amount"})
    with pytest.raises(gh.InputError, match=f"column 'amount' has 1 {problem}.*--weight none"):
        gh.as_graph(edges)
    assert get_edge_weights(gh.as_graph(edges, weight="none")) == UNWEIGHTED_EDGES


def test_weight_sum_overflow_raises():
    with pytest.raises(gh.InputError, match="infinity"):
        gh.as_graph(make_frame([(0, 1, 1.7e308), (0, 1, 1.7e308)]))


def test_weights_stay_aligned_when_key_and_row_index_exceed_64_bits():
    rng = np.random.default_rng(0)
    source, target = np.arange(40_000), rng.integers(2**21, 2**22, 40_000)
    order, views = rng.permutation(40_000), tuple(map(str, range(64)))
    columns = source, target, source + 1.0, source % 64
    pairs = build_indexed_graph(2**22, *(column[order] for column in columns), views=views).pairs
    for actual, expected in zip(pairs, columns, strict=True):
        assert np.array_equal(actual, expected)


def test_nodes_option_preserves_order_and_isolated_nodes():
    graph = gh.as_graph([(a + 1, b + 1) for a, b in BARBELL_EDGES], nodes=range(7, -1, -1))
    assert graph.nodes.tolist() == [7, 6, 5, 4, 3, 2, 1, 0]
    assert set(get_edge_weights(graph)) == {(b + 1, a + 1) for a, b in BARBELL_EDGES}


def test_node_count_declares_zero_based_ids():
    assert gh.as_graph(BARBELL_EDGES, nodes=8).nodes.tolist() == list(range(8))


@pytest.mark.parametrize(
    ("nodes", "message"), [([0, 1, 2], "lacks 3 ids"), ([*range(6), 0], "0 more than once")]
)
def test_declared_nodes_must_list_each_id_once(nodes, message):
    with pytest.raises(gh.InputError, match=message):
        gh.as_graph(BARBELL_EDGES, nodes=nodes)


def test_ids_shared_by_two_node_types_raise():
    with pytest.raises(gh.InputError, match=r"17.*--bipartite.*--no-bipartite"):
        gh.as_graph(make_frame([(17, 3), (4, 17)], ["customer_id", "merchant_id"]))


@pytest.mark.parametrize(
    "columns",
    [
        ("user", "friend"),
        ("from_user", "to_user"),
        ("gene1", "gene2"),
        ("payer", "payee"),
        ("p", "q"),
    ],
)
def test_ids_shared_by_two_roles_are_one_node(columns):
    assert gh.as_graph(make_frame([(17, 3), (4, 17)], columns)).nodes.tolist() == [3, 4, 17]


def test_bipartite_separates_id_columns_and_reports_sides():
    purchases = make_frame([(17, 17), (4, 17)], ["customer", "merchant"])
    graph = gh.as_graph(purchases, bipartite=True)
    assert graph.nodes.tolist() == [4, 17, 17]
    assert graph.sides.tolist() == ["customer", "customer", "merchant"]
    assert graph.n_edges == 2
    assert gh.as_graph(purchases, bipartite=False).n_edges == 1


def test_out_of_range_endpoint_raises():
    with pytest.raises(gh.InputError, match="not among the 2 declared"):
        build_indexed_graph(2, np.array([0]), np.array([2]))
