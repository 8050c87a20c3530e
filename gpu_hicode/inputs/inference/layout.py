"""Inference of where the table in a text file starts, and of its column labels."""

import re
from dataclasses import dataclass
from typing import Any

from gpu_hicode.inputs.inference import cells
from gpu_hicode.inputs.inference.headers import (
    find_commented_header,
    find_edge_header,
    find_node_header,
    get_header_cells,
)
from gpu_hicode.inputs.inference.lines import LineSample
from gpu_hicode.inputs.inference.sample import TableSample
from gpu_hicode.inputs.inference.separators import WHITESPACE


@dataclass(frozen=True, kw_only=True)
class TableLayout:
    """The layout of a text table.

    Attributes
    ----------
    separator
        One character; `WHITESPACE` for any run of spaces and tabs.
    start
        The byte offset of the first data row.
    preamble
        The titles and comments before the header or the data.
    header
        The header line, or None.
    sample
        The column labels and the cells of the sampled rows.
    n_declared_nodes
        The node count, if a size line before the table declares it.
    """

    separator: str
    start: int
    preamble: list[str]
    header: str | None
    sample: TableSample
    n_declared_nodes: int | None = None

    def get_read_metadata(self) -> dict[str, Any]:
        """Return the entries of `Graph.reading` that describe the layout."""
        has_header, n_skipped = self.header is not None, len(self.preamble)
        return {"separator": self.separator, "header": has_header, "skipped_lines": n_skipped}


def infer_edge_layout(lines: LineSample, header: bool | None) -> TableLayout:
    """Infer the layout of an edge list. Unless it is None, `header` overrides header detection."""
    leading_rows = lines.get_leading_rows()
    n_declared_nodes = None if header else _parse_size_line(lines, leading_rows[0])
    header_row, first_data_row = find_edge_header(
        lines, leading_rows[n_declared_nodes is not None :], header
    )
    if header_row is None and header is not False:
        header_row = find_commented_header(lines, first_data_row)
    return _build_layout(lines, header_row, first_data_row, n_declared_nodes)


def infer_node_layout(lines: LineSample) -> TableLayout:
    """Infer the layout of a node table."""
    return _build_layout(lines, *find_node_header(lines), n_declared_nodes=None)


def has_optional_weight(row_cells: list[str]) -> bool:
    """Return whether a row of a two-column edge list has a third cell that is a number."""
    return len(row_cells) == 3 and cells.is_number(row_cells[2])


def _build_layout(
    lines: LineSample, header_row: int | None, first_data_row: int, n_declared_nodes: int | None
) -> TableLayout:
    rows = [row for row in lines.rows if row >= first_data_row]
    labels = None
    if header_row is not None:
        rows = [row for row in rows if lines.cells[row] != lines.cells[header_row]]
        labels = _align_header_labels(lines, header_row, rows)
    header_row = header_row if labels else None
    width = len(labels) if labels else lines.width
    if not labels and width == 2 and any(has_optional_weight(lines.cells[row]) for row in rows):
        width = 3
    return TableLayout(
        separator=lines.separator,
        start=lines.line_offsets[min(first_data_row, lines.n_head_lines)],
        preamble=lines.lines[: first_data_row if header_row is None else header_row],
        header=None if header_row is None else lines.lines[header_row],
        sample=TableSample(labels or range(1, width + 1), lines.get_columns(rows, width)),
        n_declared_nodes=n_declared_nodes,
    )


def _parse_size_line(lines: LineSample, row: int) -> int | None:
    """Return the node count if `row` is "nodes", "nodes edges" or "nodes nodes edges"."""
    non_empty = [cell for cell in lines.cells[row] if cell]
    if not 0 < len(non_empty) <= 3 or not all(
        re.fullmatch(r"[0-9]{1,30}", cell) for cell in non_empty
    ):
        return None
    n_nodes, n_edges = int(non_empty[0]), int(non_empty[-1])
    later_rows = [lines.cells[other_row] for other_row in lines.rows if other_row > row]
    if not later_rows or not all(
        re.fullmatch(r"[0-9]{1,18}", c) for row_cells in later_rows for c in row_cells[:2]
    ):
        return None
    if len(non_empty) == 1:
        return n_nodes
    if (
        len(set(non_empty[:-1])) > 1
        or max(int(cell) for row_cells in later_rows for cell in row_cells[:2]) > n_nodes
    ):
        return None
    if len(non_empty) == 3 and lines.width == 2:
        return n_nodes
    is_not_edge = len(non_empty) != lines.width or (n_edges > n_nodes and len(later_rows) > 11)
    return n_nodes if is_not_edge and lines.count_lines_from(row + 1) == n_edges else None


def _align_header_labels(lines: LineSample, header_row: int, rows: list[int]) -> list[str] | None:
    """Return one label per column, or None if the header does not match the columns."""
    labels = get_header_cells(lines, header_row)
    if not rows or len(labels) == lines.width:
        return labels
    if len(labels) > lines.width:
        max_width = max(len(lines.cells[row]) for row in rows)
        return None if lines.separator == WHITESPACE and len(labels) > max_width else labels
    columns = lines.get_columns(rows, lines.width)
    if not any(map(any, columns[len(labels) :])):
        return labels + [""] * (lines.width - len(labels))
    if len(labels) + 1 == lines.width and len(set(columns[0])) == len(rows):
        quoted = lines.lines[rows[0]].startswith('"')
        if quoted or columns[0][:3] == ["1", "2", "3"][: len(rows)]:
            return ["", *labels]  # R writes no label for its row names.
    return labels
