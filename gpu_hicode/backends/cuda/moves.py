"""Louvain's local moves."""

import numpy as np

from gpu_hicode.backends.arrays import get_array_module
from gpu_hicode.backends.cuda.batches import LabelColumn, build_batches, run_sweep
from gpu_hicode.backends.cuda.edges import count_entry_threads
from gpu_hicode.backends.cuda.runtime import Kernel
from gpu_hicode.backends.kernels import CSRGraph, LocalMoveState

_choose_communities = Kernel("moves.cu", "choose_communities")
_update_margins = Kernel("moves.cu", "update_margins")


def move_nodes(
    graph: CSRGraph, state: LocalMoveState, penalty: float, rng_key: int, run_mask: int = 0
) -> float:
    """Run one sweep of local moves, and return the sum of the predicted gains."""
    xp = get_array_module(state.labels)
    singleton_offset = len(state.community_volume) - graph.n_nodes
    batches = build_batches(
        graph.indptr,
        (state.score_margin <= 0).view(np.uint8),
        rng_key,
        run_mask,
        len(state.community_volume),
    )
    previous_labels = state.labels.copy()
    choices = xp.empty(graph.n_nodes, np.int32)
    sums = xp.zeros(2)
    choose = _choose_communities.bind_arguments(
        graph, state, singleton_offset, penalty, rng_key, choices, sums
    )
    run_sweep(
        batches,
        choose,
        choices,
        LabelColumn(state.labels, 1, 0, state.weighted_degree, state.community_volume),
    )
    _update_margins(count_entry_threads(graph), graph, graph.n_nodes, state, previous_labels, sums)
    return float(sums[0])
