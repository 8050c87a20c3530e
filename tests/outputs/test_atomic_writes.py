"""Writes are atomic, and never delete or replace the user's files."""

import errno
import os
import shutil

import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.storage import locking
from gpu_hicode.storage.atomic_directory import OutputDirectory
from gpu_hicode.storage.filesystems import LocalFileSystem
from tests.support.saved_results import BARBELL_EDGES, assert_results_equal, snapshot_directory

FAILURES = [
    (KeyboardInterrupt(), KeyboardInterrupt),
    (OSError(errno.ENOSPC, "No space left on device"), gh.InputError),
]


def make_failing_files(failure):
    def yield_then_raise():
        yield b"half"
        raise failure

    return {"a.csv": [b"new"], "b.csv": yield_then_raise()}


@pytest.mark.parametrize(("failure", "expected_error"), FAILURES)
def test_failed_write_creates_no_directory(failure, expected_error, tmp_path):
    with pytest.raises(expected_error):
        OutputDirectory(tmp_path / "out").write(make_failing_files(failure))
    assert snapshot_directory(tmp_path) == {}


@pytest.mark.parametrize(("failure", "expected_error"), FAILURES)
def test_failed_write_preserves_existing_files(failure, expected_error, tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(expected_error):
        OutputDirectory(tmp_path, overwrite=True).write(make_failing_files(failure))
    assert snapshot_directory(tmp_path) == {"a.csv": b"old"}


def test_interrupt_between_renames_completes_commit(monkeypatch, tmp_path):
    def move_and_interrupt(source, target):
        monkeypatch.undo()
        os.rename(source, target)  # noqa: PTH104
        raise KeyboardInterrupt

    monkeypatch.setattr(LocalFileSystem, "move", staticmethod(move_and_interrupt))
    with pytest.raises(KeyboardInterrupt):
        OutputDirectory(tmp_path).write({"a": [b"1"], "b": [b"2"]})
    assert snapshot_directory(tmp_path) == {"a": b"1", "b": b"2"}


@pytest.mark.parametrize("has_previous_result", [False, True])
def test_kill_at_any_step_leaves_one_complete_result(
    barbell_result, layers_result, has_previous_result, monkeypatch, tmp_path
):
    """Simulate SIGKILL with a snapshot of the directory after each file operation."""
    live_directory, snapshots = tmp_path / "live", []
    live_directory.mkdir()
    if has_previous_result:
        barbell_result.save(live_directory / "out", report=False)

    def snapshot_after(operation):
        def wrapper(*arguments):
            return_value = operation(*arguments)
            snapshots.append(shutil.copytree(live_directory, tmp_path / str(len(snapshots))))
            return return_value

        return staticmethod(wrapper)

    with monkeypatch.context() as patch:
        for name in ("open", "move", "remove_file"):
            patch.setattr(
                LocalFileSystem,
                name,
                snapshot_after(getattr(LocalFileSystem, name)),
            )
        layers_result.save(live_directory / "out", overwrite=True, report=False)

    states = [
        repr(gh.load(path / "out")) if (path / "out").exists() else None for path in snapshots
    ]
    assert list(dict.fromkeys(states)) == [
        repr(barbell_result) if has_previous_result else None,
        repr(layers_result),
    ]
    monkeypatch.setattr(locking.psutil, "pid_exists", lambda pid: False)  # the writer was killed
    for snapshot in snapshots[3:]:
        layers_result.save(snapshot / "out", overwrite=True, report=False)
        assert snapshot_directory(snapshot).keys() == snapshot_directory(live_directory).keys()


def test_existing_result_requires_overwrite(barbell_result, layers_result, tmp_path):
    barbell_result.save(tmp_path, report=False)
    before = snapshot_directory(tmp_path)
    with pytest.raises(gh.InputError, match="--overwrite"):
        layers_result.save(tmp_path, parquet=True, report=False)
    assert snapshot_directory(tmp_path) == before


def test_first_concurrent_writer_keeps_its_files(tmp_path):
    def write_concurrently():
        OutputDirectory(tmp_path / "out").write({"other": [b""], "a": [b"first"]})
        yield b"second"

    with pytest.raises(gh.InputError):
        OutputDirectory(tmp_path / "out").write({"a": write_concurrently()})
    assert snapshot_directory(tmp_path) == {"out": None, "out/other": b"", "out/a": b"first"}


def test_overwrite_removes_only_unmodified_stale_files(barbell_result, layers_result, tmp_path):
    layers_result.save(tmp_path, export=["gexf", "graphml"], report=False)
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "graph.gexf").write_text("laid out by hand")
    barbell_result.save(tmp_path, overwrite=True, parquet=True, report=False)
    assert set(snapshot_directory(tmp_path)) == {
        "communities.parquet",
        "summary.json",
        "hierarchy.npz",
        "notes.txt",
        "graph.gexf",
    }
    assert_results_equal(gh.load(tmp_path), barbell_result)


def test_symlinked_input_is_never_replaced(tmp_path):
    (tmp_path / "out").mkdir()
    edges = tmp_path / "out" / "communities.csv"
    pd.DataFrame(BARBELL_EDGES, columns=["source", "target"]).to_csv(edges, index=False)
    (tmp_path / "link.csv").symlink_to(edges)
    with pytest.raises(gh.InputError, match="is an input"):
        gh.louvain(tmp_path / "link.csv").save(tmp_path / "out", overwrite=True)


def test_an_exported_graph_that_became_the_input_is_kept(barbell_result, tmp_path):
    pytest.importorskip("networkx")
    barbell_result.save(tmp_path, export="graphml", report=False)
    gh.louvain(tmp_path / "graph.graphml").save(tmp_path, overwrite=True, report=False)
    assert (tmp_path / "graph.graphml").exists()


@pytest.mark.parametrize(
    ("name", "cause"), [("file", "is a file"), ("file/out", "Not a directory")]
)
def test_invalid_output_directory_is_rejected(barbell_result, name, cause, tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(gh.InputError, match=cause):
        barbell_result.save(tmp_path / name, overwrite=True)
    assert snapshot_directory(tmp_path) == {"file": b"mine"}
