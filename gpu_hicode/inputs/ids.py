"""Factorization of id columns into sorted node ids and integer indices."""

import unicodedata
from collections.abc import Sequence
from itertools import takewhile
from numbers import Real
from operator import eq
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_hicode.backends.arrays import Array, get_array_module, mark_run_starts, to_host
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.utils.formatting import format_count, format_values

# From this row count on, the string kernel saves more time than its import takes.
_MIN_ROWS_FOR_STRING_KERNEL = 2_000_000


class DictionaryEncoded(NamedTuple):
    """A column as its distinct `values`, and each row's index into them (`codes`)."""

    values: np.ndarray | pa.Array
    codes: np.ndarray


def factorize_ids(columns: Sequence[Any], names: Sequence[str]) -> tuple[np.ndarray, list[Array]]:
    """Return the sorted distinct ids of `columns`, and each column as int32 indices into them.

    Integer columns may be on a GPU, and their indices stay there. `names` label the columns in
    error messages.
    """
    normalized = [
        _normalize_column(column, name) for column, name in zip(columns, names, strict=True)
    ]
    if all(
        not isinstance(column, DictionaryEncoded) and column.dtype.kind == "i"
        for column in normalized
    ):
        return _factorize_integers(normalized)
    encoded = [
        column if isinstance(column, DictionaryEncoded) else _encode_array(column)
        for column in normalized
    ]
    ids, mappings = _compute_union([column.values for column in encoded])
    xp = get_array_module(encoded[0].codes)
    return ids, [
        xp.asarray(mapping).take(c.codes) for mapping, c in zip(mappings, encoded, strict=True)
    ]


def as_id_array(ids: Any) -> np.ndarray:
    """Convert `ids` to a 1-D host array, preserving types: tuples and strings become objects."""
    if isinstance(ids, list | tuple | range):
        if all(type(node_id) is int and abs(node_id) < 2**63 for node_id in ids):
            return np.array(ids, dtype=np.int64)
        return np.fromiter(ids, dtype=object, count=len(ids))
    array = to_host(ids)
    return array.astype(object) if array.dtype.kind in "UST" else array


def concatenate_ids(left_ids: np.ndarray, right_ids: np.ndarray) -> np.ndarray:
    """Concatenate two id arrays, preserving the type of each id."""
    return np.concatenate(
        [left_ids, right_ids], dtype=None if left_ids.dtype == right_ids.dtype else object
    )


def get_indexer(ids: np.ndarray, reference_ids: np.ndarray) -> np.ndarray:
    """Return the index of each id in `reference_ids`, or -1. The ids 7 and "7" are equal."""
    if len(ids) == 0 or len(reference_ids) == 0:
        return np.full(len(ids), -1, dtype=np.int32)
    union, (id_codes, reference_codes) = factorize_ids(
        [ids, reference_ids], ["the ids", "the nodes"]
    )
    indices = np.full(len(union), -1, dtype=np.int32)
    indices[reference_codes] = np.arange(len(reference_ids))
    return indices[id_codes]


def check_unique(ids: np.ndarray) -> np.ndarray:
    """Return `ids`; raise `InputError` if it contains duplicates."""
    duplicates = ids[get_indexer(ids, ids) != np.arange(len(ids))]
    if len(duplicates):
        raise InputError(
            f"the nodes list {format_values(duplicates, 3)} more than once; list each id once"
        )
    return ids


def _normalize_column(column: Any, name: str) -> Any:
    """Return a numeric array or `DictionaryEncoded`; raise if `column` has missing values."""
    if isinstance(column, DictionaryEncoded):
        return column
    if isinstance(column, list | tuple | range):
        column = as_id_array(column)
    if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind in "iuf":
        return _cast_integral(
            column if get_array_module(column) is not np else np.asarray(column), name
        )
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        column = _to_arrow(column, name)
        if isinstance(column, DictionaryEncoded):
            return column
    _check_no_missing(column.null_count, name)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _cast_integral(arrow.to_numpy(column), name)
    if pa.types.is_nested(column.type):
        raise InputError(f"{name} contains lists, not ids; give one row per edge")
    return encode_arrow_column(column)


