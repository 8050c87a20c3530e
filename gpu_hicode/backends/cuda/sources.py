"""The CUDA source files of this package, and the parameters that their kernels declare."""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

# Sizes that launchers and kernels must agree on. The kernels get them as macros.
BLOCK_SIZE = 256  # threads, for every kernel
WARP_SIZE = 32
SUBWARP_SIZE = 8  # threads that process one short row
LOADS_PER_THREAD = 4  # loads that a thread issues before it uses the first
ENTRIES_PER_THREAD = 16  # per tile of `for_each_entry`, which amortises its first row search
N_BATCHES = 8  # in a sweep
HUB_TILE_SIZE = 1024  # entries per warp in `for_each_hub_entry`

COMPILER_OPTIONS = (
    "--std=c++17",
    # A fused multiply-add rounds once where the CPU rounds twice, which changes close decisions.
    "--fmad=false",
    f"-D{BLOCK_SIZE=}",
    f"-D{WARP_SIZE=}",
    f"-D{SUBWARP_SIZE=}",
    f"-D{LOADS_PER_THREAD=}",
    f"-D{ENTRIES_PER_THREAD=}",
    f"-D{N_BATCHES=}",
    f"-D{HUB_TILE_SIZE=}",
)

_SCALAR_DTYPES: dict[str, np.dtype] = {
    "float": np.dtype("float32"),
    "double": np.dtype("float64"),
    **{name: np.dtype(name) for name in ("bool", "uint8", "int32", "uint32", "int64", "uint64")},
}


class Parameter(NamedTuple):
    """A kernel's parameter, or a field of a struct that it takes by value."""

    name: str
    dtype: np.dtype  # of the value passed: an address for an array, a record for a struct
    element_dtype: np.dtype | None = None  # for an array
    fields: tuple["Parameter", ...] = ()  # for a struct


@cache
def read_source(file: str) -> str:
    """Return a file's text with its headers inlined, so that CuPy's cache detects their changes."""
    included = set()

    def inline_includes(name: str) -> str:
        if name in included:
            return ""
        included.add(name)
        text = files(__package__).joinpath(name).read_text(encoding="utf-8")
        return re.sub(
            r'^#include "(.+)"$', lambda line: inline_includes(line[1]), text, flags=re.MULTILINE
        )

    return inline_includes(file)


@cache
def parse_kernel_signatures(file: str) -> dict[str, tuple[Parameter, ...]]:
    """Return the parameters of each `KERNEL name(...)` in a file."""
    code = re.sub(r"//.*", "", read_source(file))
    structs = dict(re.findall(r"struct (\w+) \{([^{}]*);\s*\};", code))

    def parse_declaration(declaration: str) -> Parameter:
        type_name, *pointer_tokens, name = re.findall(
            r"\w+|\*", re.sub(r"\bconst\b", "", declaration)
        )
        if pointer_tokens:
            return Parameter(name, np.dtype("uint64"), element_dtype=_SCALAR_DTYPES[type_name])
        if type_name in _SCALAR_DTYPES:
            return Parameter(name, _SCALAR_DTYPES[type_name])
        fields = tuple(map(parse_declaration, structs[type_name].split(";")))
        record = np.dtype([(field.name, field.dtype) for field in fields], align=True)
        return Parameter(name, record, fields=fields)

    return {
        name: tuple(map(parse_declaration, declarations.split(",")))
        for name, declarations in re.findall(r"^KERNEL (\w+)\(([^)]*)\)", code, flags=re.MULTILINE)
    }
