"""The additive search on large graphs, where it takes few steps."""

from types import SimpleNamespace

import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.algorithms.layers.assumptions import AssumptionMonitor, ModelMismatchError
from gpu_hicode.algorithms.layers.model import compute_graph_statistics, fit_layer_model
from gpu_hicode.backends.selection import get_cpu_backend
from gpu_hicode.inputs import build_indexed_graph
from tests.support.graphs import compute_f1, get_significance


def make_sparse_graph(n_nodes, layers, noise_degree, seed, is_nested=False):
    """Return a graph and its truth. A layer is (community count, mean degree)."""
    rng = np.random.default_rng(seed)
    edges, truth = [rng.integers(0, n_nodes, (2, n_nodes * noise_degree // 2))], []
    for n_communities, degree in layers:
        size = n_nodes // n_communities
        order = np.arange(n_nodes) if is_nested else rng.permutation(n_nodes)
        source = rng.integers(0, n_nodes, n_nodes * degree // 2)
        target = source // size * size + rng.integers(0, size, len(source))
        edges.append(order[np.stack([source, target])])
        truth.append(np.argsort(order) // size)
    return build_indexed_graph(n_nodes, *np.hstack(edges)), np.array(truth)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n_nodes", "layers", "noise_degree", "min_f1"),
    [
        pytest.param(10_000, [(100, 60), (2, 5)], 0, 0.98, id="sparse halves under dense groups"),
        pytest.param(10_000, [(200, 12), (10, 5)], 3, 0.88, id="few sparse groups"),
        pytest.param(8000, [(20, 14), (2, 6)], 3, 0.8, id="faint halves"),
        pytest.param(10_000, [(20, 10)] * 3, 2, 0.98, id="equal layers"),
        pytest.param(6000, [(4, 20), (5, 18), (6, 16), (8, 16)], 4, 0.98, id="four coarse layers"),
    ],
)
def test_layers_that_louvain_distorts_are_recovered(n_nodes, layers, noise_degree, min_f1, seed):
    graph, truth = make_sparse_graph(n_nodes, layers, noise_degree, seed)
    result = gh.find_layers(graph, seed=seed)
    assert get_significance(result) == [True] * len(layers)
    assert compute_f1(result, truth).min() > min_f1


@pytest.mark.parametrize("seed", range(3))
def test_nested_layers_are_recovered(seed):
    graph, truth = make_sparse_graph(20_000, [(10, 10), (400, 10)], 2, seed, is_nested=True)
    result = gh.find_layers(graph, seed=seed)
    assert result.summary()["nested_in"].notna().sum() == 1
    assert compute_f1(result, truth).min() > 0.98


def test_uneven_layers_keep_the_additive_model():
    counts, degrees = np.array([20, 25, 36, 116]), np.array([21, 15, 20, 22])
    probabilities = (degrees * counts / 16_000).tolist()
    graph, truth = gh.generate.block_model(
        16_000, counts.tolist(), probabilities, noise=1e-4, size_spread=0.5, degree_tail=3.0
    )
    assert compute_f1(gh.find_layers(graph), truth).min() > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_label_errors_are_not_taken_for_rates_that_multiply(seed):
    counts, degrees = np.array([18, 7, 27]), np.array([11, 9, 9])
    graph, truth = gh.generate.block_model(
        8000, counts.tolist(), (degrees * counts / 8000).tolist(), noise=2e-4, seed=seed
    )
    assert compute_f1(gh.find_layers(graph), truth).min() > 0.95


def test_only_a_continuum_is_rejected_and_only_at_the_second_count():
    rng = np.random.default_rng(0)
    points = rng.random((1000, 2))
    quadrants = ((points > 0.5) @ [1, 2]).astype(np.int32)

    def check_two_counts(positions):
        probability = 0.6 * np.exp(-4 * np.square(positions[:, None] - positions).sum(axis=2))
        edges = np.nonzero(np.triu(rng.random((1000, 1000)) < probability, 1))
        backend = get_cpu_backend()
        statistics = compute_graph_statistics(
            backend, build_indexed_graph(1000, *edges).to_csr(backend)
        )
        monitor = AssumptionMonitor(SimpleNamespace(is_large=True, known=[], statistics=statistics))
        for _ in range(2):
            monitor.check_count(fit_layer_model(statistics, [quadrants]))
            yield

    assert len(list(check_two_counts((points > 0.5) / 2))) == 2
    next(continuum_checks := check_two_counts(points))
    with pytest.raises(ModelMismatchError):
        next(continuum_checks)


def test_grouping_that_is_divided_between_two_layers_is_united():
    graph, (truth,) = make_sparse_graph(10_000, [(20, 22)], 2, 0)
    result = gh.find_layers(graph, initial=[np.minimum(truth, 10), np.maximum(truth, 9)])
    assert get_significance(result) == [True]
    assert compute_f1(result, truth[None]) > 0.99


def test_random_graph_has_no_layer():
    result = gh.find_layers(make_sparse_graph(15_000, [], 16, 0)[0])
    assert get_significance(result) == [False]
    assert [record["layers"] for record in result.counts] == [1]


def test_resumed_run_equals_the_first(tmp_path, monkeypatch):
    graph, _ = make_sparse_graph(10_000, [(200, 12), (10, 5)], 6, 0)
    expected = gh.find_layers(graph, checkpoint=tmp_path)
    for name in ("run_louvain_within", "make_resolution_solver"):
        module = "community.split_merge" if "within" in name else "layers.proposals"
        monkeypatch.setattr(f"gpu_hicode.algorithms.{module}.{name}", None)
    resumed = gh.find_layers(graph, checkpoint=tmp_path)
    assert np.array_equal(resumed.labels, expected.labels)
    assert resumed.rounds == expected.rounds