def _to_arrow(column: Any, name: str) -> Any:
    """Convert strings and numbers to an Arrow array, and other objects to `DictionaryEncoded`."""
    import pandas as pd

    try:
        if pd.api.types.infer_dtype(column) in ("string", "integer", "floating", "categorical"):
            return pa.array(column, from_pandas=True)
    except (OverflowError, UnicodeError, pa.ArrowException):
        pass  # Integers beyond 64 bits and invalid Unicode remain Python objects.
    try:
        codes, values = pd.factorize(column)
    except TypeError as error:
        raise InputError(f"{name} contains values that cannot be ids ({error})") from error
    _check_no_missing(int((codes < 0).sum()), name)
    return DictionaryEncoded(as_id_array(values.tolist()), codes)


def encode_arrow_column(column: pa.Array | pa.ChunkedArray) -> DictionaryEncoded:
    """Dictionary-encode an Arrow column that has no nulls."""
    if len(column) >= _MIN_ROWS_FOR_STRING_KERNEL and column.type in (
        pa.string(),
        pa.large_string(),
    ):
        from gpu_hicode.inputs.string_factorization import factorize_strings

        return DictionaryEncoded(*factorize_strings(column))
    encoded = pc.dictionary_encode(column)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return DictionaryEncoded(encoded.dictionary, arrow.to_numpy(encoded.indices))


def encode_columns_jointly(
    columns: Sequence[pa.Array | pa.ChunkedArray],
) -> list[DictionaryEncoded]:
    """Dictionary-encode columns of the same type with one shared dictionary."""
    chunks = [chunk for column in columns for chunk in arrow.get_chunks(column)]
    values, codes = encode_arrow_column(pa.chunked_array(chunks, columns[0].type))
    split_offsets = np.cumsum([len(column) for column in columns])[:-1]
    return [
        DictionaryEncoded(values, column_codes) for column_codes in np.split(codes, split_offsets)
    ]


def _check_no_missing(n_missing: int, name: str) -> None:
    if n_missing:
        raise InputError(
            f"{name} is empty in {format_count(n_missing, 'row')}; fill or remove them"
        )


def _cast_integral(column: Array, name: str) -> Array:
    """Cast integral values to signed integers, since pandas often upcasts integers to floats."""
    xp = get_array_module(column)
    if column.dtype.kind == "f":
        _check_no_missing(int(xp.isnan(column).sum()), name)
        if not ((column == xp.floor(column)) & (abs(column) <= 2**53)).all():
            return column
    elif column.dtype.kind == "i" or (len(column) and int(column.max()) >= 2**63):
        return column
    return column.astype(np.int64)


def _factorize_integers(columns: list[Array]) -> tuple[np.ndarray, list[Array]]:
    xp = get_array_module(columns[0])
    n_rows = sum(map(len, columns))
    min_id = min((int(column.min()) for column in columns if len(column)), default=0)
    max_id = max((int(column.max()) for column in columns if len(column)), default=-1)
    if max_id - min_id > 4 * n_rows:
        if xp is np:
            encoded = [encode_arrow_column(arrow.from_numpy(column)) for column in columns]
            return _factorize_sparse_integers(
                [DictionaryEncoded(arrow.to_numpy(c.values), c.codes) for c in encoded]
            )
        return _factorize_sparse_integers(
            [DictionaryEncoded(*xp.unique(c, return_inverse=True)) for c in columns]
        )
    if not 0 <= min_id <= n_rows:
        columns = [column.astype(np.int64) - min_id for column in columns]
    else:
        min_id = 0
    present = xp.zeros(max_id - min_id + 1, dtype=bool)
    for column in columns:
        present[column] = True
    ids = to_host(xp.flatnonzero(present)) + min_id
    if len(ids) == len(present):
        return ids, [xp.ascontiguousarray(column, dtype=np.int32) for column in columns]
    index_by_id = xp.cumsum(present, dtype=np.int32) - 1
    return ids, [index_by_id[column] for column in columns]


def _factorize_sparse_integers(columns: list[DictionaryEncoded]) -> tuple[np.ndarray, list[Array]]:
    """Factorize integers whose range is too large for a direct lookup table."""
    xp = get_array_module(columns[0].codes)
    ids = xp.concatenate([column.values for column in columns]).astype(np.int64)
    ids.sort()
    ids = ids[mark_run_starts(ids)]
    indices = [xp.searchsorted(ids, c.values).astype(np.int32)[c.codes] for c in columns]
    return to_host(ids), indices


