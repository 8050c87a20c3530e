"""HICODE as published: identify layers by weakening, then refine each with the others weakened."""

from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from statistics import fmean
from typing import NamedTuple

from gpu_hicode.algorithms.layers.context import SearchContext, SearchHistory, exclude_layer
from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.core.partitions import compute_modularity, fill_missing_labels

CANDIDATE_COUNTS = range(2, 7)

_N_TRIAL_ROUNDS = 10


class Round(NamedTuple):
    """Layers, and their mean modularity, each on the graph with the others weakened."""

    layers: list[Array]
    score: float


def run_hicode(
    context: SearchContext, history: SearchHistory, n_layers: int, rng_key: int
) -> Round:
    """Return the round with the highest score."""
    n_rounds = context.options.rounds
    if n_rounds is None:
        n_rounds = context.scale_iteration_count(20, 100, factor=10)

    def record_round(current: Round) -> float:
        index = history.record_round(n_layers, current.score)
        context.report("Refining the layers", index, n_rounds)
        return current.score

    return max(islice(iter_rounds(context, n_layers, rng_key), n_rounds + 1), key=record_round)


def compute_improvement_ratio(context: SearchContext, n_layers: int, rng_key: int) -> float:
    """Return the mean modularity over some refinement rounds, relative to identification.

    The published rule selects the layer count at which this ratio is highest.
    """
    means = []
    rounds = islice(iter_rounds(context, n_layers, rng_key), _N_TRIAL_ROUNDS + 1)
    for index, current in enumerate(rounds):
        context.report(f"Trying {n_layers} layers", index, _N_TRIAL_ROUNDS)
        score_layer = partial(compute_modularity, context.backend, context.graph)
        means.append(fmean(map(score_layer, current.layers)))
    return fmean(means[1:]) / means[0] if means[0] > 0 else 0.0


def iter_rounds(context: SearchContext, n_layers: int, rng_key: int) -> Iterator[Round]:
    """Yield the identification, then refinement rounds indefinitely."""
    layers = fill_missing_labels(context.initial)
    for index in count():
        step_key = derive_key(rng_key, n_layers, index)
        run_step = _refine_layers if index else partial(_identify_layers, n_layers)
        *layers, scores = context.checkpoint.step(
            context.backend, step_key, partial(run_step, context, layers, step_key)
        )
        yield Round(layers, fmean(scores.tolist()))


def _identify_layers(
    n_layers: int, context: SearchContext, initial: list[Array], rng_key: int
) -> list[Array]:
    """Detect each layer with the earlier ones weakened. Return the layers, then their scores."""
    known, layers, scores = context.known_layers, list(initial), []
    while len(layers) < n_layers:
        reduced = context.weaken_layers(known + layers, rng_key)
        layers.append(context.run_base(reduced, derive_key(rng_key, len(layers))))
    for index, labels in enumerate(layers):
        reduced = context.weaken_layers(known + exclude_layer(layers, index), rng_key)
        scores.append(compute_modularity(context.backend, reduced, labels))
    return [*layers, context.backend.xp.asarray(scores)]


def _refine_layers(context: SearchContext, layers: list[Array], rng_key: int) -> list[Array]:
    """Detect each layer again with all others weakened. Return the layers, then their scores."""
    known, layers, scores = context.known_layers, list(layers), []
    for index in range(len(layers)):
        layer_key = derive_key(rng_key, index)
        reduced = context.weaken_layers(known + exclude_layer(layers, index), layer_key)
        layers[index] = context.run_base(reduced, layer_key)
        scores.append(compute_modularity(context.backend, reduced, layers[index]))
    return [*layers, context.backend.xp.asarray(scores)]
