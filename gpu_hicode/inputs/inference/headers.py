"""Classification of a table's first lines as titles, header or data.

Misreading an edge as a header loses that edge, and misreading a header as an edge adds two nodes.
An ambiguous row therefore raises an error that asks for the `header` option.
"""

import re
from typing import Literal

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.inference import cells, names
from gpu_hicode.inputs.inference.lines import MAX_TITLE_ROWS, LineSample
from gpu_hicode.inputs.inference.separators import WHITESPACE, is_comment_or_blank, split_cells
from gpu_hicode.utils.formatting import format_option, format_values


def find_edge_header(
    lines: LineSample, leading_rows: list[int], header: bool | None
) -> tuple[int | None, int]:
    """Return the header's line index among `leading_rows` or None, and the first data line's."""
    multi_cell_rows = [
        row for row in leading_rows if lines.count_non_empty(row) > 1
    ] or leading_rows
    header_row, first_data_row = (
        None,
        multi_cell_rows[-1] + 1 if multi_cell_rows else lines.n_head_lines,
    )
    ambiguous_rows: list[int] = []
    for row in multi_cell_rows:
        row_type = _classify_row(lines, row)
        if row_type == "header" and header is not False:
            return row, row + 1
        if row_type == "data":
            first_data_row = row
            break
        if _is_title(lines, row):
            continue
        if row_type == "text" and header is not False:
            header_row, ambiguous_rows = row, []
        else:
            ambiguous_rows.append(row)
    first_data_row = min([*ambiguous_rows, first_data_row])
    if header_row is not None or header is False:
        return header_row, first_data_row
    if header and first_data_row < lines.n_head_lines:
        return first_data_row, first_data_row + 1
    if ambiguous_rows:
        raise InputError(
            f"the first row ({format_values(lines.cells[first_data_row], 6)}) may be a header or "
            f"an edge; give {format_option(header=True)} or {format_option(header=False)}"
        )
    return None, first_data_row


def find_node_header(lines: LineSample) -> tuple[int | None, int]:
    """Return a node table's header line (None if its first row is data) and first data line."""
    leading_rows = [
        row for row in lines.get_leading_rows() if lines.count_non_empty(row) >= min(lines.width, 2)
    ] or lines.get_leading_rows()
    if (header_row := find_commented_header(lines, leading_rows[0])) is not None:
        return header_row, leading_rows[0]
    for row in leading_rows:
        if _is_node_data_row(lines, row):
            break
        if any(map(names.is_node_id_name, get_header_cells(lines, row))):
            return row, row + 1
    return (
        (None, leading_rows[0])
        if _is_node_data_row(lines, leading_rows[0])
        else (leading_rows[0], leading_rows[0] + 1)
    )


def find_commented_header(lines: LineSample, first_data_row: int) -> int | None:
    """Return the index of the last comment before `first_data_row` if it names the columns."""
    preceding_rows = [
        row
        for row in range(min(first_data_row, lines.n_head_lines))
        if re.search(r"\w", lines.lines[row])
    ]
    if not preceding_rows or not is_comment_or_blank(lines.lines[preceding_rows[-1]]):
        return None
    row_cells = get_header_cells(lines, preceding_rows[-1])
    if len(row_cells) != lines.width or any(map(cells.is_number_or_date, row_cells)):
        return None
    has_known_names = all(map(names.is_known_name, row_cells)) or names.is_node_id_name(
        row_cells[0]
    )
    has_known_names |= lines.separator != WHITESPACE and any(map(names.is_known_name, row_cells))
    return preceding_rows[-1] if has_known_names or names.find_endpoint_columns(row_cells) else None


def get_header_cells(lines: LineSample, row: int) -> list[str]:
    """Return the cells of `row` without a comment prefix. A single "#" may be a column name."""
    line = lines.lines[row].lstrip()
    if not line or not is_comment_or_blank(line):
        return lines.cells[row]
    if len(lines.cells[row]) == lines.width and lines.cells[row][0] == "#":
        return lines.cells[row]
    return split_cells(line.lstrip("#% \t"), lines.separator)


def _is_title(lines: LineSample, row: int) -> bool:
    """Return whether `row` is a title: its width differs, or it is the only "#"-prefixed line."""
    width = len(lines.cells[row])
    if is_comment_or_blank(lines.lines[row]):
        n_prefixed_cells = sum(
            cell[:1] in ("#", "%") for other_row in lines.rows for cell in lines.cells[other_row]
        )
        return width != lines.width or (lines.separator == WHITESPACE and n_prefixed_cells == 1)
    return width < lines.width - 1 or (lines.separator == WHITESPACE and width > lines.width)


