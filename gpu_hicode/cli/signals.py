"""Termination on SIGINT or SIGTERM with a one-line message and no partial output."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gpu_hicode.cli.terminal import print_stderr

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SHOW_CURSOR = "\r\x1b[2K\x1b[?25h"


class _SignalInterrupt(BaseException):
    """Unwinds the stack, so that partially written files are removed."""


@contextmanager
def handle_signals() -> Iterator[None]:
    """On a signal, unwind the stack and re-raise the signal, so that a calling shell stops too."""
    received_signals: list[int] = []
    # Under "forkserver", the default, Numba creates a named semaphore that a signal would leak.
    if multiprocessing.get_start_method(allow_none=True) is None:
        multiprocessing.set_start_method("spawn")

    def raise_interrupt(signum: int, _: Any) -> None:
        received_signals.append(signum)
        for handled_signum in _SIGNALS:  # a second signal terminates immediately
            signal.signal(handled_signum, signal.SIG_DFL)
        raise _SignalInterrupt

    def handle_unraisable(event: Any) -> None:
        # Python drops an exception that is raised in a callback from C, as while LLVM compiles.
        if received_signals:
            _reraise_signal(received_signals[0])
        previous_hook(event)

    previous_handlers = {
        signum: signal.signal(signum, raise_interrupt)
        for signum in _SIGNALS
        if signal.getsignal(signum) not in (signal.SIG_IGN, None)
    }
    previous_hook, sys.unraisablehook = sys.unraisablehook, handle_unraisable
    try:
        yield
    finally:
        if received_signals:  # a library may have replaced _SignalInterrupt with another exception
            _reraise_signal(received_signals[0])
        sys.unraisablehook = previous_hook
        for signum, handler in previous_handlers.items():
            signal.signal(signum, handler)


def _reraise_signal(signum: int) -> None:
    sys.stderr = sys.__stderr__  # a progress bar may have redirected it and hidden the cursor
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR.encode())
    print_stderr(f"Stopped by {signal.Signals(signum).name}.")
    signal.raise_signal(signum)
    os._exit(128 + signum)  # PID 1 in a container ignores signals that have no handler
