"""Pairs of graphs and results with known changes."""

import numpy as np

import gpu_hicode as gh
from gpu_hicode.inputs.ids import as_id_array


def make_monthly_graphs(seed=0):
    """Return two graphs of two layers and the moved nodes. One community splits and two merge."""
    rng, n_nodes = np.random.default_rng(seed), 2000
    teams, sites = np.arange(n_nodes) // 200, rng.integers(0, 8, n_nodes)
    changed = np.where(teams == 2, 1, teams)
    changed[:100] = 2
    moved = rng.choice(np.arange(600, n_nodes), 50, replace=False)
    changed[moved] = 3 + (teams[moved] - 3 + rng.integers(1, 7, 50)) % 7

    def sample_graph(labels):
        probability = 0.002 + 0.2 * (labels[:, None] == labels) + 0.08 * (sites[:, None] == sites)
        return gh.as_graph(np.argwhere(np.triu(rng.random(probability.shape) < probability, 1)))

    return sample_graph(teams), sample_graph(changed), moved


def build_result(communities, confidence=1.0, stability=1.0):
    """Return a result of one layer with these lists of node ids."""
    nodes = as_id_array([node for members in communities for node in members])
    labels = np.repeat(np.arange(len(communities), dtype=np.int32), list(map(len, communities)))
    return gh.LayersResult(
        nodes=nodes,
        labels=labels[None],
        confidence=np.full((1, len(nodes)), confidence),
        known=np.empty((0, len(nodes)), np.int32),
        layers=[{"stability": stability, "significant": True, "nested_in": None}],
        rounds=[],
        counts=[],
        score_name="nats saved",
        n_edges=0,
        reading={},
        options={},
        seed=0,
        device="cpu",
        base="louvain",
    )
