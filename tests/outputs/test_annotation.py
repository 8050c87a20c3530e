"""`annotate` replaces only the attributes that it wrote."""

import warnings

import pandas as pd
import pytest

USER_ATTRIBUTES = {"my_community": list("abcdef"), "my_layer_1": list("uvwxyz")}


def make_networkx_target():
    graph = pytest.importorskip("networkx").empty_graph(6)
    for name, values in USER_ATTRIBUTES.items():
        for node, value in enumerate(values):
            graph.nodes[node][name] = value
    return graph, lambda: pd.DataFrame(graph.nodes.values())


def make_igraph_target():
    graph = pytest.importorskip("igraph").Graph(6, vertex_attrs=USER_ATTRIBUTES)
    return graph, graph.get_vertex_dataframe


def make_anndata_target():
    data = pytest.importorskip("anndata").AnnData(obs=pd.DataFrame(USER_ATTRIBUTES, list("012345")))
    return data, lambda: data.obs


@pytest.mark.parametrize(
    "make_target", [make_networkx_target, make_igraph_target, make_anndata_target]
)
def test_user_attributes_survive_repeated_annotation(make_target, barbell_result):
    target, get_frame = make_target()
    with pytest.warns(UserWarning, match="input_my_community"):
        barbell_result.annotate(target, key="my")
    with warnings.catch_warnings(action="error", category=UserWarning):
        barbell_result.annotate(target, key="my")
    assert get_frame().astype(str).to_dict("list") == {
        "input_my_community": list("abcdef"),
        "my_layer_1": list("uvwxyz"),
        "my_community": list("000111"),
    }


def test_uns_entry_of_another_tool_survives(barbell_result):
    data, _ = make_anndata_target()
    data.uns["leiden"] = {"params": {"resolution": 3}}
    with pytest.warns(UserWarning, match="input_leiden"):
        barbell_result.annotate(data, key="leiden")
    assert data.uns["input_leiden"] == {"params": {"resolution": 3}}
    assert data.uns["leiden"]["params"]["seed"] == 0
