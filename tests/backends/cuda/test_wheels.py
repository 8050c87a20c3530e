"""Our calls against the real CuPy, cuGraph and cuDF, which import without a GPU or a driver.

These run wherever the wheels are installed, as `.ci/extras` arranges.
"""

import ast
import inspect
import subprocess
import sys

import numpy as np
import pytest

from gpu_hicode.algorithms.community import cugraph as cugraph_base
from gpu_hicode.backends.cuda.sources import COMPILER_OPTIONS, read_source
from gpu_hicode.inputs.adapters import cudf_io
from gpu_hicode.utils.imports import is_installed
from tests.backends.cuda.test_compilation import CUPY_OPTIONS, FILES
from tests.support.emulation.arrays import CUPY_API
from tests.support.emulation.cupy_api import list_shared_api


def bind_calls(module, name, function, *leading):
    """Bind each call of `name` in a module's source to a real function's signature."""
    calls = [
        node
        for node in ast.walk(ast.parse(inspect.getsource(module)))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == name
    ]
    assert calls
    signature = inspect.signature(function)
    for call in calls:
        keywords = {keyword.arg: None for keyword in call.keywords}
        assert keywords.keys() <= signature.parameters.keys()  # not absorbed by **kwargs
        signature.bind(*leading, *call.args, **keywords)


def test_emulated_api_is_subset_of_cupy():
    pytest.importorskip("cupy")
    cupy_api = list_shared_api()
    assert CUPY_API.keys() <= cupy_api.keys()
    for name, keywords in CUPY_API.items():
        assert not (keywords and cupy_api[name]) or set(keywords.split()) <= set(
            cupy_api[name].split()
        )


@pytest.mark.parametrize("file", FILES)
def test_kernels_compile_for_oldest_and_newest_architecture(file):
    nvrtc = pytest.importorskip("cupy").cuda.nvrtc
    architectures = [number for number in nvrtc.getSupportedArchs() if number >= 70]
    for architecture in (min(architectures), max(architectures)):
        program = nvrtc.createProgram(read_source(file), file, [], [])
        nvrtc.compileProgram(
            program, (*COMPILER_OPTIONS, *CUPY_OPTIONS, f"-arch=sm_{architecture}")
        )
        assert nvrtc.getCUBIN(program).startswith(b"\x7fELF")


def test_cupy_provides_runtime_api():
    cupy = pytest.importorskip("cupy")
    module = cupy.RawModule(code=read_source("edges.cu"), options=COMPILER_OPTIONS)
    pool = {"free_bytes", "used_bytes", "get_limit", "free_all_blocks"}
    assert module.options == COMPILER_OPTIONS
    assert pool <= set(dir(cupy.get_default_memory_pool()))
    assert {"attributes", "synchronize"} <= set(dir(cupy.cuda.Device))


@pytest.mark.parametrize("name", ["louvain", "leiden"])
def test_clustering_calls_match_cugraph_signatures(name):
    bind_calls(cugraph_base, name, getattr(pytest.importorskip("pylibcugraph"), name))


def test_cugraph_accepts_graph_arguments_except_host_arrays():
    pytest.importorskip("pylibcugraph")
    endpoints = np.arange(2, dtype=np.int32)
    # An unknown keyword or a wrong type of option would raise first.
    with pytest.raises(TypeError, match="src_or_offset_array does not support __cuda_array"):
        cugraph_base._run_pylibcugraph(
            cugraph_base.ShuffledEdges(endpoints, endpoints, endpoints, np.ones(2)), None, 1.0
        )


@pytest.mark.parametrize("name", ["read_csv", "read_parquet"])
def test_reader_calls_match_cudf_signatures(name):
    bind_calls(cudf_io, name, getattr(pytest.importorskip("cudf"), name))


@pytest.mark.slow
@pytest.mark.skipif(not is_installed("cudf"), reason="cuDF is not installed")
@pytest.mark.parametrize(
    ("statement", "expected"), [("import_cudf()", True), ("import cudf", False)]
)
def test_only_a_plain_import_of_cudf_replaces_the_allocator(statement, expected):
    script = (
        "import cupy; from gpu_hicode.utils.imports import import_cudf;"
        f"{statement}; print(cupy.cuda.get_allocator() == cupy.get_default_memory_pool().malloc)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == str(
        expected
    )


def test_rmm_provides_pool_api():
    rmm = pytest.importorskip("rmm")
    assert {"pool_size", "upstream_mr"} <= set(dir(rmm.mr.PoolMemoryResource))
    assert hasattr(rmm.mr.StatisticsResourceAdaptor, "upstream_mr")
    inspect.signature(rmm.mr.get_current_device_resource).bind()


def test_method_calls_match_cudf_signatures():
    cudf = pytest.importorskip("cudf")
    methods = {
        cudf.DataFrame: ("take", "to_pandas"),
        cudf.Series: ("all", "astype", "factorize", "to_cupy", "to_pandas"),
        cudf.Index: ("to_arrow",),
        cudf.core.accessors.string.StringMethods: ("match",),
    }
    for owner, names in methods.items():
        for name in names:
            bind_calls(cudf_io, name, getattr(owner, name), "self")
    assert isinstance(cudf.Series.has_nulls, property)


def test_method_calls_match_cugraph_signatures():
    cugraph = pytest.importorskip("cugraph")
    implementation = cugraph.structure.graph_implementation.simpleGraphImpl
    for name in ("decompress_to_edgelist", "nodes"):
        bind_calls(cudf_io, name, getattr(implementation, name), "self")
    with pytest.raises(cudf_io.InputError, match="empty"):
        cudf_io.to_table(cugraph.Graph())
