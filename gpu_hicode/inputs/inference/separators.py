"""Inference of a text table's separator, and splitting of lines into cells."""

import csv
import re
from collections import Counter

from gpu_hicode.inputs.inference.cells import is_number

WHITESPACE = " "
"""The separator that stands for any run of spaces and tabs."""

_SEPARATORS = ("\t", ";", "|", ",")


def is_comment_or_blank(line: str) -> bool:
    """Return whether `line` is blank or starts with a comment prefix."""
    return line.lstrip()[:1] in ("", "#", "%")


def split_cells(line: str, separator: str) -> list[str]:
    """Split `line` at `separator` into trimmed cells."""
    if '"' not in line:
        cells = (
            re.split("[ \t]+", line.strip()) if separator == WHITESPACE else line.split(separator)
        )
        return [cell.strip() for cell in cells]
    if separator == WHITESPACE:
        line = line.strip().replace("\t", " ")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A cell exceeds csv's field size limit, so it is not an id or a name.
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def infer_separator(lines: list[str]) -> str:
    """Return the separator that occurs consistently in `lines`, ignoring leading titles."""
    rows = [line for line in lines if not is_comment_or_blank(line)]
    if len(rows) < 2 or 4 * len(rows) < len(lines):  # The ids may be hashtags.
        rows += [line for line in lines if re.match(r"#\w\S*[,;\t ]\S+$", line)]
    rows = [re.sub(r'"[^"]*"', "q", row).strip(" ") for row in rows]
    candidates = [separator for separator in _SEPARATORS if _occurs_consistently(rows, separator)]
    last_rows = rows[len(rows) // 2 :]
    if "," in candidates and any(
        _has_only_decimal_commas(last_rows, s) for s in (*candidates, WHITESPACE) if s != ","
    ):
        candidates.remove(",")
    if "\t" in candidates and _has_mixed_whitespace_numbers(rows):
        return WHITESPACE
    return max(
        candidates,
        key=lambda separator: _count_consistent_rows(rows, separator),
        default=WHITESPACE,
    )


def _occurs_consistently(rows: list[str], separator: str) -> bool:
    has_separator = [separator in (row.strip() if separator == "\t" else row) for row in rows]
    if not any(has_separator):
        return False
    from_first_match = has_separator[has_separator.index(True) :]
    n_matches = sum(from_first_match)
    if n_matches < min(0.8 * len(from_first_match), max(len(from_first_match) - 1, 2)):
        return False
    short_table_under_titles = n_matches > 1 and from_first_match[-1]
    return 2 * n_matches >= len(rows) or short_table_under_titles


def _count_consistent_rows(rows: list[str], separator: str) -> int:
    """Return how many rows have the most common number of separators."""
    return max(Counter(row.count(separator) for row in rows if separator in row).values())


def _has_only_decimal_commas(rows: list[str], separator: str) -> bool:
    """Return whether every comma is a decimal mark when `rows` are split at `separator`."""
    min_cells = 3 if separator == WHITESPACE else 2
    return all(
        len(cells := split_cells(row, separator)) >= min_cells
        and all(re.fullmatch(r"-?[\d.]+,\d+(e[-+]?\d+)?", c, re.I) for c in cells if "," in c)
        for row in rows
    )


def _has_mixed_whitespace_numbers(rows: list[str]) -> bool:
    """Return whether `rows` contain only numbers, separated by a mixture of tabs and spaces."""
    if not all(is_number(cell) for row in rows[1:] or rows for cell in row.split()):
        return False
    if len({len(row.split()) for row in rows[1:]}) > 1:
        return False  # The rows have empty cells, or spaces as thousands separators.
    return any(len(row.split()) != len(row.split("\t")) for row in rows[1:] or rows) and (
        len(rows[0].split()) == len(rows[-1].split()) or is_number(rows[0].strip())
    )
