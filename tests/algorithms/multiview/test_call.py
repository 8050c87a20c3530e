"""The options of `recover_multiview`, its result, and the faults seen in similar tools."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpu_hicode as gh
from benchmarks.multiview_peers import count_errors
from gpu_hicode.algorithms.multiview.tensor import build_tensor
from gpu_hicode.backends import selection as backends
from gpu_hicode.generate import multiview_sbm, multiview_scenario, scenario_laws
from gpu_hicode.generate.multiview import SCENARIOS
from tests.algorithms.multiview.support import (
    is_internal_edge,
    make_edge_frame,
    make_planted_views,
    mask_nodes,
    replace_weights,
)

TRIANGLES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5), (2, 3)]


def test_views_with_absent_nodes_align_by_id(device):
    views = [
        make_edge_frame(list(map(tuple, pairs.split())))
        for pairs in ("ab bc ac", "de ef df bc", "")
    ]
    result = gh.recover_multiview(views, 2, device=device)
    assert sorted(map(sorted, result.to_sets())) == [list("abc"), list("def")]
    assert np.isfinite(result.summary().to_numpy(float)).all()
    assert np.isfinite([*result.confidence, result.divergence, result.threshold_ratio]).all()


def test_isolated_nodes_are_uncounted_singletons(device):
    graph = gh.as_graph(make_edge_frame(TRIANGLES) + 1, nodes=range(8))
    result = gh.recover_multiview(graph, 2, device=device)
    assert result.labels.tolist() == [2, 0, 0, 0, 1, 1, 1, 3]
    assert result.n_communities == 2
    assert result.confidence[[0, 7]].tolist() == [0, 0]


def test_views_without_edges_give_singletons():
    result = gh.recover_multiview(np.zeros((4, 4, 2)))
    assert (result.labels.tolist(), result.n_communities) == ([0, 1, 2, 3], 0)
    assert result.summary()["edges"].tolist() == [0, 0]


def test_a_single_edge_is_one_community():
    assert gh.recover_multiview(make_edge_frame([(0, 1)])).labels.tolist() == [0, 0]


def test_a_tensor_a_list_and_a_shuffled_table_agree():
    graph = multiview_scenario("corr2", 100, 2.0).graph
    tensor = np.zeros((100, 100, 2))
    tensor[graph.pairs.source, graph.pairs.target, graph.pairs.view] = 1
    tensor += tensor.transpose(1, 0, 2)
    table = graph.edges.sample(frac=1, random_state=0)
    for views in (tensor, [tensor[..., 0], tensor[..., 1]], table):
        assert_array_equal(gh.recover_multiview(views).labels, gh.recover_multiview(graph).labels)


def test_many_weighted_copies_keep_their_signal_in_little_memory():
    graph, truth = multiview_sbm(600, {"1" * 8: 0.1}, {"1" * 8: 0.1})
    noise = np.random.default_rng(0).normal(size=len(graph.pairs.source))
    graph = replace_weights(graph, np.exp(noise + 0.3 * is_internal_edge(graph, truth)))
    assert len(build_tensor(backends.get_cpu_backend(), graph, {}).patterns) <= 2**8
    assert count_errors(gh.recover_multiview(graph).labels, truth) <= 15


def test_only_the_order_of_the_weights_matters():
    graph = make_planted_views(*SCENARIOS["assdis"], ratio=0.5, n=200).graph
    weights = np.random.default_rng(0).random(len(graph.pairs.source)) + 0.1
    results = [
        gh.recover_multiview(replace_weights(graph, w)) for w in (weights, 1e25 * weights**3)
    ]
    assert_array_equal(results[0].confidence, results[1].confidence)


def test_constant_weights_match_unweighted():
    graph = make_planted_views(*SCENARIOS["assdis"], ratio=0.5, n=200).graph
    doubled = replace_weights(graph, np.full(len(graph.pairs.source), 2.0))
    assert_array_equal(gh.recover_multiview(doubled).labels, gh.recover_multiview(graph).labels)


@pytest.mark.slow
def test_result_is_independent_of_thread_count():
    script = """
import numba, gpu_hicode as gh
graph = gh.generate.multiview_scenario("noise4", 2000, 0.8).graph
for threads in (1, 2):
    numba.set_num_threads(threads)
    result = gh.recover_multiview(graph)
    print(hash((*result.labels.tolist(), *result.confidence.tolist())), result.n_communities)
