"""`predict` and `compare_results` give the CPU's result on a GPU."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpu_hicode as gh
from gpu_hicode.algorithms.prediction import propagation


@pytest.mark.parametrize("run_search", [gh.louvain, gh.find_layers, gh.recover_multiview])
def test_predict_matches_cpu(gpu_backend, run_search, monkeypatch):
    monkeypatch.setattr(propagation, "MAX_SAMPLED_EDGES", 300)
    if run_search is gh.recover_multiview:
        edges = gh.generate.multiview_sbm(120, [0.3, 0.05], [0.05, 0.2], device="cpu").graph.edges
    else:
        edges = gh.generate.block_model(120, [3, 5], [0.3, 0.4], device="cpu").graph.edges
    edges["weight"] = np.random.default_rng(0).integers(1, 4, len(edges))
    result = run_search(edges[edges["target"] < 105], device="cpu")
    component = edges.assign(source=edges["source"] + 200, target=edges["target"] + 200)
    graph = gh.as_graph(pd.concat([edges, component]), device="cpu")
    cpu_result, gpu_result = (result.predict(graph, device=device) for device in ("cpu", "cuda"))
    assert gpu_result.device == "cuda"
    assert_array_equal(gpu_result.labels, cpu_result.labels)
    for name, confidence in cpu_result.get_confidences().items():
        assert_allclose(gpu_result.get_confidences()[name], confidence, atol=0.01)


@pytest.mark.parametrize("run_search", [gh.louvain, gh.find_layers])
def test_compare_results_matches_cpu(gpu_backend, run_search):
    graph = gh.generate.block_model(120, [3, 5], [0.2, 0.3], device="cpu").graph
    results = [run_search(edges, device="cpu") for edges in (graph.edges[::2], graph)]
    expected, actual = (gh.compare_results(*results, device=device) for device in ("cpu", "cuda"))
    assert len(expected.moved_nodes) + len(expected.uncertain_nodes) > 0
    for name in ("layers", "communities", "moved_nodes", "uncertain_nodes"):
        pd.testing.assert_frame_equal(getattr(actual, name), getattr(expected, name))
