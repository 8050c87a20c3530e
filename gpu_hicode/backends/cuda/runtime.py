"""Kernel compilation and launches through CuPy.

CuPy passes the bytes of an argument to a kernel unchecked, so a wrong dtype or a strided view would
be misread silently. Every argument is therefore checked against the kernel's declaration.
"""

import operator
from collections.abc import Callable
from functools import cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from gpu_hicode.backends.cuda.sources import (
    BLOCK_SIZE,
    COMPILER_OPTIONS,
    Parameter,
    parse_kernel_signatures,
    read_source,
)
from gpu_hicode.utils.progress import report_stage

type Launch = Callable[..., None]

# Four times the resident blocks of a multiprocessor, which balances blocks of uneven cost.
_BLOCKS_PER_MULTIPROCESSOR = 32


class Kernel(NamedTuple):
    """A kernel in one of this package's .cu files, compiled on its first launch.

    An array parameter takes a contiguous CuPy array or None, and a struct takes a tuple.
    """

    file: str
    name: str

    def __call__(self, n_threads: int, *arguments: Any) -> None:
        """Queue a launch with work for `n_threads`. The grid may be smaller: kernels stride."""
        self.bind_arguments()(n_threads, *arguments)

    def bind_arguments(self, *leading: Any) -> Launch:
        """Return a launcher with `leading` checked once, as a check costs as much as a launch."""
        import cupy

        parameters = parse_kernel_signatures(self.file)[self.name]
        bound_values = _pack_arguments(cupy, parameters[: len(leading)], leading)
        unbound = parameters[len(leading) :]

        # The default value keeps the arrays alive; `bound_values` holds only their addresses.
        def launch(n_threads: int, *arguments: Any, _arrays: Any = leading) -> None:
            values = bound_values + _pack_arguments(cupy, unbound, arguments)
            if n_blocks := min(-(-int(n_threads) // BLOCK_SIZE), _get_max_blocks(cupy)):
                _load_function(cupy, self)((n_blocks,), (BLOCK_SIZE,), values)

        return launch


def _pack_arguments(
    cupy: Any, parameters: tuple[Parameter, ...], arguments: Any
) -> tuple[Any, ...]:
    """Convert the arguments to NumPy values of the declared types, whose bytes CuPy passes on."""
    return tuple(
        np.array(value, parameter.dtype) if parameter.fields else parameter.dtype.type(value)
        for parameter, value in zip(
            parameters, _convert_arguments(cupy, parameters, arguments), strict=True
        )
    )


def _convert_arguments(
    cupy: Any, parameters: tuple[Parameter, ...], arguments: Any
) -> tuple[Any, ...]:
    if len(arguments) != len(parameters):
        names = ", ".join(parameter.name for parameter in parameters)
        raise TypeError(f"the kernel needs ({names}); got {len(arguments)} values")
    return tuple(map(_convert_argument, repeat(cupy), parameters, arguments))


def _convert_argument(cupy: Any, parameter: Parameter, argument: Any) -> Any:
    """Return the argument as a scalar, a device address, or a tuple of those."""
    if parameter.fields:
        return _convert_arguments(cupy, parameter.fields, argument)
    if parameter.element_dtype is None:
        if isinstance(argument, cupy.ndarray):
            raise TypeError(f"{parameter.name} must be a scalar on the host")
        return operator.index(argument) if parameter.dtype.kind in "iu" else argument
    if argument is None:
        return 0
    has_expected_type = (
        isinstance(argument, cupy.ndarray) and argument.dtype == parameter.element_dtype
    )
    if not has_expected_type or not argument.flags.c_contiguous:
        raise TypeError(
            f"{parameter.name} must be a contiguous CuPy array of {parameter.element_dtype}"
        )
    return argument.data.ptr


def get_free_memory() -> int:
    """Return the bytes of GPU memory available to new arrays, within CuPy's limit if set."""
    import cupy

    pool = cupy.get_default_memory_pool()
    free_bytes = cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
    return int(
        min(free_bytes, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free_bytes
    )


@cache
def _get_max_blocks(cupy: Any) -> int:
    return int(cupy.cuda.Device().attributes["MultiProcessorCount"]) * _BLOCKS_PER_MULTIPROCESSOR


@cache
def _load_function(cupy: Any, kernel: Kernel) -> Any:
    return _load_module(cupy, kernel.file).get_function(kernel.name)


@cache
def _load_module(cupy: Any, file: str) -> Any:
    # CuPy does not report whether the binary is in its cache.
    report_stage("Loading GPU kernels (compiling them on a first run)")
    return cupy.RawModule(code=read_source(file), options=COMPILER_OPTIONS)
