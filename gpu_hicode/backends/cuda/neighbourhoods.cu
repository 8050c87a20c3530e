// Statistics of each node's neighbourhood: common neighbours, and weight by label.

#include "entries.cuh"

// One thread per entry. The probes from the shorter row ascend, so each binary search of the longer
// row starts where the previous one ended.
KERNEL count_triangles(CSRGraph graph, int64 n_nodes, int64 max_probes, float* counts) {
    for_each_entry(graph.indptr, n_nodes, [&](int32 node, int64 entry, bool is_valid) {
        if (!is_valid) return;
        const int32 neighbour = graph.indices[entry];
        const int64 degree = graph.indptr[int64(node) + 1] - graph.indptr[node];
        const int64 other_degree = graph.indptr[int64(neighbour) + 1] - graph.indptr[neighbour];
        const bool is_longer = other_degree < degree || (other_degree == degree && neighbour < node);
        const int64 first = graph.indptr[is_longer ? neighbour : node];
        const int64 length = min_of(degree, other_degree);
        const int64 stride = (length + max_probes - 1) / max_probes;
        const int64 n_probes = (length + stride - 1) / stride;

        int64 low = graph.indptr[is_longer ? node : neighbour], n_common = 0;
        const int64 last = low + max_of(degree, other_degree) - 1;
        for (int64 probe = 0; probe < n_probes; ++probe) {
            const int32 target = graph.indices[first + probe * stride];
            for (int64 high = last; low < high;) {
                const int64 middle = (low + high) / 2;
                if (graph.indices[middle] < target) low = middle + 1;
                else high = middle;
            }
            n_common += graph.indices[low] == target;
        }
        counts[entry] = float(n_common * length / n_probes);
    });
}

// One thread per entry. `sums` has shape (n_nodes, n_labels) and starts at zero.
KERNEL sum_rows_by_label(CSRGraph graph, int64 n_nodes, const int32* labels, int64 n_labels,
                         double* sums) {
    for_each_entry(graph.indptr, n_nodes, [&](int32 node, int64 entry, bool is_valid) {
        if (!is_valid) return;
        const int64 cell = node * n_labels + labels[graph.indices[entry]];
        atomicAdd(&sums[cell], double(graph.weights[entry]));
    });
}
