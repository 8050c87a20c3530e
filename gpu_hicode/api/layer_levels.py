"""The search context and the statistics of a finished `LayersResult` whose labels change."""

from typing import Any

import numpy as np

from gpu_hicode.algorithms.community.registry import select_base_algorithm
from gpu_hicode.algorithms.community.stability import Reliability
from gpu_hicode.algorithms.layers.checkpoint import open_checkpoint
from gpu_hicode.algorithms.layers.context import SearchContext
from gpu_hicode.algorithms.layers.options import LayerOptions
from gpu_hicode.algorithms.layers.solver import LayerSolver
from gpu_hicode.api.layers import estimate_memory
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend, check_device_memory
from gpu_hicode.core.graph import Graph
from gpu_hicode.results.display import resolve_backend
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.utils.progress import ignore_progress


def build_result_context(backend: Backend, result: LayersResult, graph: Graph) -> SearchContext:
    """Return a context with the result's method, weakening and known layers, and our Louvain."""
    method, weaken = result.options["method"], result.options["weaken"]
    options = LayerOptions(result.n_layers, method, weaken, "louvain", None, None, 1)
    csr = graph.to_csr(backend)
    base = select_base_algorithm(options.base, backend, csr, require_repeatable=True)
    known = list(backend.to_device(result.known.copy()))
    checkpoint = open_checkpoint(None, {}, [], options.base)
    return SearchContext(backend, csr, base, options, known, [], ignore_progress, checkpoint)


def describe_layer_labels(
    result: LayersResult, graph: Graph, layer_index: int, labels: np.ndarray
) -> dict[str, Any]:
    """Return the fields that change when the layer at `layer_index` takes `labels`."""
    backend, label_matrix = resolve_backend(result), result.labels.copy()
    label_matrix[layer_index] = labels
    required_bytes = estimate_memory(graph, len(result.known) + result.n_layers)
    with check_device_memory(backend, graph.n_edges, required_bytes):
        reliabilities = [
            Reliability(row["stability"], backend.to_device(result.confidence[index]))
            if index != layer_index and "stability" in row
            else None
            for index, row in enumerate(result.layers)
        ]
        solver = LayerSolver(build_result_context(backend, result, graph), graph.pairs)
        partitions = list(backend.to_device(label_matrix))
        fields = solver.describe_layers(partitions, reliabilities, derive_key(result.seed, "level"))
    # The other layers keep their community ids, which `predict` may have left out of size order.
    return fields | {"labels": label_matrix}
