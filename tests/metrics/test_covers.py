import gzip
import io

import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh

FOUND = dict(zip("abcdefgh", [0, 0, 0, 1, 1, 1, 1, 2], strict=True))
SETS = {"first": {"a", "b", "c"}, "second": {"c", "d", "e", "f", "absent"}, "pair": {"g", "h"}}
# "pair" is too small, so g and h are not annotated. The best similarities are 1 and 3/4.
PRECISION, RECALL = (3 + 3 * 0.75) / 6, (3 + 4 * 0.75) / 7
EXPECTED = (PRECISION, RECALL, 2 * PRECISION * RECALL / (PRECISION + RECALL))
LONG_TABLE = pd.DataFrame(
    [(node, name) for name, members in SETS.items() for node in sorted(members)],
    columns=["protein", "complex"],
)
GMT_TEXT = "".join("\t".join([name, "", *members]) + "\t\r\n" for name, members in SETS.items())


def compute_reference_scores(found, truth):
    """Return precision and recall by the definition, with Python sets."""
    truth = [members for members in truth if len(members) >= 3]
    found = [members & set().union(*truth) for members in found]
    found = [members for members in found if len(members) > 1]
    return [
        sum(len(a) * max(len(a & b) / len(a | b) for b in others) for a in sets)
        / sum(map(len, sets))
        for sets, others in ((found, truth), (truth, found))
    ]


@pytest.mark.parametrize("seed", range(5))
def test_pooled_layers_match_the_definition(seed):
    rng = np.random.default_rng(seed)
    layers = rng.integers(0, 15, (2, 60))
    truth = [set(rng.choice(60, size).tolist()) for size in rng.integers(1, 9, 12)]
    found = [set(np.flatnonzero(row == label).tolist()) for row in layers for label in range(15)]
    expected = pytest.approx(compute_reference_scores(found, truth))
    assert gh.metrics.cover_jaccard(layers, truth)[:2] == expected
    assert gh.metrics.cover_jaccard(found, truth)[:2] == expected


@pytest.mark.parametrize(
    "truth",
    [
        SETS,
        list(SETS.values()),
        pd.Series(SETS),
        LONG_TABLE,
        pd.concat([LONG_TABLE, LONG_TABLE]),
        LONG_TABLE[["complex", "protein"]].set_axis(["x", "y"], axis="columns"),
        LONG_TABLE.set_index("protein")["complex"],
        "sets.csv",
        "sets.gmt",
        "SETS.GMT.gz",
    ],
)
def test_every_form_gives_the_same_scores(truth, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LONG_TABLE.to_csv("sets.csv", index=False)
    (tmp_path / "sets.gmt").write_bytes(GMT_TEXT.encode())
    (tmp_path / "SETS.GMT.gz").write_bytes(gzip.compress(GMT_TEXT.encode()))
    assert gh.metrics.cover_jaccard(FOUND, truth) == pytest.approx(EXPECTED)
    assert gh.metrics.jaccard(FOUND, truth) == pytest.approx(EXPECTED)


def test_member_lists_and_streams_are_accepted():
    for truth in [list(map(list, SETS.values())), io.StringIO(LONG_TABLE.to_csv(index=False))]:
        assert gh.metrics.cover_jaccard(FOUND, truth) == pytest.approx(EXPECTED)


def test_min_size_admits_smaller_sets():
    recall = (3 + 4 * 3 / 5 + 2 * 1 / 5) / 9
    assert gh.metrics.cover_jaccard(FOUND, SETS, min_size=2).recall == pytest.approx(recall)


def test_nodes_with_missing_labels_are_excluded():
    assert gh.metrics.cover_jaccard([0, 0, 0, -1], [{0, 1, 2, 3}]) == (1, 1, 1)


def test_singleton_communities_score_zero():
    assert gh.metrics.cover_jaccard([0, 1, 2], [{0, 1, 2}]) == (0, 0, 0)


def test_best_layers_selects_a_layer_for_overlapping_sets():
    layers = [[0, 1, 0, 1, 0, 1], [0, 0, 0, 1, 1, 1]]
    (row,) = gh.metrics.best_layers(layers, [{0, 1, 2}, {2, 3, 4, 5}]).to_dict("records")
    assert (row["layer"], row["precision"], row["nodes"]) == (2, 0.875, 6)
    assert np.isnan(row["nmi"])


def test_two_columns_of_labels_are_not_a_long_table():
    labels = pd.DataFrame({"dorm": [0, 0, 1, 1], "year": [0, 1, 0, 1]})
    assert gh.metrics.best_layers(labels, labels)["layer"].tolist() == [1, 2]


def test_repeated_row_of_a_node_table_is_still_an_error():
    table = pd.DataFrame({"node": [*"abca"], "team": [*"xxyx"]})
    with pytest.raises(gh.InputError, match="more than once"):
        gh.metrics.jaccard(FOUND, table)


@pytest.mark.parametrize("score", [gh.metrics.nmi, gh.metrics.ami])
def test_information_scores_reject_overlapping_sets(score):
    with pytest.raises(gh.InputError, match="use cover_jaccard"):
        score(FOUND, SETS)


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ([{"x", "y", "z"}], "match none of the nodes"),
        ([{"a", "b"}], "no set has 3 or more members"),
        (LONG_TABLE.assign(source="x"), "select two columns"),
        ([0, 1, 1], "not a collection of sets"),
    ],
)
def test_invalid_sets_raise(truth, message):
    with pytest.raises(gh.InputError, match=message):
        gh.metrics.cover_jaccard(FOUND, truth)


@pytest.mark.parametrize(
    ("text", "message"),
    [("x,y,a,b\n", "line 1 has no tab"), ("x\t\ta\nx\t\tb\n", "line 2 repeats"), ("", "no set")],
)
def test_invalid_gmt_file_raises(text, message, tmp_path):
    (tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(gh.InputError, match=rf"sets\.gmt: {message}"):
        gh.metrics.cover_jaccard(FOUND, tmp_path / "sets.gmt")
