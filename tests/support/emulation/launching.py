"""`cupy.RawModule` for the host: g++ compiles the source, and scheduler.cpp runs its threads."""

import ctypes
import os
import re
import shlex
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from tests.support.emulation.arrays import device_trace

SOURCE_DIRECTORY = Path(__file__).parent
FLAGS = ["-std=c++17", "-O1", "-fPIC", "-shared", "-ffp-contract=off", "-U_FORTIFY_SOURCE"]


def compile_library(code, *flags, mode=ctypes.RTLD_LOCAL):
    extra_flags = shlex.split(os.environ.get("CXXFLAGS", ""))
    with tempfile.TemporaryDirectory() as directory:
        library = f"{directory}/library.so"
        command = ["g++", *FLAGS, *extra_flags, *flags, "-x", "c++", "-", "-o", library]
        process = subprocess.run(command, input=code, text=True, capture_output=True)
        assert process.returncode == 0, process.stderr
        return ctypes.CDLL(library, mode)


@cache
def load_scheduler():
    return compile_library(
        (SOURCE_DIRECTORY / "scheduler.cpp").read_text(), mode=ctypes.RTLD_GLOBAL
    )


class RawModule:
    def __init__(self, *, code, options):
        load_scheduler()
        names = re.findall(r"^KERNEL (\w+)\(", code, flags=re.MULTILINE)
        launchers = "".join(f"\nLAUNCHER({name})" for name in names)
        defines = [option for option in options if option.startswith("-D")]
        self._library = compile_library(
            code + launchers, "-include", str(SOURCE_DIRECTORY / "device.h"), *defines
        )

    def get_function(self, name):
        launcher = getattr(self._library, f"launch_{name}")
        launcher.restype = ctypes.c_char_p

        def launch(grid, block, arguments):
            values = [np.array(argument) for argument in arguments]
            addresses = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
            device_trace.events.append(name)
            if error := launcher(addresses, *grid, *block):
                raise RuntimeError(f"{name}: {error.decode()}")

        return launch
