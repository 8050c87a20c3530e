"""The `predict` and `compare` commands."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import gpu_hicode as gh

WALK_THROUGH = Path(__file__).parents[2] / "docs" / "monthly-rerun.md"


@pytest.mark.parametrize(("command", "directory"), [("layers", "one"), ("multiview", "views")])
def test_predict_then_compare(run_cli, command, directory):
    edges = pd.read_csv(f"{directory}/edges.csv")
    edges[(edges["source"] > 1) & (edges["target"] > 1)].to_csv("old.csv", index=False)
    assert run_cli(f"{command} old.csv -o old --no-report").status == 0
    predicted = run_cli(f"predict old {directory}/edges.csv -o new")
    assert (predicted.status, "Labelled 2 new nodes." in predicted.stderr) == (0, True)
    summary = json.loads(run_cli("compare old new -o changes --json").stdout)
    assert (summary["n_added_nodes"], summary["layers"][0]["ari"]) == (2, 1)
    assert gh.load_comparison("changes").format_headline() == "No changes in the communities."


@pytest.mark.parametrize("line", ["predict one one/edges.csv", "compare one one"])
def test_directory_without_a_result_is_rejected(run_cli, line):
    status, _, stderr = run_cli(line)
    assert (status, "contains no summary.json" in stderr) == (2, True)


def test_walk_through_prints_the_documented_headline(run_cli, capsys):
    page, namespace = WALK_THROUGH.read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, namespace)
    lines = re.findall(r"^gpu-hicode (.+)$", page, re.MULTILINE)
    outputs = [run_cli("", *shlex.split(line)) for line in lines]
    assert [output.status for output in outputs] == [0] * 4
    headline = outputs[-1].stdout.splitlines()[0]
    assert headline == namespace["changes"].format_headline()
    assert f"```text\n{headline}\n" in page
