"""The results in format_1/ represent released users' files: never regenerate or edit them."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import gpu_hicode as gh
from tests.support.saved_results import assert_results_equal

FORMAT_1_DIRECTORY = Path(__file__).parent / "format_1"


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(FORMAT_1_DIRECTORY / "layers", tmp_path / "layers")


def edit_summary(directory, **changes):
    path = directory / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_stored_layers_load():
    result = gh.load(FORMAT_1_DIRECTORY / "layers")
    assert result.nodes[:4].tolist() == ["=1+1", "007", "<b>", "é"]
    assert result.labels.shape == result.confidence.shape == (2, 36)
    assert gh.metrics.nmi(result.labels[0], np.arange(36) // 6) == pytest.approx(1)
    assert result.known.tolist() == [[0] * 35 + [-1]]
    assert result.summary()["communities"].tolist() == [6, 6]


def test_stored_multiview_loads():
    result = gh.load(FORMAT_1_DIRECTORY / "multiview")
    assert result.nodes.tolist() == list(range(24))
    assert np.bincount(result.labels).tolist() == [12, 12]
    assert result.summary().index.tolist() == ["view_1", "view_2"]


def test_stored_louvain_loads():
    result = gh.load(FORMAT_1_DIRECTORY / "louvain")
    assert result.nodes.tolist() == [7, "7a", (1, "x"), 2.5, b"\xff", 10**30]
    assert result.labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert result.modularity == pytest.approx(5 / 14)


def test_newer_format_is_rejected(directory):
    edit_summary(directory, format_version=2, kind="something else")
    with pytest.raises(gh.InputError, match=r"format 2.*upgrade"):
        gh.load(directory)


def test_unknown_keys_are_ignored(directory):
    arrays = json.loads((directory / "summary.json").read_text())["arrays"]
    unknown_array = {"dtype": "<f8", "shape": [36], "file": "later.bin"}
    edit_summary(directory, later_field=1, arrays=arrays | {"later_array": unknown_array})
    assert_results_equal(gh.load(directory), gh.load(FORMAT_1_DIRECTORY / "layers"))


def test_crlf_line_endings_are_accepted(directory):
    table = directory / "communities.csv"
    table.write_bytes(table.read_bytes().replace(b"\n", b"\r\n"))
    assert_results_equal(gh.load(directory), gh.load(FORMAT_1_DIRECTORY / "layers"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("communities.csv", "node,layer_1\n", "was changed"),
        ("communities.csv", None, "lacks communities.csv"),
        ("summary.json", None, "contains no summary.json"),
        ("summary.json", '{"format_ver', "corrupt"),
        ("summary.json", "[]", "not from gpu-hicode"),
        ("summary.json", '{"format_version": 1}', "corrupt"),
    ],
)
def test_corrupt_result_is_rejected(directory, name, text, cause):
    (directory / name).unlink()
    if text is not None:
        (directory / name).write_text(text)
    with pytest.raises(gh.InputError, match=cause):
        gh.load(directory)


def test_a_pickle_is_not_loaded(directory):
    archive = directory / "other_arrays.npz"
    np.savez(archive, known=np.zeros((1, 36), dtype=object))
    digests = json.loads((directory / "summary.json").read_text())["sha256"]
    digests[archive.name] = hashlib.sha256(archive.read_bytes()).hexdigest()
    edit_summary(directory, sha256=digests)
    with pytest.raises(gh.InputError, match="allow_pickle"):
        gh.load(directory)
