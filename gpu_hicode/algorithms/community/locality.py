"""The choice of which nodes share a batch of a sweep, for sequential memory access.

If each node is hashed to a batch separately, every batch touches most cache lines of the graph. A
*run* is a set of nodes whose indices differ only in the bits of a mask, and is hashed as one. Its
nodes move simultaneously, and adjacent nodes that do so can exchange communities instead of
merging. A run must therefore contain little weight.
"""

import numpy as np

from gpu_hicode.backends.arrays import get_array_module, to_host
from gpu_hicode.backends.kernels import CSRGraph

# Consecutive nodes, then every second, fourth and eighth: those separate the neighbours of a path.
_RUN_MASKS = (0b11111111, 0b1111111110, 0b1111111100, 0b1111111000)
_MAX_WEIGHT_FRACTION = 0.1
_N_SAMPLED_ENTRIES = 1024
# The arrays of a smaller graph stay in the cache, and it has too few runs for random batches.
_MIN_NODES = 16_384


def select_run_mask(graph: CSRGraph) -> int:
    """Return the first mask whose runs contain little of the weight, or 0 for runs of one node."""
    n_entries = len(graph.indices)
    if graph.n_nodes < _MIN_NODES or n_entries == 0:
        return 0
    xp = get_array_module(graph.indices)
    # Steps of the golden ratio cover the entries evenly, and match no period of a lattice.
    fractions = np.sort(np.arange(_N_SAMPLED_ENTRIES) * (5**0.5 - 1) / 2 % 1)
    entries = xp.asarray((fractions * n_entries).astype(np.int64))
    rows = to_host(xp.searchsorted(graph.indptr, entries, side="right")) - 1
    differing_bits = rows ^ to_host(graph.indices[entries])
    weights = to_host(graph.weights[entries]).astype(np.float64)
    for mask in _RUN_MASKS:
        if weights[differing_bits & ~mask == 0].sum() <= _MAX_WEIGHT_FRACTION * weights.sum():
            return mask
    return 0
