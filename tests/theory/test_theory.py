"""The formulas against simulation, and the HICODE paper's theorems on seeded random models."""

import math
from itertools import combinations, product

import numpy as np
import pytest

from gpu_hicode import Graph, InputError, generate, metrics, theory
from gpu_hicode.algorithms.community.weakening import WEAKENING_METHODS, weaken_layers
from gpu_hicode.backends.selection import get_cpu_backend
from gpu_hicode.core.graph import COOEdges
from gpu_hicode.core.partitions import compute_community_sums, compute_modularity
from gpu_hicode.generate.sampling import BlockTrials, sample_union

MODEL = 600, [4, 5, 10], [0.2, 0.3, 0.5]


def make_crossed_labels(n, communities):
    return np.array(np.unravel_index(np.arange(n) % math.prod(communities), communities), np.int32)


def sample_graph(n, communities, p, *, noise=0.0, crossed=False, seed=0):
    if not crossed:
        return generate.block_model(n, communities, p, noise=noise, seed=seed, device="cpu")
    labels = make_crossed_labels(n, communities)
    layers = [*map(BlockTrials, labels, p), BlockTrials(np.zeros(n, np.int32), noise)]
    return Graph(np.arange(n), COOEdges(*sample_union(layers, seed))), labels


def iter_paper_models(n_layers, n_models, max_communities=12):
    """Yield models under the paper's assumptions: 4 or more communities, p from 0.05 to 1."""
    rng = np.random.default_rng(n_layers)
    for _ in range(n_models):
        communities = rng.integers(4, max_communities + 1, n_layers).tolist()
        n = math.prod(communities) * int(rng.integers(2, 5))
        yield n, communities, rng.uniform(0.05, 1, n_layers).tolist()


def list_other_layers(layer, n_layers):
    return [other for other in range(1, n_layers + 1) if other != layer]


def test_crossed_edge_sets_follow_lemma_12():
    sizes = theory.edge_set_sizes(*MODEL, crossed=True)
    assert sizes[1, 2, 3] == pytest.approx(300 * (3 - 1) * (1 - 0.8 * 0.7 * 0.5))
    assert sizes[1, 3] == pytest.approx(300 * (5 - 1) * 3 * (1 - 0.8 * 0.5))
    assert sizes[2,] == pytest.approx(300 * (4 - 1) * (10 - 1) * 3 * 0.3)
    assert sizes[()] == 0


@pytest.mark.parametrize("crossed", [False, True])
def test_edge_sets_match_simulation(crossed):
    counts = np.zeros(8)
    for seed in range(20):
        graph, labels = sample_graph(*MODEL, noise=0.01, crossed=crossed, seed=seed)
        shared = labels[:, graph.pairs.source] == labels[:, graph.pairs.target]
        counts += np.bincount([1, 2, 4] @ shared, minlength=8) / 20
    expected = theory.edge_set_sizes(*MODEL, noise=0.01, crossed=crossed)
    assert counts == pytest.approx(list(expected.values()), rel=0.025)


@pytest.mark.parametrize("crossed", [False, True])
@pytest.mark.parametrize("weaken", WEAKENING_METHODS)
@pytest.mark.parametrize("order", [[], [1], [3, 2]])
def test_expected_layers_match_simulation(order, weaken, crossed):
    backend, measured = get_cpu_backend(), []
    for seed in range(4):
        graph, labels = sample_graph(*MODEL, noise=0.01, crossed=crossed, seed=seed)
        csr_graph = graph.to_csr(backend)
        reduced = weaken_layers(backend, csr_graph, [labels[i - 1] for i in order], weaken, seed)
        for layer_labels in labels:
            sums = compute_community_sums(backend, reduced, layer_labels)
            edges = (
                np.array([sums.internal_weight / 2, sums.volume - sums.internal_weight])
                / csr_graph.weights[0]
            )
            measured.append([*edges.mean(axis=1), sums.modularity])
    expected = theory.expected_layers(
        *MODEL, noise=0.01, crossed=crossed, weakened=order, weaken=weaken
    )
    mean = np.reshape(measured, (4, 3, 3)).mean(axis=0)
    assert mean == pytest.approx(expected.to_numpy()[:, :3], rel=0.03, abs=0.004)


def test_theorem_8_structured_noise_lowers_modularity_more_than_random_noise():
    for model in iter_paper_models(2, 100):
        structured, random = theory.structured_and_random_noise(*model, crossed=True).modularity
        assert structured < random


def test_theorem_8_is_an_equality_for_independent_random_layers():
    for model in iter_paper_models(2, 20):
        structured, random = theory.structured_and_random_noise(*model).modularity
        assert structured == pytest.approx(random)


