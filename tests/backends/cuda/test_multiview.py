"""The multi-view kernels of each backend against dense formulas, and complete runs on a GPU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import gpu_hicode as gh
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.kernels import (
    BLOCK_WIDTH,
    DEGREE_SCALE,
    LABEL_SHIFT,
    LOG_RATIO_SCALE,
    MAX_CERTAINTY,
    MeanFieldParameters,
    PatternCSR,
)
from gpu_hicode.backends.selection import get_cpu_backend, select_backend
from tests.algorithms.multiview.support import make_planted_views, mask_nodes, replace_weights

N_NODES, N_PATTERNS, N_GROUPS = 90, 5, 2


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def patterns(rng):
    """A symmetric matrix of pattern indices, -1 for no edge. Node 0 is a hub."""
    probabilities = np.where(np.arange(N_NODES)[:, None] == 0, 1, 0.1)
    drawn = rng.integers(1, N_PATTERNS + 1, (N_NODES, N_NODES))
    upper = np.triu(drawn * (rng.random(drawn.shape) < probabilities), 1)
    return upper + upper.T - 1


def build_pattern_csr(backend, patterns):
    source, target = np.nonzero(np.triu(patterns >= 0))
    columns = (source, target, patterns[source, target])
    return PatternCSR(
        *backend.kernels.build_csr(
            N_NODES, *(backend.to_device(c.astype(np.int32)) for c in columns)
        )
    )


def make_node_arrays(backend, rng, n_communities, n_nodes=N_NODES):
    """Return labels, certainties and degrees, and the kernels' `degrees` and `beliefs`."""
    labels, certainty = rng.integers(0, n_communities, n_nodes), rng.integers(0, 256, n_nodes)
    degrees = rng.integers(-50, 200, (n_nodes, N_GROUPS)).clip(-1)
    packed = (degrees, labels << LABEL_SHIFT | certainty)
    return labels, certainty, degrees, [backend.to_device(part.astype(np.int32)) for part in packed]


@pytest.mark.parametrize("n_communities", [2, 7, 70])
def test_posteriors_match_dense_formula(backend, patterns, rng, n_communities):
    labels, certainty, degrees, nodes = make_node_arrays(backend, rng, n_communities)
    log_ratios = rng.integers(-LOG_RATIO_SCALE, 2 * LOG_RATIO_SCALE, N_PATTERNS, dtype=np.int32)
    tables = rng.random((2, n_communities + 1, N_GROUPS))
    parameters = MeanFieldParameters(
        log_ratios, rng.random(N_GROUPS) / 9, rng.random(n_communities + 1), *tables
    )
    actual, confidence = backend.kernels.compute_posteriors(
        build_pattern_csr(backend, patterns),
        *nodes,
        MeanFieldParameters(*map(backend.to_device, parameters)),
    )

    beliefs = np.eye(n_communities + 1)[labels] * certainty[:, None] / MAX_CERTAINTY
    log_ratio_sums = np.where(patterns < 0, 0, log_ratios[patterns] / LOG_RATIO_SCALE) @ beliefs
    degree_factors = (1 + parameters.dispersions * degrees / DEGREE_SCALE) * (degrees >= 0)
    scores = (
        log_ratio_sums
        + parameters.log_priors
        - degree_factors @ parameters.degree_penalties.T
        + beliefs * (degree_factors**2 @ parameters.self_corrections.T)
    )
    scans_all = n_communities <= np.maximum((patterns >= 0).sum(axis=1, keepdims=True), 32)
    is_candidate = (
        scans_all | (log_ratio_sums != 0) | (np.arange(n_communities + 1) == labels[:, None])
    )[:, :-1]
    best = np.where(is_candidate, scores[:, :-1], -np.inf).argmax(axis=1)
    probabilities = softmax(np.where(is_candidate, scores[:, :-1], scores[:, -1:]), axis=1)
    assert_array_equal(to_host(actual), best)
    assert_allclose(to_host(confidence), probabilities[np.arange(N_NODES), best], rtol=1e-6)


@pytest.mark.parametrize("n_communities", [1, 6])
def test_sufficient_statistics_match_dense_formula(backend, patterns, rng, n_communities):
    labels, certainty, degrees, nodes = make_node_arrays(backend, rng, n_communities)
    graph = build_pattern_csr(backend, patterns)
    agreement, moments = backend.kernels.accumulate_sufficient_statistics(
        graph, *nodes, N_PATTERNS, n_communities
    )

    terms = np.outer(certainty, certainty) * (n_communities * (labels[:, None] == labels) - 1)
    assert to_host(agreement).tolist() == [
        terms[patterns == d].sum() // 2 for d in range(N_PATTERNS)
    ]
    observed_degrees = degrees.clip(0)
    powers = np.c_[
        degrees >= 0, observed_degrees, observed_degrees**2 // DEGREE_SCALE, np.ones(N_NODES, int)
    ]
    assert_array_equal(
        to_host(moments), np.eye(n_communities, dtype=int)[labels].T * certainty @ powers
    )


