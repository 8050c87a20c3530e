"""A multiplicative block model with a full mixing matrix, for a layer of few, large communities.

The rate of pair ij is d_i * d_j * F_ij * B[z_i, z_j], where d is the weighted degree, F the factor
due to the other layers, and B the mixing matrix. Modularity assumes that all pairs of communities
mix at one rate. Class years do not: adjacent years mix far more than distant ones, so modularity
merges them or cuts them along another grouping.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.community.coarsening import build_finest_level
from gpu_hicode.algorithms.parameters import MAX_MIXING_AFFINITY, MIN_GAIN_PER_EDGE
from gpu_hicode.backends.arrays import Array, bincount, get_array_module, to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import (
    compute_community_sums,
    intersect_partitions,
    relabel_by_size,
    relabel_consecutive,
)

# Several tables have a row per node and a column per community.
MAX_DENSE_COMMUNITIES = 32
_N_EM_STEPS = 6
_N_POWER_STEPS = 3
_N_EXTRA_SEGMENTS = 2
# Scores are rounded to multiples of its inverse, so that round-off never decides a label.
_SCORE_SCALE = 2.0**20


class _BlockFit(NamedTuple):
    weights: Array  # per node and community: its weight into the community
    exposures: Array  # per cell and community: the sum of d_j * F_ij over the members
    rates: Array  # the mixing matrix
    observed: Array  # per pair of communities: the edges between them
    volumes: Array  # per cell and community: the sum of the weighted degrees in both


class MixingModel:
    """The model on one graph, given the other layers. Weights count in units of their mean."""

    def __init__(self, backend: Backend, graph: CSRGraph, others: Sequence[Array]) -> None:
        self.backend, self.graph, xp = backend, graph, backend.xp
        self.degrees = build_finest_level(backend, graph).weighted_degree
        self.total = max(float(self.degrees.sum()), 1.0)
        self.unit = self.total / len(graph.weights)
        self.counts = self.degrees / self.unit
        # The nodes of a cell share their community in every other layer, and so their F_ij.
        nodes = xp.arange(graph.n_nodes)
        self.cells = reduce(intersect_partitions, others, xp.zeros_like(nodes)).astype(np.int64)
        self.n_cells = int(self.cells.max()) + 1
        representatives = xp.empty(self.n_cells, dtype=np.int64)
        representatives[self.cells] = nodes
        self._last_fit: tuple[Array, _BlockFit] | None = None
        # F_ij = 1 + the sum of the excess rates of the communities that i and j share.
        self.excess_rates = []
        for labels in others:
            _, internal, volume = compute_community_sums(backend, graph, labels)
            within = internal * (self.total - volume)
            between = (volume - internal + self.unit) * xp.maximum(volume, 1.0)
            rates = xp.maximum(within / between - 1, 0.0)
            self.excess_rates.append((labels[representatives].astype(np.int64), rates))

    def refine_labels(self, proposals: Sequence[Array]) -> Array:
        """Return the best fit from the proposals, or from segments of the first one's order.

        A first proposal with many communities is returned unchanged.
        """
        starts = [_absorb_small_communities(labels) for labels in proposals]
        n_segments = int(starts[0].max()) + 1 + _N_EXTRA_SEGMENTS
        if n_segments > MAX_DENSE_COMMUNITIES:
            return proposals[0]
        segments = starts[0]
        for _ in range(_N_POWER_STEPS):
            segments = self._segment_principal_order(segments, n_segments)
        starts = [labels for labels in starts if int(labels.max()) < MAX_DENSE_COMMUNITIES]
        return max(map(self._fit_labels, [*starts, segments]), key=self._score_labels)

    def compute_information(self, labels: Array) -> float:
        """Return the log-likelihood ratio to a single community, in nats per edge."""
        xp, (_, exposures, rates, observed, volumes) = self.backend.xp, self._fit_blocks(labels)
        expected = exposures @ rates.T / exposures.sum(axis=1, keepdims=True)
        log_ratio = (observed * xp.log(rates)).sum() - (
            volumes * xp.log(expected)
        ).sum() / self.unit
        return float(log_ratio) / len(self.graph.weights)

    def _score_labels(self, labels: Array) -> float:
        score = self.compute_information(labels) - MIN_GAIN_PER_EDGE * int(labels.max())
        return round(score, 9)  # round-off, which differs between devices, never decides

    def _fit_blocks(self, labels: Array) -> _BlockFit:
        """Fit the mixing matrix. The last fit is reused if `labels` is the same object."""
        if self._last_fit is None or self._last_fit[0] is not labels:
            self._last_fit = None  # releases the dense tables first
            self._last_fit = labels, self._compute_block_fit(labels)
        return self._last_fit[1]

    def _compute_block_fit(self, labels: Array) -> _BlockFit:
        xp, n_labels, n_cells = self.backend.xp, int(labels.max()) + 1, self.n_cells
        weights = self.backend.kernels.sum_weights_by_label(self.graph, labels, n_labels)
        volumes = bincount(self.cells * n_labels + labels, self.degrees, n_cells * n_labels)
        exposures = xp.empty((n_cells, n_labels))
        exposures[:] = volumes.reshape(exposures.shape).sum(axis=0) + 1
        for cell_labels, excess_rates in self.excess_rates:
            blocks = (cell_labels[:, None] * n_labels + xp.arange(n_labels)).ravel()
            shared = bincount(blocks, volumes, len(excess_rates) * n_labels).reshape(-1, n_labels)
            exposures += (shared * excess_rates[:, None]).take(cell_labels, axis=0)
        volumes = volumes.reshape(exposures.shape)
        indicators = xp.arange(n_labels, dtype=np.int32)[:, None] == labels
        observed = indicators.astype(np.float64) @ weights / self.unit
        expected = volumes.T @ (exposures / exposures.sum(axis=1, keepdims=True)) / self.unit
        return _BlockFit(weights, exposures, (observed + 1) / (expected + 1), observed, volumes)

    def _segment_principal_order(self, labels: Array, n_segments: int) -> Array:
        """Order the nodes along the mixing matrix's leading contrast, and cut equal segments."""
        xp, (weights, exposures, rates, *_) = self.backend.xp, self._fit_blocks(labels)
        scale = np.sqrt(to_host(bincount(labels, self.degrees)) + 1)
        contrasts = (to_host(rates + rates.T) / 2 - 1) * np.outer(scale, scale)
        positions = np.linalg.eigh(contrasts)[1][:, -1] / scale
        positions = xp.asarray(positions / positions[np.abs(positions).argmax()])
        expected = (exposures @ positions / exposures.sum(axis=1))[self.cells]
        residuals = weights @ positions / self.unit - self.counts * expected
        # Integer coordinates give the same order on every device.
        coordinates = xp.rint(residuals / (self.counts + 1) * 2**16)
        nodes, segments = xp.arange(len(labels)), xp.empty_like(labels)
        segments[xp.argsort(coordinates * len(labels) + nodes)] = nodes * n_segments // len(labels)
        return relabel_consecutive(segments)[0]

    def _run_em(self, labels: Array, n_steps: int) -> Array:
        """Move every node to its most probable community given its degree, `n_steps` times."""
        xp = self.backend.xp
        for _ in range(n_steps):
            weights, exposures, rates, *_ = self._fit_blocks(labels)
            scores = weights @ (xp.log(rates).T * (_SCORE_SCALE / self.unit))
            penalties = (xp.log(exposures @ rates.T) * _SCORE_SCALE).take(self.cells, axis=0)
            penalties *= self.counts[:, None]
            scores -= penalties
            scores += xp.log(bincount(labels, length=len(rates))) * _SCORE_SCALE
            choices = xp.rint(scores, out=scores).argmax(axis=1)
            if bool((choices == labels).all()):
                break
            labels = relabel_consecutive(choices)[0]
        return labels

    def _fit_labels(self, labels: Array) -> Array:
        """Run EM, and merge the two most similar communities until all pairs are distinct."""
        labels = self._run_em(labels, _N_EM_STEPS)
        while len(rates := to_host(self._fit_blocks(labels).rates)) > 2:
            affinity = np.triu(np.sqrt(rates * rates.T / np.outer(*[rates.diagonal()] * 2)), 1)
            if affinity.max() < MAX_MIXING_AFFINITY:
                break
            kept, merged = divmod(int(affinity.argmax()), len(rates))
            labels = relabel_consecutive(self.backend.xp.where(labels == merged, kept, labels))[0]
            labels = self._run_em(labels, _N_EM_STEPS // 2)
        return self._run_em(labels, _N_EM_STEPS // 2)


def _absorb_small_communities(labels: Array) -> Array:
    """Add to the largest community those below a tenth of the size of a typical node's."""
    ranked = relabel_by_size(labels)
    sizes = bincount(ranked)
    n_large = int((sizes > 0.1 * float(sizes @ sizes) / len(labels)).sum())
    return get_array_module(labels).where(ranked < n_large, ranked, 0)
