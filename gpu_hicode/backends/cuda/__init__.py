"""The kernels of gpu_hicode on CuPy arrays: each .cu file has a launcher module of its name.

`gpu_hicode.backends.kernels.Kernels` specifies each kernel. CuPy is imported only by a launch.
"""

from gpu_hicode.backends.cuda.aggregation import aggregate_graph
from gpu_hicode.backends.cuda.edges import (
    build_csr,
    label_connected_components,
    sum_node_weights,
    weaken_edges,
)
from gpu_hicode.backends.cuda.likelihood import accumulate_responsibilities, sample_layer
from gpu_hicode.backends.cuda.moves import move_nodes
from gpu_hicode.backends.cuda.multiview import (
    accumulate_sufficient_statistics,
    apply_two_hop_operator,
    compute_posteriors,
)
from gpu_hicode.backends.cuda.neighbourhoods import count_common_neighbours, sum_weights_by_label
from gpu_hicode.backends.cuda.runtime import get_free_memory

__all__ = [
    "accumulate_responsibilities",
    "accumulate_sufficient_statistics",
    "aggregate_graph",
    "apply_two_hop_operator",
    "build_csr",
    "compute_posteriors",
    "count_common_neighbours",
    "get_free_memory",
    "label_connected_components",
    "move_nodes",
    "sample_layer",
    "sum_node_weights",
    "sum_weights_by_label",
    "weaken_edges",
]
