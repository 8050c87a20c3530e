// The two passes of the layer model: the E-step over the edges, and the Gibbs sweep.

#include "logarithm.cuh"
#include "reduction.cuh"

// Products of a weight and a logarithm are divided by this, to keep their sums below 2**53.
constexpr float LOG_SUM_SCALE = 32;

// `gpu_hicode.backends.kernels.LayerRates`, and the shape of its labels.
struct LayerRates {
    const int32* labels;
    const float* community_rates;
    float background_rate;
    int64 n_nodes;
    int64 n_layers;
};

// `gpu_hicode.backends.kernels.GibbsSweepState`.
struct GibbsSweepState {
    const double* weighted_degree;
    const double* community_volume;
    uint8* active;
    const double* log_prior;
    const double* noise_quantiles;
    double nats_per_weight;
    double penalty;
    double nonadjacent_log_prior;
    double deactivation_margin;
};

DEVICE int32 get_label(const LayerRates& rates, int64 node, int layer) {
    return rates.labels[node * rates.n_layers + layer];
}

// The contribution of one layer to a pair's rate.
DEVICE float get_shared_rate(const LayerRates& rates, int32 node, int32 other, int layer) {
    const int32 own_label = get_label(rates, node, layer);
    return get_label(rates, other, layer) == own_label ? rates.community_rates[own_label] : 0.0f;
}

// A pair's rate, summed in the order of the layers.
DEVICE float compute_pair_rate(const LayerRates& rates, int32 node, int32 other,
                               int skipped_layer = -1) {
    float rate = rates.background_rate;
    for (int layer = 0; layer < rates.n_layers; ++layer) {
        if (layer != skipped_layer) rate += get_shared_rate(rates, node, other, layer);
    }
    return rate;
}

// One thread per entry. `sums` starts at zero.
KERNEL accumulate_responsibilities(CSRGraph graph, LayerRates rates, double* sums) {
    const int64 width = rates.n_layers + 1;
    for_each_entry(graph.indptr, rates.n_nodes, [&](int32 node, int64 entry, bool is_valid) {
        // A lane with a lower neighbour pairs the node with itself at weight 0: no new loads.
        const int32 other = max_of(node, graph.indices[entry]);
        const float weight = is_valid && other > node ? graph.weights[entry] : 0.0f;
        const float rate = compute_pair_rate(rates, node, other), weight_over_rate = weight / rate;
        for (int layer = 0; layer < rates.n_layers; ++layer) {
            const float responsibility =
                get_shared_rate(rates, node, other, layer) * weight_over_rate;
            add_by_row(sums + layer, node, trunc(double(responsibility)), width);
        }
        const float log_rate = weight * portable_log(rate) * (1 / LOG_SUM_SCALE);
        add_by_row(sums + rates.n_layers, node, trunc(double(log_rate)) * LOG_SUM_SCALE, width);
    });
}

// A thread group takes one node. Labels and community volumes are constant during a launch.
struct SampleTask {
    CSRGraph graph;
    LayerRates rates;
    int32 layer;
    GibbsSweepState state;
    uint64 rng_key;
    int32* choices;

    DEVICE auto make_reader(int32 node) const {
        return [this, node](int64 entry) {
            const int32 other = graph.indices[entry], label = get_label(rates, other, layer);
            const float other_rates = compute_pair_rate(rates, node, other, layer);
            const float log_ratio = portable_log(1 + rates.community_rates[label] / other_rates);
            const uint64 evidence = uint64(graph.weights[entry] * log_ratio * (1 / LOG_SUM_SCALE));
            return Item{evidence ? label : NO_LABEL, evidence};
        };
    }

    DEVICE double compute_score(int32 node, int32 label, uint64 evidence, bool is_own) const {
        const double node_degree = state.weighted_degree[node];
        const double node_penalty = state.penalty * node_degree;
        const double other_volume = state.community_volume[label] - (is_own ? node_degree : 0.0);
        const double log_likelihood = double(evidence) * (state.nats_per_weight * LOG_SUM_SCALE) -
                                      node_penalty * rates.community_rates[label] * other_volume;
        return log_likelihood +
               (is_own || evidence ? state.log_prior[label] : state.nonadjacent_log_prior);
    }

    // The low bits break ties between communities that drew the same quantile.
    DEVICE double draw_noise(int32 node, int32 label) const {
        const uint64 bits = splitmix64_pair(rng_key, node, label);
        return state.noise_quantiles[bits >> 54] + double(uint32(bits)) * 0x1p-52;
    }

    template <class Group> DEVICE void finalize_row(Group group, Row row, HashTable table) const {
        const int32 node = row.id, own_label = get_label(rates, node, layer);
        if (group.get_rank() == 0) {
            const uint64 random_node = (splitmix64(rng_key, node) >> 32) * rates.n_nodes >> 32;
            table.add(get_label(rates, random_node, layer), 0);
        }
        group.sync();

        const auto is_better = [](Candidate a, Candidate b) {
            return a.score > b.score || (a.score == b.score && a.label < b.label);
        };
        const double own_score = compute_score(node, own_label, table.get_sum(own_label), true);
        const double minus_infinity = __longlong_as_double(-(1ll << 52));
        Candidate best = {own_score + draw_noise(node, own_label), own_label};
        Candidate best_other = {minus_infinity, own_label};
        group.for_each_sum(table, [&](int32 label, uint64 evidence) {
            if (label == own_label) return;
            Candidate other = {compute_score(node, label, evidence, false), label};
            if (is_better(other, best_other)) best_other = other;
            other.score += draw_noise(node, label);
            if (is_better(other, best)) best = other;
        });
        best = group.reduce_best(best, is_better);
        best_other = group.reduce_best(best_other, is_better);

        if (row.is_valid && group.get_rank() == 0) {
            choices[row.index] = best.label;
            if (own_score - best_other.score > state.deactivation_margin) state.active[node] = 0;
        }
    }
};

KERNEL sample_communities(CSRGraph graph, LayerRates rates, int32 layer, GibbsSweepState state,
                          uint64 rng_key, int32* choices, Batch batch, bool hubs_only) {
    __shared__ Workspace workspace;
    SampleTask task = {graph, rates, layer, state, rng_key, choices};
    reduce_by_label(task, batch, hubs_only, workspace);
}
