"""Leiden from igraph as a base algorithm."""

import random

import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.algorithms.community.leiden import run_leiden
from gpu_hicode.backends.selection import get_cpu_backend

pytest.importorskip("igraph")


def test_leiden_base_finds_both_layers():
    graph, labels = gh.generate.block_model(200, [4, 5], [0.4, 0.3], device="cpu")
    result = gh.find_layers(graph, 2, method="hicode", base="leiden", rounds=3, device="cpu")
    assert result.base == "leiden"
    assert gh.metrics.best_layers(result, labels).f1.min() > 0.95


def compute_leiden_labels(graph, rng_key=0, resolution=1.0):
    return run_leiden(
        get_cpu_backend(), gh.as_graph(graph).to_csr(get_cpu_backend()), rng_key, resolution
    )


def test_leiden_is_seeded_and_preserves_global_rng_state():
    graph, state = gh.generate.synl4(device="cpu").graph, random.getstate()
    np.testing.assert_array_equal(compute_leiden_labels(graph, 1), compute_leiden_labels(graph, 1))
    assert (compute_leiden_labels(graph, 1) != compute_leiden_labels(graph, 2)).any()
    assert random.getstate() == state


@pytest.mark.parametrize(("resolution", "count"), [(0.1, 1), (1, 2), (10, 6)])
def test_larger_resolution_gives_smaller_leiden_communities(resolution, count):
    triangles = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    assert len(set(compute_leiden_labels(triangles, resolution=resolution))) == count


def test_leiden_assigns_isolated_nodes_to_singletons():
    assert compute_leiden_labels(np.zeros((4, 4))).tolist() == [0, 1, 2, 3]