def make_two_hop_arguments(rng, n_nodes):
    """Return classes, coupling, damping and vectors."""
    coupling, damping = rng.integers(-999, 999, (3, 3)).astype(float), rng.random(n_nodes)
    vectors = rng.integers(-999, 999, (n_nodes, BLOCK_WIDTH)).astype(float)
    return np.array([0, 1, 2, 1, 0], np.int32), coupling + coupling.T, damping, vectors


def test_two_hop_operator_matches_dense_formula(backend, patterns, rng):
    classes, coupling, damping, vectors = make_two_hop_arguments(rng, N_NODES)
    operator = map(backend.to_device, (classes, coupling, damping, vectors))
    product = backend.kernels.apply_two_hop_operator(
        build_pattern_csr(backend, patterns), *operator
    )

    paths = np.zeros((N_NODES, N_NODES))
    for middle, row in enumerate(patterns):
        neighbours, edge_classes = np.flatnonzero(row >= 0), classes[row[row >= 0]]
        steps = coupling[np.ix_(edge_classes, edge_classes)]
        paths[np.ix_(neighbours, neighbours)] += np.rint(damping[middle] * steps)
    np.fill_diagonal(paths, 0)
    assert_array_equal(to_host(product), paths @ vectors)


def run_kernels_on_hubs(backend, hub_degrees, n_communities):
    """Return the labels, confidence and two-hop product of a graph with hubs of these degrees."""
    rng, n_nodes = np.random.default_rng(0), max(hub_degrees) + len(hub_degrees)
    source = np.repeat(np.arange(len(hub_degrees)), hub_degrees)
    target = np.concatenate([np.arange(n_nodes - degree, n_nodes) for degree in hub_degrees])
    columns = (source, target, rng.integers(0, N_PATTERNS, len(source)))
    graph = PatternCSR(
        *backend.kernels.build_csr(
            n_nodes, *(backend.to_device(column.astype(np.int32)) for column in columns)
        )
    )
    nodes = make_node_arrays(backend, rng, n_communities, n_nodes)[-1]
    # Small log-ratios keep a hub's confidence below 1, so that it depends on every entry.
    parameters = MeanFieldParameters(
        rng.integers(-20, 20, N_PATTERNS, dtype=np.int32),
        rng.random(N_GROUPS) / 9,
        rng.random(n_communities + 1),
        *rng.random((2, n_communities + 1, N_GROUPS)),
    )
    posteriors = backend.kernels.compute_posteriors(
        graph, *nodes, MeanFieldParameters(*map(backend.to_device, parameters))
    )
    operator = map(backend.to_device, make_two_hop_arguments(rng, n_nodes))
    product = backend.kernels.apply_two_hop_operator(graph, *operator)
    return [to_host(array) for array in (*posteriors, product)]


def assert_hub_kernels_match_cpu(backend, hub_degrees, n_communities):
    labels, confidence, product = run_kernels_on_hubs(backend, hub_degrees, n_communities)
    expected = run_kernels_on_hubs(get_cpu_backend(), hub_degrees, n_communities)
    assert_array_equal(labels, expected[0])
    assert_allclose(confidence, expected[1], rtol=1e-6)
    assert_array_equal(product, expected[2])


@pytest.mark.parametrize("n_communities", [3, 200])  # hubs have at least 1,024 and 1,600 entries
def test_rows_around_hub_threshold_match_cpu(gpu_backend, n_communities):
    assert_hub_kernels_match_cpu(gpu_backend, [5, 1024, 1023, 1025, 1600, 2500, 1], n_communities)


@pytest.mark.gpu
def test_hub_of_degree_one_million_matches_cpu():
    assert_hub_kernels_match_cpu(select_backend("cuda"), [3, 1_000_000], 3)


@pytest.mark.parametrize("communities", ["auto", 40])
def test_recover_multiview_matches_cpu(gpu_backend, rng, communities):
    graph = mask_nodes(
        make_planted_views([0.05, 0.01], [0.01, 0.05], ratio=2, n=80).graph, fraction=0.8
    )[0]
    graph = replace_weights(graph, rng.random(len(graph.pairs.source)) + 1)
    cpu_result, gpu_result = (
        gh.recover_multiview(graph, communities, device=d) for d in ("cpu", "cuda")
    )
    assert gpu_result.device == "cuda"
    assert_array_equal(gpu_result.labels, cpu_result.labels)
    assert_allclose(gpu_result.confidence, cpu_result.confidence, atol=1e-3)


def test_generated_views_are_not_transferred_to_host(transfer_trace):
    graph, truth = gh.generate.multiview_sbm(120, {"11": 0.6}, {"10": 0.6}, device="cuda")
    transfer_trace.clear()
    result = gh.recover_multiview(graph, 2)
    assert 0 < transfer_trace.max_transfer_size <= 3 * graph.n_nodes < graph.n_edges / 10
    assert gh.metrics.nmi(result, truth) == 1
