"""Embeddedness: the overlap of the neighbourhoods of an edge's two nodes.

Edges inside a small cohesive group have high embeddedness (strong ties). Edges that no such group
explains have low embeddedness (weak ties), and show the large-scale structure of the graph.
"""

import numpy as np

from gpu_hicode.algorithms.community.weakening import scale_edges
from gpu_hicode.algorithms.parameters import MIN_EMBEDDEDNESS_VARIATION
from gpu_hicode.backends.arrays import Array, bincount, get_array_module
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import compute_degrees, expand_row_indices

# Longer rows are sampled, which bounds the cost per edge on dense graphs.
_MAX_PROBES = 128
_N_HISTOGRAM_BINS = 4096


def compute_embeddedness(backend: Backend, graph: CSRGraph) -> Array:
    """Return (common neighbours + 1) / sqrt(degree * degree) for each entry, as float32."""
    xp = backend.xp
    root_degrees = xp.sqrt(compute_degrees(graph).astype(np.float32))
    embeddedness = backend.kernels.count_common_neighbours(graph, _MAX_PROBES)
    embeddedness += 1
    embeddedness /= root_degrees[expand_row_indices(graph)] * root_degrees[graph.indices]
    return xp.minimum(embeddedness, 1, out=embeddedness)


def has_weak_ties(embeddedness: Array) -> bool:
    """Return whether the edges differ enough in embeddedness to be of two kinds."""
    mean = float(embeddedness.mean(dtype=np.float64))
    mean_square = float((embeddedness * embeddedness).mean(dtype=np.float64))
    return mean_square >= (1 + MIN_EMBEDDEDNESS_VARIATION**2) * mean * mean


def select_weak_ties(graph: CSRGraph, embeddedness: Array) -> CSRGraph:
    """Return the graph with weights divided by 1 + (embeddedness / its median)**3."""
    xp = get_array_module(embeddedness)
    cumulative = xp.cumsum(bincount((embeddedness * _N_HISTOGRAM_BINS).astype(np.int32)))
    median_bin = int((cumulative < len(embeddedness) / 2).sum())
    ratio = embeddedness * (_N_HISTOGRAM_BINS / (median_bin + 0.5))
    return scale_edges(graph, 1 / (1 + ratio * ratio * ratio))
