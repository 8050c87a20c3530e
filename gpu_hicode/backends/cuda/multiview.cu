// The multi-view kernels: posteriors, sufficient statistics and the two-hop operator.

#include "hubs.cuh"

#define LABEL_SHIFT 8
#define MAX_CERTAINTY 255
#define LOG_RATIO_SCALE 4096
#define DEGREE_SCALE 16
#define BLOCK_WIDTH 8
#define MAX_FULL_SCAN_COMMUNITIES 32

struct PatternCSR {
    const int64* indptr;
    const int32* indices;
    const int32* patterns;
};

struct NodeArrays {
    int64 count;
    int32 n_groups;
    const int32* degrees;
    const int32* beliefs;
};

struct MeanFieldParameters {
    const int32* log_ratios;
    const double* dispersions;
    const double* log_priors;
    const double* degree_penalties;
    const double* self_corrections;
};

// Signed sums wrap to the same bits, and CUDA adds only unsigned 64-bit integers atomically.
DEVICE void atomic_add_int64(int64* sum, int64 term) { atomicAdd((uint64*)sum, uint64(term)); }
DEVICE int64 atomic_pop_int64(int64* sum) { return int64(atomicExch((uint64*)sum, uint64(0))); }

DEVICE double compute_degree_factor(const NodeArrays& nodes, const MeanFieldParameters& parameters,
                                    int64 node, int group) {
    const int32 degree = nodes.degrees[node * nodes.n_groups + group];
    return degree < 0 ? 0.0 : 1.0 + parameters.dispersions[group] * (double(degree) / DEGREE_SCALE);
}

DEVICE double compute_score(const NodeArrays& nodes, const MeanFieldParameters& parameters,
                            int64 node, int64 label, int64 sum) {
    double score =
        double(sum) * (1.0 / (LOG_RATIO_SCALE * MAX_CERTAINTY)) + parameters.log_priors[label];
    for (int group = 0; group < nodes.n_groups; group++) {
        score -= compute_degree_factor(nodes, parameters, node, group) *
                 parameters.degree_penalties[label * nodes.n_groups + group];
    }
    return score;
}

// A partial softmax: the maximum score of some communities, and the sum of exp(score - maximum).
struct PartialSoftmax {
    double max_score;
    double normaliser;
    int32 rank;  // the label, or -1 for the node's own; the lowest wins a tie
    int32 n_terms;
};

DEVICE PartialSoftmax merge_softmax(PartialSoftmax a, PartialSoftmax b) {
    if (a.n_terms == 0) return b;
    if (b.n_terms == 0) return a;
    const bool b_is_higher =
        b.max_score > a.max_score || (b.max_score == a.max_score && b.rank < a.rank);
    const PartialSoftmax higher = b_is_higher ? b : a, lower = b_is_higher ? a : b;
    return {higher.max_score,
            higher.normaliser + lower.normaliser * exp(lower.max_score - higher.max_score),
            higher.rank, a.n_terms + b.n_terms};
}

DEVICE void add_log_ratio(const PatternCSR& graph, const NodeArrays& nodes,
                          const MeanFieldParameters& parameters, int64 entry, int64* sums) {
    const int32 belief = nodes.beliefs[graph.indices[entry]];
    const int64 log_ratio = parameters.log_ratios[graph.patterns[entry]];
    atomic_add_int64(&sums[belief >> LABEL_SHIFT], log_ratio * (belief & MAX_CERTAINTY));
}

// One thread per entry of a hub. `hub_sums` starts at zero.
KERNEL sum_hub_log_ratios(PatternCSR graph, NodeArrays nodes, MeanFieldParameters parameters,
                          HubIndex hubs, int64* hub_sums) {
    for_each_hub_entry<1>(hubs, graph.indptr, nodes.count, [&](int64, int64 entry, int64 offset) {
        add_log_ratio(graph, nodes, parameters, entry, hub_sums + offset);
    });
}

