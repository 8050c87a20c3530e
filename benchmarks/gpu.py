"""Run every check that needs a GPU, in under eight minutes, and write the results to one file.

    python -m benchmarks.gpu -o gpu.txt
    python -m benchmarks.gpu -o gpu.txt tests louvain

Each part is a process with a timeout. The parts that measure time run alone, and the others run
concurrently. The tests need pytest-xdist, and the sanitizers NVIDIA's compute-sanitizer.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple


class Part(NamedTuple):
    """A command, and the seconds after which it is killed."""

    command: list[str]
    timeout: float


class PartResult(NamedTuple):
    """The exit code of a part, which is None after a timeout, and its output."""

    exit_code: int | None
    seconds: float
    output: str


_PYTEST_OPTIONS = ["-m", "gpu", "-q", "-p", "no:cacheprovider", "--tb=short", "-rfE"]
# The slow tests are adjacent, so a fixed distribution would give them all to one worker.
_XDIST_OPTIONS = ["-n", "10", "--dist", "worksteal", "--durations", "5"]
_KERNEL_TESTS = ["tests/backends/cuda", "-k", "not (test_algorithms or test_rapids or recover)"]
# Without CuPy's memory pool each array is a separate allocation, whose bounds memcheck can check.
_UNPOOLED_PYTEST = "import cupy, pytest; cupy.cuda.set_allocator(None); exit(pytest.main())"
_CHECK_TIMEOUT = 150


def _make_measurement(name: str, timeout: float) -> Part:
    return Part([sys.executable, "-m", "benchmarks.gpu_measurements", name], timeout)


def _make_sanitizer(tool: str) -> Part:
    sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
    tests = [*_PYTEST_OPTIONS, *_KERNEL_TESTS, "--deselect", "tests/backends/cuda/test_scale.py"]
    return Part([*sanitizer, sys.executable, "-c", _UNPOOLED_PYTEST, *tests], _CHECK_TIMEOUT)


# The stages run in order, and the parts of a stage concurrently. The first finds the kernel cache
# empty. The longest timeouts of the stages sum to less than eight minutes.
STAGES: list[dict[str, Part]] = [
    {"compilation": _make_measurement("compilation", 60)},
    {
        "tests": Part(
            [sys.executable, "-m", "pytest", *_PYTEST_OPTIONS, *_XDIST_OPTIONS], _CHECK_TIMEOUT
        ),
        "agreement": _make_measurement("agreement", _CHECK_TIMEOUT),
        **{tool: _make_sanitizer(tool) for tool in ("memcheck", "racecheck", "synccheck")},
    },
    {"louvain": _make_measurement("louvain", 50)},
    {"layers": _make_measurement("layers", 70)},
    {"multiview": _make_measurement("multiview", 60)},
    {"memory": _make_measurement("memory", 80)},
]


def run_part(part: Part, environment: dict[str, str]) -> PartResult:
    """Run a part's command, and kill its process group after the timeout."""
    start = time.perf_counter()
    try:
        process = subprocess.Popen(
            part.command,
            cwd=Path(__file__).parents[1],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )
    except FileNotFoundError:
        return PartResult(127, 0.0, f"{part.command[0]} is not on PATH\n")
    try:
        output, exit_code = process.communicate(timeout=part.timeout)[0], process.returncode
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        output, exit_code = process.communicate()[0], None
    return PartResult(exit_code, time.perf_counter() - start, output)


def run_stages(stages: list[dict[str, Part]], output_path: Path) -> bool:
    """Write each part's output to `output_path` and print it. Return whether all succeeded."""
    exit_codes = []
    with tempfile.TemporaryDirectory() as cache_directory, output_path.open("w") as output_file:
        environment = os.environ | {
            "CUPY_CACHE_DIR": f"{cache_directory}/cupy",
            "CUDA_CACHE_PATH": f"{cache_directory}/cuda",
            "PYTHONUNBUFFERED": "1",
        }
        for stage in stages:
            # Concurrent parts would otherwise each start a thread per core.
            limits = {"NUMBA_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"} if len(stage) > 1 else {}
            with ThreadPoolExecutor(len(stage)) as pool:
                results = pool.map(run_part, stage.values(), [environment | limits] * len(stage))
            for name, (exit_code, seconds, output) in zip(stage, results, strict=True):
                status = {0: "ok", None: "TIMED OUT"}.get(exit_code, f"FAILED ({exit_code})")
                for file in (output_file, sys.stdout):
                    print(f"== {name}: {status}, {seconds:.0f} s\n{output}", file=file, flush=True)
                exit_codes.append(exit_code)
    return all(exit_code == 0 for exit_code in exit_codes)


def main() -> None:
    names = [name for stage in STAGES for name in stage]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", choices=names, help="default: all")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the file to write")
    options = parser.parse_args()
    stages = [
        {name: part for name, part in stage.items() if name in (options.parts or names)}
        for stage in STAGES
    ]
    sys.exit(not run_stages([stage for stage in stages if stage], options.output))


if __name__ == "__main__":
    main()
