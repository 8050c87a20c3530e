"""The multi-view kernels: posteriors, sufficient statistics and the two-hop operator."""

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.backends.cuda.runtime import Kernel
from gpu_hicode.backends.cuda.sources import (
    BLOCK_SIZE,
    ENTRIES_PER_THREAD,
    HUB_TILE_SIZE,
    WARP_SIZE,
)
from gpu_hicode.backends.kernels import BLOCK_WIDTH, MeanFieldParameters, PatternCSR

_sum_hub_log_ratios = Kernel("multiview.cu", "sum_hub_log_ratios")
_compute_posteriors = Kernel("multiview.cu", "compute_posteriors")
_accumulate_agreement = Kernel("multiview.cu", "accumulate_agreement")
_accumulate_degree_moments = Kernel("multiview.cu", "accumulate_degree_moments")
_apply_two_hop_operator = Kernel("multiview.cu", "apply_two_hop_operator")
_apply_two_hop_operator_at_hubs = Kernel("multiview.cu", "apply_two_hop_operator_at_hubs")

# Limits in 8-byte elements: on the scratch memory of a launch, and on all copies of a table.
_MAX_SCRATCH_SIZE = 2**24
_MAX_TABLE_SIZE = 2**18
_MAX_THREADS = 2**18
_MAX_COPIES = 4096
# A hub has at least this many entries per sum, which limits the sums to a byte per entry.
_MIN_ENTRIES_PER_HUB_SUM = 8


def compute_posteriors(
    graph: PatternCSR, degrees: Array, beliefs: Array, parameters: MeanFieldParameters
) -> tuple[Array, Array]:
    """Return each node's most probable community and its posterior probability."""
    xp = get_array_module(beliefs)
    n_nodes = len(beliefs)
    n_communities = len(parameters.log_priors) - 1
    n_threads = _choose_thread_count(n_nodes * WARP_SIZE, n_communities / WARP_SIZE)
    sums = xp.zeros(n_threads // WARP_SIZE * n_communities, np.int64)
    labels, confidence = xp.empty(n_nodes, np.int32), xp.empty(n_nodes, np.float32)
    nodes = (n_nodes, degrees.shape[1], degrees, beliefs)
    hubs, hub_sums = _allocate_hub_sums(graph, n_communities, np.int64)
    arguments = (graph, nodes, parameters, hubs, hub_sums)
    _sum_hub_log_ratios(_count_hub_threads(graph), *arguments)
    _compute_posteriors(n_threads, *arguments, n_communities, sums, labels, confidence)
    return labels, confidence


def accumulate_sufficient_statistics(
    graph: PatternCSR, degrees: Array, beliefs: Array, n_patterns: int, n_communities: int
) -> tuple[Array, Array]:
    """Return the label agreement of each pattern, and the degree moments of each community."""
    xp, (n_nodes, n_groups) = get_array_module(beliefs), degrees.shape
    nodes, width = (n_nodes, n_groups, degrees, beliefs), 3 * n_groups + 1
    n_threads = -(-len(graph.indices) // ENTRIES_PER_THREAD)
    agreement = xp.zeros((_choose_copy_count(n_threads, n_patterns), n_patterns), np.int64)
    _accumulate_agreement(
        n_threads, graph, nodes, n_communities, n_patterns, len(agreement), agreement
    )
    moments = xp.zeros(
        (_choose_copy_count(n_nodes, n_communities * width), n_communities, width), np.int64
    )
    _accumulate_degree_moments(n_nodes, nodes, n_communities, len(moments), moments)
    return agreement.sum(axis=0), moments.sum(axis=0)


def apply_two_hop_operator(
    graph: PatternCSR, classes: Array, coupling: Array, damping: Array, vectors: Array
) -> Array:
    """Return the product of the two-hop operator and a block of vectors."""
    xp, n_classes = get_array_module(vectors), len(coupling)
    n_threads = _choose_thread_count(vectors.size, 2 * n_classes)
    scratch, product = xp.empty(n_threads * 2 * n_classes), xp.zeros(vectors.shape)
    hubs, hub_sums = _allocate_hub_sums(graph, n_classes * BLOCK_WIDTH, np.float64)
    operator = (classes, n_classes, coupling, damping)
    arguments = (graph, len(vectors), operator, vectors, product, hubs)
    _apply_two_hop_operator(n_threads, *arguments, scratch)
    launch_hub_pass = _apply_two_hop_operator_at_hubs.bind_arguments(*arguments, hub_sums)
    for is_scatter_pass in (False, True):
        launch_hub_pass(_count_hub_threads(graph), is_scatter_pass)
    return product


def _allocate_hub_sums(
    graph: PatternCSR, sums_per_hub: int, dtype: type
) -> tuple[tuple[int, int], Array]:
    """Return a `HubIndex` of hubs.cuh, and zeroed sums for as many hubs as the graph can have."""
    min_length = max(HUB_TILE_SIZE, _MIN_ENTRIES_PER_HUB_SUM * sums_per_hub)
    n_sums = len(graph.indices) // min_length * sums_per_hub
    return (min_length, sums_per_hub), get_array_module(graph.indices).zeros(n_sums, dtype)


def _count_hub_threads(graph: PatternCSR) -> int:
    """Return the threads for a `for_each_hub_entry` pass: none if no row can be a hub."""
    can_have_hubs = len(graph.indptr) > HUB_TILE_SIZE
    return -(-len(graph.indices) // HUB_TILE_SIZE) * WARP_SIZE if can_have_hubs else 0


def _choose_thread_count(n_requested: int, scratch_per_thread: float) -> int:
    """Return a multiple of BLOCK_SIZE threads, limited by the work and the scratch memory."""
    n_threads = min(n_requested, _MAX_THREADS, int(_MAX_SCRATCH_SIZE / scratch_per_thread))
    return max(-(-n_threads // BLOCK_SIZE), 1) * BLOCK_SIZE


def _choose_copy_count(n_threads: int, table_size: int) -> int:
    return max(1, min(n_threads, _MAX_COPIES, _MAX_TABLE_SIZE // table_size))
