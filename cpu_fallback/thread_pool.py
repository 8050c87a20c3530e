"""Safe use of Numba's thread pool after `fork` and from several Python threads.

Each threading layer has one restriction. A child that inherits GNU OpenMP's pool aborts or hangs,
and so can one that inherits TBB's from a parent with several threads; such a child runs the
kernels on one thread. The workqueue layer aborts if two threads enter it, so it gets a lock.
"""

import ctypes
import os
import re
import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numba

# The Linux process flag for "forked, and has not called exec since".
_PF_FORKNOEXEC = 0x40

_workqueue_lock = threading.Lock()
_layer_name: str | None = None
_is_pool_usable = True


def get_thread_count() -> int:
    """Return the number of threads on which a parallel kernel can run."""
    return numba.get_num_threads() if _is_pool_usable else 1


def enter_pool() -> AbstractContextManager[Any]:
    """Return the context within which this thread may start parallel regions."""
    return _workqueue_lock if (_layer_name or _start_pool()) == "workqueue" else nullcontext()


def _start_pool() -> str:
    global _layer_name
    numba.get_num_threads()  # selects and starts the threading layer
    _layer_name = str(numba.threading_layer())
    return _layer_name


def _has_fork_unsafe_pool() -> bool:
    try:
        return numba.threading_layer() != "workqueue"
    except ValueError:  # not started, but Numba would share GNU OpenMP with, for example, PyTorch
        try:
            ctypes.CDLL("libgomp.so.1", mode=os.RTLD_NOLOAD)
        except OSError:
            return False
        return True


def _may_have_inherited_pool() -> bool:
    """Return whether this process was forked from one that may have loaded OpenMP or TBB."""
    try:
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    if not int(fields[6]) & _PF_FORKNOEXEC:
        return False
    parent = Path(f"/proc/{os.getppid()}")
    with suppress(OSError):
        if (parent / "exe").samefile("/proc/self/exe"):  # otherwise the real parent has exited
            return (
                re.search(rb"omppool|tbbpool|libgomp", (parent / "maps").read_bytes()) is not None
            )
    return True


def _reset_after_fork() -> None:
    global _is_pool_usable, _workqueue_lock
    _is_pool_usable = _is_pool_usable and not _has_fork_unsafe_pool()
    _workqueue_lock = threading.Lock()  # its holder does not exist in the child


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
    # The parent may have started the pool through another library, without importing this module.
    if _may_have_inherited_pool():
        _reset_after_fork()
