"""Other libraries' Louvain and Leiden. Each function converts a graph and returns a run to time."""

from collections.abc import Callable

import numba
import numpy as np

import gpu_hicode as gh

Run = Callable[[], np.ndarray]


def prepare_plm(graph: gh.Graph) -> Run:
    """Prepare NetworKit's parallel Louvain, with Numba's thread count."""
    import networkit

    networkit.setNumberOfThreads(numba.get_num_threads())
    peer_graph = networkit.Graph(graph.n_nodes)
    peer_graph.addEdges(tuple(endpoints.astype(np.uint64) for endpoints in graph.pairs[:2]))
    return lambda: np.array(networkit.community.PLM(peer_graph).run().getPartition().getVector())


def prepare_igraph(graph: gh.Graph) -> Run:
    """Prepare igraph's multilevel algorithm."""
    peer_graph = _convert_to_igraph(graph)
    return lambda: np.array(peer_graph.community_multilevel().membership)


def prepare_leidenalg(graph: gh.Graph) -> Run:
    """Prepare leidenalg, with modularity."""
    from leidenalg import ModularityVertexPartition, find_partition

    peer_graph = _convert_to_igraph(graph)
    return lambda: np.array(
        find_partition(peer_graph, ModularityVertexPartition, seed=0).membership
    )


def prepare_cugraph(graph: gh.Graph) -> Run:
    """Prepare cuGraph's Louvain."""
    import cudf
    import cugraph

    peer_graph = cugraph.Graph()
    edges = cudf.DataFrame({"source": graph.pairs.source, "target": graph.pairs.target})
    peer_graph.from_cudf_edgelist(edges, "source", "target")

    def run() -> np.ndarray:
        partition = cugraph.louvain(peer_graph)[0].to_pandas()
        labels = np.arange(graph.n_nodes) + graph.n_nodes
        labels[partition["vertex"]] = partition["partition"]
        return labels

    return run


def run_leiden(graph: gh.Graph, seed: int) -> np.ndarray:
    """Run leidenalg with modularity at resolution 1, on the sum of the views."""
    from leidenalg import ModularityVertexPartition, find_partition

    weights = graph.pairs.sum_views().weight
    partition = find_partition(
        _convert_to_igraph(graph), ModularityVertexPartition, weights=weights, seed=seed
    )
    return np.array(partition.membership)


def run_infomap(graph: gh.Graph, seed: int) -> np.ndarray:
    """Run two-level Infomap on the sum of the views."""
    from infomap import Infomap

    source, target, weight, _ = graph.pairs.sum_views()
    weight = np.ones(len(source)) if weight is None else weight
    peer = Infomap(two_level=True, silent=True, seed=seed + 1)
    peer.add_links(zip(source.tolist(), target.tolist(), weight.tolist(), strict=True))
    peer.run()
    labels = np.arange(graph.n_nodes) + graph.n_nodes + 1
    for node, module in peer.get_modules().items():
        labels[node] = module
    return np.unique(labels, return_inverse=True)[1]


def _convert_to_igraph(graph: gh.Graph):
    from igraph import Graph

    return Graph(n=graph.n_nodes, edges=np.column_stack(graph.pairs.sum_views()[:2]))
