"""Conversion of results to the data structures of other libraries."""

import warnings
from collections.abc import Collection, Iterable
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.adapters import get_library_name
from gpu_hicode.inputs.ids import as_id_array, get_indexer
from gpu_hicode.outputs.naming import choose_unused_name
from gpu_hicode.results.base import Result
from gpu_hicode.utils.formatting import format_values
from gpu_hicode.utils.imports import import_optional
from gpu_hicode.utils.validation import check_integer

# The graph attribute `<key>_annotated_columns` lists the node attributes that `annotate` wrote.
_RECORD_SUFFIX = "_annotated_columns"


def to_sets(result: Result, layer: int) -> list[set[Any]]:
    """Return the node ids of each community, largest first; (side, id) if nodes have sides."""
    layers = np.atleast_2d(result.labels)
    labels = layers[check_integer("layer", layer, 1, len(layers)) - 1]
    nodes = result.nodes
    if result.sides is not None:
        nodes = as_id_array(list(zip(result.sides.tolist(), nodes.tolist(), strict=True)))
    groups = np.split(nodes[np.argsort(labels)], np.cumsum(np.bincount(labels))[:-1])
    return [set(group.tolist()) for group in groups]


def to_torch(result: Result, device: Any) -> dict[str, Any]:
    """Return int64 `labels`, and float32 `confidence` if `result` has it, as tensors."""
    torch = import_optional("torch", "to_torch")
    if device is None:
        read_metadata = [result.reading, *result.reading.get("parts", [])]
        device = next(
            (metadata["torch_device"] for metadata in read_metadata if "torch_device" in metadata),
            "cpu",
        )
    dtypes = {"labels": torch.int64, "confidence": torch.float32}
    return {
        name: torch.tensor(getattr(result, name), dtype=dtype, device=device)
        for name, dtype in dtypes.items()
        if hasattr(result, name)
    }


def annotate(result: Result, target: Any, key: str) -> None:
    """Write each column of `result` to `target` as `<key>_<column>`.

    The target records which attributes were written, and the next call replaces only those. Any
    other attribute with one of these names is renamed.
    """
    library = get_library_name(target)
    writers = {
        "anndata": _annotate_anndata,
        "igraph": _annotate_igraph,
        "networkx": _annotate_networkx,
    }
    if library not in writers:
        raise InputError(
            f"annotate takes a NetworkX graph, an igraph graph or an AnnData, not a "
            f"{type(target).__name__}; use to_frame for anything else"
        )
    node_indices = _match_nodes(
        result, import_module(f"gpu_hicode.inputs.adapters.from_{library}").get_node_ids(target)
    )
    writers[library](result, target, node_indices, key)


def _match_nodes(result: Result, ids: np.ndarray) -> np.ndarray:
    """Return the index of each of `ids` in `result.nodes`, or -1 if it is absent."""
    nodes = result.nodes
    # The ids of a matrix without labels are row indices into the target's nodes.
    match_by_position = (
        result.reading.get("format") == "matrix" and nodes.dtype != ids.dtype == object
    )
    if len(ids) == len(nodes) and (match_by_position or nodes.tolist() == ids.tolist()):
        return np.arange(len(ids))
    if result.sides is not None and pd.Index(nodes, tupleize_cols=False).has_duplicates:
        raise InputError(
            "the two sides share ids, so an id does not identify one node; use to_frame"
        )
    node_indices = get_indexer(ids, nodes)
    if (node_indices < 0).all():
        raise InputError(
            f"the target's nodes ({format_values(ids[:3])}) are not the result's "
            f"({format_values(nodes[:3])}); annotate the object that the graph came from"
        )
    return node_indices


def _list_previous_columns(record: Any, key: str) -> list[str]:
    """Return the attribute names in a `record` that `_format_record` returned."""
    return [f"{key}_{name}" for name in record.split(",")] if isinstance(record, str) else []


