"""Levels, constraints and subgraphs on a GPU equal those on the CPU."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import gpu_hicode as gh
from gpu_hicode.backends.arrays import to_host

DEVICES = ("cpu", "cuda")


def make_graph():
    return nx.disjoint_union_all([nx.ring_of_cliques(20, 6), nx.path_graph(2), nx.empty_graph(1)])


@pytest.mark.usefixtures("gpu_backend")
@pytest.mark.parametrize(
    "search",
    [
        gh.louvain,
        lambda graph, device: gh.find_layers(graph, 2, base="louvain", rounds=1, device=device),
        lambda graph, device: gh.recover_multiview([graph, graph], device=device),
    ],
    ids=["louvain", "layers", "multiview"],
)
def test_levels_match_cpu(search):
    cpu_result, gpu_result = (search(make_graph(), device=device) for device in DEVICES)
    assert_frame_equal(gpu_result.get_hierarchy(), cpu_result.get_hierarchy())
    assert_frame_equal(gpu_result.summarize_hierarchy(), cpu_result.summarize_hierarchy())
    assert gpu_result.select_level(0) is not gpu_result
    assert_frame_equal(gpu_result.select_level(0).to_frame(), cpu_result.select_level(0).to_frame())


@pytest.mark.usefixtures("gpu_backend")
@pytest.mark.parametrize(
    "options", [{"communities": 3}, {"communities": 30}, {"min_community_size": 15}]
)
def test_constraints_match_cpu(options):
    cpu_result, gpu_result = (gh.louvain(make_graph(), device=name, **options) for name in DEVICES)
    assert_array_equal(gpu_result.labels, cpu_result.labels)
    options = options | {"base": "louvain", "rounds": 1}
    cpu_result, gpu_result = (
        gh.find_layers(make_graph(), 1, device=name, **options) for name in DEVICES
    )
    assert_array_equal(gpu_result.labels, cpu_result.labels)
    assert_allclose(gpu_result.confidence, cpu_result.confidence)


def test_subgraph_stays_on_the_device(gpu_backend):
    edges = np.array(nx.ring_of_cliques(4, 5).edges)
    expected = gh.as_graph(edges).subgraph(range(3, 12))
    subgraph = gh.as_graph(gpu_backend.to_device(edges)).subgraph(gpu_backend.xp.arange(3, 12))
    assert isinstance(subgraph.pairs.source, gpu_backend.xp.ndarray)
    assert_array_equal(to_host(subgraph.pairs.source), expected.pairs.source)
    assert_array_equal(to_host(subgraph.pairs.target), expected.pairs.target)
