"""Every .cu file compiles for real GPUs with NVRTC, which needs no driver."""

import re
from functools import cache
from importlib.resources import files

import pytest

from gpu_hicode.backends.cuda.sources import COMPILER_OPTIONS, parse_kernel_signatures, read_source

CUPY_OPTIONS = ("-ftz=true", "--device-as-default-execution-space")  # which it always adds
FILES = sorted(
    path.name for path in files("gpu_hicode.backends.cuda").iterdir() if path.suffix == ".cu"
)


@cache
def compile_ptx(file, architecture):
    """Return the PTX and the compiler log."""
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    options = (*COMPILER_OPTIONS, *CUPY_OPTIONS, f"-arch={architecture}")
    _, program = nvrtc.nvrtcCreateProgram(read_source(file).encode(), file.encode(), 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [*map(str.encode, options)])

    def read_output(output_name):
        text = bytearray(getattr(nvrtc, f"nvrtcGet{output_name}Size")(program)[1])
        getattr(nvrtc, f"nvrtcGet{output_name}")(program, text)
        return text.decode()

    log = read_output("ProgramLog")
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log
    return read_output("PTX"), log


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("file", FILES)
def test_compiles_without_warnings(file, architecture):
    assert "warning" not in compile_ptx(file, architecture)[1]


@pytest.mark.parametrize("file", FILES)
def test_parsed_parameter_sizes_match_ptx(file):
    ptx, _ = compile_ptx(file, "sm_90")
    expected = {
        name: [
            int(bits) // 8 * int(count or 1)
            for bits, count in re.findall(r"\.[busf](\d+) [^,\[]*(?:\[(\d+)\])?", parameters)
        ]
        for name, parameters in re.findall(r"\.entry (\w+)\(([^)]*)\)", ptx)
    }
    assert expected == {
        name: [parameter.dtype.itemsize for parameter in parameters]
        for name, parameters in parse_kernel_signatures(file).items()
    }


@pytest.mark.parametrize("file", FILES)
def test_ptx_allows_no_fused_multiply_add(file):
    # The assembler may fuse any product that names no rounding mode.
    assert not re.search(r"\bmul(\.ftz)?\.f(32|64)", compile_ptx(file, "sm_90")[0])
