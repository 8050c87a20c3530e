"""Reader of text tables with one row and one column per node."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.ids import as_id_array, check_unique, concatenate_ids, get_indexer
from gpu_hicode.inputs.inference.adjacency import MatrixLayout
from gpu_hicode.inputs.inference.lines import LineSample
from gpu_hicode.inputs.inference.names import normalize_matrix_label
from gpu_hicode.inputs.matrices import convert_coo_entries
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers import values
from gpu_hicode.inputs.readers.csv_parser import clean_body, read_columns
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_option, format_values


def read_adjacency(lines: LineSample, layout: MatrixLayout, options: ReadOptions) -> EdgeTable:
    """Read the adjacency matrix that `layout` locates in `lines`."""
    first_row, has_header, has_row_labels = layout
    labels = lines.cells[first_row][has_row_labels and len(lines.cells[first_row]) >= lines.width :]
    while len(labels) > 1 and not labels[-1]:
        labels = labels[:-1]
    width = len(labels) + has_row_labels
    text, start = clean_body(lines, lines.line_offsets[first_row + has_header])
    columns = read_columns(lines, text, start, max(width, lines.width), range(width))
    if has_row_labels:
        has_label = arrow.from_numpy(~values.mark_blank(columns[0]))
        columns = [column.filter(has_label) for column in columns]
    entries = pa.chunked_array(
        [chunk for column in columns[has_row_labels:] for chunk in column.chunks], pa.string()
    )
    numbers = values.parse_floats(
        entries, "the matrix", options.decimal, prefer_decimal_comma=lines.separator == ";"
    )
    matrix = numbers.reshape(len(labels), len(columns[0])).T
    source, target = np.nonzero((matrix != 0) & ~np.isnan(matrix))  # An empty cell is NaN.
    weight, nodes = matrix[source, target], None
    if has_row_labels:
        nodes, column_indices = _align_labels(
            [label.strip() for label in columns[0].to_pylist()], labels, options
        )
        target = column_indices[target]
    elif has_header and not options.bipartite:
        nodes = check_unique(values.parse_id_list(labels))
    table = convert_coo_entries(matrix.shape, (source, target), weight, options.bipartite)
    table = table if nodes is None else replace(table, nodes=nodes, has_default_ids=False)
    return replace(table, reading={"format": "adjacency", "separator": lines.separator})


def _align_labels(
    row_labels: list[str], column_labels: list[str], options: ReadOptions
) -> tuple[np.ndarray, np.ndarray]:
    """Return a labelled matrix's node ids, and each column's index in its side of the graph."""
    row_ids, column_ids = (
        check_unique(values.parse_id_list(labels)) for labels in (row_labels, column_labels)
    )
    if options.bipartite:
        return concatenate_ids(row_ids, column_ids), np.arange(len(column_labels))
    if set(row_labels) == set(column_labels):
        return row_ids, get_indexer(column_ids, row_ids)
    row_keys, column_keys = (
        [normalize_matrix_label(label) for label in labels]
        for labels in (row_labels, column_labels)
    )
    is_square = len(row_keys) == len(column_keys)
    if row_keys != column_keys and sorted(set(row_keys)) == sorted(column_keys) and is_square:
        return row_ids, get_indexer(as_id_array(column_keys), as_id_array(row_keys))
    if row_keys == column_keys or (is_square and options.bipartite is False):
        return row_ids, np.arange(len(column_labels))
    unmatched = sorted(set(row_labels) ^ set(column_labels))
    by_position = f", or {format_option(bipartite=False)} if column i is the node of row i"
    raise InputError(
        f"it is a matrix with the labels {format_values(unmatched, 4)} on one axis only; use "
        f"the same labels, or give {format_option(bipartite=True)} if rows and columns are "
        f"different node types{by_position if is_square else ''}"
    )
