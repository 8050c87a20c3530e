"""Merging of indexed edge rows into one sorted row per pair and view, on the host or a GPU."""

import numpy as np

from gpu_hicode.backends.arrays import Array, bincount, get_array_module, mark_run_starts, to_host
from gpu_hicode.core.graph import COOEdges
from gpu_hicode.errors import InputError

# Relative tolerance of equal totals, so that rescaled weights stay symmetric.
_SYMMETRY_RTOL = 1e-9


def merge_rows(
    rows: COOEdges, dropped: Array, n_nodes: int, n_views: int, duplicates: str | None
) -> tuple[COOEdges, str | None]:
    """Merge the rows of each pair and view, excluding the row indices in `dropped`.

    Returns
    -------
    tuple
        The pairs, and the rule that merged duplicates: "once", "symmetric", "sum", "max", or
        "mixed" if it differs between views. None if there are no duplicates.
    """
    node_bits, view_bits = (max(count - 1, 0).bit_length() for count in (n_nodes, n_views))
    keys, order, distinct_pairs = _build_sorted_keys(rows, dropped, node_bits, view_bits)
    run_starts = mark_run_starts(keys)
    view = None if rows.view is None else _extract_low_bits(keys, view_bits)
    weight, rule = None if rows.weight is None else rows.weight[order], None
    if not run_starts.all():
        if (
            weight is not None
            and duplicates is None
            and _is_exactly_symmetric(rows, order, run_starts, weight)
        ):
            weight, rule = weight[::2].copy(), "symmetric"
        elif weight is not None:
            weight, rule = _merge_weights(
                rows, order, run_starts, weight, view, n_views, duplicates
            )
        elif duplicates == "sum":
            weight, rule = bincount(get_array_module(run_starts).cumsum(run_starts) - 1), "sum"
        else:
            rule = "once"
        keys, view = keys[run_starts], None if view is None else view[run_starts]
    if view_bits:
        keys >>= view_bits
    if distinct_pairs is not None:
        keys = distinct_pairs[keys.view(np.int64)]
    target = _extract_low_bits(keys, node_bits)
    keys >>= node_bits
    return COOEdges(keys.astype(np.int32), target, weight, view), rule


def _build_sorted_keys(
    rows: COOEdges, dropped: Array, node_bits: int, view_bits: int
) -> tuple[Array, Array, Array]:
    """Return the sorted (min endpoint, max endpoint, view) keys and, if weighted, their rows.

    If a key would exceed 64 bits, it holds an index into the sorted distinct pairs in place of the
    endpoints. Those pairs are the third result, which is otherwise None.
    """
    xp = get_array_module(rows.source)
    source, target = rows.source.view(np.uint32), rows.target.view(np.uint32)
    keys = xp.minimum(source, target, dtype=np.uint64)
    keys <<= node_bits
    keys |= xp.maximum(source, target)
    pair_bits, distinct_pairs = 2 * node_bits, None
    if pair_bits + view_bits > 64:
        distinct_pairs, keys = xp.unique(keys, return_inverse=True)
        pair_bits, keys = len(distinct_pairs).bit_length(), keys.astype(np.uint64)
    if rows.view is not None:
        keys <<= view_bits
        keys |= rows.view.view(np.uint32)
    # The maximum key is that of no kept row, so dropped rows sort last without copying a column.
    key_bits, n_kept = pair_bits + view_bits, len(keys) - len(dropped)
    keys[dropped] = 2**key_bits - 1
    if rows.weight is None:
        keys.sort()
        return keys[:n_kept], None, distinct_pairs
    keys, order = _sort_with_order(keys, key_bits)
    return keys[:n_kept], order[:n_kept], distinct_pairs


def _is_exactly_symmetric(rows: COOEdges, order: Array, run_starts: Array, weight: Array) -> bool:
    """Return whether each pair has exactly one row per direction, both with the same weight."""
    if len(run_starts) % 2 or not run_starts[::2].all() or run_starts[1::2].any():
        return False
    sources = rows.source[order]
    return bool(((weight[::2] == weight[1::2]) & (sources[::2] != sources[1::2])).all())


