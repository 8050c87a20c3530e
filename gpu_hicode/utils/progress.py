"""Progress on standard error: a bar on a terminal, plain lines on request, or a callback."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from gpu_hicode.errors import InputError

type ProgressCallback = Callable[[str, int, int | None], None]
"""Called with the stage name, the completed steps, and the maximum steps (None if unknown)."""

type Progress = bool | str | ProgressCallback | None
"""None or True: a bar, on a terminal only. False: nothing. "plain": lines. Or a callback."""

_LOG_INTERVAL_SECONDS = 2.0


def ignore_progress(stage: str, done: int, total: int | None) -> None:
    """Discard a progress update."""


_current_callback: ContextVar[ProgressCallback] = ContextVar("report", default=ignore_progress)


def report_stage(stage: str) -> None:
    """Report the start of `stage` to the active progress callback, if there is one."""
    _current_callback.get()(stage, 0, None)


@contextmanager
def open_progress_reporter(progress: Progress) -> Iterator[ProgressCallback]:
    """Yield the callback that the `progress` option selects, and make it the active one."""
    with ExitStack() as stack:
        if callable(progress):
            callback = progress
        elif progress == "plain":
            callback = _make_line_reporter()
        elif progress is None or isinstance(progress, bool):
            show_bar = progress is not False and sys.stderr is not None and sys.stderr.isatty()
            callback = stack.enter_context(_open_progress_bar()) if show_bar else ignore_progress
        else:
            raise InputError(f"progress must be True, False, 'plain' or a function: {progress!r}")
        if callback is not ignore_progress:
            stack.enter_context(_report_compilation(callback))
        stack.callback(_current_callback.reset, _current_callback.set(callback))
        yield callback


def _make_line_reporter() -> ProgressCallback:
    last_stage, last_time = "", 0.0

    def report_line(stage: str, done: int, total: int | None) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time > _LOG_INTERVAL_SECONDS:
            last_stage, last_time = stage, time.monotonic()
            print(stage if total is None else f"{stage}: {done}/{total}", file=sys.stderr)

    return report_line


@contextmanager
def _open_progress_bar() -> Iterator[ProgressCallback]:
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("Starting", total=None)
        yield lambda stage, done, total: display.update(
            task, description=stage, completed=done, total=total
        )


@contextmanager
def _report_compilation(callback: ProgressCallback) -> Iterator[None]:
    """Report a stage whenever Numba compiles a kernel that is not cached."""
    from numba.core import event

    class CompilationListener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            callback("Compiling kernels (first run only)", 0, None)

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", CompilationListener()):
        yield
