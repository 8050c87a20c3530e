"""The kernel protocol: every operation that an algorithm needs beyond plain array functions.

`cpu_fallback` and `gpu_hicode.backends.cuda` both implement it, with identical results except for
the last bits of the probabilities of `compute_posteriors`. Three rules make that possible:

- Weights are integers whose total is below 2**53, so their float64 sums are exact in any order.
- Random numbers are hashes of `rng_key` and a node or pair.
- Ties are broken by a hash or by label, never by the storage order of the neighbours.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from gpu_hicode.backends.arrays import Array

# A multi-view belief is one int32 per node: label * 256 + certainty. The node has probability
# certainty / 255 on that label and the remainder is uniform, which is exact for two communities.
LABEL_SHIFT = 8
MAX_CERTAINTY = 255
# Fixed-point scales of a log-ratio and of a degree.
LOG_RATIO_SCALE = 4096
DEGREE_SCALE = 16
# The number of columns in a block of vectors.
BLOCK_WIDTH = 8


class CSRGraph(NamedTuple):
    """A symmetric CSR matrix without a diagonal. An entry of weight 0 is a removed edge."""

    indptr: Array  # int64, shape (n_nodes + 1,)
    indices: Array  # int32, in any order within a row
    weights: Array  # integer-valued float32

    @property
    def n_nodes(self) -> int:
        return len(self.indptr) - 1

    def with_weights(self, weights: Array) -> "CSRGraph":
        """Return a graph with the same edges and these weights."""
        return CSRGraph(self.indptr, self.indices, weights)


def quantize_weights(xp: Any, weights: Array | None, n_edges: int) -> Array:
    """Scale weights to positive integer-valued float32, as large as exact sums allow."""
    max_weight = 2.0 ** (51 - (2 * n_edges).bit_length())
    if weights is None or n_edges == 0:
        return xp.full(n_edges, max_weight, dtype=np.float32)
    return xp.maximum(xp.ceil((weights / weights.max() * max_weight).astype(np.float32)), 1)


class LocalMoveState(NamedTuple):
    """The arrays that a sweep of local moves reads and updates in place."""

    labels: Array  # int32 per node
    weighted_degree: Array  # integer-valued float64 per node
    community_volume: Array  # float64 per community: the sum of its members' weighted degrees
    score_margin: Array  # integer-valued float64 per node: a lower bound on its community's lead


class LayerRates(NamedTuple):
    """The layer model: a pair's rate is `background_rate` plus those of its shared communities."""

    labels: Array  # int32, shape (n_nodes, n_layers); no two layers use the same label
    community_rates: Array  # float64 per community; the kernels round them to float32
    background_rate: float


class GibbsSweepState(NamedTuple):
    """The other inputs of a Gibbs sweep, which updates `community_volume` and `active`."""

    weighted_degree: Array  # integer-valued float64 per node: the model's degree correction
    community_volume: Array  # float64 per community: the sum of its members' weighted degrees
    active: Array  # uint8 per node: whether the sweep visits it
    log_prior: Array  # float64 per community, in nats
    noise_quantiles: Array  # 1,024 ascending float64 quantiles of the noise added to each score
    nats_per_weight: float
    penalty: float  # converts rate * weighted degree * volume to nats
    nonadjacent_log_prior: float  # in nats
    deactivation_margin: float  # in nats


class PatternCSR(NamedTuple):
    """The union of the views as symmetric CSR with sorted rows: the sparse adjacency tensor."""

    indptr: Array  # int64, shape (n_nodes + 1,)
    indices: Array  # int32
    patterns: Array  # int32 per entry: the index of the pair's pattern


class MeanFieldParameters(NamedTuple):
    """The terms of a node's multi-view score for K communities. Row K is a typical community."""

    log_ratios: Array  # int32 per pattern: log(p / q) * LOG_RATIO_SCALE
    dispersions: Array  # float64 per group of views
    log_priors: Array  # float64, shape (K + 1,)
    degree_penalties: Array  # float64, shape (K + 1, n_groups)
    self_corrections: Array  # float64, shape (K + 1, n_groups)


