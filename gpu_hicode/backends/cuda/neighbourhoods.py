"""Statistics of each node's neighbourhood: common neighbours, and weight by label."""

from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.backends.cuda.edges import count_entry_threads
from gpu_hicode.backends.cuda.runtime import Kernel
from gpu_hicode.backends.kernels import CSRGraph

_count_triangles = Kernel("neighbourhoods.cu", "count_triangles")
_sum_rows_by_label = Kernel("neighbourhoods.cu", "sum_rows_by_label")


def count_common_neighbours(graph: CSRGraph, max_probes: int) -> Array:
    """Return the number of triangles that contain each entry's edge."""
    counts = get_array_module(graph.weights).empty_like(graph.weights)
    _count_triangles(count_entry_threads(graph), graph, graph.n_nodes, max_probes, counts)
    return counts


def sum_weights_by_label(graph: CSRGraph, labels: Array, n_labels: int) -> Array:
    """Return each node's weight into each community."""
    sums = get_array_module(labels).zeros((graph.n_nodes, n_labels))
    _sum_rows_by_label(count_entry_threads(graph), graph, graph.n_nodes, labels, n_labels, sums)
    return sums
