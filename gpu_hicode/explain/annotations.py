"""What is known about the nodes of a result: attributes, overlapping sets and display names."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpu_hicode.errors import InputError
from gpu_hicode.explain.columns import Grouping, group_columns
from gpu_hicode.explain.sets import NodeSets
from gpu_hicode.inputs.covers import (
    as_cover,
    build_membership_matrix,
    detect_cover,
    is_set_collection,
)
from gpu_hicode.inputs.inference.names import split_words
from gpu_hicode.inputs.nodes import align_node_table
from gpu_hicode.results.base import Result

# The last word of the header of a column of display names, in order of preference.
_NAME_PATTERNS = (r"(display|full|user)?name", "symbol", "label", "title")


class NodeAnnotations(NamedTuple):
    """The usable columns, the reason for skipping each other one, the sets and the names.

    `names` is a Series in node order that may have missing values.
    """

    groupings: dict[str, list[Grouping]]
    skipped: dict[str, str]
    sets: NodeSets | None = None
    names: pd.Series | None = None

    def get_names(self, node_indices: np.ndarray) -> list[str]:
        """Return the display names of some nodes, with "" for a node that has none."""
        if self.names is None:
            return [""] * len(node_indices)
        names = self.names.iloc[node_indices]
        return names.astype(str).where(names.notna(), "").tolist()


def read_annotations(result: Result, graph: Any, attributes: Any, sets: Any) -> NodeAnnotations:
    """Align the arguments of `explain` with the nodes of `result`."""
    if is_set_collection(attributes := detect_cover(attributes, result.nodes)):
        if sets is not None:
            raise InputError("attributes holds overlapping sets too; give those only as sets")
        attributes, sets = None, attributes
    if attributes is not None:
        attributes = align_node_table(result, attributes)
    elif graph is not None:
        attributes = graph.attributes
    table = pd.DataFrame(attributes)
    if sets is not None:
        cover = as_cover(sets, result.nodes)
        sets = NodeSets(cover.names, build_membership_matrix(cover, result))
    return NodeAnnotations(*group_columns(table), sets, _find_name_column(table))


def _find_name_column(table: pd.DataFrame) -> pd.Series | None:
    """Return the column of mostly distinct text whose header says that it holds names."""
    for pattern in _NAME_PATTERNS:
        for header, column in table.items():
            words = split_words(str(header))
            if words and re.fullmatch(pattern, words[-1]) and column.dtype.kind == "O":
                values = column.dropna().astype(str)
                if 2 * values.nunique() > len(values):
                    return column
    return None
