// Sums each row's weights by label, for local moves, aggregation and Gibbs sampling.
//
// A row is assigned to the smallest thread group that can load all its entries at once, and is
// summed in shared memory. A longer row, a hub, is split into chunks for all blocks, which a first
// launch sums into a hash table in global memory. A task defines the items and consumes the sums:
//
//   make_reader(row)                 returns a function from a position in the row to its Item;
//                                    each thread reads positions in ascending order
//   finalize_row(group, row, table)  is called by the whole group, which may add one more label

#include "entries.cuh"
#include "tables.cuh"

constexpr int CHUNK_SIZE = LOADS_PER_THREAD * BLOCK_SIZE;
constexpr int SLOTS_PER_THREAD = 2 * LOADS_PER_THREAD;

// An Item with NO_LABEL is skipped.
struct Item {
    int32 label;
    uint64 weight;
};

// A group without a row still executes the same calls, with `is_valid` false, and writes nothing.
struct Row {
    int32 id;
    int64 index;  // in its batch
    int64 start, end;
    bool is_valid;
};

// `Batch` in batches.py. The rows are ordered by group size: subwarps, warps, blocks, then hubs.
struct Batch {
    const int64* indptr;
    const int32* rows;
    int64 subwarp_end;
    int64 warp_end;
    int64 block_end;
    int64 hub_end;
    const int64* chunk_offsets;  // one per hub, and the end of the last
    const int64* slot_offsets;
    uint32* hub_tables;
};

struct Workspace {
    Slot slots[SLOTS_PER_THREAD * BLOCK_SIZE];
    Candidate warp_best[BLOCK_SIZE / WARP_SIZE];
};

DEVICE Row get_row(const Batch& batch, int64 index, bool is_valid = true) {
    const int32 id = batch.rows[index];
    const int64 start = batch.indptr[id];
    return {id, index, start, is_valid ? batch.indptr[int64(id) + 1] : start, is_valid};
}

DEVICE HashTable get_hub_table(const Batch& batch, int64 hub) {
    const int64* offsets = batch.slot_offsets;
    Slot* slots = reinterpret_cast<Slot*>(batch.hub_tables) + (offsets[hub] - offsets[0]);
    return {slots, uint32(offsets[hub + 1] - offsets[hub])};
}

// Sums up to LOADS_PER_THREAD entries per thread into the group's part of the workspace.
template <int WIDTH, class Task>
DEVICE HashTable sum_entries(ThreadGroup<WIDTH> group, const Task& task, Row row,
                             Workspace& workspace) {
    const HashTable table = {workspace.slots + (threadIdx.x - group.get_rank()) * SLOTS_PER_THREAD,
                             uint32(max_of(2 * int(row.end - row.start), SLOTS_PER_THREAD))};
    for (uint32 slot = group.get_rank(); slot < table.size; slot += WIDTH) {
        table.slots[slot] = Slot{};
    }
    group.sync();
    const int64 start = row.start + group.get_rank();
    if (start < row.end) {
        auto read = task.make_reader(row.id);
        Item items[LOADS_PER_THREAD];
#pragma unroll
        for (int load = 0; load < LOADS_PER_THREAD; ++load) {
            items[load] = read(min_of(start + load * WIDTH, row.end - 1));
        }
#pragma unroll
        for (int load = 0; load < LOADS_PER_THREAD; ++load) {
            if (start + load * WIDTH < row.end && items[load].label != NO_LABEL) {
                table.add(items[load].label, items[load].weight);
            }
        }
    }
    group.sync();
    return table;
}

template <int WIDTH, class Task>
DEVICE void reduce_rows(Task& task, const Batch& batch, int64 start, int64 end,
                        Workspace& workspace) {
    const ThreadGroup<WIDTH> group = {workspace.warp_best};
    const int group_in_warp = threadIdx.x % WARP_SIZE / WIDTH;
    for (int64 index = start + get_thread_index() / WIDTH; index - group_in_warp < end;
         index += get_thread_count() / WIDTH) {
        const Row row = get_row(batch, min_of(index, end - 1), index < end);
        task.finalize_row(group, row, sum_entries(group, task, row, workspace));
        group.sync();
    }
}

// One block per chunk. Reducing the chunk first avoids most atomic contention on the hub's table.
template <class Task>
DEVICE void sum_hubs(const Task& task, const Batch& batch, Workspace& workspace) {
    const ThreadGroup<BLOCK_SIZE> group = {workspace.warp_best};
    const int64 n_hubs = batch.hub_end - batch.block_end, *offsets = batch.chunk_offsets;
    int64 hub = 0;
    for (int64 chunk = offsets[0] + blockIdx.x; chunk < offsets[n_hubs]; chunk += gridDim.x) {
        hub = find_row(offsets, n_hubs, hub, chunk);
        Row chunk_row = get_row(batch, batch.block_end + hub);
        chunk_row.start += (chunk - offsets[hub]) * CHUNK_SIZE;
        chunk_row.end = min_of(chunk_row.end, chunk_row.start + CHUNK_SIZE);
        const HashTable hub_table = get_hub_table(batch, hub);
        group.for_each_sum(sum_entries(group, task, chunk_row, workspace),
                           [&](int32 label, uint64 sum) { hub_table.add(label, sum); });
        group.sync();
    }
}

// The body of a task's kernel. The longest rows start first, for load balance. The subwarps of a
// warp reuse that warp's slots, so no barrier is needed between the last two calls.
template <class Task>
DEVICE void reduce_by_label(Task& task, const Batch& batch, bool hubs_only, Workspace& workspace) {
    if (hubs_only) return sum_hubs(task, batch, workspace);
    for (int64 index = batch.block_end + blockIdx.x; index < batch.hub_end; index += gridDim.x) {
        const HashTable table = get_hub_table(batch, index - batch.block_end);
        task.finalize_row(ThreadGroup<BLOCK_SIZE>{workspace.warp_best}, get_row(batch, index),
                          table);
    }
    reduce_rows<BLOCK_SIZE>(task, batch, batch.warp_end, batch.block_end, workspace);
    reduce_rows<WARP_SIZE>(task, batch, batch.subwarp_end, batch.warp_end, workspace);
    reduce_rows<SUBWARP_SIZE>(task, batch, 0, batch.subwarp_end, workspace);
}
