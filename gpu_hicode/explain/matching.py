"""Tests of association and of enrichment between one layer and one node attribute."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, chdtrc

from gpu_hicode.core.contingency import ContingencyTable
from gpu_hicode.explain.columns import Grouping

MATCH_COLUMNS = ["ami", "match", "nodes", "grouped_by"]
ENRICHED_COLUMNS = ["community", "value", "count", "share", "overall"]

# The probability of any false match, and of any false enriched value, in one explanation.
_FAMILY_WISE_ERROR_RATE = 0.01
# Minimum effect sizes: on a large graph, even a negligible effect is significant.
_MIN_AMI = 0.1
_MIN_EXCESS_FRACTION = 0.1
_MIN_ENRICHED_COUNT = 3
# "2008" is more informative than "2008 to 2010", so ranges must beat values by this factor.
_MIN_RANGE_AMI_RATIO = 1.15


class Comparison(NamedTuple):
    """A row of `MATCH_COLUMNS`, and rows of `ENRICHED_COLUMNS`."""

    match: tuple[float, bool, int, str]
    enriched: list[tuple[int, str, int, float, float]]


def compare_attribute(
    labels: np.ndarray, groupings: list[Grouping], n_tests: int
) -> Comparison | None:
    """Compare `labels` with the best of `groupings`, Bonferroni-corrected for `n_tests`.

    Return None if no node has both a label and a value.
    """
    if not ((labels >= 0) & (groupings[0].codes >= 0)).any():
        return None
    tables = [ContingencyTable(labels, grouping.codes) for grouping in groupings]
    scores = [table.compute_ami() if _count_degrees_of_freedom(table) else 0.0 for table in tables]
    best_index = -1 if scores[-1] > _MIN_RANGE_AMI_RATIO * scores[0] else 0
    table, ami, grouping = tables[best_index], scores[best_index], groupings[best_index]
    alpha = _FAMILY_WISE_ERROR_RATE / (n_tests * len(groupings))
    is_match = ami >= _MIN_AMI and _compute_p_value(table) < alpha
    return Comparison(
        (ami, is_match, table.n_nodes, grouping.kind),
        _find_enriched_values(table, grouping.categories, alpha),
    )


def _count_degrees_of_freedom(table: ContingencyTable) -> int:
    return int((np.count_nonzero(table.sizes_pred) - 1) * (np.count_nonzero(table.sizes_true) - 1))


def _compute_p_value(table: ContingencyTable) -> float:
    """Apply Pearson's chi-squared test, whose statistic keeps its mean in a sparse table."""
    marginal_products = table.sizes_pred[table.labels_pred] * table.sizes_true[table.labels_true]
    statistic = (table.n_nodes - 1) * ((table.counts**2 / marginal_products).sum() - 1)
    return float(chdtrc(_count_degrees_of_freedom(table), statistic))


def _find_enriched_values(
    table: ContingencyTable, categories: list[str], alpha: float
) -> list[tuple[int, str, int, float, float]]:
    """Return the overrepresented cells, by a binomial test (more conservative than Fisher's)."""
    sizes = table.sizes_pred[table.labels_pred]
    fraction, overall = table.counts / sizes, table.sizes_true[table.labels_true] / table.n_nodes
    cells = np.flatnonzero(
        (table.counts >= _MIN_ENRICHED_COUNT) & (fraction - overall >= _MIN_EXCESS_FRACTION)
    )
    n_cells = np.count_nonzero(table.sizes_pred) * np.count_nonzero(table.sizes_true)
    cells = cells[bdtrc(table.counts[cells] - 1, sizes[cells], overall[cells]) < alpha / n_cells]
    return [
        (
            table.labels_pred[i],
            categories[table.labels_true[i]],
            table.counts[i],
            fraction[i],
            overall[i],
        )
        for i in cells
    ]
