"""The implementation of `Result.predict`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpu_hicode.algorithms.prediction.layers import infer_layers
from gpu_hicode.algorithms.prediction.multiview import SavedPatterns, infer_multiview
from gpu_hicode.algorithms.prediction.propagation import Inference, predict_partitions
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.selection import Backend, check_device_memory, select_backend
from gpu_hicode.core.graph import Graph
from gpu_hicode.core.partitions import fill_missing_labels
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import as_graph
from gpu_hicode.inputs.alignment import match_nodes
from gpu_hicode.inputs.ids import concatenate_ids
from gpu_hicode.results.base import Result
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.results.multiview import MultiviewResult
from gpu_hicode.utils.formatting import format_values

_BYTES_PER_EDGE = 24
_BYTES_PER_NODE_AND_LAYER = 40


def predict_labels[R: Result](result: R, graph: Any, *, device: str = "auto") -> R:
    """Return `result` extended to the nodes of `graph`. `Result.predict` documents the options.

    The nodes of `graph` come first, in its order, followed by the old nodes that it lacks.
    """
    graph = as_graph(graph, device=device)
    graph, old_indices = _append_absent_nodes(graph, result)
    is_new = old_indices < 0
    backend = select_backend(device, graph.pairs.source)
    labels, confidence = _predict_rows(backend, result, graph, old_indices)
    fields = result.get_graph_fields(graph) | _count_communities(result, labels, is_new)
    shape = (*result.labels.shape[:-1], graph.n_nodes)
    if result.get_confidences():
        fields["confidence"] = confidence.reshape(shape)
    if isinstance(result, LayersResult):
        fields["known"] = np.where(is_new, -1, result.known[:, old_indices])
    n_predicted = result.options.get("predicted_nodes", 0) + int(is_new.sum())
    return replace(
        result,
        **fields,
        labels=labels.reshape(shape),
        options={**result.options, "predicted_nodes": n_predicted},
        device=backend.name,
    )


def _append_absent_nodes(graph: Graph, result: Result) -> tuple[Graph, np.ndarray]:
    """Return `graph` with every old node, and each node's index in `result` or -1."""
    old_indices = match_nodes(graph, result)
    is_absent = np.ones(len(result.nodes), dtype=bool)
    is_absent[old_indices[old_indices >= 0]] = False
    if not is_absent.any():
        return graph, old_indices
    nodes = concatenate_ids(graph.nodes, result.nodes[is_absent])
    sides, attributes = graph.sides, graph.attributes
    if sides is not None and result.sides is not None:
        sides = np.concatenate([sides, result.sides[is_absent]])
    if attributes is not None:
        attributes = attributes.reset_index(drop=True).reindex(range(len(nodes)))
    extended = replace(graph, nodes=nodes, sides=sides, attributes=attributes)
    return extended, np.concatenate([old_indices, np.flatnonzero(is_absent)])


def _predict_rows(
    backend: Backend, result: Result, graph: Graph, old_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return labels and confidence of shape (n_partitions, n_nodes)."""
    is_new, partitions = old_indices < 0, list(result.get_partitions().values())
    n_partitions, is_anchor = len(partitions), ~is_new
    infer: Inference = infer_layers
    if isinstance(result, LayersResult):
        # Known layers explain edges too, so they are inferred with the others.
        partitions += fill_missing_labels(result.known)
    elif isinstance(result, MultiviewResult):
        infer = partial(infer_multiview, saved=_get_saved_patterns(result, graph))
        # A node that had no edges is a singleton, which is not a community of the model.
        is_anchor &= (np.bincount(result.labels) > 1)[result.labels[old_indices]]
    confidence = np.ones((len(partitions), len(result.nodes)))
    for row, values in enumerate(result.get_confidences().values()):
        confidence[row] = values
    rows = np.stack(partitions).take(old_indices, axis=1), confidence.take(old_indices, 1) * ~is_new
    required_bytes = _BYTES_PER_EDGE * graph.n_edges + _BYTES_PER_NODE_AND_LAYER * rows[0].size
    with check_device_memory(backend, graph.n_edges, required_bytes):
        labels, confidence, *masks = map(backend.to_device, (*rows, is_new, is_anchor))
        edges = graph.pairs.to_device(backend)
        predict_partitions(backend, edges, labels, confidence, masks[0], masks[1], infer)
        return to_host(labels[:n_partitions]), to_host(confidence[:n_partitions])


def _get_saved_patterns(result: MultiviewResult, graph: Graph) -> SavedPatterns:
    """Match the views by name or, if no name is shared, by position."""
    old_names = [view["view"] for view in result.views]
    if graph.views and set(graph.views) <= set(old_names):
        old_views = [old_names.index(name) for name in graph.views]
    elif graph.n_views == len(old_names) and all(
        name == old_name or name not in old_names
        for name, old_name in zip(graph.views, old_names, strict=False)
    ):
        old_views = list(range(graph.n_views))
    else:
        raise InputError(
            f"the result has the views {format_values(old_names)}, but the graph has "
            f"{format_values(graph.views) or 'one unnamed view'}; pass the same views"
        )
    log_ratio_by_mask, excess_probability = {}, 0.0
    for row in result.patterns:
        mask = sum((row["pattern"][old] == "1") << new for new, old in enumerate(old_views))
        if "*" not in row["pattern"] and mask.bit_count() == row["pattern"].count("1"):
            log_ratio_by_mask[mask] = row["log_ratio"]
            excess_probability += row["within"] - row["between"]
    mean_size = len(result.nodes) / max(result.n_communities, 1)
    return SavedPatterns(graph.views, log_ratio_by_mask, excess_probability * mean_size)


def _count_communities(result: Result, labels: np.ndarray, is_new: np.ndarray) -> dict[str, Any]:
    """Return the community counts, including the communities that new nodes have created."""
    increments = [
        int(((np.bincount(row) > 1) & (np.bincount(row, ~is_new) <= 1)).sum()) for row in labels
    ]
    if isinstance(result, LayersResult):
        rows = zip(result.layers, increments, strict=True)
        return {"layers": [row | {"communities": row["communities"] + n} for row, n in rows]}
    return {"n_communities": vars(result)["n_communities"] + increments[0]}