// One warp per node. `warp_sums` holds n_communities zeros per warp, before and after the launch.
KERNEL compute_posteriors(PatternCSR graph, NodeArrays nodes, MeanFieldParameters parameters,
                          HubIndex hubs, int64* hub_sums, int32 n_communities, int64* warp_sums,
                          int32* labels, float* confidence) {
    const int lane = threadIdx.x % WARP_SIZE;
    warp_sums += get_thread_index() / WARP_SIZE * n_communities;
    for (int64 node = get_thread_index() / WARP_SIZE; node < nodes.count;
         node += get_thread_count() / WARP_SIZE) {
        const int64 start = graph.indptr[node], length = graph.indptr[node + 1] - start;
        const int64 hub_offset = find_hub_sums(hubs, graph.indptr, node);
        int64* sums = hub_offset < 0 ? warp_sums : hub_sums + hub_offset;
        for (int64 step = lane; hub_offset < 0 && step < length; step += WARP_SIZE) {
            add_log_ratio(graph, nodes, parameters, start + step, sums);
        }
        __syncwarp(FULL_MASK);

        const int32 own_label = nodes.beliefs[node] >> LABEL_SHIFT;
        PartialSoftmax softmax = {0, 0, 0, 0};
        if (lane == 0) {
            double self_correction = 0;
            for (int group = 0; group < nodes.n_groups; group++) {
                const double degree_factor = compute_degree_factor(nodes, parameters, node, group);
                self_correction +=
                    degree_factor * degree_factor *
                    parameters.self_corrections[int64(own_label) * nodes.n_groups + group];
            }
            self_correction *= double(nodes.beliefs[node] & MAX_CERTAINTY) / MAX_CERTAINTY;
            softmax = {compute_score(nodes, parameters, node, own_label,
                                     atomic_pop_int64(&sums[own_label])) +
                           self_correction,
                       1, -1, 1};
        }
        const bool scan_all = n_communities <= max_of<int64>(MAX_FULL_SCAN_COMMUNITIES, length);
        for (int64 step = lane; step < (scan_all ? n_communities : length); step += WARP_SIZE) {
            const int32 label =
                scan_all ? int32(step) : nodes.beliefs[graph.indices[start + step]] >> LABEL_SHIFT;
            if (label == own_label) continue;
            const int64 sum = atomic_pop_int64(&sums[label]);  // one lane per label gets it
            if (scan_all || sum != 0) {
                softmax = merge_softmax(
                    softmax, {compute_score(nodes, parameters, node, label, sum), 1, label, 1});
            }
        }
        for (int step = WARP_SIZE / 2; step > 0; step /= 2) {
            softmax = merge_softmax(softmax, {__shfl_xor_sync(FULL_MASK, softmax.max_score, step),
                                              __shfl_xor_sync(FULL_MASK, softmax.normaliser, step),
                                              __shfl_xor_sync(FULL_MASK, softmax.rank, step),
                                              __shfl_xor_sync(FULL_MASK, softmax.n_terms, step)});
        }
        if (lane == 0) {
            if (softmax.n_terms < n_communities) {
                const double typical_score =
                    compute_score(nodes, parameters, node, n_communities, 0);
                softmax.normaliser +=
                    (n_communities - softmax.n_terms) * exp(typical_score - softmax.max_score);
            }
            labels[node] = softmax.rank < 0 ? own_label : softmax.rank;
            confidence[node] = float(1.0 / softmax.normaliser);
        }
        __syncwarp(FULL_MASK);  // orders this node's resets before the next node's sums
    }
}

// One thread per entry. Threads add to `n_copies` tables round-robin, to reduce atomic contention.
KERNEL accumulate_agreement(PatternCSR graph, NodeArrays nodes, int64 n_communities,
                            int64 n_patterns, int64 n_copies, int64* agreement) {
    agreement += get_thread_index() % n_copies * n_patterns;
    for_each_entry(graph.indptr, nodes.count, [&](int32 node, int64 entry, bool is_valid) {
        const int32 other = graph.indices[entry];
        if (!is_valid || other > node) return;
        const int32 belief_a = nodes.beliefs[node], belief_b = nodes.beliefs[other];
        const int64 sign =
            belief_a >> LABEL_SHIFT == belief_b >> LABEL_SHIFT ? n_communities - 1 : -1;
        atomic_add_int64(&agreement[graph.patterns[entry]],
                         sign * (belief_a & MAX_CERTAINTY) * (belief_b & MAX_CERTAINTY));
    });
}

// One thread per node, also with `n_copies` copies of the table.
KERNEL accumulate_degree_moments(NodeArrays nodes, int64 n_communities, int64 n_copies,
                                 int64* moments) {
    const int n_groups = nodes.n_groups, width = 3 * n_groups + 1;
    moments += get_thread_index() % n_copies * n_communities * width;
    FOR_EACH(node, nodes.count) {
        int64* row = moments + int64(nodes.beliefs[node] >> LABEL_SHIFT) * width;
        const int64 certainty = nodes.beliefs[node] & MAX_CERTAINTY;
        for (int group = 0; group < n_groups; group++) {
            const int64 degree = nodes.degrees[node * n_groups + group];
            if (degree < 0) continue;
            atomic_add_int64(&row[group], certainty);
            atomic_add_int64(&row[n_groups + group], certainty * degree);
            atomic_add_int64(&row[2 * n_groups + group],
                             certainty * (degree * degree / DEGREE_SCALE));
        }
        atomic_add_int64(&row[3 * n_groups], certainty);
    }
}

