"""The significance tests of layers, the same for every method and option.

1. Evidence: a layer shortens the description of the graph under the additive model.
2. Distinctness: it crosses or nests in each stronger layer and each known one.

That is sufficient if the layers explain the graph's triangles. Otherwise any further partition
shortens the description, so there is a third test:

3. Reproducibility: disjoint halves of the nodes lead to similar communities. Every graph with many
   triangles has one partition into local groups, so only the finest layer may rely on all edges.
   The others must show in the weak ties, which local groups do not explain.
"""

from collections.abc import Sequence
from functools import partial, reduce
from statistics import fmean

from gpu_hicode.algorithms.community.agreement import (
    compute_dependence,
    compute_granularity,
    find_parent,
)
from gpu_hicode.algorithms.community.embeddedness import has_weak_ties
from gpu_hicode.algorithms.community.mixing import MixingModel
from gpu_hicode.algorithms.community.resolution import estimate_resolution
from gpu_hicode.algorithms.community.stability import measure_split_half_agreement
from gpu_hicode.algorithms.community.weakening import scale_edges
from gpu_hicode.algorithms.layers.context import SearchContext, Verdict
from gpu_hicode.algorithms.layers.description_length import compute_description_length
from gpu_hicode.algorithms.layers.diagnostics import compute_overdispersion, has_superadditive_rates
from gpu_hicode.algorithms.layers.model import LayerModelFit, compute_graph_statistics
from gpu_hicode.algorithms.layers.proposals import build_reduced_graph
from gpu_hicode.algorithms.parameters import (
    MAX_CROSSING_AMI,
    MAX_DISCRETE_OVERDISPERSION,
    MIN_EVIDENCE,
    MIN_SPLIT_HALF_ARI,
)
from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.core.partitions import compute_modularity, intersect_partitions

NO_EVIDENCE = "It explains the edges no better than the degrees and the other layers do."
_INDEPENDENT = "It explains the edges better than the degrees and the other layers do."
_REPRODUCIBLE = "It explains the edges, and separate halves of the nodes lead to similar groups."
_REDUNDANT = "It is another division of a stronger or known layer, not a separate grouping."
_IRREPRODUCIBLE = "Separate halves of the nodes lead to different groups, as in a uniform cloud."
_ARBITRARY = "A different division of the nodes fits the same edges at least as well."
_LOCAL_ONLY = "Shared neighbours explain the edges, which leaves no room for a further grouping."


def compute_evidence(context: SearchContext, fit: LayerModelFit) -> dict[int, float]:
    """Return the nats lost without each layer after the known ones, by its index.

    A copy of a real layer makes both look redundant. So the weakest layer without evidence is
    excluded, and the others are evaluated again.
    """
    n_known = len(context.known)
    evidence, remaining, gain = {}, list(range(n_known, len(fit.layers))), fit.gain
    while remaining:
        for index in remaining:
            others = (fit.layers[other] for other in remaining if other != index)
            evidence[index] = gain - context.fit_model([*fit.layers[:n_known], *others], fit).gain
        weakest = min(reversed(remaining), key=lambda index: round(evidence[index], 3))
        if evidence[weakest] > MIN_EVIDENCE:
            break
        remaining.remove(weakest)
        gain -= evidence[weakest]
    return evidence


