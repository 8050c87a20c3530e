// Graph aggregation: each community becomes one node. A thread group takes one community, whose row
// is the concatenation of its members' rows; they are located by search and never copied.

#include "reduction.cuh"

struct Members {
    int64 count;
    const int64* nodes;          // ordered by community
    const int64* offsets;        // per community, the index of its first member in `nodes`
    const int64* entry_offsets;  // per member, the number of entries before its row
};

struct AggregateTask {
    CSRGraph graph;
    const int32* labels;
    Members members;
    uint64* cursors;
    int32* indices;
    float* weights;

    DEVICE auto make_reader(int32 community) const {
        return [this, community, index = members.offsets[community]](int64 position) mutable {
            index = find_row(members.entry_offsets, members.count, index, position);
            const int64 entry =
                graph.indptr[members.nodes[index]] + (position - members.entry_offsets[index]);
            const int32 label = labels[graph.indices[entry]];
            const uint64 weight = uint64(graph.weights[entry]);
            return Item{weight && label != community ? label : NO_LABEL, weight};
        };
    }

    template <class Group> DEVICE void finalize_row(Group group, Row row, HashTable table) const {
        uint64 count = 0;
        group.for_each_sum(table, [&](int32, uint64) { ++count; });
        if (count == 0) return;
        uint64 entry = atomicAdd(&cursors[row.id], count);
        if (!indices) return;
        group.for_each_sum(table, [&](int32 label, uint64 weight) {
            indices[entry] = label;
            weights[entry++] = float(weight);
        });
    }
};

// Writes each row at its cursor. With null outputs, cursors that start at 0 end as the row lengths.
KERNEL aggregate_rows(CSRGraph graph, const int32* labels, Members members, uint64* cursors,
                      int32* indices, float* weights, Batch batch, bool hubs_only) {
    __shared__ Workspace workspace;
    AggregateTask task = {graph, labels, members, cursors, indices, weights};
    reduce_by_label(task, batch, hubs_only, workspace);
}
