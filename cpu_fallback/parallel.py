"""Parallel kernels that share one compiled `prange` loop.

Numba compiles a function with a `prange` loop three times over, and its result cannot run without
the thread pool. So the only such loop is the launcher here, which calls a kernel's worker through a
function pointer. Each kernel is compiled once, and runs on any number of threads.
"""

from functools import cache, partial, wraps
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from cpu_fallback.compiling import Function, compile_cached, compile_internal, compile_serial
from cpu_fallback.thread_pool import enter_pool, get_thread_count

# Starting a parallel region costs about as much as visiting this many entries.
ENTRIES_PER_THREAD = 20_000
# Elements between the scratch rows of two threads, which prevent false sharing.
PADDING = 16

_INTP = cgutils.intp_t
# task(address of the arguments, thread), and launcher(address of a task, of its arguments, threads)
_TASK_TYPE = ir.FunctionType(ir.VoidType(), [_INTP] * 2)
_LAUNCHER_TYPE = ir.FunctionType(ir.VoidType(), [_INTP] * 3)


def compile_parallel(worker: Function) -> Any:
    """Compile `worker(thread, *arguments)` to `kernel(*arguments, n_threads=...)`.

    The kernel calls the worker once for each thread index, concurrently.
    """
    # Numba finds a cached function by its file, line and name, which must be the worker's.
    code = _run_worker.__code__.replace(
        co_filename=worker.__code__.co_filename, co_firstlineno=worker.__code__.co_firstlineno
    )
    names = {"run_on_threads": run_on_threads, "_worker": compile_internal(worker)}
    driver = FunctionType(code, worker.__globals__ | names)
    driver.__qualname__ = f"run{worker.__qualname__}"
    return compile_driver(driver)


_worker: Any = None  # replaced in each copy of `_run_worker`


def _run_worker(launcher: int, n_threads: int, *arguments: Any) -> None:
    run_on_threads(launcher, n_threads, _worker, arguments)


def compile_driver(driver: Function) -> Any:
    """Compile `driver(launcher, n_threads, *arguments)` to `kernel(*arguments, n_threads=...)`.

    The driver runs on one thread, and passes `launcher` to `run_on_threads`. Only Python code can
    call the kernel. A parallel region wakes and waits for every thread of the pool, so the pool is
    not used for one thread.
    """
    compiled = compile_serial(driver)

    @wraps(driver)
    def run_kernel(*arguments: Any, n_threads: int) -> Any:
        if n_threads == 1:
            return compiled(0, 1, *arguments)
        with enter_pool():
            return compiled(_compile_launcher().address, n_threads, *arguments)

    return run_kernel


@intrinsic
def run_on_threads(
    typing_context: Any, launcher: Any, n_threads: Any, worker: Any, arguments: Any
) -> Any:
    """Call `worker(thread, *arguments)` for each thread index, and wait for all calls.

    `worker` comes from `compile_internal`, and must not raise.
    """
    worker_signature = worker.get_call_type(typing_context, (types.intp, *arguments), {})

    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> None:
        launcher_address, thread_count, _, argument_tuple = values
        compiled = worker.dispatcher.get_compile_result(worker_signature)
        task = _define_task(context, builder.module, compiled, argument_tuple.type)
        address = builder.ptrtoint(cgutils.alloca_once_value(builder, argument_tuple), _INTP)
        with builder.if_else(builder.icmp_signed("==", thread_count, _INTP(1))) as (
            serial,
            parallel,
        ):
            with serial:
                builder.call(task, [address, _INTP(0)])
            with parallel:
                function = builder.inttoptr(launcher_address, _LAUNCHER_TYPE.as_pointer())
                builder.call(function, [builder.ptrtoint(task, _INTP), address, thread_count])

    return types.void(types.intp, types.intp, worker, arguments), codegen


def _define_task(context: Any, module: Any, worker: Any, tuple_type: Any) -> Any:
    """Define a function of `_TASK_TYPE` that loads the arguments and calls a compiled worker."""
    task = ir.Function(module, _TASK_TYPE, module.get_unique_name("task"))
    task.linkage = "internal"
    task.attributes.add("noinline")
    builder, (address, thread) = ir.IRBuilder(task.append_basic_block()), task.args
    arguments = builder.load(builder.inttoptr(address, tuple_type.as_pointer()))
    context.add_linking_libs([worker.library])
    context.call_internal_no_propagate(
        builder,
        worker.fndesc,
        worker.signature,
        [thread, *cgutils.unpack_tuple(builder, arguments)],
    )
    builder.ret_void()
    return task


@intrinsic
def _call_task(_: Any, task: Any, arguments: Any, thread: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.call(builder.inttoptr(values[0], _TASK_TYPE.as_pointer()), values[1:])

    return types.void(types.intp, types.intp, types.intp), codegen


def _launch_task(task: int, arguments: int, n_threads: int) -> None:
    for thread in numba.prange(n_threads):
        _call_task(task, arguments, thread)


@cache
def _compile_launcher() -> Any:
    signature = types.void(types.intp, types.intp, types.intp)
    return compile_cached(partial(numba.cfunc, signature, parallel=True), _launch_task)


def choose_thread_count(n_entries: int, table_size: int = 0) -> int:
    """Return the number of threads for a pass over `n_entries` entries.

    If each thread needs a table of `table_size` elements, the count is limited so that the tables
    together are about as small as the graph.
    """
    if n_entries < 2 * ENTRIES_PER_THREAD:
        return 1
    max_tables = max(2 * n_entries // max(table_size, 1), 2)
    return int(min(get_thread_count(), n_entries // ENTRIES_PER_THREAD, max_tables))


def allocate_thread_scratch(n_threads: int, size: int, dtype: type) -> np.ndarray:
    """Allocate a row of at least `size` zeros for each thread."""
    return np.zeros((n_threads, size + PADDING), dtype)


def partition_rows(indptr: np.ndarray, table_size: int = 0) -> np.ndarray:
    """Return row bounds that give each thread about the same number of entries."""
    n_threads = choose_thread_count(int(indptr[-1]), table_size)
    if n_threads == 1:
        return np.array((0, len(indptr) - 1))
    n_entries = int(indptr[-1])
    bounds = indptr.searchsorted([n_entries * index // n_threads for index in range(n_threads + 1)])
    bounds[-1] = len(indptr) - 1
    return bounds
