"""The command line. Commands import their dependencies lazily, so that `--help` is fast."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

from gpu_hicode.cli.signals import handle_signals
from gpu_hicode.cli.terminal import print_stderr
from gpu_hicode.errors import HicodeError

EXIT_USER_ERROR = 2


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command of the ``gpu-hicode`` program.

    An invalid argument or input prints a one-line error to standard error and does not raise.
    Call this function from the main thread, because it installs signal handlers.

    Parameters
    ----------
    arguments : sequence of str, optional
        The command line without the program name. The default is ``sys.argv[1:]``.

    Returns
    -------
    int
        The exit status: 0 on success, 1 if a self-test of ``doctor`` fails, and 2 for an
        invalid argument or input.

    Examples
    --------
    >>> from gpu_hicode.cli import main
    >>> main(["--version"])  # doctest: +ELLIPSIS
    gpu-hicode ...
    0
    """
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # a last collection of Numba's objects would only delay the exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with handle_signals():
        import typer

        from gpu_hicode.cli.app import PROGRAM, app

        try:
            return app(arguments, prog_name=PROGRAM, standalone_mode=False) or 0
        except typer.TyperException as error:
            command = getattr(getattr(error, "ctx", None), "command_path", PROGRAM)
            cause = " ".join(error.format_message().replace("Value error, ", "").split())
            message = f"{cause} (see {command} --help)"
        except HicodeError as error:
            message = str(error)
        except OSError as error:
            message = f"{error}; check the path, its permissions and the free space"
        except MemoryError:
            message = "out of memory; use a larger machine or a smaller input"
    print_stderr(f"Error: {message}")
    return EXIT_USER_ERROR
