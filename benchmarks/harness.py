"""Timing and memory measurement, shared by the speed benchmarks."""

import math
import time
import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple

from numba.core import event


class Timing(NamedTuple):
    """The shortest run time of a function, and its last return value."""

    seconds: float
    value: Any


def measure_time(function: Callable[[], Any], min_duration: float = 1.0) -> Timing:
    """Call `function` repeatedly for `min_duration` seconds, and at least once.

    A call during which Numba compiles a kernel is not counted.
    """
    min_seconds, value, loop_start = math.inf, None, time.perf_counter()
    while min_seconds == math.inf or time.perf_counter() - loop_start < min_duration:
        with event.install_recorder("numba:compile") as compilations:
            start = time.perf_counter()
            value = function()
            seconds = time.perf_counter() - start
        if not compilations.buffer:
            min_seconds = min(min_seconds, seconds)
    return Timing(min_seconds, value)


def measure_peak_memory(function: Callable[[], Any], device: str = "cpu") -> tuple[Any, int]:
    """Return the value of `function()` and its peak allocation on `device`, in bytes."""
    if device == "cuda":
        import cupy

        # A fresh pool only grows, so its final size is the peak, fragmentation included.
        pool = cupy.cuda.MemoryPool()
        with cupy.cuda.using_allocator(pool.malloc):
            return function(), pool.total_bytes()
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