def _format_record(column_names: Iterable[str], key: str) -> str:
    """Return the names as one string, a type that every graph file format can store."""
    return ",".join(name.removeprefix(f"{key}_") for name in column_names)


def _plan_renames(
    existing_names: Collection[Any], new_names: Collection[str], previous_names: Collection[str]
) -> dict[str, str]:
    """Return another name for each of the user's attributes in `new_names`, with a warning."""
    renames = {
        name: choose_unused_name(name, {*existing_names, *new_names})
        for name in new_names
        if name in existing_names and name not in previous_names
    }
    if renames:
        warnings.warn(
            f"annotate renamed the target's own {format_values(list(renames))} to "
            f"{format_values(list(renames.values()))}; pass another key to avoid this",
            stacklevel=5,
        )
    return renames


def _build_attribute_columns(
    result: Result, node_indices: np.ndarray, key: str
) -> dict[str, list[Any]]:
    """Return columns of Python scalars, which graph writers require; None for unknown nodes."""
    return {
        f"{key}_{name}": np.where(node_indices < 0, np.array(None), column[node_indices]).tolist()
        for name, column in (result.get_partitions() | result.get_confidences()).items()
    }


def _annotate_networkx(result: Result, graph: Any, node_indices: np.ndarray, key: str) -> None:
    columns = _build_attribute_columns(result, node_indices, key)
    previous_names = _list_previous_columns(graph.graph.get(key + _RECORD_SUFFIX), key)
    renames = _plan_renames(set().union(*graph.nodes.values()), columns, previous_names)
    for data, node_index, *values in zip(
        graph.nodes.values(), node_indices, *columns.values(), strict=True
    ):
        for name in previous_names:
            data.pop(name, None)
        for name in renames.keys() & data.keys():
            data[renames[name]] = data.pop(name)
        if node_index >= 0:
            data.update(zip(columns, values, strict=True))
    graph.graph[key + _RECORD_SUFFIX] = _format_record(columns, key)


def _annotate_igraph(result: Result, graph: Any, node_indices: np.ndarray, key: str) -> None:
    columns = _build_attribute_columns(result, node_indices, key)
    record_name, existing_names = key + _RECORD_SUFFIX, set(graph.vs.attributes())
    record = graph[record_name] if record_name in graph.attributes() else None
    previous_names = _list_previous_columns(record, key)
    for name, new_name in _plan_renames(existing_names, columns, previous_names).items():
        graph.vs[new_name] = graph.vs[name]
    for name in existing_names.intersection(previous_names):
        del graph.vs[name]
    for name, values in columns.items():
        graph.vs[name] = values
    graph[record_name] = _format_record(columns, key)


def _annotate_anndata(result: Result, data: Any, node_indices: np.ndarray, key: str) -> None:
    """Store communities as string categoricals, following scanpy's convention."""
    columns: dict[str, Any] = {}
    for name, labels in result.get_partitions().items():
        categories = pd.Index([str(label) for label in range(labels.max() + 1)], dtype=object)
        columns[name] = pd.Categorical.from_codes(
            np.where(node_indices < 0, -1, labels[node_indices]), categories
        )
    for name, confidence in result.get_confidences().items():
        columns[name] = np.where(node_indices < 0, np.nan, confidence[node_indices])
    columns = {f"{key}_{name}": values for name, values in columns.items()}
    previous_names = _list_previous_columns(data.uns.get(key + _RECORD_SUFFIX), key)
    renames = _plan_renames(data.obs.columns, columns, previous_names)
    for new_name in _plan_renames(data.uns, [key], [key] if previous_names else []).values():
        data.uns[new_name] = data.uns[key]
    obs = data.obs.drop(columns=previous_names, errors="ignore").rename(columns=renames)
    data.obs = obs.assign(**columns)
    data.uns[key + _RECORD_SUFFIX] = _format_record(columns, key)
    provenance = {name: getattr(result, name) for name in ("seed", "device", "base", "version")}
    options = {name: value for name, value in result.options.items() if value is not None}
    data.uns[key] = {"params": options | provenance}
