"""Single passes over the edges: CSR construction, row sums, weakening, connected components."""

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.backends.cuda.runtime import Kernel
from gpu_hicode.backends.cuda.sources import ENTRIES_PER_THREAD
from gpu_hicode.backends.kernels import CSRGraph

_fill_rows = Kernel("edges.cu", "fill_rows")
_sum_rows = Kernel("edges.cu", "sum_rows")
_weaken_rows = Kernel("edges.cu", "weaken_rows")
_union_components = Kernel("edges.cu", "union_components")
_find_roots = Kernel("edges.cu", "find_roots")


def count_entry_threads(graph: CSRGraph) -> int:
    """Return the number of threads for a `for_each_entry` pass over the graph."""
    return -(-len(graph.indices) // ENTRIES_PER_THREAD)


def group_by_key(keys: Array, n_keys: int) -> tuple[Array, Array]:
    """Return the stable sort order of small integer keys, and each key's offset in that order."""
    xp = get_array_module(keys)
    order = xp.argsort(keys, kind="stable")
    return order, xp.searchsorted(keys[order], xp.arange(n_keys + 1, dtype=keys.dtype))


def build_csr(
    n_nodes: int, source: Array, target: Array, values: Array
) -> tuple[Array, Array, Array]:
    """Return CSR arrays that store each of the sorted pairs in both directions."""
    xp, n_pairs = get_array_module(source), len(source)
    target_order, target_offsets = group_by_key(target, n_nodes)
    source_offsets = xp.searchsorted(source, xp.arange(n_nodes + 1, dtype=np.int32))
    indices, data = xp.empty(2 * n_pairs, np.int32), xp.empty(2 * n_pairs, np.int32)
    pairs = (n_pairs, source, target, values.view(np.int32))
    _fill_rows(n_pairs, *pairs, target_order, source_offsets, target_offsets, indices, data)
    return source_offsets + target_offsets, indices, data.view(values.dtype)


def sum_node_weights(graph: CSRGraph, labels: Array) -> tuple[Array, Array]:
    """Return each node's weight into its own community, and its weighted degree."""
    xp = get_array_module(labels)
    internal_weight, weighted_degree = xp.zeros(graph.n_nodes), xp.zeros(graph.n_nodes)
    _sum_rows(
        count_entry_threads(graph), graph, graph.n_nodes, labels, internal_weight, weighted_degree
    )
    return internal_weight, weighted_degree


def weaken_edges(
    graph: CSRGraph, labels: Array, retention: Array, rng_key: int | None, out: Array
) -> None:
    """Write the weights to `out`, with intra-community edges scaled or subsampled."""
    rng_key = -1 if rng_key is None else rng_key
    _weaken_rows(count_entry_threads(graph), graph, graph.n_nodes, labels, retention, rng_key, out)


def label_connected_components(graph: CSRGraph, labels: Array) -> Array:
    """Label each node with the lowest node of its connected component within its community."""
    xp = get_array_module(labels)
    parent, roots = xp.arange(graph.n_nodes, dtype=np.int32), xp.empty(graph.n_nodes, np.int32)
    _union_components(count_entry_threads(graph), graph, graph.n_nodes, labels, parent)
    _find_roots(graph.n_nodes, graph.n_nodes, parent, roots)
    return roots
