"""The RAPIDS adapters on the emulated GPU, with mocks of pylibcugraph, cuDF and RMM.

The mocks reproduce the behaviour of RAPIDS 26.10 that the adapters depend on.
"""

import ast
import sys
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.algorithms.community import cugraph
from gpu_hicode.algorithms.community.registry import select_base_algorithm
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.selection import check_device_memory, get_frame_module
from gpu_hicode.inputs.adapters import cudf_io
from tests.support.emulation.namespace import DEVICE_MEMORY_BYTES
from tests.support.kernel_graphs import make_mixed_degree_matrix, to_csr_graph

pytestmark = pytest.mark.slow  # the emulation runs g++


class MockPylibcugraph:
    """NetworkX's Louvain behind the interface of pylibcugraph. `fault` selects a malfunction."""

    ResourceHandle = object
    GraphProperties = SGGraph = SimpleNamespace

    def __init__(self, xp):
        self.xp, self.fault, self.calls = xp, None, []

    def louvain(self, *, graph, resolution, **options):
        self.calls.append(graph)
        if self.fault == "exception":
            raise RuntimeError("non-success value returned from cugraph_louvain:\nCUGRAPH_UNKNOWN")
        columns = (graph.src_or_offset_array, graph.dst_or_index_array, graph.weight_array)
        nx_graph = nx.empty_graph(sorted(graph.vertices_array.tolist(), reverse=True))
        nx_graph.add_weighted_edges_from(zip(*(column.tolist() for column in columns), strict=True))
        weight = None if self.fault == "unweighted" else "weight"
        communities = nx.community.louvain_communities(nx_graph, weight, resolution, seed=0)
        labels = {vertex: min(members) for members in communities for vertex in members}
        vertices = sorted(nx_graph, key=nx_graph.degree, reverse=True)
        clusters = [labels[vertex] for vertex in vertices]
        if self.fault == "vertex order":
            vertices = sorted(vertices)
        return self.xp.asarray(vertices, np.int32), self.xp.asarray(clusters, np.int32), 0.0

    leiden = louvain


@pytest.fixture
def pylibcugraph(emulated_backend):
    xp = emulated_backend.xp
    device = SimpleNamespace(**vars(xp.cuda.Device()), synchronize=lambda: None)
    pool = SimpleNamespace(**vars(xp.get_default_memory_pool()), free_all_blocks=lambda: None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xp.cuda, "Device", lambda: device)
        patch.setattr(xp, "get_default_memory_pool", lambda: pool)
        patch.setitem(sys.modules, "pylibcugraph", mock := MockPylibcugraph(xp))
        yield mock
    cugraph.get_cugraph_error.cache_clear()


@pytest.fixture
def csr_graph(emulated_backend):
    return to_csr_graph(emulated_backend, make_mixed_degree_matrix())


def find_grid_layers(**options):
    """Return the result for a 6 x 6 grid of cliques, after checking its two layers."""
    rows, columns = np.divmod(np.arange(36), 6)
    matrix = 2.0 * (rows[:, None] == rows) + (columns[:, None] == columns) - 3 * np.eye(36)
    result = gh.find_layers(matrix, 2, device="cuda", **options)
    assert gh.metrics.best_layers(result, np.array([rows, columns]))["f1"].tolist() == [1, 1]
    return result


@pytest.mark.parametrize("base", ["auto", "cugraph"])
def test_cugraph_runs_first_and_louvain_later(pylibcugraph, emulated_backend, csr_graph, base):
    algorithm = select_base_algorithm(base, emulated_backend, csr_graph, False)
    louvain = select_base_algorithm("louvain", emulated_backend, csr_graph, False)
    assert (algorithm.name, algorithm.repeatable) == ("cugraph", False)
    assert algorithm.run is cugraph.run_cugraph
    assert algorithm.run_later is louvain.run


@pytest.mark.parametrize("base", ["louvain", "leiden", np.zeros_like])
def test_other_base_algorithms_also_run_later(pylibcugraph, emulated_backend, csr_graph, base):
    algorithm = select_base_algorithm(base, emulated_backend, csr_graph, False)
    assert algorithm.run_later is algorithm.run


def test_hicode_method_calls_cugraph_in_every_round(pylibcugraph):
    result = find_grid_layers(method="hicode", rounds=3)
    assert (result.base, result.repeatable) == ("cugraph", False)
    assert len(pylibcugraph.calls) >= 1 + 2 * (1 + 3)  # the self-test, then 2 layers per pass


def test_default_method_calls_cugraph_for_each_layer(pylibcugraph):
    result = find_grid_layers()
    assert (result.base, result.repeatable) == ("cugraph", False)
    _self_test, first_call, *later_calls = pylibcugraph.calls
    assert len(first_call.weight_array) == 36 * 10  # the whole graph
    assert later_calls


def test_self_test_runs_once(pylibcugraph, emulated_backend, csr_graph):
    for base in ("auto", "cugraph", "auto"):
        select_base_algorithm(base, emulated_backend, csr_graph, False)
    assert len(pylibcugraph.calls) == 1


def test_repeatable_run_never_calls_cugraph(pylibcugraph, emulated_backend, csr_graph):
    assert select_base_algorithm("auto", emulated_backend, csr_graph, True).name == "louvain"
    assert pylibcugraph.calls == []


parametrize_faults = pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("exception", "RuntimeError: .* CUGRAPH_UNKNOWN"),
        ("unweighted", "wrong partition"),
        ("vertex order", "wrong partition"),
    ],
)


