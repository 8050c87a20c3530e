// Definitions for every kernel file: scalar types, grid indexing and counter-based random numbers.
// BLOCK_SIZE, WARP_SIZE and the other sizes are macros defined by sources.py.

typedef unsigned char uint8;
typedef int int32;
typedef unsigned int uint32;
typedef long long int64;
typedef unsigned long long uint64;

#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK_SIZE)
#define DEVICE __device__ __forceinline__
#define FULL_MASK 0xFFFFFFFFu

// A symmetric CSR matrix: `gpu_hicode.backends.kernels.CSRGraph`.
struct CSRGraph {
    const int64* indptr;
    const int32* indices;
    const float* weights;
};

DEVICE int64 get_thread_index() { return int64(blockIdx.x) * BLOCK_SIZE + threadIdx.x; }
DEVICE int64 get_thread_count() { return int64(gridDim.x) * BLOCK_SIZE; }

// A grid-stride loop over the indices below `count`.
#define FOR_EACH(index, count) \
    for (int64 index = get_thread_index(); index < (count); index += get_thread_count())

template <class T> DEVICE T min_of(T a, T b) { return b < a ? b : a; }
template <class T> DEVICE T max_of(T a, T b) { return a < b ? b : a; }

// 64 random bits: the SplitMix64 finaliser, as in `gpu_hicode.backends.rng`.
DEVICE uint64 splitmix64(uint64 rng_key, uint64 counter) {
    uint64 bits = counter * 0x9E3779B97F4A7C15ull + rng_key;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
    return bits ^ (bits >> 31);
}

DEVICE uint64 splitmix64_pair(uint64 rng_key, uint32 high, uint32 low) {
    return splitmix64(rng_key, (uint64(high) << 32) | low);
}

// The top 53 bits as a number in [0, 1).
DEVICE double to_uniform(uint64 bits) { return double(bits >> 11) * 0x1p-53; }
