"""Counter-based random numbers: each is a hash of a key and a counter.

The hash is the SplitMix64 finaliser. The kernels of both backends use the same one, so a seed gives
the same draws on any device, with any thread count and scheduling.
"""

from hashlib import blake2b

import numpy as np

from gpu_hicode.backends.arrays import Array


def derive_key(rng_key: int, *steps: int | str) -> int:
    """Return a 63-bit key for the named `steps` under `rng_key`, which may be a user's seed."""
    digest = blake2b(" ".join(map(str, (rng_key, *steps))).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def splitmix64(rng_key: int, counters: Array) -> Array:
    """Return 64 random bits for each counter."""
    bits = counters.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(rng_key)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def draw_uniform(rng_key: int, counters: Array) -> Array:
    """Return a float64 in [0, 1) for each counter."""
    return (splitmix64(rng_key, counters) >> np.uint64(11)).astype(np.float64) * 2.0**-53
