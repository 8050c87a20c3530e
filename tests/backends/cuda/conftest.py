"""The backends that the CUDA tests run on."""

import pytest

from gpu_hicode.backends.selection import select_backend
from tests.support.emulation import device_trace, emulate_gpu
from tests.support.emulation.arrays import DeviceArray

# The emulation is marked slow because it runs g++ in a subprocess.
_GPU_PARAMETERS = [
    pytest.param("emulated", marks=pytest.mark.slow),
    pytest.param("cuda", marks=pytest.mark.gpu),
]


def _get_backend(request):
    name = request.param
    is_emulated = name == "emulated"
    return request.getfixturevalue("emulated_backend") if is_emulated else select_backend(name)


@pytest.fixture
def emulated_backend():
    """The emulated GPU, which `device="cuda"` selects during the test."""
    with emulate_gpu() as backend:
        yield backend


@pytest.fixture(params=_GPU_PARAMETERS)
def gpu_backend(request):
    """The emulated GPU, then a real one."""
    return _get_backend(request)


@pytest.fixture
def transfer_trace(gpu_backend, monkeypatch):
    """The `DeviceTrace` that records the transfers from `gpu_backend` to the host."""
    array_type = gpu_backend.xp.ndarray
    if array_type is not DeviceArray:
        # CuPy's `asnumpy`, `tolist`, `item` and scalar conversions all call this method.
        copy_to_host = array_type.get

        def record_and_copy(array, *arguments, **options):
            device_trace.record_transfer(array.size)
            return copy_to_host(array, *arguments, **options)

        monkeypatch.setattr(array_type, "get", record_and_copy)
    return device_trace


@pytest.fixture(params=["cpu", *_GPU_PARAMETERS])
def backend(request):
    """The CPU, the emulated GPU, then a real one."""
    return _get_backend(request)
