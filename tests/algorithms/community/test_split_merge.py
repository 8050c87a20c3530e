"""Splits and merges of whole communities."""

import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.algorithms.community.split_merge import split_and_merge
from gpu_hicode.algorithms.community.weakening import keep_intra_community_edges
from gpu_hicode.backends.arrays import to_host
from tests.support.graphs import make_planted_graph

NODES = np.arange(240, dtype=np.int32)
TRUTH = NODES // 30


def run_split_and_merge(backend, graph, labels, parent=None):
    """Return both results on the host. All weights are equal, so any of them is one count."""
    count_weight = float(graph.weights.max())
    results = split_and_merge(backend, graph, backend.to_device(labels), count_weight, 0, parent)
    return map(to_host, results)


@pytest.mark.parametrize(
    "labels",
    [TRUTH, NODES // 120, NODES // 10, NODES // 40],
    ids=["correct", "merged", "fragmented", "shifted"],
)
def test_planted_communities_are_restored(backend, labels):
    graph = gh.as_graph(make_planted_graph([(TRUTH, 0.6)], 0.01)).to_csr(backend)
    regrouped, subdivision = run_split_and_merge(backend, graph, labels)
    assert gh.metrics.nmi(regrouped, TRUTH) == pytest.approx(1)
    assert len(set(zip(subdivision, labels, strict=True))) == len(set(subdivision))


def test_nested_communities_are_not_merged_into_their_parent(backend):
    graph = gh.as_graph(make_planted_graph([(NODES // 60, 0.25), (TRUTH, 0.5)], 0)).to_csr(backend)
    parent = backend.to_device(NODES // 60)
    regrouped, _ = run_split_and_merge(
        backend, keep_intra_community_edges(backend, graph, parent), TRUTH, parent
    )
    assert gh.metrics.nmi(regrouped, TRUTH) == pytest.approx(1)


def test_graph_without_weight_keeps_its_labels(backend):
    graph = gh.as_graph(make_planted_graph([(TRUTH, 0.6)], 0.01)).to_csr(backend)
    labels = backend.to_device(TRUTH)
    regrouped, _ = split_and_merge(backend, graph.with_weights(0 * graph.weights), labels, 1.0, 0)
    assert np.array_equal(to_host(regrouped), TRUTH)
