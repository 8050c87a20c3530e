"""A launch rejects arguments that a kernel would misread."""

import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.backends.arrays import get_array_module, to_host
from gpu_hicode.backends.cuda import runtime
from gpu_hicode.backends.cuda.runtime import Kernel
from tests.support.kernel_graphs import N_NODES, make_mixed_degree_matrix, to_csr_graph

find_roots = Kernel("edges.cu", "find_roots")


@pytest.mark.parametrize(
    "make_array",
    [
        pytest.param(lambda xp: xp.arange(4, dtype=np.int64), id="wrong type"),
        pytest.param(lambda xp: xp.zeros(8, np.int32)[::2], id="strided"),
        pytest.param(lambda xp: np.arange(4, dtype=np.int32), id="on the host"),
    ],
)
def test_invalid_array_error_names_parameter(gpu_backend, make_array):
    with pytest.raises(TypeError, match="parent must be a contiguous CuPy array of int32"):
        find_roots(4, 4, make_array(gpu_backend.xp), gpu_backend.xp.empty(4, np.int32))


def test_struct_fields_are_checked(gpu_backend):
    graph = to_csr_graph(gpu_backend, make_mixed_degree_matrix()).with_weights(
        gpu_backend.to_device(make_mixed_degree_matrix().data)
    )
    with pytest.raises(TypeError, match=r"weights must be .* float32"):
        gpu_backend.kernels.sum_node_weights(graph, gpu_backend.xp.zeros(N_NODES, np.int32))


@pytest.mark.parametrize(("count", "error"), [(2.5, TypeError), (2**63, OverflowError)])
def test_scalars_are_not_truncated(gpu_backend, count, error):
    with pytest.raises(error):
        find_roots(0, count, None, None)


def test_device_scalar_raises(gpu_backend):
    with pytest.raises(TypeError, match="n_nodes must be a scalar on the host"):
        find_roots(0, gpu_backend.xp.arange(3).sum(), None, None)


def test_missing_argument_raises(gpu_backend):
    with pytest.raises(TypeError, match=r"needs \(n_nodes, parent, roots\)"):
        find_roots(0, 0, None)


@pytest.mark.parametrize(
    "transfer",
    [to_host, lambda array: array.tolist(), lambda array: get_array_module(array).asnumpy(array)],
    ids=["to_host", "tolist", "asnumpy"],
)
def test_transfer_trace_records_transfers(gpu_backend, transfer_trace, transfer):
    transfer_trace.clear()
    transfer(gpu_backend.xp.zeros(77))
    assert transfer_trace.max_transfer_size == 77


def test_first_launch_reports_compilation_stage(gpu_backend):
    def reports_compilation():
        stages = []
        gh.louvain([(0, 1), (1, 2)], device="cuda", progress=lambda name, *_: stages.append(name))
        return any("compiling" in name for name in stages)

    runtime._load_function.cache_clear()
    runtime._load_module.cache_clear()
    assert [reports_compilation(), reports_compilation()] == [True, False]
