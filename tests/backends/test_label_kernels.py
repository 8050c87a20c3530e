"""The CPU's passes over long label arrays give exactly NumPy's results."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpu_hicode.backends.arrays import bincount, get_label_kernels
from gpu_hicode.backends.selection import get_cpu_backend
from gpu_hicode.core.partitions import relabel_consecutive


@pytest.fixture(params=[1, 50], ids=["shuffled", "runs"])
def labels(request):
    get_cpu_backend()
    labels = np.random.default_rng(0).integers(3, 9000, 5000, dtype=np.int32).repeat(request.param)
    assert get_label_kernels(labels)
    return labels


@pytest.mark.parametrize("dtype", [np.float64, np.float32, bool])
def test_bincount_is_bitwise_equal_to_numpy(labels, dtype):
    values = np.random.default_rng(1).normal(size=2 * len(labels)).clip(0).astype(dtype)[::2]
    assert_array_equal(bincount(labels, values), np.bincount(labels, values))
    assert_array_equal(bincount(labels, length=9500), np.bincount(labels, minlength=9500))


def test_invalid_arguments_raise(labels):
    with pytest.raises(ValueError, match="must exceed the largest label"):
        bincount(labels, length=10)
    with pytest.raises(ValueError, match="same length"):
        bincount(labels, np.ones(3))
    with pytest.raises(ValueError, match="negative"):
        bincount(-labels)


def test_relabelling_matches_numpy(labels):
    used_labels, expected = np.unique(labels, return_inverse=True)
    new_labels, n_labels = relabel_consecutive(labels)
    assert_array_equal(new_labels, expected)
    assert (new_labels.dtype, n_labels) == (np.int32, len(used_labels))
