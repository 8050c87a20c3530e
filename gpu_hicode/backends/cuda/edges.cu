// Single passes over the edges: CSR construction, row sums, weakening, connected components.

#include "entries.cuh"

// One thread per pair. Row i lists the pairs whose target is i, then those whose source is i.
// `source_offsets[i]` and `target_offsets[i]` count the pairs whose source or target is below i.
KERNEL fill_rows(int64 n_pairs, const int32* source, const int32* target, const int32* values,
                 const int64* target_order, const int64* source_offsets,
                 const int64* target_offsets, int32* indices, int32* data) {
    FOR_EACH(rank, n_pairs) {
        const int64 upper = target_offsets[int64(source[rank]) + 1] + rank;
        indices[upper] = target[rank];
        data[upper] = values[rank];

        const int64 pair = target_order[rank], lower = source_offsets[target[pair]] + rank;
        indices[lower] = source[pair];
        data[lower] = values[pair];
    }
}

// One thread per entry. `internal_weight` and `weighted_degree` start at zero.
KERNEL sum_rows(CSRGraph graph, int64 n_nodes, const int32* labels, double* internal_weight,
                double* weighted_degree) {
    for_each_entry(graph.indptr, n_nodes, [&](int32 node, int64 entry, bool is_valid) {
        const double weight = is_valid ? graph.weights[entry] : 0.0f;
        const bool is_internal = labels[graph.indices[entry]] == labels[node];
        add_by_row(internal_weight, node, is_internal ? weight : 0.0);
        add_by_row(weighted_degree, node, weight);
    });
}

// One thread reads and writes each entry, so `out` may alias the graph's weights. A negative
// `rng_key` scales the edges; any other subsamples them with one draw per unordered pair.
KERNEL weaken_rows(CSRGraph graph, int64 n_nodes, const int32* labels, const double* retention,
                   int64 rng_key, float* out) {
    for_each_entry(graph.indptr, n_nodes, [&](int32 node, int64 entry, bool is_valid) {
        if (!is_valid) return;
        const int32 neighbour = graph.indices[entry], own_label = labels[node];
        double factor = 1;
        if (labels[neighbour] == own_label) {
            factor = retention[own_label];
            if (rng_key >= 0) {
                const uint64 bits =
                    splitmix64_pair(rng_key, min_of(node, neighbour), max_of(node, neighbour));
                factor = to_uniform(bits) < factor;
            }
        }
        out[entry] = float(floor(graph.weights[entry] * factor));
    });
}

// Path halving runs concurrently with reads. That is safe: every value read or stored is an
// ancestor, and only a root's parent, which halving never writes, decides a union.
DEVICE int32 find_root(volatile int32* parent, int32 node) {
    for (int32 ancestor = parent[node]; ancestor != node; ancestor = parent[node]) {
        const int32 grandparent = parent[ancestor];
        if (grandparent != ancestor) parent[node] = grandparent;
        node = grandparent;
    }
    return node;
}

// One thread per entry: union-find in which the lower root becomes the parent of the higher.
KERNEL union_components(CSRGraph graph, int64 n_nodes, const int32* labels, int32* parent) {
    for_each_entry(graph.indptr, n_nodes, [&](int32 node, int64 entry, bool is_valid) {
        int32 neighbour = graph.indices[entry];
        if (!is_valid || neighbour > node || labels[neighbour] != labels[node]) return;
        if (graph.weights[entry] == 0) return;
        while (true) {
            const int32 root_a = find_root(parent, node), root_b = find_root(parent, neighbour);
            node = max_of(root_a, root_b);
            neighbour = min_of(root_a, root_b);
            if (node == neighbour || atomicCAS(&parent[node], node, neighbour) == node) return;
        }
    });
}

// One thread per node.
KERNEL find_roots(int64 n_nodes, int32* parent, int32* roots) {
    FOR_EACH(node, n_nodes) roots[node] = find_root(parent, int32(node));
}
