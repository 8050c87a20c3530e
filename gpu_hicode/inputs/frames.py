"""Conversion of pandas frames to edge tables, and row samples for column inference."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpu_hicode.inputs.inference.columns import infer_column_roles
from gpu_hicode.inputs.inference.names import normalize_matrix_label
from gpu_hicode.inputs.inference.sample import TableSample
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.table import EdgeTable

SAMPLE_ROWS = 1000


def sample_row_indices(n_rows: int) -> np.ndarray:
    """Return up to `SAMPLE_ROWS` evenly spaced row indices."""
    return np.linspace(0, n_rows - 1, min(n_rows, SAMPLE_ROWS)).round().astype(np.int64)


def format_cell(value: Any) -> str:
    """Format `value` as a cell of a text file; a missing value becomes the empty string."""
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value)


def sample_frame(frame: Any) -> TableSample:
    """Return a sample of evenly spaced rows of a pandas frame."""
    rows = frame.iloc[sample_row_indices(len(frame))]
    columns = [column.to_numpy(dtype=object, na_value=None) for _, column in rows.items()]
    labels = [label if isinstance(label, int) else str(label) for label in frame.columns.tolist()]
    return TableSample(labels, [list(map(format_cell, column)) for column in columns])


def sample_arrow_table(table: Any) -> TableSample:
    """Return all rows of a small Arrow table as a sample."""
    columns = [list(map(format_cell, column.to_pylist())) for column in table.columns]
    return TableSample(table.column_names, columns)


def convert_frame(frame: Any, options: ReadOptions, *, declares_weights: bool = False) -> EdgeTable:
    """Convert a pandas edge list, or an adjacency matrix with equal row and column labels."""
    if frame.shape == (0, 0):
        return EdgeTable(source=[], target=[], reading={"format": "frame"})
    if options.format != "edges" and (matrix := _match_axis_labels(frame)) is not None:
        from gpu_hicode.inputs.matrices import convert_labelled_frame

        if (table := convert_labelled_frame(matrix, options)) is not None:
            return table
    if frame.index.nlevels > 1:
        frame = frame.reset_index(allow_duplicates=True)
    sample = replace(sample_frame(frame), declares_weights=declares_weights)
    roles = infer_column_roles(sample, options)
    columns = {role: frame.iloc[:, column] for role, column in roles.items()}
    if "weight" in columns:
        columns["weight"] = columns["weight"].to_numpy(na_value=np.nan)
    return EdgeTable(**columns, reading={"format": "frame", **sample.get_read_metadata(roles)})


def _match_axis_labels(frame: Any) -> Any:
    """Return `frame` with its row labels on both axes, or None if the axes label other things."""
    if len(frame) != frame.shape[1]:
        return None
    if set(frame.index) == set(frame.columns):
        return frame
    row_keys, column_keys = (list(map(normalize_matrix_label, axis)) for axis in frame.axes)
    is_small_edge_list = row_keys in (["0", "1"], ["0", "1", "2"])
    if row_keys != column_keys or is_small_edge_list:
        return None
    return frame.set_axis(frame.index, axis="columns")
