"""Parser of the numeric and sparse matrices in MATLAB files of versions 5 to 7.

SciPy's compiled parser trusts the type codes and indices in a file, so one corrupt byte can
terminate the process. Here every access is bounds-checked by NumPy, and a corrupt file raises.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpu_hicode.core.limits import check_memory, check_size

_HEADER_BYTES = 128
_MI_MATRIX, _MI_COMPRESSED = 14, 15
_INTEGER_DTYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 12: "i8", 13: "u8"}
_DTYPES = _INTEGER_DTYPES | {7: "f4", 9: "f8"}
_STRUCT_CLASS, _SPARSE_CLASS, _NUMERIC_CLASSES, _OPAQUE_CLASS = 2, 5, range(6, 16), 17
_LOGICAL_FLAG, _COMPLEX_FLAG = 0x200, 0x800

type _Element = tuple[int, memoryview]
"""The type code and the content of a data element."""


def parse_variables(data: bytes) -> dict[str, Any]:
    """Return each variable as an array, a sparse array, a dict of fields, or else None."""
    byte_order = {b"IM": "<", b"MI": ">"}.get(data[126:_HEADER_BYTES])
    if byte_order is None or struct.unpack_from(f"{byte_order}H", data, 124) != (0x100,):
        raise ValueError("its header is not that of versions 5 to 7")
    variables = {}
    for code, content in _iter_elements(memoryview(data)[_HEADER_BYTES:], byte_order):
        element = _decompress(content, byte_order) if code == _MI_COMPRESSED else (code, content)
        name, value = _parse_variable(element, byte_order)
        if name:  # MATLAB stores its own data in a variable without a name.
            variables[name] = value
    return variables


def _iter_elements(data: memoryview, byte_order: str) -> Iterator[_Element]:
    offset = 0
    while offset < len(data):
        code, size = struct.unpack_from(f"{byte_order}II", data, offset)
        if code >> 16:  # Up to 4 bytes are stored within the tag.
            code, size, start, end = code & 0xFFFF, code >> 16, offset + 4, offset + 8
        else:
            start, end = offset + 8, offset + 8 + size + (-size % 8) * (code != _MI_COMPRESSED)
        if start + size > min(end, len(data)):
            raise ValueError("a data element is truncated")
        yield code, data[start : start + size]
        offset = end


def _decompress(content: memoryview, byte_order: str) -> _Element:
    code, size = struct.unpack(f"{byte_order}II", zlib.decompressobj().decompress(content, 8))
    check_memory(2 * size, "its matrices")
    decompressor = zlib.decompressobj()
    element = decompressor.decompress(content, size + 16)
    if not decompressor.eof:  # The checksum is verified at the end of the stream.
        raise ValueError("a compressed variable is truncated")
    return code, memoryview(element)[8 : 8 + size]


def _parse_variable(element: _Element, byte_order: str) -> tuple[str, Any]:
    code, content = element
    if code != _MI_MATRIX:
        raise ValueError(f"a variable has the type code {code}")
    parts = list(_iter_elements(content, byte_order))
    if not parts:
        return "", None
    flags = int(_parse_numbers(parts[0], byte_order)[0])
    matlab_class = flags & 0xFF
    if matlab_class == _OPAQUE_CLASS:
        return bytes(parts[1][1]).decode("latin-1"), None
    shape = tuple(_parse_numbers(parts[1], byte_order).tolist())
    name, parts = bytes(parts[2][1]).decode("latin-1"), parts[3:]
    if matlab_class == _STRUCT_CLASS and math.prod(shape) == 1:
        return name, _parse_struct(parts, byte_order)
    if matlab_class == _SPARSE_CLASS:
        return name, _parse_sparse(parts, shape, flags, byte_order)
    if matlab_class in _NUMERIC_CLASSES:
        return name, _parse_values(parts, flags, byte_order).reshape(shape, order="F").squeeze()
    return name, None


def _parse_struct(parts: list[_Element], byte_order: str) -> dict[str, Any]:
    name_length = int(_parse_numbers(parts[0], byte_order)[0])
    names = np.frombuffer(parts[1][1], f"S{name_length}").tolist()
    return {
        name.decode("latin-1"): _parse_variable(field, byte_order)[1]
        for name, field in zip(names, parts[2:], strict=True)
    }


def _parse_sparse(
    parts: list[_Element], shape: tuple[int, ...], flags: int, byte_order: str
) -> Any:
    from scipy.sparse import coo_array

    check_size(max(shape))
    rows, indptr = (_parse_numbers(part, byte_order) for part in parts[:2])
    counts: np.ndarray = np.diff(indptr.astype(np.int64))
    if len(counts) != shape[1] or indptr[0] != 0 or (counts < 0).any() or indptr[-1] > len(rows):
        raise ValueError("a sparse matrix has invalid column pointers")
    n_entries = int(indptr[-1])
    if flags & _LOGICAL_FLAG and len(parts[2][1]) < 8 * n_entries:
        entries = np.frombuffer(parts[2][1], np.uint8)  # MATLAB tags these bytes as doubles.
    else:
        entries = _parse_values(parts[2:], flags, byte_order)
    columns = np.arange(shape[1], dtype=np.int32).repeat(counts)
    return coo_array((entries[:n_entries], (rows[:n_entries], columns)), shape=shape)


def _parse_values(parts: list[_Element], flags: int, byte_order: str) -> np.ndarray:
    real = _parse_numbers(parts[0], byte_order)
    return real + 1j * _parse_numbers(parts[1], byte_order) if flags & _COMPLEX_FLAG else real


def _parse_numbers(element: _Element, byte_order: str) -> np.ndarray:
    code, content = element
    if code not in _DTYPES:
        raise ValueError(f"an array has the type code {code}")
    return np.frombuffer(content, byte_order + _DTYPES[code]).astype(_DTYPES[code], copy=False)
