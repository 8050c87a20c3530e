"""Sample intra-community edges in time linear in their number.

Each node has a row of Bernoulli trials, one for each later member of its community. The distances
between successes are geometric, so sampling takes one random number per edge. Trial indices are
integers, which keeps the probabilities exact up to p = 1.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import Array, bincount, get_array_module, mark_run_starts
from gpu_hicode.backends.rng import derive_key, draw_uniform, splitmix64

# Rows are sampled in chunks. The edge limit bounds scratch memory; the row limit, trial indices.
MAX_CHUNK_EDGES = 2**21
MAX_CHUNK_ROWS = 2**18


class BlockTrials:
    """The Bernoulli trials of one partition.

    A pair i < j in one community has row_trials[i] * column_trials[j] trials.

    Parameters
    ----------
    labels : array of int
        Each node's community, numbered from 0.
    p : float
        The success probability of a trial. A pair with at least one success is an edge.
    row_trials, column_trials : array of int, optional
        One factor per node; 1 by default.
    """

    def __init__(
        self,
        labels: Array,
        p: float,
        row_trials: Array | None = None,
        column_trials: Array | None = None,
    ) -> None:
        xp = get_array_module(labels)
        nodes = xp.arange(len(labels), dtype=np.int64)
        self.p = p
        self.sorted_nodes = xp.argsort(labels.astype(np.int64) * len(labels) + nodes).astype(
            np.int32
        )
        self.row_trials = (
            xp.broadcast_to(xp.ones(1, np.int64), len(labels)) if row_trials is None else row_trials
        )
        self.column_ends = (
            None if column_trials is None else xp.cumsum(column_trials[self.sorted_nodes])
        )
        # Columns follow `sorted_nodes`; a row spans from `first_column` to its community's end.
        column_ends = nodes + 1 if self.column_ends is None else self.column_ends
        self.first_column = xp.empty_like(nodes)
        self.first_column[self.sorted_nodes] = column_ends
        end_column = column_ends[xp.cumsum(bincount(labels).astype(np.int64)) - 1][labels]
        self.trial_counts = (end_column - self.first_column) * self.row_trials

    @property
    def expected_successes(self) -> float:
        """An upper bound on the expected edge count; exact if each pair has one trial."""
        return float(self.trial_counts.sum(dtype=np.float64)) * self.p

    def sample_edges(self, start: int, stop: int, rng_key: int) -> Array:
        """Return the edges with source in range(start, stop), as source * n_nodes + target."""
        xp = get_array_module(self.trial_counts)
        row_ends = xp.cumsum(self.trial_counts[start:stop])
        success_indices = sample_success_indices(xp, int(row_ends[-1]), self.p, rng_key)
        row = xp.searchsorted(row_ends, success_indices, side="right")
        source = row + start
        column = (
            self.first_column[source]
            + (success_indices - row_ends[row] + self.trial_counts[source])
            // self.row_trials[source]
        )
        if self.column_ends is not None:
            column = xp.searchsorted(self.column_ends, column, side="right")
        return source * len(self.sorted_nodes) + self.sorted_nodes[column]


def sample_success_indices(xp: Any, n_trials: int, p: float, rng_key: int) -> Array:
    """Return the sorted indices of the successes among `n_trials` Bernoulli(p) trials."""
    if p == 0 or p == 1 or n_trials == 0:
        return xp.arange(n_trials if p == 1 else 0, dtype=np.int64)
    batches, n_drawn, last_index = [], 0, -1
    while last_index < n_trials:
        expected_count = (n_trials - last_index) * p
        batch_size = int(expected_count + 2 * math.sqrt(expected_count)) + 1
        failure_counts = xp.log1p(
            -draw_uniform(rng_key, xp.arange(n_drawn, n_drawn + batch_size))
        ) / math.log1p(-p)
        success_indices = last_index + xp.cumsum(
            xp.minimum(failure_counts, 2.0 * n_trials).astype(np.int64) + 1
        )
        batches.append(success_indices[success_indices < n_trials])
        n_drawn, last_index = n_drawn + batch_size, int(success_indices[-1])
    return xp.concatenate(batches)


def sample_union(layers: Sequence[BlockTrials], rng_key: int) -> tuple[Array, Array]:
    """Return the sorted int32 sources and targets of the union of the layers' edges."""
    xp = get_array_module(layers[0].trial_counts)
    sources, targets = zip(*_iter_edge_chunks(layers, rng_key), strict=True)
    return xp.concatenate(sources), xp.concatenate(targets)


def _iter_edge_chunks(layers: Sequence[BlockTrials], rng_key: int) -> Iterator[tuple[Array, Array]]:
    xp = get_array_module(layers[0].trial_counts)
    n_nodes = len(layers[0].sorted_nodes)
    n_chunks = 1 + int(sum(layer.expected_successes for layer in layers)) // MAX_CHUNK_EDGES
    chunk_size = min(MAX_CHUNK_ROWS, -(-n_nodes // n_chunks))
    for start in range(0, n_nodes, chunk_size):
        layer_pairs = [
            layer.sample_edges(start, start + chunk_size, derive_key(rng_key, layer_index, start))
            for layer_index, layer in enumerate(layers)
        ]
        pairs = xp.concatenate(layer_pairs)
        pairs.sort()
        source, target = xp.divmod(pairs[mark_run_starts(pairs)], n_nodes)
        yield source.astype(np.int32), target.astype(np.int32)


def assign_random_labels(xp: Any, sizes: np.ndarray, rng_key: int) -> Array:
    """Return int32 labels that assign the nodes at random to communities of the given sizes."""
    permutation = xp.argsort(splitmix64(rng_key, xp.arange(int(sizes.sum()))))
    return xp.searchsorted(xp.asarray(np.cumsum(sizes)), permutation, side="right").astype(np.int32)
