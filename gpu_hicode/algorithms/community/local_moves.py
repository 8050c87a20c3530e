"""Louvain's local moves on one level.

Nodes move in hashed batches with the labels held fixed, which is as accurate as sequential moves
and deterministic on any device.
"""

from collections.abc import Callable

import numpy as np

from gpu_hicode.algorithms.community.coarsening import Level
from gpu_hicode.algorithms.community.locality import select_run_mask
from gpu_hicode.backends.arrays import Array, bincount
from gpu_hicode.backends.kernels import CSRGraph, LocalMoveState
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import relabel_consecutive

# A level ends with the first sweep that raises modularity by less than this.
TOLERANCE = 1e-4
# The same, for runs whose result will be refined further.
COARSE_TOLERANCE = 1e-3
# Synchronous moves can oscillate, so a level stops after _MAX_SWEEPS sweeps.
_MAX_SWEEPS = 32
# Adjacent nodes of one run can exchange communities in every sweep, so later sweeps use no runs.
_N_RUN_SWEEPS = 6
# The first sweeps empty most communities. On a large level, relabelling the remaining ones makes
# their volumes contiguous in the cache.
_MAX_CACHED_NODES = 50_000
_N_RELABEL_SWEEPS = 3
# With fewer entries per node, a pass over the nodes costs a large part of a sweep.
_MAX_SPARSE_DEGREE = 12


def run_local_moves(
    backend: Backend,
    level: Level,
    resolution: float,
    rng_key: int,
    initial: Array | None = None,
    tolerance: float = TOLERANCE,
    stop_condition: Callable[[list[float]], bool] | None = None,
) -> tuple[Array, int, float]:
    """Sweep until the gain is at most `tolerance`; return labels, their count and total gain.

    `stop_condition` takes the gain of each sweep so far, and can end the sweeps earlier.
    """
    graph, total_weight = level.graph, max(float(level.weighted_degree.sum()), 1.0) / 2
    penalty, run_mask = resolution / (2 * total_weight), select_run_mask(graph)
    is_large = graph.n_nodes > _MAX_CACHED_NODES
    is_sparse = len(graph.weights) < _MAX_SPARSE_DEGREE * graph.n_nodes
    state, gains = _build_state(backend, level, initial, backend.xp.zeros(graph.n_nodes)), []
    if initial is not None and is_large and is_sparse:
        _bound_margins(backend, graph, state, penalty)
    for sweep in range(_MAX_SWEEPS):
        sweep_key, sweep_mask = derive_key(rng_key, sweep), run_mask * (sweep < _N_RUN_SWEEPS)
        gain = backend.kernels.move_nodes(graph, state, penalty, sweep_key, sweep_mask)
        gains.append(gain / total_weight)
        if gains[-1] <= tolerance or (stop_condition and stop_condition(gains)):
            break
        if is_large and not is_sparse and sweep < _N_RELABEL_SWEEPS:
            state = _build_state(backend, level, state.labels, state.score_margin)
    return (*relabel_consecutive(state.labels), sum(gains))


def _build_state(
    backend: Backend, level: Level, labels: Array | None, score_margin: Array
) -> LocalMoveState:
    """Return the state of singletons, or of `labels` with an unused label for each node."""
    graph, weighted_degree = level
    if labels is None:
        labels, volumes = backend.xp.arange(graph.n_nodes, dtype=np.int32), weighted_degree.copy()
    else:
        labels, n_communities = relabel_consecutive(labels)
        volumes = bincount(labels, weighted_degree, n_communities + graph.n_nodes)
    return LocalMoveState(labels, weighted_degree, volumes, score_margin)


def _bound_margins(
    backend: Backend, graph: CSRGraph, state: LocalMoveState, penalty: float
) -> None:
    """Deactivate the nodes whose own score exceeds their whole external weight."""
    internal_weight = backend.kernels.sum_node_weights(graph, state.labels)[0]
    factors = 1 + penalty * state.community_volume.take(state.labels)
    backend.xp.floor(2 * internal_weight - factors * state.weighted_degree, out=state.score_margin)
