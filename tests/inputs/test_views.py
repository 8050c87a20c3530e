import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gpu_hicode as gh
from tests.inputs.support import BARBELL_EDGES, get_edge_weights
from tests.support.emulation import emulate_gpu


def test_views_are_aligned_by_id_and_empty_view_is_kept():
    first_view = [("a", "b"), ("a", "c"), ("b", "c")]
    graph = gh.as_graph([first_view, [("d", "e"), ("c", "b")], pd.DataFrame(columns=["u", "v"])])
    assert graph.nodes.tolist() == list("abcde")
    assert graph.views == ("1", "2", "3")
    assert set(get_edge_weights(graph)) == {(*edge, "1") for edge in first_view} | {
        ("d", "e", "2"),
        ("b", "c", "2"),
    }
    assert graph.n_edges == 4


def test_disjoint_views_keep_all_nodes():
    assert gh.as_graph([[("a", "b")], [("c", "d")], []]).n_nodes == 4


def test_views_take_file_names_and_integer_ids_match_strings(write_file):
    files = [write_file("u,v\n1,2\n", "work.csv"), write_file("u,v,weight\n2,x,3\n", "home.csv")]
    assert get_edge_weights(gh.as_graph(files)) == {("1", "2", "work"): 1, ("2", "x", "home"): 3}


def test_list_table_and_tensor_produce_same_graph():
    tensor = np.random.default_rng(0).integers(0, 3, (7, 7, 3))
    coords = np.nonzero(tensor)
    table = pd.DataFrame(
        {"i": coords[0], "j": coords[1], "layer": coords[2] + 1, "w": tensor[coords]}
    )
    expected = get_edge_weights(gh.as_graph(tensor))
    for source in (scipy.sparse.coo_array(tensor), table, list(np.moveaxis(tensor, 2, 0))):
        assert get_edge_weights(gh.as_graph(source)) == expected


def test_view_with_declared_nodes_covers_only_those():
    listed = gh.as_graph([("b", "c")], nodes=["z", "c", "b"])
    graph = gh.as_graph({"listed": listed, "bare": [("a", "b")]})
    assert graph.nodes[graph.covered[0]].tolist() == ["z", "c", "b"]
    assert graph.covered[1] is None


def test_first_view_with_all_nodes_sets_node_order():
    views = [gh.as_graph([("a", "b")], nodes=order) for order in (list("cab"), list("abc"))]
    assert gh.as_graph(views).nodes.tolist() == list("cab")


def test_bipartite_views_keep_their_sides():
    graph = gh.as_graph([[(1, 1), (10, 1)], [(2, 1), (1, 3)]], bipartite=True)
    assert graph.nodes.tolist() == [1, 2, 10, 1, 3]
    assert graph.sides.tolist() == ["source"] * 3 + ["target"] * 2


@pytest.mark.parametrize(
    "make_input",
    [
        lambda count: [BARBELL_EDGES] * count,
        lambda count: np.ones((3, 3, count)),
        lambda count: pd.DataFrame({"u": 0, "v": 1, "view": range(count)}),
    ],
)
def test_view_count_is_limited_to_4096(make_input):
    assert gh.as_graph(make_input(4096)).n_views == 4096
    with pytest.raises(gh.InputError, match="4,097 views are more than the limit of 4,096"):
        gh.as_graph(make_input(4097))


def test_error_message_names_view():
    with pytest.raises(gh.InputError, match=r"^view bad: .*negative"):
        gh.as_graph({"good": BARBELL_EDGES, "bad": -np.ones((4, 4))})


@pytest.mark.parametrize("spacing", [1, 2, 10**9])
@pytest.mark.parametrize("duplicates", [None, "sum", "max"])
def test_gpu_edges_stay_on_device_and_match_cpu(spacing, duplicates):
    rng = np.random.default_rng(0)
    views = [np.c_[rng.integers(9, size=(60, 2)) * spacing, rng.random(60)] for _ in "ab"]
    expected = gh.as_graph(views, duplicates=duplicates)
    with emulate_gpu() as backend:
        graph = gh.as_graph([backend.to_device(view) for view in views], duplicates=duplicates)
        for actual, column in zip(graph.pairs, expected.pairs, strict=True):
            assert np.array_equal(actual.get(), column)
