"""Reader of delimited edge lists: CSV, TSV and the formats of SNAP, KONECT and STRING."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from gpu_hicode.core.limits import check_memory, check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.ids import DictionaryEncoded
from gpu_hicode.inputs.inference import cells
from gpu_hicode.inputs.inference.adjacency import infer_matrix_layout
from gpu_hicode.inputs.inference.columns import infer_column_roles
from gpu_hicode.inputs.inference.layout import TableLayout, has_optional_weight, infer_edge_layout
from gpu_hicode.inputs.inference.lines import LineSample
from gpu_hicode.inputs.inference.sample import TableSample
from gpu_hicode.inputs.inference.separators import split_cells
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers import values
from gpu_hicode.inputs.readers.adjacency import read_adjacency
from gpu_hicode.inputs.readers.attribute_dicts import expand_attribute_dicts, has_attribute_dicts
from gpu_hicode.inputs.readers.csv_parser import (
    LongRowError,
    clean_body,
    fill_nulls,
    read_nullable_columns,
)
from gpu_hicode.inputs.readers.gpu import get_cudf_reader
from gpu_hicode.inputs.readers.stray_ids import check_no_stray_ids
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_count, format_option, format_value, format_values

_KONECT_HEADER = re.compile(r"%\s*(sym|asym|bip)\s+[a-z]+\s*$")
# The columns of KONECT's files, and of those that begin with a count of nodes.
_FIXED_COLUMNS = ("source", "target", "weight", "time")
_WEIGHTED_COMMENT = re.compile(r"[#%].*\b(pos)?weighted\b", re.IGNORECASE)
# The parsed cells, the indices and the sort key of one row.
_BYTES_PER_ROW = 32


def read_table(text: bytes, options: ReadOptions, separator: str | None = None) -> EdgeTable:
    """Read a text table as an adjacency matrix if it is detected as one, else as an edge list."""
    if has_attribute_dicts(text):
        text, options, read_metadata = expand_attribute_dicts(text, options)
        table = _read_edge_list(LineSample(text, separator), options)
        columns = table.reading["columns"] | read_metadata["columns"]
        return replace(table, reading={**table.reading, **read_metadata, "columns": columns})
    lines = LineSample(text, separator)
    n_rows = lines.estimate_line_count()
    check_memory(n_rows * _BYTES_PER_ROW, f"about {format_count(n_rows, 'row')}")
    if (matrix_layout := infer_matrix_layout(lines, options)) is not None:
        return read_adjacency(lines, matrix_layout, options)
    try:
        return _read_edge_list(lines, options)
    except LongRowError as error:
        if not has_optional_weight(split_cells(error.line, lines.separator)):
            raise
        lines.add_row(error.line)  # No row of the sample had a weight.
    return _read_edge_list(lines, options)


def _read_edge_list(lines: LineSample, options: ReadOptions) -> EdgeTable:
    layout = infer_edge_layout(lines, options.header)
    konect = _KONECT_HEADER.match(layout.preamble[0]) if layout.preamble else None
    declares_weights = any(map(_WEIGHTED_COMMENT.match, layout.preamble))
    sample = replace(layout.sample, declares_weights=declares_weights)
    has_fixed_columns = konect or (
        layout.n_declared_nodes is not None
        and lines.width == 3
        and _has_weight_in_last_column(sample)
    )
    if has_fixed_columns and not sample.has_names and not options.get_columns():
        sample = replace(sample, labels=_FIXED_COLUMNS[: len(sample.labels)])
    roles = infer_column_roles(sample, options)
    if "weight" in roles and options.weight is None and not sample.has_names:
        _check_not_adjacency_list(sample, roles)
    table = _read_edges(lines, layout, roles, options)
    check_no_stray_ids(table, options)
    return replace(
        _add_declared_nodes(table, layout.n_declared_nodes),
        bipartite=True if konect and konect[1] == "bip" else None,
        reading={
            "format": "edges",
            **layout.get_read_metadata(),
            **sample.get_read_metadata(roles),
            **table.reading,
        },
    )


def _has_weight_in_last_column(sample: TableSample) -> bool:
    return cells.are_numbers(sample.columns[-1]) and not cells.are_timestamps(sample.columns[-1])


def _check_not_adjacency_list(sample: TableSample, roles: dict[str, int]) -> None:
    """Raise if only some rows have a third cell, and those cells may be node ids."""
    weights = sample.columns[roles["weight"]]
    ids = {*sample.columns[roles["source"]], *sample.columns[roles["target"]]}
    if not all(weights) and 2 * len(ids.intersection(weights)) >= len(set(weights) - {""}):
        raise InputError(
            "only some rows have a third cell, which may be a weight or another neighbour; give "
            f"{format_option(weight=roles['weight'] + 1)} or {format_option(format='adjlist')}"
        )


def _read_edges(
    lines: LineSample, layout: TableLayout, roles: dict[str, int], options: ReadOptions
) -> EdgeTable:
    separator, width = layout.separator, len(layout.sample.labels)
    text, start = clean_body(lines, layout.start, layout.header)
    prefer_decimal_comma = separator == ";"
    is_regular = not prefer_decimal_comma and options.decimal is None and "target_view" not in roles
    if (
        is_regular
        and (cudf_reader_module := get_cudf_reader(options.device, len(text))) is not None
    ):
        body = memoryview(text)[start:]
        table = cudf_reader_module.read_csv(
            body, separator=separator, n_columns=width, columns=roles
        )
        if table is not None:
            return table

    labels = {role: layout.sample.labels[column] for role, column in roles.items()}
    parsed_columns = read_nullable_columns(lines, text, start, width, list(roles.values()))
    columns = dict(zip(roles, parsed_columns, strict=True))
    # A row may omit its weight only if that is the last cell; otherwise it is truncated.
    optional_role = "weight" if roles.get("weight") == width - 1 else None
    columns |= {r: fill_nulls(c, "") for r, c in columns.items() if r != optional_role}
    edges = _parse_id_roles(columns)
    if any(map(values.has_blank_id, edges.values())):
        columns = _drop_blank_rows(columns, labels)
        edges = _parse_id_roles(columns)
    if "weight" not in roles:
        return EdgeTable(**edges)
    n_missing = columns["weight"].null_count
    weight = values.parse_floats(
        fill_nulls(columns["weight"], "1"),
        f"column {format_value(labels['weight'])}",
        options.decimal,
        prefer_decimal_comma=prefer_decimal_comma,
    )
    read_metadata = {"missing_weights": n_missing} if n_missing else {}
    return EdgeTable(**edges, weight=weight, reading=read_metadata)


def _parse_id_roles(columns: dict[str, Any]) -> dict[str, Any]:
    ids: dict[str, Any] = {}
    for group in (("source", "target"), ("view", "target_view")):
        if roles := [role for role in group if role in columns]:
            ids |= zip(roles, values.parse_id_columns([columns[r] for r in roles]), strict=True)
    return ids


def _drop_blank_rows(columns: dict[str, Any], labels: dict[str, Any]) -> dict[str, Any]:
    """Drop empty rows; raise if any other row has no source, target or view."""
    blank_masks = {
        role: values.mark_blank(fill_nulls(column, "")) for role, column in columns.items()
    }
    keep_mask = ~np.logical_and.reduce(list(blank_masks.values()))
    for role in ("source", "target", "view", "target_view"):
        if role in blank_masks and len(
            incomplete_rows := np.flatnonzero(blank_masks[role] & keep_mask)
        ):
            row = [column[int(incomplete_rows[0])].as_py() or "" for column in columns.values()]
            raise InputError(
                f"column {format_value(labels[role])} is empty in "
                f"{format_count(len(incomplete_rows), 'row')}, such as {format_values(row)}; fill "
                "or remove them, and list nodes without edges in a node table"
            )
    return {role: column.filter(arrow.from_numpy(keep_mask)) for role, column in columns.items()}


def _add_declared_nodes(table: EdgeTable, n_nodes: int | None) -> EdgeTable:
    """Add the `n_nodes` nodes that a size line declares, with 0-based or 1-based ids."""
    if n_nodes is None:
        return table
    check_size(n_nodes)
    endpoints = [table.source, table.target]
    if any(
        isinstance(column, DictionaryEncoded) or column.dtype.kind != "i" or not len(column)
        for column in endpoints
    ):
        return table
    min_id, max_id = (
        min(int(column.min()) for column in endpoints),
        max(int(column.max()) for column in endpoints),
    )
    index_base = int(max_id == n_nodes and min_id > 0)
    if min_id < 0 or max_id >= n_nodes + index_base:
        return table  # The number is not a node count, or the ids are not consecutive.
    nodes = np.arange(index_base, n_nodes + index_base)
    source, target = table.source - index_base, table.target - index_base
    return replace(table, source=source, target=target, nodes=nodes, is_indexed=True)
