"""Conversion between Arrow and NumPy arrays.

Arrow's `to_numpy`, `array` and `scalar` import pandas, which takes longer than reading most graph
files.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa


def get_chunks(column: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    """Return the non-empty chunks of `column`."""
    return [chunk for chunk in getattr(column, "chunks", [column]) if len(chunk)]


def to_numpy(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Convert a numeric or boolean column without nulls; a read-only view where possible."""
    if pa.types.is_boolean(column.type):
        return to_numpy(column.cast(pa.uint8())).view(bool)
    column_chunks = [
        np.from_dlpack(chunk) for chunk in get_chunks(column) or [pa.nulls(0, column.type)]
    ]
    return column_chunks[0] if len(column_chunks) == 1 else np.concatenate(column_chunks)


def from_numpy(array: np.ndarray) -> pa.Array:
    """Convert a numeric or boolean array to Arrow."""
    if array.dtype == bool:
        return from_numpy(array.view(np.uint8)).cast(pa.bool_())
    data = pa.py_buffer(np.ascontiguousarray(array))
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), [None, data])


def from_strings(strings: Iterable[str]) -> pa.Array:
    """Convert Python strings to an Arrow string array."""
    encoded = [string.encode() for string in strings]
    return from_bytes(b"".join(encoded), np.cumsum([0, *map(len, encoded)])).cast(pa.string())


def from_bytes(data: Any, offsets: np.ndarray) -> pa.Array:
    """Return the string array whose item i is `data[offsets[i] : offsets[i + 1]]`, zero-copy."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int64, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def to_bytes(chunk: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the data and offsets of a string array: the inverse of `from_bytes`."""
    _, offsets, data = chunk.buffers()
    offset_dtype = np.int64 if chunk.type == pa.large_string() else np.int32
    bounds = np.frombuffer(offsets, offset_dtype, chunk.offset + len(chunk) + 1)[chunk.offset :]
    return np.frombuffer(data or b"", np.uint8), bounds


def to_words(chunk: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the uint64 that starts at each byte of a string array, and the string offsets."""
    data, offsets = to_bytes(chunk)
    padded = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(8, dtype=np.uint8)])
    words = np.ndarray(len(padded) - 7, dtype="<u8", buffer=padded, strides=1)
    return words, offsets.astype(np.int64) - offsets[0]


def parse_numbers(
    column: pa.Array | pa.ChunkedArray,
    dtype: type,
    validate_chunk: Callable[[pa.Array], bool] | None = None,
) -> np.ndarray | None:
    """Parse strings as `dtype` in parallel; return None if a cast or `validate_chunk` fails."""
    column_chunks, arrow_type = get_chunks(column), pa.from_numpy_dtype(dtype)
    numbers: np.ndarray = np.empty(len(column), dtype=dtype)

    def parse_chunk(chunk: pa.Array, end: int) -> bool:
        numbers[end - len(chunk) : end] = to_numpy(chunk.cast(arrow_type))
        return validate_chunk is None or validate_chunk(chunk)

    end_offsets = np.cumsum([len(chunk) for chunk in column_chunks])
    try:
        column.slice(0, 64).cast(arrow_type)  # Fail early: a failing cast of a full chunk is slow.
        if len(column_chunks) < 2:
            return numbers if all(map(parse_chunk, column_chunks, end_offsets)) else None
        with ThreadPoolExecutor(pa.cpu_count()) as executor:
            return numbers if all(executor.map(parse_chunk, column_chunks, end_offsets)) else None
    except pa.ArrowInvalid:
        return None