def _encode_array(column: Array) -> DictionaryEncoded:
    values, codes = get_array_module(column).unique(column, return_inverse=True)
    return DictionaryEncoded(to_host(values), codes)


def _compute_union(dictionaries: list[Any]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the sorted union of the id arrays, and each array's indices into it."""
    if all(isinstance(ids, pa.Array) and _is_string_type(ids.type) for ids in dictionaries):
        is_shared = all(ids is dictionaries[0] for ids in dictionaries)
        ids, indices = _compute_string_union(dictionaries[:1] if is_shared else dictionaries)
        return ids, indices * len(dictionaries) if is_shared else indices

    id_lists = [ids.tolist() for ids in dictionaries]
    union = set().union(*id_lists)
    # If one column was parsed as integers and another as strings, 7 and "7" are one node.
    if any(type(node_id) is int and str(node_id) in union for node_id in union):
        id_lists = [
            [str(node_id) if type(node_id) is int else node_id for node_id in ids]
            for ids in id_lists
        ]
        union = set().union(*id_lists)
    sorted_ids = sorted(union, key=_get_sort_key)
    index_by_id = {node_id: index for index, node_id in enumerate(sorted_ids)}
    return as_id_array(sorted_ids), [
        np.array([index_by_id[i] for i in ids], np.int32) for ids in id_lists
    ]


def _compute_string_union(dictionaries: list[pa.Array]) -> tuple[np.ndarray, list[np.ndarray]]:
    strings = pa.concat_arrays([ids.cast(pa.large_string()) for ids in dictionaries])
    order = _argsort_by_prefix(strings)
    order = order.take(pc.sort_indices(strings.take(order)))
    sorted_strings = strings.take(order)
    run_starts = np.ones(len(strings), dtype=bool)
    run_starts[1:] = arrow.to_numpy(pc.not_equal(sorted_strings[1:], sorted_strings[:-1]))
    indices = np.empty(len(strings), dtype=np.int32)
    indices[arrow.to_numpy(order)] = np.cumsum(run_starts) - 1
    ids = np.array(sorted_strings.filter(arrow.from_numpy(run_starts)).to_pylist(), dtype=object)
    if not pc.all(pc.string_is_ascii(strings), min_count=0).as_py():
        ids, merged_indices = _merge_unicode_equivalents(ids)
        indices = merged_indices[indices]
    return ids, np.split(indices, np.cumsum([len(dictionary) for dictionary in dictionaries])[:-1])


def _argsort_by_prefix(strings: pa.Array) -> pa.Array:
    """Argsort by the 8 bytes after the common prefix; Arrow then sorts three times as fast."""
    min_string, max_string = (
        (bound.as_py() or "").encode() for bound in pc.min_max(strings).values()
    )
    prefix_length = sum(takewhile(bool, map(eq, min_string, max_string)))
    words, offsets = arrow.to_words(strings)
    excess_bits = 8 * np.maximum(8 + prefix_length - np.diff(offsets), 0).astype(np.uint64)
    return arrow.from_numpy(
        np.argsort((words[offsets[:-1] + prefix_length] << excess_bits >> excess_bits).byteswap())
    )


def _merge_unicode_equivalents(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge sorted ids with equal NFC forms; return `ids` unchanged if there are none."""
    normalized = [unicodedata.normalize("NFC", node_id) for node_id in ids]
    if len(set(normalized)) == len(ids):
        return ids, np.arange(len(ids), dtype=np.int32)
    merged, indices = np.unique(np.array(normalized, dtype=object), return_inverse=True)
    return merged, indices.astype(np.int32)


def _is_string_type(data_type: pa.DataType) -> bool:
    return data_type in (pa.string(), pa.large_string(), pa.string_view())


def _get_sort_key(node_id: Any) -> tuple[int, Any]:
    """Order numbers, then strings, then tuples, then other objects by their `repr`."""
    if isinstance(node_id, Real):
        return 0, node_id
    if isinstance(node_id, tuple):
        return 2, tuple(map(_get_sort_key, node_id))
    return (1, node_id) if isinstance(node_id, str) else (3, repr(node_id))
