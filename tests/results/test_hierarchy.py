"""The hierarchy methods of all three kinds of result."""

from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import gpu_hicode as gh
from benchmarks import graphs, hierarchy
from tests.storage.test_loading import FORMAT_1_DIRECTORY

NODES = np.arange(512)


def make_nested_graph(seed=0):
    """Return 4 groups of 4 subgroups each."""
    return graphs.make_block_graph(seed, [(NODES // 128, 0.08), (NODES // 32, 0.4)], 0.002)


def list_levels(result, layer=1):
    return list(result.get_hierarchy(layer).filter(like="level_").to_numpy().T)


def find_other_level(result, layer=1):
    table = result.summarize_hierarchy(layer)
    return int(table.index[~table["is_default"]][0])


def is_same_partition(labels_a, labels_b):
    return (
        len(set(labels_a)) == len(set(labels_b)) == len(set(zip(labels_a, labels_b, strict=True)))
    )


@pytest.fixture(scope="module", params=["louvain", "layers", "multiview"])
def result(request):
    if request.param == "multiview":
        return gh.recover_multiview([make_nested_graph(seed).graph for seed in (0, 1)])
    graph = make_nested_graph().graph
    return gh.louvain(graph) if request.param == "louvain" else gh.find_layers(graph, 1)


def test_levels_are_nested_and_include_the_labels(result):
    levels, table = list_levels(result), result.summarize_hierarchy()
    assert 2 <= len(levels) == len(table) <= 8
    for coarse, fine in pairwise(levels):
        assert len(set(coarse)) < len(set(fine)) == len(set(zip(coarse, fine, strict=True)))
    (default,) = table.index[table["is_default"]]
    assert_array_equal(levels[default], result.labels.ravel())
    for labels, row in zip(levels, table.itertuples(), strict=True):
        assert row.communities == len(set(labels))
        assert row.modularity == pytest.approx(gh.metrics.modularity(result.graph, labels))
        assert 0 <= row.stability <= 1
        assert (np.diff(np.bincount(labels)) <= 0).all()


def test_both_planted_scales_are_levels(result):
    for planted in make_nested_graph().truth:
        assert max(gh.metrics.nmi(labels, planted) for labels in list_levels(result)) > 0.99


@pytest.mark.parametrize("seed", range(10))
def test_planted_subgroups_are_preferred_to_a_partial_merge(seed):
    result = gh.louvain(make_nested_graph(seed % 2).graph, seed=seed)
    assert 16 in result.summarize_hierarchy()["communities"].tolist()
    assert max(gh.metrics.nmi(labels, NODES // 32) for labels in list_levels(result)) > 0.99


@pytest.mark.parametrize("seed", range(10))
def test_flat_partition_has_one_level(seed):
    graph, _ = gh.generate.block_model(1000, [5], [0.1], noise=0.005, seed=seed)
    assert gh.louvain(graph, seed=seed).summarize_hierarchy()["communities"].tolist() == [5]


def test_levels_are_computed_with_other_layers_weakened():
    crossing = np.random.default_rng(0).integers(0, 4, len(NODES))
    layers = [(crossing, 0.5), (NODES // 128, 0.06), (NODES // 32, 0.4)]
    graph, truth = graphs.make_block_graph(0, layers)
    levels = list_levels(gh.find_layers(graph, 1, known=crossing))
    for planted in truth[1:]:
        assert max(gh.metrics.nmi(labels, planted) for labels in levels) > 0.95


def test_disassortative_view_does_not_hide_levels():
    opposite = gh.as_graph(nx.complete_multipartite_graph(128, 128, 128, 128))
    result = gh.recover_multiview([make_nested_graph().graph, opposite], 4)
    assert max(gh.metrics.nmi(labels, NODES // 32) for labels in list_levels(result)) > 0.99


def test_hierarchy_is_computed_once_on_first_use(monkeypatch):
    from gpu_hicode.api import hierarchy as api

    calls, find_levels = [], api.find_levels
    monkeypatch.setattr(api, "find_levels", lambda *args: calls.append(1) or find_levels(*args))
    result = gh.louvain(make_nested_graph().graph)
    assert not calls
    result.get_hierarchy(), result.summarize_hierarchy()
    assert len(calls) == 1


def test_selected_level_has_its_own_statistics(result):
    level = find_other_level(result)
    selected, row = result.select_level(level), result.summarize_hierarchy().loc[level]
    assert_array_equal(selected.labels.ravel(), list_levels(result)[level])
    assert_frame_equal(selected.get_hierarchy(), result.get_hierarchy())
    assert selected.summarize_hierarchy()["is_default"].idxmax() == level
    assert not result.summarize_hierarchy()["is_default"][level]
    if isinstance(result, gh.MultiviewResult):
        assert selected.n_communities == row["communities"]
        assert selected.evidence < result.evidence
        assert selected.views[0]["within"] != result.views[0]["within"]
    else:
        summary = selected.summary().iloc[0]
        assert summary["communities"] == row["communities"]
        assert summary["modularity"] == pytest.approx(row["modularity"])


def test_tiles_have_lower_confidence_than_clouds():
    graph, truth = hierarchy.make_separate_clouds(0)
    result = gh.find_layers(graph, 1, resolution=4.0)
    is_truth = [is_same_partition(labels, truth) for labels in list_levels(result)]
    coarse, fine = map(result.select_level, (is_truth.index(True), len(is_truth) - 1))
    assert fine.confidence.mean() < 0.9 < coarse.confidence.mean()
    assert fine.layers[0]["stability"] < 0.8 < coarse.layers[0]["stability"]
    assert fine.layers[0]["evidence"] != coarse.layers[0]["evidence"]


def test_selecting_a_level_keeps_the_other_layers():
    crossing = np.random.default_rng(0).integers(0, 4, len(NODES))
    graph, _ = graphs.make_block_graph(
        0, [(crossing, 0.4), (NODES // 128, 0.1), (NODES // 32, 0.5)]
    )
    result = gh.find_layers(graph, 2)
    selected = result.select_level(find_other_level(result, 2), layer=2)
    assert_array_equal(selected.labels[0], result.labels[0])
    assert_array_equal(selected.confidence[0], result.confidence[0])
    assert_frame_equal(selected.get_hierarchy(1), result.get_hierarchy(1))
    assert selected.layers[1]["communities"] != result.layers[1]["communities"]


def test_saved_result_has_the_hierarchy(result, tmp_path):
    level = find_other_level(result)
    selected = result.select_level(level)
    selected.save(tmp_path / "first", report=False)
    gh.load(tmp_path / "first").save(tmp_path / "second", report=False)
    loaded = gh.load(tmp_path / "second")
    assert_frame_equal(loaded.get_hierarchy(), result.get_hierarchy())
    assert_frame_equal(loaded.summarize_hierarchy(), selected.summarize_hierarchy())
    default = int(result.summarize_hierarchy()["is_default"].idxmax())
    assert_array_equal(loaded.select_level(default, graph=result.graph).labels, result.labels)


def test_result_without_saved_hierarchy_needs_the_graph(result, tmp_path):
    replace(result, graph=None).save(tmp_path, report=False)
    loaded = gh.load(tmp_path)
    with pytest.raises(gh.InputError, match=r"saved without a hierarchy.*graph="):
        loaded.get_hierarchy()
    assert_frame_equal(loaded.get_hierarchy(graph=result.graph), result.get_hierarchy())


@pytest.mark.parametrize("name", ["layers", "louvain", "multiview"])
def test_released_results_name_the_missing_graph(name):
    with pytest.raises(gh.InputError, match="pass the graph it came from"):
        gh.load(FORMAT_1_DIRECTORY / name).summarize_hierarchy()


def test_predicted_result_has_its_own_hierarchy():
    graph = nx.ring_of_cliques(30, 5)
    result = gh.louvain(graph)
    result.get_hierarchy()
    graph.add_edge(0, 150)
    graph.remove_nodes_from([7, 22])
    updated = result.predict(graph)
    table, levels = updated.summarize_hierarchy(), list_levels(updated)
    assert_array_equal(levels[table["is_default"].idxmax()], updated.labels)
    assert table["communities"][table["is_default"]].item() == result.n_communities


def test_modified_hierarchy_file_is_rejected(result, tmp_path):
    result.save(tmp_path, report=False)
    (tmp_path / "hierarchy.npz").write_bytes(b"other")
    with pytest.raises(gh.InputError, match=r"hierarchy\.npz .* was changed"):
        gh.load(tmp_path)


@pytest.mark.parametrize(("level", "layer"), [(8, 1), (-1, 1), (0.5, 1), (0, 0), (0, 2)])
def test_invalid_level_or_layer_is_rejected(result, level, layer):
    with pytest.raises(gh.InputError, match=r"(level|layer) must be an integer from"):
        result.select_level(level, layer)


@pytest.mark.parametrize("search", [gh.louvain, gh.find_layers, gh.recover_multiview])
@pytest.mark.parametrize(
    "graph",
    [
        nx.empty_graph(3),
        nx.path_graph(2),
        nx.path_graph(200),
        nx.star_graph(9),
        nx.complete_graph(6),
    ],
)
def test_every_level_of_a_degenerate_graph_can_be_selected(search, graph):
    result = search(graph)
    assert result.summarize_hierarchy()["is_default"].sum() == 1
    for level, labels in enumerate(list_levels(result)):
        assert_array_equal(result.select_level(level).labels.ravel(), labels)


@pytest.mark.parametrize("search", hierarchy.SEARCHES.values())
@pytest.mark.parametrize("seed", range(5))
def test_a_level_equals_separate_clouds(search, seed):
    graph, truth = hierarchy.make_separate_clouds(seed)
    assert any(is_same_partition(labels, truth) for labels in list_levels(search(graph, seed=seed)))


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("search", hierarchy.SEARCHES.values())
@pytest.mark.parametrize(
    ("name", "min_score"), list(zip(hierarchy.REAL_GRAPHS, [0.72, 0.65, 0.68, 0.70], strict=True))
)
def test_a_level_matches_the_reference_labels(search, name, min_score):
    assert hierarchy.score_real_graph(search, name, hierarchy.SEEDS)["best level"] >= min_score
