"""GraphML, GEXF, GML and node-link JSON."""

import json

import networkx as nx
import pytest

import gpu_hicode as gh
from tests.inputs.support import get_edge_weights


def make_gexf(declaration, edge, mode="static"):
    return (
        f'<gexf><graph><attributes class="edge" mode="{mode}"><attribute {declaration}/>'
        f'</attributes><edges><edge source="a" target="b" {edge}</edge>'
        '<edge source="b" target="c" weight="3"/></edges></graph></gexf>'
    )


def make_periods(key, *weights):
    periods = (f'<attvalue for="{key}" value="{w}" start="{t}"/>' for t, w in enumerate(weights))
    return f"<attvalues>{''.join(periods)}</attvalues>"


@pytest.mark.parametrize(("weights", "total"), [((90, 0), 90), ((0, 90), 90), ((4, 4, 1), 9)])
@pytest.mark.parametrize(("key", "title"), [("weight", "Weight"), ("0", "weight")])
def test_gexf_dynamic_weight_is_summed_over_periods(read_content, key, title, weights, total):
    edge = f'weight="7">{make_periods(key, *weights)}'
    graph = read_content(make_gexf(f'id="{key}" title="{title}"', edge, "dynamic"))
    assert get_edge_weights(graph) == {("a", "b"): total, ("b", "c"): 3}
    assert graph.reading["ignored"] == ["periods"]


def test_gexf_negative_period_raises(read_content):
    with pytest.raises(gh.InputError, match="1 negative weight"):
        read_content(make_gexf('id="weight"', ">" + make_periods("weight", 5, -1), "dynamic"))


@pytest.mark.parametrize(
    ("title", "weight", "expected", "ignored"),
    [
        ("Weight", "Weight", [9, 1], "weight"),
        ("Weight", "weight", [2, 3], "Weight"),
        ("weight", "weight", [9, 1], "@weight"),
        ("weight", "@weight", [2, 3], "weight"),
    ],
)
def test_gexf_weight_option_selects_exact_name(read_content, title, weight, expected, ignored):
    edge = 'weight="2"><attvalues><attvalue for="0" value="9"/></attvalues>'
    graph = read_content(make_gexf(f'id="0" title="{title}"', edge), weight=weight)
    assert (graph.edges.weight.tolist(), graph.reading["ignored"]) == (expected, [ignored])


def test_gexf_kind_is_the_view_and_other_parts_are_reported(read_content):
    graph = read_content(
        '<gexf><graph><node id="a"><viz:size value="2"/></node>'
        '<edge source="a" target="b" kind="x" start="1"/><edge source="a" target="b" kind="y"/>'
        "</graph></gexf>"
    )
    assert get_edge_weights(graph) == {("a", "b", "x"): 1, ("a", "b", "y"): 1}
    assert graph.reading["ignored"] == ["start", "node.size"]


@pytest.mark.parametrize("key", ['<key id="weight" for="edge"/>', '<key id="weight"/>', ""])
def test_graphml_key_without_name_is_named_by_its_id(read_content, key):
    edge = '<edge source="a" target="b"><data key="weight">2.5</data></edge>'
    graph = read_content(f"<graphml>{key}<graph>{edge}</graph></graphml>")
    assert get_edge_weights(graph) == {("a", "b"): 2.5}


def test_graphml_key_id_may_repeat_for_nodes_and_edges(read_content):
    graph = read_content(
        '<g:graphml><g:key id="k" for="edge" attr.name="weight"/>'
        '<g:key id="k" for="node" attr.name="age"/><g:graph><g:data key="name">n</g:data>'
        '<g:node id="a"><g:data key="k">30</g:data></g:node>'
        '<g:edge source="a" target="b"><g:data key="k">2</g:data></g:edge></g:graph></g:graphml>'
    )
    assert (get_edge_weights(graph), graph.attributes.age[0]) == ({("a", "b"): 2}, 30)
    assert graph.reading["ignored"] == ["graph.name"]


def test_graphml_keeps_yed_labels_of_nested_nodes(read_content):
    def make_node(node_id, label, content=""):
        return (
            f'<node id="{node_id}"><data key="d6"><y:ShapeNode><y:NodeLabel>{label}<y:LabelModel/>'
            f"</y:NodeLabel><y:NodeLabel>other</y:NodeLabel></y:ShapeNode></data>{content}</node>"
        )

    group = make_node("n0", "Team", f"<graph>{make_node('n1', 'Ann &amp; Bob')}</graph>")
    graph = read_content(
        f'<graphml><key id="d6" for="node" yfiles.type="nodegraphics"/><graph>{group}'
        '<edge source="n0" target="n1"/></graph></graphml>'
    )
    assert graph.attributes.to_dict("list") == {"label": ["Team", "Ann & Bob"]}
    assert (graph.views, graph.reading["ignored"]) == ((), ["node.nodegraphics"])


@pytest.mark.parametrize(
    "text",
    [
        '<graphml><graph id="x"><node id="1"/><node id="2"/><edge source="1" target="2"/></graph>'
        '<graph id="y"><node id="2"/><node id="3"/><edge source="2" target="3"/></graph></graphml>',
        'graph [ label "x" node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]\n'
        'graph [ label "y" node [ id 2 ] node [ id 3 ] edge [ source 2 target 3 ] ]',
    ],
)
def test_several_graphs_are_views(read_content, text):
    graph = read_content(text)
    assert get_edge_weights(graph) == {(1, 2, "x"): 1, (2, 3, "y"): 1}
    assert [indices.tolist() for indices in graph.covered] == [[0, 1], [1, 2]]
    assert get_edge_weights(read_content(text, view="none")) == {(1, 2): 1, (2, 3): 1}


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("weight", "graph [ node [id 1] node [id 2] edge [source 1 target 2 weight 2 weight 3] ]"),
        ("weight", "graph [ node [id 1] node [id 2] edge [source 1 target 2 value 2 value 3] ]"),
        ("view", "graph [ node [id 1] node [id 2] edge [source 1 target 2 layer 2 layer 3] ]"),
        (
            "weight",
            '<graphml><edge source="1" target="2"><data key="weight">2</data>'
            '<data key="weight">3</data></edge></graphml>',
        ),
    ],
)
def test_conflicting_values_require_disabling_the_role(read_content, role, text):
    with pytest.raises(gh.InputError, match=f"values '2', '3'.*--{role} none"):
        read_content(text)
    assert get_edge_weights(read_content(text, **{role: "none"})) == {(1, 2): 1}


