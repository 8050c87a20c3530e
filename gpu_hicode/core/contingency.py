"""Similarity of two partitions, computed from the non-zero cells of their contingency table."""

from typing import NamedTuple, Protocol

import numpy as np

from gpu_hicode.errors import InputError


class JaccardScores(NamedTuple):
    """Size-weighted means of each community's best Jaccard similarity in the other partition.

    Attributes
    ----------
    precision : float
        The mean over the predicted communities.
    recall : float
        The mean over the true communities.
    f1 : float
        The harmonic mean of the two.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> gh.metrics.jaccard([0, 0, 1, 1], [0, 0, 0, 0]).recall
    0.5
    """

    precision: float
    recall: float
    f1: float


class Intersections(Protocol):
    """The sizes of two collections of sets, and the indices and size of each intersection."""

    sizes_pred: np.ndarray
    sizes_true: np.ndarray
    labels_pred: np.ndarray
    labels_true: np.ndarray
    counts: np.ndarray


def compute_jaccard_scores(table: Intersections) -> JaccardScores:
    """Return Jaccard precision, recall and F1, which are 0 if no sets intersect."""
    if len(table.counts) == 0:
        return JaccardScores(0.0, 0.0, 0.0)
    unions = (
        table.sizes_pred[table.labels_pred] + table.sizes_true[table.labels_true] - table.counts
    )
    scores = []
    for cell_labels, sizes in (
        (table.labels_pred, table.sizes_pred),
        (table.labels_true, table.sizes_true),
    ):
        max_similarity = np.zeros(len(sizes))
        np.maximum.at(max_similarity, cell_labels, table.counts / unions)
        scores.append(float(max_similarity @ sizes) / int(sizes.sum()))
    precision, recall = scores
    return JaccardScores(precision, recall, 2 * precision * recall / (precision + recall))


class ContingencyTable:
    """The sparse contingency table of two host label arrays, without negative labels."""

    def __init__(self, labels_pred: np.ndarray, labels_true: np.ndarray) -> None:
        labelled_mask = (labels_pred >= 0) & (labels_true >= 0)
        if not labelled_mask.any():
            raise InputError("no node has a label in both partitions; check that their ids match")
        labels_pred = labels_pred[labelled_mask].astype(np.int64)
        labels_true = labels_true[labelled_mask]
        self.n_nodes = len(labels_pred)
        self.sizes_pred, self.sizes_true = np.bincount(labels_pred), np.bincount(labels_true)
        cells, self.counts = np.unique(
            labels_pred * len(self.sizes_true) + labels_true, return_counts=True
        )
        self.labels_pred, self.labels_true = np.divmod(cells, len(self.sizes_true))

    def compute_jaccard(self) -> JaccardScores:
        """Return Jaccard precision, recall and F1."""
        return compute_jaccard_scores(self)

    def compute_nmi(self) -> float:
        """Return the normalised mutual information, 2 I / (H + H')."""
        return max(0.0, self._normalise_information(expected_information=0.0))

    def compute_ami(self) -> float:
        """Return (I - E[I]) / ((H + H') / 2 - E[I]), with E over permutations of the labels."""
        return self._normalise_information(
            expected_information=_compute_expected_information(self.sizes_pred, self.sizes_true)
        )

    def _normalise_information(self, expected_information: float) -> float:
        # Equal partitions score 1, also where the formula is 0 / 0.
        n_cells = len(self.counts)
        if n_cells == np.count_nonzero(self.sizes_pred) == np.count_nonzero(self.sizes_true):
            return 1.0
        entropies = _compute_entropy(self.sizes_pred) + _compute_entropy(self.sizes_true)
        return (entropies - _compute_entropy(self.counts) - expected_information) / (
            entropies / 2 - expected_information
        )


def _compute_entropy(sizes: np.ndarray) -> float:
    fractions = sizes[sizes > 0] / sizes.sum()
    return -float(fractions @ np.log(fractions))


def _compute_expected_information(found_sizes: np.ndarray, true_sizes: np.ndarray) -> float:
    """Return E[I] under the hypergeometric model, with one sum per pair of distinct sizes."""
    n_nodes = int(found_sizes.sum())
    from scipy.special import gammaln  # slow to import, and rarely needed

    log_factorial = gammaln(np.arange(n_nodes + 1) + 1.0)

    def compute_log_binomial(n_items: np.ndarray | int, n_chosen: np.ndarray | int) -> np.ndarray:
        return log_factorial[n_items] - log_factorial[n_chosen] - log_factorial[n_items - n_chosen]

    distinct_true_sizes, true_size_counts = np.unique(
        true_sizes[true_sizes > 0], return_counts=True
    )
    total = 0.0
    for size, size_count in zip(
        *np.unique(found_sizes[found_sizes > 0], return_counts=True), strict=True
    ):
        mean = size * distinct_true_sizes / n_nodes
        half_width = 10 * np.sqrt(mean) + 30  # the tail probability is below 1e-19
        low = np.maximum(
            np.maximum(size + distinct_true_sizes - n_nodes, 1),
            (mean - half_width).astype(np.int64),
        )
        high = np.minimum(
            np.minimum(size, distinct_true_sizes), (mean + half_width).astype(np.int64)
        )
        lengths = high - low + 1
        size_index = np.repeat(np.arange(len(distinct_true_sizes)), lengths)
        overlap = np.arange(len(size_index)) + (high + 1 - np.cumsum(lengths))[size_index]
        true_size = distinct_true_sizes[size_index]
        log_combinations = compute_log_binomial(size, overlap) + compute_log_binomial(
            n_nodes - size, true_size - overlap
        )
        information = overlap / n_nodes * np.log(overlap / mean[size_index])
        total += (
            size_count
            * (true_size_counts[size_index] * information)
            @ np.exp(log_combinations - compute_log_binomial(n_nodes, true_size))
        )
    return float(total)