@pytest.mark.parametrize("crossed", [False, True])
def test_structured_and_random_noise_match_simulation(crossed):
    def estimate_mean_modularity(*model, **options):
        graphs = (sample_graph(*model, **options, seed=seed) for seed in range(100))
        return np.mean([metrics.modularity(graph, labels[0]) for graph, labels in graphs])

    structured = estimate_mean_modularity(80, [4, 5], [0.4, 0.6], crossed=crossed)
    random = estimate_mean_modularity(80, [4], [0.4], noise=theory.equivalent_noise(80, 5, 0.6))
    expected = theory.structured_and_random_noise(80, [4, 5], [0.4, 0.6], crossed=crossed)
    assert [structured, random] == pytest.approx(expected.modularity.tolist(), abs=0.005)


def iter_close_partitions(labels, node):
    """Yield the partitions that move, isolate or swap `node` (Definition 9)."""
    nodes = np.arange(len(labels))
    for community in set(range(labels.max() + 2)) - {labels[node]}:
        yield np.where(nodes == node, community, labels)
    for other in nodes[labels != labels[node]]:
        yield np.select([nodes == node, nodes == other], [labels[other], labels[node]], labels)


def test_theorem_10_each_layer_is_a_local_maximum_on_the_expected_graph():
    n_checked = 0
    for n, communities, p in iter_paper_models(2, 15, max_communities=5):
        labels = make_crossed_labels(n, communities)
        shared = labels[:, :, None] == labels[:, None, :]
        edge_probability = (1 - (1 - shared * np.reshape(p, (2, 1, 1))).prod(axis=0)) * (
            1 - np.eye(n)
        )
        modularity_matrix = (
            edge_probability
            - np.outer(edge_probability.sum(0), edge_probability.sum(0)) / edge_probability.sum()
        )
        expected = theory.expected_layers(n, communities, p, crossed=True)
        for layer_labels in labels[3 * expected.internal > expected.outgoing]:
            # By symmetry, checking node 0 covers all nodes.
            neighbour_scores = [
                modularity_matrix[close[:, None] == close].sum()
                for close in iter_close_partitions(layer_labels, 0)
            ]
            assert (
                max(neighbour_scores)
                < modularity_matrix[layer_labels[:, None] == layer_labels].sum()
            )
            n_checked += 1
    assert n_checked >= 15


def test_theorem_10_fails_on_a_sampled_graph():
    graph, labels = sample_graph(200, [4, 5], [0.10, 0.11], crossed=True)
    planted, nodes = metrics.modularity(graph, labels[1]), np.arange(200)
    moved = (
        np.where(nodes == node, community, labels[1])
        for node, community in product(nodes, range(5))
    )
    assert any(metrics.modularity(graph, layer_labels) > planted for layer_labels in moved)


@pytest.mark.parametrize("crossed", [False, True])
@pytest.mark.parametrize("weaken", WEAKENING_METHODS)
@pytest.mark.parametrize("n_layers", [2, 3, 4, 6])
def test_theorems_13_to_16_weakening_the_others_raises_a_layers_modularity(
    n_layers, weaken, crossed
):
    for model in iter_paper_models(n_layers, 15):
        before = theory.expected_layers(*model, crossed=crossed).modularity
        for layer in before.index:
            after = theory.expected_layers(
                *model, crossed=crossed, weakened=list_other_layers(layer, n_layers), weaken=weaken
            )
            assert after.modularity[layer] > before[layer]


@pytest.mark.parametrize("weaken", WEAKENING_METHODS)
def test_theorems_13_to_15_hold_on_sampled_graphs(weaken):
    backend = get_cpu_backend()
    for seed, model in enumerate(iter_paper_models(3, 6, max_communities=5)):
        graph, labels = sample_graph(*model, seed=seed)
        csr_graph = graph.to_csr(backend)
        for layer, layer_labels in enumerate(labels):
            reduced = weaken_layers(
                backend, csr_graph, np.delete(labels, layer, axis=0), weaken, seed
            )
            assert compute_modularity(backend, reduced, layer_labels) > compute_modularity(
                backend, csr_graph, layer_labels
            )


def test_the_papers_conditions_do_not_bound_retention_by_three_quarters():
    assert theory.expected_layers(400, [4, 4, 4], [0.05, 1, 1], crossed=True).retention[1] > 0.95


def test_reducing_is_not_suitable_in_the_sense_of_theorem_16():
    communities, p = [4, 20, 4], [0.2, 0.25, 0.2]
    retention = theory.expected_layers(1280, communities, p, crossed=True).retention.to_numpy()
    assert any(p[a] < p[b] and retention[a] < retention[b] for a, b in combinations(range(3), 2))


def test_a_model_without_edges_has_modularity_zero():
    assert theory.expected_layers(10, [2], [0]).modularity.tolist() == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weakened": [0]}, "from 1 to 2"),
        ({"crossed": True}, "n of 20 or more"),
        ({"weaken": "x"}, "one of"),
    ],
)
def test_invalid_option_error_names_cause(options, message):
    with pytest.raises(InputError, match=message):
        theory.expected_layers(10, [4, 5], [0.5, 0.5], **options)
