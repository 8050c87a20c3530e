"""The sum of the views, and the candidate partition that it gives.

The pattern model assumes that all communities share one p and one q, and that pairs are
independent. Real views cover different communities, and are often unions of cliques or
neighbourhood graphs. The sum of the views makes neither assumption.
"""

from functools import cached_property

import numpy as np

from gpu_hicode.algorithms.community.agreement import count_pairs
from gpu_hicode.algorithms.community.constraints import constrain_partition
from gpu_hicode.algorithms.community.embeddedness import compute_embeddedness
from gpu_hicode.algorithms.community.granularity import (
    adapt_granularity,
    compute_code_length_gain,
    merge_tiles,
)
from gpu_hicode.algorithms.community.louvain import run_louvain
from gpu_hicode.algorithms.community.periphery import find_core
from gpu_hicode.algorithms.multiview.coverage import list_view_endpoints
from gpu_hicode.algorithms.multiview.parameters import (
    MIN_FINER_COUNT_RATIO,
    MIN_RELATIVE_ADVANTAGE,
    MIN_UNTILED_ARI,
)
from gpu_hicode.algorithms.parameters import WEIGHT_CAP_QUANTILE
from gpu_hicode.backends.arrays import Array, bincount, get_array_module
from gpu_hicode.backends.kernels import CSRGraph, quantize_weights
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.graph import COOEdges
from gpu_hicode.core.partitions import compute_modularity, fill_missing_labels, relabel_consecutive


class SummedViews:
    """The weighted sum of views without isolated nodes. Communities are detected on its core."""

    def __init__(
        self, backend: Backend, pairs: COOEdges, n_nodes: int, view_weights: np.ndarray
    ) -> None:
        self.backend = backend
        edges = _sum_scaled_views(pairs, n_nodes, backend.to_device(view_weights))
        self.graph = self._core_graph = CSRGraph(*backend.kernels.build_csr(n_nodes, *edges[:3]))
        self._core = find_core(backend, self.graph)
        if 0 < self._core.n_nodes < n_nodes:
            core_edges = self._core.select_edges(edges)
            self._core_graph = CSRGraph(
                *backend.kernels.build_csr(self._core.n_nodes, *core_edges[:3])
            )

    @cached_property
    def _embeddedness(self) -> Array:
        return compute_embeddedness(self.backend, self._core_graph)

    def detect_partition(
        self, rng_key: int, resolution: float | None, initial: Array | None = None
    ) -> Array:
        """Return connected communities. A `resolution` of None adapts the granularity."""
        backend, graph = self.backend, self._core_graph
        start = (
            None if initial is None else self._restrict_labels(fill_missing_labels([initial])[0])
        )
        labels = run_louvain(backend, graph, rng_key, resolution or 1.0, start)
        if resolution is None:
            adapted = adapt_granularity(backend, graph, self._embeddedness, labels, rng_key)
            # Embeddedness ignores the weights, so a view of little weight could decide the splits.
            gains = [compute_code_length_gain(backend, graph, each) for each in (labels, adapted)]
            if int(adapted.max()) <= int(labels.max()) or gains[1] > gains[0]:
                labels = adapted
        return self.split_disconnected(
            self._core.extend_labels(labels) if self._core.n_nodes else labels
        )

    def split_disconnected(self, labels: Array) -> Array:
        """Return the connected parts of each community."""
        parts = self.backend.kernels.label_connected_components(self.graph, labels)
        return relabel_consecutive(parts)[0]

    def constrain_partition(
        self, labels: Array, n_communities: int | None, min_size: int, rng_key: int
    ) -> Array:
        """Return labels with the requested community count and minimum size."""
        rng_key = derive_key(rng_key, "constraints")
        return constrain_partition(
            self.backend, self.graph, labels, n_communities, min_size, rng_key
        )

    def is_better(self, labels: Array, rival: Array) -> bool:
        """Return whether `labels` describes the sum clearly better than `rival`.

        Modularity favours large communities and the map equation small ones, so an advantage in
        either counts. The margin separates variants of one partition. It does not apply to a far
        finer partition, since the map equation changes little with the granularity.
        """
        backend, graph = self.backend, self._core_graph
        labels, rival = self._restrict_labels(labels), self._restrict_labels(rival)
        is_finer = int(labels.max()) + 1 >= MIN_FINER_COUNT_RATIO * (int(rival.max()) + 1)
        margin = 1e-9 if is_finer else MIN_RELATIVE_ADVANTAGE
        for compute_score in (compute_modularity, compute_code_length_gain):
            score, rival_score = (compute_score(backend, graph, each) for each in (labels, rival))
            if score > (1 + margin) * max(rival_score, 1e-9):
                return True
        return False

    def is_tiling(self, labels: Array, rng_key: int) -> bool:
        """Return whether `labels` mostly cuts a continuum, which both of those measures reward."""
        labels = self._restrict_labels(labels)
        merged = merge_tiles(self.backend, self._core_graph, self._embeddedness, labels, rng_key)
        return count_pairs(labels, merged).adjusted_rand_index < MIN_UNTILED_ARI

    def _restrict_labels(self, labels: Array) -> Array:
        return relabel_consecutive(labels[self._core.mask] if self._core.n_nodes else labels)[0]


def build_summed_graph(
    backend: Backend, pairs: COOEdges, n_nodes: int, view_weights: np.ndarray
) -> CSRGraph:
    """Return the weighted sum of the views."""
    edges = _sum_scaled_views(pairs, n_nodes, backend.to_device(view_weights))
    return CSRGraph(*backend.kernels.build_csr(n_nodes, *edges[:3]))


def _sum_scaled_views(pairs: COOEdges, n_nodes: int, view_weights: Array) -> COOEdges:
    """Sum the views, each scaled so that its nodes' mean weighted degree is its view weight.

    Neither the unit of a view's edge weights nor its density then decides its influence.
    """
    xp, n_views = get_array_module(pairs.source), len(view_weights)
    views = xp.zeros_like(pairs.source) if pairs.view is None else pairs.view
    weights = xp.ones(len(views))
    if pairs.weight is not None:
        weights = _cap_weights(pairs.weight, views, n_views)
    n_covered = xp.asarray([len(nodes) for nodes in list_view_endpoints(pairs, n_nodes, n_views)])
    scales = view_weights * n_covered / xp.maximum(bincount(views, weights, n_views), 1.0)
    # Integer values make the sums exact in any order.
    weights = quantize_weights(xp, weights * scales[views], len(views)).astype(np.float64)
    edges = pairs._replace(weight=weights).sum_views()
    return edges._replace(weight=quantize_weights(xp, edges.weight, len(edges.source)))


def _cap_weights(weights: Array, views: Array, n_views: int) -> Array:
    """Return the weights capped at a quantile of their view, as integers up to 2**20."""
    xp, counts = get_array_module(weights), bincount(views, length=n_views).astype(np.int64)
    order = xp.argsort(weights)
    order = order[xp.argsort(views[order], kind="stable")]
    ranks = xp.cumsum(counts) - 1 - ((1 - WEIGHT_CAP_QUANTILE) * counts).astype(np.int64)
    caps = weights[order[xp.maximum(ranks, 0)]][views]
    return xp.ceil(xp.minimum(weights, caps) / caps * 2.0**20)
