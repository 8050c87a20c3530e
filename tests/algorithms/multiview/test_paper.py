"""The multi-view block model: its generator, divergence, threshold and likelihood."""

import math
from itertools import product

import numpy as np
import pytest

import gpu_hicode as gh
from benchmarks import multiview as benchmark
from benchmarks.multiview_peers import count_errors
from gpu_hicode import theory
from gpu_hicode.generate import multiview_sbm, scenario_laws
from gpu_hicode.generate.multiview import SCENARIOS
from gpu_hicode.theory.multiview import list_edge_patterns
from tests.algorithms.multiview.support import make_edge_frame


@pytest.mark.parametrize(
    ("p", "q", "within", "between"),
    [
        ({"110": 0.2, "001": 0.1}, {"111": 0.05}, {3: 0.2, 4: 0.1}, {7: 0.05}),
        ([0.5, 0.2], [0.1, 0.0], {1: 0.4, 2: 0.1, 3: 0.1}, {1: 0.1}),
        (theory.identical_views(1.0, 3), theory.identical_views(0.1, 3), {7: 1.0}, {7: 0.1}),
    ],
)
def test_patterns_are_drawn_from_p_and_q(p, q, within, between):
    graph, labels = multiview_sbm(300, p, q, communities=[200, 100])
    assert np.bincount(labels).tolist() == [200, 100]
    source, target, masks = list_edge_patterns(graph)
    intra_mask = labels[source] == labels[target]
    for sampled_masks, n_pairs, expected in (
        (masks[intra_mask], 24850, within),
        (masks[~intra_mask], 20000, between),
    ):
        patterns, counts = np.unique(sampled_masks, return_counts=True)
        assert dict(zip(patterns.tolist(), counts / n_pairs, strict=True)) == pytest.approx(
            expected, 0.1
        )


def test_the_generator_follows_its_seed():
    first, repeat, other = (
        multiview_sbm(50, 0.3, 0.1, seed=seed).graph.edges for seed in (1, 1, 2)
    )
    assert first.equals(repeat)
    assert not first.equals(other)


def test_all_distribution_formats_give_same_divergence():
    lists = [0.3, 0.1], [0.05, 0.2]
    arrays = [np.outer([1 - a, a], [1 - b, b]) for a, b in lists]
    dicts = [{f"{i}{j}": table[i, j] for i, j in [(0, 1), (1, 0), (1, 1)]} for table in arrays]
    expected = -2 * math.log(np.sqrt(arrays[0] * arrays[1]).sum())
    for p, q in product(*zip(lists, arrays, dicts, strict=True)):
        assert theory.divergence(p, q) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("p", "q", "squares"),
    [
        (9e-4, 1e-4, 4e-4),
        (theory.identical_views(9e-4, 5), theory.identical_views(1e-4, 5), 4e-4),
        ([9e-4, 1e-4], [1e-4, 4e-4], 5e-4),
    ],
    ids=["one view", "identical views", "independent views"],
)
def test_the_corollaries_are_the_sparse_limit(p, q, squares):
    expected = 10**5 * squares / (2 * math.log(10**5))
    assert theory.sparse_threshold_ratio(10**5, p, q) == pytest.approx(expected)
    assert theory.threshold_ratio(10**5, p, q) == pytest.approx(expected, rel=0.002)


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenarios_are_scaled_to_their_signal(name):
    assert theory.threshold_ratio(500, *scenario_laws(*SCENARIOS[name], 500, 3)) == pytest.approx(
        1.5
    )


def test_a_plan_just_crosses_the_threshold():
    views, density = theory.plan_recovery(10_000, 0.002, 0.0005)[1:]
    ratios = [theory.threshold_ratio(10_000, [0.002] * d, [0.0005] * d) for d in (views - 1, views)]
    assert ratios[0] < 1 < ratios[1]
    assert theory.threshold_ratio(10_000, 0.002 * density, 0.0005 * density) == pytest.approx(1)


def test_no_plan_helps_views_without_signal():
    assert theory.plan_recovery(1000, 0.1, 0.1)[1:] == (None, None)


def test_the_likelihood_counts_every_pair():
    views = [make_edge_frame([(0, 1), (1, 2)]), make_edge_frame([(0, 1), (2, 3)])]
    p, q = {"11": 0.5, "01": 0.2}, {"10": 0.1}
    expected = math.log(0.5 * 0.2 * 0.1 * 0.9**3)
    assert theory.log_likelihood(views, list("aabb"), p, q) == pytest.approx(expected)
    assert theory.log_likelihood(views, list("abab"), p, q) == -math.inf


def test_the_exact_estimator_finds_a_clear_split():
    p, q = {"11": 0.8, "10": 0.1}, {"11": 0.1, "10": 0.8}
    graph, truth = multiview_sbm(12, p, q)
    assert count_errors(theory.maximum_likelihood(graph, p, q), truth) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.divergence(1.5, 0.1), "from 0 to 1"),
        (lambda: theory.divergence({"1": 0.7, "0": 0.2}, 0.1), "sum to 0.9"),
        (lambda: theory.divergence({"1": 0.1, "10": 0.2}, 0.1), "0 or 1 for every view"),
        (lambda: theory.divergence([0.1] * 65, [0.1] * 65), "1 to 64 views"),
        (lambda: multiview_sbm(10, 0.5, 0.1, communities=[4, 4]), "sum to n"),
        (lambda: gh.generate.multiview_scenario("noise4", 4, 50), "more nodes"),
        (lambda: theory.maximum_likelihood(multiview_sbm(22, 1, 0).graph, 1, 0), "up to 20"),
    ],
)
def test_invalid_parameter_error_names_cause(call, message):
    with pytest.raises(gh.InputError, match=message):
        call()


def test_the_benchmark_draws_the_phase_diagram(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("GPU_HICODE_DATA", raising=False)
    monkeypatch.setattr(benchmark, "SIGNALS", (2.0,))
    figure = tmp_path / "phase.png"
    benchmark.main(["--runs=1", "--peer-runs=0", "--nodes=300", f"--figure={figure}"])
    assert figure.read_bytes().startswith(b"\x89PNG")
    assert "corr4" in capsys.readouterr().out
