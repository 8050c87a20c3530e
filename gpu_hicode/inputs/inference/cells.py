"""Predicates on a sample of a column's cells, given as strings."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

type Cells = Sequence[str]

MISSING_VALUE_PATTERN = r"na|n/a|null|none|nan|-|\?|"
"""The case-insensitive notations of a missing value."""
NULL_MARKERS = ("NULL", "null", "(null)", "None", "NaN", "nan", "N/A", "n/a", "<NA>", "\\N")
"""How programs write a missing string. "NA" is absent, since it is also a gene and a country."""
SPREADSHEET_ERROR_PATTERN = r"#(?:N/A|DIV/0!|REF!|VALUE!|NAME\?|NUM!)"

_NUMBER = re.compile(r"[-+−]?[$€£]?(\d[\d.,'\s]*|[.,]\d+)([eE][-+]?\d+)?\s?[%$€£]?")  # noqa: RUF001
_INTEGER = re.compile(r"-?\d{1,19}(\.0*)?")
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?:\d\d)([ T:].*)?")
# In a smaller sample, a pattern cannot be distinguished from chance.
_MIN_SAMPLE_ROWS = 12
# A column with more distinct values is not taken for view names.
_MAX_CATEGORIES = 64


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number in any locale's notation."""
    return bool(_NUMBER.fullmatch(cell)) and not _DATE.fullmatch(cell)


def is_number_or_date(cell: str) -> bool:
    """Return whether `cell` is a number or a date, and therefore not a column name."""
    return bool(_NUMBER.fullmatch(cell) or _DATE.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Return whether `cell` denotes a missing value."""
    return bool(re.fullmatch(MISSING_VALUE_PATTERN, cell, re.IGNORECASE))


def are_numbers_or_dates(cells: Cells) -> bool:
    """Return whether the non-missing cells are all numbers or dates, and at least one exists."""
    non_missing = [cell for cell in set(cells) if not is_missing(cell)]
    return bool(non_missing) and all(map(is_number_or_date, non_missing))


def are_numbers(cells: Cells) -> bool:
    """Return whether the non-empty cells are all numbers, and at least one exists."""
    return any(cells) and all(is_number(cell) for cell in set(cells) if cell)


def are_mostly_numbers(cells: Cells) -> bool:
    """Return whether at least half of the non-empty cells are numbers, to tolerate typos."""
    non_empty = [cell for cell in cells if cell]
    return bool(non_empty) and 2 * sum(map(is_number, non_empty)) >= len(non_empty)


def has_non_integers(cells: Cells) -> bool:
    """Return whether some number is not an integer, which rules out ids and views."""
    return any(is_number(cell) and not _INTEGER.fullmatch(cell) for cell in cells)


def are_dates(cells: Cells) -> bool:
    """Return whether the cells are dates or times of day."""
    return any(cells) and all(_DATE.fullmatch(cell) for cell in cells if cell)


def are_timestamps(cells: Cells) -> bool:
    """Return whether the cells are dates, or Unix times (1980 to 2100) in s, ms, us or ns."""
    if are_dates(cells):
        return True
    try:
        times = [float(cell) for cell in cells if cell and cell != "0"]
    except ValueError:
        return False
    return bool(times) and any(
        all(3.2e8 * unit < time < 4.1e9 * unit for time in times) for unit in (1, 1e3, 1e6, 1e9)
    )


def has_low_cardinality(cells: Cells) -> bool:
    """Return whether the cells have few enough distinct values to be view names."""
    return len(set(cells)) <= min(_MAX_CATEGORIES, len(cells) // 3) and not has_non_integers(cells)


def may_be_views(cells: Cells) -> bool:
    """Return whether the cells could be view names, even in a sample too small to suggest it."""
    return len(set(cells)) <= min(_MAX_CATEGORIES, len(cells) - 1) and not has_non_integers(cells)


def compute_jaccard(cells_a: Collection[str], cells_b: Collection[str]) -> float:
    """Return the Jaccard similarity of two columns' sets of distinct values."""
    return len(set(cells_a) & set(cells_b)) / max(len(set(cells_a) | set(cells_b)), 1)


def are_outer_columns_endpoints(column_1: Cells, column_2: Cells, column_3: Cells) -> bool:
    """Return whether columns 1 and 3 are the endpoints, and column 2 is an edge type."""
    outer_similarity, inner_similarity = (
        compute_jaccard(column_1, column_3),
        max(compute_jaccard(column_1, column_2), compute_jaccard(column_2, column_3)),
    )
    if are_numbers(column_2) and are_numbers(column_3):
        return (
            len(column_1) >= _MIN_SAMPLE_ROWS
            and has_low_cardinality(column_2)
            and outer_similarity > 0.3 + inner_similarity
        )
    return outer_similarity > inner_similarity == 0


def are_last_columns_endpoints(column_1: Cells, column_2: Cells, column_3: Cells) -> bool:
    """Return whether columns 2 and 3 are more likely the endpoints than columns 1 and 2."""
    if has_non_integers(column_3) or are_numbers(column_2) != are_numbers(column_3):
        return False
    if not are_numbers(column_2):
        return compute_jaccard(column_2, column_3) > compute_jaccard(column_1, column_2)
    if not are_numbers(column_1):
        return compute_jaccard(column_2, column_3) > 0.3
    if len(column_1) < _MIN_SAMPLE_ROWS:
        return False
    cardinalities = [len(set(column)) for column in (column_1, column_2, column_3)]
    if has_low_cardinality(column_1) and 2 * cardinalities[0] < min(cardinalities[1:]):
        return True
    return compute_jaccard(column_2, column_3) > 0.3 + compute_jaccard(column_1, column_2)


def infer_non_weight_meaning(cells: Cells, source: Cells) -> str | None:
    """Return what an unnamed integer column may contain instead of weights, or None."""
    if not all(_INTEGER.fullmatch(cell) for cell in cells):
        return None
    values = [int(cell.partition(".")[0]) for cell in cells]
    distinct = set(values)
    if len(distinct) > 1 and (
        all(1900 <= value <= 2100 for value in distinct)
        or all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", cell) for cell in cells)
    ):
        return "dates"
    is_ascending = all(a <= b for a, b in pairwise(values))
    # A weight of type float is written as "2.0", unlike the integer ids beside it.
    is_float = all("." in cell for cell in cells) and not all("." in cell for cell in source)
    if (
        1 < len(distinct) <= min(_MAX_CATEGORIES, len(values) // 2)
        and max(distinct) - min(distinct) < len(distinct)
        and min(distinct) in (0, 1)
        and (is_ascending or not is_float)
    ):
        return "view numbers"
    if len(values) < _MIN_SAMPLE_ROWS:
        return None
    is_nearly_unique = len(distinct) > max(0.95 * len(values), 200)
    return (
        "edge ids or times"
        if is_nearly_unique or (is_ascending and 4 * len(distinct) > len(values))
        else None
    )