struct TwoHopOperator {
    const int32* classes;
    int32 n_classes;
    const double* coupling;
    const double* damping;
};

DEVICE double get_path_factor(const TwoHopOperator& two_hop, int64 middle, int class_in,
                              int class_out) {
    return rint(two_hop.damping[middle] *
                two_hop.coupling[class_in * two_hop.n_classes + class_out]);
}

// The value that a middle node sends over edges of `class_out`, given its sums by edge class.
DEVICE double compute_outgoing(const TwoHopOperator& two_hop, int64 middle, int class_out,
                               const double* incoming, int64 stride) {
    double sum = 0;
    for (int class_in = 0; class_in < two_hop.n_classes; class_in++) {
        sum += get_path_factor(two_hop, middle, class_in, class_out) * incoming[class_in * stride];
    }
    return sum;
}

// Adds `outgoing` to one element of the product, less the path that returns to the same node.
DEVICE void scatter_outgoing(const TwoHopOperator& two_hop, int64 middle, int edge_class,
                             double outgoing, double vector_element, double* product_element) {
    const double backtracking_factor = get_path_factor(two_hop, middle, edge_class, edge_class);
    atomicAdd(product_element, outgoing - backtracking_factor * vector_element);
}

// One thread per column and middle node other than a hub: it sums the vectors by edge class,
// applies `coupling`, and scatters the result back. `scratch` holds 2 * n_classes values for each
// thread, interleaved.
KERNEL apply_two_hop_operator(PatternCSR graph, int64 n_nodes, TwoHopOperator two_hop,
                              const double* vectors, double* product, HubIndex hubs,
                              double* scratch) {
    const int64 stride = get_thread_count();
    double* incoming = scratch + get_thread_index();
    double* outgoing = incoming + two_hop.n_classes * stride;
    FOR_EACH(element, n_nodes * BLOCK_WIDTH) {
        const int64 middle = element / BLOCK_WIDTH, column = element % BLOCK_WIDTH;
        const int64 start = graph.indptr[middle], end = graph.indptr[middle + 1];
        if (find_hub_sums(hubs, graph.indptr, middle) >= 0) continue;
        for (int edge_class = 0; edge_class < two_hop.n_classes; edge_class++) {
            incoming[edge_class * stride] = 0;
        }
        for (int64 entry = start; entry < end; entry++) {
            const int64 index = int64(graph.indices[entry]) * BLOCK_WIDTH + column;
            incoming[two_hop.classes[graph.patterns[entry]] * stride] += vectors[index];
        }
        for (int edge_class = 0; edge_class < two_hop.n_classes; edge_class++) {
            outgoing[edge_class * stride] =
                compute_outgoing(two_hop, middle, edge_class, incoming, stride);
        }
        for (int64 entry = start; entry < end; entry++) {
            const int64 index = int64(graph.indices[entry]) * BLOCK_WIDTH + column;
            const int32 edge_class = two_hop.classes[graph.patterns[entry]];
            scatter_outgoing(two_hop, middle, edge_class, outgoing[edge_class * stride],
                             vectors[index], &product[index]);
        }
    }
}

// One thread per column and entry of a hub. A first launch sums the vectors into `hub_sums`, which
// starts at zero, and a second one scatters the result.
KERNEL apply_two_hop_operator_at_hubs(PatternCSR graph, int64 n_nodes, TwoHopOperator two_hop,
                                      const double* vectors, double* product, HubIndex hubs,
                                      double* hub_sums, bool is_scatter_pass) {
    const int column = threadIdx.x % BLOCK_WIDTH;
    const auto visit = [&](int64 middle, int64 entry, int64 offset) {
        const int64 index = int64(graph.indices[entry]) * BLOCK_WIDTH + column;
        const int32 edge_class = two_hop.classes[graph.patterns[entry]];
        double* incoming = hub_sums + offset + column;
        if (is_scatter_pass) {
            const double outgoing =
                compute_outgoing(two_hop, middle, edge_class, incoming, BLOCK_WIDTH);
            scatter_outgoing(two_hop, middle, edge_class, outgoing, vectors[index],
                             &product[index]);
        } else {
            atomicAdd(&incoming[edge_class * BLOCK_WIDTH], vectors[index]);
        }
    };
    for_each_hub_entry<BLOCK_WIDTH>(hubs, graph.indptr, n_nodes, visit);
}
