"""Transformation of edge weights to a scale that suits the layer model.

Weights may be counts, amounts or similarities, often with heavy tails, and a few large ones would
dominate the likelihood. Ranks prevent that, but lose the difference between a few strong edges and
many negligible ones; a cap preserves it. The transform that one layer explains better is used.
"""

import numpy as np

from gpu_hicode.algorithms.community.louvain import run_louvain
from gpu_hicode.algorithms.layers.model import compute_graph_statistics, fit_layer_model
from gpu_hicode.algorithms.parameters import WEIGHT_CAP_QUANTILE
from gpu_hicode.backends.arrays import Array, bincount
from gpu_hicode.backends.kernels import CSRGraph, quantize_weights
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.graph import COOEdges

# Weights are ranked by their leading bits, which needs no sort: 10 bits of the mantissa remain.
_N_DROPPED_BITS = 42


def build_model_graph(backend: Backend, n_nodes: int, edges: COOEdges) -> CSRGraph:
    """Return single-view edges as CSR, with ranked or capped weights."""

    def build_graph(weights: Array | None) -> CSRGraph:
        quantized = quantize_weights(backend.xp, weights, len(edges.source))
        return CSRGraph(*backend.kernels.build_csr(n_nodes, edges.source, edges.target, quantized))

    def score_graph(graph: CSRGraph) -> int:
        labels = run_louvain(backend, graph, 0, refine=False)
        return round(fit_layer_model(compute_graph_statistics(backend, graph), [labels]).gain)

    weights = edges.weight
    if weights is None or float(weights.min()) == float(weights.max()):
        return build_graph(None)
    ranks = _compute_ranks(backend, weights)
    # The cap is never the lowest weight, which would make all weights equal.
    is_tail = (ranks >= min(WEIGHT_CAP_QUANTILE, float(ranks.max()))) & (weights > weights.min())
    cap = float(weights[is_tail].min() if bool(is_tail.any()) else weights.max())
    return max(map(build_graph, (ranks, backend.xp.minimum(weights, cap))), key=score_graph)


def _compute_ranks(backend: Backend, weights: Array) -> Array:
    """Return each weight's mid-rank, as a fraction of the number of weights."""
    bins = (weights / weights.min() - 1).view(np.int64) >> _N_DROPPED_BITS
    # Nothing but the minimum lies below 2**-52, so the empty bins in between are skipped.
    bins = backend.xp.maximum(bins - ((1023 - 53) << 10), 0)
    counts = bincount(bins)
    return ((backend.xp.cumsum(counts) - counts / 2) / len(weights))[bins]
