"""Subprocess tests of imports, signals and terminal output."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals"),
]

LAYERS_COMMAND = "layers one/edges.csv --layers 2 --rounds 3"


def start_with_signal(signum, condition, line, **streams):
    """Start a command that raises `signum` at the first audit event that meets `condition`."""
    script = (
        "import signal, sys\n"
        "from gpu_hicode.cli import main\n"
        f"sys.addaudithook(lambda event, a: ({condition}) and signal.raise_signal({int(signum)}))\n"
        "sys.exit(main())"
    )
    return subprocess.Popen([sys.executable, "-c", script, *line.split()], **streams)


@pytest.fixture(autouse=True)
def set_python_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)


def test_help_does_not_import_numeric_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "gpu_hicode", "layers", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "pandas", "pyarrow", "scipy"}
    assert process.stdout.startswith("Usage: gpu-hicode layers")


def test_a_killed_job_resumes_to_the_same_result(run_cli):
    line = f"{LAYERS_COMMAND} --checkpoint steps -o resumed"
    on_second_checkpoint = "event == 'os.rename' and __import__('glob').glob('steps/*/*.npz')"
    assert start_with_signal(signal.SIGKILL, on_second_checkpoint, line).wait() == -signal.SIGKILL
    (checkpoint_file,) = Path("steps").glob("*/*.npz")
    mtime_ns = checkpoint_file.stat().st_mtime_ns
    assert not Path("resumed").exists()

    run_cli(line)
    run_cli(f"{LAYERS_COMMAND} -o uninterrupted")
    assert checkpoint_file.stat().st_mtime_ns == mtime_ns
    for name in ("communities.csv", "summary.json"):
        assert Path("resumed", name).read_text() == Path("uninterrupted", name).read_text()


def test_sigterm_during_write_removes_output_and_restores_cursor(run_cli, monkeypatch):
    import pty

    monkeypatch.setenv("TERM", "xterm")
    master_fd, slave_fd = pty.openpty()
    on_report_open = "event == 'open' and str(a[0]).endswith('report.html')"
    process = start_with_signal(
        signal.SIGTERM, on_report_open, f"{LAYERS_COMMAND} -o out", stderr=slave_fd
    )
    os.close(slave_fd)
    terminal_output = b""
    with suppress(OSError), os.fdopen(master_fd, "rb", buffering=0) as reader:
        while chunk := reader.read(4096):
            terminal_output += chunk
    assert process.wait() == -signal.SIGTERM
    assert sorted(path.name for path in Path().iterdir()) == ["one", "views"]
    assert b"Writing" in terminal_output
    assert terminal_output.endswith(b"\x1b[?25hStopped by SIGTERM.\r\n")


@pytest.mark.parametrize("statement", ["stop()", "ctypes.CFUNCTYPE(None)(stop)()"])
def test_sigint_prints_one_line_even_in_c_callback(statement):
    script = (
        "import ctypes, signal\n"
        "from gpu_hicode.cli.signals import handle_signals\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def stop(): signal.raise_signal(signal.SIGINT)\n"
        f"with handle_signals(): {statement}; print('continued')"
    )
    process = subprocess.run([sys.executable, "-uc", script], capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (-signal.SIGINT, "")
    assert process.stderr == "Stopped by SIGINT.\n"
