"""cuGraph's Louvain and Leiden as base algorithms, through pylibcugraph.

pylibcugraph takes CuPy arrays directly and does not replace CuPy's allocator. Its Louvain has no
seed, and its Leiden ignores `random_state` and `theta` in the refinement phase. Both break ties by
vertex id, so `rng_key` permutes the vertex ids.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpu_hicode.backends.arrays import Array, get_array_module, to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import splitmix64
from gpu_hicode.backends.selection import Backend, get_rmm_pool_size
from gpu_hicode.core.partitions import assign_singletons

# Estimates, not measurements: published runs of cuGraph suggest 170 bytes per edge, plus the
# float64 weights and the edge list that it copies.
_BYTES_PER_EDGE = 280
_BYTES_PER_NODE = 120

# The defaults of cugraph.louvain and cugraph.leiden; pylibcugraph has none.
_MAX_LEVELS = 100
_THRESHOLD = 1e-7
_THETA = 1.0


class ShuffledEdges(NamedTuple):
    """A graph in cuGraph's input format: both directions of each edge of non-zero weight."""

    vertex_ids: Array  # the permuted id of each node
    source: Array
    target: Array
    weights: Array


def has_memory_for_cugraph(backend: Backend, graph: CSRGraph) -> bool:
    """Return whether cuGraph's estimated memory use fits in the free memory."""
    required_bytes = _BYTES_PER_EDGE * len(graph.indices) // 2 + _BYTES_PER_NODE * graph.n_nodes
    # An RMM pool may be full, and the alternative to cuGraph needs less memory.
    return required_bytes <= backend.get_free_memory() - get_rmm_pool_size()


@cache
def get_cugraph_error(backend: Backend, leiden: bool) -> str | None:
    """Return why cuGraph fails on a graph with a known partition, or None. Runs once a process.

    The graph is a grid whose 6 rows are cliques of weight 20 and whose 4 columns are cliques of
    weight 1. The rows are optimal; without the weights, the columns would be.
    """
    rows, columns = np.divmod(np.arange(24), 4)
    same_row = rows[:, None] == rows
    matrix = csr_array(
        np.where(same_row, 20, columns[:, None] == columns) * ~np.eye(24, dtype=bool)
    )
    graph = CSRGraph(
        backend.to_device(matrix.indptr.astype(np.int64)),
        backend.to_device(matrix.indices.astype(np.int32)),
        backend.to_device(matrix.data.astype(np.float32)),
    )
    try:
        labels = to_host(run_cugraph(backend, graph, 1, leiden=leiden))
    except Exception as error:  # a broken or incompatible install can raise anything
        return " ".join(f"{type(error).__name__}: {error}".split())
    return None if np.array_equal(labels[:, None] == labels, same_row) else "wrong partition"


def run_cugraph(
    backend: Backend,
    graph: CSRGraph,
    rng_key: int,
    resolution: float = 1.0,
    *,
    leiden: bool = False,
) -> Array:
    """Return consecutive labels of high modularity. A node of weighted degree 0 is a singleton."""
    xp = backend.xp
    labels = xp.arange(graph.n_nodes, dtype=np.int32)
    isolated = backend.kernels.sum_node_weights(graph, labels)[1] == 0
    if isolated.all():  # cuGraph would divide by zero
        return labels
    edges = shuffle_edges(graph, rng_key)
    # cuGraph allocates outside CuPy's pool, and works on a stream of its own.
    xp.get_default_memory_pool().free_all_blocks()
    xp.cuda.Device().synchronize()
    try:
        vertices, clusters = _run_pylibcugraph(edges, rng_key if leiden else None, resolution)
    except RuntimeError as error:
        if "bad_alloc" in str(error) or "out_of_memory" in str(error):
            raise MemoryError(str(error)) from error
        raise
    xp.cuda.Device().synchronize()
    labels[vertices] = clusters
    return assign_singletons(labels[edges.vertex_ids], isolated)


def shuffle_edges(graph: CSRGraph, rng_key: int) -> ShuffledEdges:
    """Return the edges with vertex ids permuted by `rng_key`, scaled to a mean weight of 1."""
    xp = get_array_module(graph.indptr)
    entries = xp.flatnonzero(graph.weights)
    # cuGraph counts entries in the type of its ids.
    index_dtype = np.int32 if len(entries) < 2**31 - 1 else np.int64
    vertex_ids = xp.argsort(splitmix64(rng_key, xp.arange(graph.n_nodes))).astype(index_dtype)
    source = vertex_ids[xp.searchsorted(graph.indptr[1:], entries, side="right")]
    # cuGraph computes gains in the weights' dtype, and float32 would lose those of a weak layer.
    weights = graph.weights[entries].astype(np.float64)
    weights /= weights.mean()
    return ShuffledEdges(vertex_ids, source, vertex_ids[graph.indices[entries]], weights)


def _run_pylibcugraph(edges: ShuffledEdges, leiden_seed: int | None, resolution: float) -> Any:
    """Return the vertices in cuGraph's order, and their cluster labels."""
    import pylibcugraph

    handle = pylibcugraph.ResourceHandle()
    graph = pylibcugraph.SGGraph(
        resource_handle=handle,
        graph_properties=pylibcugraph.GraphProperties(is_symmetric=True, is_multigraph=False),
        src_or_offset_array=edges.source,
        dst_or_index_array=edges.target,
        weight_array=edges.weights,
        vertices_array=edges.vertex_ids,
        renumber=True,  # orders the vertices by degree, which its kernels need for balance
    )
    if leiden_seed is None:
        return pylibcugraph.louvain(
            resource_handle=handle,
            graph=graph,
            max_level=_MAX_LEVELS,
            threshold=_THRESHOLD,
            resolution=resolution,
            do_expensive_check=False,
        )[:2]
    return pylibcugraph.leiden(
        resource_handle=handle,
        random_state=leiden_seed,
        graph=graph,
        max_level=_MAX_LEVELS,
        resolution=resolution,
        theta=_THETA,
        do_expensive_check=False,
    )[:2]
