"""The emulation detects barrier errors and array code that CuPy would reject."""

import re
from pathlib import Path

import numpy as np
import pytest

import gpu_hicode
from gpu_hicode.backends.cuda.sources import COMPILER_OPTIONS, read_source
from tests.support.emulation.arrays import CUPY_API

BARRIER_KERNEL = """
KERNEL swap_adjacent(int32* out, int32 barrier) {
    __shared__ int32 values[BLOCK_SIZE];
    values[threadIdx.x] = threadIdx.x;
    if (barrier == 1 || (barrier == 2 && threadIdx.x > 0)) __syncthreads();
    out[threadIdx.x] = values[threadIdx.x ^ 1];
}
"""


@pytest.mark.slow
def test_missing_or_divergent_barrier_is_detected(emulated_backend):
    module = emulated_backend.xp.RawModule(
        code=read_source("common.cuh") + BARRIER_KERNEL, options=COMPILER_OPTIONS
    )

    def is_output_correct(barrier):
        out = emulated_backend.xp.zeros(256, np.int32)
        module.get_function("swap_adjacent")(
            (1,), (256,), (np.uint64(out.data.ptr), np.int32(barrier))
        )
        return out.tolist() == [thread ^ 1 for thread in range(256)]

    assert not is_output_correct(0)
    with pytest.raises(RuntimeError, match="never reached a barrier"):
        is_output_correct(2)
    assert is_output_correct(1)


INVALID_OPERATIONS = {
    "implicit transfer": lambda xp, array: np.asarray(array),
    "host operand": lambda xp, array: array + np.arange(300),
    "host operand first": lambda xp, array: np.arange(300) + array,
    "host array indexed": lambda xp, array: np.arange(300)[array],
    "device scalar as a size": lambda xp, array: range(array.max()),
    "missing function": lambda xp, array: xp.insert(array, 0, 1),
    "missing keyword": lambda xp, array: xp.sort(array, stable=True),
    "missing method": lambda xp, array: xp.maximum.accumulate(array),
    "missing atomic": lambda xp, array: xp.maximum.at(array, array, 1),
    "unweighted bincount": lambda xp, array: xp.bincount(array),
}


@pytest.mark.parametrize("operation", INVALID_OPERATIONS.values(), ids=INVALID_OPERATIONS)
@pytest.mark.slow
def test_numpy_only_operations_raise(emulated_backend, operation):
    operation(np, np.arange(300))
    with pytest.raises((TypeError, AttributeError, AssertionError)):
        operation(emulated_backend.xp, emulated_backend.xp.arange(300))


def test_every_array_function_in_the_package_exists_in_cupy():
    sources = Path(gpu_hicode.__file__).parent.rglob("*.py")
    pattern = re.compile(r"\bxp\.((?:linalg\.)?\w+)")
    used = {name for path in sources for name in pattern.findall(path.read_text(encoding="utf-8"))}
    assert used - CUPY_API.keys() == {"cuda", "get_default_memory_pool"}
