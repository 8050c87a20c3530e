"""The verdict states the threshold only where its assumptions hold."""

import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.generate import multiview_sbm, multiview_scenario
from gpu_hicode.generate.multiview import SCENARIOS
from tests.algorithms.multiview.support import add_hubs, make_edge_frame, mask_nodes


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize(("signal", "outcome"), [(1.2, "some nodes are not"), (3, "every node is")])
def test_threshold_is_stated_for_the_papers_model(name, signal, outcome):
    result = gh.recover_multiview(multiview_scenario(name, 1000, signal).graph)
    assert result.verdict().startswith(f"The signal is {result.threshold_ratio:.2f} times")
    assert outcome in result.verdict()


def make_union_of_cliques():
    """Return 4-cliques within two halves of 600 nodes, and random edges between all nodes."""
    rng = np.random.default_rng(0)
    cliques = np.reshape([rng.permutation(300) + 300 * (i % 2) for i in range(10)], (-1, 4))
    edges = [(a, b) for clique in cliques for a in clique for b in clique if a < b]
    return make_edge_frame([*edges, *rng.integers(600, size=(300, 2))])


VIOLATIONS = {
    "no better than a single": lambda: multiview_sbm(400, 0.05, 0.05).graph,
    "but this one has 100": lambda: multiview_sbm(100, 0.2, 0.02).graph,
    "from 100 to 300 nodes": lambda: multiview_sbm(400, 0.2, 0.02, communities=[300, 100]).graph,
    "have hubs": lambda: add_hubs(multiview_sbm(400, [0.3] * 2, [0.03] * 2).graph),
    "50% of the pairs between": lambda: multiview_sbm(400, 0.1, 0.5).graph,
    "lack nodes": lambda: mask_nodes(multiview_sbm(400, [0.1] * 2, [0.01] * 2).graph, 0.7)[0],
    "almost only": lambda: multiview_sbm(400, 0.1, 0.0001).graph,
    "independent edges": make_union_of_cliques,
}


def test_triangles_are_detected_on_gpu(gpu_backend):
    result = gh.recover_multiview(make_union_of_cliques(), 2, device="cuda")
    assert "independent edges" in result.verdict()


@pytest.mark.parametrize("reason", VIOLATIONS)
def test_violated_assumption_replaces_the_threshold(reason):
    verdict = gh.recover_multiview(VIOLATIONS[reason](), 2).verdict()
    assert verdict.startswith("The threshold for exact recovery does not apply to these data. It")
    assert reason in verdict
    assert "times the threshold" not in verdict
