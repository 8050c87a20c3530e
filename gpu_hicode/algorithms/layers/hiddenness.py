"""Hiddenness: how far each layer is masked by the others."""

from collections.abc import Sequence

from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import compute_community_sums, compute_degrees


def compute_hiddenness(backend: Backend, graph: CSRGraph, layers: Sequence[Array]) -> list[float]:
    """Return each layer's fraction of non-isolated nodes that are in a stronger community too.

    A community's strength is its modularity divided by its size.
    """
    xp, has_edges = backend.xp, compute_degrees(graph) > 0
    rows = []
    for labels in layers:
        sums = compute_community_sums(backend, graph, labels)
        rows.append((sums.modularities / xp.maximum(sums.size, 1.0))[labels][has_edges])
    strengths = xp.stack(rows)
    n_hidden = (strengths < strengths.max(axis=0)).sum(axis=1)
    return [count / max(strengths.shape[1], 1) for count in n_hidden.tolist()]
