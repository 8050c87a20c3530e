"""A logarithm built from basic arithmetic, which vectorises and is identical on every device."""

import numpy as np

from cpu_fallback.compiling import compile_inline

_SQRT_HALF_BITS = 0x3F3504F3


@compile_inline
def portable_log(value: np.float32) -> np.float32:
    """Return the natural logarithm of a normal, positive float32, to float32 precision."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - _SQRT_HALF_BITS) >> 23)
    mantissa = np.int32(bits - np.int32(exponent << 23)).view(np.float32)
    # log(m) = 2 atanh((m - 1) / (m + 1)), and m lies between sqrt(1/2) and sqrt(2).
    ratio = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    square = ratio * ratio
    series = np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7))
    return np.float32(exponent) * np.float32(0.6931471805599453) + ratio * (
        np.float32(2) + square * series
    )
