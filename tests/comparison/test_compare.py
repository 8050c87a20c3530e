"""`compare_results` reports real changes, and not the differences between runs."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh
from tests.support.changes import build_result, make_monthly_graphs
from tests.support.results import MARKUP

FRAMES = ("layers", "communities", "moved_nodes", "uncertain_nodes")


@pytest.fixture(scope="module")
def monthly():
    before, after, moved = make_monthly_graphs()
    return gh.find_layers(before), gh.find_layers(after, seed=1), moved


def list_events(before, after, **options):
    rows = gh.compare_results(before, after, **options).communities
    return [tuple(row) for row in rows[["event", "size_before", "size_after"]].to_numpy()]


def test_planted_split_merge_and_moves_are_reported(monthly):
    before, after, moved = monthly
    changes = gh.compare_results(before, after)
    assert changes.format_headline() == "1 split, 1 merge and 50 moved nodes."
    assert sorted(changes.moved_nodes["node"]) == sorted(moved)
    assert changes.communities["event"].tolist()[:5] == ["split"] * 2 + ["merged"] * 2 + ["stable"]


def test_two_seeds_on_a_noisy_graph_differ_only_in_uncertain_nodes():
    graph = gh.generate.even(3000, seed=4).graph
    changes = gh.compare_results(*(gh.find_layers(graph, seed=seed) for seed in (0, 1)))
    assert set(changes.communities["event"]) == {"stable"}
    assert len(changes.uncertain_nodes) > 20
    assert len(changes.moved_nodes) <= len(changes.uncertain_nodes) / 20


def test_layers_are_matched_whatever_their_order(monthly):
    result = monthly[0]
    swapped = replace(result, labels=result.labels[::-1], confidence=result.confidence[::-1])
    assert gh.compare_results(result, swapped).layers["layer_before"].tolist() == [2, 1]
    single = replace(
        result, labels=result.labels[1:], confidence=result.confidence[1:], layers=result.layers[1:]
    )
    assert gh.compare_results(result, single).format_headline() == "1 dissolved layer."
    assert gh.compare_results(single, result).layers["event"].tolist() == ["new", "matched"]
    unstable = replace(result, layers=[result.layers[0] | {"stability": 0.3}, result.layers[1]])
    changes = gh.compare_results(unstable, single)
    assert changes.layers["event"].tolist() == ["matched", "uncertain"]
    assert "Earlier layer 1" in changes.to_html()


def test_added_and_removed_nodes_give_the_other_events():
    before = build_result([range(20), range(20, 40), range(40, 50), range(50, 60)])
    after = build_result(
        [[*range(20), *range(60, 65)], range(20, 35), range(40, 50), range(70, 78)]
    )
    assert list_events(before, after) == [
        ("new", 0, 8),
        ("dissolved", 10, 0),
        ("grown", 20, 25),
        ("shrunk", 20, 15),
        ("stable", 10, 10),
    ]


@pytest.mark.parametrize(("confidence", "stability"), [(0.6, 1.0), (1.0, 0.3)])
def test_unreliable_split_is_only_apparent(confidence, stability):
    before = build_result([range(20), range(20, 40)])
    after = build_result([range(10), range(10, 20), range(20, 40)], confidence, stability)
    changes = gh.compare_results(before, after)
    assert changes.communities["event"].tolist() == ["stable"] * 3
    assert changes.communities["apparent_event"].tolist() == ["split", "split", "stable"]
    assert len(changes.caveats) == (stability < 0.5)
    assert list_events(before, after, min_confidence=0)[:2] == [("split", 20, 10)] * 2


@pytest.mark.parametrize("seed", range(8))
def test_reversed_comparison_mirrors_the_moves(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 12, 150)
    changed = np.where(rng.random(150) < 0.3, rng.integers(0, 20, 150), labels // (1 + seed % 2))
    before, after = (
        build_result([np.flatnonzero(row == label) for label in np.unique(row)])
        for row in (labels, changed)
    )
    forward, backward = gh.compare_results(before, after), gh.compare_results(after, before)
    assert set(forward.moved_nodes["node"]) == set(backward.moved_nodes["node"])
    assert set(np.flatnonzero(np.bincount(after.labels[0]) > 1)) <= set(
        forward.communities["community_after"].dropna()
    )


def test_louvain_confidence_is_estimated_if_the_graph_is_present():
    graph = gh.generate.block_model(400, [4], [0.06], noise=0.03).graph
    results = [gh.louvain(graph, seed=seed) for seed in (0, 1)]
    assert gh.compare_results(*results).moved_nodes.empty
    changes = gh.compare_results(*(replace(result, graph=None) for result in results))
    assert len(changes.moved_nodes) > 20
    assert "stores no confidence" in changes.caveats[0]


@pytest.mark.parametrize(
    "make_id",
    [int, "=cmd|{}".format, lambda node: (node, "a"), lambda node: date.fromordinal(node + 1)],
    ids=["integer", "formula", "tuple", "date"],
)
def test_save_and_load_restore_every_field(make_id, tmp_path):
    groups = [range(20), range(20, 40)], [range(21), range(21, 40), range(50, 55)]
    results = [build_result([list(map(make_id, group)) for group in each]) for each in groups]
    changes = gh.compare_results(*results)
    changes.save(tmp_path)
    loaded = gh.load_comparison(tmp_path)
    assert loaded.moved_nodes["node"].tolist() == [make_id(20)]
    for name in FRAMES:
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(changes, name), check_exact=True
        )
    assert loaded.to_html() == changes.to_html()
    assert '"=' not in (tmp_path / "moved_nodes.csv").read_text()


def test_saved_files_are_protected(tmp_path):
    result = build_result([range(5)])
    changes = gh.compare_results(result, result)
    changes.save(tmp_path)
    with pytest.raises(gh.InputError, match="already contains"):
        changes.save(tmp_path)
    changes.save(tmp_path, overwrite=True, report=False)
    assert not (tmp_path / "comparison.html").exists()
    (tmp_path / "moved_nodes.csv").write_text("node\n")
    with pytest.raises(gh.InputError, match="was changed"):
        gh.load_comparison(tmp_path)


def test_page_escapes_node_ids():
    others = list("abcdefghijklmnop")
    before = build_result([[MARKUP, *others[:8]], others[8:]])
    page = gh.compare_results(before, build_result([others[:8], [MARKUP, *others[8:]]])).to_html()
    assert "<h1>1 moved node</h1>" in page
    assert MARKUP[:10] not in page
    assert "&lt;" in page


def test_plot_shows_the_changes_first(monthly):
    changes = gh.compare_results(*monthly[:2])
    ax = gh.plot.changes(changes)
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == ["split", "merged", "moved", "stable"]
    assert ax.texts[0].get_text() == f"#{changes.communities['community_before'][0]} (200)"
    with pytest.raises(gh.InputError, match="matched layer"):
        gh.plot.changes(changes, 3)


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ([0, 1], {}, "after must be a result"),
        (build_result([["a", "b"]]), {}, "share no node"),
        (build_result([range(5)]), {"min_confidence": 90}, "from 0 to 1"),
    ],
)
def test_invalid_arguments_are_rejected(other, options, message):
    with pytest.raises(gh.InputError, match=message):
        gh.compare_results(build_result([range(5)]), other, **options)
