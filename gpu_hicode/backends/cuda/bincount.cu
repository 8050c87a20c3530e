// Sums of values by label.

#include "common.cuh"

// Atomics on at most this many global sums would contend, so each block first accumulates its own.
constexpr int MAX_SHARED_BINS = 4096;

// One thread per label, of which one array is null. `sums` starts at zero. Null `values` are all 1.
KERNEL sum_by_label(int64 count, const int32* labels_32, const int64* labels_64,
                    const double* values, uint64 n_bins, double* sums) {
    __shared__ double block_sums[MAX_SHARED_BINS];
    const uint32 n_shared = n_bins <= MAX_SHARED_BINS ? n_bins : 0;
    for (uint32 label = threadIdx.x; label < n_shared; label += BLOCK_SIZE) block_sums[label] = 0;
    __syncthreads();
    FOR_EACH(index, count) {
        const uint64 label = labels_32 ? labels_32[index] : labels_64[index];
        const double value = values ? values[index] : 1.0;
        if (label < n_shared) atomicAdd(&block_sums[label], value);
        else if (label < n_bins) atomicAdd(&sums[label], value);
    }
    __syncthreads();
    for (uint32 label = threadIdx.x; label < n_shared; label += BLOCK_SIZE) {
        if (block_sums[label] != 0) atomicAdd(&sums[label], block_sums[label]);
    }
}
