"""The search for graphs whose edges are independent given the layers.

Layers are added for as long as they shorten the description of the graph. The search is abandoned
if the model's assumptions turn out not to hold.
"""

import math

from gpu_hicode.algorithms.community.agreement import count_pairs
from gpu_hicode.algorithms.community.stability import Reliability
from gpu_hicode.algorithms.layers.assumptions import ModelMismatchError
from gpu_hicode.algorithms.layers.context import Layer, SearchContext, SearchHistory
from gpu_hicode.algorithms.layers.gibbs import compute_marginal_modes, iter_label_samples
from gpu_hicode.algorithms.layers.growth import grow_layers
from gpu_hicode.algorithms.layers.model import LayerModelFit
from gpu_hicode.algorithms.layers.refinement import LocalSearch
from gpu_hicode.algorithms.layers.replicates import measure_reliability
from gpu_hicode.algorithms.layers.significance import assess_layers, compute_evidence
from gpu_hicode.algorithms.layers.smoothing import smooth_layers
from gpu_hicode.algorithms.parameters import MIN_EVIDENCE
from gpu_hicode.backends.rng import derive_key


def search_additive_layers(
    context: SearchContext, history: SearchHistory, rng_key: int
) -> list[Layer]:
    """Return the layers that shorten the description, or raise `ModelMismatchError`."""
    known = context.fit_model(context.known_layers)
    if any(bool((labels < 0).any()) for labels in context.known):
        known = smooth_layers(context, known, rng_key)
    fit = grow_layers(context, history, known, rng_key)
    fit = _prune_layers(context, history, fit, derive_key(rng_key, "prune"))
    if not context.is_model_adequate(fit):
        raise ModelMismatchError
    if len(fit.layers) == len(context.known):
        return []
    context.report("Assessing significance", 0, None)
    fit, reliabilities = _estimate_final_labels(context, fit, derive_key(rng_key, "final"))
    verdicts = assess_layers(context, fit, rng_key)
    return list(map(Layer, fit.layers[len(context.known) :], verdicts, reliabilities))


def _prune_layers(
    context: SearchContext, history: SearchHistory, fit: LayerModelFit, rng_key: int
) -> LayerModelFit:
    """Remove the layers that refinement has made redundant, and refine the others again."""
    n_known = len(context.known)
    evidence = compute_evidence(context, fit)
    kept = [index for index, nats in evidence.items() if nats > MIN_EVIDENCE]
    if len(kept) == len(evidence):
        return fit
    fit = context.fit_model([*fit.layers[:n_known], *(fit.layers[index] for index in kept)])
    if not kept:
        return fit
    search = LocalSearch(context, history, fit, rng_key)
    search.refine_layers()
    return search.best


def _estimate_final_labels(
    context: SearchContext, fit: LayerModelFit, rng_key: int
) -> tuple[LayerModelFit, list[Reliability]]:
    """Return the modal labels of a long Gibbs chain, and their agreement with its samples."""
    if context.options.resolution is not None:
        return fit, measure_reliability(context, fit.layers, rng_key)
    xp, n_samples = context.backend.xp, context.scale_iteration_count(16, 200)
    chain = iter_label_samples(context, fit, rng_key)
    layers, frequencies = compute_marginal_modes(chain, n_samples // 8, n_samples)
    sample, reliabilities = next(chain), []
    for index in range(len(context.known), len(layers)):
        stability = count_pairs(layers[index], sample[:, index]).adjusted_rand_index
        # The frequency of a mode is biased upwards, by up to sqrt(2 / pi) standard errors.
        frequency = frequencies[index]
        bias = xp.sqrt(2 / math.pi * frequency * (1 - frequency) / n_samples)
        reliabilities.append(Reliability(max(stability, 0.0), frequency - bias))
    return context.fit_model(layers), reliabilities
