// Passes over the entries of hubs, the rows that would keep one thread or warp busy for too long.

#include "entries.cuh"

// A hub has at least `min_length` entries. No two hubs start in the same span of that many entries,
// so the span's index locates a hub's sums, and no list of hubs is needed.
struct HubIndex {
    int64 min_length;  // at least HUB_TILE_SIZE
    int64 sums_per_hub;
};

// The offset of a row's sums, or -1 if it is not a hub.
DEVICE int64 find_hub_sums(const HubIndex& hubs, const int64* indptr, int64 row) {
    if (indptr[row + 1] - indptr[row] < hubs.min_length) return -1;
    return (indptr[row] - indptr[0]) / hubs.min_length * hubs.sums_per_hub;
}

// Calls visit(row, entry, sums_offset) on WIDTH adjacent lanes for each entry of a hub. A warp
// takes a tile of entries. No hub is shorter than a tile, so it holds its first or last entry.
template <int WIDTH, class Visit>
DEVICE void for_each_hub_entry(const HubIndex& hubs, const int64* indptr, int64 n_rows,
                               Visit visit) {
    for (int64 tile = indptr[0] + get_thread_index() / WARP_SIZE * HUB_TILE_SIZE;
         tile < indptr[n_rows]; tile += get_thread_count() / WARP_SIZE * HUB_TILE_SIZE) {
        const int64 tile_end = min_of(indptr[n_rows], tile + HUB_TILE_SIZE);
        const auto visit_row = [&](int64 row) {
            const int64 sums_offset = find_hub_sums(hubs, indptr, row);
            if (sums_offset < 0) return;
            const int64 end = min_of(tile_end, indptr[row + 1]);
            for (int64 entry = max_of(tile, indptr[row]) + threadIdx.x % WARP_SIZE / WIDTH;
                 entry < end; entry += WARP_SIZE / WIDTH) {
                visit(row, entry, sums_offset);
            }
        };
        const int64 first_row = find_row(indptr, n_rows, 0, tile);
        const int64 last_row = find_row(indptr, n_rows, first_row, tile_end - 1);
        visit_row(first_row);
        if (last_row != first_row) visit_row(last_row);
    }
}
