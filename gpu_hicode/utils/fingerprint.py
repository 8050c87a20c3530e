"""Fingerprints of callables and of this package's source, equal in every process.

A pickle is not sufficient: it names a function or class instead of describing it, and it depends
on the order of sets and on the identity of strings.
"""

import copyreg
import dis
import os
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

_PACKAGE_DIRECTORIES = [Path(__file__).parents[2] / name for name in ("gpu_hicode", "cpu_fallback")]
_LIBRARY_DIRECTORIES = [*_PACKAGE_DIRECTORIES, Path(sysconfig.get_path("stdlib"))]
_SOURCE_SUFFIXES = (".py", ".cu", ".cuh")
_IMPORT_TIME = time.time()

# The attributes that determine the behaviour of the types that pickle cannot describe.
_ATTRIBUTES_BY_TYPE: dict[type, tuple[str, ...]] = {
    CodeType: (
        *("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_flags"),
        *("co_argcount", "co_kwonlyargcount", "co_exceptiontable"),
    ),
    CellType: ("cell_contents",),
    MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    cached_property: ("func",),
}


@cache
def fingerprint_package() -> str:
    """Return a digest of the source files of this package."""
    digest = sha256()
    for directory in _PACKAGE_DIRECTORIES:
        for path in sorted(directory.rglob("*")):
            if path.suffix in _SOURCE_SUFFIXES:
                digest.update(sha256(path.read_bytes()).digest())
                # A file edited after the import may not be the code that this process runs.
                if _IMPORT_TIME < path.stat().st_mtime <= time.time():
                    digest.update(os.urandom(16))
    return digest.hexdigest()


def fingerprint_value(value: Any) -> str:
    """Return a digest of `value` and of the code and data that it refers to.

    The user's functions, classes and modules are followed through closures, defaults and globals.
    An installed library is identified by its version. A value whose state cannot be read, such as
    an open file, raises the exception that pickling it would.
    """
    return _compute_digest(value, {}).hex()


def _compute_digest(value: Any, visited: dict[int, tuple[int, Any]]) -> bytes:
    """Hash `value`. `visited` numbers each object by id, and keeps it so that no id is reused."""
    digest = sha256(type(value).__qualname__.encode())
    if type(value) in (bytes, bytearray):
        digest.update(value)
    elif value is None or type(value) in (bool, int, float, complex, str):
        digest.update(ascii(value).encode())
    elif type(value) in (set, frozenset):
        digest.update(b"".join(sorted(_compute_digest(item, dict(visited)) for item in value)))
    elif id(value) in visited:
        digest.update(b"reference %d" % visited[id(value)][0])
    else:
        if type(value) not in (tuple, CodeType):  # the compiler may or may not share these
            visited[id(value)] = (len(visited), value)
        for component in _list_components(value):
            digest.update(_compute_digest(component, visited))
    return digest.digest()


def _list_components(value: Any) -> Any:
    if type(value) in (tuple, list):
        return value
    if type(value) in (dict, MappingProxyType):
        return list(value.items())
    if type(value) in _ATTRIBUTES_BY_TYPE:
        return [getattr(value, name) for name in _ATTRIBUTES_BY_TYPE[type(value)]]
    if isinstance(value, FunctionType):
        components = [value.__code__, value.__closure__, value.__defaults__, value.__kwdefaults__]
        if _is_library(module := sys.modules.get(value.__globals__.get("__name__", ""))):
            return [*components, value.__qualname__, module]
        return [*components, vars(value), *_iter_dependencies(value.__code__, value.__globals__)]
    if isinstance(value, ModuleType):
        if _is_library(value):
            package = sys.modules.get(value.__name__.partition(".")[0])
            return [value.__name__, str(getattr(package, "__version__", ""))]
        return [_read_source(getattr(value, "__file__", None)), *_list_members(value)]
    if isinstance(value, type):
        if _is_library(module := sys.modules.get(value.__module__)):
            return [value.__qualname__, module]
        return [value.__qualname__, value.__bases__, *_list_members(value)]
    return _list_pickled_state(value)


def _list_pickled_state(value: Any) -> list[Any]:
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):  # a global, such as a compiled or a cached function
        module = sys.modules.get(getattr(value, "__module__", None) or "builtins")
        return [reduced, getattr(value, "__wrapped__", module)]
    return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in reduced)]


def _list_members(namespace: ModuleType | type) -> list[tuple[str, Any]]:
    """Return the members of a module or class, except the interpreter's own bookkeeping."""
    return [
        (name, member)
        for name, member in sorted(vars(namespace).items())
        if not name.startswith(("__annotat", "_abc_"))
        and (not name.startswith("__") or callable(member))
    ]


def _iter_dependencies(code: CodeType, global_values: dict[str, Any]) -> Iterator[Any]:
    """Yield each global that `code` reads, and each module that it imports."""
    instructions = [item for item in dis.get_instructions(code) if item.opname != "EXTENDED_ARG"]
    for index, instruction in enumerate(instructions):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in global_values:
            yield name, global_values[name]
        elif instruction.opname == "IMPORT_NAME":
            level, from_list = (operand.argval for operand in instructions[index - 2 : index])
            with suppress(ImportError):
                yield __import__(name, global_values, None, from_list, level)
        elif isinstance(name, CodeType):
            yield from _iter_dependencies(name, global_values)


def _is_library(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return False
    if not (file := getattr(module, "__file__", None)):
        return module.__name__ in sys.stdlib_module_names
    path = Path(file)
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or any(
        map(path.is_relative_to, _LIBRARY_DIRECTORIES)
    )


def _read_source(file: str | None) -> bytes:
    return Path(file).read_bytes() if file else b""
