"""The estimator's representation of the views: one sparse graph with a pattern on each pair."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammaln

from gpu_hicode.algorithms.multiview.coverage import Coverage, MissingnessGroups, infer_coverage
from gpu_hicode.algorithms.multiview.degrees import DegreeModel
from gpu_hicode.algorithms.multiview.parameters import MAX_DENSE_VIEWS, MIN_DENSE_DEGREE
from gpu_hicode.algorithms.multiview.patterns import (
    PatternEdges,
    PatternTable,
    build_matrix,
    find_patterns,
)
from gpu_hicode.algorithms.multiview.pooling import (
    assign_model_views,
    build_observed_mask,
    pool_edges,
)
from gpu_hicode.algorithms.multiview.regression import PatternRegression
from gpu_hicode.backends.arrays import Array, bincount, mark_run_starts, to_host
from gpu_hicode.backends.kernels import DEGREE_SCALE, CSRGraph, PatternCSR, quantize_weights
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.graph import COOEdges, Graph


@dataclass(frozen=True)
class PatternTensor:
    """The views of a graph, without its isolated nodes.

    Except in `coverage` and `model_views`, a view is one of the model's views, after pooling.
    """

    backend: Backend
    node_indices: Array  # per node: its index in the graph
    coverage: Coverage  # of the graph's own nodes and views
    model_views: np.ndarray  # per view of the graph
    missingness: MissingnessGroups | None  # None if every view observed every node
    csr: PatternCSR
    patterns: PatternTable
    view_groups: np.ndarray  # per view: the group whose degree correction it shares
    group_fractions: Any  # shape (n_patterns, n_groups): each group's fraction of a pair
    degrees: DegreeModel
    regression: PatternRegression

    @property
    def n_nodes(self) -> int:
        return len(self.node_indices)

    @cached_property
    def log_factorials(self) -> Array:
        """log k! for k from 0 to `n_nodes`, computed on the host so that both devices agree."""
        return self.backend.to_device(gammaln(np.arange(self.n_nodes + 1) + 1.0))

    @cached_property
    def union(self) -> CSRGraph:
        """The unweighted union of the views."""
        weights = quantize_weights(self.backend.xp, None, len(self.csr.indices))
        return CSRGraph(*self.csr[:2], weights)

    def build_weighted_graph(self, weights: np.ndarray) -> tuple[CSRGraph, float]:
        """Return the graph with max(weights, 0) per pattern, quantized, and the quantum."""
        quantized = quantize_weights(np, np.maximum(weights, 0), len(self.csr.indices) // 2)
        edge_weights = self.backend.to_device(quantized)[self.csr.patterns]
        return CSRGraph(*self.csr[:2], edge_weights), float(weights.max() / quantized.max())


def build_tensor(
    backend: Backend, graph: Graph, declared: dict[int, np.ndarray | None]
) -> PatternTensor:
    """Build the tensor of a graph that has edges. `declared` is the parsed `observed` option."""
    xp, pairs = backend.xp, graph.pairs.to_device(backend)
    coverage = infer_coverage(graph, pairs, declared)
    model_views, non_isolated_mask = (
        assign_model_views(coverage.n_edges),
        coverage.non_isolated_mask,
    )
    pairs, observed_mask = (
        pool_edges(pairs, model_views),
        build_observed_mask(coverage, model_views),
    )
    degree_sums = 2 * np.bincount(model_views, coverage.n_edges)
    node_indices = xp.flatnonzero(non_isolated_mask)
    if len(node_indices) < graph.n_nodes:
        new_indices = xp.cumsum(non_isolated_mask, dtype=np.int32) - 1
        observed_mask = observed_mask[node_indices]
        pairs = pairs._replace(source=new_indices[pairs.source], target=new_indices[pairs.target])
    (n_nodes, n_views), n_observed = observed_mask.shape, to_host(observed_mask.sum(axis=0))
    partial_views = np.flatnonzero((n_observed < n_nodes) & (degree_sums > 0))
    partial_views = partial_views[np.argsort(-degree_sums[partial_views], kind="stable")].tolist()
    missingness = MissingnessGroups(observed_mask, partial_views) if partial_views else None
    node_masks = backend.to_device(missingness.masks)[missingness.labels] if missingness else None
    edges, patterns = find_patterns(pairs, n_views, node_masks)
    csr = PatternCSR(*backend.kernels.build_csr(n_nodes, *edges))
    groups, first_views = _group_views(n_nodes, n_observed, degree_sums)
    fractions = build_matrix(
        patterns.entry_patterns,
        groups[patterns.entry_views],
        1 / patterns.lengths[patterns.entry_patterns],
        (len(patterns), len(first_views)),
    )
    group_mask = observed_mask[:, xp.asarray(first_views)]
    table = _compute_group_degrees(backend, pairs, edges, patterns, groups, group_mask)
    return PatternTensor(
        backend,
        node_indices,
        coverage,
        model_views,
        missingness,
        csr,
        patterns,
        groups,
        fractions,
        DegreeModel(table, patterns.counts @ fractions, patterns.counts @ (fractions * fractions)),
        PatternRegression(patterns, n_nodes),
    )


def _group_views(
    n_nodes: int, n_observed: np.ndarray, degree_sums: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """Return the group of each view (0 for an empty one), and the first view of each group.

    Each dense view can have its own hubs, and so gets its own degree correction. The others share
    one if they observed every node.
    """
    groups, shared_group = np.zeros(len(degree_sums), np.int32), None
    first_views: list[int] = []
    is_dense = degree_sums >= MIN_DENSE_DEGREE * n_observed.clip(1)
    is_separate = (is_dense & (is_dense.sum() <= MAX_DENSE_VIEWS)) | (n_observed < n_nodes)
    for view in np.flatnonzero(degree_sums).tolist():
        if is_separate[view] or shared_group is None:
            groups[view] = len(first_views)
            first_views.append(view)
            shared_group = shared_group if is_separate[view] else groups[view]
        else:
            groups[view] = shared_group
    return groups, first_views


def _compute_group_degrees(
    backend: Backend,
    pairs: COOEdges,
    edges: PatternEdges,
    patterns: PatternTable,
    groups: np.ndarray,
    observed_mask: Array,
) -> Array:
    """Return each node's scaled degree in each group, or -1 where it is unobserved.

    A pair with an edge in m views counts 1 / m in each.
    """
    xp, (n_nodes, n_groups) = backend.xp, observed_mask.shape
    sums: Array
    if n_groups == 1:
        sums = sum(bincount(nodes, length=n_nodes) for nodes in edges[:2])
    else:
        # Dyadic fractions, so that their sums are exact in any order.
        fractions = backend.to_device(np.rint(4096 / patterns.lengths) / 4096)[edges.pattern]
        fractions = fractions[xp.cumsum(mark_run_starts(*pairs[:2]), dtype=np.int32) - 1]
        group = backend.to_device(groups.astype(np.int8))[pairs.view]
        sums = sum(
            bincount(nodes.astype(np.int64) * n_groups + group, fractions, observed_mask.size)
            for nodes in pairs[:2]
        )
    degrees = xp.rint(sums.reshape(observed_mask.shape) * float(DEGREE_SCALE))
    return xp.ascontiguousarray(xp.where(observed_mask, degrees, -1), dtype=np.int32)
