"""The kernels of gpu_hicode on NumPy arrays, with their inner loops in Numba.

`gpu_hicode.backends.kernels.Kernels` specifies each kernel. There is one module per kernel family,
named as in `gpu_hicode.backends.cuda`. This package does not import `gpu_hicode`.
"""

from cpu_fallback import labels as labels
from cpu_fallback.aggregation import aggregate_graph
from cpu_fallback.edges import build_csr, label_connected_components, sum_node_weights, weaken_edges
from cpu_fallback.likelihood import accumulate_responsibilities, sample_layer
from cpu_fallback.memory import get_free_memory
from cpu_fallback.moves import move_nodes
from cpu_fallback.multiview import (
    accumulate_sufficient_statistics,
    apply_two_hop_operator,
    compute_posteriors,
)
from cpu_fallback.neighbourhoods import count_common_neighbours, sum_weights_by_label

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