"""
    environment = os.environ | {"NUMBA_NUM_THREADS": "2"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    serial_output, parallel_output = output.splitlines()
    assert serial_output == parallel_output
    assert serial_output.endswith(" 2")


def test_the_fitted_divergence_is_the_planted_one():
    p, q = scenario_laws(*SCENARIOS["corr4"], 1000, 3.0)
    result = gh.recover_multiview(multiview_sbm(1000, p, q).graph)
    assert result.divergence == pytest.approx(gh.theory.divergence(p, q), rel=0.05)
    assert result.threshold_ratio == pytest.approx(1.5, rel=0.05)
    assert result.caveats == []
    patterns = result.pattern_summary()
    assert patterns["log_ratio"][["1100", "1010"]].tolist() == pytest.approx([1.6, -1.6], abs=0.15)
    assert patterns["share"].sum() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("name", "alone", "contribution"),
    [
        ("noise4", [1, 0, 0, 0, 0], [1, 0, 0, 0, 0]),
        ("corr2", [0, 0], [1, 1]),
        ("identical", [1, 1, 1], [0, 0, 0]),
        ("assdis", [0.5, 0.5], [0.5, 0.5]),
    ],
)
def test_summary_reports_view_contributions(name, alone, contribution):
    summary = gh.recover_multiview(multiview_scenario(name, 1000, 3.0).graph).summary()
    assert summary["alone"].tolist() == pytest.approx(alone, abs=0.05)
    assert summary["contribution"].tolist() == pytest.approx(contribution, abs=0.05)


def test_declared_coverage_overrides_inferred_coverage():
    graph, covered = mask_nodes(
        make_planted_views([0.05] * 2, [0.01] * 2, ratio=3, n=200).graph, fraction=0.7
    )
    n_non_isolated = int(covered.any(axis=1).sum())

    def count_observed(option):
        return gh.recover_multiview(graph, observed=option).summary()["observed"].tolist()

    assert count_observed("all") == [n_non_isolated, n_non_isolated]
    assert count_observed({"view_1": range(200)}) == [n_non_isolated, covered[:, 1].sum()]
    assert count_observed([np.flatnonzero(column) for column in covered.T]) == count_observed(
        "auto"
    )


def test_edgeless_nodes_of_a_sparse_view_count_as_observed():
    result = gh.recover_multiview(multiview_sbm(600, [0.05, 0.002], [0.01, 0.001]).graph)
    assert result.summary()["observed"].tolist() == [600, 600]


def test_initial_decides_between_two_true_partitions():
    first, second = (multiview_sbm(200, 0.3, 0.02, seed=seed) for seed in (1, 2))
    for _, truth in (first, second):
        start = np.where(np.arange(200) < 120, truth, -1)
        result = gh.recover_multiview([first.graph, second.graph], 2, initial=start)
        assert count_errors(result.labels, truth) == 0


def test_uninformative_initial_labels_do_not_degrade_result():
    graph, truth = multiview_scenario("corr2", 200, 3.0)
    assert count_errors(gh.recover_multiview(graph, initial=np.zeros(200, int)).labels, truth) == 0


@pytest.mark.slow
def test_restarts_keep_the_best_and_agree_on_a_cluster():
    distributed = pytest.importorskip("distributed")
    graph = make_planted_views(0.05, 0.01, ratio=0.3, n=300, communities=5).graph
    single_run, local_result = (gh.recover_multiview(graph, 5, restarts=count) for count in (1, 4))
    assert local_result.evidence > single_run.evidence
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(n_workers=1, threads_per_worker=1, **local) as client:
        cluster_result = gh.recover_multiview(graph, 5, restarts=4, client=client)
    assert_array_equal(cluster_result.labels, local_result.labels)


def test_the_result_records_its_options_as_json():
    graph = multiview_sbm(40, {"11": 0.8}, {"10": 0.1}).graph
    result = gh.recover_multiview(graph, 2, p={(1, 1): 0.8}, q={"10": 0.1}, seed=3)
    assert json.loads(json.dumps(dict(result.options)))["p"] == {"11": 0.8}
    assert (result.seed, result.device) == (3, "cpu")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"communities": 0}, "integer of at least 1"),
        ({"communities": 7}, "only 6 nodes have edges"),
        ({"p": [0.5, 0.5]}, "p and q go together"),
        ({"p": 0.5, "q": 0.1}, "describe 1 view, but the graph has 2"),
        ({"p": {"10": 0.5}, "q": {"01": 0.1}}, "pattern 11 occurs"),
        ({"observed": {"c": [0]}}, "the views are 'a', 'b'"),
        ({"observed": {"a": [0, 1, 2]}}, "edges at 3 nodes .* such as 3"),
        ({"observed": "some"}, "observed must be"),
        ({"restarts": 0}, "restarts"),
    ],
)
def test_invalid_option_error_names_cause(options, message):
    with pytest.raises(gh.InputError, match=message):
        gh.recover_multiview(
            {"a": make_edge_frame(TRIANGLES), "b": make_edge_frame(TRIANGLES)}, **options
        )


def test_insufficient_memory_raises(monkeypatch):
    graph = multiview_scenario("single", 2000).graph
    low_memory_backend = replace(backends.get_cpu_backend(), get_free_memory=lambda: 2**20)
    monkeypatch.setattr(backends, "get_cpu_backend", lambda: low_memory_backend)
    with pytest.raises(gh.DeviceError, match=f"{graph.n_edges:,} edges need"):
        gh.recover_multiview(graph, device="cpu")
