// A logarithm built from basic arithmetic. CUDA's own differs from a CPU's in the last bit.

#include "common.cuh"

// The natural logarithm of a normal, positive number, with the same operations as
// cpu_fallback.logarithm.
DEVICE float portable_log(float value) {
    const int32 bits = __float_as_int(value), sqrt_half_bits = 0x3F3504F3;
    const int32 exponent = (bits - sqrt_half_bits) >> 23;
    const float mantissa = __int_as_float(bits - exponent * (1 << 23));
    const float ratio = (mantissa - 1) / (mantissa + 1), square = ratio * ratio;
    const float series = float(2.0 / 3) + square * (float(2.0 / 5) + square * float(2.0 / 7));
    return float(exponent) * float(0.6931471805599453) + ratio * (2 + square * series);
}
