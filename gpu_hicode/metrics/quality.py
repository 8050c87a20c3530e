"""Scores of partitions on a graph."""

from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import Array, to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend, select_backend
from gpu_hicode.core import partitions
from gpu_hicode.inputs import as_graph
from gpu_hicode.inputs.partitions import as_partitions
from gpu_hicode.metrics.alignment import get_single_partition


def modularity(graph: Any, labels: Any, *, device: str = "auto") -> float:
    """Return the modularity of one partition.

    Parameters
    ----------
    graph : Graph or any input of `as_graph`
        The graph.
    labels : partition
        A result, an array in node order, a Series or dict by node id, a list of sets, a frame, or
        the path of a node table. A node with a missing label is a singleton community.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device on which to compute.

    Returns
    -------
    float
        The sum of `community_modularity` over all communities, including singletons.

    References
    ----------
    .. [1] Xin, He, Bao, Selman and Hopcroft, "Structure Amplification on Multi-layer Stochastic
       Block Models", Definition 2.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> edges = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    >>> round(gh.metrics.modularity(edges, [0, 0, 0, 1, 1, 1]), 3)
    0.357
    """
    backend, csr_graph, layers = _prepare_graph_and_labels(graph, labels, device)
    return partitions.compute_modularity(
        backend, csr_graph, _fill_missing_labels(backend, get_single_partition(layers))
    )


def community_modularity(graph: Any, labels: Any, *, device: str = "auto") -> np.ndarray:
    """Return each community's contribution to the modularity.

    Parameters
    ----------
    graph : Graph or any input of `as_graph`
        The graph.
    labels : partition
        A result, an array in node order, a Series or dict by node id, a list of sets, a frame, or
        the path of a node table. Nodes with a missing label have no entry in the output.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device on which to compute.

    Returns
    -------
    numpy.ndarray of shape (n_communities,)
        e / m - (d / 2m)^2, in the sorted order of the labels, where e is the community's internal
        weight, d its total weighted degree, and m the total edge weight of the graph.

    References
    ----------
    .. [1] Xin, He, Bao, Selman and Hopcroft, "Structure Amplification on Multi-layer Stochastic
       Block Models", Definition 1.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> edges = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    >>> gh.metrics.community_modularity(edges, [0, 0, 0, 1, 1, 1]).round(3).tolist()
    [0.179, 0.179]
    """
    backend, csr_graph, layers = _prepare_graph_and_labels(graph, labels, device)
    layer = get_single_partition(layers)
    sums = partitions.compute_community_sums(
        backend, csr_graph, _fill_missing_labels(backend, layer)
    )
    return to_host(sums.modularities)[: len(sums.size) - int((layer < 0).sum())]


def hiddenness(graph: Any, layers: Any, *, device: str = "auto") -> np.ndarray:
    """Return, per layer, the fraction of nodes with a stronger community in another layer.

    A community's strength is its modularity divided by its size. Isolated nodes are not counted.

    Parameters
    ----------
    graph : Graph or any input of `as_graph`
        The graph.
    layers : partitions
        A result, an array with one row per layer, a frame with one column per layer, or the path
        of a node table. A node with a missing label is a singleton community.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device on which to compute.

    Returns
    -------
    numpy.ndarray of shape (n_layers,)
        Values from 0 (dominant) to 1 (hidden).

    References
    ----------
    .. [1] He, Li, Soundarajan and Hopcroft, "Hidden Community Detection in Social Networks",
       arXiv:1702.07462.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> edges = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
    >>> gh.metrics.hiddenness(edges, [[0, 0, 0, 1, 1, 1], [0, 1, 2, 0, 1, 2]]).tolist()
    [0.0, 1.0]
    """
    from gpu_hicode.algorithms.layers.hiddenness import compute_hiddenness

    backend, csr_graph, layer_labels = _prepare_graph_and_labels(graph, layers, device)
    return np.asarray(
        compute_hiddenness(
            backend, csr_graph, [_fill_missing_labels(backend, labels) for labels in layer_labels]
        )
    )


def _prepare_graph_and_labels(
    graph: Any, labels: Any, device: str
) -> tuple[Backend, CSRGraph, np.ndarray]:
    graph = as_graph(graph)
    backend = select_backend(device, graph.pairs.source)
    return backend, graph.to_csr(backend), as_partitions(labels, graph)


def _fill_missing_labels(backend: Backend, labels: np.ndarray) -> Array:
    return backend.to_device(partitions.assign_singletons(labels, labels < 0))
