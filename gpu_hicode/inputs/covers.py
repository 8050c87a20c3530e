"""Covers: named sets of nodes that may overlap, such as protein complexes or tags."""

import os
from collections.abc import Collection, Mapping, Sequence, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.ids import as_id_array, get_indexer
from gpu_hicode.inputs.nodes import read_node_table
from gpu_hicode.inputs.readers.gmt import is_gmt_path, read_gmt
from gpu_hicode.inputs.sources import prefix_errors
from gpu_hicode.storage.loading import is_saved
from gpu_hicode.utils.formatting import format_values
from gpu_hicode.utils.paths import get_display_name, is_file


class Cover(NamedTuple):
    """The names of the sets, and a row per membership: an index into `names` and a node id."""

    names: list[str]
    set_indices: np.ndarray
    members: np.ndarray


def as_cover(value: Any, node_ids: np.ndarray | None = None, encoding: str | None = None) -> Cover:
    """Convert a list or dict of sets, a long table or a GMT file to a `Cover`.

    `node_ids` identifies the id column of a table whose header does not.
    """
    if isinstance(value, Cover):
        return value
    if is_gmt_path(value):
        with prefix_errors(get_display_name(value)):
            return _convert_sets(read_gmt(value, encoding))
    if (sets := _get_named_sets(value, Set | list | tuple | np.ndarray)) is not None:
        return _convert_sets(sets)
    if not is_table(value):
        raise InputError(
            f"a {type(value).__name__} is not a collection of sets; give a list or dict of sets "
            "of node ids, a table with a row per node and set, or a GMT file"
        )
    table = read_node_table(value, encoding=encoding, graph_ids=node_ids)
    if (memberships := _get_memberships(table, node_ids)) is None:
        raise InputError(
            "a table of sets needs one column of node ids and one of set names, but has "
            f"{format_values(table.reset_index(drop=_has_row_index(table)).columns)}; "
            "select two columns"
        )
    return _convert_memberships(memberships)


def detect_cover(value: Any, node_ids: np.ndarray | None, encoding: str | None = None) -> Any:
    """Return a `Cover` if `value` is a GMT file or puts a node in two sets, else `value`.

    A table file is returned as a frame, because a stream can be read only once.
    """
    if is_gmt_path(value):
        return as_cover(value, encoding=encoding)
    if (sets := _get_named_sets(value, Set)) is not None:
        is_overlapping = len(set().union(*sets.values())) < sum(map(len, sets.values()))
        return _convert_sets(sets) if is_overlapping else value
    if isinstance(value, Cover) or not is_table(value) or is_saved_result(value):
        return value
    table = read_node_table(value, encoding=encoding, graph_ids=node_ids)
    is_ambiguous = _has_row_index(table) and not _has_text_ids(table, node_ids)
    memberships = None if is_ambiguous else _get_memberships(table, node_ids)
    if memberships is not None and not memberships.index.is_unique:
        n_sets_per_node = memberships.astype(str).groupby(level=0, sort=False).nunique()
        if n_sets_per_node.max() > 1:
            return _convert_memberships(memberships)
    return table if is_file(value) else value


def is_set_collection(value: Any) -> bool:
    """Return whether `value` is a `Cover`, or a list or dict of sets."""
    return isinstance(value, Cover) or _get_named_sets(value, Set) is not None


def build_membership_matrix(cover: Cover, graph: Any) -> sparse.csr_array:
    """Return a 0/1 matrix of shape (n_sets, n_nodes), without the members that `graph` lacks."""
    node_indices = _match_members(cover.members, graph)
    is_present = node_indices >= 0
    if not is_present.any():
        raise InputError(
            f"the members of the sets ({format_values(cover.members[:3])}) match none of the "
            f"nodes ({format_values(graph.nodes[:3])}); use the same ids in both"
        )
    entries = cover.set_indices[is_present], node_indices[is_present]
    shape = len(cover.names), len(graph.nodes)
    # A boolean matrix counts a repeated membership once.
    return sparse.csr_array((is_present[is_present], entries), shape=shape).astype(np.int32)


def qualify_ids(sides: np.ndarray, node_ids: np.ndarray) -> np.ndarray:
    """Return "side:id" for each node of a bipartite graph, whose sides may have equal ids."""
    pairs = zip(sides.tolist(), node_ids.tolist(), strict=True)
    return as_id_array([f"{side}:{node_id}" for side, node_id in pairs])