@parametrize_faults
def test_auto_warns_and_uses_louvain_after_failed_self_test(pylibcugraph, fault, cause):
    pylibcugraph.fault = fault
    with pytest.warns(RuntimeWarning, match=f"cuGraph failed its self-test .{cause}.*'louvain'"):
        result = find_grid_layers(method="hicode", rounds=1)
    assert (result.base, result.repeatable, len(pylibcugraph.calls)) == ("louvain", True, 1)


@parametrize_faults
@pytest.mark.parametrize("base", ["cugraph", "leiden"])
def test_named_base_raises_after_failed_self_test(pylibcugraph, base, fault, cause):
    pylibcugraph.fault = fault
    with pytest.raises(gh.DeviceError, match=f"base '{base}' .*{cause}.*use base 'louvain'"):
        find_grid_layers(base=base)


def test_leiden_seed_permutes_vertex_ids(pylibcugraph, emulated_backend):
    graph = to_csr_graph(emulated_backend, nx.to_scipy_sparse_array(nx.cycle_graph(20)))
    for rng_key in (1, 2, 1):
        cugraph.run_cugraph(emulated_backend, graph, rng_key, leiden=True)
    first, second, third = (call.vertices_array.tolist() for call in pylibcugraph.calls)
    assert first == third != second


@pytest.fixture
def allocator_state(emulated_backend):
    """The current allocator of the emulated CuPy, under the key "allocator"."""
    state, cuda = {"allocator": "CuPy pool"}, emulated_backend.xp.cuda
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cuda, "get_allocator", lambda: state["allocator"], raising=False)
        patch.setattr(cuda, "set_allocator", lambda new: state.update(allocator=new), raising=False)
        yield state


MOCK_CUDF_SOURCE = """
import cupy
from pandas import DataFrame

def read_csv(*arguments, **options):
    raise RuntimeError("no GPU")

read_parquet = read_csv
cupy.cuda.set_allocator("RMM")
"""


@pytest.mark.parametrize(
    "use_cudf",
    [
        lambda xp: cudf_io.read_csv(b"1,2\n", separator=",", n_columns=2, columns={"source": 0}),
        lambda xp: cudf_io.read_parquet([], {}),
        lambda xp: get_frame_module(xp.arange(2)),
        lambda xp: gh.louvain([(0, 1)]).to_cudf(),
    ],
    ids=["csv", "parquet", "edges", "to_cudf"],
)
def test_importing_cudf_keeps_allocator(emulated_backend, allocator_state, use_cudf, tmp_path):
    (tmp_path / "cudf.py").write_text(MOCK_CUDF_SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        patch.delitem(sys.modules, "cudf")
        use_cudf(emulated_backend.xp)
        assert Path(sys.modules["cudf"].__file__).parent == tmp_path
    assert allocator_state["allocator"] == "CuPy pool"


def test_package_has_no_import_statement_for_cudf():
    imported = {
        name.partition(".")[0]
        for path in Path(gh.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in [getattr(node, "module", None) or node.names[0].name]
    }
    assert "pylibcugraph" in imported
    assert not imported & {"cudf", "cugraph"}  # cuGraph imports cuDF


@pytest.mark.parametrize(("allocator", "pool_bytes"), [("RMM", 2**33), ("CuPy pool", 0)])
def test_free_memory_includes_rmm_pool_that_cupy_uses(
    emulated_backend, allocator_state, monkeypatch, allocator, pool_bytes
):
    allocator_state["allocator"] = allocator
    adaptor = SimpleNamespace(upstream_mr=SimpleNamespace(pool_size=lambda: 2**33))
    rmm = SimpleNamespace(mr=SimpleNamespace(get_current_device_resource=lambda: adaptor))
    monkeypatch.setitem(sys.modules, "rmm", rmm)
    allocators = SimpleNamespace(rmm_cupy_allocator="RMM")
    monkeypatch.setitem(sys.modules, "rmm.allocators.cupy", allocators)
    with check_device_memory(emulated_backend, 1, DEVICE_MEMORY_BYTES + pool_bytes):
        assert emulated_backend.get_free_memory() == DEVICE_MEMORY_BYTES + pool_bytes


class MockSeries(pd.Series):
    """A pandas series with the members of a cuDF series that the adapter uses."""

    @property
    def _constructor(self):
        return MockSeries

    @property
    def has_nulls(self):
        return self.hasnans

    def to_cupy(self):
        np.can_cast(self.dtype, self.dtype)  # like cuDF, raises TypeError for an extension dtype
        return sys.modules["cupy"].asarray(self.to_numpy())


@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize(
    ("dtype", "first_id"), [("Int64", 2**53), ("int64[pyarrow]", 2**53), ("UInt8", 250)]
)
def test_nullable_ids_stay_exact_and_on_gpu(emulated_backend, dtype, first_id, categorical):
    ids = [first_id + offset for offset in range(4)]
    columns = {
        "source": MockSeries(ids[:-1], dtype=dtype),
        "target": MockSeries(ids[1:], dtype=dtype),
    }
    if categorical:
        columns = {role: column.astype("category") for role, column in columns.items()}
    columns["weight"] = MockSeries([1, 2, 3], dtype="Float64")
    table = cudf_io._convert_typed_columns(columns)
    assert isinstance(table.source, emulated_backend.xp.ndarray)
    actual = [to_host(column).tolist() for column in (table.source, table.target, table.weight)]
    assert actual == [ids[:-1], ids[1:], [1, 2, 3]]
