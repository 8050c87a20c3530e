import subprocess
import sys

import pyarrow as pa
import pytest

import gpu_hicode as gh


@pytest.fixture
def columns(matrix):
    return {"weight": matrix.data, "source": matrix.row, "target": matrix.col}


@pytest.mark.parametrize("make_table", [pa.table, pa.record_batch])
def test_arrow_produces_same_graph(make_table, columns, assert_same_graph):
    assert_same_graph(make_table(columns), nodes=61)


@pytest.mark.parametrize("type_name", ["DataFrame", "LazyFrame"])
def test_polars_produces_same_graph(type_name, columns, assert_same_graph):
    assert_same_graph(getattr(pytest.importorskip("polars"), type_name)(columns), nodes=61)


@pytest.mark.parametrize("type_name", ["String", "Categorical"])
def test_polars_string_ids_are_preserved(type_name):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"source": ["007", "NA"], "target": ["7", "é"]})
    assert gh.as_graph(frame.cast(getattr(polars, type_name))).nodes.tolist() == [
        "007",
        "7",
        "NA",
        "é",
    ]


def test_large_arrow_integers_stay_exact():
    table = pa.table({"source": [2**53 + 1], "target": [2**62]})
    assert gh.as_graph(table).nodes.tolist() == [2**53 + 1, 2**62]


def test_arrow_array_raises():
    with pytest.raises(gh.InputError, match="cannot be read as a graph"):
        gh.as_graph(pa.array([1, 2]))


@pytest.mark.gpu
@pytest.mark.parametrize("dense", [False, True])
def test_cupy_produces_same_graph(dense, matrix, assert_same_graph):
    from cupyx.scipy import sparse

    gpu_matrix = sparse.csr_matrix(matrix)
    assert_same_graph(gpu_matrix.toarray() if dense else gpu_matrix)


@pytest.mark.slow
def test_pandas_frame_imports_no_optional_library():
    script = (
        "import sys, pandas, gpu_hicode as gh, gpu_hicode.estimators, gpu_hicode.outputs.exports\n"
        "gh.as_graph(pandas.DataFrame({'source': [1], 'target': [2]}))\n"
        "print(*sys.modules)"
    )
    imported_modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"anndata", "igraph", "networkx", "polars", "sklearn", "torch"} & set(
        imported_modules
    )
