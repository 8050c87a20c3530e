import networkx as nx
import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.outputs.cover import serialize_gmt


def write_gmt(result, path):
    path.write_bytes(b"".join(serialize_gmt(result)))
    return path


def test_cover_names_every_community_of_every_layer(planted_result):
    assert planted_result.to_cover() == {
        f"layer_{layer}:{community}": members
        for layer in (1, 2)
        for community, members in enumerate(planted_result.to_sets(layer))
    }


def test_levels_add_each_distinct_community_once():
    result = gh.louvain(nx.disjoint_union(nx.ring_of_cliques(30, 5), nx.complete_graph(5)))
    cover, levels = result.to_cover(levels=True), result.get_hierarchy().set_index("node")
    expected = {
        f"community:{name}:{community}": set(members)
        for name, labels in levels.items()
        for community, members in labels.groupby(labels).groups.items()
    }
    distinct = set(map(frozenset, expected.values()))
    assert len(expected) > len(distinct) == len(cover) > len(result.to_cover())
    assert set(map(frozenset, cover.values())) == distinct
    assert all((expected | result.to_cover())[name] == members for name, members in cover.items())


def test_gmt_round_trip_scores_one(planted_result, tmp_path):
    path = write_gmt(planted_result, tmp_path / "layers.gmt")
    assert path.read_text().startswith("layer_1:0\tsize=60\t")
    assert gh.metrics.cover_jaccard(planted_result, path) == (1, 1, 1)


def test_bipartite_members_are_qualified_by_side(tmp_path):
    edges = pd.DataFrame({"buyer": [1, 1, 2, 2], "shop": [2, 3, 1, 4]})
    result = gh.louvain(gh.as_graph(edges, bipartite=True))
    assert {("buyer", 1), ("shop", 2), ("shop", 3)} in result.to_cover().values()
    for truth in result.to_cover(), write_gmt(result, tmp_path / "sides.gmt"):
        assert gh.metrics.cover_jaccard(result, truth).f1 == 1
    with pytest.raises(gh.InputError, match="both sides have a node 1"):
        gh.metrics.cover_jaccard(result, [{1, 3, 4}])


def test_id_with_a_tab_cannot_be_written():
    with pytest.raises(gh.InputError, match="GMT cannot store"):
        list(serialize_gmt(gh.louvain([("a\tb", "c")])))
