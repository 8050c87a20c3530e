"""The part of prediction that all models share: the subgraph around the new nodes, and beliefs.

A scan of the edge list selects the edges of the new nodes, and a bounded sample of the others
from which a model estimates its rates. Every later step runs on that subgraph.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.community.louvain import run_louvain
from gpu_hicode.algorithms.parameters import MAX_PERIPHERAL_COMPONENT_SIZE
from gpu_hicode.backends.arrays import Array, bincount, get_array_module
from gpu_hicode.backends.kernels import LABEL_SHIFT, MAX_CERTAINTY, CSRGraph, quantize_weights
from gpu_hicode.backends.rng import derive_key, draw_uniform
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.graph import COOEdges
from gpu_hicode.core.partitions import relabel_by_size, relabel_consecutive

MAX_DISTANCE = 8
"""A new node more than this many edges from every old node joins no existing community."""
MAX_SAMPLED_EDGES = 100_000
"""The approximate size of the sample of edges between old nodes."""

_N_EXTRA_SWEEPS = 2


class Posterior(NamedTuple):
    """Each node's most probable community in one partition, and its probability."""

    labels: Array
    probability: Array


@dataclass(frozen=True)
class Subgraph:
    """The new nodes that old nodes reach, their neighbours, and the endpoints of sampled edges."""

    backend: Backend
    nodes: Array  # ascending indices into the whole graph
    edges: COOEdges  # with indices into `nodes`
    distance: Array  # per node: the number of edges to the nearest old node

    @property
    def is_new(self) -> Array:
        return self.distance > 0

    @property
    def n_sweeps(self) -> int:
        """The number of sweeps that reach every node and then let the beliefs converge."""
        return int(self.distance.max()) + _N_EXTRA_SWEEPS

    def select_new_rows(self, indptr: Array) -> tuple[Array, Array, Array]:
        """Return the indptr with the old nodes' rows emptied, and each kept entry and its row."""
        xp = self.backend.xp
        new_indptr = xp.zeros(len(indptr), dtype=np.int64)
        new_indptr[1:] = xp.cumsum((indptr[1:] - indptr[:-1]) * self.is_new)
        positions = xp.arange(int(new_indptr[-1]))
        rows = xp.searchsorted(new_indptr, positions, side="right") - 1
        return new_indptr, positions + (indptr - new_indptr)[rows], rows

    def encode_beliefs(self, posterior: Posterior, sweep: int) -> Array:
        """Return the beliefs that `compute_posteriors` takes. Unreached nodes have certainty 0."""
        certainty = posterior.probability * MAX_CERTAINTY * (self.distance <= sweep) + 0.5
        return posterior.labels << LABEL_SHIFT | certainty.astype(np.int32)

    def update_new_nodes(self, current: Posterior, proposed: Sequence[Array]) -> Posterior:
        """Return `proposed` for the new nodes, and `current` for the old ones."""
        xp = self.backend.xp
        pairs = zip(proposed, current, strict=True)
        return Posterior(*(xp.where(self.is_new, new, old) for new, old in pairs))


type Inference = Callable[[Subgraph, list[Posterior]], list[Posterior]]
"""A model's update of the new nodes in every partition. Labels are consecutive in the subgraph."""


def predict_partitions(
    backend: Backend,
    edges: COOEdges,
    labels: Array,
    confidence: Array,
    is_new: Array,
    is_anchor: Array,
    infer: Inference,
) -> None:
    """Fill in the new nodes of `labels` and `confidence`, of shape (n_partitions, n_nodes).

    `is_anchor` marks the old nodes whose communities a new node may join. New nodes that reach none
    form new communities, with confidence 0.
    """
    xp = backend.xp
    new_rows = xp.flatnonzero(is_new[edges.source] | is_new[edges.target])
    new_edges = edges.select_rows(new_rows)
    distance = _compute_distances(new_edges, is_new, is_anchor)
    is_reached = distance <= MAX_DISTANCE
    next_labels = labels.max(axis=1, keepdims=True) + 1
    if bool((is_reached & is_new).any()):
        is_selected = xp.zeros(len(edges.source), dtype=bool)
        is_selected[new_rows], is_selected[_sample_edge_rows(edges)] = True, True
        nodes, sample = _induce_edges(edges.select_rows(xp.flatnonzero(is_selected)), is_reached)
        _label_subgraph(
            Subgraph(backend, nodes, sample, distance[nodes]), labels, confidence, infer
        )
    if bool((is_unreached := is_new & ~is_reached).any()):
        communities = _detect_new_communities(backend, new_edges, is_unreached)
        labels[:, xp.flatnonzero(is_unreached)] = next_labels + communities


