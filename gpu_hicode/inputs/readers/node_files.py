"""Readers of node tables: files with one row per node."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.ids import DictionaryEncoded, as_id_array
from gpu_hicode.inputs.inference import cells, names
from gpu_hicode.inputs.inference.layout import infer_node_layout
from gpu_hicode.inputs.inference.lines import LineSample
from gpu_hicode.inputs.inference.sample import TableSample
from gpu_hicode.inputs.inference.separators import WHITESPACE
from gpu_hicode.inputs.nodes import (
    find_id_column,
    find_matching_column,
    parse_attribute_columns,
    read_node_table,
)
from gpu_hicode.inputs.options import Column
from gpu_hicode.inputs.readers import values
from gpu_hicode.inputs.readers.csv_parser import clean_body, read_columns
from gpu_hicode.inputs.readers.directories import load_text_parts
from gpu_hicode.inputs.readers.parquet import open_dataset
from gpu_hicode.inputs.readers.registry import (
    PARQUET,
    WORKBOOK,
    detect_binary_format,
    is_parquet_path,
)
from gpu_hicode.inputs.readers.workbook import convert_sheet_to_csv
from gpu_hicode.inputs.sources import load_file, translate_parse_errors
from gpu_hicode.utils.formatting import format_value


def read_node_file(
    path: Any, node: Column, encoding: str | None, sheet: str | None, graph_ids: np.ndarray | None
) -> Any:
    """Read a node table as a pandas frame indexed by node id. See `read_node_table`."""
    if (text := load_text_parts(path, encoding)) is not None:
        return _read_text_nodes(LineSample(text), node, graph_ids)
    if is_parquet_path(path):
        return _read_parquet_nodes(path, node, graph_ids)
    file = load_file(path)
    file_format = detect_binary_format(file)
    if file_format is PARQUET:
        return _read_parquet_nodes(file.data, node, graph_ids)
    if file_format is WORKBOOK:
        text, _ = convert_sheet_to_csv(file.data, sheet, "node")
        return _read_text_nodes(LineSample(text, ","), node, graph_ids)
    if file_format is not None:
        raise InputError(
            f"it is a {file_format.name} file, not a table with a row per node; save one as CSV"
        )
    lines = LineSample(file.to_utf8(encoding))
    if lines.separator == WHITESPACE and len(lines.cells[lines.rows[0]]) == 1:
        # A single column of string ids, which may contain spaces.
        lines = lines if lines.has_numeric_ids else LineSample(lines.text, "\t")
    return _read_text_nodes(lines, node, graph_ids)


def _read_parquet_nodes(source: Any, node: Column, graph_ids: np.ndarray | None) -> Any:
    with translate_parse_errors("Parquet"):
        frame = open_dataset(source).to_table().to_pandas()
    if node is None and not frame.index.name and find_id_column(list(frame), None) is None:
        frame = frame.set_index(frame.columns[0])
    return read_node_table(frame, node=node, graph_ids=graph_ids)


def _read_text_nodes(lines: LineSample, node: Column, graph_ids: np.ndarray | None) -> Any:
    import pandas as pd

    layout = infer_node_layout(lines)
    labels = [str(label) for label in layout.sample.labels]
    text, start = clean_body(lines, layout.start, layout.header)
    columns = read_columns(lines, text, start, len(labels), range(len(labels)))
    id_index = find_id_column(labels, node)
    id_index = _infer_id_column(layout.sample) if id_index is None else id_index
    if node is None and graph_ids is not None:
        trimmed = (pc.utf8_trim_whitespace(column).to_pandas() for column in columns)
        default_ids = pc.utf8_trim_whitespace(columns[id_index]).to_pandas()
        matching = find_matching_column(labels, trimmed, default_ids, graph_ids)
        id_index = id_index if matching is None else matching
    has_id = arrow.from_numpy(~values.mark_blank(columns[id_index]))
    columns = [column.filter(has_id) for column in columns]
    if len(columns[id_index]) == 0:
        raise InputError(
            f"column {format_value(labels[id_index])} contains no ids; give each node a row"
        )
    (ids,) = values.parse_id_columns([columns[id_index]])
    ids = (
        as_id_array(ids.values.tolist())[ids.codes]
        if isinstance(ids, DictionaryEncoded)
        else ids.astype("int64")
    )
    attributes = {
        labels[c]: column
        for c, column in enumerate(columns)
        if c != id_index and names.split_words(labels[c])
    }
    frame = parse_attribute_columns(attributes).reindex(range(len(ids)))
    return frame.set_axis(pd.Index(ids, name=labels[id_index] or "node"))


def _infer_id_column(sample: TableSample) -> int:
    """Return 0, or 1 if column 0 is an unnamed row index and column 1 has unique strings."""
    if sample.labels[0] or len(sample.labels) == 1:
        return 0
    first_column, second_column = sample.columns[:2]
    is_index = list(first_column[:3]) in (["0", "1", "2"], ["1", "2", "3"])
    return int(
        is_index
        and len(set(second_column)) == len(second_column)
        and not cells.are_numbers(second_column)
    )
