"""Recovery of planted communities for each kind of multi-view signal."""

from dataclasses import replace

import numpy as np
import pytest

import gpu_hicode as gh
from benchmarks.graphs import load_reference_views
from benchmarks.multiview import MANY_VIEWS
from benchmarks.multiview_peers import count_errors, run_genie
from gpu_hicode.algorithms.multiview.model import PatternModel
from gpu_hicode.algorithms.multiview.parameters import MAX_SWEEPS
from gpu_hicode.generate import multiview_sbm, multiview_scenario, scenario_laws
from gpu_hicode.generate.multiview import SCENARIOS
from gpu_hicode.theory import log_likelihood, maximum_likelihood
from tests.algorithms.multiview.support import (
    add_hubs,
    is_internal_edge,
    make_planted_views,
    mask_nodes,
    replace_weights,
)


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_scenario_is_exact_above_the_threshold(name, device):
    graph, truth = multiview_scenario(name, 600, 3.0)
    assert count_errors(gh.recover_multiview(graph, device=device).labels, truth) == 0


def test_error_count_is_near_genie_bound_below_threshold():
    n_errors = best = 0
    for seed, name in enumerate(SCENARIOS):
        p, q = scenario_laws(*SCENARIOS[name], 1000, 0.9)
        graph, truth = multiview_sbm(1000, p, q, seed=seed)
        n_errors += count_errors(gh.recover_multiview(graph).labels, truth)
        best += count_errors(run_genie(graph, truth, p, q, seed), truth)
    assert best > 30
    assert n_errors <= 1.25 * best


@pytest.mark.parametrize("name", MANY_VIEWS)
def test_many_sparse_views_give_exact_recovery(name):
    graph, truth = make_planted_views(*MANY_VIEWS[name])
    assert count_errors(gh.recover_multiview(graph).labels, truth) == 0


@pytest.mark.parametrize("is_count_given", [False, True])
@pytest.mark.parametrize(
    ("distributions", "communities"),
    [
        (SCENARIOS["indep3"], 3),
        (SCENARIOS["corr2"], 4),
        (([0.01], [0.05]), 3),
        (([0.3, 0.2], [0.002, 0.004]), 40),
        (SCENARIOS["assdis"], [500, 100]),
        (SCENARIOS["single"], [300, 150, 100, 50]),
    ],
)
def test_any_count_and_sizes(distributions, communities, is_count_given):
    graph, truth = make_planted_views(*distributions, communities=communities)
    result = gh.recover_multiview(graph, int(truth.max()) + 1 if is_count_given else "auto")
    assert result.n_communities == truth.max() + 1
    assert count_errors(result.labels, truth) <= 3


@pytest.mark.parametrize("count", [1, 2, 7, 60])
def test_a_given_count_is_kept_even_against_the_data(count):
    result = gh.recover_multiview(make_planted_views(0.05, 0.01, n=200, communities=4).graph, count)
    assert result.n_communities == len(set(result.labels)) == count


def test_hubs_are_not_detected_as_communities():
    graph, truth = make_planted_views(*SCENARIOS["noise4"], ratio=4)
    result = gh.recover_multiview(add_hubs(graph))
    assert result.n_communities == 2
    assert count_errors(result.labels, truth) < 25
    assert "these views have hubs" in result.verdict()


NOISE = {
    "plain": lambda: multiview_sbm(200, 0.05, 0.05).graph,
    "fragments": lambda: multiview_sbm(1000, 0.001, 0.001).graph,
    "hubs": lambda: add_hubs(multiview_sbm(400, [0.2] * 3, [0.2] * 3).graph),
    "unobserved nodes in copies": lambda: mask_nodes(
        multiview_sbm(400, {"111": 0.1}, {"111": 0.1}).graph, fraction=0.6
    )[0],
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_gives_one_community(kind):
    result = gh.recover_multiview(NOISE[kind]())
    assert (result.n_communities, result.divergence, result.threshold_ratio) == (1, 0, 0)
    assert "no shared communities" in result.verdict()


def test_auto_discards_a_final_em_that_falls_below_one_community(monkeypatch):
    run_em = PatternModel.run_em

    def run_em_with_final_loss(model, initial, max_sweeps, rng_key):
        fit = run_em(model, initial, max_sweeps, rng_key)
        return replace(fit, evidence=-816.0) if max_sweeps == MAX_SWEEPS else fit

    monkeypatch.setattr(PatternModel, "run_em", run_em_with_final_loss)
    graph, truth = multiview_scenario("single", 300, 3.0)
    result = gh.recover_multiview(graph)
    assert result.evidence == max(row["evidence"] for row in result.counts) > 0
    assert count_errors(result.labels, truth) == 0


@pytest.mark.parametrize(("density", "shift"), [(0.1, 1.5), (0.1, -1.5), (1.0, 0.7)])
def test_weights_alone_can_carry_the_signal(density, shift):
    graph, truth = multiview_sbm(200, [density] * 2, [density] * 2)
    noise = np.random.default_rng(0).normal(size=len(graph.pairs.source))
    weighted = replace_weights(graph, np.exp(noise + shift * is_internal_edge(graph, truth)))
    assert count_errors(gh.recover_multiview(weighted).labels, truth) == 0


def test_unobserved_nodes_contribute_no_evidence():
    graph, truth = make_planted_views([0.05] * 3, [0.01] * 3, ratio=4)
    graph, covered = mask_nodes(graph, fraction=0.6)
    result, observed_mask = gh.recover_multiview(graph), covered.any(axis=1)
    assert result.summary()["observed"].tolist() == covered.sum(axis=0).tolist()
    assert count_errors(result.labels[observed_mask], truth[observed_mask]) <= 8


@pytest.mark.parametrize(
    ("p", "q"),
    [
        ([0.8, 0.7], [0.2, 0.3]),
        (0.2, 0.8),
        ({"11": 0.6, "10": 0.05, "01": 0.05}, {"11": 0.05, "10": 0.35, "01": 0.35}),
    ],
)
def test_known_distributions_reach_maximum_likelihood(p, q):
    for seed in range(4):
        graph = multiview_sbm(12, p, q, seed=seed).graph
        result = gh.recover_multiview(graph, 2, p=p, q=q).labels
        best = log_likelihood(graph, maximum_likelihood(graph, p, q), p, q)
        assert log_likelihood(graph, result, p, q) >= best - 1e-9


def test_known_distributions_handle_unknown_count_and_unobserved_nodes():
    p, q = scenario_laws(*SCENARIOS["corr2"], 600, 9.0)
    graph, truth = multiview_sbm(600, p, q, communities=3)
    graph, covered = mask_nodes(graph, fraction=0.9)
    result, observed_mask = gh.recover_multiview(graph, p=p, q=q), covered.all(axis=1)
    assert count_errors(result.labels[observed_mask], truth[observed_mask]) == 0


def test_confidence_predicts_the_errors():
    graph, truth = multiview_scenario("corr2", 2000, 0.6)
    result = gh.recover_multiview(graph)
    assert (1 - result.confidence).sum() == pytest.approx(
        count_errors(result.labels, truth), rel=0.4
    )


@pytest.mark.parametrize(
    ("name", "min_nmi"),
    [("aucs", 0.85), ("ckm", 0.99), ("highschool2013", 0.99), ("twitter_olympics", 0.94)],
)
def test_real_views(data, name, min_nmi):
    graph, truth = load_reference_views(data / "multiview" / name)
    assert gh.metrics.nmi(gh.recover_multiview(graph), truth) >= min_nmi
