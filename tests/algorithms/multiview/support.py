"""Planted multi-view graphs, and perturbations of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpu_hicode.core.graph import COOEdges
from gpu_hicode.generate import multiview_sbm, scenario_laws


def make_edge_frame(edges):
    return pd.DataFrame(edges, columns=["source", "target"])


def make_planted_views(p, q, ratio=1.5, n=600, communities=2, seed=0):
    """Generate views at `ratio` times the threshold for equal communities."""
    count = communities if isinstance(communities, int) else len(communities)
    distributions = scenario_laws(p, q, n, ratio * count)
    return multiview_sbm(n, *distributions, communities=communities, seed=seed)


def select_edges(graph, edge_mask):
    pairs = COOEdges(*(None if column is None else column[edge_mask] for column in graph.pairs))
    return replace(graph, pairs=pairs)


def replace_weights(graph, weights):
    return replace(graph, pairs=graph.pairs._replace(weight=weights))


def add_hubs(graph, seed=0):
    """Subsample the edges so that each view has its own hubs."""
    rng, (source, target, _, view) = np.random.default_rng(seed), graph.pairs
    activity = np.minimum(rng.pareto(2, (graph.n_nodes, graph.n_views)) + 1, 6) / 6
    probabilities = 2 * activity[source, view] * activity[target, view]
    return select_edges(graph, rng.random(len(source)) < probabilities)


def mask_nodes(graph, fraction, seed=0):
    """Restrict each view to a random `fraction` of the nodes; return the graph and the mask."""
    covered = np.random.default_rng(seed).random((graph.n_nodes, graph.n_views)) < fraction
    source, target, _, view = graph.pairs
    return select_edges(graph, covered[source, view] & covered[target, view]), covered


def is_internal_edge(graph, labels):
    return labels[graph.pairs.source] == labels[graph.pairs.target]
