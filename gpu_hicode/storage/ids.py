"""Serialization of node ids, as display text and as JSON that preserves their types."""

import json
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from gpu_hicode.errors import InputError

# For each type that JSON lacks: its class, encoder and decoder. Subclasses first.
_CODEC_BY_TAG: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "frozenset": (
        frozenset,
        lambda ids: sorted(ids, key=repr),
        lambda ids: frozenset(_restore_tuples(ids)),
    ),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "duration": (pd.Timedelta, pd.Timedelta.isoformat, pd.Timedelta),
    "timedelta": (
        timedelta,
        lambda t: [t.days, t.seconds, t.microseconds],
        lambda t: timedelta(*t),
    ),
    "datetime64": (np.datetime64, str, np.datetime64),
    "complex": (complex, repr, complex),
    "decimal": (Decimal, str, Decimal),
    "fraction": (Fraction, str, Fraction),
    "uuid": (UUID, str, UUID),
}


def to_lossless_column(ids: np.ndarray) -> pa.Array | None:
    """Return integer or string `ids` as an Arrow column, or None if that would lose data."""
    if ids.dtype.kind in "iu":
        return pa.array(ids)
    if pd.api.types.infer_dtype(ids, skipna=False) == "string":
        try:
            return pa.array(ids.astype(object, copy=False), pa.large_string())
        except UnicodeError:  # lone surrogates, as in the names of some files
            pass
    return None


def to_text_column(ids: Any) -> pa.Array:
    """Return `str` of each value as an Arrow column."""
    texts = (str(value).encode(errors="backslashreplace") for value in ids)
    return pa.array(texts, pa.large_string(), size=len(ids))


def to_json(ids: np.ndarray) -> bytes:
    """Encode `ids` as a JSON list. A tuple becomes a list, and a non-JSON type {tag: value}."""
    return json.dumps(
        list(ids) if ids.dtype.kind == "M" else ids.tolist(), default=_encode_tagged
    ).encode()


def from_json(text: bytes, dtype: np.dtype) -> np.ndarray:
    """Decode the output of `to_json` as an array of `dtype`."""
    ids = json.loads(text, object_hook=_decode_tagged)
    return np.fromiter(map(_restore_tuples, ids), dtype, count=len(ids))


def _encode_tagged(value: Any) -> Any:
    for tag, (id_type, encode, _) in _CODEC_BY_TAG.items():
        if isinstance(value, id_type):
            return {tag: encode(value)}
    if isinstance(value, np.integer | np.float16 | np.float32 | np.bool_):
        return value.item()
    raise InputError(
        f"node ids of type {type(value).__name__} cannot be saved exactly; name the nodes with "
        "numbers, text or tuples, or write to_frame() yourself"
    )


def _decode_tagged(tagged: dict[str, Any]) -> Any:
    ((tag, value),) = tagged.items()
    return _CODEC_BY_TAG[tag][2](value)


def _restore_tuples(value: Any) -> Any:
    """Convert lists to tuples recursively: ids are hashable, so none was a list."""
    return tuple(map(_restore_tuples, value)) if isinstance(value, list) else value
