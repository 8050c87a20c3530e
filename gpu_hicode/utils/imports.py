"""Optional dependencies."""

import importlib.util
import sys
import threading
from importlib import import_module
from typing import Any

from gpu_hicode.errors import MissingPackageError

_CUDF_IMPORT_LOCK = threading.Lock()


def import_optional(module: str, purpose: str, package: str | None = None) -> Any:
    """Import `module`, or raise MissingPackageError naming `purpose` and `package`."""
    try:
        return import_cudf() if module == "cudf" else import_module(module)
    except ImportError as error:
        raise MissingPackageError(
            f"{purpose} needs the package {package or module}: pip install {package or module}"
        ) from error


def import_cudf() -> Any:
    """Import cuDF, and keep CuPy's current allocator.

    The import installs RMM's allocator for the whole process. By default that calls `cudaMalloc`
    for every array, and it ignores CUPY_GPU_MEMORY_LIMIT.
    """
    with _CUDF_IMPORT_LOCK:
        if "cudf" in sys.modules:
            return import_module("cudf")
        import cupy

        allocator = cupy.cuda.get_allocator()
        try:
            return import_module("cudf")
        finally:
            cupy.cuda.set_allocator(allocator)


def is_installed(module: str) -> bool:
    """Return whether `module` is importable, without importing it."""
    return sys.modules.get(module) is not None or importlib.util.find_spec(module) is not None
