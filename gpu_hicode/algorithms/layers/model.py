"""The additive layer model, and its fit to given layers.

The expected weight of pair ij is d_i * d_j / total * (background rate + the rates of the
communities that i and j share), where d is the weighted degree. Rates are thus multiples of what
the degrees alone predict. Weights are scored as Poisson counts, in units of their dispersion.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple, Self

import numpy as np

from gpu_hicode.algorithms.community.coarsening import build_finest_level
from gpu_hicode.algorithms.layers.description_length import compute_description_length
from gpu_hicode.algorithms.parameters import PRIOR_EDGE_COUNT
from gpu_hicode.backends.arrays import Array, bincount, get_array_module
from gpu_hicode.backends.kernels import CSRGraph, LayerRates
from gpu_hicode.backends.selection import Backend

_MIN_RATE = 1e-3
_MAX_EM_STEPS = 12
# EM has converged when a step moves less than this fraction of the weight between layers.
_EM_TOLERANCE = 0.01


@dataclass(frozen=True)
class GraphStatistics:
    """A graph without isolated nodes, and the quantities that the model holds fixed."""

    backend: Backend
    graph: CSRGraph
    weighted_degree: Array
    total_volume: float  # the sum of the weighted degrees
    total_exposure: float  # the weight that the degrees predict over all pairs of distinct nodes
    dispersion: float  # the variance of a pair's weight over its mean: the weight of one count


def compute_graph_statistics(backend: Backend, graph: CSRGraph) -> GraphStatistics:
    """Return the statistics of a graph that has at least one edge."""
    weighted_degree = build_finest_level(backend, graph).weighted_degree
    total = float(weighted_degree.sum())
    exposure = (total - float((weighted_degree * weighted_degree).sum()) / total) / 2
    typical_weight = max_weight = float(graph.weights.max())
    if float(graph.weights.min()) < max_weight:
        squares = backend.xp.ceil(graph.weights / max_weight * graph.weights)
        typical_weight *= float(squares.sum(dtype=np.float64)) / total
    mean_pair_weight = total / (graph.n_nodes * (graph.n_nodes - 1))
    dispersion = max(typical_weight - mean_pair_weight, _MIN_RATE * typical_weight)
    return GraphStatistics(backend, graph, weighted_degree, total, exposure, dispersion)


class LayerSums(NamedTuple):
    """The sums per community that do not depend on the other layers."""

    exposure: Array  # the internal weight that the degrees alone predict
    excess_weight: Array  # the internal weight beyond the layer's external rate


class LayerModelFit(NamedTuple):
    """The model fitted to layers. `rates.labels[:, l]` is `layers[l] + label_offsets[l]`."""

    layers: tuple[Array, ...]
    rates: LayerRates
    label_offsets: tuple[int, ...]
    log_likelihood: float  # nats, relative to the degrees alone
    layer_sums: tuple[LayerSums, ...] = ()
    description_lengths: tuple[float, ...] = ()  # nats per layer, given the earlier ones

    @property
    def gain(self) -> float:
        """The nats that the layers save."""
        return self.log_likelihood - sum(self.description_lengths)

    def is_better(self, other: Self, margin: float = 0.0) -> bool:
        """Compare gains, ignoring round-off, which differs between devices."""
        return self.gain > other.gain + margin + 1e-9 * abs(other.gain) + 1e-6


def fit_layer_model(
    statistics: GraphStatistics, layers: Sequence[Array], similar: LayerModelFit | None = None
) -> LayerModelFit:
    """Fit the rates by EM. Each layer has consecutive labels.

    `similar` only saves time: the sums of the label arrays that it shares are reused.
    """
    xp = statistics.backend.xp
    if not layers:
        no_labels = xp.empty((statistics.graph.n_nodes, 0), dtype=np.int32)
        return LayerModelFit((), LayerRates(no_labels, xp.empty(0), 1.0), (0,), 0.0)
    similar = similar or fit_layer_model(statistics, [])
    shared = {
        id(labels): sums for labels, sums in zip(similar.layers, similar.layer_sums, strict=True)
    }
    layer_sums = [shared.get(id(labels)) or _sum_layer(statistics, labels) for labels in layers]
    n_shared = len(list(takewhile(bool, map(operator.is_, layers, similar.layers))))
    lengths = [*similar.description_lengths[:n_shared]]
    lengths += (
        compute_description_length(layers[index], layers[:index])
        for index in range(n_shared, len(layers))
    )
    offsets = (0, *accumulate(len(sums.exposure) for sums in layer_sums))
    labels = xp.stack(
        [labels + offset for labels, offset in zip(layers, offsets, strict=False)], axis=1
    )
    exposure, explained = map(xp.concatenate, zip(*layer_sums, strict=True))
    explained *= min(1.0, 0.98 * statistics.total_volume / 2 / max(float(explained.sum()), 1.0))
    rates = _run_m_step(statistics, labels, offsets, explained, exposure)
    for _ in range(_MAX_EM_STEPS):
        previous_rates = rates.community_rates
        rates, log_likelihood = run_em_step(statistics, rates, offsets, exposure)
        change = float((abs(rates.community_rates - previous_rates) * exposure).sum())
        if change < _EM_TOLERANCE * statistics.total_exposure:
            break
    return LayerModelFit(
        tuple(layers), rates, offsets, log_likelihood, tuple(layer_sums), tuple(lengths)
    )


def run_em_step(
    statistics: GraphStatistics, rates: LayerRates, label_offsets: Sequence[int], exposure: Array
) -> tuple[LayerRates, float]:
    """Return updated rates, and the log-likelihood ratio of the given rates."""
    sums = statistics.backend.kernels.accumulate_responsibilities(statistics.graph, rates)
    explained = bincount(rates.labels.ravel(), sums[:, :-1].ravel(), label_offsets[-1])
    total_weight, total_exposure = statistics.total_volume / 2, statistics.total_exposure
    expected = rates.background_rate * total_exposure
    expected += float((rates.community_rates * exposure).sum())
    null_log_likelihood = total_weight * math.log(total_weight / total_exposure) - total_weight
    log_ratio = float(sums[:, -1].sum()) - expected - null_log_likelihood
    updated = _run_m_step(statistics, rates.labels, label_offsets, explained, exposure)
    return updated, log_ratio / statistics.dispersion


def sum_by_community(values: Array, labels: Array, n_communities: int) -> Array:
    """Sum one value per node over every community of every layer."""
    repeated = get_array_module(values).repeat(values, labels.shape[1])
    return bincount(labels.ravel(), repeated, n_communities)


def compute_expected_weights(
    statistics: GraphStatistics, labels: Array, n_communities: int
) -> Array:
    """Return each community's exposure: the internal weight that the degrees alone predict."""
    degree = statistics.weighted_degree
    volumes = sum_by_community(degree, labels, n_communities)
    squares = sum_by_community(degree * degree, labels, n_communities)
    pair_products = statistics.backend.xp.maximum(volumes * volumes - squares, 0.0)
    return pair_products / (2 * statistics.total_volume)


def _sum_layer(statistics: GraphStatistics, labels: Array) -> LayerSums:
    """Attribute to each community its internal weight in excess of its layer's external rate.

    That is exact for independent layers, and avoids slow EM convergence at low contrast.
    """
    backend, total_weight = statistics.backend, statistics.total_volume / 2
    internal = bincount(labels, backend.kernels.sum_node_weights(statistics.graph, labels)[0]) / 2
    exposure = compute_expected_weights(statistics, labels[:, None], len(internal))
    external_exposure = statistics.total_exposure - float(exposure.sum())
    external_rate = 2.0
    if external_exposure > 1e-9 * total_weight:
        external_rate = min((total_weight - float(internal.sum())) / external_exposure, 2.0)
    return LayerSums(exposure, backend.xp.maximum(internal - external_rate * exposure, 0.0))


def _run_m_step(
    statistics: GraphStatistics,
    labels: Array,
    offsets: Sequence[int],
    explained: Array,
    exposure: Array,
) -> LayerRates:
    """Return the rates at which the communities account for their `explained` weights."""
    prior = PRIOR_EDGE_COUNT * statistics.dispersion
    rates = statistics.backend.xp.empty(offsets[-1])
    for start, end in pairwise(offsets):
        layer = slice(start, end)
        layer_rate = float(explained[layer].sum()) / max(float(exposure[layer].sum()), 1.0)
        prior_exposure = prior / max(layer_rate, _MIN_RATE)
        rates[layer] = (explained[layer] + prior) / (exposure[layer] + prior_exposure)
    unexplained = statistics.total_volume / 2 - float(explained.sum())
    return LayerRates(labels, rates, max(unexplained / statistics.total_exposure, _MIN_RATE))
