"""Device selection, and the `Backend` through which algorithms use a device."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module, to_host
from gpu_hicode.backends.kernels import Kernels
from gpu_hicode.errors import DeviceError
from gpu_hicode.utils.imports import import_cudf, is_installed
from gpu_hicode.utils.validation import check_choice

DEVICES = ("auto", "cpu", "cuda")

# Below about this many edges, Louvain on two CPU cores is faster than on an H100, because of the
# launch overhead.
MIN_GPU_EDGES = 200_000


@dataclass(frozen=True)
class Backend:
    """A device: its array namespace and its kernels."""

    name: str
    xp: Any
    kernels: Kernels
    get_free_memory: Callable[[], int]

    def to_device(self, array: Array) -> Array:
        """Return the array on this device, without a copy if it is already there."""
        return to_host(array) if self.xp is np else self.xp.asarray(array)


@cache
def get_cpu_backend() -> Backend:
    """Return the backend of NumPy arrays and Numba kernels."""
    import cpu_fallback

    return Backend("cpu", np, cpu_fallback, cpu_fallback.get_free_memory)


@cache
def get_cuda_backend() -> Backend:
    """Return the backend of CuPy arrays and CUDA kernels. Check `get_cuda_error` first."""
    import cupy

    from gpu_hicode.backends import cuda

    return Backend("cuda", cupy, cuda, lambda: cuda.get_free_memory() + get_rmm_pool_size())


def get_rmm_pool_size() -> int:
    """Return the bytes of the RMM pool from which CuPy allocates, or 0 if there is none.

    The driver reports the whole pool as used. RMM does not report how much of it is free, so the
    size is an upper bound, and `check_device_memory` handles an allocation that then fails.
    """
    allocators = sys.modules.get("rmm.allocators.cupy")
    if not allocators or sys.modules["cupy"].cuda.get_allocator() != allocators.rmm_cupy_allocator:
        return 0
    resource = sys.modules["rmm"].mr.get_current_device_resource()
    # Logging and statistics adaptors wrap the pool.
    while resource is not None and not hasattr(resource, "pool_size"):
        resource = getattr(resource, "upstream_mr", None)
    return 0 if resource is None else int(resource.pool_size())


@cache
def get_cuda_error() -> str | None:
    """Return the reason why no GPU can be used, or None if one can."""
    try:
        import cupy

        # CuPy imports without a driver, and a missing NVRTC shows only when a kernel is built.
        int(cupy.arange(2).sum())
    except Exception as error:  # a broken CUDA install raises RuntimeError, OSError and others
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            return "CuPy is not installed (it comes with the cuda12 and cuda13 extras)"
        return " ".join(f"CuPy cannot use a GPU ({type(error).__name__}: {error})".split())
    return None


def select_backend(device: str = "auto", edges: Array | None = None) -> Backend:
    """Return the backend for `device`. "auto" selects the CPU for a small host array of `edges`."""
    if check_choice("device", device, DEVICES) == "cpu":
        return get_cpu_backend()
    is_small = edges is not None and get_array_module(edges) is np and len(edges) < MIN_GPU_EDGES
    if device == "auto":
        return get_cpu_backend() if is_small or get_cuda_error() else get_cuda_backend()
    if cuda_error := get_cuda_error():
        raise DeviceError(
            f"device 'cuda' is not available: {cuda_error}; use device 'cpu' or 'auto'"
        )
    return get_cuda_backend()


def select_level_backend(backend: Backend, size: int) -> Backend:
    """Return the CPU for a coarse graph of few edges and nodes. It gives the same labels."""
    return get_cpu_backend() if size < MIN_GPU_EDGES else backend


def get_frame_module(array: Array) -> Any:
    """Return cuDF for an array on a GPU, if it is installed; otherwise pandas."""
    on_gpu = get_array_module(array) is not np and is_installed("cudf")
    return import_cudf() if on_gpu else import_module("pandas")


@contextmanager
def check_device_memory(backend: Backend, n_edges: int, required_bytes: int) -> Iterator[None]:
    """Raise DeviceError if `required_bytes` are not free, or if the body raises MemoryError."""

    def build_error(free_bytes: int) -> DeviceError:
        alternative = "device 'cpu', a larger GPU" if backend.name == "cuda" else "a larger machine"
        return DeviceError(
            f"{n_edges:,} edges need about {required_bytes / 2**30:.2f} GiB on the {backend.name} "
            f"device, which has {free_bytes / 2**30:.2f} GiB free; use {alternative}, "
            "or drop weak edges"
        )

    # Querying the free memory takes longer than a whole run on a small graph.
    if required_bytes > 2**20 and required_bytes > (free_bytes := backend.get_free_memory()):
        raise build_error(free_bytes)
    try:
        yield
    except MemoryError as error:
        raise build_error(backend.get_free_memory()) from error
