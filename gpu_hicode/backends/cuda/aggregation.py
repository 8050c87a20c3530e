"""Graph aggregation: each community becomes one node."""

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.backends.cuda.batches import build_batches, compute_offsets
from gpu_hicode.backends.cuda.edges import group_by_key
from gpu_hicode.backends.cuda.runtime import Kernel
from gpu_hicode.backends.kernels import CSRGraph

_aggregate_rows = Kernel("aggregation.cu", "aggregate_rows")


def aggregate_graph(
    graph: CSRGraph, labels: Array, n_communities: int
) -> tuple[Array, Array, Array]:
    """Return the CSR arrays of the graph whose nodes are the communities.

    One pass counts the row lengths and a second writes the rows, so there is no per-edge scratch
    array. The batches only bound the memory of the hubs' hash tables.
    """
    xp = get_array_module(labels)
    nodes, member_offsets = group_by_key(labels, n_communities)
    entry_offsets = compute_offsets(xp.diff(graph.indptr)[nodes])
    members = (len(nodes), nodes, member_offsets, entry_offsets)
    batches = build_batches(entry_offsets[member_offsets], None, 0, 0, n_communities)

    def run_pass(cursors: Array, indices: Array | None, weights: Array | None) -> None:
        outputs = (cursors.view(np.uint64), indices, weights)
        launch = _aggregate_rows.bind_arguments(graph, labels, members, *outputs)
        for batch in batches:
            batch.launch_reduction(launch)

    row_lengths = xp.zeros(n_communities, np.int64)
    run_pass(row_lengths, None, None)
    indptr = compute_offsets(row_lengths)
    n_entries = int(indptr[-1])
    indices, weights = xp.empty(n_entries, np.int32), xp.empty(n_entries, np.float32)
    run_pass(indptr.copy(), indices, weights)
    return indptr, indices, weights
