"""The options and the result of `find_layers`."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh
from benchmarks.graphs import load_reference_graph
from tests.support.graphs import (
    BRIDGED_TRIANGLES,
    compute_f1,
    list_clique_edges,
    make_edge_frame,
    make_weighted_frame,
)

parametrize_method = pytest.mark.parametrize("method", ["likelihood", "hicode"])


@pytest.fixture(scope="module")
def two_layers():
    return gh.generate.block_model(300, [5, 3], [0.4, 0.15], noise=0.005)


def test_the_result_has_the_documented_shape(two_layers):
    result = gh.find_layers(two_layers.graph, seed=4, device="cpu")
    assert result.labels.shape == result.confidence.shape == (2, 300)
    assert list(result.to_frame()) == ["node", "layer_1", "layer_2", "confidence_1", "confidence_2"]
    assert result.summary()["hiddenness"].is_monotonic_increasing
    assert all((np.diff(np.bincount(labels)) <= 0).all() for labels in result.labels)
    assert (result.seed, result.device, result.base) == (4, "cpu", "louvain")
    assert (result.options["layers"], result.version) == ("auto", gh.__version__)


def test_the_result_is_frozen():
    result = gh.find_layers(BRIDGED_TRIANGLES, 1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.seed = 1
    with pytest.raises(ValueError, match="read-only"):
        result.labels[0, 0] = 1


@parametrize_method
def test_isolated_nodes_are_singletons_in_every_layer(method, device):
    graph = gh.as_graph(make_edge_frame(BRIDGED_TRIANGLES) + 1, nodes=range(8))
    result = gh.find_layers(graph, 2, method=method, device=device)
    assert all((np.bincount(labels)[labels[[0, 7]]] == 1).all() for labels in result.labels)
    assert result.layers[0]["communities"] == 2
    assert result.layers[0]["modularity"] == pytest.approx(5 / 14)


@parametrize_method
@pytest.mark.parametrize("layers", ["auto", 2])
def test_a_graph_without_edges_gives_singletons(layers, method, device):
    result = gh.find_layers(np.zeros((4, 4)), layers, method=method, device=device)
    assert all(labels.tolist() == [0, 1, 2, 3] for labels in result.labels)
    assert result.summary().drop(columns="nested_in").notna().all(axis=None)


@pytest.mark.parametrize("seed", range(12))
def test_small_random_graphs_give_finite_statistics(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, 40))
    edges = make_edge_frame(rng.integers(0, n, (2 * n, 2)), rng.lognormal(0, seed % 4 * 2, 2 * n))
    result = gh.find_layers(edges, ["auto", 3][seed % 2], rounds=4, seed=seed)
    assert np.isfinite(result.summary().drop(columns=["nested_in", "reason"]).astype(float)).all(
        axis=None
    )
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()


def test_no_community_spans_two_components(two_layers):
    dyads = make_edge_frame(list_clique_edges(np.arange(300, 340).reshape(20, 2)))
    result = gh.find_layers(pd.concat([two_layers.graph.edges, dyads]), 2)
    assert all(np.bincount(labels)[labels[300:]].max() <= 2 for labels in result.labels)


@parametrize_method
def test_result_is_invariant_to_weight_scale(two_layers, method):
    weight = np.random.default_rng(0).lognormal(size=two_layers.graph.n_edges)
    unscaled, scaled = (
        gh.find_layers(
            make_weighted_frame(two_layers.graph, weight * scale), 2, method=method, rounds=2
        )
        for scale in (1, 1e25)
    )
    assert np.array_equal(unscaled.labels, scaled.labels)
    pd.testing.assert_frame_equal(unscaled.summary(), scaled.summary())


@parametrize_method
@pytest.mark.parametrize("missing_fraction", [0, 0.2])
def test_known_partition_reveals_hidden_layer(two_layers, missing_fraction, method, device):
    known = (
        pd.Series(two_layers.labels[0])
        .astype(str)
        .sample(frac=1 - missing_fraction, random_state=0)
    )
    layers = "auto" if method == "likelihood" else 1
    result = gh.find_layers(two_layers.graph, layers, known=known, method=method, device=device)
    assert result.n_layers == 1
    assert compute_f1(result, two_layers.labels[1]) > 0.95
    assert (result.known == -1).sum() == 300 * missing_fraction


def test_an_initial_result_is_the_starting_point():
    graph, truth = gh.generate.synl4()
    cold, warm = (gh.find_layers(graph, 4, initial=start, rounds=0) for start in (None, truth))
    assert compute_f1(warm, truth)[:3].min() > 0.9
    assert warm.rounds[0]["score"] > cold.rounds[0]["score"]


def test_restarts_keep_the_best_search():
    graph = gh.generate.synl4().graph
    runs = (gh.find_layers(graph, 4, method="hicode", rounds=1, restarts=n) for n in (1, 3, 12))
    scores = [max(record["score"] for record in result.rounds) for result in runs]
    assert scores[0] <= scores[1] <= scores[2] > scores[0]


@parametrize_method
def test_an_explicit_resolution_replaces_the_automatic_one(two_layers, method):
    coarse, fine = (
        gh.find_layers(two_layers.graph, 1, method=method, resolution=r) for r in (1, 6)
    )
    assert coarse.layers[0]["communities"] < fine.layers[0]["communities"]


@pytest.mark.parametrize("noise", [0, 0.01])
def test_surplus_layers_do_not_degrade_planted_layers(noise):
    graph, truth = gh.generate.block_model(200, [4, 5], [0.4, 0.3], noise=noise)
    result = gh.find_layers(graph, 4)
    is_significant = result.summary()["significant"].to_numpy()
    assert compute_f1(result.labels[is_significant], truth).tolist() == [1, 1]
    assert ((result.summary()["evidence"] > 1000) == is_significant).all()
    assert is_significant.sum() == 2


@pytest.mark.usefixtures("data")
def test_caltech_year_is_found_with_dorm_known():
    graph, truth = load_reference_graph("hidden/Caltech36")
    runs = [gh.find_layers(graph, known=truth["dorm"], seed=seed) for seed in range(4)]
    assert all(result.layers[0]["significant"] for result in runs)
    assert np.mean([compute_f1(result, truth["year"]) for result in runs]) > 0.4


@parametrize_method
def test_an_interrupted_run_resumes_to_the_same_result(method, tmp_path):
    graph = gh.generate.synl4().graph
    options = {"method": method, "rounds": 5}

    def interrupt(*_):
        if len(list(tmp_path.rglob("*.npz"))) >= 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gh.find_layers(graph, 3, checkpoint=tmp_path, progress=interrupt, **options)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")}
    resumed = gh.find_layers(graph, 3, checkpoint=tmp_path, **options)
    assert np.array_equal(resumed.labels, gh.find_layers(graph, 3, device="cpu", **options).labels)
    assert written == {path: path.stat().st_mtime_ns for path in written}


def test_a_checkpoint_of_another_graph_is_not_read(two_layers, tmp_path):
    other_planted = gh.generate.block_model(300, [5, 3], [0.4, 0.15], seed=9)
    for graph, truth in (two_layers, other_planted):
        assert compute_f1(gh.find_layers(graph, 2, checkpoint=tmp_path), truth).min() > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": 0}, "layers.*1 to 16"),
        ({"layers": 17}, "layers.*1 to 16"),
        ({"layers": "many"}, "layers"),
        ({"method": "best"}, "likelihood, hicode"),
        ({"weaken": "cut"}, "reduce_weight"),
        ({"base": "infomap"}, "louvain"),
        ({"resolution": float("nan")}, "resolution"),
        ({"rounds": -1}, "rounds"),
        ({"restarts": 0}, "restarts"),
        ({"seed": 0.5}, "seed"),
        ({"device": "tpu"}, "cpu, cuda"),
        ({"progress": "loud"}, "progress"),
        ({"checkpoint": "memory://steps"}, "local directory"),
        ({"checkpoint": f"{__file__}/steps"}, "another directory"),
        ({"layers": 1, "initial": np.zeros((2, 6), int)}, "at most 1"),
    ],
)
def test_invalid_option_error_names_option(options, message):
    with pytest.raises(gh.InputError, match=message):
        gh.find_layers(BRIDGED_TRIANGLES, **options)
