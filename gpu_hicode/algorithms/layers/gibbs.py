"""Gibbs sampling of the labels under the additive model, and each node's modal label."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.community.agreement import find_parent
from gpu_hicode.algorithms.community.weakening import keep_intra_community_edges
from gpu_hicode.algorithms.layers.context import SearchContext, exclude_layer
from gpu_hicode.algorithms.layers.model import (
    LayerModelFit,
    compute_expected_weights,
    run_em_step,
    sum_by_community,
)
from gpu_hicode.algorithms.parameters import BURN_IN_INVERSE_TEMPERATURE
from gpu_hicode.backends.arrays import Array, bincount, get_array_module, mark_run_starts
from gpu_hicode.backends.kernels import CSRGraph, GibbsSweepState
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.core.partitions import relabel_consecutive

# The argmax of scores plus Gumbel noise is a draw from their softmax.
_GUMBEL_QUANTILES = -np.log(-np.log((np.arange(1024) + 0.5) / 1024))
# A node whose community leads by this many nats is skipped until the active set is reset.
_DEACTIVATION_MARGIN = 8.0
_ACTIVE_SET_RESET_INTERVAL = 9
_RATE_UPDATE_INTERVAL = 4


class MarginalModes(NamedTuple):
    """Per layer: consecutive labels, and the fraction of the samples that had each label."""

    layers: list[Array]
    frequencies: list[Array]


def iter_label_samples(
    context: SearchContext,
    start: LayerModelFit,
    rng_key: int,
    n_tempered_sweeps: int = 0,
    n_fixed_layers: int = 0,
) -> Iterator[Array]:
    """Yield the labels after each sweep, as one array that is updated in place.

    `start` begins with the known layers, in which only the unlabelled nodes are resampled. The
    first `n_fixed_layers` are not resampled at all.
    """
    statistics, backend, xp = context.statistics, context.backend, context.backend.xp
    rates = start.rates._replace(labels=start.rates.labels.copy())
    n_communities, noise = start.label_offsets[-1], xp.asarray(_GUMBEL_QUANTILES)
    volumes = sum_by_community(statistics.weighted_degree, rates.labels, n_communities)
    masks = [labels < 0 for labels in context.known]
    masks += [xp.ones(context.graph.n_nodes, dtype=bool)] * (len(start.layers) - len(masks))
    graphs = {
        layer: _build_sampling_graph(context, start.layers, layer)
        for layer, mask in enumerate(masks)
        if layer >= n_fixed_layers and bool(mask.any())
    }
    for sweep in count():
        if sweep % _ACTIVE_SET_RESET_INTERVAL == 0:
            active = [mask.astype(np.uint8) for mask in masks]
        if sweep % _RATE_UPDATE_INTERVAL == 0:
            if sweep:
                exposure = compute_expected_weights(statistics, rates.labels, n_communities)
                rates = run_em_step(statistics, rates, start.label_offsets, exposure)[0]
            log_prior = xp.log(xp.maximum(bincount(rates.labels.ravel(), None, n_communities), 1.0))
        inverse_temperature = BURN_IN_INVERSE_TEMPERATURE if sweep < n_tempered_sweeps else 1.0
        nats_per_weight = inverse_temperature / statistics.dispersion
        for layer, (graph, nonadjacent_log_prior) in graphs.items():
            state = GibbsSweepState(
                statistics.weighted_degree,
                volumes,
                active[layer],
                log_prior,
                noise,
                nats_per_weight,
                nats_per_weight / statistics.total_volume,
                nonadjacent_log_prior,
                _DEACTIVATION_MARGIN,
            )
            sweep_key = derive_key(rng_key, sweep, layer)
            backend.kernels.sample_layer(graph, rates, layer, state, sweep_key, context.run_mask)
        yield rates.labels


def _build_sampling_graph(
    context: SearchContext, layers: Sequence[Array], index: int
) -> tuple[CSRGraph, float]:
    """Return the edges along which a layer's nodes move, and the log prior of any other move.

    A nested layer is confined to its parent, or single external edges would move nodes out of it.
    """
    others = exclude_layer(layers, index)
    parent = find_parent(layers[index], others)
    if parent is None:
        return context.graph, math.log(context.graph.n_nodes)
    return keep_intra_community_edges(context.backend, context.graph, others[parent]), -math.inf


def compute_marginal_modes(chain: Iterator[Array], burn_in: int, n_samples: int) -> MarginalModes:
    """Return each node's modal label over `n_samples` sweeps, after `burn_in` others."""
    for _ in range(burn_in):
        next(chain)
    sample = next(chain)
    xp, shape = get_array_module(sample), sample.shape
    # Most labels never change, so only the differences from the first sample are stored, each as
    # position << 32 | label.
    modes = sample.ravel().copy()
    differences = []
    for _ in range(n_samples - 1):
        sample = next(chain).ravel()
        positions = xp.flatnonzero(sample != modes)
        differences.append(positions << 32 | sample[positions])
    changes = xp.sort(xp.concatenate(differences))
    counts = xp.full(len(modes), n_samples)
    if len(changes):
        counts -= bincount(changes >> 32, length=len(modes)).astype(np.int64)
        is_first = mark_run_starts(changes)
        change_counts = bincount(xp.cumsum(is_first) - 1).astype(np.int64)
        changes = changes[is_first]
        best = counts << 32 | modes
        alternatives = change_counts << 32 | changes & 0xFFFFFFFF
        xp.maximum.at(best.view(np.uint64), changes >> 32, alternatives.view(np.uint64))
        counts, modes = best >> 32, (best & 0xFFFFFFFF).astype(np.int32)
    layers = [relabel_consecutive(column)[0] for column in modes.reshape(shape).T]
    return MarginalModes(layers, list((counts / n_samples).reshape(shape).T))
