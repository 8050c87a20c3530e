// Passes over a CSR matrix with one thread per entry, which are balanced for any row lengths.

#include "common.cuh"

// Exponential search for the row that holds `entry`, which must be `row` or later.
DEVICE int64 find_row(const int64* indptr, int64 n_rows, int64 row, int64 entry) {
    int64 step = 1;
    for (; row + step < n_rows && indptr[row + step] <= entry; step *= 2) row += step;
    for (step /= 2; step > 0; step /= 2) {
        if (row + step < n_rows && indptr[row + step] <= entry) row += step;
    }
    return row;
}

// Calls visit(row, entry, is_valid) with a warp's lanes on consecutive entries. All lanes make the
// same calls, so `visit` may shuffle; those past the end repeat the last entry with `is_valid`
// false.
template <class Visit> DEVICE void for_each_entry(const int64* indptr, int64 n_rows, Visit visit) {
    const int64 end = indptr[n_rows], lane = threadIdx.x % WARP_SIZE;
    int64 row = 0;
    for (int64 tile = indptr[0] + (get_thread_index() - lane) * ENTRIES_PER_THREAD; tile < end;
         tile += get_thread_count() * ENTRIES_PER_THREAD) {
        const int64 tile_end = min_of(end, tile + WARP_SIZE * ENTRIES_PER_THREAD);
        for (int64 start = tile; start < tile_end; start += WARP_SIZE) {
            const int64 entry = min_of(start + lane, end - 1);
            row = find_row(indptr, n_rows, row, entry);
            visit(int32(row), entry, start + lane < end);
        }
    }
}

// Adds each lane's integer value to sums[row * stride], with one atomic for each run of equal rows.
// `row` must be non-decreasing over the lanes.
DEVICE void add_by_row(double* sums, int32 row, double value, int64 stride = 1) {
    const int lane = threadIdx.x % WARP_SIZE;
    const uint32 same_row = __match_any_sync(FULL_MASK, row);
    for (int step = 1; step < WARP_SIZE; step *= 2) {
        const double shuffled = __shfl_down_sync(FULL_MASK, value, step);
        if ((same_row >> lane) >> step) value += shuffled;
    }
    if (lane == __ffs(same_row) - 1 && value != 0) atomicAdd(&sums[row * stride], value);
}