def assess_layers(
    context: SearchContext, fit: LayerModelFit, rng_key: int, is_transitive: bool = False
) -> list[Verdict]:
    """Return a verdict on each layer after the known ones.

    `is_transitive` says that the graph is already known to have unexplained triangles.
    """
    layers, evidence = fit.layers, compute_evidence(context, fit)
    known_indices = list(range(len(context.known)))
    accepted: list[int] = []
    failures: dict[int, str | None] = {}
    for index in sorted(evidence, key=lambda index: -round(evidence[index], 3)):
        stronger = (layers[other] for other in known_indices + accepted)
        if evidence[index] <= MIN_EVIDENCE:
            failures[index] = NO_EVIDENCE
        elif any(
            compute_dependence(layers[index], other) >= MAX_CROSSING_AMI for other in stronger
        ):
            failures[index] = _REDUNDANT
        else:
            accepted.append(index)
    is_transitive = is_transitive or not context.is_model_adequate(fit)
    is_transitive = is_transitive and not _is_multiplicative(context, layers)
    if is_transitive and accepted:
        finest = max(accepted, key=lambda index: compute_granularity(layers[index]))
        for index in accepted:
            others = [layers[other] for other in known_indices + accepted if other != index]
            check = _check_local_layer if index == finest else check_global_layer
            failures[index] = check(context, layers[index], others, derive_key(rng_key, index))
    success = _REPRODUCIBLE if is_transitive else _INDEPENDENT
    return [
        Verdict(evidence[index], not failures.get(index), failures.get(index) or success)
        for index in sorted(evidence)
    ]


def _is_multiplicative(context: SearchContext, layers: Sequence[Array]) -> bool:
    """Return whether the excess triangles are due only to rates that multiply."""
    if len(layers) < 2 or not has_superadditive_rates(context.statistics, layers):
        return False
    cells = reduce(intersect_partitions, layers)
    return context.is_model_adequate(context.fit_model([*layers, cells]))


def _check_local_layer(
    context: SearchContext, labels: Array, others: Sequence[Array], rng_key: int
) -> str | None:
    """Return why the finest layer fails the test of reproducibility, or None if it passes."""
    parent = find_parent(labels, others)
    graph = scale_edges(build_reduced_graph(context, others, parent, rng_key), context.embeddedness)
    within = None if parent is None else others[parent]
    resolution = estimate_resolution(context.backend, graph, labels)
    return _check_reproducibility(context, graph, resolution, rng_key, within)


def check_global_layer(
    context: SearchContext, labels: Array, others: Sequence[Array], rng_key: int
) -> str | None:
    """Return why a layer fails the tests on the weak ties, or None if it passes."""
    backend = context.backend
    # Discrete groups are no tiles, so a shorter description of the weak ties is proof enough.
    if 0 < compute_overdispersion(context.statistics, [labels]) <= MAX_DISCRETE_OVERDISPERSION:
        statistics = compute_graph_statistics(backend, context.weak_ties)
        n_edges = statistics.total_volume / 2 / statistics.dispersion
        information = MixingModel(backend, context.weak_ties, others).compute_information(labels)
        if n_edges * information > compute_description_length(labels) + MIN_EVIDENCE:
            return None
    # Where a geometry determines every edge, even the least embedded edges are local, and every
    # direction of the space would give a reproducible layer.
    if not has_weak_ties(context.embeddedness):
        return _LOCAL_ONLY
    graph = context.weaken_layers(others, rng_key, context.weak_ties)
    alternative = context.run_base(context.weaken_layers([labels], rng_key, graph), rng_key)
    score_partition = partial(compute_modularity, backend, graph)
    if score_partition(alternative) >= score_partition(labels):
        return _ARBITRARY
    return _check_reproducibility(context, graph, 1.0, rng_key)


def _check_reproducibility(
    context: SearchContext,
    graph: CSRGraph,
    resolution: float,
    rng_key: int,
    within: Array | None = None,
) -> str | None:
    """Split the nodes repeatedly, until the mean agreement is clearly above or below the limit."""
    agreements: list[float] = []
    for index in range(context.scale_iteration_count(2, 12, factor=3)):
        split_key = derive_key(rng_key, "split", index)
        agreements.append(
            measure_split_half_agreement(
                context.backend, graph, context.run_base, resolution, split_key, within
            )
        )
        if abs(fmean(agreements) / MIN_SPLIT_HALF_ARI - 1) > 1.5 / len(agreements):
            break
    return None if fmean(agreements) >= MIN_SPLIT_HALF_ARI else _IRREPRODUCIBLE
