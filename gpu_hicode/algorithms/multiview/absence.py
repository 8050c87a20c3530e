"""The test of whether a node's absence from a view depends on its community.

An airline serves one region, so its absence is evidence. A survey that reached half of a school
says nothing about the other half. The communities for the test come from other views, because a
view makes its own nodes look like a community.
"""

import math
from collections.abc import Callable, Collection, Iterator

import numpy as np
from scipy.special import xlogy

from gpu_hicode.algorithms.multiview.coverage import Coverage
from gpu_hicode.algorithms.multiview.parameters import MIN_ABSENCE_INFORMATION
from gpu_hicode.backends.arrays import Array, bincount, to_host

# The standard deviations by which the G statistic must exceed its null expectation.
_MIN_Z_SCORE = 4.0


def find_informative_views(
    coverage: Coverage, fixed_views: Collection[int], detect: Callable[[np.ndarray], Array]
) -> list[int]:
    """Return the partial views, other than `fixed_views`, whose absences are evidence.

    `detect(view_mask)` returns the labels that those views give, with -1 where they have no edge.
    """
    informative = []
    for tested, reference_mask in _iter_folds(coverage, fixed_views):
        labels = detect(reference_mask) + 1
        sizes = to_host(bincount(labels))
        for view in tested.tolist():
            present = to_host(bincount(labels[coverage.observed_nodes[view]], length=len(sizes)))
            if _is_dependent(present[1:], sizes[1:]):
                informative.append(view)
    return informative


def _iter_folds(
    coverage: Coverage, fixed_views: Collection[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the views to test and a mask of their reference views: the complete ones, if any."""
    n_nodes, has_edges = int(coverage.non_isolated_mask.sum()), coverage.n_edges > 0
    is_partial = np.array(
        [nodes is not None and len(nodes) < n_nodes for nodes in coverage.observed_nodes]
    )
    is_tested = is_partial & has_edges
    is_tested[list(fixed_views)] = False
    references = [has_edges & ~is_partial]
    if not references[0].any():
        is_odd = np.argsort(np.argsort(coverage.n_edges, kind="stable")) % 2 == 1
        references = [has_edges & is_odd, has_edges & ~is_odd]
    for reference_mask in references:
        if reference_mask.any() and len(tested := np.flatnonzero(is_tested & ~reference_mask)):
            yield tested, reference_mask


def _is_dependent(present: np.ndarray, sizes: np.ndarray) -> bool:
    """Run a G-test on the nodes that are present in each community, and require a clear effect."""

    def compute_entropy(counts: np.ndarray, totals: np.ndarray) -> float:
        absent = totals - counts
        return -float((xlogy(counts, counts / totals) + xlogy(absent, absent / totals)).sum())

    entropy = compute_entropy(present.sum(), sizes.sum())
    n_degrees = len(sizes) - 1
    information = entropy - compute_entropy(present, sizes) - n_degrees / 2
    noise = _MIN_Z_SCORE * math.sqrt(max(n_degrees, 4) / 2)
    return information > max(noise, MIN_ABSENCE_INFORMATION * entropy)
