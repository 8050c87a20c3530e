"""Compression, archives, streams and URLs, and the size limits of inputs."""

import bz2
import gzip
import io
import lzma
import pickle
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpu_hicode as gh
from gpu_hicode.core import limits
from gpu_hicode.utils.paths import get_display_name
from tests.inputs.support import (
    BARBELL_EDGES,
    UNWEIGHTED_EDGES,
    format_edge_lines,
    get_edge_weights,
)

EDGE_LIST_BYTES = format_edge_lines("{a} {b}").encode()


def make_zip(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def make_tar(data):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:bz2") as archive:
        for name in ("net/README.net", "net/meta.net", "net/out.net"):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


@pytest.mark.parametrize(
    "compress",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: pa.compress(data, "zstd", asbytes=True),
        lambda data: make_zip(readme="about", edges=data),
        make_tar,
    ],
)
def test_compression_is_detected_from_content(read_content, compress):
    assert get_edge_weights(read_content(compress(EDGE_LIST_BYTES))) == UNWEIGHTED_EDGES


def test_compressed_standard_input_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(EDGE_LIST_BYTES))))
    graph = gh.read_graph("-")
    assert (get_edge_weights(graph), graph.reading["origin"]) == (
        UNWEIGHTED_EDGES,
        "standard input",
    )


def test_open_text_file_is_read():
    assert (
        get_edge_weights(gh.read_graph(io.StringIO(EDGE_LIST_BYTES.decode()))) == UNWEIGHTED_EDGES
    )


@pytest.mark.parametrize("scheme", ["memory", "file"])
def test_urls_are_read_through_fsspec(tmp_path, scheme):
    fsspec = pytest.importorskip("fsspec")
    directory_url = f"{scheme}://{tmp_path}"
    parquet = pd.DataFrame(BARBELL_EDGES, columns=["u", "v"]).to_parquet()
    for name, content in (("a.gz", gzip.compress(EDGE_LIST_BYTES)), ("parts/0.parquet", parquet)):
        with fsspec.open(f"{directory_url}/{name}", "wb") as file:
            file.write(content)
    for name in ("a.gz", "parts/0.parquet", "parts"):
        assert get_edge_weights(gh.read_graph(f"{directory_url}/{name}")) == UNWEIGHTED_EDGES
    with pytest.raises(gh.InputError, match="no such file"):
        gh.read_graph(f"{directory_url}/absent.csv")


def test_display_name_omits_url_credentials():
    assert get_display_name("sftp://me:secret@host/a.csv?token=secret") == "sftp://host/a.csv"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(EDGE_LIST_BYTES)[:-9], "compressed file"),
        (make_zip(one=EDGE_LIST_BYTES, other=EDGE_LIST_BYTES), "'one', 'other'"),
        (pickle.dumps(BARBELL_EDGES), "pickle"),
        ("<!DOCTYPE html><html>", "web page"),
        ('{"nodes": []}', "JSON"),
        ('<!DOCTYPE g [<!ENTITY a "aa">]><graphml>&a;</graphml>', "entities"),
        ("1 " + "2" * (limits.MAX_LINE_BYTES + 1), "longer than the limit"),
    ],
    ids=lambda value: value if len(value) < 22 else "",
)
def test_unsupported_content_is_named_in_error(read_content, content, message):
    with pytest.raises(gh.InputError, match=message):
        read_content(content)


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(gh.InputError, match="pickles are not loaded"):
        gh.read_graph(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", f"{10**12}\n0 1 1\n"),
        ("a.net", f"*Vertices {10**12}\n*Edges\n1 2\n"),
        ("a.metis", f"{10**12} 1\n2\n1\n"),
        ("a.mtx", f"%%MatrixMarket matrix coordinate pattern general\n{10**12} {10**12} 1\n1 2\n"),
    ],
)
def test_declared_node_count_above_limit_raises(read_content, name, text):
    with pytest.raises(gh.InputError, match="1,000,000,000,000 nodes are more than the limit"):
        read_content(text, name)


def test_large_id_does_not_set_node_count(read_content):
    assert read_content(f"0 {10**18}\n").nodes.tolist() == [0, 10**18]


def test_decompression_beyond_free_memory_raises(read_content, monkeypatch):
    monkeypatch.setattr(limits, "get_free_host_memory", lambda: 2**20)
    with pytest.raises(gh.InputError, match="memory is free"):
        read_content(gzip.compress(b"0" * 2**20, 1) * 100_000)


@pytest.mark.slow
def test_small_file_does_not_import_pandas_scipy_or_numba(write_file):
    path = write_file("source;target;weight\nZoë;b;1,5\n")
    script = "import sys, gpu_hicode; gpu_hicode.read_graph(sys.argv[1]); print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)
    assert not {b"pandas", b"scipy", b"numba"} & set(process.stdout.split())
