"""Splits and merges of whole communities, wherever they shorten the description of a graph.

Moves of single nodes can do neither, and a new detection overfits a sparse graph. The model has one
rate per community and a background rate, so each community's score is independent of the others.
"""

from typing import NamedTuple

from gpu_hicode.algorithms.community.coarsening import Level, coarsen_level, drop_removed_edges
from gpu_hicode.algorithms.community.louvain import run_louvain_within
from gpu_hicode.algorithms.community.partners import find_partners, merge_partners
from gpu_hicode.algorithms.community.weakening import keep_intra_community_edges
from gpu_hicode.algorithms.parameters import NATS_PER_RATE
from gpu_hicode.backends.arrays import Array, bincount, get_array_module
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import (
    CommunitySums,
    expand_row_indices,
    find_owners,
    replace_communities,
)

_MIN_RATE = 1e-3
_MAX_MERGE_ROUNDS = 16
# Most links in a large graph of communities are single edges, which justify no merge.
_MAX_UNPRUNED_ENTRIES = 100_000
_MIN_LINK_COUNT = 1.5


class CommunityModel(NamedTuple):
    """The quantities that the scores of all communities share."""

    total_volume: float
    background_rate: float  # relative to the weight that the degrees predict
    dispersion: float  # the weight of one count

    def score_communities(self, sums: CommunitySums) -> Array:
        """Return the nats that each community saves, rounded to be the same on every device."""
        xp, (size, internal_weight, volume) = get_array_module(sums.size), sums
        expected = volume * volume * (self.background_rate / self.total_volume) + 1
        observed = xp.maximum(internal_weight, expected)
        log_ratio = observed * xp.log(observed / expected) - observed + expected
        nats = log_ratio / (2 * self.dispersion) + size * xp.log(size) - NATS_PER_RATE
        return xp.rint(nats * 256) / 256

    def select_splits(self, sums: CommunitySums, part_sums: CommunitySums, owners: Array) -> Array:
        """Mark the communities whose parts save more nats. `owners` has each part's community."""
        return bincount(owners, self.score_communities(part_sums)) > self.score_communities(sums)


def fit_community_model(
    sums: CommunitySums, dispersion: float, parent_volumes: Array | None = None
) -> CommunityModel:
    """Fit the background rate. If all edges lie within parent communities, so do its pairs."""
    total = max(float(sums.volume.sum()), 1.0)
    all_pairs = (
        total**2 if parent_volumes is None else float((parent_volumes * parent_volumes).sum())
    )
    exposure = max((all_pairs - float((sums.volume * sums.volume).sum())) / total, 1.0)
    rate = (total - float(sums.internal_weight.sum())) / exposure
    return CommunityModel(total, max(rate, _MIN_RATE), dispersion)


def split_and_merge(
    backend: Backend,
    graph: CSRGraph,
    labels: Array,
    dispersion: float,
    rng_key: int,
    parent: Array | None = None,
) -> tuple[Array, Array]:
    """Return consecutive labels, and the subdivision of `labels` that proposed the splits.

    `parent` is a coarser partition that contains every edge.
    """
    internal_weight, degree = backend.kernels.sum_node_weights(graph, labels)
    sums = CommunitySums(*(bincount(labels, values) for values in (None, internal_weight, degree)))
    parent_volumes = None if parent is None else bincount(parent, degree)
    model = fit_community_model(sums, dispersion, parent_volumes)
    intra_graph = drop_removed_edges(backend, keep_intra_community_edges(backend, graph, labels))
    subdivision = run_louvain_within(backend, intra_graph, labels, rng_key)
    parts, part_sums = _merge_communities(backend, Level(intra_graph, degree), subdivision, model)
    is_split = model.select_splits(sums, part_sums, find_owners(parts, labels))
    labels = replace_communities(labels, is_split, parts)
    del intra_graph
    return _merge_communities(backend, Level(graph, degree), labels, model)[0], subdivision


def _merge_communities(
    backend: Backend, level: Level, labels: Array, model: CommunityModel
) -> tuple[Array, CommunitySums]:
    """Merge disjoint pairs of closely linked communities, for as long as any pair saves nats."""
    xp, sizes = backend.xp, bincount(labels)
    internal = bincount(labels, backend.kernels.sum_node_weights(level.graph, labels)[0])
    level = coarsen_level(backend, level, labels, len(sizes))
    if len(weights := level.graph.weights) > _MAX_UNPRUNED_ENTRIES:
        weights *= weights > _MIN_LINK_COUNT * model.dispersion
        level = level._replace(graph=drop_removed_edges(backend, level.graph))
    for _ in range(_MAX_MERGE_ROUNDS):
        graph, volumes = level
        sums = CommunitySums(sizes, internal, volumes)
        rows, scales = expand_row_indices(graph), xp.sqrt(volumes)
        partners = find_partners(graph, graph.weights / (scales[rows] * scales[graph.indices]))[0]
        between = bincount(rows, graph.weights * (graph.indices == partners[rows]), len(sizes))
        united = CommunitySums(*(column + column[partners] for column in sums))
        united = united._replace(internal_weight=united.internal_weight + 2 * between)
        scores = model.score_communities(sums)
        gains = (model.score_communities(united) - scores - scores[partners]) * (between > 0)
        best_gains = gains.copy()
        xp.maximum.at(best_gains, partners, gains)
        is_merged = (gains > 0) & (gains == best_gains) & (gains == best_gains[partners])
        if not bool(is_merged.any()):
            break
        merged, n_merged = merge_partners(partners, is_merged)
        internal = bincount(merged, internal + backend.kernels.sum_node_weights(graph, merged)[0])
        labels, sizes = merged[labels], bincount(merged, sizes)
        level = coarsen_level(backend, level, merged, n_merged)
    return labels, CommunitySums(sizes, internal, level.weighted_degree)
