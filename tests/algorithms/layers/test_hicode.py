import numpy as np
import pytest
from scipy import sparse

import gpu_hicode as gh
from benchmarks.graphs import load_reference_graph
from gpu_hicode.algorithms.community.weakening import WEAKENING_METHODS, weaken_layers
from gpu_hicode.backends.arrays import to_host
from tests.support.graphs import (
    BRIDGED_TRIANGLES,
    TRIANGLE_LABELS,
    TRIANGLES,
    compute_f1,
    get_significance,
)


def compute_retention(backend, graph, labels, method):
    """Return each edge's weight after weakening, divided by its weight before."""
    before = gh.as_graph(graph).to_csr(backend)
    after = weaken_layers(backend, before, [backend.to_device(np.int32(labels))], method, rng_key=1)
    csr_arrays = (after.weights / before.weights, after.indices, after.indptr)
    return sparse.csr_array(tuple(map(to_host, csr_arrays))).toarray()


def test_reduce_weight_scales_internal_edges_to_external_density(backend):
    retention = compute_retention(backend, BRIDGED_TRIANGLES, TRIANGLE_LABELS, "reduce_weight")
    assert (retention[0, 1], retention[4, 5], retention[2, 3]) == pytest.approx((1 / 9, 1 / 9, 1))


def test_remove_edge_leaves_only_the_bridge(backend):
    retention = compute_retention(backend, BRIDGED_TRIANGLES, TRIANGLE_LABELS, "remove_edge")
    assert np.argwhere(retention).tolist() == [[2, 3], [3, 2]]


def test_reduce_edge_draws_once_per_pair_at_the_retention(backend):
    graph, (labels,) = gh.generate.block_model(400, 2, 0.4, noise=0.1)
    subsampled, scaled = (
        compute_retention(backend, graph, labels, method) for method in WEAKENING_METHODS[1::-1]
    )
    assert np.array_equal(subsampled, subsampled.T)
    assert set(np.unique(subsampled)) == {0, 1}
    assert subsampled.sum() == pytest.approx(scaled.sum(), rel=0.03)


def test_community_sparser_than_background_is_not_weakened(backend):
    retention = compute_retention(backend, BRIDGED_TRIANGLES, [0, 0, 1, 0, 1, 1], "reduce_weight")
    assert retention.sum() == 2 * len(BRIDGED_TRIANGLES)


@pytest.mark.parametrize("weaken", WEAKENING_METHODS)
def test_each_weakening_uncovers_a_hidden_layer(weaken, device):
    graph, truth = gh.generate.block_model(400, [5, 4], [0.4, 0.2], seed=1)
    result = gh.find_layers(graph, 2, method="hicode", weaken=weaken, rounds=5, device=device)
    assert compute_f1(gh.louvain(graph), truth)[1] < 0.3
    assert compute_f1(result, truth).min() > 0.95


def test_the_best_round_is_returned_rather_than_the_last():
    graph = gh.generate.synl4().graph
    full_run = gh.find_layers(graph, 3, method="hicode", weaken="reduce_edge", rounds=12)
    best_round = int(np.argmax([record["score"] for record in full_run.rounds]))
    truncated_run = gh.find_layers(
        graph, 3, method="hicode", weaken="reduce_edge", rounds=best_round
    )
    assert best_round < 12
    assert np.array_equal(full_run.labels, truncated_run.labels)


@pytest.mark.parametrize("method", ["likelihood", "hicode"])
def test_a_graph_emptied_by_weakening_gives_an_insignificant_layer(method, device):
    result = gh.find_layers(TRIANGLES, 2, method=method, weaken="remove_edge", device=device)
    summary = result.summary().drop(columns="nested_in")
    assert result.labels[0].tolist() == TRIANGLE_LABELS
    assert summary.loc[1, "modularity"] == 0.5
    assert not get_significance(result)[1]
    assert summary.notna().all(axis=None)
    assert np.isfinite(result.confidence).all()


@pytest.mark.usefixtures("data")
def test_synl3_is_recovered(device):
    graph, truth = load_reference_graph("hidden/synL3")
    assert compute_f1(gh.find_layers(graph, 3, method="hicode", device=device), truth).min() >= 0.93


@pytest.mark.parametrize(("name", "count"), [("synL2", 2), ("synL3", 3)])
def test_the_published_rule_finds_the_count(data, name, count):
    result = gh.find_layers(data / "hidden" / name / "edges.tsv.gz", method="hicode", rounds=30)
    assert max(result.counts, key=lambda record: record["score"])["layers"] == count
    assert result.n_layers == count


@pytest.mark.parametrize("method", ["likelihood", "hicode"])
@pytest.mark.usefixtures("data")
def test_caltech_layers_match_dorm_and_year(method, device):
    graph, truth = load_reference_graph("hidden/Caltech36")
    dorm, year = compute_f1(gh.find_layers(graph, 3, method=method, device=device), truth)
    assert dorm >= 0.62
    assert year >= 0.45
