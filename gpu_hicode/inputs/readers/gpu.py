"""Selection of cuDF as the reader of a file."""

from typing import Any

from gpu_hicode.backends.selection import MIN_GPU_EDGES, get_cuda_error
from gpu_hicode.utils.imports import is_installed

_BYTES_PER_ROW = 12


def get_cudf_reader(device: str, n_bytes: int) -> Any:
    """Return the `cudf_io` module if cuDF is usable and suits `device` and `n_bytes`, or None."""
    is_small = n_bytes < MIN_GPU_EDGES * _BYTES_PER_ROW
    if (
        device == "cpu"
        or (device == "auto" and is_small)
        or not is_installed("cudf")
        or get_cuda_error()
    ):
        return None
    from gpu_hicode.inputs.adapters import cudf_io

    return cudf_io
