"""More views than a pattern has bits."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpu_hicode as gh
from benchmarks.multiview_peers import count_errors
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.selection import get_cpu_backend
from gpu_hicode.core.graph import COOEdges
from gpu_hicode.inputs.merging import merge_rows

VIEW_COUNTS = [118, 3000]


def make_many_views(n_views, n_nodes=240):
    """Deal the edges of two copies of a planted graph to random views."""
    planted, truth = gh.generate.multiview_sbm(n_nodes, 60 / n_nodes, 4 / n_nodes, communities=3)
    edges = pd.concat([planted.edges[["source", "target"]]] * 2)
    view = np.random.default_rng(0).integers(n_views, size=len(edges))
    view[:n_views] = range(n_views)
    return gh.as_graph(edges.assign(view=view), nodes=range(n_nodes)), truth


@pytest.mark.parametrize("n_views", VIEW_COUNTS)
def test_summary_has_each_views_own_statistics(n_views):
    graph, truth = make_many_views(n_views)
    source, target, _, view = graph.pairs
    observed = [np.r_[source[view == i], target[view == i], 0:20] for i in range(n_views)]
    result = gh.recover_multiview(graph, observed=observed)
    assert count_errors(result.labels, truth) == 0

    sizes = np.array([np.bincount(truth[np.unique(nodes)], minlength=3) for nodes in observed])
    n_observed, intra_pairs = sizes.sum(axis=1), (sizes * (sizes - 1)).sum(axis=1) / 2
    inter_pairs = n_observed * (n_observed - 1) / 2 - intra_pairs
    is_intra, summary = truth[source] == truth[target], result.summary()
    assert summary.index.tolist() == list(graph.views)
    assert_array_equal(summary["edges"], np.bincount(view))
    assert_array_equal(summary["observed"], n_observed)
    assert_allclose(summary["within"], np.bincount(view, is_intra) / intra_pairs)
    assert_allclose(summary["between"], np.bincount(view, ~is_intra) / inter_pairs)


@pytest.mark.parametrize("n_views", VIEW_COUNTS)
def test_pooled_patterns_are_marked_and_saved(n_views, tmp_path):
    graph, truth = make_many_views(n_views)
    result = gh.recover_multiview(graph)
    assert count_errors(result.labels, truth) == 0
    row = result.patterns[0]
    assert (len(row["pattern"]), row["pattern"].count("*")) == (n_views, n_views - 63)
    assert row["views"] == f"any of the {n_views - 63:,} smallest views"
    result.save(tmp_path / "result", report=False)
    loaded = gh.load(tmp_path / "result")
    assert loaded.summary().equals(result.summary())
    assert loaded.pattern_summary().equals(result.pattern_summary())


def test_the_number_of_pooled_views_of_a_pair_can_carry_the_signal():
    rng, (source, target) = np.random.default_rng(0), np.triu_indices(60, 1)
    truth = np.arange(60) % 2
    probabilities = np.where(truth[source] == truth[target], 0.01, 0.005)
    pair, view = np.nonzero(rng.random((len(source), 3000)) < probabilities[:, None])
    table = pd.DataFrame({"source": source[pair], "target": target[pair], "view": view})
    assert count_errors(gh.recover_multiview(table).labels, truth) == 0


@pytest.mark.parametrize("n_views", VIEW_COUNTS)
def test_gpu_matches_cpu(gpu_backend, n_views):
    graph = make_many_views(n_views)[0]
    expected, actual = (gh.recover_multiview(graph, device=d) for d in ("cpu", "cuda"))
    assert_array_equal(actual.labels, expected.labels)
    assert_allclose(actual.summary(), expected.summary(), atol=1e-3)


def test_memory_is_below_one_byte_per_node_and_view():
    gh.recover_multiview(make_many_views(118)[0], 1)
    n_nodes, nodes = 40_000, np.arange(40_000)
    table = pd.DataFrame({"source": nodes, "target": np.roll(nodes, 1), "view": nodes % 4096})
    tracemalloc.start()
    try:
        result = gh.recover_multiview(table, 1, device="cpu")
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(result.views) == 4096
    assert peak_bytes < n_nodes * 4096


def assert_wide_keys_merge(backend, weighted):
    last = 2**28 - 1
    rows = [(last, 5, 4095), (5, last, 4095), (last, last - 1, 0), (7, 7, 1), (5, last, 3)]
    source, target, view = (
        backend.to_device(np.array(c, np.int32)) for c in zip(*rows, strict=True)
    )
    edges = COOEdges(source, target, backend.xp.ones(5) if weighted else None, view)
    pairs = merge_rows(edges, backend.to_device(np.array([3])), last + 1, 4096, "sum")[0]
    expected = [[5, 5, last - 1], [last] * 3, [1, 2, 1], [3, 4095, 0]]
    assert [to_host(column).tolist() for column in pairs] == expected


@pytest.mark.parametrize("weighted", [False, True])
def test_rows_merge_when_two_nodes_and_a_view_exceed_64_bits(weighted):
    assert_wide_keys_merge(get_cpu_backend(), weighted)


def test_wide_keys_merge_on_gpu(gpu_backend):
    assert_wide_keys_merge(gpu_backend, weighted=True)


def test_more_than_4096_views_raise():
    with pytest.raises(gh.InputError, match="4,097 views are more than the limit of 4,096"):
        gh.recover_multiview(np.ones((2, 2, 4097)))


def test_known_distributions_are_limited_to_64_views():
    with pytest.raises(gh.InputError, match="at most 64 views, but the graph has 65; omit p and q"):
        gh.recover_multiview(np.ones((3, 3, 65)), p=[0.5] * 65, q=[0.1] * 65)
