"""Passes over a long array of labels, each of which takes NumPy several passes."""

import numpy as np
from numba import uint32, uint64

from cpu_fallback.compiling import compile_serial


def sum_by_label(labels: np.ndarray, values: np.ndarray | None, length: int) -> np.ndarray:
    """Return `numpy.bincount` as float64. The labels are int32 in [0, length)."""
    sums = np.zeros(length)
    if values is None:
        _add_values(labels, np.ones(1), 0, sums)
    else:
        _add_values(labels, np.ascontiguousarray(values, np.float64), 1, sums)
    return sums


@compile_serial
def _add_values(labels: np.ndarray, values: np.ndarray, stride: int, sums: np.ndarray) -> None:
    """The sum of a run of equal labels stays in a register, so no load waits for a store."""
    label, total = uint32(0), 0.0
    for index in range(uint64(len(labels))):
        if labels[index] != label:
            sums[label], label = total, uint32(labels[index])
            total = sums[label]
        total += values[index * uint64(stride)]
    sums[label] = total


def relabel_consecutive(labels: np.ndarray, length: int) -> tuple[np.ndarray, int]:
    """Return the rank of each int32 label in [0, length) among those used, and their number."""
    new_labels = np.empty(len(labels), np.int32)
    return new_labels, _rank_labels(labels, np.zeros(length, np.int32), new_labels)


@compile_serial
def _rank_labels(labels: np.ndarray, ranks: np.ndarray, new_labels: np.ndarray) -> int:
    for index in range(uint64(len(labels))):
        ranks[uint32(labels[index])] = 1
    n_used = 0
    for label in range(uint64(len(ranks))):
        ranks[label], n_used = n_used, n_used + ranks[label]
    for index in range(uint64(len(labels))):
        new_labels[index] = ranks[uint32(labels[index])]
    return n_used
