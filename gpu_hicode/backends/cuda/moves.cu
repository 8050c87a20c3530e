// Louvain's local moves. A thread group takes one node. Labels and community volumes are constant
// during a launch.

#include "reduction.cuh"

// All margins are reset once the moved nodes hold over 1 / FULL_RESET_DIVISOR of the entries.
constexpr int FULL_RESET_DIVISOR = 6;

// `gpu_hicode.backends.kernels.LocalMoveState`.
struct LocalMoveState {
    const int32* labels;
    const double* weighted_degree;
    const double* community_volume;
    double* score_margin;
};

struct MoveTask {
    CSRGraph graph;
    LocalMoveState state;
    int32 singleton_offset;
    double penalty;
    uint64 rng_key;
    int32* choices;
    double gain, moved_entries;  // of this thread's nodes

    DEVICE auto make_reader(int32) const {
        return [this](int64 entry) {
            const int32 label = state.labels[graph.indices[entry]];
            const uint64 weight = uint64(graph.weights[entry]);
            return Item{weight ? label : NO_LABEL, weight};
        };
    }

    template <class Group> DEVICE void finalize_row(Group group, Row row, HashTable table) {
        const int32 node = row.id, own_label = state.labels[node];
        const int32 singleton_label = singleton_offset + node;
        const double node_degree = state.weighted_degree[node];
        const double node_penalty = penalty * node_degree;
        const double own_score = double(table.get_sum(own_label)) -
                                 node_penalty * (state.community_volume[own_label] - node_degree);
        const uint32 salt = uint32(splitmix64(rng_key, node) >> 32);
        const auto is_better = [&](Candidate a, Candidate b) {
            if (a.score != b.score) return a.score > b.score;
            return (uint32(a.label) ^ salt) > (uint32(b.label) ^ salt);
        };

        Candidate best = {0, singleton_label};  // the node as a singleton
        group.for_each_sum(table, [&](int32 label, uint64 weight) {
            if (label == own_label || double(weight) < best.score) return;  // skips a volume load
            const Candidate other = {double(weight) - node_penalty * state.community_volume[label],
                                     label};
            if (other.score > 0 && is_better(other, best)) best = other;
        });
        best = group.reduce_best(best, is_better);
        if (!row.is_valid || group.get_rank() != 0) return;

        const bool is_allowed = best.score > 0 || (singleton_label != own_label &&
                                                   state.community_volume[singleton_label] == 0);
        if (best.score > own_score && is_allowed) {
            choices[row.index] = best.label;
            state.score_margin[node] = 0;
            gain += ceil(best.score - own_score);
            moved_entries += double(row.end - row.start);
        } else {
            choices[row.index] = own_label;
            state.score_margin[node] = max_of(ceil(own_score - best.score), 1.0);
        }
    }
};

// `sums` accumulates the gain, and the number of entries of the moved nodes.
KERNEL choose_communities(CSRGraph graph, LocalMoveState state, int32 singleton_offset,
                          double penalty, uint64 rng_key, int32* choices, double* sums, Batch batch,
                          bool hubs_only) {
    __shared__ Workspace workspace;
    MoveTask task = {graph, state, singleton_offset, penalty, rng_key, choices, 0, 0};
    reduce_by_label(task, batch, hubs_only, workspace);
    add_by_row(sums, 0, task.gain);
    add_by_row(sums, 1, task.moved_entries);
}

// One thread per entry, after the sweep. Only the entries of moved nodes are loaded.
KERNEL update_margins(CSRGraph graph, int64 n_nodes, LocalMoveState state,
                      const int32* previous_labels, const double* sums) {
    if (sums[1] * FULL_RESET_DIVISOR > double(graph.indptr[n_nodes] - graph.indptr[0])) {
        FOR_EACH(node, n_nodes) state.score_margin[node] = 0;
        return;
    }
    for_each_entry(graph.indptr, n_nodes, [&](int32 node, int64 entry, bool is_valid) {
        const int32 label = state.labels[node];
        if (!is_valid || label == previous_labels[node]) return;
        const int32 other = graph.indices[entry];
        if (state.labels[other] != label) {
            atomicAdd(&state.score_margin[other], -2 * double(graph.weights[entry]));
        }
    });
}
