"""Single passes over the edges: CSR construction, row sums, weakening, connected components."""

from typing import Any

import numpy as np
from numba import uint32, uint64

from cpu_fallback.compiling import compile_inline, compile_serial, compute_equality_mask
from cpu_fallback.hashing import splitmix64_pair
from cpu_fallback.parallel import compile_parallel, partition_rows

_BITS_OF_ONE = int(np.float64(1).view(np.int64))


def build_csr(
    n_nodes: int, source: np.ndarray, target: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return CSR arrays that store each of the sorted pairs in both directions."""
    indptr = np.zeros(n_nodes + 2, np.int64)
    indices, data = np.empty(2 * len(source), np.int32), np.empty(2 * len(source), np.int32)
    _fill_rows(source, target, values.view(np.int32), indptr, indices, data)
    return indptr[:-1], indices, data.view(values.dtype)


@compile_serial
def _fill_rows(
    source: np.ndarray,
    target: np.ndarray,
    values: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
) -> None:
    for pair in range(len(source)):
        indptr[uint32(source[pair]) + uint64(2)] += 1
        indptr[uint32(target[pair]) + uint64(2)] += 1
    for node in range(2, len(indptr)):
        indptr[node] += indptr[node - 1]
    # indptr[node + 1] is the row's write cursor, and ends as the start of the next row.
    for pair in range(len(source)):
        for node, neighbour in ((source[pair], target[pair]), (target[pair], source[pair])):
            entry = uint64(indptr[uint32(node) + uint64(1)])
            indices[entry], data[entry] = neighbour, values[pair]
            indptr[uint32(node) + uint64(1)] += 1


def sum_node_weights(graph: Any, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's weight into its own community, and its weighted degree."""
    internal_weight, weighted_degree = np.empty(len(labels)), np.empty(len(labels))
    bounds = partition_rows(graph[0])
    _sum_rows(
        tuple(graph), labels, bounds, internal_weight, weighted_degree, n_threads=len(bounds) - 1
    )
    return internal_weight, weighted_degree


@compile_parallel
def _sum_rows(
    thread: int,
    graph: Any,
    labels: np.ndarray,
    bounds: np.ndarray,
    internal_weight: np.ndarray,
    weighted_degree: np.ndarray,
) -> None:
    indptr, indices, weights = graph
    for node in range(bounds[thread], bounds[thread + 1]):
        own_label, internal_sum, row_sum = labels[node], np.int64(0), np.int64(0)
        for entry in range(uint64(indptr[node]), uint64(indptr[node + 1])):
            weight = np.int64(weights[entry])
            row_sum += weight
            internal_sum += weight * (labels[uint32(indices[entry])] == own_label)
        internal_weight[node], weighted_degree[node] = internal_sum, row_sum


def weaken_edges(
    graph: Any, labels: np.ndarray, retention: np.ndarray, rng_key: int | None, out: np.ndarray
) -> None:
    """Write the weights to `out`, with intra-community edges scaled or subsampled."""
    bounds = partition_rows(graph[0])
    _weaken_rows(
        tuple(graph),
        labels,
        retention,
        -1 if rng_key is None else rng_key,
        bounds,
        out,
        n_threads=len(bounds) - 1,
    )


@compile_parallel
def _weaken_rows(
    thread: int,
    graph: Any,
    labels: np.ndarray,
    retention: np.ndarray,
    rng_key: int,
    bounds: np.ndarray,
    out: np.ndarray,
) -> None:
    indptr, indices, weights = graph
    for node in range(bounds[thread], bounds[thread + 1]):
        own_label = labels[node]
        row_retention = retention[uint32(own_label)]
        threshold = np.int64(np.ceil(row_retention * 2.0**53))
        # Factors are selected by bit masks: the compiler would emit unpredictable branches.
        for entry in range(uint64(indptr[node]), uint64(indptr[node + 1])):
            neighbour, factor_bits = indices[entry], np.float64(row_retention).view(np.int64)
            if rng_key >= 0:
                bits = splitmix64_pair(rng_key, min(node, neighbour), max(node, neighbour))
                factor_bits = (np.int64(bits >> uint64(11)) - threshold) >> 63 & _BITS_OF_ONE
            mask = compute_equality_mask(labels[uint32(neighbour)], own_label)
            factor = np.int64(factor_bits & mask | _BITS_OF_ONE & ~mask).view(np.float64)
            out[entry] = np.floor(weights[entry] * factor)


def label_connected_components(graph: Any, labels: np.ndarray) -> np.ndarray:
    """Label each node with the lowest node of its connected component within its community."""
    parent = np.arange(len(labels), dtype=np.int32)
    _union_components(*graph, labels, parent)
    return parent


@compile_serial
def _union_components(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    parent: np.ndarray,
) -> None:
    for node in range(len(labels)):
        own_label, root = labels[node], np.int32(node)
        for entry in range(uint64(indptr[node]), uint64(indptr[node + 1])):
            neighbour = indices[entry]
            if neighbour >= node:
                continue
            same_label_mask = compute_equality_mask(labels[uint32(neighbour)], own_label)
            if (parent[uint32(neighbour)] ^ root) & same_label_mask and weights[entry] > 0:
                neighbour_root = _find_root(parent, neighbour)
                parent[uint32(max(root, neighbour_root))] = root = min(root, neighbour_root)
    for node in range(len(labels)):
        parent[node] = parent[uint32(parent[node])]


@compile_inline
def _find_root(parent: np.ndarray, node: int) -> int:
    while parent[uint32(node)] != node:
        parent[uint32(node)] = parent[uint32(parent[uint32(node)])]
        node = parent[uint32(node)]
    return node
