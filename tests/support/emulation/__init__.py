"""A GPU emulated on the host, which runs the package's own .cu files and launchers.

It checks what a kernel computes, and rejects array code that CuPy would reject. It cannot measure
speed or detect a race between blocks, since blocks run sequentially.
"""

import shutil
import sys
from contextlib import contextmanager

import pytest

from gpu_hicode.backends import selection
from tests.support.emulation.arrays import device_trace
from tests.support.emulation.launching import load_scheduler
from tests.support.emulation.namespace import cupy

__all__ = ["device_trace", "emulate_gpu"]


@contextmanager
def emulate_gpu(seed=0):
    """Make `device="cuda"` select the emulation; yield its backend. `seed` orders the threads."""
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the GPU emulation needs Linux and g++")
    load_scheduler().seed_scheduler(seed)
    device_trace.clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cupy", cupy)
        # RAPIDS, where installed, needs the real CuPy.
        for module in ("cudf", "cugraph", "pylibcugraph", "rmm.allocators.cupy"):
            patch.setitem(sys.modules, module, None)
        _clear_device_caches()
        try:
            yield selection.select_backend("cuda")
        finally:
            _clear_device_caches()


def _clear_device_caches():
    selection.get_cuda_error.cache_clear()
    selection.get_cuda_backend.cache_clear()