def _merge_weights(
    rows: COOEdges,
    order: Array,
    run_starts: Array,
    weight: Array,
    view: Array,
    n_views: int,
    duplicates: str | None,
) -> tuple[Array, str]:
    """Return each pair's merged weight and the merge rule. Only duplicated pairs are visited."""
    xp = get_array_module(run_starts)
    is_duplicate = ~run_starts
    is_duplicate[:-1] |= ~run_starts[1:]
    duplicate_rows = xp.flatnonzero(is_duplicate)
    first_rows, pair_index = (
        duplicate_rows[run_starts[duplicate_rows]],
        xp.cumsum(run_starts[duplicate_rows]) - 1,
    )
    if duplicates == "max":
        weight[first_rows], rule = (
            _compute_max_per_pair(pair_index, weight[duplicate_rows]),
            duplicates,
        )
    elif duplicates == "sum":
        weight[first_rows], rule = (
            bincount(pair_index, _round_for_exact_sum(pair_index, weight[duplicate_rows])),
            duplicates,
        )
    else:
        is_ascending = rows.source[order[duplicate_rows]] < rows.target[order[duplicate_rows]]
        has_single_row_pair = xp.zeros(n_views, dtype=bool)
        has_single_row_pair[0 if view is None else view[~is_duplicate]] = len(duplicate_rows) < len(
            run_starts
        )
        views = xp.zeros(len(first_rows), dtype=np.int32) if view is None else view[first_rows]
        weight[first_rows], rule = _merge_by_symmetry(
            pair_index, weight[duplicate_rows], is_ascending, views, has_single_row_pair
        )
    if not xp.isfinite(weight[first_rows]).all():
        raise InputError("the weights of a duplicated pair sum to infinity; scale them down")
    return weight[run_starts], rule


def _extract_low_bits(keys: Array, n_bits: int) -> Array:
    values = keys.astype(np.uint32).view(np.int32)
    values &= 2**n_bits - 1
    return values


def _sort_with_order(keys: Array, key_bits: int) -> tuple[Array, Array]:
    """Return the sorted keys and the original row index of each. Overwrites `keys`."""
    xp = get_array_module(keys)
    row_bits = max(len(keys) - 1, 0).bit_length()
    if key_bits + row_bits > 64:
        order = xp.argsort(keys)
        return keys[order], order
    # Sorting with the row index packed into the low bits is several times faster than argsort.
    keys <<= row_bits
    keys |= xp.arange(len(keys), dtype=np.uint32)
    keys.sort()
    order = _extract_low_bits(keys, row_bits)
    keys >>= row_bits
    return keys, order


def _merge_by_symmetry(
    pair_index: Array, weight: Array, is_ascending: Array, view: Array, has_single_row_pair: Array
) -> tuple[Array, str]:
    """Count each pair of a symmetric view once, and sum the rows of any other view.

    A view is symmetric if every bidirectional pair has equal weight totals in both directions. If
    the view also has unidirectional pairs, the row counts per direction must be equal too, because
    the totals can be equal by chance. `has_single_row_pair` marks the views in which some pair has
    only one row.
    """
    xp = get_array_module(pair_index)
    weight = _round_for_exact_sum(pair_index, weight)
    direction_index = 2 * pair_index + is_ascending
    backward_total, forward_total = (
        bincount(direction_index, weight, 2 * len(view)).reshape(-1, 2).T
    )
    n_backward, n_forward = bincount(direction_index, None, 2 * len(view)).reshape(-1, 2).T
    is_bidirectional = (n_backward > 0) & (n_forward > 0)
    max_total = xp.maximum(backward_total, forward_total)

    def mark_views(pair_mask: Array) -> Array:
        view_mask = xp.zeros(len(has_single_row_pair), dtype=bool)
        view_mask[view[pair_mask]] = True
        return view_mask

    with np.errstate(over="ignore", invalid="ignore"):
        totals_differ = mark_views(
            is_bidirectional & (abs(backward_total - forward_total) > _SYMMETRY_RTOL * max_total)
        )
        counts_differ = mark_views(is_bidirectional & (n_backward != n_forward)) & (
            has_single_row_pair | mark_views(~is_bidirectional)
        )
        symmetric = mark_views(is_bidirectional) & ~totals_differ & ~counts_differ
        merged = xp.where(symmetric[view], max_total, backward_total + forward_total)
    pair_is_symmetric = to_host(symmetric[view])
    return (
        merged,
        "symmetric" if pair_is_symmetric.all() else "mixed" if pair_is_symmetric.any() else "sum",
    )


def _compute_max_per_pair(pair_index: Array, weight: Array) -> Array:
    xp = get_array_module(pair_index)
    maxima = xp.zeros(int(pair_index[-1]) + 1)
    xp.maximum.at(maxima, pair_index, weight)
    return maxima


def _round_for_exact_sum(pair_index: Array, weight: Array) -> Array:
    """Round each pair's weights to one precision, so that their sum is order-independent."""
    xp = get_array_module(pair_index)
    row_counts = bincount(pair_index)
    if row_counts.max() <= 2:  # Addition of two terms is commutative.
        return weight
    with np.errstate(over="ignore", invalid="ignore"):
        bound = xp.ldexp(
            xp.ones(len(row_counts)),
            xp.frexp(_compute_max_per_pair(pair_index, weight) * row_counts)[1],
        )
        bound = xp.where(row_counts > 2, bound, 0.0)[pair_index]
        return (weight + bound) - bound
