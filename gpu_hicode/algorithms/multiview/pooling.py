"""Pooling of the smallest views, so that the pattern model sees at most MAX_PATTERN_VIEWS views.

The largest views keep their order, and the last view of the model is the union of the others.
"""

import numpy as np

from gpu_hicode.algorithms.multiview.coverage import Coverage
from gpu_hicode.backends.arrays import Array, get_array_module, mark_run_starts
from gpu_hicode.core.graph import COOEdges
from gpu_hicode.core.limits import MAX_PATTERN_VIEWS

POOLED_VIEW = MAX_PATTERN_VIEWS - 1


def assign_model_views(n_edges: np.ndarray) -> np.ndarray:
    """Return the model's view for each view of the graph, given their edge counts."""
    if len(n_edges) <= MAX_PATTERN_VIEWS:
        return np.arange(len(n_edges), dtype=np.int32)
    model_views = np.full(len(n_edges), POOLED_VIEW, np.int32)
    model_views[np.sort(np.argsort(-n_edges, kind="stable")[:POOLED_VIEW])] = range(POOLED_VIEW)
    return model_views


def pool_edges(pairs: COOEdges, model_views: np.ndarray) -> COOEdges:
    """Return the edges in the model's views. A pooled edge's weight is its number of views."""
    if len(model_views) <= MAX_PATTERN_VIEWS:
        return pairs
    xp = get_array_module(pairs.source)
    view = xp.asarray(model_views)[pairs.view]
    is_kept = view != POOLED_VIEW
    pooled_rows = xp.flatnonzero(~is_kept)
    starts = xp.flatnonzero(mark_run_starts(pairs.source[pooled_rows], pairs.target[pooled_rows]))
    weight = xp.ones(len(view)) if pairs.weight is None else pairs.weight.astype(np.float64)
    weight[pooled_rows[starts]] = xp.append(starts, xp.full(1, len(pooled_rows)))[1:] - starts
    is_kept[pooled_rows[starts]] = True
    return COOEdges(pairs.source[is_kept], pairs.target[is_kept], weight[is_kept], view[is_kept])


def build_observed_mask(coverage: Coverage, model_views: np.ndarray) -> Array:
    """Return whether each of the model's views observed each node of the graph."""
    xp = get_array_module(coverage.non_isolated_mask)
    mask = xp.zeros((int(model_views.max()) + 1, len(coverage.non_isolated_mask)), bool)
    complete_views = set()
    for model_view, nodes in zip(model_views.tolist(), coverage.observed_nodes, strict=True):
        if nodes is None:
            complete_views.add(model_view)
        else:
            mask[model_view][nodes] = True
    for model_view in complete_views:
        mask[model_view] = coverage.non_isolated_mask
    return mask.T
