"""Conversion of user-supplied partitions to label arrays in a graph's node order."""

import os
import re
from collections.abc import Mapping, Sequence, Set, Sized
from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import to_host
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.ids import as_id_array, get_indexer
from gpu_hicode.inputs.inference.names import is_node_id_name
from gpu_hicode.inputs.nodes import align_node_table, read_node_table
from gpu_hicode.results.base import Result
from gpu_hicode.utils.formatting import format_count, format_value, format_values
from gpu_hicode.utils.paths import is_file, is_url

_CONFIDENCE_COLUMN = re.compile(r"confidence(_\d+)?")


def as_partitions(partitions: Any, graph: Any) -> np.ndarray:
    """Return 0-based int32 labels of shape (n_partitions, n_nodes); -1 marks a missing label.

    Parameters
    ----------
    partitions
        A result; labels in node order; a Series or dict by node id; a list of sets of
        ids; a node table, as a frame or path, with a column per partition; the name of a node
        attribute; or a list of those.
    graph
        A graph or a result, whose nodes give the order.
    """
    label_arrays = _extract_labels(partitions, graph)
    if not label_arrays:
        raise InputError("the partitions contain no labels; give a column of labels beside the ids")
    return np.stack([_encode_labels(labels, len(graph.nodes)) for labels in label_arrays])


def check_partitions(max_count: int, name: str, partitions: Any, graph: Any) -> np.ndarray:
    """Return `as_partitions(partitions, graph)`; the option `name` accepts at most `max_count`."""
    labels = as_partitions(partitions, graph)
    if len(labels) > max_count:
        raise InputError(
            f"{name} holds {format_count(len(labels), 'partition')}; give at most {max_count}"
        )
    return labels


def _extract_labels(value: Any, graph: Any) -> list[Any]:
    """Return each partition's original label values in node order."""
    if isinstance(value, str | os.PathLike):
        from gpu_hicode.storage.loading import is_saved, load

        if isinstance(value, str) and (columns := _select_attributes(value, graph)):
            return columns
        value = load(value) if is_saved(value) else value
    if isinstance(value, Result):
        if np.array_equal(value.nodes, graph.nodes):
            return list(value.get_partitions().values())
        value = value.to_frame()
    if isinstance(value, Mapping):
        return _extract_mapping_labels(value, graph)
    if is_file(value) or hasattr(value, "iloc") or hasattr(value, "columns"):
        columns = align_node_table(graph, value).items()
        return [labels for name, labels in columns if not _CONFIDENCE_COLUMN.fullmatch(str(name))]
    if hasattr(value, "ndim"):
        return list(np.atleast_2d(to_host(value.cpu() if hasattr(value, "cpu") else value)))
    if isinstance(value, Sequence):
        return _extract_sequence_labels(value, graph)
    raise InputError(
        f"a {type(value).__name__} is not a partition; give labels in node order, a dict by node "
        "id, a list of sets, a node table or a result"
    )


def match_columns(value: str, table: Any) -> list[Any]:
    """Return the columns that `value` names, comma-separated and case-insensitive, or []."""
    if value in table.columns:
        return [value]
    column_by_casefold = {str(column).strip().casefold(): column for column in table.columns}
    for names in ([value], value.split(",")):
        columns = [
            name if name in table else column_by_casefold.get(name.strip().casefold())
            for name in names
        ]
        if None not in columns:
            return columns
    return []


def _select_attributes(value: str, graph: Any) -> list[Any]:
    """Return the node attributes that `value` names, or [] if it names a file instead."""
    attributes = getattr(graph, "attributes", None)
    if attributes is not None and (names := match_columns(value, attributes)):
        if attributes[names].isna().all().any():
            raise InputError(f"{format_value(value)} labels no node; choose another column")
        return [attributes[name] for name in names]
    is_path = os.path.exists(os.path.expanduser(value))  # noqa: PTH110, PTH111 (Path raises)
    if attributes is None or is_path or value == "-" or is_url(value):
        return []
    raise InputError(
        f"{format_value(value)} is neither a node column nor a file; the columns are "
        f"{format_values(attributes.columns)}"
    )


def _extract_mapping_labels(value: Mapping[Any, Any], graph: Any) -> list[Any]:
    """Extract labels from a dict of labels by node id, or of communities, partitions or columns."""
    import pandas as pd

    items = list(value.values())
    if items and all(isinstance(item, Sized) and not isinstance(item, str) for item in items):
        has_ids = any(is_node_id_name(str(name)) for name in value)
        return _extract_labels(read_node_table(value) if has_ids else items, graph)
    ids = pd.Index(as_id_array(list(value)), name="node", tupleize_cols=False)
    return _extract_labels(pd.Series(as_id_array(items), index=ids), graph)


def _extract_sequence_labels(value: Sequence[Any], graph: Any) -> list[Any]:
    """Extract labels from a sequence of labels, of communities, or of partitions."""
    attributes = getattr(graph, "attributes", None)
    are_attribute_names = (
        attributes is not None
        and len(value) != len(graph.nodes)
        and all(isinstance(item, str) and match_columns(item, attributes) for item in value)
    )
    if not are_attribute_names and not any(
        isinstance(item, Sized | Result | os.PathLike) and not isinstance(item, str)
        for item in value
    ):
        return [as_id_array(list(value))]
    all_lists = all(isinstance(item, list | tuple) for item in value)
    if all(isinstance(item, Set) for item in value) or (
        all_lists and _are_member_lists(value, graph)
    ):
        return [_convert_communities_to_labels(value, graph)]
    return [labels for item in value for labels in _extract_labels(item, graph)]


def _are_member_lists(lists: Sequence[Sequence[Any]], graph: Any) -> bool:
    """Return whether each list holds a community's members rather than one label per node."""
    is_flat = all(not isinstance(element, Set | list) for item in lists for element in item[:1])
    return is_flat and any(len(item) != len(graph.nodes) for item in lists)


def _convert_communities_to_labels(communities: Sequence[Any], graph: Any) -> np.ndarray:
    members = as_id_array([node for community in communities for node in community])
    node_indices = get_indexer(members, graph.nodes)
    if (node_indices < 0).any():
        unknown = format_values(members[node_indices < 0], 3)
        raise InputError(f"the communities contain {unknown}, not in the graph; use its node ids")
    if len(overlapping := np.flatnonzero(np.bincount(node_indices) > 1)):
        raise InputError(
            f"the communities overlap in {format_values(graph.nodes[overlapping], 3)}; put each "
            "node in one, and give labels for each node in a list as long as the nodes"
        )
    labels = np.full(len(graph.nodes), -1)
    labels[node_indices] = np.repeat(
        np.arange(len(communities)), [len(community) for community in communities]
    )
    return labels


def _encode_labels(labels: Any, n_nodes: int) -> np.ndarray:
    """Encode `labels` as consecutive integers in sorted order; NA and -1 become -1."""
    if np.shape(labels) != (n_nodes,):
        raise InputError(
            f"a partition has the shape {np.shape(labels)} where the graph has "
            f"{format_count(n_nodes, 'node')}; give a label for each node, or a dict by node id"
        )
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "iu":
        distinct_labels, codes = np.unique(labels, return_inverse=True)
    else:
        import pandas as pd

        codes, distinct_labels = pd.factorize(pd.Series(labels).astype(object), sort=True)
    for missing_code in np.flatnonzero(np.asarray(distinct_labels) == -1):
        codes = np.where(codes == missing_code, -1, codes - (codes > missing_code))
    return codes.astype(np.int32)
