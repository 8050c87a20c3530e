"""Parsing of string columns as node ids and numbers."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_hicode.backends.arrays import get_array_module
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.ids import DictionaryEncoded, encode_arrow_column, encode_columns_jointly
from gpu_hicode.inputs.inference.cells import MISSING_VALUE_PATTERN, SPREADSHEET_ERROR_PATTERN
from gpu_hicode.utils.formatting import format_count, format_option, format_value

# Integral floats as written by pandas ("7.0"), R ("1e+05") and numpy.savetxt ("7.0e+00").
_INTEGRAL_FLOAT_PATTERN = r"^-?((0|[1-9]\d{0,14})(\.0)?|\d(\.\d+)?e\+(0\d|1[0-4]))$"
_MISSING_CELL_PATTERN = f"^({MISSING_VALUE_PATTERN}|{SPREADSHEET_ERROR_PATTERN})$"
_IGNORED_SYMBOLS = r"[\s\x{a0}\x{202f}'’$€£%]"  # noqa: RUF001


def parse_id_columns(columns: Sequence[Any]) -> list[Any]:
    """Parse as integers if every cell is a canonical one ("007" is not), else trimmed strings."""
    numbers = [parse_integers(column) for column in columns]
    if all(column is not None for column in numbers):
        return numbers
    return parse_encoded_ids(encode_columns_jointly(columns))


def parse_encoded_ids(encoded: Sequence[DictionaryEncoded]) -> list[Any]:
    """Apply `parse_id_columns` to dictionary-encoded columns, whose codes may be on a GPU."""
    is_shared = all(column.values is encoded[0].values for column in encoded)
    dictionaries = [column.values for column in (encoded[:1] if is_shared else encoded)]
    values = [pc.utf8_trim_whitespace(dictionary) for dictionary in dictionaries]
    numbers = [
        _parse_integral_floats(distinct_ids)
        if (parsed := parse_integers(distinct_ids)) is None
        else parsed
        for distinct_ids in values
    ]
    if all(distinct_ids is not None for distinct_ids in numbers):
        xp = get_array_module(encoded[0].codes)
        return [
            xp.asarray(distinct_ids)[column.codes]
            for column, distinct_ids in zip(encoded, cycle(numbers))
        ]
    _check_no_missing_ids(values)
    return [
        DictionaryEncoded(distinct_ids, column.codes)
        for column, distinct_ids in zip(encoded, cycle(values))
    ]


def _check_no_missing_ids(dictionaries: list[pa.Array]) -> None:
    """Raise on missing ids. "NA" is valid among strings; among integers it would form a hub."""
    ids = pa.chunked_array(dictionaries)
    missing = arrow.to_numpy(pc.starts_with(ids, "#"))
    if missing.any():
        missing = match_pattern(ids, f"^{SPREADSHEET_ERROR_PATTERN}$")
    if (
        not missing.any()
        and match_pattern(ids.slice(0, 64), rf"^(\d+|{MISSING_VALUE_PATTERN})$").all()
    ):
        numeric = match_pattern(ids, r"^(0|[1-9]\d*|)$")
        missing = ~numeric & match_pattern(ids, _MISSING_CELL_PATTERN)
        if not (numeric | missing).all() or not numeric.any():
            return
    if missing.any():
        raise InputError(
            f"an id is {format_value(ids[int(missing.argmax())].as_py())}, which marks a missing "
            "value; fill or remove those rows"
        )


def parse_id_list(strings: Sequence[str]) -> np.ndarray:
    """Parse `strings` as integer ids if all are canonical integers, else keep them as strings."""
    numbers = parse_integers(arrow.from_strings(strings))
    return np.array(strings, dtype=object) if numbers is None else numbers.astype(np.int64)


def mark_blank(column: Any) -> np.ndarray:
    """Return a mask of the cells that are empty or contain only whitespace."""
    return arrow.to_numpy(pc.binary_length(pc.utf8_trim_whitespace(column))) == 0


def has_blank_id(ids: Any) -> bool:
    """Return whether a column from `parse_id_columns` contains an empty id."""
    return isinstance(ids, DictionaryEncoded) and pc.min(pc.binary_length(ids.values)).as_py() == 0


def parse_integers(column: Any) -> np.ndarray | None:
    """Parse `column` as integers if each cell is in canonical form; otherwise return None."""
    int32_values = arrow.parse_numbers(column, np.int32, _are_canonical_integers)
    return (
        arrow.parse_numbers(column, np.int64, _are_canonical_integers)
        if int32_values is None
        else int32_values
    )


def _are_canonical_integers(chunk: pa.Array) -> bool:
    """Reject "007", "0x7" and "-07", which Arrow accepts but which differ from 7 and -7 as ids."""
    data, offsets = arrow.to_bytes(chunk)
    candidates = np.flatnonzero(data.take(offsets[:-1]) <= ord("0"))
    starts, lengths = offsets[candidates], offsets[candidates + 1] - offsets[candidates]
    return not ((lengths > 1) & (data[starts + (data[starts] == ord("-"))] == ord("0"))).any()


def _parse_integral_floats(values: pa.Array) -> np.ndarray | None:
    if not all(
        match_pattern(part, _INTEGRAL_FLOAT_PATTERN).all() for part in (values.slice(0, 1), values)
    ):
        return None
    numbers = arrow.to_numpy(values.cast(pa.float64()))
    return None if (numbers % 1).any() else numbers.astype(np.int64)


def parse_floats(
    column: Any, name: str, decimal: str | None, *, prefer_decimal_comma: bool = False
) -> np.ndarray:
    """Parse `column` as float64 with any decimal and thousands separator; NaN if missing.

    Parameters
    ----------
    column
        The cells, as strings.
    name
        The column's name in error messages.
    decimal
        The decimal mark, or None to infer it.
    prefer_decimal_comma
        Whether the file's locale may write one thousand as "1.000".
    """
    expects_decimal_point = decimal == "." or (decimal is None and not prefer_decimal_comma)
    if expects_decimal_point and (parsed := arrow.parse_numbers(column, np.float64)) is not None:
        return parsed
    values, codes = encode_arrow_column(column)
    stripped = pc.replace_substring(
        pc.replace_substring_regex(values, _IGNORED_SYMBOLS, ""), "\u2212", "-"
    )
    non_missing = ~match_pattern(stripped, _MISSING_CELL_PATTERN)
    cells = stripped.filter(arrow.from_numpy(non_missing))
    decimal_mark = decimal or _infer_decimal_mark(cells, name, prefer_decimal_comma)
    if not (valid := _mark_valid_numbers(cells, decimal_mark)).all():
        invalid = np.flatnonzero(non_missing)[~valid]
        raise InputError(
            f"{name} has {format_count(int(np.isin(codes, invalid).sum()), 'cell')} with no "
            f"number, such as {format_value(values[int(invalid[0])].as_py())} (the decimal mark "
            f"being {decimal_mark!r}); fix them, or ignore all weights with "
            f"{format_option(weight='none')}"
        )
    normalized = pc.replace_substring(
        pc.replace_substring(cells, _get_thousands_separator(decimal_mark), ""), decimal_mark, "."
    )
    parsed = np.full(len(values), np.nan)
    parsed[non_missing] = arrow.to_numpy(normalized.cast(pa.float64()))
    parsed[match_pattern(values, "%")] /= 100
    return parsed[codes]


def _infer_decimal_mark(cells: pa.Array, name: str, prefer_decimal_comma: bool) -> str:
    valid_with_point, valid_with_comma = (
        _mark_valid_numbers(cells, decimal_mark) for decimal_mark in ".,"
    )
    if not (valid_with_point.all() and valid_with_comma.all()):
        return "," if valid_with_comma.sum() > valid_with_point.sum() else "."
    ambiguous = cells.filter(
        arrow.from_numpy(match_pattern(cells, "[.,]" if prefer_decimal_comma else ","))
    )
    if len(ambiguous) == 0:
        return "."
    raise InputError(
        f"in {name}, {format_value(ambiguous[0].as_py())} may have a decimal mark or a thousands "
        f"separator; give {format_option(decimal='.')} or {format_option(decimal=',')}"
    )


def _mark_valid_numbers(cells: pa.Array, decimal_mark: str) -> np.ndarray:
    thousands = _get_thousands_separator(decimal_mark)
    integer_part = rf"(\d+|[1-9]\d{{0,2}}([{thousands}]\d{{2,3}})*[{thousands}]\d{{3}})"
    return match_pattern(
        cells,
        rf"^[-+]?(({integer_part}([{decimal_mark}]\d*)?|[{decimal_mark}]\d+)"
        r"(e[-+]?\d+)?|inf(inity)?)$",
    )


def _get_thousands_separator(decimal_mark: str) -> str:
    return "," if decimal_mark == "." else "."


def match_pattern(cells: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the cells that contain the regex `pattern`, ignoring case."""
    return arrow.to_numpy(pc.match_substring_regex(cells, pattern, ignore_case=True))
