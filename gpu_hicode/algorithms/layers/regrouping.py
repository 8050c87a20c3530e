"""Changes to the granularity of finished layers, each with the other layers weakened."""

from collections.abc import Sequence

from gpu_hicode.algorithms.community.agreement import find_parent
from gpu_hicode.algorithms.community.constraints import constrain_partition
from gpu_hicode.algorithms.community.resolution import estimate_resolution
from gpu_hicode.algorithms.community.stability import Reliability
from gpu_hicode.algorithms.layers.context import SearchContext, exclude_layer
from gpu_hicode.algorithms.layers.proposals import build_reduced_graph
from gpu_hicode.algorithms.layers.replicates import replicate_detection
from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.core.partitions import count_communities, relabel_by_size


def isolate_layer(
    context: SearchContext, layers: Sequence[Array], index: int, rng_key: int
) -> CSRGraph:
    """Return the graph with the known and other layers weakened, or confined to a parent layer."""
    others = context.known_layers + exclude_layer(layers, index)
    return build_reduced_graph(context, others, find_parent(layers[index], others), rng_key)


def match_counts(detected: Sequence[int], requested: Sequence[int | None]) -> list[int]:
    """Return the index of the layer for each requested community count.

    A layer that already has a requested count takes that position. The others keep their order.
    """
    positions = range(len(detected))
    matches = {index: index for index in positions if detected[index] == requested[index]}
    remaining = [index for index in positions if index not in matches]
    for position in list(remaining):
        equal = [index for index in remaining if detected[index] == requested[position]]
        if equal:
            matches[position] = equal[0]
            remaining.remove(equal[0])
    return [matches[index] if index in matches else remaining.pop(0) for index in positions]


def constrain_layers(context: SearchContext, layers: Sequence[Array], rng_key: int) -> list[Array]:
    """Apply `communities` and `min_community_size`. An unchanged layer stays the same object."""
    layers, min_size = list(layers), context.options.min_community_size
    for index, count in enumerate(context.options.list_community_counts(len(layers))):
        if count is None and min_size == 1:
            continue
        graph = isolate_layer(context, layers, index, rng_key)
        labels = constrain_partition(
            context.backend, graph, layers[index], count, min_size, rng_key
        )
        if bool((relabel_by_size(labels) != relabel_by_size(layers[index])).any()):
            layers[index] = labels
    return layers


def replicate_at_count(
    context: SearchContext, layers: Sequence[Array], index: int, rng_key: int
) -> Reliability:
    """Compare one layer with independent detections that have the same community count."""
    backend, graph = context.backend, isolate_layer(context, layers, index, rng_key)
    n_communities = count_communities(graph, layers[index]) or None
    resolution = estimate_resolution(backend, graph, layers[index])

    def detect_replicate(replicate_key: int) -> Array:
        labels = context.run_base(graph, replicate_key, resolution)
        return constrain_partition(backend, graph, labels, n_communities, 1, replicate_key)

    return replicate_detection(context, layers[index], detect_replicate, rng_key)
