"""Saving to URLs, on an in-memory object store."""

from typing import ClassVar

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import gpu_hicode as gh
from gpu_hicode.utils.paths import is_url, normalize_url
from tests.support.saved_results import assert_results_equal


class ObjectStore(MemoryFileSystem):
    """As in s3fs, `makedirs` creates only the bucket, and a write needs the bucket to exist."""

    protocol, root_marker = "my-store", ""
    store: ClassVar = {}
    pseudo_dirs: ClassVar = []

    @classmethod
    def _strip_protocol(cls, path):
        return path.removeprefix("my-store://").strip("/")

    def makedirs(self, path, exist_ok=False):
        if (bucket := path.partition("/")[0]) not in self.pseudo_dirs:
            self.pseudo_dirs.append(bucket)

    def _open(self, path, mode="rb", **options):
        if path.partition("/")[0] not in self.pseudo_dirs:
            raise FileNotFoundError("The specified bucket does not exist")
        return super()._open(path, mode, **options)


@pytest.fixture(autouse=True)
def reset_object_store():
    fsspec.register_implementation("my-store", ObjectStore, clobber=True)
    ObjectStore.store.clear()
    ObjectStore.pseudo_dirs[:] = ["bucket"]


@pytest.mark.parametrize("url", ["S3://b/x", "my-fs://x", "git+ssh://x", "ZIP::S3://b/x"])
def test_url_is_recognized(url):
    assert is_url(url)


@pytest.mark.parametrize("path", ["C://data/x", "data/s3://x", "./my-fs://x", "a::b"])
def test_path_is_not_a_url(path):
    assert not is_url(path)


def test_only_schemes_are_converted_to_lower_case():
    assert (
        normalize_url("ZIP://A.csv::Simplecache::S3://B/X") == "zip://A.csv::simplecache::s3://B/X"
    )


def test_mistyped_bucket_is_not_created(barbell_result):
    with pytest.raises(gh.InputError, match="bucket does not exist"):
        barbell_result.save("my-store://bukcet/run", report=False)
    assert (ObjectStore.pseudo_dirs, ObjectStore.store) == (["bucket"], {})


@pytest.mark.parametrize("name", ["run[1]", "run*", "run?"])
def test_glob_characters_are_literal(name, barbell_result, layers_result):
    barbell_result.save("MY-STORE://bucket/run1", report=False)
    layers_result.save(f"my-store://bucket/{name}", report=False)
    assert_results_equal(gh.load(f"my-store://bucket/{name}"), layers_result)
    barbell_result.save(f"my-store://bucket/{name}", report=False, overwrite=True)
    assert set(ObjectStore.store) == {
        f"bucket/{directory}/{file}"
        for directory in ("run1", name)
        for file in ("summary.json", "communities.csv", "hierarchy.npz")
    }


def test_client_error_becomes_input_error(barbell_result, monkeypatch):
    def raise_client_error(*arguments, **options):
        raise RuntimeError("Unable to locate credentials")

    monkeypatch.setattr(ObjectStore, "_open", raise_client_error)
    with pytest.raises(gh.InputError, match="Unable to locate credentials"):
        barbell_result.save("my-store://bucket/run", report=False)
