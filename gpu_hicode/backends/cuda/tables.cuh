// Hash tables that sum integer weights by label, and the thread groups that share one.

#include "common.cuh"

constexpr int32 NO_LABEL = -1;

// All zeros is an empty slot. The sum is split because shared memory has a native atomic
// addition only for 32-bit integers.
struct Slot {
    uint32 tag, low, high;

    DEVICE int32 get_label() const { return int32(tag) - 1; }
    DEVICE uint64 get_sum() const { return (uint64(high) << 32) | low; }
};

// Linear probing, in shared or global memory. A table always keeps an empty slot. Threads either
// all add or all read, with a barrier between the two.
struct HashTable {
    Slot* slots;
    uint32 size;

    DEVICE uint32 hash_label(int32 label) const {
        return uint32(uint64(uint32(label) * 0x9E3779B1u) * size >> 32);
    }

    DEVICE uint32 get_next_slot(uint32 slot) const { return slot + 1 < size ? slot + 1 : 0; }

    DEVICE void add(int32 label, uint64 weight) const {
        const uint32 tag = uint32(label) + 1;
        uint32 slot = hash_label(label);
        for (uint32 loaded; (loaded = atomicCAS(&slots[slot].tag, 0u, tag)) && loaded != tag;) {
            slot = get_next_slot(slot);
        }
        const uint32 low = uint32(weight);
        const bool carry = low && uint32(atomicAdd(&slots[slot].low, low) + low) < low;
        if (const uint32 high = uint32(weight >> 32) + carry) atomicAdd(&slots[slot].high, high);
    }

    DEVICE uint64 get_sum(int32 label) const {
        uint32 slot = hash_label(label);
        while (slots[slot].tag && slots[slot].get_label() != label) slot = get_next_slot(slot);
        return slots[slot].get_sum();
    }
};

struct Candidate {
    double score;
    int32 label;
};

// WIDTH threads that process one row: a subwarp, a warp, or the block. The groups in a warp
// synchronise together, so all of them must make the same calls to `sync` and `reduce_best`.
template <int WIDTH> struct ThreadGroup {
    Candidate* warp_best;  // in shared memory, one for each warp

    DEVICE int get_rank() const { return threadIdx.x % WIDTH; }
    DEVICE int get_width() const { return WIDTH; }

    DEVICE void sync() const {
        if (WIDTH > WARP_SIZE) __syncthreads();
        else __syncwarp();
    }

    // Divides the table's slots among the group, and calls visit(label, sum) for each label.
    template <class Visit> DEVICE void for_each_sum(HashTable table, Visit visit) const {
        for (int64 start = get_rank(); start < table.size; start += LOADS_PER_THREAD * WIDTH) {
            Slot loaded[LOADS_PER_THREAD];
#pragma unroll
            for (int load = 0; load < LOADS_PER_THREAD; ++load) {
                const int64 slot = start + load * WIDTH;
                loaded[load] = slot < table.size ? table.slots[slot] : Slot{};
            }
#pragma unroll
            for (int load = 0; load < LOADS_PER_THREAD; ++load) {
                if (loaded[load].tag) visit(loaded[load].get_label(), loaded[load].get_sum());
            }
        }
    }

    // Returns to every thread the best candidate under the strict total order `is_better`.
    template <class Compare> DEVICE Candidate reduce_best(Candidate best, Compare is_better) const {
        for (int step = min_of(WIDTH, WARP_SIZE) / 2; step > 0; step /= 2) {
            const Candidate other = {__shfl_xor_sync(FULL_MASK, best.score, step),
                                     __shfl_xor_sync(FULL_MASK, best.label, step)};
            if (is_better(other, best)) best = other;
        }
        if (WIDTH > WARP_SIZE) {
            if (threadIdx.x % WARP_SIZE == 0) warp_best[threadIdx.x / WARP_SIZE] = best;
            sync();
            for (int warp = 0; warp < WIDTH / WARP_SIZE; ++warp) {
                if (is_better(warp_best[warp], best)) best = warp_best[warp];
            }
            sync();
        }
        return best;
    }
};
