"""Similarity of partitions or covers to a ground truth."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_hicode.core.contingency import ContingencyTable, JaccardScores
from gpu_hicode.core.overlaps import DEFAULT_MIN_SET_SIZE, OverlapTable
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.covers import Cover
from gpu_hicode.metrics.alignment import (
    align_covers,
    align_partitions,
    detect_covers,
    get_single_partition,
)
from gpu_hicode.utils.validation import check_integer


def nmi(found: Any, truth: Any) -> float:
    """Return the normalised mutual information (NMI) of two partitions.

    Parameters
    ----------
    found, truth : partition
        The predicted and the true partition. Each is a result, an array in node order, a Series
        or dict by node id, a list of sets, a frame, or the path of a node table. Nodes with a
        missing label in either are excluded.

    Returns
    -------
    float
        2 I / (H + H'), from 0 to 1, where I is the mutual information and H, H' are the entropies.

    References
    ----------
    .. [1] Xin, He, Bao, Selman and Hopcroft, "Structure Amplification on Multi-layer Stochastic
       Block Models", Definition 21.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> round(gh.metrics.nmi([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.8
    """
    return _build_contingency_table(found, truth).compute_nmi()


def ami(found: Any, truth: Any) -> float:
    """Return the adjusted mutual information (AMI) of two partitions, as in scikit-learn.

    Parameters
    ----------
    found, truth : partition
        The predicted and the true partition. Each is a result, an array in node order, a Series
        or dict by node id, a list of sets, a frame, or the path of a node table. Nodes with a
        missing label in either are excluded.

    Returns
    -------
    float
        1 for equal partitions, and about 0 for independent ones with any community sizes.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> round(gh.metrics.ami([0, 0, 1, 1], [0, 0, 1, 2]), 3)
    0.571
    """
    return _build_contingency_table(found, truth).compute_ami()


def jaccard(found: Any, truth: Any) -> JaccardScores:
    """Return the size-weighted Jaccard precision, recall and F1 of two partitions.

    Parameters
    ----------
    found, truth : partition
        The predicted and the true partition. Each is a result, an array in node order, a Series
        or dict by node id, a list of sets, a frame, or the path of a node table. Nodes with a
        missing label in either are excluded. If the sets of either overlap, or it is a GMT file,
        the result is that of `cover_jaccard`.

    Returns
    -------
    JaccardScores
        `precision` is each predicted community's highest Jaccard similarity with a true one,
        averaged by size. `recall` is the same for the true communities, and `f1` is their
        harmonic mean.

    References
    ----------
    .. [1] Xin, He, Bao, Selman and Hopcroft, "Structure Amplification on Multi-layer Stochastic
       Block Models", Table 1.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> gh.metrics.jaccard([0, 0, 1, 1, 1], ["a", "a", "a", "a", None])
    JaccardScores(precision=0.5, recall=0.5, f1=0.5)
    """
    found, truth = detect_covers(found, truth)
    if _has_cover(found, truth):
        return cover_jaccard(found, truth)
    return _build_contingency_table(found, truth).compute_jaccard()


def cover_jaccard(found: Any, truth: Any, *, min_size: int = DEFAULT_MIN_SET_SIZE) -> JaccardScores:
    """Return the size-weighted Jaccard precision, recall and F1 against sets that may overlap.

    Only annotated nodes are scored: those in a true set with at least `min_size` members among
    the nodes of `found`. A community with fewer than two annotated nodes is excluded.

    Parameters
    ----------
    found : partitions or cover
        Any input of `best_layers`, or a cover. The communities of several layers are pooled.
    truth : cover
        A list or dict of sets of node ids; a frame or the path of a table with two columns, the
        node id and the name of a set; or the path of a GMT file. Members that are not nodes of
        `found` are ignored.
    min_size : int, default 3
        The number of members that a true set must have among the nodes of `found`.

    Returns
    -------
    JaccardScores
        `precision` is each community's highest Jaccard similarity with a true set, averaged by
        size. `recall` is the same for the true sets, and `f1` is their harmonic mean.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> gh.metrics.cover_jaccard([0, 0, 0, 1, 1, 1], [{0, 1, 2}, {2, 3, 4, 5}]).precision
    0.875
    """
    min_size = check_integer("min_size", min_size, 1)
    layers, true_sets = align_covers(found, truth)
    return OverlapTable(sparse.vstack(layers, format="csr"), true_sets, min_size).compute_jaccard()


def best_layers(found: Any, truth: Any) -> pd.DataFrame:
    """Match each true partition to the layer of `found` with the highest Jaccard F1.

    Parameters
    ----------
    found, truth : partitions
        The predicted layers and the true partitions. Each is a result, an array with one row per
        partition, a frame with one column per partition, or any input of `jaccard`. If the sets
        of `truth` overlap, or it is a GMT file, each layer is scored as in `cover_jaccard`.

    Returns
    -------
    pandas.DataFrame
        One row per true partition, indexed from 1. The columns are layer (numbered from 1),
        precision, recall, f1, nmi, and nodes (the number scored). Two true partitions may match
        the same layer. Overlapping sets give one row, whose nmi is NaN.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> table = gh.metrics.best_layers([[0, 0, 1, 1], [0, 1, 0, 1]], [5, 7, 5, 7])
    >>> table["layer"].tolist(), table["f1"].tolist()
    ([2], [1.0])
    """
    found, truth = detect_covers(found, truth)
    if _has_cover(found, truth):
        layers, true_sets = align_covers(found, truth)
        rows = [
            _select_best([OverlapTable(layer, true_sets, DEFAULT_MIN_SET_SIZE) for layer in layers])
        ]
    else:
        partitions, true_partitions = align_partitions(found, truth)
        rows = [
            _select_best([ContingencyTable(labels, labels_true) for labels in partitions])
            for labels_true in true_partitions
        ]
    columns = ["layer", *JaccardScores._fields, "nmi", "nodes"]
    return pd.DataFrame(rows, columns=columns, index=pd.RangeIndex(1, len(rows) + 1, name="truth"))


def _select_best(tables: list[ContingencyTable | OverlapTable]) -> tuple[Any, ...]:
    """Return the row of `best_layers` for the table with the highest F1."""
    scores = [table.compute_jaccard() for table in tables]
    best_index = int(np.argmax([score.f1 for score in scores]))
    table = tables[best_index]
    nmi = table.compute_nmi() if isinstance(table, ContingencyTable) else np.nan
    return best_index + 1, *scores[best_index], nmi, table.n_nodes


def _has_cover(found: Any, truth: Any) -> bool:
    return isinstance(found, Cover) or isinstance(truth, Cover)


def _build_contingency_table(found: Any, truth: Any) -> ContingencyTable:
    found, truth = detect_covers(found, truth)
    if _has_cover(found, truth):
        raise InputError(
            "this score compares partitions, but the sets overlap or are in a GMT file; "
            "use cover_jaccard"
        )
    return ContingencyTable(*map(get_single_partition, align_partitions(found, truth)))
