"""Numba compilation options, and two primitives of the kernels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

Function = Callable[..., Any]


def compile_cached(make_decorator: Function, function: Function) -> Any:
    """Apply a Numba decorator, with the disk cache if possible."""
    try:
        return make_decorator(cache=True)(function)
    except RuntimeError:  # neither the package nor the home directory is writable for the cache
        return make_decorator()(function)


def compile_serial(function: Function) -> Any:
    """Compile a function that Python calls. It cannot allocate, and counts no references."""
    options = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True, "_nrt": False}
    return compile_cached(partial(numba.njit, **options), function)


def compile_internal(function: Function) -> Any:
    """Compile a function that only kernels call, without allocation or reference counting."""
    return numba.njit(
        function, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )


def compile_inline(function: Function) -> Any:
    """Compile like `compile_internal`, and force inlining."""
    return numba.njit(
        function,
        error_model="numpy",
        _nrt=False,
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )


@compile_inline
def compute_equality_mask(label_a: int, label_b: int) -> int:
    """Return all one bits if two labels are equal, else 0, without an unpredictable branch."""
    return int((np.int64(np.uint32(label_a ^ label_b)) - 1) >> 32)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. Any index is safe."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        int32 = cgutils.int32_t
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        prefetch_function = cgutils.get_or_insert_function(
            builder.module, function_type, "llvm.prefetch.p0"
        )
        builder.call(prefetch_function, [address, int32(0), int32(3), int32(1)])

    return types.void(array, index), codegen