def test_gml_reports_nested_lists_and_repeated_node_keys(read_content):
    graph = read_content(
        'graph [ name "g" directed 0 node [ id 1 tag 1 tag 2 graphics [ x 1 ] ] node [ id 2 ]'
        " edge [ source 1 target 2 colour 3 graphics [ width 7 ] ] ]"
    )
    assert graph.reading["ignored"] == [
        *("colour", "graph.name", "node.graphics", "graphics", "node.tag")
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<hyperedge/>", "hyperedge"),
        ('<locator href="other.graphml"/>', "locator"),
        ('\n<edge source="a"/>', "line 2 has no 'target'"),
        ('<node id="a"/><node id="a"/>', "two nodes"),
    ],
)
def test_malformed_graphml_error_names_cause(read_content, content, cause):
    with pytest.raises(gh.InputError, match=cause):
        read_content(f"<graphml><graph>{content}</graph></graphml>")


@pytest.mark.parametrize("ids", [["c", "a", "b"], [2, 0, 1], [(0, 1), 7, "x"]])
@pytest.mark.parametrize("key", ["links", "edges"])
def test_networkx_json_keeps_ids_order_and_attributes(read_content, ids, key):
    original = nx.empty_graph(ids)
    original.add_edge(ids[0], ids[2], weight=2.5)
    original.nodes[ids[1]]["age"] = 30
    graph = read_content(json.dumps(nx.node_link_data(original, edges=key)))
    assert (graph.nodes.tolist(), get_edge_weights(graph)) == (ids, {(ids[0], ids[2]): 2.5})
    assert graph.attributes.age.dropna().to_dict() == {1: 30}


@pytest.mark.parametrize(
    "document",
    [
        {
            "nodes": [{"name": "a"}, {"name": "b"}],
            "links": [{"source": 0, "target": 1, "value": 2}],
        },
        {"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": 0, "target": 1, "value": 2}]},
        {"nodes": ["a", "b"], "edges": [{"from": "a", "to": "b", "weight": "2"}]},
        {"links": [{"source": {"id": "a"}, "target": {"id": "b"}, "value": 2}]},
        {
            "nodes": [{"key": "a"}, {"key": "b"}],
            "edges": [{"source": "a", "target": "b", "attributes": {"weight": 2}}],
        },
        nx.cytoscape_data(nx.Graph([("a", "b", {"weight": 2})])),
    ],
)
def test_json_dialects_give_same_graph(read_content, document):
    assert get_edge_weights(read_content(json.dumps(document))) == {("a", "b"): 2}


def test_json_integer_endpoints_match_text_ids_before_indices(read_content):
    original = nx.empty_graph([2, 0, 1])
    original.add_edge(2, 0)
    assert set(get_edge_weights(read_content(json.dumps(nx.cytoscape_data(original))))) == {
        ("2", "0")
    }


def test_json_with_unknown_endpoint_keys_requires_options(read_content):
    text = json.dumps({"links": [{"p": "a", "q": "b"}], "title": "t"})
    with pytest.raises(gh.InputError, match=r"'p', 'q'.*--source"):
        read_content(text)
    graph = read_content(text, source="p", target="q")
    assert (get_edge_weights(graph), graph.reading["ignored"]) == ({("a", "b"): 1}, ["title"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"nodes": ["a"], "links": [{"source": "a", "target": "b"}]}', "refers to 'b'"),
        ('{"nodes": [1, 2], "links": [{"source": 0, "target": 1}]}', "refers to 0"),
        ('{"nodes": ["a", "a"], "links": []}', "same id"),
        ('{"links": [{"source": 0, "target": 1}, {"source": 0}]}', "no target"),
        ('{"links": [{"source": 0, "target": 1, "weight": null}]}', "1 missing"),
        ('{"links": [[0, 1]]}', "not an object"),
        ('{"links": [', "cannot be read as JSON"),
        ('[{"source": 0, "target": 1}]', "links or edges"),
    ],
)
def test_malformed_json_error_names_cause(read_content, text, cause):
    with pytest.raises(gh.InputError, match=cause):
        read_content(text)


@pytest.mark.parametrize(
    "text",
    [
        '{"nodes": ["Zo\u00eb", "b"], "links": [{"source": "Zoe\u0308", "target": " b"}]}',
        '<graphml><node id="Zo\u00eb"/><node id="b"/>'
        '<edge source="Zoe\u0308" target=" b"/></graphml>',
    ],
)
def test_endpoint_matches_node_in_another_unicode_form(read_content, text):
    graph = read_content(text)
    assert (graph.n_nodes, get_edge_weights(graph)) == (2, {("Zo\u00eb", "b"): 1})


def test_undeclared_endpoints_are_counted(read_content):
    graph = read_content('<graphml><node id="b"/><edge source="a" target="b"/></graphml>')
    assert (graph.nodes.tolist(), graph.reading["unlisted_nodes"]) == (["b", "a"], 1)
