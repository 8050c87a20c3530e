import dataclasses
import subprocess
import sys

import pytest

import gpu_hicode as gh
from gpu_hicode.backends import selection as backends
from tests.support.graphs import BRIDGED_TRIANGLES


@pytest.mark.slow
def test_import_loads_no_heavy_dependency():
    script = "import sys, gpu_hicode; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"cupy", "cudf", "torch", "matplotlib", "numba", "pandas", "scipy"}


@pytest.mark.slow
def test_cpu_fallback_does_not_import_gpu_hicode():
    script = "import sys, cpu_fallback; sys.exit('gpu_hicode' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.fixture
def broken_cupy(tmp_path, monkeypatch):
    (tmp_path / "cupy.py").write_text("raise RuntimeError('no driver')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    monkeypatch.setattr(backends, "MIN_GPU_EDGES", 0)
    backends.get_cuda_error.cache_clear()
    yield
    backends.get_cuda_error.cache_clear()


def test_auto_falls_back_to_the_cpu_when_cupy_is_broken(broken_cupy):
    assert gh.louvain(BRIDGED_TRIANGLES).device == "cpu"


def test_cuda_error_names_cause(broken_cupy):
    with pytest.raises(gh.DeviceError, match=r"no driver.*use device 'cpu'"):
        gh.louvain(BRIDGED_TRIANGLES, device="cuda")


@pytest.mark.parametrize("function_name", ["louvain", "find_layers"])
def test_insufficient_memory_raises_before_any_kernel_runs(function_name, monkeypatch):
    graph = gh.generate.even(5000).graph
    low_memory_backend = dataclasses.replace(
        backends.get_cpu_backend(), get_free_memory=lambda: 1000, kernels=None
    )
    monkeypatch.setattr(backends, "get_cpu_backend", lambda: low_memory_backend)
    with pytest.raises(gh.DeviceError, match=f"{graph.n_edges:,} edges need about .* larger"):
        getattr(gh, function_name)(graph, device="cpu")


def test_memory_error_becomes_device_error():
    raises_device_error = pytest.raises(gh.DeviceError, match="7 edges need")
    with raises_device_error, backends.check_device_memory(backends.get_cpu_backend(), 7, 1000):
        raise MemoryError
