"""Sequential pure-Python reference implementations of the two sweeps of the `Kernels` protocol."""

import math
from collections import Counter

import numpy as np

from gpu_hicode.backends.rng import splitmix64


def hash_pairs(rng_key, node, labels):
    return splitmix64(rng_key, (node << 32) + np.array(labels, np.int64)).tolist()


def build_batches(active, rng_key, run_mask):
    nodes = np.flatnonzero(active)
    batches = splitmix64(rng_key, nodes & ~run_mask) % 8
    return [nodes[batches == batch].tolist() for batch in range(8)]


def iter_row(matrix, node):
    span = slice(*matrix.indptr[node : node + 2])
    return zip(matrix.indices[span].tolist(), matrix.data[span].tolist(), strict=True)


def apply_choices(choices, labels, weighted_degree, community_volume):
    for node, choice in choices.items():
        community_volume[labels[node]] -= weighted_degree[node]
        community_volume[choice] += weighted_degree[node]
        labels[node] = choice


def move_nodes(matrix, move_state, penalty, rng_key, run_mask=0):
    labels, weighted_degree, community_volume, score_margin = move_state
    gain, moved_nodes = 0, []
    for nodes in build_batches(score_margin <= 0, rng_key, run_mask):
        choices = {}
        for node in nodes:
            own_label = labels[node]
            node_penalty = penalty * weighted_degree[node]
            label_weights = Counter()
            for neighbour, weight in iter_row(matrix, node):
                label_weights[labels[neighbour]] += weight
            own_score = label_weights.pop(own_label, 0) - node_penalty * (
                community_volume[own_label] - weighted_degree[node]
            )
            scores = {
                label: weight - node_penalty * community_volume[label]
                for label, weight in label_weights.items()
            }
            scores = {label: score for label, score in scores.items() if score > 0}
            if (
                not scores
                and community_volume[singleton_label := len(community_volume) - len(labels) + node]
                == 0
            ):
                scores[singleton_label] = 0
            best_score = max(scores.values(), default=0)
            score_margin[node] = max(math.ceil(own_score - best_score), 1)
            if scores and best_score > own_score:
                salt = int(splitmix64(rng_key, np.array([node]))[0]) >> 32
                bits = [int(label) ^ salt for label in scores]
                choices[node] = max(zip(scores.values(), bits, scores, strict=True))[2]
                gain += math.ceil(best_score - own_score)
                score_margin[node] = 0
        apply_choices(choices, labels, weighted_degree, community_volume)
        moved_nodes += choices
    for node in moved_nodes:
        for neighbour, weight in iter_row(matrix, node):
            score_margin[neighbour] -= 2 * weight * (labels[neighbour] != labels[node])
    if 6 * np.diff(matrix.indptr)[moved_nodes].sum() > len(matrix.data):
        score_margin[:] = 0
    return gain


def sample_layer(matrix, rates, layer, gibbs_state, rng_key, run_mask=0):
    labels, rate = rates.labels[:, layer], rates.community_rates
    weighted_degree, community_volume = gibbs_state.weighted_degree, gibbs_state.community_volume
    other_labels = np.delete(rates.labels, layer, axis=1).tolist()
    random_nodes = (splitmix64(rng_key, np.arange(len(labels))) >> 32) * len(labels) >> 32
    for nodes in build_batches(gibbs_state.active, rng_key, run_mask):
        choices = {}
        for node in nodes:
            own_label, scores = labels[node], {}
            evidence = Counter({own_label: 0, labels[random_nodes[node]]: 0})
            for neighbour, weight in iter_row(matrix, node):
                other_rates = rates.background_rate + sum(
                    rate[c] for c in {*other_labels[node]} & {*other_labels[neighbour]}
                )
                if weight:
                    evidence[labels[neighbour]] += weight * math.log1p(
                        rate[labels[neighbour]] / other_rates
                    )
            for label, label_evidence in evidence.items():
                degree_product = weighted_degree[node] * (
                    community_volume[label] - weighted_degree[node] * (label == own_label)
                )
                log_prior = (
                    gibbs_state.log_prior[label]
                    if label_evidence or label == own_label
                    else gibbs_state.nonadjacent_log_prior
                )
                scores[label] = (
                    gibbs_state.nats_per_weight * label_evidence
                    - gibbs_state.penalty * rate[label] * degree_product
                    + log_prior
                )
            noisy_scores = [
                (score + gibbs_state.noise_quantiles[bits >> 54], bits % 2**32)
                for score, bits in zip(
                    scores.values(), hash_pairs(rng_key, node, [*scores]), strict=True
                )
            ]
            choices[node] = max(zip(noisy_scores, scores, strict=True))[1]
            if (
                scores.pop(own_label) - max(scores.values(), default=-math.inf)
                > gibbs_state.deactivation_margin
            ):
                gibbs_state.active[node] = 0
        apply_choices(choices, labels, weighted_degree, community_volume)
