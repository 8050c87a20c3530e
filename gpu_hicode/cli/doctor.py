"""`gpu-hicode doctor`."""

import platform
from importlib import metadata
from typing import Any

import typer

from gpu_hicode._version import __version__
from gpu_hicode.cli import pipeline
from gpu_hicode.cli.options import AsJson
from gpu_hicode.cli.terminal import print_json, print_stdout, print_table
from gpu_hicode.utils.formatting import format_count

_REQUIRED_PACKAGES = ("numpy", "scipy", "numba", "pandas", "pyarrow", "matplotlib")
_OPTIONAL_PACKAGES = (
    *("cupy", "cupy-cuda12x", "cupy-cuda13x"),
    *(f"{name}{cuda}" for name in ("cudf", "pylibcugraph") for cuda in ("", "-cu12", "-cu13")),
    *("torch", "distributed", "fsspec", "networkx", "python-calamine", "anndata", "mudata"),
)


def run_doctor(*, as_json: AsJson = False) -> None:
    """List devices and versions, and check each backend.

    The exit status is 1 if an available backend fails a self-test.
    """
    import pandas as pd

    from gpu_hicode.cli.self_tests import run_self_tests

    versions = {
        "gpu-hicode": __version__,
        "python": platform.python_version(),
        **_get_package_versions(),
    }
    with pipeline.show_stage("Checking each backend", "auto"):
        devices, checks = _describe_devices(), run_self_tests()
    healthy = all(check["result"] != "FAILED" for check in checks)
    if as_json:
        print_json({"healthy": healthy, "versions": versions, "devices": devices, "checks": checks})
    else:
        for name, version in versions.items():
            print_stdout(f"{name:<18} {version}")
        print_stdout()
        for name, description in devices.items():
            print_stdout(f"{name}: {description}")
        print_table(pd.DataFrame(checks))
        print_stdout(
            "Every available backend passed its self-tests."
            if healthy
            else "A backend failed a self-test."
        )
    if not healthy:
        raise typer.Exit(1)


def _get_package_versions() -> dict[str, str]:
    versions: dict[str, str] = {}
    for name in (*_REQUIRED_PACKAGES, *_OPTIONAL_PACKAGES):
        for package in metadata.distributions(name=name):
            versions.setdefault(name, package.version)
    return versions


def _describe_devices() -> dict[str, Any]:
    import numba

    from gpu_hicode.backends.selection import get_cpu_backend, get_cuda_backend, get_cuda_error

    n_threads, free_gib = numba.get_num_threads(), get_cpu_backend().get_free_memory() / 2**30
    cpu = f"{platform.machine()}, {format_count(n_threads, 'thread')}, {free_gib:.1f} GiB free"
    if cuda_error := get_cuda_error():
        return {"cpu": cpu, "cuda": f"not available: {cuda_error}"}
    backend = get_cuda_backend()
    runtime = backend.xp.cuda.runtime
    gpu = runtime.getDeviceProperties(runtime.getDevice())
    major, minor = divmod(runtime.driverGetVersion() // 10, 100)
    cuda = (
        f"{gpu['name'].decode()} (of {runtime.getDeviceCount()} visible), compute capability "
        f"{gpu['major']}.{gpu['minor']}, {backend.get_free_memory() / 2**30:.1f} GiB free, "
        f"driver for CUDA {major}.{minor}"
    )
    return {"cpu": cpu, "cuda": cuda}
