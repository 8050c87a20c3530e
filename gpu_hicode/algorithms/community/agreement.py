"""Agreement and nesting of two partitions, from counts of node pairs on the device."""

from collections.abc import Sequence
from typing import NamedTuple

from gpu_hicode.algorithms.parameters import MIN_NESTED_FRACTION
from gpu_hicode.backends.arrays import Array, bincount, to_host
from gpu_hicode.core.contingency import ContingencyTable
from gpu_hicode.core.partitions import count_intersection_sizes, intersect_partitions


class PairCounts(NamedTuple):
    """Sums over the node pairs that share a community in partition A, in B, in both, and all."""

    in_a: float
    in_b: float
    in_both: float
    total: float

    @property
    def adjusted_rand_index(self) -> float:
        """The agreement of the two partitions: 0 by chance, 1 if they are equal."""
        return self._adjust_for_chance((self.in_a + self.in_b) / 2, default=1.0)

    @property
    def is_nested(self) -> bool:
        """Whether A subdivides B."""
        is_finer = self.in_a < MIN_NESTED_FRACTION * self.in_b
        return is_finer and self._adjust_for_chance(self.in_a) >= MIN_NESTED_FRACTION

    @property
    def is_hierarchical(self) -> bool:
        """Whether either partition subdivides the other."""
        return self.is_nested or self._replace(in_a=self.in_b, in_b=self.in_a).is_nested

    @property
    def exclusive_counts(self) -> tuple[float, float, float, float]:
        """The sums over the pairs in neither partition, only in A, only in B, and in both."""
        only_a, only_b = self.in_a - self.in_both, self.in_b - self.in_both
        return self.total - only_a - only_b - self.in_both, only_a, only_b, self.in_both

    def _adjust_for_chance(self, maximum: float, default: float = 0.0) -> float:
        expected = self.in_a * self.in_b / max(self.total, 1.0)
        return (self.in_both - expected) / (maximum - expected) if maximum > expected else default


def count_pairs(labels_a: Array, labels_b: Array, within: Array | None = None) -> PairCounts:
    """Count ordered node pairs; if `within` is given, only those inside its communities."""
    total = len(labels_a) * (len(labels_a) - 1.0)
    if within is not None:
        labels_a, labels_b = (intersect_partitions(each, within) for each in (labels_a, labels_b))
        total = _count_internal_pairs(bincount(within))
    sizes = bincount(labels_a), bincount(labels_b), count_intersection_sizes(labels_a, labels_b)
    in_a, in_b, in_both = map(_count_internal_pairs, sizes)
    return PairCounts(in_a, in_b, in_both, total)


def _count_internal_pairs(sizes: Array) -> float:
    return float((sizes * (sizes - 1)).sum())


def find_parent(labels: Array, partitions: Sequence[Array]) -> int | None:
    """Return the index of the finest of `partitions` that `labels` subdivides, if any."""
    counts = [count_pairs(labels, partition) for partition in partitions]
    parents = [index for index, pair_counts in enumerate(counts) if pair_counts.is_nested]
    return min(parents, key=lambda index: counts[index].in_b, default=None)


def compute_granularity(labels: Array) -> float:
    """Return the effective community count: 1 / the probability that two nodes share one."""
    sizes = bincount(labels)
    return len(labels) ** 2 / float((sizes * sizes).sum())


def compute_dependence(labels_a: Array, labels_b: Array) -> float:
    """Return 0 if one partition subdivides the other, and otherwise their AMI."""
    if count_pairs(labels_a, labels_b).is_hierarchical:
        return 0.0
    return compute_ami(labels_a, labels_b)


def compute_ami(labels_a: Array, labels_b: Array) -> float:
    """Return the adjusted mutual information of two partitions."""
    return ContingencyTable(to_host(labels_a), to_host(labels_b)).compute_ami()