def _classify_row(lines: LineSample, row: int) -> Literal["header", "text", "data", "ambiguous"]:
    """Classify `row`: a "header" has known names; "text" only differs from the later rows."""
    row_cells = get_header_cells(lines, row)
    later_rows = [r for r in lines.rows if r > row and lines.cells[r] != lines.cells[row]]
    columns = lines.get_columns(
        later_rows[min(len(later_rows) // 2, MAX_TITLE_ROWS) :], len(row_cells)
    )
    pairs = [(cell, column) for cell, column in zip(row_cells, columns, strict=True) if cell]
    fits_width = lines.separator != WHITESPACE or len(row_cells) <= lines.width
    if (fits_width and has_endpoint_names(row_cells)) or _is_default_pandas_header(
        row_cells, columns
    ):
        return "header"
    if row == 0 and _may_be_pandas_header(lines, columns):
        return "ambiguous"

    numeric_column_cells = [cell for cell, column in pairs if cells.are_numbers_or_dates(column)]
    n_numeric = sum(
        cells.is_number_or_date(cell) or cells.is_missing(cell) for cell in numeric_column_cells
    )
    if 2 * n_numeric > len(numeric_column_cells) or all(map(cells.is_number, row_cells[:2])):
        return "data"
    if fits_width and any(map(names.is_known_name, numeric_column_cells)):
        return "header"
    if lines.has_recurring_id(row):
        return "data"
    if numeric_column_cells:
        return "text"
    has_name_pair = fits_width and names.find_endpoint_columns(row_cells) is not None
    if all(_matches_column_pattern(cell, column) for cell, column in pairs[:2]):
        return (
            "ambiguous"
            if has_name_pair and len(later_rows) > 1 and row_cells[0].lower() != "a"
            else "data"
        )
    if (has_name_pair and (later_rows or len(row_cells[0]) > 1)) or (
        fits_width and all(map(names.is_known_name, row_cells))
    ):
        return "header"
    if not later_rows:
        return "data" if len(row_cells) < 4 or any(map(cells.is_number, row_cells)) else "text"
    ids_have_digits = all(re.search(r"\d", cell) for column in columns[:2] for cell in column)
    return (
        "text"
        if ids_have_digits and not any(_matches_column_pattern(*pair) for pair in pairs[:2])
        else "ambiguous"
    )


def has_endpoint_names(row_cells: list[str]) -> bool:
    """Return whether two cells are names such as "source" and "target"; "node1" may be an id."""
    endpoints = names.find_endpoint_columns(row_cells)
    if endpoints is None or any(map(cells.is_number_or_date, row_cells)):
        return False
    are_words = all(
        len(word) > 1 and word.isalpha()
        for column in endpoints
        for word in names.split_words(row_cells[column])
    )
    return are_words and all(names.is_known_name(row_cells[column]) for column in endpoints)


def _is_default_pandas_header(row_cells: list[str], columns: list[list[str]]) -> bool:
    """Return whether the row is the 0, 1, 2 that pandas writes for unnamed columns."""
    has_index = not row_cells[0]
    is_range = row_cells[has_index:] == [
        str(number) for number in range(len(row_cells) - has_index)
    ]
    if not is_range or has_index or not columns[0]:
        return is_range and has_index
    has_only_decimals = len(columns[-1]) > 20 and all("." in cell for cell in columns[-1])
    return has_only_decimals or not any(map(cells.is_number_or_date, columns[0]))


def _may_be_pandas_header(lines: LineSample, columns: list[list[str]]) -> bool:
    """Return whether the first line is 0, 1 above integer ids, and is implausible as an edge."""
    later_rows = [lines.cells[row] for row in lines.rows[1:]]
    ids = [cell for row_cells in later_rows for cell in row_cells[:2]]
    if (
        lines.cells[0] != [str(number) for number in range(len(columns))]
        or not ids
        or not all(re.fullmatch(r"-?[0-9]{1,19}", node_id) for node_id in ids)
    ):
        return False
    if len(columns) > 2 and len(later_rows) > 2 and all("." in row[-1] for row in later_rows):
        return True
    # An edge list that starts with the edge 0, 1 is ordered, so its next ids are also small.
    is_ordered = 0 <= min(map(int, ids[:2])) <= 2
    if not lines.has_recurring_id(0):
        return not is_ordered or len(set(ids)) < len(ids)
    return not is_ordered and len(later_rows) > MAX_TITLE_ROWS


def _matches_column_pattern(cell: str, column: list[str]) -> bool:
    """Return whether `cell` has the pattern of a cell in `column`: "P1" and "P20", "a" and "b"."""

    def get_pattern(text: str) -> str | None:
        if re.search(r"\d", text):
            return re.sub(r"[A-Z]+", "A", re.sub(r"\d+", "9", text))
        return "letter" if len(text) == 1 else None

    return get_pattern(cell) is not None and get_pattern(cell) in map(get_pattern, column)


def _is_node_data_row(lines: LineSample, row: int) -> bool:
    row_cells = lines.cells[row]
    columns = lines.get_columns(
        [other_row for other_row in lines.rows if other_row > row], len(row_cells)
    )
    if not row_cells[0] or (
        names.is_node_id_name(row_cells[0])
        and not _matches_column_pattern(row_cells[0], columns[0])
    ):
        return False
    if cells.is_number_or_date(row_cells[0]) or _matches_column_pattern(row_cells[0], columns[0]):
        return True
    if len(row_cells) == 1:
        return not lines.has_numeric_ids and not names.is_known_name(row_cells[0])
    has_repeated_value = any(
        cell in column for cell, column in zip(row_cells, columns, strict=True) if cell
    )
    return not lines.has_numeric_ids and (
        has_repeated_value or any(map(cells.is_number_or_date, row_cells))
    )
