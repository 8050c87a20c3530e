"""The description length of layers, which their log-likelihood must exceed."""

import math
from collections.abc import Sequence

from gpu_hicode.algorithms.parameters import NATS_PER_RATE
from gpu_hicode.backends.arrays import Array, bincount, get_array_module
from gpu_hicode.core.partitions import count_intersection_sizes


def compute_description_length(labels: Array, earlier_layers: Sequence[Array] = ()) -> float:
    """Return the nats of one layer, encoded alone or given an earlier one, whichever is shorter."""
    n_nodes, sizes = len(labels), _count_members(labels)
    n_communities = len(sizes)
    # log(n! / prod size!) + log C(n - 1, k - 1)
    orderings = math.lgamma(n_nodes + 1) - _sum_log_factorials(sizes)
    lengths = [orderings + _log_compositions(n_nodes, n_communities)]
    for earlier in earlier_layers:
        cells = count_intersection_sizes(labels, earlier)
        table = _log_compositions(n_nodes, len(cells)) + len(cells) * math.log(n_communities)
        if table < lengths[0]:
            orderings = _sum_log_factorials(_count_members(earlier)) - _sum_log_factorials(cells)
            lengths.append(orderings + table)
    # The k! permutations of the labels describe the same partition.
    return min(lengths) - math.lgamma(n_communities + 1) + NATS_PER_RATE * n_communities


def _count_members(labels: Array) -> Array:
    return (counts := bincount(labels))[counts > 0]


def _log_compositions(total: int, n_parts: int) -> float:
    """Return the log of the number of ways to write `total` as `n_parts` positive integers."""
    return math.lgamma(total) - math.lgamma(n_parts) - math.lgamma(total - n_parts + 1)


def _sum_log_factorials(sizes: Array) -> float:
    """Return the sum of log(size!), by Stirling's series."""
    terms = (sizes + 0.5) * get_array_module(sizes).log(sizes) - sizes + 1 / (12 * sizes)
    return float(terms.sum()) + len(sizes) * math.log(2 * math.pi) / 2
