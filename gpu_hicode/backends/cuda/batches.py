"""Assignment of rows to batches by hash, and within a batch to thread groups by row length.

The host reads the batch sizes before a sweep starts. It can then queue all launches of the sweep
without synchronising.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module, to_host
from gpu_hicode.backends.cuda.runtime import Kernel, Launch
from gpu_hicode.backends.cuda.sources import (
    BLOCK_SIZE,
    LOADS_PER_THREAD,
    N_BATCHES,
    SUBWARP_SIZE,
    WARP_SIZE,
)

_enqueue_rows = Kernel("batches.cu", "enqueue_rows")
_apply_choices = Kernel("batches.cu", "apply_choices")

_GROUP_SIZES = (SUBWARP_SIZE, WARP_SIZE, BLOCK_SIZE, BLOCK_SIZE)
_CHUNK_SIZE = LOADS_PER_THREAD * BLOCK_SIZE
_WORDS_PER_SLOT = 3


class Batch(NamedTuple):
    """Rows that are processed concurrently, and the hash tables of the hubs (longest rows)."""

    indptr: Array
    rows: Array
    ends: tuple[int, ...]  # of the rows for subwarps, warps and blocks, and of the hubs
    hubs: tuple[Array, Array, Array] | tuple[None, None, None] = (None, None, None)
    n_chunks: int = 0

    def launch_reduction(self, launch: Launch) -> None:
        """Launch a kernel built on `reduce_by_label`, with all but its last two arguments bound."""
        batch = (self.indptr, self.rows, *self.ends, *self.hubs)
        if (tables := self.hubs[-1]) is not None:
            tables.fill(0)
            launch(self.n_chunks * BLOCK_SIZE, batch, True)
        spans = zip((0, *self.ends), self.ends, _GROUP_SIZES, strict=False)
        launch(max((end - start) * width for start, end, width in spans), batch, False)


class LabelColumn(NamedTuple):
    """The state that a sweep updates: one column of `labels`, and the community volumes."""

    labels: Array
    n_columns: int
    column: int
    weighted_degree: Array
    community_volume: Array


def run_sweep(
    batches: list[Batch], choose: Launch, choices: Array, label_column: LabelColumn
) -> None:
    """For each batch in turn, launch `choose` to write `choices`, then apply them."""
    apply_choices = _apply_choices.bind_arguments(choices, *label_column)
    for batch in batches:
        batch.launch_reduction(choose)
        apply_choices(len(batch.rows), len(batch.rows), batch.rows)


def build_batches(
    indptr: Array, active: Array | None, rng_key: int, run_mask: int, n_labels: int
) -> list[Batch]:
    """Return the batches that have an active row. A row has at most `n_labels` distinct labels."""
    xp, n_rows = get_array_module(indptr), len(indptr) - 1
    counts = xp.zeros((N_BATCHES, len(_GROUP_SIZES)), np.uint32)
    _enqueue_rows(n_rows, n_rows, indptr, active, rng_key, run_mask, counts, None)
    sizes = to_host(counts).astype(np.int64)
    starts = sizes.cumsum().reshape(sizes.shape) - sizes
    queue = xp.empty(int(sizes.sum()), np.int32)
    _enqueue_rows(
        n_rows,
        n_rows,
        indptr,
        active,
        rng_key,
        run_mask,
        xp.asarray(starts.astype(np.uint32)),
        queue,
    )
    batches = [
        Batch(indptr, queue[start : start + ends[-1]], tuple(ends))
        for start, ends in zip(starts[:, 0].tolist(), sizes.cumsum(axis=1).tolist(), strict=True)
        if ends[-1]
    ]
    return list(_attach_hub_tables(batches, n_labels)) if sizes[:, -1].any() else batches


def _attach_hub_tables(batches: list[Batch], n_labels: int) -> Iterator[Batch]:
    """Give each hub a table with load factor at most 1/2, in a buffer shared by all batches."""
    indptr = batches[0].indptr
    xp = get_array_module(indptr)
    batch_hubs = [batch.rows[batch.ends[-2] :] for batch in batches]
    hubs = xp.concatenate(batch_hubs)
    row_lengths = indptr[1:][hubs] - indptr[hubs]
    chunk_offsets = compute_offsets((row_lengths + (_CHUNK_SIZE - 1)) // _CHUNK_SIZE)
    slot_offsets = compute_offsets(2 * xp.minimum(row_lengths, n_labels))
    bounds = np.cumsum([0, *map(len, batch_hubs)])
    batch_offsets = xp.stack((chunk_offsets, slot_offsets))[:, xp.asarray(bounds)]
    n_chunks, n_slots = np.diff(to_host(batch_offsets)).tolist()
    tables = xp.empty(_WORDS_PER_SLOT * max(n_slots), np.uint32)
    for index, batch in enumerate(batches):
        span = slice(bounds[index], bounds[index + 1] + 1)
        hub_arrays = (
            chunk_offsets[span],
            slot_offsets[span],
            tables[: _WORDS_PER_SLOT * n_slots[index]],
        )
        yield (
            batch._replace(hubs=hub_arrays, n_chunks=n_chunks[index]) if n_chunks[index] else batch
        )


def compute_offsets(counts: Array) -> Array:
    """Return the int64 prefix sums of `counts`, starting with 0."""
    xp = get_array_module(counts)
    offsets = xp.zeros(len(counts) + 1, np.int64)
    offsets[1:] = counts
    return xp.cumsum(offsets)
