"""Helpers for code that runs unchanged on NumPy and CuPy arrays."""

import sys
from typing import Any

import numpy as np

type Array = Any
"""A NumPy or CuPy array."""

_MIN_KERNEL_LENGTH = 4096


def get_array_module(array: Array) -> Any:
    """Return the module, `numpy` or `cupy`, whose functions take this array."""
    cupy = sys.modules.get("cupy")
    return cupy if cupy is not None and isinstance(array, cupy.ndarray) else np


def to_host(array: Array) -> np.ndarray:
    """Return the array in host memory. It is copied only if it is on a GPU."""
    return np.asarray(array) if get_array_module(array) is np else array.get()


def get_label_kernels(labels: Array) -> Any:
    """Return `cpu_fallback.labels` if it is faster than NumPy for these labels, else None.

    The results are identical. It is not imported for this purpose, since that takes half a second.
    """
    kernels = getattr(sys.modules.get("cpu_fallback"), "labels", None)
    if kernels is None or not isinstance(labels, np.ndarray) or labels.size < _MIN_KERNEL_LENGTH:
        return None
    is_supported = labels.dtype == np.int32 and labels.flags.carray and labels.min() >= 0
    return kernels if is_supported else None


def bincount(labels: Array, values: Array | None = None, length: int = 0) -> Array:
    """Return the float64 count of each label, or the sum of its `values`.

    A positive `length` is that of the result, and must exceed every label. On a GPU it saves the
    synchronisation that finds the largest label.
    """
    xp = get_array_module(labels)
    if len(labels) == 0:
        return xp.zeros(length)
    if xp is not np:
        from gpu_hicode.backends.cuda.bincount import sum_by_label

        return sum_by_label(labels, values, int(length) or int(labels.max()) + 1)
    if (kernels := get_label_kernels(labels)) and (values is None or values.shape == labels.shape):
        sums: np.ndarray = kernels.sum_by_label(labels, values, max(length, int(labels.max()) + 1))
    else:
        sums = np.bincount(labels, values, minlength=length).astype(np.float64, copy=False)
    if 0 < length < len(sums):
        raise ValueError(f"length ({length}) must exceed the largest label ({len(sums) - 1})")
    return sums


def mark_run_starts(*columns: Array) -> Array:
    """Return a mask of the rows of sorted columns that differ from the preceding row."""
    xp = get_array_module(columns[0])
    starts = xp.zeros(len(columns[0]), dtype=bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts
