"""Mean-field inference of the new nodes' labels under the additive layer model.

With the other layers held fixed, node i scores community c as in a Gibbs sweep:
sum over neighbours in c of weight * log(1 + rate_c / the edge's other rates)
- rate_c * degree_i * volume_c / total + log(size_c).
That is the form that the `compute_posteriors` kernel evaluates, with a log-ratio per entry.
"""

import numpy as np

from gpu_hicode.algorithms.layers.model import compute_graph_statistics, fit_layer_model
from gpu_hicode.algorithms.layers.weight_transform import build_model_graph
from gpu_hicode.algorithms.prediction.propagation import Posterior, Subgraph
from gpu_hicode.backends.arrays import Array, bincount
from gpu_hicode.backends.kernels import (
    DEGREE_SCALE,
    LABEL_SHIFT,
    LOG_RATIO_SCALE,
    MAX_CERTAINTY,
    MeanFieldParameters,
    PatternCSR,
)
from gpu_hicode.core.partitions import compute_degrees

# The kernel multiplies penalties by 1 + dispersion * degree. This value makes the 1 negligible.
_DISPERSION = 2.0**20
# The nats by which the only edge of a leaf favours its neighbour's community. A search also gives
# a leaf the labels of its neighbour.
_LEAF_LOG_RATIO = 40.0


def infer_layers(subgraph: Subgraph, posteriors: list[Posterior]) -> list[Posterior]:
    """Update the new nodes in each layer in turn, and refit the rates as the labels improve."""
    model = _LayerPredictor(subgraph, posteriors)
    for sweep in range(subgraph.n_sweeps):
        if sweep in (1, subgraph.n_sweeps - 2):
            model.fit_rates()
        for layer in range(len(posteriors)):
            model.update_layer(layer, sweep)
    return model.posteriors


class _LayerPredictor:
    """The rates of the model, and the current posterior of each layer."""

    def __init__(self, subgraph: Subgraph, posteriors: list[Posterior]) -> None:
        backend, xp = subgraph.backend, subgraph.backend.xp
        self.subgraph, self.posteriors = subgraph, list(posteriors)
        graph = build_model_graph(backend, len(subgraph.nodes), subgraph.edges.sum_views())
        self.statistics = statistics = compute_graph_statistics(backend, graph)
        indptr, entries, self.rows = subgraph.select_new_rows(graph.indptr)
        self.graph = PatternCSR(indptr, graph.indices[entries], xp.arange(len(entries), dtype="i4"))
        self.counts = graph.weights[entries] / statistics.dispersion
        self.is_leaf_entry = (compute_degrees(graph) == 1)[self.rows]
        scaled_degrees = statistics.weighted_degree / statistics.dispersion * DEGREE_SCALE
        self.degrees = xp.minimum(scaled_degrees, 2.0**30).astype(np.int32).reshape(-1, 1)
        # Until the first fit, the background explains half of each node's weight, and the layers
        # explain the rest equally.
        self.background_rate = 0.5
        self.rates = [
            0.5 / len(posteriors) * statistics.total_volume / self._sum_volumes(posterior)
            for posterior in posteriors
        ]
        self.shared_rates = [xp.zeros(len(entries), np.float32) for _ in posteriors]

    def _sum_volumes(self, posterior: Posterior) -> Array:
        weights = self.statistics.weighted_degree * posterior.probability
        return bincount(posterior.labels, self.subgraph.backend.xp.rint(weights))

    def fit_rates(self) -> None:
        """Fit the rates to the current labels."""
        fit = fit_layer_model(self.statistics, [labels for labels, _ in self.posteriors])
        offsets, self.background_rate = fit.label_offsets, fit.rates.background_rate
        for layer in range(len(self.posteriors)):
            self.rates[layer] = fit.rates.community_rates[offsets[layer] : offsets[layer + 1]]
            self._update_shared_rates(layer)

    def _update_shared_rates(self, layer: int) -> None:
        """Store, per entry, the expected rate that `layer` contributes to its edge."""
        labels, probability = self.posteriors[layer]
        is_shared = labels[self.rows] == labels[self.graph.indices]
        node_rates = self.rates[layer].astype(np.float32)[labels] * probability
        self.shared_rates[layer] = node_rates[self.rows] * is_shared

    def update_layer(self, layer: int, sweep: int) -> None:
        """Recompute the posterior of the new nodes in `layer`."""
        subgraph, posterior = self.subgraph, self.posteriors[layer]
        beliefs = subgraph.encode_beliefs(posterior, sweep)
        proposed = subgraph.backend.kernels.compute_posteriors(
            self.graph, self.degrees, beliefs, self._build_parameters(layer)
        )
        adjacent = self._restrict_to_adjacent(Posterior(*proposed), beliefs)
        self.posteriors[layer] = subgraph.update_new_nodes(posterior, adjacent)
        self._update_shared_rates(layer)

    def _restrict_to_adjacent(self, proposed: Posterior, beliefs: Array) -> Posterior:
        """Move a node that chose no neighbour's community to that of its most certain neighbour.

        The volume penalty can outweigh a few edges, which would send a path of new nodes to a
        community that it does not touch.
        """
        xp, (labels, probability) = self.subgraph.backend.xp, proposed
        known_labels = xp.where(beliefs & MAX_CERTAINTY, beliefs >> LABEL_SHIFT, -1)
        is_nonadjacent = self.subgraph.is_new
        is_nonadjacent[self.rows[known_labels[self.graph.indices] == labels[self.rows]]] = False
        entries = xp.flatnonzero(is_nonadjacent[self.rows])
        candidates = beliefs[self.graph.indices[entries]].astype(np.uint64)
        keys = (candidates & MAX_CERTAINTY) << 32 | candidates >> LABEL_SHIFT
        best_keys = xp.zeros(len(labels), dtype=np.uint64)
        xp.maximum.at(best_keys, self.rows[entries], keys)
        nodes = xp.flatnonzero(best_keys >> 32 > 0)
        labels[nodes] = (best_keys[nodes] & 0xFFFFFFFF).astype(np.int32)
        upper_bound = xp.minimum(probability[nodes], 1 - probability[nodes])
        # At least 1 / MAX_CERTAINTY, so that the label still propagates.
        probability[nodes] = xp.maximum(upper_bound, 1 / MAX_CERTAINTY)
        return proposed

    def _build_parameters(self, layer: int) -> MeanFieldParameters:
        xp, statistics = self.subgraph.backend.xp, self.statistics
        rates, posterior = self.rates[layer], self.posteriors[layer]
        other_rates = sum(self.shared_rates[:layer] + self.shared_rates[layer + 1 :])
        entry_rates = rates.astype(np.float32)[posterior.labels][self.graph.indices]
        log_ratios = self.counts * xp.log(entry_rates / (other_rates + self.background_rate) + 1)
        log_ratios[self.is_leaf_entry] = _LEAF_LOG_RATIO

        def append_mean(values: Array) -> Array:
            return xp.concatenate([values, values.mean(keepdims=True)])

        penalties = rates * self._sum_volumes(posterior) / statistics.total_volume
        rate_per_count = rates * statistics.dispersion / statistics.total_volume
        sizes = bincount(posterior.labels[~self.subgraph.is_new])
        return MeanFieldParameters(
            log_ratios=xp.minimum(log_ratios * LOG_RATIO_SCALE, 2.0**30).astype(np.int32),
            dispersions=xp.full(1, _DISPERSION),
            log_priors=xp.log(append_mean(sizes)),
            degree_penalties=append_mean(penalties).reshape(-1, 1) / _DISPERSION,
            self_corrections=append_mean(rate_per_count).reshape(-1, 1) / _DISPERSION**2,
        )
