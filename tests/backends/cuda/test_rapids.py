"""The cuGraph and cuDF adapters: their own logic on any machine, and complete calls on a GPU."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpu_hicode as gh
from gpu_hicode.algorithms.community.cugraph import (
    get_cugraph_error,
    has_memory_for_cugraph,
    run_cugraph,
    shuffle_edges,
)
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import select_backend
from gpu_hicode.inputs.adapters import cudf_io
from gpu_hicode.inputs.rules import build_graph
from tests.support.kernel_graphs import (
    N_NODES,
    build_symmetric_matrix,
    make_mixed_degree_matrix,
    to_csr_graph,
)

SOURCE, TARGET = [1, 1, 2, 3, 4, 4, 5], [2, 3, 3, 4, 5, 6, 6]  # two triangles and a bridge
WEIGHTS = [2.0, 1.5, 1.0, 0.25, 1.0, 3.0, 1.0]


def test_shuffle_edges_permutes_ids_and_drops_zero_weights(gpu_backend):
    vertex_ids, source, target, weights = map(
        to_host, shuffle_edges(to_csr_graph(gpu_backend, make_mixed_degree_matrix()), 5)
    )
    expected = make_mixed_degree_matrix().tocoo()
    has_weight = expected.data > 0
    assert sorted(vertex_ids) == list(range(N_NODES)) != vertex_ids.tolist()
    assert source.dtype == target.dtype == vertex_ids.dtype == np.int32
    assert_array_equal(source, vertex_ids[expected.row[has_weight]])
    assert_array_equal(target, vertex_ids[expected.col[has_weight]])
    assert_allclose(weights, expected.data[has_weight] / expected.data[has_weight].mean())


def test_zero_weight_graph_skips_cugraph(gpu_backend):
    graph = to_csr_graph(gpu_backend, build_symmetric_matrix(8, SOURCE, TARGET, np.zeros(7)))
    assert to_host(run_cugraph(gpu_backend, graph, 1)).tolist() == list(range(8))


def test_cugraph_memory_check_rejects_oversized_graph(gpu_backend):
    huge_array = np.broadcast_to(0, gpu_backend.get_free_memory() // 50)
    assert has_memory_for_cugraph(
        gpu_backend, to_csr_graph(gpu_backend, make_mixed_degree_matrix())
    )
    assert not has_memory_for_cugraph(gpu_backend, CSRGraph(np.zeros(10), huge_array, huge_array))


@pytest.fixture
def cudf():
    return pytest.importorskip("cudf")


def assert_same_graph(actual, expected):
    assert actual.nodes.tolist() == expected.nodes.tolist()
    assert actual.views == expected.views
    for column, expected_values in zip(actual.pairs, expected.pairs, strict=True):
        assert_array_equal(None if column is None else to_host(column), expected_values)


@pytest.mark.gpu
@pytest.mark.parametrize("leiden", [False, True])
@pytest.mark.parametrize("rng_key", [0, 2**63 - 1])
def test_cugraph_finds_triangles_and_isolated_singletons(leiden, rng_key):
    pytest.importorskip("pylibcugraph")
    backend = select_backend("cuda")
    graph = to_csr_graph(backend, build_symmetric_matrix(8, SOURCE, TARGET, np.full(7, 2.0**40)))
    labels = to_host(run_cugraph(backend, graph, rng_key, leiden=leiden))
    assert pd.factorize(labels)[0].tolist() == [0, 1, 1, 1, 2, 2, 2, 3]


@pytest.mark.gpu
@pytest.mark.parametrize("leiden", [False, True])
def test_cugraph_passes_self_test(leiden):
    pytest.importorskip("pylibcugraph")
    assert get_cugraph_error(select_backend("cuda"), leiden=leiden) is None


@pytest.mark.gpu
def test_cugraph_as_the_base_finds_planted_layers():
    pytest.importorskip("pylibcugraph")
    graph, truth = gh.generate.block_model(600, [6, 10], [0.2, 0.25], seed=1)
    actual = gh.find_layers(graph, 2, base="cugraph", device="cuda")
    assert gh.metrics.best_layers(actual, truth)["f1"].min() > 0.95


def make_edge_frame(ids):
    ids = np.array([ids[0], *ids])
    view = list("xxyxxyx")
    return pd.DataFrame({"from": ids[SOURCE], "to": ids[TARGET], "weight": WEIGHTS, "view": view})


parametrize_ids = pytest.mark.parametrize(
    "ids", [[-5, 0, 2**53, 2**53 + 1, 10**17, 9], ["007", "7", "NA", "é", "a b", "x"]]
)


@pytest.mark.gpu
@parametrize_ids
@pytest.mark.parametrize("dtypes", [{}, {"from": "category", "view": "category"}])
def test_cudf_frame_matches_pandas_and_stays_on_gpu(cudf, ids, dtypes):
    frame = make_edge_frame(ids).astype(dtypes)
    graph = gh.as_graph(cudf.from_pandas(frame))
    assert isinstance(graph.edges, cudf.DataFrame)
    assert_same_graph(graph, gh.as_graph(frame))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["Int64", "UInt32", "int64[pyarrow]"])
def test_cudf_frame_with_nullable_ids_matches_pandas(cudf, dtype):
    frame = make_edge_frame(range(6)).astype({"from": dtype, "to": dtype, "weight": "Float64"})
    assert_same_graph(gh.as_graph(cudf.from_pandas(frame)), gh.as_graph(frame))


@pytest.mark.gpu
def test_missing_value_in_cudf_frame_raises_input_error(cudf):
    with pytest.raises(gh.InputError, match="'target' is empty in 1 row"):
        gh.as_graph(cudf.DataFrame({"source": [1, 2, 3], "target": [2, None, 1]}))


@pytest.mark.gpu
@parametrize_ids
def test_cudf_readers_match_cpu(cudf, ids, tmp_path):
    frame, roles = make_edge_frame(ids), ("source", "target", "weight", "view")
    text = frame.to_csv(index=False, header=False).encode()
    columns = {role: column for column, role in enumerate(roles)}
    table = cudf_io.read_csv(text, separator=",", n_columns=4, columns=columns)
    assert_same_graph(build_graph(table), gh.as_graph(frame))
    frame.to_parquet(path := str(tmp_path / "edges.parquet"))
    table = cudf_io.read_parquet([path], dict(zip(roles, frame.columns, strict=True)))
    assert_same_graph(build_graph(table), gh.as_graph(frame))


@pytest.mark.gpu
@pytest.mark.parametrize("row", ["1,2", "1,2,3,4", "1,2\n1,2,3,4", ",2,3", "1,2,x", '"1",2,3'])
def test_cudf_reader_returns_none_for_irregular_row(cudf, row):
    text, columns = f"5,6,1\n{row}\n".encode(), {"source": 0, "target": 1, "weight": 2}
    assert cudf_io.read_csv(text, separator=",", n_columns=3, columns=columns) is None


@pytest.mark.gpu
@parametrize_ids
def test_cugraph_graph_matches_its_edge_list(cudf, ids):
    frame, graph = make_edge_frame(ids).drop(columns="view"), pytest.importorskip("cugraph").Graph()
    graph.from_cudf_edgelist(cudf.from_pandas(frame), "from", "to", weight="weight")
    assert_same_graph(gh.as_graph(graph), gh.as_graph(frame))
