"""Fixtures that every test may use."""

import os
from pathlib import Path

import pytest

from gpu_hicode.backends.selection import get_cuda_error, select_backend

pytest_plugins = [
    "tests.support.adapter_fixtures",
    "tests.support.results",
    "tests.support.saved_results",
]

# Idle OpenMP threads spin by default, which starves the subprocesses and Dask workers of the tests.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (cuda_error := get_cuda_error()):
        pytest.skip(cuda_error)


@pytest.fixture(scope="session")
def data():
    """The directory of reference data."""
    if not os.environ.get("GPU_HICODE_DATA"):
        pytest.skip("GPU_HICODE_DATA does not name the directory of reference data")
    return Path(os.environ["GPU_HICODE_DATA"])


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Parametrize over the CPU and the GPU."""
    return request.param


@pytest.fixture
def backend(device):
    """The backend of `device`."""
    return select_backend(device)
