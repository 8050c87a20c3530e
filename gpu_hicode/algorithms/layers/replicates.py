"""Stability and confidence from repeated detection, where the additive model gives no samples."""

from collections.abc import Callable, Sequence
from functools import partial

from gpu_hicode.algorithms.community.stability import Reliability, compare_replicates
from gpu_hicode.algorithms.layers.context import SearchContext, exclude_layer
from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.rng import derive_key


def replicate_detection(
    context: SearchContext, labels: Array, detect: Callable[[int], Array], rng_key: int
) -> Reliability:
    """Compare `labels` with `detect(rng_key)` under several other keys."""
    keys = (derive_key(rng_key, "replicate", index) for index in range(context.n_replicates))
    return compare_replicates(labels, map(detect, keys))


def measure_reliability(
    context: SearchContext, layers: Sequence[Array], rng_key: int
) -> list[Reliability]:
    """Repeat the base algorithm for each layer after the known, with the others weakened."""
    reliabilities = []
    for index in range(len(context.known), len(layers)):
        graph = context.weaken_layers(exclude_layer(layers, index), rng_key)
        detect = partial(context.run_base, graph)
        reliabilities.append(replicate_detection(context, layers[index], detect, rng_key))
    return reliabilities
