"""Sums of values by label, without the synchronisations and scratch memory of CuPy's `bincount`."""

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.backends.cuda.runtime import Kernel

_sum_by_label = Kernel("bincount.cu", "sum_by_label")
# Each block initialises and flushes its own sums, which this many labels per thread amortise.
_LABELS_PER_THREAD = 8


def sum_by_label(labels: Array, values: Array | None, length: int) -> Array:
    """Return `gpu_hicode.backends.arrays.bincount` of labels on a GPU, all below `length`."""
    xp, count = get_array_module(labels), len(labels)
    if values is not None:
        if values.shape != labels.shape:
            raise ValueError(f"values has shape {values.shape}, but labels has {labels.shape}")
        values = xp.ascontiguousarray(values, np.float64)
    is_narrow, sums = np.can_cast(labels.dtype, np.int32), xp.zeros(length)
    labels = xp.ascontiguousarray(labels, np.int32 if is_narrow else np.int64)
    label_arguments = (labels, None) if is_narrow else (None, labels)
    _sum_by_label(-(-count // _LABELS_PER_THREAD), count, *label_arguments, values, length, sums)
    return sums
