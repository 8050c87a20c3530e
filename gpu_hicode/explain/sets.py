"""Enrichment of communities in sets of nodes that may overlap, such as GO terms."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betaln

from gpu_hicode.core.contingency import JaccardScores
from gpu_hicode.core.overlaps import DEFAULT_MIN_SET_SIZE, OverlapTable, build_indicator_matrix

MAX_Q_VALUE = 0.05
# Smaller intersections count as tests, with a p-value of 1.
_MIN_ENRICHED_COUNT = 3


class NodeSets(NamedTuple):
    """The names of some sets, and their 0/1 matrix of shape (n_sets, n_nodes)."""

    names: list[str]
    memberships: sparse.csr_array


def compare_sets(partitions: np.ndarray, sets: NodeSets) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the `set_scores` and `enriched_sets` tables of an explanation."""
    tables = [
        OverlapTable(build_indicator_matrix(labels), sets.memberships, DEFAULT_MIN_SET_SIZE)
        for labels in partitions
    ]
    scores = pd.DataFrame(
        [
            (layer, *table.compute_jaccard(), np.count_nonzero(table.sizes_true), table.n_nodes)
            for layer, table in enumerate(tables, 1)
        ],
        columns=["layer", *JaccardScores._fields, "sets", "nodes"],
    )
    tests = pd.concat(
        [_test_intersections(table, layer, sets) for layer, table in enumerate(tables, 1)]
    ).sort_values("p_value", kind="stable")
    n_tests = sum(
        int(np.count_nonzero(table.sizes_pred)) * int(np.count_nonzero(table.sizes_true))
        for table in tables
    )
    # Benjamini-Hochberg. The pairs that have no row have a p-value of 1, and so rank last.
    bounds = tests["p_value"].to_numpy() * n_tests / np.arange(1, len(tests) + 1)
    tests["q_value"] = np.minimum.accumulate(bounds[::-1])[::-1]
    enriched = tests[tests["q_value"] <= MAX_Q_VALUE]
    return scores, enriched.sort_values(["layer", "community"], ignore_index=True)


def _test_intersections(table: OverlapTable, layer: int, sets: NodeSets) -> pd.DataFrame:
    """Return a row for each intersection that is larger than its expected size."""
    sizes, set_sizes = table.sizes_pred[table.labels_pred], table.sizes_true[table.labels_true]
    is_tested = table.counts >= _MIN_ENRICHED_COUNT
    is_tested &= table.counts * table.n_nodes > sizes * set_sizes
    counts, sizes, set_sizes = table.counts[is_tested], sizes[is_tested], set_sizes[is_tested]
    return pd.DataFrame(
        {
            "layer": layer,
            "community": table.labels_pred[is_tested],
            "set": np.array(sets.names, dtype=object)[table.labels_true[is_tested]],
            "count": counts,
            "set_size": set_sizes,
            "share": counts / sizes,
            "overall": set_sizes / table.n_nodes,
            "p_value": compute_hypergeometric_tail(counts, sizes, set_sizes, table.n_nodes),
        }
    )


def compute_hypergeometric_tail(
    counts: np.ndarray, sizes: np.ndarray, set_sizes: np.ndarray, n_nodes: int
) -> np.ndarray:
    """Return P(X >= count) for counts above the mean: the one-sided Fisher's exact test.

    `scipy.stats.hypergeom.sf` is too slow for the millions of intersections of a large graph.
    """

    def compute_log_binomial(n_items: np.ndarray | int, n_chosen: np.ndarray) -> np.ndarray:
        return -np.log1p(n_items) - betaln(n_items - n_chosen + 1, n_chosen + 1)

    terms = np.exp(
        compute_log_binomial(set_sizes, counts)
        + compute_log_binomial(n_nodes - set_sizes, sizes - counts)
        - compute_log_binomial(n_nodes, sizes)
    )
    tails, rows, counts = terms.copy(), np.arange(len(counts)), counts.astype(float)
    while len(rows):  # Above the mean, the terms decrease faster than geometrically.
        size, set_size = sizes[rows], set_sizes[rows]
        terms = terms * (set_size - counts) * (size - counts)
        counts = counts + 1
        terms /= counts * (n_nodes - set_size - size + counts)
        tails[rows] += terms
        is_active = terms > 1e-12 * tails[rows]
        rows, terms, counts = rows[is_active], terms[is_active], counts[is_active]
    return tails
