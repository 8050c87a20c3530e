"""Conversion of the arguments of a score to labels or membership matrices in one node order."""

from collections.abc import Mapping, Sequence, Set
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_hicode.core.overlaps import build_indicator_matrix
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.covers import (
    Cover,
    as_cover,
    build_membership_matrix,
    detect_cover,
    is_saved_result,
    is_set_collection,
    is_table,
)
from gpu_hicode.inputs.ids import as_id_array, factorize_ids, get_indexer
from gpu_hicode.inputs.nodes import read_node_table
from gpu_hicode.inputs.partitions import as_partitions
from gpu_hicode.results.base import Result
from gpu_hicode.storage.loading import load
from gpu_hicode.utils.formatting import format_values
from gpu_hicode.utils.paths import is_file


def detect_covers(found: Any, truth: Any) -> tuple[Any, Any]:
    """Return both arguments, each converted to a `Cover` if its sets overlap."""
    found = detect_cover(load(found) if is_saved_result(found) else found, None)
    return found, detect_cover(truth, _get_node_order(found).nodes if is_table(truth) else None)


def align_covers(found: Any, truth: Any) -> tuple[list[sparse.csr_array], sparse.csr_array]:
    """Return the membership matrices of each layer of `found` and of `truth`, over its nodes."""
    found = detect_cover(load(found) if is_saved_result(found) else found, None)
    found = as_cover(found) if is_set_collection(found) else found
    node_order = _get_node_order(found)
    if isinstance(found, Cover):
        layers = [build_membership_matrix(found, node_order)]
    else:
        layers = [build_indicator_matrix(labels) for labels in as_partitions(found, node_order)]
    return layers, build_membership_matrix(as_cover(truth, node_order.nodes), node_order)


def _get_node_order(found: Any) -> Any:
    """Return an object with the `nodes` and `sides` of a result, a partition or a cover."""
    if isinstance(found, Result):
        return found
    ids = found.members if isinstance(found, Cover) else _get_node_ids(found)
    if ids is None:
        return SimpleNamespace(nodes=np.arange(_get_node_count(found)), sides=None)
    return SimpleNamespace(nodes=factorize_ids([ids], ["the partition found"])[0], sides=None)


def get_single_partition(layers: np.ndarray) -> np.ndarray:
    if len(layers) != 1:
        raise InputError(
            f"this score takes one partition and got {len(layers)}; "
            "select one, such as found.labels[0], or use best_layers"
        )
    return layers[0]


def align_partitions(found: Any, truth: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return both as arrays of shape (n_partitions, n_nodes), in the same node order."""
    results = [partition for partition in (found, truth) if isinstance(partition, Result)]
    node_order = (
        results[0]
        if results
        else SimpleNamespace(nodes=_collect_node_ids(found, truth), sides=None)
    )
    return as_partitions(found, node_order), as_partitions(truth, node_order)


def _collect_node_ids(found: Any, truth: Any) -> np.ndarray:
    """Return the node ids of two partitions without a graph. An array's ids are 0 to n - 1."""
    found_ids, truth_ids = _get_node_ids(found), _get_node_ids(truth)
    if found_ids is not None and truth_ids is not None:
        return factorize_ids([found_ids, truth_ids], ["the partition found", "the truth"])[0]
    array, ids = (found, truth_ids) if found_ids is None else (truth, found_ids)
    indices = np.arange(_get_node_count(array))
    if ids is None or (get_indexer(ids, indices) >= 0).all():
        return indices
    raise InputError(
        f"one partition has node ids ({format_values(ids, 3)}) and the other is a bare array; "
        "give both by id, as in pd.Series(found.labels[0], found.nodes), or both as arrays"
    )


def _get_node_count(labels: Any) -> int:
    if not hasattr(labels, "__getitem__") or np.isscalar(labels) or len(labels) == 0:
        raise InputError("a partition needs a label for each node; give an array, dict or result")
    return len(labels[0] if np.ndim(labels[0]) else labels)


def _get_node_ids(partition: Any) -> np.ndarray | None:
    """Return a partition's node ids, or None for an array of labels in node order."""
    if isinstance(partition, Mapping) and isinstance(next(iter(partition.values()), None), Set):
        partition = list(partition.values())
    if is_file(partition) or isinstance(partition, pd.Series | pd.DataFrame | Mapping):
        return as_id_array(read_node_table(partition).index.tolist())
    if isinstance(partition, Sequence) and partition and isinstance(partition[0], Set):
        return as_id_array([node for community in partition for node in community])
    return None
