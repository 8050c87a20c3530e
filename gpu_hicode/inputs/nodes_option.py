"""The `nodes` option: a count, a list of ids or a node table."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from gpu_hicode.core.limits import check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.ids import as_id_array, get_indexer
from gpu_hicode.inputs.inference.cells import NULL_MARKERS
from gpu_hicode.inputs.nodes import has_default_index, read_node_table
from gpu_hicode.inputs.options import Column
from gpu_hicode.inputs.sources import prefix_errors
from gpu_hicode.inputs.table import NodeTableError
from gpu_hicode.utils.formatting import format_values
from gpu_hicode.utils.paths import get_display_name, is_file
from gpu_hicode.utils.validation import check_integer

if TYPE_CHECKING:
    import pandas as pd

# A total, or a line of punctuation such as a Markdown code fence.
_SUMMARY_PATTERN = r"(?:grand |sub)?totals?(?: result)?:?|sum|mean|average|[-=`]{3,}"


@dataclass(frozen=True)
class NodeTableSource:
    """A node table with its options. It is read once the graph's ids are known."""

    table: Any
    node_column: Column = None
    encoding: str | None = None

    def read_frame(self, graph_ids: np.ndarray | None) -> pd.DataFrame:
        """Return the node attributes, indexed by id; raise `NodeTableError` if it is invalid."""
        try:
            frame = read_node_table(
                self.table, node=self.node_column, encoding=self.encoding, graph_ids=graph_ids
            )
            if has_default_index(frame) and frame.shape[1] and frame.iloc[:, 0].is_unique:
                frame = frame.set_index(frame.columns[0])
            if graph_ids is not None and is_file(self.table):
                with prefix_errors(get_display_name(self.table)):
                    _check_no_summary_rows(frame.index, graph_ids)
        except InputError as error:
            raise NodeTableError(*error.args) from error
        return frame


def _check_no_summary_rows(ids: pd.Index, graph_ids: np.ndarray) -> None:
    """Raise if a row that no edge uses is a total, a null marker, or a footer under integers."""
    if ids.dtype.kind in "iuf":
        return
    strings = ids.astype(str)
    is_stray = strings.str.fullmatch(_SUMMARY_PATTERN, case=False) | strings.isin(NULL_MARKERS)
    if graph_ids.dtype.kind in "iu":
        is_word = strings.str.contains("[A-Za-z]{2}")
        is_stray |= is_word & (2 * is_word.sum() < len(ids))
    stray_ids = as_id_array(strings[is_stray].tolist())
    if len(stray_ids := stray_ids[get_indexer(stray_ids, graph_ids) < 0]):
        raise InputError(
            f"the row {format_values(stray_ids, 3)} has no edges, and seems to be a total or a "
            "note; remove it or, if it is a node, pass the table as a frame"
        )


def parse_nodes_option(nodes: Any, graph_ids: np.ndarray | None) -> tuple[np.ndarray, Any]:
    """Return the ids in the `nodes` option, and their attributes if it is a node table."""
    if isinstance(nodes, Integral):
        check_size(check_integer("nodes", nodes, 1))
        return np.arange(int(nodes)), None
    if is_file(nodes) or hasattr(nodes, "columns"):
        nodes = NodeTableSource(nodes)
    if isinstance(nodes, NodeTableSource):
        frame = nodes.read_frame(graph_ids)
        return as_id_array(frame.index.tolist()), frame.reset_index(drop=True)
    if isinstance(nodes, set | frozenset):
        raise InputError("nodes defines the node order, but a set is unordered; give a list")
    try:
        ids = as_id_array(nodes.tolist() if hasattr(nodes, "tolist") else list(nodes))
    except TypeError as error:
        raise InputError("nodes must be a count, a list of ids or a node table") from error
    return ids, None
