"""Corrupt, oversized and ambiguous Matrix Market, NumPy and MATLAB files."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import gpu_hicode as gh
from gpu_hicode.inputs.readers.matlab import parse_variables
from tests.inputs.support import get_edge_weights

MATRIX = np.array([[0, 2, 0, 0], [2, 0, 3, 0], [0, 3, 0, 0], [0, 0, 0, 0]], dtype=float)
EDGES = {(0, 1): 2, (1, 2): 3}
BANNER = "%%MatrixMarket matrix coordinate"


def make_mat(variables, **options):
    content = io.BytesIO()
    scipy.io.savemat(content, variables, **options)
    return content.getvalue()


@pytest.mark.parametrize("is_compressed", [False, True])
def test_mat_with_any_changed_byte_is_read_or_rejected(is_compressed):
    variables = {"A": scipy.sparse.csc_array(MATRIX), "note": "text", "s": {"x": [1, 2]}}
    original, n_rejected = make_mat(variables, do_compression=is_compressed), 0
    for offset in range(116, len(original)):
        for mask in (0x01, 0x10, 0xFF):
            changed = bytearray(original)
            changed[offset] ^= mask
            try:
                graph = gh.read_graph(io.BytesIO(changed))
            except gh.InputError:
                n_rejected += 1
            else:  # Only compressed variables have a checksum.
                assert not is_compressed or get_edge_weights(graph) == EDGES
    assert n_rejected > 300


def test_mat_parser_agrees_with_scipy_on_files_written_by_matlab():
    paths = sorted((Path(scipy.io.matlab.__file__).parent / "tests/data").glob("test*_[67].*.mat"))
    if not paths:
        pytest.skip("this build of SciPy has no test data")
    n_compared = 0
    for path in (path for path in paths if "hdf5" not in path.name):
        expected = scipy.io.loadmat(path, spmatrix=False)
        for name, value in parse_variables(path.read_bytes()).items():
            if scipy.sparse.issparse(value):
                np.testing.assert_array_equal(value.toarray(), expected[name].toarray())
            elif isinstance(value, np.ndarray):
                np.testing.assert_array_equal(value, expected[name].squeeze())
            n_compared += hasattr(value, "shape")
    assert n_compared > 20


@pytest.mark.parametrize("version", ["4", "5"])
@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csc_array])
def test_mat_variables_that_are_not_read_are_reported(read_content, version, convert):
    content = make_mat({"A": convert(MATRIX), "ages": np.ones((4, 1))}, format=version)
    graph = read_content(content, format="mat")
    assert (get_edge_weights(graph), graph.reading["ignored"]) == (EDGES, ["ages"])


def test_mat_logical_sparse_matrix_is_unweighted(read_content):
    graph = read_content(make_mat({"A": scipy.sparse.csc_array(MATRIX > 0)}))
    assert get_edge_weights(graph) == dict.fromkeys(EDGES, 1)


@pytest.mark.parametrize("name", ["a.mat", "a.npz"])
def test_several_matrices_require_sheet(tmp_path, name):
    variables = {"A": MATRIX, "B": np.ones((4, 4))}
    scipy.io.savemat(tmp_path / "a.mat", variables)
    np.savez(tmp_path / "a.npz", **variables)
    with pytest.raises(gh.InputError, match="--sheet A"):
        gh.read_graph(tmp_path / name)
    graph = gh.read_graph(tmp_path / name, sheet="A")
    assert (get_edge_weights(graph), graph.reading["ignored"]) == (EDGES, ["B"])


def test_ambiguous_array_file_is_read_by_either_remedy(tmp_path):
    np.save(path := tmp_path / "a.npy", np.array([[0, 5], [2, 3]]))
    with pytest.raises(gh.InputError, match="format='edges' or format='adjacency'"):
        gh.read_graph(path)
    assert get_edge_weights(gh.read_graph(path, format="edges")) == {(0, 5): 1, (2, 3): 1}
    assert get_edge_weights(gh.read_graph(path, format="adjacency")) == {(0, 1): 7}


@pytest.mark.parametrize(
    "text", ["complex general\n3 3 1\n2 1 4 5\n", "real skew-symmetric\n3 3 1\n2 1 -4\n"]
)
def test_signed_matrix_market_requires_ignoring_weights(read_content, text):
    with pytest.raises(gh.InputError, match=r"\(--weight none\)"):
        read_content(f"{BANNER} {text}")
    graph = read_content(f"{BANNER} {text}", weight="none")
    assert (graph.n_nodes, get_edge_weights(graph)) == (3, {(1, 2): 1})


def test_matrix_market_surplus_numbers_are_reported_or_rejected(read_content):
    graph = read_content(f"{BANNER} real general\n3 3 1\n1 2 4 1999\n")
    assert (get_edge_weights(graph), graph.reading["ignored"]) == ({(1, 2): 4}, ["column 4"])
    with pytest.raises(gh.InputError, match="not every line has 2 numbers"):
        read_content(f"{BANNER} pattern general\n3 3 2\n1 2\n2 3 5\n")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's address-space limit")
def test_declared_size_beyond_address_space_limit_raises(write_file):
    path = write_file(f"{BANNER} pattern general\n200000000 200000000 1\n1 2\n", "a.mtx")
    script = (
        "import resource, sys, gpu_hicode; resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33));"
        "gpu_hicode.read_graph(sys.argv[1])"
    )
    process = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "200,000,000 nodes would take" in process.stderr.splitlines()[-1]
