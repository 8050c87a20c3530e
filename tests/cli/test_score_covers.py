import json
from pathlib import Path

import pytest


@pytest.fixture
def run_score(run_cli):
    rows = zip("abcdef", "010101", "000111", strict=True)
    Path("found.csv").write_text("node,noise,good\n" + "".join(f"{','.join(r)}\n" for r in rows))
    sets = {"x": "abc", "y": "cdef"}
    Path("sets.gmt").write_text("".join("\t".join([k, "", *v]) + "\n" for k, v in sets.items()))
    pairs = [(node, name) for name, members in sets.items() for node in members]
    Path("long.csv").write_text("node,term\n" + "".join(f"{n},{k}\n" for n, k in pairs))
    Path("swapped.csv").write_text("term,member\n" + "".join(f"{k},{n}\n" for n, k in pairs))
    Path("wide.csv").write_text("node,term,code\n" + "".join(f"{n},{k},z\n" for n, k in pairs))
    return lambda arguments: run_cli(f"score found.csv {arguments} --json")


@pytest.mark.parametrize("truth", ["sets.gmt", "long.csv", "swapped.csv", "wide.csv --column term"])
def test_every_layer_is_scored_against_overlapping_sets(run_score, truth):
    rows = json.loads(run_score(truth).stdout)["scores"]
    assert [row["layer"] for row in rows] == ["noise", "good", "all layers"]
    assert (rows[1]["precision"], rows[1]["sets"], rows[1]["nodes"]) == (0.875, 2, 6)


def test_min_size_excludes_smaller_sets(run_score):
    row = json.loads(run_score("sets.gmt --min-size 4").stdout)["scores"][1]
    assert (row["sets"], row["nodes"], row["recall"]) == (1, 4, 0.75)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("sets.gmt --column term", "remove --column"), ("sets.gmt --min-size 0", "--min-size")],
)
def test_invalid_options_fail(run_score, arguments, message):
    status, _, stderr = run_score(arguments)
    assert status != 0
    assert message in stderr
