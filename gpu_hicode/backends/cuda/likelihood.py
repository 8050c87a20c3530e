"""The two passes of the layer model: the E-step over the edges, and the Gibbs sweep."""

from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.backends.cuda.batches import LabelColumn, build_batches, run_sweep
from gpu_hicode.backends.cuda.edges import count_entry_threads
from gpu_hicode.backends.cuda.runtime import Kernel
from gpu_hicode.backends.kernels import CSRGraph, GibbsSweepState, LayerRates

_accumulate_responsibilities = Kernel("likelihood.cu", "accumulate_responsibilities")
_sample_communities = Kernel("likelihood.cu", "sample_communities")


def accumulate_responsibilities(graph: CSRGraph, rates: LayerRates) -> Array:
    """Sum each layer's responsibility and the log-rate over each node's edges to higher nodes."""
    n_nodes, n_layers = rates.labels.shape
    sums = get_array_module(rates.labels).zeros((n_nodes, n_layers + 1))
    _accumulate_responsibilities(count_entry_threads(graph), graph, _convert_to_struct(rates), sums)
    return sums


def sample_layer(
    graph: CSRGraph,
    rates: LayerRates,
    layer: int,
    state: GibbsSweepState,
    rng_key: int,
    run_mask: int = 0,
) -> None:
    """Run one Gibbs sweep over the labels of `layer`."""
    n_nodes, n_layers = rates.labels.shape
    batches = build_batches(
        graph.indptr, state.active, rng_key, run_mask, len(state.community_volume)
    )
    choices = get_array_module(rates.labels).empty(n_nodes, np.int32)
    choose = _sample_communities.bind_arguments(
        graph, _convert_to_struct(rates), layer, state, rng_key, choices
    )
    label_column = LabelColumn(
        rates.labels, n_layers, layer, state.weighted_degree, state.community_volume
    )
    run_sweep(batches, choose, choices, label_column)


def _convert_to_struct(rates: LayerRates) -> tuple[Any, ...]:
    labels, community_rates, background_rate = rates
    return labels, community_rates.astype(np.float32), background_rate, *labels.shape
