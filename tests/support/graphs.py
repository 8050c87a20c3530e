"""Small graphs and scores that several test files use."""

import itertools

import numpy as np
import pandas as pd

import gpu_hicode as gh
from benchmarks.graphs import LabelledGraph, make_block_graph

TRIANGLES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5)]
BRIDGED_TRIANGLES = [*TRIANGLES, (2, 3)]
TRIANGLE_LABELS = [0, 0, 0, 1, 1, 1]


def make_edge_frame(pairs, weight=None):
    edges = pd.DataFrame(pairs, columns=["source", "target"])
    return edges if weight is None else edges.assign(weight=weight)


def make_weighted_frame(graph, weight):
    return make_edge_frame(np.column_stack(graph.pairs[:2]), weight)


def list_clique_edges(groups):
    return [pair for group in groups for pair in itertools.combinations(group, 2)]


def make_ring_of_cliques():
    groups = np.arange(40).reshape(8, 5).tolist()
    return list_clique_edges(groups) + [(5 * i, (5 * i + 6) % 40) for i in range(8)]


def make_planted_graph(layers, noise, seed=0):
    """Generate a graph from (labels, probability) per layer; the layers may be dependent."""
    return make_block_graph(seed, layers, noise).graph


def compute_f1(result, truth):
    """Return, for each true partition, the F1 of the layer that matches it best."""
    return gh.metrics.best_layers(result, truth)["f1"].to_numpy()


def get_significance(result):
    return result.summary()["significant"].tolist()


def make_social_graph(n_nodes=600, seed=0):
    """Return dorms of 20, ordered years whose rates multiply with them, and cliques of friends."""
    rng = np.random.default_rng(seed)
    dorm, year = np.arange(n_nodes) // 20, rng.permutation(n_nodes) % 4
    affinity = 0.3 ** np.abs(year[:, None] - year)
    probability = affinity * (42 / n_nodes + 1.5 * (dorm[:, None] == dorm))
    adjacency = rng.random(probability.shape) < probability
    for members in np.argsort(dorm + rng.random(n_nodes)).reshape(-1, 5):
        adjacency[np.ix_(members, members)] = True
    graph = gh.as_graph(np.argwhere(np.triu(adjacency, 1)), nodes=n_nodes)
    return LabelledGraph(graph, np.array([dorm, year]))
