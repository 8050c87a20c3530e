"""Proposals of one layer from the base algorithm, free of modularity's resolution limit."""

from collections.abc import Iterator, Sequence

from gpu_hicode.algorithms.community.agreement import find_parent
from gpu_hicode.algorithms.community.coarsening import build_finest_level
from gpu_hicode.algorithms.community.local_moves import COARSE_TOLERANCE, run_local_moves
from gpu_hicode.algorithms.community.louvain import make_resolution_solver
from gpu_hicode.algorithms.community.resolution import (
    Coverage,
    compute_coverage,
    estimate_resolution,
)
from gpu_hicode.algorithms.community.split_merge import fit_community_model, split_and_merge
from gpu_hicode.algorithms.community.weakening import keep_intra_community_edges
from gpu_hicode.algorithms.layers.context import SearchContext, exclude_layer
from gpu_hicode.algorithms.parameters import MIN_SPLIT_CONTRAST
from gpu_hicode.backends.arrays import Array, bincount
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.core.partitions import (
    CommunitySums,
    compute_community_sums,
    find_owners,
    intersect_partitions,
    replace_communities,
)


def build_reduced_graph(
    context: SearchContext, others: Sequence[Array], parent: int | None, rng_key: int
) -> CSRGraph:
    """Return the graph with `others` weakened, except that `others[parent]` confines the edges."""
    if parent is None:
        return context.weaken_layers(others, rng_key)
    reduced = context.weaken_layers(exclude_layer(others, parent), rng_key)
    return keep_intra_community_edges(context.backend, reduced, others[parent])


def redetect_layer(
    context: SearchContext, layers: Sequence[Array], index: int, rng_key: int
) -> Array:
    """Detect one layer from scratch at its current scale, with the other layers weakened."""
    others = exclude_layer(layers, index)
    graph = build_reduced_graph(context, others, find_parent(layers[index], others), rng_key)
    resolution = estimate_resolution(context.backend, graph, layers[index])
    return context.run_base(graph, rng_key, resolution)


def detect_partition(
    context: SearchContext, graph: CSRGraph, rng_key: int, *, is_first: bool = False
) -> Array:
    """Run the base algorithm, and split communities while their own resolution doubles."""

    def run_base(resolution: float, _: Array | None = None) -> Array:
        return context.run_base(graph, rng_key, resolution, is_first=is_first)

    if not context.tunes_resolution:
        return run_base(1.0)
    backend, is_louvain = context.backend, context.base.name == "louvain"
    solve = make_resolution_solver(backend, graph, rng_key) if is_louvain else run_base
    labels = solve(resolution := 1.0)
    while True:
        sums = compute_community_sums(backend, graph, labels)
        if (estimate := Coverage.from_sums(sums).resolution) < 2 * resolution:
            return labels
        # At resolution 1 a small community can be cut, so the first repetition uses all edges.
        finer, resolution = solve(estimate, None if resolution == 1 else labels), estimate
        is_split = _select_splits(context, graph, labels, sums, finer)
        if not bool(is_split.any()):
            return labels
        labels = replace_communities(labels, is_split, finer)


def _select_splits(
    context: SearchContext, graph: CSRGraph, labels: Array, sums: CommunitySums, finer: Array
) -> Array:
    """Mark the communities whose parts in `finer` are far denser than the pairs between them."""
    parts = intersect_partitions(labels, finer)
    part_sums = compute_community_sums(context.backend, graph, parts)
    owners = find_owners(parts, labels)
    kept = bincount(owners, part_sums.internal_weight)
    kept_exposure = bincount(owners, part_sums.volume * part_sums.volume)
    cut, cut_exposure = sums.internal_weight - kept, sums.volume * sums.volume - kept_exposure
    is_divided = cut_exposure > 1e-9 * kept_exposure
    is_dense = is_divided & (kept * cut_exposure >= MIN_SPLIT_CONTRAST * cut * kept_exposure)
    if not context.is_large:  # noise that is split loses so many nats that it is not refined
        return is_dense
    model = fit_community_model(sums, context.statistics.dispersion)
    return is_dense & model.select_splits(sums, part_sums, owners)


def regroup_layer(
    context: SearchContext, layers: Sequence[Array], index: int, rng_key: int
) -> list[Array]:
    """Return `split_and_merge` of one layer, with the other layers weakened."""
    others = exclude_layer(layers, index)
    parent = find_parent(layers[index], others)
    labels, parts = split_and_merge(
        context.backend,
        build_reduced_graph(context, others, parent, rng_key),
        layers[index],
        context.statistics.dispersion,
        rng_key,
        None if parent is None else others[parent],
    )
    return [labels, parts]


def iter_layer_proposals(
    context: SearchContext, layers: Sequence[Array], subdivisions: dict[int, Array], rng_key: int
) -> Iterator[Array]:
    """Yield candidates for one more layer: one that crosses the layers, then one inside each.

    `subdivisions` has those of the second kind that are known already, by the parent's index.
    """

    def detect_crossing() -> list[Array]:
        graph = context.weaken_layers(layers, rng_key)
        return [detect_partition(context, graph, rng_key, is_first=True)]

    yield from context.checkpoint.step(context.backend, rng_key, detect_crossing)
    for parent, labels in enumerate(layers):
        if parent in subdivisions:
            yield subdivisions[parent]
            continue
        graph = build_reduced_graph(context, layers, parent, rng_key)
        # At this resolution a typical community of the parent counts as a separate graph.
        expected_coverage = compute_coverage(context.backend, graph, labels).expected
        yield context.run_base(graph, rng_key, 1 / (expected_coverage or 1.0))


def detect_refined_partition(context: SearchContext, graph: CSRGraph, rng_key: int) -> Array:
    """Run the base algorithm, followed by local moves if it leaves them undone."""
    labels = context.run_base(graph, rng_key)
    if not context.base.needs_local_moves:
        return labels
    level = build_finest_level(context.backend, graph)
    resolution = context.options.resolution or 1.0
    return run_local_moves(context.backend, level, resolution, rng_key, labels, COARSE_TOLERANCE)[0]
