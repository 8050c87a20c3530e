"""Concurrent saves to one directory leave one complete result."""

import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from uuid import uuid4

import pytest

import gpu_hicode as gh
from gpu_hicode.storage import loading, locking
from gpu_hicode.storage.atomic_directory import OutputDirectory
from gpu_hicode.storage.filesystems import LocalFileSystem, resolve_location
from tests.support.saved_results import assert_results_equal, snapshot_directory


@pytest.fixture(params=["local", "memory"])
def location(request, tmp_path):
    return str(tmp_path) if request.param == "local" else f"memory://{uuid4()}"


def save_at_barrier(barrier, result, location, **options):
    barrier.wait(timeout=120)
    result.save(location, report=False, **options)


def list_names(location):
    filesystem, path = resolve_location(location)
    return set(filesystem.list_names(path))


def check_concurrent_overwrites(pool, barrier, location, results):
    expected_names = {
        repr(results[0]): {"summary.json", "communities.parquet", "hierarchy.npz"},
        repr(results[1]): {"summary.json", "communities.csv", "other_arrays.npz", "hierarchy.npz"},
    }
    for trial in range(30):
        output = f"{location}/{trial // 2}"  # a new directory, then an existing one
        futures = [
            pool.submit(save_at_barrier, barrier, result, output, overwrite=True, parquet=parquet)
            for result, parquet in zip(results, (True, False), strict=True)
        ]
        for future in futures:
            future.result()
        assert list_names(output) == expected_names[repr(gh.load(output))]
    assert len(list_names(location)) == 15


def test_threads_leave_one_complete_result(barbell_result, layers_result, location):
    with ThreadPoolExecutor(2) as pool:
        results = (barbell_result, layers_result)
        check_concurrent_overwrites(pool, threading.Barrier(2), location, results)


@pytest.mark.slow
def test_processes_leave_one_complete_result(barbell_result, layers_result, tmp_path):
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(2, context) as pool:
        results = (barbell_result, layers_result)
        check_concurrent_overwrites(pool, manager.Barrier(2), str(tmp_path), results)


def test_exactly_one_save_succeeds_without_overwrite(barbell_result, layers_result, location):
    results, barrier = (barbell_result, layers_result), threading.Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        for output in (f"{location}/{trial}" for trial in range(10)):
            futures = [pool.submit(save_at_barrier, barrier, result, output) for result in results]
            errors = [future.exception() for future in futures]
            assert {type(error) for error in errors} == {type(None), gh.InputError}
            assert_results_equal(gh.load(output), results[errors.index(None)])


def test_second_writer_waits_between_the_moves_of_the_first(monkeypatch, tmp_path):
    def write_files(content):
        OutputDirectory(tmp_path, overwrite=True).write({"a": [content], "b": [content]})

    second_writer = threading.Thread(target=write_files, args=[b"second"])

    def move_and_start_second_writer(source, target):
        monkeypatch.undo()
        LocalFileSystem.move(source, target)
        second_writer.start()
        second_writer.join(timeout=0.3)

    monkeypatch.setattr(LocalFileSystem, "move", staticmethod(move_and_start_second_writer))
    write_files(b"first")
    second_writer.join()
    assert snapshot_directory(tmp_path) == {"a": b"second", "b": b"second"}


def test_staging_directory_of_running_writer_is_kept(tmp_path):
    def write_concurrently():
        OutputDirectory(tmp_path).write({"a": [b"other"]})
        yield b"last"

    OutputDirectory(tmp_path, overwrite=True).write({"a": [b"last"], "b": write_concurrently()})
    assert snapshot_directory(tmp_path) == {"a": b"last", "b": b"last"}


def test_lock_from_another_host_expires(monkeypatch, tmp_path):
    monkeypatch.setattr(locking, "_LOCK_TIMEOUT_SECONDS", 0.05)
    (tmp_path / f".gpu-hicode-lock-{'0' * 40}").touch()
    OutputDirectory(tmp_path).write({"a": [b"1"]})
    assert snapshot_directory(tmp_path) == {"a": b"1"}


def test_load_during_save_returns_new_result(barbell_result, layers_result, monkeypatch, tmp_path):
    def read_summary_and_save(directory):
        monkeypatch.undo()
        summary = loading.read_summary(directory)
        layers_result.save(tmp_path, overwrite=True, report=False)
        return summary

    barbell_result.save(tmp_path, report=False)
    monkeypatch.setattr(loading, "read_summary", read_summary_and_save)
    assert_results_equal(gh.load(tmp_path), layers_result)


def test_threads_render_equal_reports(layers_result, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(layers_result.save, [tmp_path / name for name in "abc"]))
    layers_result.save(tmp_path / "serial")
    assert len({path.read_bytes() for path in tmp_path.glob("*/report.html")}) == 1
