"""Intersections between the sets of two covers, which are 0/1 matrices of sets by nodes."""

import numpy as np
from scipy import sparse

from gpu_hicode.core.contingency import JaccardScores, compute_jaccard_scores
from gpu_hicode.errors import InputError

# One or two members say little about a set, and the literature on complexes omits such sets.
DEFAULT_MIN_SET_SIZE = 3


def build_indicator_matrix(partitions: np.ndarray) -> sparse.csr_array:
    """Return the cover with a row per community of each partition. -1 is a missing label."""
    blocks = []
    for labels in np.atleast_2d(partitions):
        nodes = np.flatnonzero(labels >= 0)
        entries = np.ones(len(nodes), dtype=np.int32), (labels[nodes], nodes)
        blocks.append(sparse.csr_array(entries, shape=(labels.max() + 1, len(labels))))
    return sparse.vstack(blocks, format="csr")


class OverlapTable:
    """The non-empty intersections of found communities with true sets, over the annotated nodes.

    A true set counts if `found` covers at least `min_size` of its members, and a node is annotated
    if it is in such a set. A community counts if it has two or more annotated nodes. The others
    have size 0 here, so the indices are those of the input rows.
    """

    def __init__(self, found: sparse.csr_array, truth: sparse.csr_array, min_size: int) -> None:
        truth = truth.multiply(found.sum(axis=0) > 0).tocsr()
        truth = truth.multiply((truth.sum(axis=1) >= min_size)[:, None]).tocsr()
        is_annotated = truth.sum(axis=0) > 0
        self.n_nodes = int(is_annotated.sum())
        if not self.n_nodes:
            raise InputError(
                f"no set has {min_size} or more members among the nodes; check that the ids match"
            )
        sizes = found @ is_annotated.astype(np.int64)
        self.sizes_pred, self.sizes_true = np.where(sizes > 1, sizes, 0), truth.sum(axis=1)
        cells = (found @ truth.T).tocoo()
        is_counted = (self.sizes_pred[cells.row] > 0) & (cells.data > 0)
        self.labels_pred, self.labels_true, self.counts = (
            column[is_counted].astype(np.int64) for column in (cells.row, cells.col, cells.data)
        )

    def compute_jaccard(self) -> JaccardScores:
        """Return Jaccard precision, recall and F1."""
        return compute_jaccard_scores(self)
