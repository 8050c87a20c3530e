import math

import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.algorithms.community.agreement import count_pairs
from gpu_hicode.algorithms.layers.description_length import compute_description_length
from gpu_hicode.algorithms.layers.diagnostics import has_superadditive_rates
from gpu_hicode.algorithms.layers.gibbs import compute_marginal_modes
from gpu_hicode.algorithms.layers.model import compute_graph_statistics, fit_layer_model
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.core.partitions import (
    count_intersection_sizes,
    intersect_partitions,
    relabel_by_size,
)


def build_model_inputs(backend, graph, truth):
    return compute_graph_statistics(backend, graph.to_csr(backend)), [
        backend.to_device(np.int32(t)) for t in truth
    ]


def test_the_fit_recovers_planted_rates(backend):
    graph, truth = gh.generate.block_model(2000, [20, 10], [0.1, 0.03], noise=0.002)
    fitted = fit_layer_model(*build_model_inputs(backend, graph, truth))
    density = graph.n_edges / math.comb(2000, 2)
    rates = to_host(fitted.rates.community_rates) * density
    result = [rates[:20].mean(), rates[20:].mean(), fitted.rates.background_rate * density]
    assert result == pytest.approx([0.1, 0.03, 0.002], rel=0.06)


def test_single_community_has_zero_log_likelihood_gain(backend):
    graph, truth = gh.generate.block_model(300, 3, 0.3, noise=0.05)
    fitted = fit_layer_model(*build_model_inputs(backend, graph, truth * 0))
    assert fitted.log_likelihood == pytest.approx(0, abs=0.01)


def test_parent_layer_adds_little_description_length():
    nodes = np.arange(1200, dtype=np.int32)
    child = compute_description_length(nodes // 50)
    parent, crossing = (
        compute_description_length(first) + compute_description_length(nodes // 50, [first])
        for first in (nodes // 300, nodes % 4)
    )
    assert parent < 1.05 * child
    assert crossing > 1.4 * child


@pytest.mark.parametrize("indices", [[0, 1, 2], [0, 1], [0, 2], [2, 1, 0], [1]])
def test_reused_sums_do_not_change_the_fit(backend, indices):
    graph, truth = gh.generate.block_model(300, [3, 5], [0.3, 0.2], noise=0.02)
    statistics, layers = build_model_inputs(backend, graph, [*truth, 5 * truth[0] + truth[1]])
    selected = [layers[index] for index in indices]
    reused = fit_layer_model(statistics, selected, fit_layer_model(statistics, layers))
    assert reused.gain == fit_layer_model(statistics, selected).gain


@pytest.mark.parametrize(("interaction", "expected"), [(0, False), (0.3, True)])
def test_superadditive_rates_are_detected(interaction, expected, backend):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, (2, 400))
    first, second = (labels[:, None] == labels for labels in truth)
    p = 0.01 + 0.1 * first + 0.1 * second + interaction * first * second
    upper_triangle = np.triu(rng.random(p.shape) < p, 1)
    graph = gh.as_graph(upper_triangle + upper_triangle.T)
    assert has_superadditive_rates(*build_model_inputs(backend, graph, truth)) == expected


def test_agreement_is_the_adjusted_rand_index(backend):
    metrics = pytest.importorskip("sklearn.metrics")
    graph, (first, second) = gh.generate.block_model(300, [4, 6], [0.3, 0.3])
    second = np.where(np.arange(300) < 150, first, second)
    _, layers = build_model_inputs(backend, graph, [first, second])
    expected = metrics.adjusted_rand_score(first, second)
    assert count_pairs(*layers).adjusted_rand_index == pytest.approx(expected)


@pytest.mark.parametrize("n_communities", [3, 100])
def test_intersection_enumerates_distinct_label_pairs(n_communities):
    labels = np.random.default_rng(0).integers(0, n_communities, (2, 200), dtype=np.int32)
    _, cells, sizes = np.unique(labels, axis=1, return_inverse=True, return_counts=True)
    assert np.array_equal(intersect_partitions(*labels), cells)
    assert np.array_equal(count_intersection_sizes(*labels), sizes)


def test_relabel_by_size_breaks_ties_by_first_node():
    assert relabel_by_size(np.array([9, 4, 4, 2, 2, 2, 9])).tolist() == [1, 2, 2, 0, 0, 0, 1]


def test_modal_label_is_selected():
    sweeps = np.int32([[9, 9, 9], [0, 1, 2], [0, 2, 1], [0, 2, 0], [0, 2, 1]])[:, :, None]
    (labels,), (frequencies,) = compute_marginal_modes(iter(sweeps), burn_in=1, n_samples=4)
    assert (labels.tolist(), frequencies.tolist()) == ([0, 2, 1], [1, 0.75, 0.5])
