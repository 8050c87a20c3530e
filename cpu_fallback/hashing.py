"""Counter-based random numbers, identical to those of `gpu_hicode.backends.rng`."""

from typing import Any

from numba import uint32, uint64

from cpu_fallback.compiling import compile_inline


@compile_inline
def splitmix64(rng_key: int, counter: int) -> Any:
    """Return 64 random bits from the SplitMix64 finaliser."""
    bits = uint64(counter) * uint64(0x9E3779B97F4A7C15) + uint64(rng_key)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@compile_inline
def splitmix64_pair(rng_key: int, high: int, low: int) -> Any:
    """Return 64 random bits for an ordered pair of 32-bit integers."""
    return splitmix64(rng_key, (uint64(uint32(high)) << uint64(32)) | uint64(uint32(low)))
