"""Conversion of the columns of a node table to categorical groupings of the nodes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpu_hicode.inputs.covers import format_category

_N_QUANTILE_BINS = 5
_MAX_UNBINNED_VALUES = 12
_ID_LIKE_REASON = "nearly every node has a distinct value, as in an id column"


class Grouping(NamedTuple):
    """A column grouped by "values" or by "ranges". A code indexes `categories`; -1 is missing."""

    kind: str
    codes: np.ndarray
    categories: list[str]


def group_columns(table: pd.DataFrame) -> tuple[dict[str, list[Grouping]], dict[str, str]]:
    """Return the groupings of each usable column, and the reason for skipping each other one."""
    outcomes = {str(name): _group_column(column) for name, column in table.items()}
    return (
        {name: groupings for name, groupings in outcomes.items() if not isinstance(groupings, str)},
        {name: reason for name, reason in outcomes.items() if isinstance(reason, str)},
    )


def _group_column(column: pd.Series) -> list[Grouping] | str:
    """Return the candidate groupings of `column`, or the reason for skipping it.

    Integers may be categorical (dorm 165) or quantitative (age 41), so they can have both kinds.
    """
    if column.dtype == object:
        column = column.map(str, na_action="ignore")  # A cell may be unhashable, such as a list.
    codes, values = pd.factorize(column)
    if len(values) < 2:
        return "every node has the same value" if len(values) else "it is empty"
    n_non_missing = int((codes >= 0).sum())
    quantities = _to_quantities(values)
    # Ids are often assigned group by group, so even their ranges would match spuriously.
    if len(values) > 0.9 * n_non_missing and (quantities is None or _is_integral(quantities)):
        return _ID_LIKE_REASON
    groupings = []
    if len(values) <= 0.5 * n_non_missing:
        groupings.append(Grouping("values", codes, [format_category(value) for value in values]))
    if quantities is not None and (len(values) > _MAX_UNBINNED_VALUES or not groupings):
        groupings.append(_bin_by_quantile(codes, quantities))
    return groupings or _ID_LIKE_REASON


def _to_quantities(values: pd.Index) -> pd.Index | None:
    """Return `values` as numbers or times, or None if any of them is neither."""
    if values.dtype.kind in "iufmM":
        return values
    numbers = pd.to_numeric(values.astype(str), errors="coerce")
    return None if numbers.hasnans else numbers


def _is_integral(quantities: pd.Index) -> bool:
    return quantities.dtype.kind in "iuf" and bool((np.round(quantities) == quantities).all())


def _bin_by_quantile(codes: np.ndarray, quantities: pd.Index) -> Grouping:
    """Return ranges with about equal node counts, each named by its bounds."""
    order = quantities.argsort()
    counts = np.bincount(codes[codes >= 0])[order]
    mid_quantiles = (np.cumsum(counts) - counts / 2) / counts.sum()
    _, bin_starts, bins = np.unique(
        (mid_quantiles * _N_QUANTILE_BINS).astype(int), return_index=True, return_inverse=True
    )
    lower_bounds = quantities[order[bin_starts]]
    upper_bounds = quantities[order[np.append(bin_starts[1:], 0) - 1]]
    categories = [
        _format_bound(low) if low == high else f"{_format_bound(low)} to {_format_bound(high)}"
        for low, high in zip(lower_bounds, upper_bounds, strict=True)
    ]
    return Grouping("ranges", np.where(codes >= 0, bins[order.argsort()][codes], -1), categories)


def _format_bound(value: object) -> str:
    return format_category(float(f"{value:.6g}") if isinstance(value, float) else value)
