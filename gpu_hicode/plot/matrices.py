"""Heatmaps of the adjacency matrix sorted by community, binned on the graph's device."""

import math

import numpy as np

from gpu_hicode.algorithms.community.weakening import weaken_layers
from gpu_hicode.backends.arrays import Array, bincount, to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.graph import COOEdges, Graph
from gpu_hicode.core.partitions import fill_missing_labels, relabel_by_size
from gpu_hicode.plot.charts import Heatmap, get_color
from gpu_hicode.results.base import Result
from gpu_hicode.results.display import get_layer_names, get_nonsingleton_sizes, resolve_backend
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.utils.formatting import format_count, format_percent, truncate_text

# With many more communities than this, the diagonal blocks are too small to see.
DEFAULT_TOP = 30

_MIN_BINS, _MAX_BINS = 100, 200
# Omitted nodes are distributed over this many extra bins, to balance the load between threads.
_N_OVERFLOW_BINS = 256


class AdjacencyHeatmapBuilder:
    """Heatmaps of a graph, restricted to and sorted by the `top` communities of one layer."""

    def __init__(
        self, result: Result, graph: Graph, layer_index: int, top: int | None = DEFAULT_TOP
    ) -> None:
        self.result, self.graph, self.layer_index = result, graph, layer_index
        self.backend = resolve_backend(result)
        self.layers = [self.backend.to_device(row.copy()) for row in np.atleast_2d(result.labels)]
        # After `predict`, the communities are no longer numbered by size.
        if "predicted_nodes" in result.options:
            self.layers[layer_index] = relabel_by_size(self.layers[layer_index])
        sizes = get_nonsingleton_sizes(to_host(self.layers[layer_index]))
        n_visible = int(sizes[:top].sum()) or graph.n_nodes
        self.x_label = f"{format_count(n_visible, 'node')} by community"
        if len(sizes[:top]) < len(sizes):
            communities = format_count(len(sizes), "community", "communities")
            percentage = format_percent(n_visible / graph.n_nodes)
            self.x_label = f"largest {top} of {communities} ({percentage} of nodes)"
        # Aim for one edge per cell on average; finer bins would show only noise.
        target_bins = math.sqrt(2 * graph.n_edges) * n_visible / graph.n_nodes
        self.n_bins = min(n_visible, int(np.clip(target_bins, _MIN_BINS, _MAX_BINS)))
        self.bins = self._assign_bins(len(sizes[:top]) or graph.n_nodes)
        bin_centres = (np.arange(self.n_bins) + 0.5) * n_visible / self.n_bins
        bin_communities = np.searchsorted(np.cumsum(sizes), bin_centres)
        self.intra_mask = bin_communities[:, None] == bin_communities

    def _assign_bins(self, n_communities: int) -> Array:
        """Return each node's bin, sorting by community and then by the strongest other layer."""
        xp, labels = self.backend.xp, self.layers[self.layer_index]
        secondary_labels = self.layers[1 if self.layer_index == 0 and len(self.layers) > 1 else 0]
        visible = xp.flatnonzero(labels < n_communities)
        order = visible[xp.lexsort(xp.stack([secondary_labels[visible], labels[visible]]))]
        bins = xp.arange(len(labels), dtype=np.int32) % _N_OVERFLOW_BINS + self.n_bins
        bins[order] = (xp.arange(len(order)) * self.n_bins // len(order)).astype(np.int32)
        return bins

    def build_original(self) -> Heatmap:
        """Return the heatmap of the unmodified graph."""
        name = get_layer_names(self.result)[self.layer_index]
        return self._build_heatmap(f"{name}, original graph", self.graph.to_csr(self.backend))

    def build_weakened(self, result: LayersResult) -> Heatmap:
        """Return the heatmap of the graph with the other layers weakened."""
        adjacency = self.graph.to_csr(self.backend)
        reduced = weaken_other_layers(self.backend, adjacency, result, self.layer_index)
        return self._build_heatmap(f"Layer {self.layer_index + 1}, others weakened", reduced)

    def build_view(self, view_index: int, name: str) -> Heatmap:
        """Return the heatmap of one view, with `name` as its title."""
        source, target, weight, view = self.graph.pairs.to_device(self.backend)
        rows = slice(None) if view is None else self.backend.xp.flatnonzero(view == view_index)
        edges = COOEdges(source[rows], target[rows], None if weight is None else weight[rows])
        adjacency = Graph(self.graph.nodes, edges).to_csr(self.backend)
        return self._build_heatmap(truncate_text(name), adjacency)

    def _build_heatmap(self, title: str, adjacency: CSRGraph) -> Heatmap:
        values = _compute_binned_density(self.backend, adjacency, self.bins, self.n_bins)
        return Heatmap(
            title=title,
            values=values,
            max_value=_compute_color_limit(values, self.intra_mask),
            colorbar_label="edge density / mean",
            color=get_color(self.layer_index),
            x_label=self.x_label,
        )


def weaken_other_layers(
    backend: Backend, graph: CSRGraph, result: LayersResult, layer_index: int
) -> CSRGraph:
    """Return `graph` with the known partitions and every layer but `layer_index` weakened."""
    other_layers = np.concatenate([result.known, np.delete(result.labels, layer_index, axis=0)])
    layers = fill_missing_labels(backend.to_device(other_layers))
    rng_key = derive_key(result.seed, "plot")
    return weaken_layers(backend, graph, layers, result.options["weaken"], rng_key)


def _compute_color_limit(values: np.ndarray, intra_mask: np.ndarray) -> float:
    """Return the upper limit of the colour scale: a quantile, as one hub dominates the maximum.

    The cells in `intra_mask` get their own quantile, since they are a small minority in a large
    graph.
    """
    groups = [cells[cells > 0] for cells in (values, values[intra_mask])]
    return float(max((np.quantile(cells, 0.9) for cells in groups if len(cells)), default=1))


def _compute_binned_density(
    backend: Backend, graph: CSRGraph, bins: Array, n_bins: int
) -> np.ndarray:
    """Return the weight per node pair between the first `n_bins` bins, over the graph's mean."""
    n_total_bins = n_bins + _N_OVERFLOW_BINS
    total_weight = float(graph.weights.sum(dtype=np.float64))
    graph = _drop_invisible_edges(backend, graph, bins < n_bins)
    aggregated = backend.kernels.aggregate_graph(graph, bins, n_total_bins)
    indptr, indices, weights = map(to_host, aggregated)
    intra_weights, _ = backend.kernels.sum_node_weights(graph, bins)
    weight_sums = np.diag(to_host(bincount(bins, intra_weights, n_total_bins)))
    weight_sums[np.repeat(np.arange(n_total_bins), np.diff(indptr)), indices] = weights
    bin_sizes = np.bincount(to_host(bins))[:n_bins]
    pair_counts = np.outer(bin_sizes, bin_sizes) - np.diag(bin_sizes)
    mean_density = total_weight / max(graph.n_nodes * (graph.n_nodes - 1), 1)
    return weight_sums[:n_bins, :n_bins] / np.maximum(pair_counts, 1) / (mean_density or 1.0)


def _drop_invisible_edges(backend: Backend, graph: CSRGraph, visible_mask: Array) -> CSRGraph:
    """Keep only the edges within `visible_mask`, if they are few enough for that to save time."""
    xp = backend.xp
    rows = xp.flatnonzero(visible_mask)
    row_ends = xp.cumsum(graph.indptr[rows + 1] - graph.indptr[rows])
    if not 0 < int(row_ends[-1]) < len(graph.weights) / 8:
        return graph
    output_indices = xp.arange(int(row_ends[-1]))
    row_indices = xp.searchsorted(row_ends, output_indices, side="right")
    entries = output_indices + (graph.indptr[rows + 1] - row_ends)[row_indices]
    entries = entries[visible_mask[graph.indices[entries]]]
    indptr = xp.searchsorted(entries, graph.indptr).astype(np.int64)
    return CSRGraph(indptr, graph.indices[entries], graph.weights[entries])
