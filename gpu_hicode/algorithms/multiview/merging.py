"""Agglomerative merging of communities by evidence gain, with the model parameters fixed.

Each round applies many merges at once, as array operations on the device. All sums are of
integer-valued float64, so they do not depend on the order of addition.
"""

from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.multiview.model import (
    MultiviewModelFit,
    compute_sizes_description_length,
)
from gpu_hicode.algorithms.multiview.parameters import MAX_ALL_PAIRS_COMMUNITIES, MAX_MERGE_GROWTH
from gpu_hicode.algorithms.multiview.tensor import PatternTensor
from gpu_hicode.backends.arrays import Array, bincount, get_array_module, mark_run_starts
from gpu_hicode.backends.rng import draw_uniform
from gpu_hicode.core.partitions import relabel_consecutive

# Log-ratio sums, volumes and gains are rounded to multiples of 1 / _SCALE.
_SCALE = 2.0**12


class _Links(NamedTuple):
    """Pairs of communities, and the scaled sum of the log-ratios of the edges between them."""

    source: Array
    target: Array
    log_ratio_sum: Array


def merge_communities(
    tensor: PatternTensor, fit: MultiviewModelFit, min_count: int, max_count: int
) -> Array | None:
    """Return the labels after merging, or None if no communities merge.

    Merges that increase the evidence continue down to `min_count` communities, and the least
    costly of the others down to `max_count`.
    """
    xp, to_device = tensor.backend.xp, tensor.backend.to_device
    links, count = _aggregate_log_ratios(tensor, fit), fit.n_communities
    sizes = to_device(np.diff(np.rint(np.cumsum(fit.sizes)), prepend=0).astype(np.int64))
    volumes = to_device(np.rint(fit.rates.volumes * _SCALE))
    contrast = to_device((fit.rates.intra - fit.rates.inter) / _SCALE)
    new_labels = xp.arange(count, dtype=np.int32)
    while count > min_count:
        links = _list_candidates(links, sizes)
        gains = _compute_gains(tensor, links, sizes, volumes, contrast)
        indices, max_merges = xp.flatnonzero(gains > 0), count - min_count
        if not len(indices):
            if count <= max_count:
                break
            indices, max_merges = xp.arange(len(gains)), -(-(count - max_count) // 4)
        mapping, count = _select_merges(
            links.source[indices], links.target[indices], gains[indices], sizes, max_merges
        )
        links = _Links(mapping[links.source], mapping[links.target], links.log_ratio_sum)
        new_labels, n_groups = mapping[new_labels], volumes.shape[1]
        sizes = bincount(mapping, sizes, count).astype(np.int64)
        cells = mapping[:, None].astype(np.int64) * n_groups + xp.arange(n_groups)
        volumes = bincount(cells.ravel(), volumes.ravel(), count * n_groups).reshape(count, -1)
    return None if count == fit.n_communities else new_labels[fit.labels]


def _aggregate_log_ratios(tensor: PatternTensor, fit: MultiviewModelFit) -> _Links:
    """Return the links between communities, once for each sign of the log-ratios."""
    xp, kernels = tensor.backend.xp, tensor.backend.kernels
    parts = [(xp.zeros(0, np.int64), xp.zeros(0, np.int32), xp.zeros(0))]
    for sign in (1, -1):
        if (sign * fit.log_ratios).max() > 0:
            graph, quantum = tensor.build_weighted_graph(sign * fit.log_ratios)
            indptr, target, weights = kernels.aggregate_graph(graph, fit.labels, fit.n_communities)
            source = xp.searchsorted(indptr, xp.arange(len(target)), side="right") - 1
            upper = xp.flatnonzero(source < target)
            sums = xp.rint(weights[upper].astype(np.float64) * (sign * quantum * _SCALE))
            parts.append((source[upper], target[upper], sums))
    return _Links(*(xp.concatenate(column) for column in zip(*parts, strict=True)))


def _list_candidates(links: _Links, sizes: Array) -> _Links:
    """Return each pair that may merge once, with source < target.

    Of few communities, any two may merge. Of many, those that are linked or adjacent in size.
    """
    xp, count = get_array_module(sizes), len(sizes)
    cells = _encode_pairs(links.source, links.target, count)
    if count <= MAX_ALL_PAIRS_COMMUNITIES:
        candidates = xp.flatnonzero(xp.arange(count)[:, None] < xp.arange(count))
        sums = bincount(cells, links.log_ratio_sum, count * count)[candidates]
        return _Links(candidates // count, candidates % count, sums)
    by_size, is_external = xp.argsort(sizes, kind="stable"), links.source != links.target
    cells = xp.concatenate([cells[is_external], _encode_pairs(by_size[1:], by_size[:-1], count)])
    sums = xp.concatenate([links.log_ratio_sum[is_external], xp.zeros(count - 1)])
    order = xp.argsort(cells, kind="stable")
    cells = cells[order]
    run_starts = mark_run_starts(cells)
    candidates = cells[run_starts]
    sums = bincount(xp.cumsum(run_starts) - 1, sums[order], len(candidates))
    return _Links(candidates // count, candidates % count, sums)


def _encode_pairs(source: Array, target: Array, count: int) -> Array:
    xp = get_array_module(source)
    return xp.minimum(source, target).astype(np.int64) * count + xp.maximum(source, target)


def _compute_gains(
    tensor: PatternTensor, links: _Links, sizes: Array, volumes: Array, contrast: Array
) -> Array:
    """Return the scaled evidence gain of each merge by itself."""
    xp, log_factorials, (source, target, gains) = tensor.backend.xp, tensor.log_factorials, links
    gains = gains - xp.einsum(
        "lg,lg->l", (volumes * contrast).take(source, axis=0), volumes.take(target, axis=0)
    )
    own_terms = log_factorials[sizes]
    label_gains = log_factorials[sizes[source] + sizes[target]]
    label_gains -= own_terms[source] + own_terms[target]
    label_gains += compute_sizes_description_length(tensor.n_nodes, len(sizes))
    label_gains -= compute_sizes_description_length(tensor.n_nodes, len(sizes) - 1)
    return xp.rint(gains + label_gains * _SCALE)


def _select_merges(
    source: Array, target: Array, gains: Array, sizes: Array, max_merges: int
) -> tuple[Array, int]:
    """Select up to `max_merges` merges that hardly change each other's gain, best first.

    A community joins its best partner if that is larger and does not itself join another. At
    least one merge is selected. Returns the new label of each community, and their count.
    """
    xp, count = get_array_module(sizes), len(sizes)
    # Random tie-breaking: by index, a path of equal gains would allow one merge per round.
    priorities = gains + draw_uniform(count, source * count + target)
    best_priorities = xp.full(count, -np.inf)
    for communities in (source, target):
        xp.maximum.at(best_priorities, communities, priorities)
    child = xp.where(sizes[source] <= sizes[target], source, target)
    proposals = xp.flatnonzero(priorities == best_priorities[child])
    proposals = proposals[xp.argsort(-priorities[proposals], kind="stable")]
    child, parent = child[proposals], source[proposals] + target[proposals] - child[proposals]
    # Priorities can still be equal, so only the first proposal of each child is valid.
    ranks, first_ranks = xp.arange(len(child), dtype=np.int32), xp.full(count, len(child), np.int32)
    xp.minimum.at(first_ranks, child, ranks)
    is_valid = (first_ranks[child] == ranks) & (first_ranks[parent] == len(child))
    child, parent = child[is_valid], parent[is_valid]
    is_accepted = _sum_preceding(parent, sizes[child]) <= MAX_MERGE_GROWTH * sizes[parent]
    mapping = xp.arange(count)
    mapping[child[is_accepted][:max_merges]] = parent[is_accepted][:max_merges]
    return relabel_consecutive(mapping)


def _sum_preceding(keys: Array, values: Array) -> Array:
    """Return, for each element, the sum of the earlier values that have the same key."""
    xp = get_array_module(keys)
    order = xp.argsort(keys, kind="stable")
    keys, prefix_sums = keys[order], xp.cumsum(values[order]) - values[order]
    sums = xp.empty_like(values)
    sums[order] = prefix_sums - prefix_sums[xp.searchsorted(keys, keys)]
    return sums
