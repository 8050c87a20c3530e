"""Node tables: reading them, and aligning their rows with a graph's nodes by id."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.frames import sample_row_indices
from gpu_hicode.inputs.ids import as_id_array, check_unique, get_indexer
from gpu_hicode.inputs.inference import names
from gpu_hicode.inputs.inference.sample import TableSample
from gpu_hicode.inputs.options import Column
from gpu_hicode.inputs.readers import values
from gpu_hicode.inputs.sources import prefix_errors
from gpu_hicode.utils.formatting import format_count, format_option, format_values
from gpu_hicode.utils.paths import get_display_name, is_file

if TYPE_CHECKING:
    import pandas as pd

_MISSING_VALUE_PATTERN = "^(|NA|N/A|#N/A|NaN|null)$"


def read_node_table(
    table: Any,
    *,
    node: Column = None,
    encoding: str | None = None,
    sheet: str | None = None,
    graph_ids: np.ndarray | None = None,
) -> pd.DataFrame:
    """Return a frame of node attributes, indexed by node id.

    Parameters
    ----------
    table
        A path or URL (text, Parquet or a workbook), a frame, a Series, or a dict of columns.
    node
        The id column. The default is a column with an id name, such as "node" or "Id";
        otherwise a frame's index, or a file's first column.
    encoding
        The encoding of a text file, if it is not UTF-8.
    sheet
        The sheet of a workbook.
    graph_ids
        The graph's node ids. A matching column replaces a default that does not match.
    """
    import pandas as pd

    if is_file(table):
        from gpu_hicode.inputs.readers.node_files import read_node_file

        with prefix_errors(get_display_name(table)):
            return read_node_file(table, node, encoding, sheet, graph_ids)
    if isinstance(table, pd.Series):
        return table.to_frame("value" if table.name is None else table.name)
    frame = table.to_pandas() if hasattr(table, "to_pandas") else table
    if isinstance(frame, Mapping):
        try:
            frame = pd.DataFrame(frame)
        except ValueError:  # The mapping holds one scalar per node, not columns.
            frame = pd.DataFrame({"value": list(frame.values())}, index=as_id_array(list(frame)))
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"a {type(table).__name__} is not a node table; give a frame or a path")
    column = None if node is None and frame.index.name else find_id_column(list(frame), node)
    if node is None and graph_ids is not None and frame.shape[1] > has_default_index(frame):
        has_no_ids = column is None and has_default_index(frame)
        default_ids = (
            frame.iloc[:, column or 0] if has_no_ids or column is not None else frame.index
        )
        # In a frame without ids, a later column of numbers is a rank or a label, not an id.
        columns = (c[:0] if has_no_ids and c.dtype.kind in "iuf" else c for _, c in frame.items())
        matching = find_matching_column(list(frame), columns, default_ids, graph_ids)
        if matching is not None:
            keeps_index = frame.index.name is not None and frame.index.name not in frame
            label = frame.columns[matching]
            frame = frame.reset_index(drop=not keeps_index)
            return frame[frame[label].notna()].set_index(label)
    return frame if column is None else frame.set_index(frame.columns[column])


def find_matching_column(
    labels: list[Any], columns: Iterable[pd.Series], default_ids: Any, graph_ids: np.ndarray
) -> int | None:
    """Return the index of the column with unique values that holds `graph_ids`, or None.

    It must match far better than `default_ids`, since a column of integers can match by chance.
    """
    sampled_ids = graph_ids[sample_row_indices(len(graph_ids))].tolist()
    strings = [str(node_id) for node_id in sampled_ids]

    def count_matches(ids: Any) -> int:
        return int(ids.isin(sampled_ids if ids.dtype.kind in "iuf" else strings).sum())

    n_default_matches = count_matches(default_ids)
    if 2 * n_default_matches >= len(strings) or isinstance(sampled_ids[0], tuple):
        return None
    non_blank = ((c, ids[ids.notna() & (ids.astype(str) != "")]) for c, ids in enumerate(columns))
    candidates = {c: ids for c, ids in non_blank if ids.astype(str).is_unique}
    counts = {c: count_matches(ids) for c, ids in candidates.items()}
    best_count = max(counts.values(), default=0)
    if best_count == 0 or (n_default_matches and best_count < len(strings)):
        return None
    best = [c for c, count in counts.items() if count == best_count]
    if not all(candidates[c].equals(candidates[best[0]]) for c in best[1:]):
        raise InputError(
            f"the columns {format_values(labels[c] for c in best)} of the node table each match "
            "the graph's ids; give "
            + " or ".join(format_option(node_column=labels[c]) for c in best)
        )
    return best[0]


def find_id_column(labels: list[Any], node: Column) -> int | None:
    """Return the index of the column `node` or, if that is None, of a column with an id name."""
    if node is not None:
        return TableSample([str(label) for label in labels], []).find_column("node ids", node)
    candidates = [
        column for column, label in enumerate(labels) if names.is_node_id_name(str(label))
    ]
    preferred = [
        c for c in candidates if {"node", "id", "vertex"} & set(names.split_words(labels[c]))
    ]
    return next(iter(preferred or candidates), None)


def parse_attribute_columns(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Return string columns as a frame, with numeric columns parsed and missing values as NA."""
    import pandas as pd

    return pd.DataFrame({name: _parse_attribute_column(column) for name, column in columns.items()})


