"""Parsing of a text table's data rows into string columns, with Arrow's CSV reader."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gpu_hicode.core.limits import MAX_LINE_BYTES
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.inference.lines import (
    LineSample,
    get_comment_pattern,
    make_line_length_error,
)
from gpu_hicode.inputs.inference.separators import WHITESPACE, is_comment_or_blank, split_cells
from gpu_hicode.inputs.sources import translate_parse_errors
from gpu_hicode.utils.formatting import format_count, format_value


class LongRowError(InputError):
    """The row `line` has more cells than the table has columns."""

    line: str


def clean_body(lines: LineSample, start: int, header: str | None = None) -> tuple[bytes, int]:
    """Return the text without comments, repeated headers and padding, and its data offset.

    Each substitution runs only if a fast search finds its marker, so a clean file is never copied.
    """
    text = lines.text

    def replace_if_present(marker: bytes, pattern: bytes, replacement: bytes = b"") -> None:
        nonlocal text, start
        if text.find(marker, max(start - 1, 0)) >= 0:
            text, start = re.sub(pattern, replacement, b"\n" + text[start:]), 0

    comment_pattern = (
        rb"\n[ \t]*"
        + get_comment_pattern(has_numeric_ids=lines.has_numeric_ids).encode()
        + rb"[^\n]*"
    )
    for prefix in (b"#", b"%"):
        replace_if_present(prefix, comment_pattern)
    if header is not None:  # Concatenated files repeat the header.
        line = header.encode()
        # A one-byte search is many times faster, and a numeric table contains no letters.
        if text.find(line[-1:], start) >= 0:
            replace_if_present(b"\n" + line + b"\n", rb"\n" + re.escape(line) + rb"(?=\n)")
    if lines.separator == WHITESPACE:
        replace_if_present(b"#", rb"[ \t]#[ \t][^\n]*")
        if text.find(b"\t", start) < 0 and not _has_whitespace_runs(text, start):
            return text, start
        parts = (b"\n" + text[start:]).split(b'"')
        parts[::2] = map(_collapse_whitespace, parts[::2])
        return b'"'.join(parts), 0
    if any(' "' in line for line in lines.lines):
        separator = lines.separator.encode()
        replace_if_present(b' "', b"(" + re.escape(separator) + rb') +"(?=[^\n"]+")', rb'\1"')
    return text, start


def _has_whitespace_runs(text: bytes, start: int) -> bool:
    is_whitespace = np.frombuffer(text, dtype=np.uint8)[start:] <= ord(" ")
    return text[start : start + 1] == b" " or bool((is_whitespace[1:] & is_whitespace[:-1]).any())


def _collapse_whitespace(text: bytes) -> bytes:
    text = text.replace(b"\t", b" ")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b" \n", b"\n").replace(b"\n ", b"\n")


def read_columns(
    lines: LineSample, text: bytes, start: int, width: int, column_indices: Sequence[int]
) -> list[pa.ChunkedArray]:
    """Parse `column_indices` of a cleaned `width`-column text, padding short rows with ""."""
    return [
        fill_nulls(column, "")
        for column in read_nullable_columns(lines, text, start, width, column_indices)
    ]


def read_nullable_columns(
    lines: LineSample, text: bytes, start: int, width: int, column_indices: Sequence[int]
) -> list[pa.ChunkedArray]:
    """Parse as `read_columns` does, padding short rows with nulls. Irregular rows come last."""
    separator, quoted = lines.separator, text.find(b'"', start) >= 0
    expected_width = min(max(lines.width, max(column_indices) + 1), width)
    body = pa.py_buffer(text)[start:] if start < len(text) else pa.py_buffer(b"\n")
    with translate_parse_errors("a table", "check its quotation marks and line endings"):
        table, irregular_rows = _parse_csv(
            body, separator, expected_width, column_indices, quoted=quoted
        )
    if quoted and table.num_rows + len(irregular_rows) < text.count(b"\n", start):
        _check_multiline_cells(text, start, separator, lines.width)
    rows = [
        _split_and_pad(line, separator, width)
        for line in irregular_rows
        if not _is_skippable(line, separator)
    ]
    if not rows:
        return table.columns
    extra_chunks = [
        _to_nullable_strings([row[column] for row in rows]) for column in column_indices
    ]
    return [
        pa.chunked_array([*column.chunks, extra_chunk])
        for column, extra_chunk in zip(table, extra_chunks, strict=True)
    ]


def fill_nulls(column: pa.ChunkedArray, value: str) -> pa.ChunkedArray:
    """Replace the nulls in `column` with `value`, without the import of pandas in `pa.scalar`."""
    return pc.coalesce(column, arrow.from_strings([value])[0]) if column.null_count else column


def _to_nullable_strings(cells: list[str | None]) -> pa.Array:
    strings = arrow.from_strings(cell or "" for cell in cells)
    is_null = arrow.from_numpy(np.array([cell is None for cell in cells]))
    return pc.if_else(is_null, pa.nulls(len(cells), strings.type), strings)


def _parse_csv(
    body: pa.Buffer, separator: str, width: int, column_indices: Sequence[int], *, quoted: bool
) -> tuple[pa.Table, list[str]]:
    """Return the rows with exactly `width` cells as a table, and the other rows as strings."""
    irregular_rows: list[str] = []

    def collect_invalid_row(row: csv.InvalidRow) -> str:
        irregular_rows.append(row.text)
        return "skip"

    names = [str(column) for column in column_indices]
    read_options = csv.ReadOptions(
        column_names=[str(column) for column in range(width)],
        block_size=MAX_LINE_BYTES,
        use_threads=len(body) > MAX_LINE_BYTES,
    )
    parse_options = csv.ParseOptions(
        delimiter=separator, newlines_in_values=quoted, invalid_row_handler=collect_invalid_row
    )
    convert_options = csv.ConvertOptions(
        check_utf8=False, column_types=dict.fromkeys(names, pa.string()), include_columns=names
    )
    try:
        return csv.read_csv(body, read_options, parse_options, convert_options), irregular_rows
    except pa.ArrowInvalid as error:
        raise make_line_length_error() if "straddl" in str(error) else error from None


def _is_skippable(line: str, separator: str) -> bool:
    """Return whether an irregular line is blank or a comment; "#tag,bob" is a short data row."""
    return is_comment_or_blank(line) and (separator == WHITESPACE or separator not in line.strip())


def _split_and_pad(line: str, separator: str, width: int) -> list[str | None]:
    cells = split_cells(line, separator)
    if any(cells[width:]):
        error = LongRowError(
            f"the row {format_value(line)} has {format_count(len(cells), 'cell')} where the table "
            f"has {format_count(width, 'column')}; give every row the same columns, and put "
            "quotation marks around any cell that contains the separator"
        )
        error.line = line
        raise error
    return [*cells, *[None] * (width - len(cells))]


def _check_multiline_cells(text: bytes, start: int, separator: str, width: int) -> None:
    """Raise if a quotation mark absorbs later rows: it is never closed, or it spans whole rows."""
    delimiter = separator.encode()
    boundary = re.escape(delimiter) + rb"\n"
    quoted_cell = re.compile(rb'"(?<![^' + boundary + rb']")(?:[^"]++|"")*+("?)(?=(.?))', re.S)
    for cell in quoted_cell.finditer(text, start):
        if b"\n" not in cell[0]:
            continue
        opening = format_value(cell[0].partition(b"\n")[0].decode())
        if not cell[1] or cell[2] not in (delimiter, b"\n", b" "):
            raise InputError(f"the quotation mark in {opening} is never closed; close it")
        line_start = text.rfind(b"\n", 0, cell.start()) + 1
        spanned_lines = text[line_start : text.find(b"\n", cell.end())].split(b"\n")
        if width > 1 and all(line.count(delimiter) == width - 1 for line in spanned_lines if line):
            raise InputError(
                f"the quotation mark in {opening} is closed only in a later row, which makes "
                f"{format_count(len(spanned_lines), 'row')} one; remove both quotation marks"
            )
