"""An edge attribute has the same meaning in every graph file and graph object."""

import io
import json

import networkx as nx
import pytest

import gpu_hicode as gh
from tests.inputs.support import get_edge_weights


def to_igraph(graph):
    return pytest.importorskip("igraph").Graph.from_networkx(graph)


def to_geometric(graph):
    torch = pytest.importorskip("torch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.jit, "script", lambda source: source, raising=False)
        return pytest.importorskip("torch_geometric.utils").from_networkx(graph)


def to_multinet(graph):
    names = list(graph.edges[0, 1])
    lines = ["#VERSION 3.0", "#EDGE ATTRIBUTES", *(f"{name},STRING" for name in names), "#EDGES"]
    lines += [",".join(map(str, [u, v, "x", *d.values()])) for u, v, d in graph.edges(data=True)]
    return io.StringIO("\n".join(lines))


SOURCES = {
    "networkx": lambda graph: graph,
    "igraph": to_igraph,
    "graphml": lambda graph: io.StringIO("\n".join(nx.generate_graphml(graph))),
    "gexf": lambda graph: io.StringIO("\n".join(nx.generate_gexf(graph))),
    "gml": lambda graph: io.StringIO("\n".join(nx.generate_gml(graph))),
    "json": lambda graph: io.StringIO(json.dumps(nx.node_link_data(graph))),
}
# These sources need every attribute on every edge.
ALL_SOURCES = SOURCES | {"geometric": to_geometric}


def make_path(**attributes):
    first, second = ({name: pair[index] for name, pair in attributes.items()} for index in (0, 1))
    return nx.Graph([(0, 1, first), (1, 2, second)])


@pytest.mark.parametrize("source", ALL_SOURCES)
@pytest.mark.parametrize("name", ["weight", "Weight", "weights", "value"])
def test_weight_and_view_are_selected_by_name(source, name):
    original = make_path(**{name: (2, 3)}, layer=("x", "y"), evalue=(0.5, 0.25))
    graph = gh.as_graph(ALL_SOURCES[source](original))
    assert get_edge_weights(graph) == {(0, 1, "x"): 2, (1, 2, "y"): 3}
    assert "evalue" in graph.reading["ignored"]


@pytest.mark.parametrize("convert", [*ALL_SOURCES.values(), to_multinet])
def test_two_weight_names_require_the_option(convert):
    original = make_path(value=(2, 3), strength=(4, 5))
    with pytest.raises(gh.InputError, match="--weight strength"):
        gh.as_graph(convert(original))
    graph = gh.as_graph(convert(original), weight="strength")
    assert (graph.edges.weight.tolist(), "value" in graph.reading["ignored"]) == ([4, 5], True)


@pytest.mark.parametrize("source", SOURCES)
def test_missing_weight_is_one_and_missing_view_requires_the_option(source):
    original = nx.Graph([(0, 1, {"weight": 2, "layer": "x"}), (1, 2, {})])
    with pytest.raises(gh.InputError, match=r"'layer' is missing from 1 edge.*--view none"):
        gh.as_graph(SOURCES[source](original))
    graph = gh.as_graph(SOURCES[source](original), view="none")
    assert get_edge_weights(graph) == {(0, 1): 2, (1, 2): 1}