def _parse_attribute_column(column: Any) -> Any:
    import pandas as pd

    column = pc.utf8_trim_whitespace(column)
    is_missing = arrow.to_numpy(pc.match_substring_regex(column, _MISSING_VALUE_PATTERN))
    non_missing = column.filter(arrow.from_numpy(~is_missing))
    numbers = values.parse_integers(non_missing)
    if numbers is None and not values.match_pattern(non_missing, r"^[-+]?0\d|^\d{16,}$").any():
        try:
            numbers = arrow.to_numpy(pc.replace_substring(non_missing, ",", ".").cast(pa.float64()))
        except pa.ArrowInvalid:
            numbers = None
    if numbers is None or values.match_pattern(non_missing, r"^[1-9]\d{0,2},\d{3}$").any():
        return column.to_pandas().mask(is_missing)
    is_integral = numbers.dtype.kind == "i" or (
        (abs(numbers) < 2**53).all() and not (numbers % 1).any()
    )
    series = pd.Series(numbers, index=np.flatnonzero(~is_missing)).astype(
        "Int64" if is_integral else "float64"
    )
    return series.reindex(range(len(is_missing)))


def align_node_table(graph: Any, table: Any, **options: Any) -> pd.DataFrame:
    """Return the rows of `table` in the order of `graph.nodes`, with NA for absent nodes.

    A frame without ids must have one row per node, in order, unless every node id is one of its
    row indices. `graph` may be a result. `options` are passed to `read_node_table`.
    """
    frame, nodes = read_node_table(table, graph_ids=graph.nodes, **options), graph.nodes
    if has_default_index(frame):
        frame = _infer_node_index(frame, nodes)
    ids = as_id_array(frame.index.tolist())
    if graph.sides is not None and "side" in frame:
        nodes, ids = (
            _pair_ids_with_sides(nodes, graph.sides),
            _pair_ids_with_sides(ids, frame["side"]),
        )
        frame = frame.drop(columns="side")
    is_aligned = len(ids) == len(nodes) and ids.tolist() == nodes.tolist()
    row_indices = np.arange(len(ids)) if is_aligned else get_indexer(nodes, check_unique(ids))
    if (row_indices < 0).all():
        raise InputError(
            f"the node table's ids ({format_values(ids[:3])}) match none of the graph's "
            f"({format_values(nodes[:3])}); name the column of ids 'node'"
        )
    if (row_indices < 0).any():  # Without a nullable dtype, reindexing casts integers to floats.
        integer_columns = [
            name for name, dtype in frame.dtypes.items() if dtype in (np.int32, np.int64)
        ]
        frame = frame.astype(dict.fromkeys(integer_columns, "Int64"))
    return frame.reset_index(drop=True).reindex(row_indices).reset_index(drop=True)


def has_default_index(frame: pd.DataFrame) -> bool:
    """Return whether `frame` has pandas' default, unnamed range index."""
    import pandas as pd

    return frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))


def _infer_node_index(frame: pd.DataFrame, nodes: np.ndarray) -> pd.DataFrame:
    """Index `frame` by its first column if that matches `nodes`, else by order or row index."""
    import pandas as pd

    if (
        frame.shape[1] > 1
        and (first_column := frame.iloc[:, 0]).is_unique
        and first_column.notna().all()
    ):
        n_matches = (get_indexer(as_id_array(first_column.tolist()), nodes) >= 0).sum()
        if len(frame) > 2 and n_matches > 0.9 * min(len(frame), len(nodes)):
            return frame.set_index(frame.columns[0])
    if len(frame) == len(nodes):
        return frame.set_axis(pd.Index(nodes, tupleize_cols=False))
    if (get_indexer(nodes, np.arange(len(frame))) >= 0).all():
        return frame
    raise InputError(
        f"the node table has no ids, and {format_count(len(frame), 'row')} for "
        f"{format_count(len(nodes), 'node')}; add a column named 'node'"
    )


def _pair_ids_with_sides(ids: np.ndarray, sides: Any) -> np.ndarray:
    return as_id_array(
        [
            (str(side), str(node_id))
            for side, node_id in zip(sides.tolist(), ids.tolist(), strict=True)
        ]
    )
