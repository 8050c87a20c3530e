"""The fixtures that run a test on the emulated GPU and on a real one."""

from tests.backends.cuda.conftest import emulated_backend, gpu_backend, transfer_trace

__all__ = ["emulated_backend", "gpu_backend", "transfer_trace"]