def _compute_distances(edges: COOEdges, is_new: Array, is_anchor: Array) -> Array:
    """Return the distance to an anchor through new nodes, or MAX_DISTANCE + 1 if it is larger."""
    xp = get_array_module(is_new)
    distance = xp.where(is_anchor, 0, MAX_DISTANCE + 1).astype(np.int8)
    for step in range(1, MAX_DISTANCE + 1):
        is_open = is_new & (distance > MAX_DISTANCE)
        edges = edges.select_rows(xp.flatnonzero(is_open[edges.source] | is_open[edges.target]))
        for inner, outer in (edges[:2], edges[1::-1]):
            distance[outer[(distance[inner] == step - 1) & is_open[outer]]] = step
    return distance


def _sample_edge_rows(edges: COOEdges) -> Array:
    """Return about MAX_SAMPLED_EDGES rows at most. A pair is sampled with all its views."""
    xp, n_rows = get_array_module(edges.source), len(edges.source)
    if n_rows <= MAX_SAMPLED_EDGES:
        return xp.arange(n_rows)
    if edges.view is None:
        return xp.arange(MAX_SAMPLED_EDGES) * n_rows // MAX_SAMPLED_EDGES
    pair_keys = edges.source.astype(np.int64) << 32 | edges.target
    return xp.flatnonzero(draw_uniform(0, pair_keys) < MAX_SAMPLED_EDGES / n_rows)


def _induce_edges(edges: COOEdges, node_mask: Array) -> tuple[Array, COOEdges]:
    """Return the endpoints of the edges within `node_mask`, and those edges with new indices."""
    xp = get_array_module(node_mask)
    edges = edges.select_rows(xp.flatnonzero(node_mask[edges.source] & node_mask[edges.target]))
    is_endpoint = xp.zeros(len(node_mask), dtype=bool)
    is_endpoint[edges.source], is_endpoint[edges.target] = True, True
    indices = xp.cumsum(is_endpoint, dtype=np.int32) - 1
    edges = edges._replace(source=indices[edges.source], target=indices[edges.target])
    return xp.flatnonzero(is_endpoint), edges


def _label_subgraph(subgraph: Subgraph, labels: Array, confidence: Array, infer: Inference) -> None:
    """Run `infer`, and write its labels for the new nodes with their original community ids.

    A new node is no more certain than the old members of its community, so its probability is
    multiplied by their mean confidence.
    """
    xp, nodes, is_new = subgraph.backend.xp, subgraph.nodes, subgraph.is_new
    old_nodes, new_nodes = nodes[~is_new], nodes[is_new]
    initial = []
    for row in labels:
        local_labels = xp.zeros(len(nodes), dtype=np.int32)
        local_labels[~is_new] = relabel_consecutive(row[old_nodes])[0]
        initial.append(Posterior(local_labels, (~is_new).astype(np.float32)))
    for index, (local_labels, probability) in enumerate(infer(subgraph, initial)):
        old_labels, new_labels = local_labels[~is_new], local_labels[is_new]
        community_ids = xp.zeros(int(old_labels.max()) + 1, dtype=np.int32)
        community_ids[old_labels] = labels[index][old_nodes]
        mean_confidence = bincount(old_labels, confidence[index][old_nodes]) / bincount(old_labels)
        labels[index][new_nodes] = community_ids[new_labels]
        confidence[index][new_nodes] = probability[is_new] * mean_confidence[new_labels]


def _detect_new_communities(backend: Backend, edges: COOEdges, node_mask: Array) -> Array:
    """Label the nodes in `node_mask` by component, and split large components with Louvain."""
    xp, n_nodes = backend.xp, int(node_mask.sum())
    edges = edges.select_rows(xp.flatnonzero(node_mask[edges.source] & node_mask[edges.target]))
    source, target, weight, _ = edges.sum_views()
    if len(source) == 0:
        return xp.arange(n_nodes, dtype=np.int32)
    indices = xp.cumsum(node_mask, dtype=np.int32) - 1
    weights = quantize_weights(xp, weight, len(source))
    graph = CSRGraph(*backend.kernels.build_csr(n_nodes, indices[source], indices[target], weights))
    components = backend.kernels.label_connected_components(graph, xp.zeros(n_nodes, np.int32))
    is_large = bincount(components)[components] > MAX_PERIPHERAL_COMPONENT_SIZE
    if not bool(is_large.any()):
        return relabel_by_size(components)
    parts = run_louvain(backend, graph, derive_key(0, "predict"))
    return relabel_by_size(xp.where(is_large, parts + n_nodes, components))
