"""Agglomerative merging of communities."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks.multiview_peers import count_errors
from gpu_hicode.algorithms.multiview.merging import _select_merges, merge_communities
from gpu_hicode.algorithms.multiview.model import PatternModel
from gpu_hicode.algorithms.multiview.tensor import build_tensor
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.selection import get_cpu_backend
from gpu_hicode.generate import multiview_sbm


def fit_fragments(backend, n_communities):
    """Return the tensor, the fit of planted communities split in three, and the planted labels."""
    graph, truth = multiview_sbm(
        18 * n_communities, [0.9] * 2, [0.002] * 2, communities=n_communities
    )
    tensor = build_tensor(backend, graph, {})
    labels = (3 * truth + np.arange(len(truth)) % 3).astype(np.int32)
    return tensor, PatternModel(tensor).fit_partition(backend.to_device(labels)), truth


@pytest.mark.parametrize("n_communities", [4, 40])
def test_fragments_merge_into_planted_communities(n_communities):
    tensor, fit, truth = fit_fragments(get_cpu_backend(), n_communities)
    labels = merge_communities(tensor, fit, 2, fit.n_communities)
    assert (labels.max() + 1, count_errors(labels, truth)) == (n_communities, 0)
    assert merge_communities(tensor, PatternModel(tensor).fit_partition(labels), 2, 999) is None


@pytest.mark.parametrize("count", [2, 25, 100])
def test_equal_bounds_give_that_count(count):
    tensor, fit, _ = fit_fragments(get_cpu_backend(), 40)
    assert len(np.unique(merge_communities(tensor, fit, count, count))) == count


def test_path_of_equal_gains_merges_in_parallel():
    source = np.arange(999)
    mapping, count = _select_merges(source, source + 1, np.ones(999), np.full(1000, 2), 1000)
    assert count < 750
    assert np.bincount(mapping).max() == 2


def test_merging_on_gpu_matches_cpu_and_transfers_no_community_table(gpu_backend, transfer_trace):
    expected = merge_communities(*fit_fragments(get_cpu_backend(), 20)[:2], 2, 15)
    tensor, fit, _ = fit_fragments(gpu_backend, 20)
    transfer_trace.clear()
    labels = merge_communities(tensor, fit, 2, 15)
    assert transfer_trace.max_transfer_size < fit.n_communities
    assert_array_equal(to_host(labels), expected)
