"""The resolution of modularity that corresponds to a given partition."""

import math
from typing import NamedTuple, Self

from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import CommunitySums, compute_community_sums

# Keeps the logarithm finite for a partition that cuts no edge.
_MIN_RATE = 1e-3


class Coverage(NamedTuple):
    """The fraction of the weight inside communities, and its expectation given the degrees."""

    observed: float
    expected: float

    @classmethod
    def from_sums(cls, sums: CommunitySums) -> Self:
        """Return the coverage of the partition that has these sums."""
        observed = float(sums.internal_weight.sum()) / max(float(sums.volume.sum()), 1.0)
        return cls(observed, observed - sums.modularity)

    @property
    def resolution(self) -> float:
        """The resolution at which modularity equals the partition's likelihood (Newman 2016)."""
        if not 0 < self.expected < self.observed:
            return 1.0
        within = self.observed / self.expected
        between = max((1 - self.observed) / (1 - self.expected), _MIN_RATE)
        return (within - between) / math.log(within / between) if within > 1 + _MIN_RATE else 1.0


def compute_coverage(backend: Backend, graph: CSRGraph, labels: Array) -> Coverage:
    """Return the coverage of a partition."""
    return Coverage.from_sums(compute_community_sums(backend, graph, labels))


def estimate_resolution(backend: Backend, graph: CSRGraph, labels: Array) -> float:
    """Return the resolution, at least 1, that gives communities of the same scale as `labels`."""
    return max(compute_coverage(backend, graph, labels).resolution, 1.0)
