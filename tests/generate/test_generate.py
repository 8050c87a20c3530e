import numpy as np
import pytest

from gpu_hicode import DeviceError, InputError, generate
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.generate import sampling
from gpu_hicode.generate.sampling import BlockTrials, sample_success_indices, sample_union
from tests.support.emulation import emulate_gpu


def get_endpoints(graph):
    return to_host(graph.pairs.source), to_host(graph.pairs.target)


def compute_degrees(graph):
    return np.bincount(np.concatenate(get_endpoints(graph)), minlength=graph.n_nodes)


def estimate_edge_frequencies(trials, n_runs):
    n = len(trials.sorted_nodes)
    frequencies = np.zeros((n, n))
    for rng_key in range(n_runs):
        frequencies[sample_union([trials], rng_key)] += 1 / n_runs
    return frequencies


@pytest.mark.parametrize("p", [0.02, 0.5, 0.9])
def test_intra_community_pairs_are_sampled_with_probability_p(p):
    labels = np.array([1, 0, 1, 2, 0, 1, 1])
    expected = p * np.triu(labels[:, None] == labels, 1)
    error = np.abs(estimate_edge_frequencies(BlockTrials(labels, p), 1000) - expected)
    assert (error <= 4 * np.sqrt(expected * (1 - expected) / 1000)).all()


def test_pair_trial_count_is_product_of_row_and_column_trials():
    labels = np.array([0, 1, 0, 0, 1, 0])
    row_trials, column_trials = np.array([1, 5, 3, 2, 1, 9]), np.array([7, 1, 2, 6, 3, 1])
    expected = np.triu(labels[:, None] == labels, 1) * (
        1 - 0.9 ** np.outer(row_trials, column_trials)
    )
    error = np.abs(
        estimate_edge_frequencies(BlockTrials(labels, 0.1, row_trials, column_trials), 1000)
        - expected
    )
    assert (error <= 4 * np.sqrt(expected * (1 - expected) / 1000)).all()


def test_success_rate_is_preserved_for_tiny_p_and_huge_trial_count():
    success_indices = np.concatenate(
        [sample_success_indices(np, 10**17, 3e-17, rng_key) for rng_key in range(300)]
    )
    assert len(success_indices) == pytest.approx(900, abs=120)
    assert success_indices.mean() == pytest.approx(5e16, rel=0.1)


def test_probability_one_gives_cliques(device):
    graph, (labels,) = generate.block_model(30, 3, 1.0, device=device)
    expected = np.nonzero(np.triu(labels[:, None] == labels, 1))
    np.testing.assert_array_equal(get_endpoints(graph), expected)


def test_probability_zero_keeps_the_nodes():
    graph, labels = generate.block_model(5, [2, 1], [0, 0])
    assert (graph.n_nodes, graph.n_edges, labels.shape) == (5, 0, (2, 5))


def test_pairs_are_sorted_and_distinct_across_chunks(monkeypatch, device):
    monkeypatch.setattr(sampling, "MAX_CHUNK_EDGES", 500)
    graph, _ = generate.block_model(300, [3, 4], [0.5, 0.5], noise=0.1, device=device)
    source, target = get_endpoints(graph)
    assert source.dtype == target.dtype == np.int32
    assert (source < target).all()
    assert (np.diff(source * 300 + target) > 0).all()
    assert graph.n_edges == pytest.approx(44850 * (1 - 0.9 * (1 - 0.1656) * (1 - 0.1237)), rel=0.03)


def test_same_seed_gives_same_graph_on_every_device(device):
    expected, actual = (
        generate.skewed(2000, seed=3, device="cpu"),
        generate.skewed(2000, seed=3, device=device),
    )
    np.testing.assert_array_equal(get_endpoints(expected.graph), get_endpoints(actual.graph))
    np.testing.assert_array_equal(expected.labels, actual.labels)


def test_different_seeds_give_different_labels():
    assert (generate.synl4(seed=0).labels != generate.synl4(seed=1).labels).mean() > 0.7


def test_sizes_are_equal_to_within_one_node():
    assert set(np.bincount(generate.block_model(103, 10, 0.1).labels[0])) == {10, 11}


def test_size_spread_is_the_sigma_of_the_log_sizes():
    sizes = np.bincount(generate.block_model(50_000, 500, 0, size_spread=0.5).labels[0])
    assert np.log(sizes).std() == pytest.approx(0.5, abs=0.06)


def test_large_size_spread_gives_no_empty_community():
    assert len(set(generate.block_model(60, 50, 0.5, size_spread=5).labels[0])) == 50


def test_degree_tail_raises_max_degree_and_preserves_mean():
    uniform_degrees, pareto_degrees = (
        compute_degrees(generate.block_model(5000, 2, 0.004, degree_tail=exponent).graph)
        for exponent in (None, 2.5)
    )
    assert pareto_degrees.mean() == pytest.approx(uniform_degrees.mean(), rel=0.04)
    assert pareto_degrees.max() > 3 * uniform_degrees.max()


def test_even_has_documented_sizes_and_edge_count():
    graph, labels = generate.even(20_000)
    assert [set(np.bincount(layer)) for layer in labels] == [{50}, {100}, {200}]
    assert graph.n_edges == pytest.approx(10.4 * 20_000, rel=0.01)


def test_skewed_mean_degree_is_independent_of_community_size():
    graph, labels = generate.skewed(20_000)
    in_large_community = np.bincount(labels[2])[labels[2]] > 220
    assert graph.n_edges == pytest.approx(9.6 * 20_000, rel=0.03)
    assert compute_degrees(graph)[in_large_community].mean() == pytest.approx(
        compute_degrees(graph)[~in_large_community].mean(), rel=0.05
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((10, [2, 3], [0.1]), "one entry per layer"),
        ((10, 11, 0.1), "communities must be"),
        ((10, 2, 1.5), "p must be"),
        ((10, 2, float("nan")), "p must be"),
        ((0, 1, 0.1), "n must be"),
    ],
)
def test_invalid_parameter_error_names_parameter(arguments, message):
    with pytest.raises(InputError, match=message):
        generate.block_model(*arguments)


def test_insufficient_memory_raises_before_sampling():
    with pytest.raises(DeviceError, match="GiB"):
        generate.block_model(10**7, 2, 0.5)


@pytest.mark.parametrize("preset", [generate.even, generate.skewed])
def test_gpu_emulation_samples_same_graph_as_cpu(preset):
    expected = preset(15_000, device="cpu")
    with emulate_gpu():
        graph, labels = preset(15_000, device="cuda")
        assert not isinstance(graph.pairs.source, np.ndarray)
        np.testing.assert_array_equal(get_endpoints(graph), get_endpoints(expected.graph))
    np.testing.assert_array_equal(labels, expected.labels)