def format_category(value: object) -> str:
    """Format 2008.0 as "2008": a missing value converts an integer column to floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _match_members(members: np.ndarray, graph: Any) -> np.ndarray:
    """Return each member's node index or -1. With sides, it is (side, id), "side:id" or an id."""
    node_indices = get_indexer(members, graph.nodes)
    if graph.sides is None:
        return node_indices
    is_shared = pd.Index(graph.nodes, tupleize_cols=False).duplicated(keep=False)
    if len(ambiguous := members[(node_indices >= 0) & is_shared[node_indices]]):
        raise InputError(
            f"both sides have a node {format_values(ambiguous[:1])}; give each member of a set "
            'as (side, id), or in a file as "side:id"'
        )
    texts = [
        ":".join(map(str, member)) if isinstance(member, tuple) else member
        for member in members.tolist()
    ]
    qualified = get_indexer(as_id_array(texts), qualify_ids(graph.sides, graph.nodes))
    return np.where(node_indices < 0, qualified, node_indices)


def is_saved_result(value: Any) -> bool:
    """Return whether `value` is the path of a saved result."""
    return isinstance(value, str | os.PathLike) and is_saved(value)


def is_table(value: Any) -> bool:
    """Return whether `value` is a file, a frame or a Series."""
    return is_file(value) or hasattr(value, "iloc") or hasattr(value, "columns")


def _get_named_sets(value: Any, set_type: Any) -> dict[Any, Collection[Any]] | None:
    """Return a dict or list whose items are all of `set_type` as a dict, or else None."""
    if isinstance(value, pd.Series) and len(value) and isinstance(value.iloc[0], Set):
        value = value.to_dict()  # The result of groupby(...).agg(set).
    if isinstance(value, Mapping):
        items: Collection[Any] = value.values()
    elif isinstance(value, Sequence) and not isinstance(value, str):
        items = value
    else:
        return None
    if not items or not all(isinstance(item, set_type) for item in items):
        return None
    return dict(value if isinstance(value, Mapping) else enumerate(value))


def _convert_sets(sets: Mapping[Any, Collection[Any]]) -> Cover:
    set_indices = np.repeat(np.arange(len(sets)), [len(members) for members in sets.values()])
    members = [
        member.item() if isinstance(member, np.generic) else member
        for member in chain.from_iterable(sets.values())
    ]
    return Cover([str(name) for name in sets], set_indices, as_id_array(members))


def _has_row_index(table: pd.DataFrame) -> bool:
    """Return whether the index may be row numbers, which a filter leaves non-consecutive."""
    return table.index.name is None and table.index.dtype.kind == "i"


def _has_text_ids(table: pd.DataFrame, node_ids: np.ndarray | None) -> bool:
    """Return whether a column has non-numeric node ids; numbers may be labels instead."""
    if node_ids is None or table.shape[1] != 2:
        return False
    text_ids = {node for node in node_ids.tolist() if isinstance(node, str) and not node.isdigit()}
    return any(column.isin(text_ids).any() for _, column in table.items())


def _get_memberships(table: pd.DataFrame, node_ids: np.ndarray | None) -> pd.Series | None:
    """Return the set names indexed by node id, or None unless `table` has just those columns."""
    if _has_row_index(table) and table.shape[1] == 2:
        table = table.set_index(table.columns[0])
    if table.shape[1] != 1:
        return None
    memberships = table.iloc[:, 0]
    memberships = memberships[memberships.notna().to_numpy() & pd.notna(table.index.to_numpy())]
    if node_ids is None or memberships.index.is_unique:
        return memberships
    if (get_indexer(as_id_array(memberships.index.unique().to_numpy()), node_ids) >= 0).any():
        return memberships
    return pd.Series(memberships.index, index=pd.Index(memberships, tupleize_cols=False))


def _convert_memberships(memberships: pd.Series) -> Cover:
    if memberships.dtype == object:
        memberships = memberships.map(str)  # A cell may be unhashable, such as a list.
    set_indices, values = pd.factorize(memberships)
    names = [format_category(value) for value in values]
    return Cover(names, set_indices, as_id_array(memberships.index.to_numpy()))
