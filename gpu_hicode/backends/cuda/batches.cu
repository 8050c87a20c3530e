// Assigns rows to batches, and moves a batch's nodes once all of them have chosen a community.

#include "common.cuh"

constexpr int N_GROUP_SIZES = 4, N_BINS = N_BATCHES * N_GROUP_SIZES;

// One thread per row. Each active row takes the next index in the bin of its batch and group size,
// and is written to `queue`. With a null queue, cursors that start at 0 end as the bin sizes.
KERNEL enqueue_rows(int64 n_rows, const int64* indptr, const uint8* active, uint64 rng_key,
                    int64 run_mask, uint32* cursors, int32* queue) {
    __shared__ uint32 bin_cursors[N_BINS];
    for (int64 row = get_thread_index(); row - threadIdx.x < n_rows; row += get_thread_count()) {
        if (threadIdx.x < N_BINS) bin_cursors[threadIdx.x] = 0;
        __syncthreads();
        const bool is_active = row < n_rows && (!active || active[row]);
        uint32 bin = 0, rank = 0;
        if (is_active) {
            const int64 length = indptr[row + 1] - indptr[row];
            bin = splitmix64(rng_key, row & ~run_mask) % N_BATCHES * N_GROUP_SIZES +
                  (length > LOADS_PER_THREAD * SUBWARP_SIZE) +
                  (length > LOADS_PER_THREAD * WARP_SIZE) +
                  (length > LOADS_PER_THREAD * BLOCK_SIZE);
            rank = atomicAdd(&bin_cursors[bin], 1u);
        }
        __syncthreads();
        if (threadIdx.x < N_BINS && bin_cursors[threadIdx.x]) {
            bin_cursors[threadIdx.x] = atomicAdd(&cursors[threadIdx.x], bin_cursors[threadIdx.x]);
        }
        __syncthreads();
        if (is_active && queue) queue[bin_cursors[bin] + rank] = int32(row);
        __syncthreads();
    }
}

// One thread per node. Weighted degrees are integers, so the sums are exact in any order.
KERNEL apply_choices(const int32* choices, int32* labels, int64 n_columns, int64 column,
                     const double* weighted_degree, double* community_volume, int64 count,
                     const int32* nodes) {
    FOR_EACH(index, count) {
        const int32 node = nodes[index], choice = choices[index];
        int32& label = labels[node * n_columns + column];
        if (choice != label) {
            atomicAdd(&community_volume[label], -weighted_degree[node]);
            atomicAdd(&community_volume[choice], weighted_degree[node]);
            label = choice;
        }
    }
}
