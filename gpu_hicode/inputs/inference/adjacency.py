"""Detection of text tables that are adjacency matrices rather than edge lists."""

from typing import NamedTuple

from gpu_hicode.inputs.inference import cells, names
from gpu_hicode.inputs.inference.lines import LineSample
from gpu_hicode.inputs.options import ReadOptions

# An all-numeric edge list rarely has more columns than this.
_MAX_EDGE_LIST_WIDTH = 4


class MatrixLayout(NamedTuple):
    """The line index at which a matrix starts, including its header, and which labels it has."""

    first_row: int
    has_header: bool
    has_row_labels: bool


def infer_matrix_layout(lines: LineSample, options: ReadOptions) -> MatrixLayout | None:
    """Return the layout of the adjacency matrix in `lines`, or None if it is an edge list."""
    is_forced = options.format == "adjacency"
    has_endpoint_options = options.source is not None or options.target is not None
    leading_rows = [row for row in lines.get_leading_rows() if lines.count_non_empty(row) > 1]
    if not leading_rows or (not is_forced and (options.format == "edges" or has_endpoint_options)):
        return None
    for row in leading_rows[:5]:
        if _has_matching_row_labels(lines, row):
            return MatrixLayout(row, has_header=True, has_row_labels=True)
    first_row = leading_rows[0]
    first_cells = lines.cells[first_row]
    has_header = not first_cells[0] or not cells.are_numbers(first_cells)
    data_rows = [row for row in lines.rows if row >= first_row + has_header]
    if _is_square(lines, data_rows, has_header):
        return MatrixLayout(first_row, has_header, has_row_labels=False)
    if is_forced or (has_header and _is_biadjacency(lines, first_cells, data_rows)):
        has_row_labels = has_header and (not first_cells[0] or not lines.has_numeric_ids)
        return MatrixLayout(first_row, has_header, has_row_labels)
    return None


def _has_matching_row_labels(lines: LineSample, row: int) -> bool:
    """Return whether column 0 repeats the labels in `row`: all, or most for a wide table."""
    header_cells = lines.cells[row]
    labels = {cell for cell in header_cells[len(header_cells) >= lines.width :] if cell}
    row_labels = [lines.cells[other_row][0] for other_row in lines.rows if other_row > row]
    # An unlabelled symmetric matrix also repeats its first row, but has a numeric corner cell.
    has_corner_cell = len(header_cells) < lines.width or not cells.is_number(header_cells[0])
    if (
        not has_corner_cell
        or len(labels) < 2
        or not row_labels
        or len(set(row_labels)) < len(row_labels)
    ):
        return False
    labels = set(map(names.normalize_matrix_label, labels))
    row_labels = list(map(names.normalize_matrix_label, row_labels))
    if len(labels) > _MAX_EDGE_LIST_WIDTH:
        return 2 * len(labels.intersection(row_labels)) > max(len(row_labels), _MAX_EDGE_LIST_WIDTH)
    entries = [
        cell for other_row in lines.rows if other_row > row for cell in lines.cells[other_row][1:]
    ]
    return labels == set(row_labels) and cells.are_numbers_or_dates(entries)


def _is_biadjacency(lines: LineSample, labels: list[str], rows: list[int]) -> bool:
    """Return whether the labelled `rows` contain only 0 and 1, which rules out an edge list."""
    entries = {cell for row in rows for cell in lines.cells[row][1:]}
    is_wide = len(labels) > _MAX_EDGE_LIST_WIDTH or (
        len(labels) > 2 and not labels[0] and not lines.has_numeric_ids
    )
    return is_wide and len(rows) > 1 and entries <= {"", "0", "1", "0.0", "1.0"}


def _is_square(lines: LineSample, data_rows: list[int], has_header: bool) -> bool:
    size, rows = lines.width, [lines.cells[row] for row in data_rows]
    if size < 3 or not rows or data_rows[0] >= lines.n_head_lines or not cells.are_numbers(rows[0]):
        return False
    if size > _MAX_EDGE_LIST_WIDTH**2:
        return lines.count_lines_from(data_rows[0]) == size
    if len(rows) != size or any(len(row) != size for row in rows):
        return False
    symmetric = rows == [list(column) for column in zip(*rows, strict=True)]
    has_zero_diagonal = all(row[i].strip("0.,e+") == "" for i, row in enumerate(rows))
    return (symmetric and has_zero_diagonal) or (
        size > _MAX_EDGE_LIST_WIDTH and (has_zero_diagonal or (symmetric and not has_header))
    )
