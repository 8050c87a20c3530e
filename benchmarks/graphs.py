"""Graph generators and reference-data loaders for the benchmarks."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

import gpu_hicode as gh
from gpu_hicode.inputs import build_indexed_graph


class LabelledGraph(NamedTuple):
    """A graph, and its ground-truth layers if it has any."""

    graph: gh.Graph
    truth: Any = None


GraphFactory = Callable[[int], tuple[gh.Graph, Any]]


def get_data_directory() -> Path | None:
    """Return the directory in GPU_HICODE_DATA, or None if it is unset."""
    return Path(directory) if (directory := os.environ.get("GPU_HICODE_DATA")) else None


def load_reference_graph(name: str) -> LabelledGraph:
    """Load a reference data set, such as "hidden/Caltech36", including its isolated nodes."""
    directory = get_data_directory() / name
    if not (directory / "nodes.tsv.gz").exists():
        return LabelledGraph(gh.read_graph(directory / "edges.tsv.gz"))
    truth = _read_truth(directory)
    return LabelledGraph(
        gh.read_graph(directory / "edges.tsv.gz", nodes=truth.index.to_numpy()), truth
    )


def load_reference_views(directory: Path) -> LabelledGraph:
    """Load a multi-view data set without its isolated nodes, and its first label column."""
    graph = gh.read_graph(directory / "edges.tsv.gz", device="cpu")
    return LabelledGraph(graph, _read_truth(directory).iloc[:, 0].reindex(graph.nodes).dropna())


def _read_truth(directory: Path) -> pd.DataFrame:
    return pd.read_csv(directory / "nodes.tsv.gz", sep="\t", index_col="node")


def make_block_graph(
    seed: int, layers: Sequence[tuple[np.ndarray, float]], noise: float = 0.0
) -> LabelledGraph:
    """Sample a block model from (labels, p) layers, which need not be independent."""
    no_edge_probability = 1 - noise
    for labels, p in layers:
        no_edge_probability = no_edge_probability * (1 - p * (labels[:, None] == labels))
    adjacency = np.triu(
        np.random.default_rng(seed).random(no_edge_probability.shape) > no_edge_probability, 1
    )
    truth = np.array([labels for labels, _ in layers])
    return LabelledGraph(build_indexed_graph(len(adjacency), *np.nonzero(adjacency)), truth)


def add_weights(
    labelled_graph: tuple[gh.Graph, Any], sample_weights: Callable[[int], np.ndarray]
) -> LabelledGraph:
    """Return the same edges with the weights `sample_weights(n_edges)`."""
    graph, truth = labelled_graph
    return LabelledGraph(
        build_indexed_graph(graph.n_nodes, *graph.pairs[:2], sample_weights(graph.n_edges)), truth
    )


def make_similarity_graph(seed: int, n: int = 300) -> LabelledGraph:
    """Return a complete graph with weights of mean 0.6 within four groups, 0.5 between, SD 0.05."""
    rng = np.random.default_rng(seed)
    labels, (source, target) = rng.integers(0, 4, n), np.triu_indices(n, 1)
    weight = rng.normal(0.5 + 0.1 * (labels[source] == labels[target]), 0.05)
    return LabelledGraph(build_indexed_graph(n, source, target, weight), labels[None])


def make_knn_graph(points: np.ndarray, k: int = 10) -> LabelledGraph:
    """Return the k-nearest-neighbour graph of `points`."""
    neighbours = KDTree(points).query(points, k + 1)[1][:, 1:]
    source = np.repeat(np.arange(len(points)), k)
    return LabelledGraph(build_indexed_graph(len(points), source, neighbours.ravel()))


def make_clique_union(
    seed: int, n: int = 1000, size: int = 6, cliques_per_node: int = 3
) -> LabelledGraph:
    """Return a union of overlapping cliques on random nodes."""
    members = np.random.default_rng(seed).integers(0, n, (n * cliques_per_node // size, size))
    source_index, target_index = np.triu_indices(size, 1)
    return LabelledGraph(
        build_indexed_graph(n, members[:, source_index].ravel(), members[:, target_index].ravel())
    )


def make_chung_lu_graph(seed: int, n: int = 2000) -> LabelledGraph:
    """Return a random graph with Pareto degrees of mean 12."""
    rng = np.random.default_rng(seed)
    weight = np.minimum(rng.pareto(2, n) + 1, 50)
    return LabelledGraph(
        build_indexed_graph(n, *rng.choice(n, (2, 6 * n), p=weight / weight.sum()))
    )


def make_grid_graph(side: int) -> LabelledGraph:
    """Return a square grid of `side` by `side` nodes."""
    grid = np.arange(side * side).reshape(side, side)
    source = np.concatenate([grid[:-1].ravel(), grid[:, :-1].ravel()])
    target = np.concatenate([grid[1:].ravel(), grid[:, 1:].ravel()])
    return LabelledGraph(build_indexed_graph(grid.size, source, target))


def make_rmat_graph(scale: int, seed: int) -> LabelledGraph:
    """Return R-MAT with 2**scale nodes, edge factor 16 and quadrants 0.57, 0.19, 0.19, 0.05."""
    rng = np.random.default_rng(seed)
    source, target = np.zeros((2, 16 << scale), dtype=np.int64)
    for _ in range(scale):
        quadrant = rng.choice(4, len(source), p=[0.57, 0.19, 0.19, 0.05])
        source, target = 2 * source + quadrant // 2, 2 * target + quadrant % 2
    return LabelledGraph(build_indexed_graph(1 << scale, source, target))


def convert_networkx_graph(graph: nx.Graph) -> LabelledGraph:
    """Convert a NetworkX graph, ignoring its weights."""
    return LabelledGraph(gh.as_graph(nx.to_scipy_sparse_array(graph, weight=None)))


def make_snn_graph(points: np.ndarray, k: int = 20) -> LabelledGraph:
    """Return Jaccard similarities of the k-nearest-neighbour sets, without those below 1/15."""
    neighbours = KDTree(points).query(points, k)[1]
    membership = sparse.csr_array(
        (np.ones(neighbours.size), neighbours.ravel(), np.arange(len(points) + 1) * k),
        shape=(len(points),) * 2,
    )
    shared = sparse.triu(membership @ membership.T, 1).tocoo()
    weight = shared.data / (2 * k - shared.data)
    is_kept = weight >= 1 / 15
    edges = (column[is_kept] for column in (shared.row, shared.col, weight))
    return LabelledGraph(build_indexed_graph(len(points), *edges))


def make_cloud_graph(make_graph: Callable[..., LabelledGraph], seed: int) -> LabelledGraph:
    """Return a neighbourhood graph of one cloud of random size, shape, dimension and k."""
    rng = np.random.default_rng(seed)
    n_points = int(rng.integers(200, 900))
    dimension, k = np.exp(rng.uniform(np.log([2, 10]), np.log([51, n_points / 3]))).astype(int)
    sample = rng.random if rng.random() < 0.5 else rng.standard_normal
    return make_graph(sample((n_points, dimension)), k)


def make_lattice(seed: int) -> LabelledGraph:
    """Return a square, triangular or hexagonal lattice of random size."""
    rng = np.random.default_rng(seed)
    kind, sides = seed % 5, rng.integers(10, 30, 2).tolist()
    if kind < 2:
        make_graph = (nx.triangular_lattice_graph, nx.hexagonal_lattice_graph)[kind]
        return convert_networkx_graph(make_graph(*sides))
    max_side = round(1500 ** (1 / kind))
    return convert_networkx_graph(nx.grid_graph(rng.integers(4, max_side + 1, kind).tolist()))


def list_reference_sets(group: str) -> list[str]:
    """Return the names of the data sets in one subdirectory, such as "hidden"."""
    paths = sorted((get_data_directory() / group).glob("*/edges.tsv.gz"))
    return [f"{group}/{path.parent.name}" for path in paths]


def load_complexes(graph: gh.Graph) -> list[set[str]]:
    """Return the protein complexes that have at least three members in the graph."""
    table = pd.read_csv(get_data_directory() / "proteins/complexes.tsv.gz", sep="\t")
    complexes = table[table["node"].isin(graph.nodes)].groupby("complex")["node"].agg(set)
    return [members for members in complexes if len(members) >= 3]


def score_complexes(graph: gh.Graph, labels: np.ndarray) -> float:
    """Return the size-weighted Jaccard F1 over the annotated proteins, without singletons."""
    return gh.metrics.cover_jaccard(pd.Series(labels, graph.nodes), load_complexes(graph)).f1
