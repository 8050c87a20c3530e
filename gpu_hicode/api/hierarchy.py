"""The computation behind `Result.get_hierarchy` and `Result.summarize_hierarchy`."""

from typing import Any

import numpy as np

from gpu_hicode.algorithms.community.hierarchy import find_levels
from gpu_hicode.algorithms.layers.regrouping import isolate_layer
from gpu_hicode.algorithms.multiview.summed import build_summed_graph
from gpu_hicode.api.layer_levels import build_result_context
from gpu_hicode.backends.arrays import Array, to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend, check_device_memory
from gpu_hicode.core.graph import Graph
from gpu_hicode.core.partitions import (
    compute_modularity,
    count_communities,
    relabel_by_size,
    relabel_consecutive,
)
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.result_graph import resolve_graph
from gpu_hicode.results.base import Result
from gpu_hicode.results.display import resolve_backend
from gpu_hicode.results.hierarchy import Hierarchy
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.results.multiview import MultiviewResult

_BYTES_PER_EDGE = 48
_BYTES_PER_NODE = 160
# Bounds the weight of a view that has no edge between communities.
_MAX_DENSITY_RATIO = 1e4


def compute_hierarchy(result: Result, layer_index: int, graph: Any = None) -> Hierarchy:
    """Return the hierarchy of one layer. `graph` is needed if `result` has none."""
    if graph is None and result.graph is None:
        raise InputError(
            "this result was saved without a hierarchy; pass the graph it came from as graph="
        )
    graph, backend = resolve_graph(result, graph), resolve_backend(result)
    required_bytes = _BYTES_PER_EDGE * graph.n_edges + _BYTES_PER_NODE * graph.n_nodes
    with check_device_memory(backend, graph.n_edges, required_bytes):
        layers = list(backend.to_device(np.atleast_2d(result.labels).astype(np.int32)))
        adjacency, rng_key = graph.to_csr(backend), derive_key(result.seed, "hierarchy")
        reduced = _build_layer_graph(backend, result, graph, layers, layer_index)
        levels = find_levels(backend, reduced, relabel_consecutive(layers[layer_index])[0], rng_key)
        rows = [
            {
                "communities": count_communities(adjacency, labels),
                "modularity": compute_modularity(backend, adjacency, labels),
                "stability": stability,
                "is_default": is_default,
            }
            for labels, stability, is_default in levels
        ]
        finest = levels[-1].labels
        ancestors = backend.xp.empty((len(levels), int(finest.max()) + 1), dtype=np.int32)
        for index, (labels, _, is_default) in enumerate(levels):
            ancestors[index][finest] = (
                layers[layer_index] if is_default else relabel_by_size(labels)
            )
        return Hierarchy(to_host(finest), to_host(ancestors), rows)


def _build_layer_graph(
    backend: Backend, result: Result, graph: Graph, layers: list[Array], layer_index: int
) -> CSRGraph:
    """Return the graph on which the levels of one layer are detected."""
    if isinstance(result, MultiviewResult) and result.n_communities > 1:
        return _combine_views(backend, graph, result)
    if not isinstance(result, LayersResult):
        return graph.to_csr(backend)
    context = build_result_context(backend, result, graph)
    return isolate_layer(context, layers, layer_index, derive_key(result.seed))


def _combine_views(backend: Backend, graph: Graph, result: MultiviewResult) -> CSRGraph:
    """Return the sum that gave the labels, or else that of the assortative views.

    Those are weighted by log(within / between).
    """
    weights = np.array(result.options.get("view_weights") or [1.0] * graph.n_views)
    if result.method != "sum" and graph.n_views > 1:
        within, between = np.array([(row["within"], row["between"]) for row in result.views]).T
        floor = np.maximum(within / _MAX_DENSITY_RATIO, np.finfo(float).tiny)
        weights = np.log(np.maximum(within / np.maximum(between, floor), 1.0))
    pairs = graph.pairs.to_device(backend).select_views(weights > 0)
    return build_summed_graph(backend, pairs, graph.n_nodes, weights)