class Kernels(Protocol):
    """The kernels of one device.

    Labels are non-negative int32, `rng_key` is below 2**63, and arrays are contiguous. In the
    multi-view kernels, `degrees` is int32 of shape (n_nodes, n_groups), multiplied by
    DEGREE_SCALE, and -1 where a group of views does not observe the node.
    """

    def build_csr(
        self, n_nodes: int, source: Array, target: Array, values: Array
    ) -> tuple[Array, Array, Array]:
        """Return CSR indptr, indices and data that store each sorted pair in both directions.

        The rows are sorted. `values` has any 4-byte dtype, which the result keeps.
        """

    def sum_node_weights(self, graph: CSRGraph, labels: Array) -> tuple[Array, Array]:
        """Return each node's weight into its own community and its weighted degree, as float64."""

    def sum_weights_by_label(self, graph: CSRGraph, labels: Array, n_labels: int) -> Array:
        """Return each node's weight into each community, as float64 (n_nodes, n_labels)."""

    def count_common_neighbours(self, graph: CSRGraph, max_probes: int) -> Array:
        """Return the number of common neighbours of each entry's two nodes, as float32.

        Requires sorted rows, and ignores the weights. The shorter of the two rows (on a tie, that
        of the lower node) is probed at a stride of ceil(length / max_probes), and the count is
        scaled to its full length and rounded down.
        """

    def move_nodes(
        self,
        graph: CSRGraph,
        state: LocalMoveState,
        penalty: float,
        rng_key: int,
        run_mask: int = 0,
    ) -> float:
        """Run one sweep of Louvain's local moves, and return the sum of the predicted gains.

        Each node i with `score_margin <= 0` is assigned to one of 8 batches by the hash of
        `i & ~run_mask`. The nodes of a batch choose with the labels held fixed, then move. Node i
        scores community c as (weight from i into c) - penalty * weighted_degree_i * (volume of c
        without i). It may move to a community that scores above 0, or else to its singleton label
        `len(community_volume) - n_nodes + i`, if that is unused. A tie goes to the highest label
        after XOR with the upper 32 bits of the hash of i. Gains are rounded up to integers.

        A moved node gets margin 0, since two nodes may have exchanged communities. Any other
        visited node gets its community's lead over 0 and over the other scores, rounded up, and
        at least 1. After the sweep, each moved node subtracts twice the edge weight from the
        margin of its neighbours in other communities. If the moved nodes hold over a sixth of the
        entries, all margins are reset to 0 instead.
        """

    def aggregate_graph(
        self, graph: CSRGraph, labels: Array, n_communities: int
    ) -> tuple[Array, Array, Array]:
        """Return the CSR arrays of the graph of communities, without zeros or a diagonal."""

    def label_connected_components(self, graph: CSRGraph, labels: Array) -> Array:
        """Label each node with the lowest node of its connected component within its community."""

    def weaken_edges(
        self, graph: CSRGraph, labels: Array, retention: Array, rng_key: int | None, out: Array
    ) -> None:
        """Write weights to `out`, which may be `graph.weights`, with each community weakened.

        An edge inside community c is multiplied by the float64 `retention[c]` and rounded down
        or, if `rng_key` is not None, kept with that probability by one draw per unordered pair.
        """

    def accumulate_responsibilities(self, graph: CSRGraph, rates: LayerRates) -> Array:
        """Run the E-step: divide each edge's weight among the layers in proportion to their rates.

        Requires sorted rows. Returns integer-valued float64 of shape (n_nodes, n_layers + 1): for
        each node, over its edges to higher nodes, the sum of each layer's responsibilities, and in
        the last column the sum of weight * log(the edge's rate). Every term is rounded towards
        zero, the last to a multiple of 32, which keeps its sums exact.
        """

    def sample_layer(
        self,
        graph: CSRGraph,
        rates: LayerRates,
        layer: int,
        state: GibbsSweepState,
        rng_key: int,
        run_mask: int = 0,
    ) -> None:
        """Run one Gibbs sweep, which resamples column `layer` of `rates.labels`.

        The batches are those of `move_nodes`.
        Node i scores its own community, the adjacent ones, and that of a node drawn by hash:
        nats_per_weight * (sum over neighbours in c of weight * log(1 + rate_c / the edge's other
        rates)) - penalty * rate_c * weighted_degree_i * (volume of c without i) + log_prior_c
        + noise. A community other than its own to which the node has no weight represents all
        such communities, and takes `nonadjacent_log_prior`. `active` is cleared for a node whose
        own community leads by more than `deactivation_margin`.
        """

    def compute_posteriors(
        self, graph: PatternCSR, degrees: Array, beliefs: Array, parameters: MeanFieldParameters
    ) -> tuple[Array, Array]:
        """Return each node's most probable community (int32) and its probability (float32).

        With factor_g = 1 + dispersion_g * degree_g, or 0 if unobserved, community r scores
        sum(log_ratio * certainty over neighbours labelled r) + log_prior_r
        - sum_g factor_g * degree_penalty_rg. The node's own community also gets
        certainty * sum_g factor_g^2 * self_correction_rg, and wins ties; other ties go to the
        lower label. If K exceeds both 32 and the row length, only the own community and those with
        a non-zero sum of log-ratios are candidates, and the others are scored as typical.
        """

    def accumulate_sufficient_statistics(
        self, graph: PatternCSR, degrees: Array, beliefs: Array, n_patterns: int, n_communities: int
    ) -> tuple[Array, Array]:
        """Return the int64 sufficient statistics of the multi-view model.

        For each pattern, over its pairs: certainty_i * certainty_j * (K - 1 if the labels agree,
        else -1). For each community, shape (K, 3 * n_groups + 1), over its members: certainty
        times 1, degree and degree^2 // DEGREE_SCALE for each group that observes the node, and in
        the last column the certainty itself.
        """

    def apply_two_hop_operator(
        self, graph: PatternCSR, classes: Array, coupling: Array, damping: Array, vectors: Array
    ) -> Array:
        """Apply the two-hop operator to integer-valued float64 of shape (n_nodes, BLOCK_WIDTH).

        Row i of the product sums rint(damping_j * coupling[c_ij, c_jk]) * vectors[k] over the
        paths i - j - k with k != i, where c_ij is `classes` (int32) of that pair's pattern.
        """
