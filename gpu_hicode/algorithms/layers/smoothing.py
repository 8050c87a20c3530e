"""Improvement of a fit by moves of single nodes: Gibbs sweeps, then each node's modal label."""

from collections.abc import Iterator

from gpu_hicode.algorithms.layers.context import SearchContext
from gpu_hicode.algorithms.layers.gibbs import compute_marginal_modes, iter_label_samples
from gpu_hicode.algorithms.layers.model import LayerModelFit
from gpu_hicode.algorithms.parameters import MIN_SETTLED_FREQUENCY, MIN_SWEEP_NATS_PER_NODE
from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.rng import derive_key

_STAGE_LENGTHS = (4, 8, 16, 32)


def smooth_layers(context: SearchContext, start: LayerModelFit, rng_key: int) -> LayerModelFit:
    """Return the fit of the modal labels of some Gibbs sweeps, after a tempered burn-in."""
    if context.options.resolution is not None:  # sweeps would undo the user's resolution
        return start
    n_tempered = context.scale_iteration_count(1, 28, factor=2)
    n_samples = context.scale_iteration_count(2, 20, factor=0.3)
    chain = iter_label_samples(context, start, derive_key(rng_key, "sweeps"), n_tempered)
    layers, frequencies = compute_marginal_modes(chain, n_tempered + n_samples // 3, n_samples)
    fit = context.fit_model(layers)
    if not context.is_large:
        return fit
    if len(layers) > 1 and start.is_better(fit, context.min_gain):
        return start  # the sweeps dissolve a layer, or the model does not hold
    is_settled = all(float(values.mean()) > MIN_SETTLED_FREQUENCY for values in frequencies)
    return fit if is_settled else _extend_chain(context, chain, fit)


def grow_last_layer(context: SearchContext, start: LayerModelFit, rng_key: int) -> LayerModelFit:
    """Resample the last layer for as long as it gains. Return `start` unless that is exceeded.

    A trace of a real layer grows under the sweeps, and a partition that fits only noise decays.
    """
    if context.options.resolution is not None:
        return start
    chain = iter_label_samples(context, start, rng_key, n_fixed_layers=len(start.layers) - 1)
    fit = _extend_chain(context, chain, _fit_stage(context, chain, 2, start))
    return fit if fit.is_better(start) else start


def _extend_chain(
    context: SearchContext, chain: Iterator[Array], fit: LayerModelFit
) -> LayerModelFit:
    """Run stages of doubling length while each improves on the last, and return the best fit."""
    for n_sweeps in _STAGE_LENGTHS:
        later = _fit_stage(context, chain, n_sweeps, fit)
        if later.log_likelihood <= fit.log_likelihood:  # a layer that dissolves also saves nats
            break
        if not later.is_better(fit, MIN_SWEEP_NATS_PER_NODE * n_sweeps * context.graph.n_nodes):
            return later if later.is_better(fit) else fit
        fit = later
    return fit


def _fit_stage(
    context: SearchContext, chain: Iterator[Array], n_sweeps: int, previous: LayerModelFit
) -> LayerModelFit:
    layers = compute_marginal_modes(chain, n_sweeps - 2, 2).layers
    pairs = zip(layers, previous.layers, strict=True)
    return context.fit_model(
        [old if bool((new == old).all()) else new for new, old in pairs], previous
    )
