"""Dictionary encoding of large string columns.

Arrow's hash table incurs two cache misses per row: one for the slot and one for the string
comparison. This table stores 96-bit fingerprints instead of strings, and prefetches slots. Among
100 million ids, the probability of a fingerprint collision is below 1e-13.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from cpu_fallback.compiling import compile_serial, prefetch
from cpu_fallback.hashing import splitmix64
from gpu_hicode.inputs import arrow

_BATCH_ROWS = 2**18
_PREFETCH_DISTANCE = 24
_UINT64 = np.uint64
_CODE_MASK = _UINT64(2**32 - 1)


def factorize_strings(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct strings in order of appearance, and each row's index into them."""
    batches = [
        chunk.slice(start, _BATCH_ROWS)
        for chunk in arrow.get_chunks(column)
        for start in range(0, len(chunk), _BATCH_ROWS)
    ]
    codes = np.empty(len(column), dtype=np.int32)
    slots = np.zeros(0, dtype=_UINT64)
    distinct_fingerprints = [np.empty((0, 2), dtype=_UINT64)]
    distinct_strings, n_distinct, n_processed = [], 0, 0
    for batch, fingerprints in zip(
        batches, _map_with_lookahead(_fingerprint_batch, batches), strict=True
    ):
        batch_codes = codes[n_processed : (n_processed := n_processed + len(batch))]
        # A slot is two words, and the load factor is at most 2/3.
        if 3 * (n_distinct + len(batch)) > len(slots):
            slots = np.zeros(2 ** (3 * (n_distinct + len(batch))).bit_length(), dtype=_UINT64)
            _insert_fingerprints(
                slots,
                np.concatenate(distinct_fingerprints),
                0,
                np.empty(n_distinct, dtype=np.int32),
            )
        new_rows = _insert_fingerprints(slots, fingerprints, n_distinct, batch_codes)
        distinct_fingerprints.append(fingerprints[new_rows])
        distinct_strings.append(batch.take(arrow.from_numpy(new_rows)).cast(pa.large_string()))
        n_distinct += len(new_rows)
    return pa.concat_arrays(distinct_strings), codes


def _map_with_lookahead(function: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
    """Yield `function(item)` in order, computing the next result in a background thread."""
    with ThreadPoolExecutor(1) as executor:
        pending = [executor.submit(function, item) for item in items[:1]]
        for item in items[1:]:
            pending.append(executor.submit(function, item))
            yield pending.pop(0).result()
        yield from (future.result() for future in pending)


def _fingerprint_batch(batch: pa.Array) -> np.ndarray:
    fingerprints = np.empty((len(batch), 2), dtype=np.uint64)
    _compute_fingerprints(*arrow.to_words(batch), fingerprints)
    return fingerprints


@compile_serial
def _compute_fingerprints(words: np.ndarray, offsets: np.ndarray, fingerprints: np.ndarray) -> None:
    """Write two hashes per string. `words[i]` holds the eight bytes starting at byte i."""
    for row in range(len(fingerprints)):
        start, end = offsets[row], offsets[row + 1]
        hash_a = _UINT64(end - start) * _UINT64(0x9E3779B97F4A7C15)
        hash_b = ~hash_a
        for offset in range(start, end, 8):
            word = words[_UINT64(offset)] << _UINT64(8 * max(offset + 8 - end, 0))
            hash_a = splitmix64(hash_a ^ word, 0)
            hash_b = splitmix64(hash_b + word, 0)
        fingerprints[row, 0] = hash_a
        fingerprints[row, 1] = hash_b & ~_CODE_MASK


def _insert_fingerprints(
    slots: np.ndarray, fingerprints: np.ndarray, n_distinct: int, codes: np.ndarray
) -> np.ndarray:
    """Insert `fingerprints`, write each row's code to `codes`, and return the first-seen rows."""
    new_rows = np.empty(len(fingerprints), dtype=np.int64)
    return new_rows[: _probe_slots(slots, fingerprints, n_distinct, codes, new_rows)]


@compile_serial
def _probe_slots(
    slots: np.ndarray,
    fingerprints: np.ndarray,
    n_distinct: int,
    codes: np.ndarray,
    new_rows: np.ndarray,
) -> int:
    """Fill `codes` and the start of `new_rows`, and return the number of new rows.

    A slot is two 64-bit words: 96 bits of fingerprint, and 32 bits holding the code plus one.
    """
    mask = _UINT64(len(slots) - 2)
    n_new = 0
    for row in range(len(fingerprints)):
        prefetch(
            slots, fingerprints[min(row + _PREFETCH_DISTANCE, len(fingerprints) - 1), 0] & mask
        )
        hash_a, hash_b = fingerprints[row, 0], fingerprints[row, 1]
        slot = hash_a & mask
        while (
            slots[slot] != hash_a
            or slots[slot + _UINT64(1)] & ~_CODE_MASK != hash_b
            or not slots[slot + _UINT64(1)]
        ):
            if not slots[slot + _UINT64(1)]:
                new_rows[n_new] = row
                n_new += 1
                slots[slot], slots[slot + _UINT64(1)] = hash_a, hash_b | _UINT64(n_distinct + n_new)
                break
            slot = (slot + _UINT64(2)) & mask
        codes[row] = (slots[slot + _UINT64(1)] & _CODE_MASK) - _UINT64(1)
    return n_new
