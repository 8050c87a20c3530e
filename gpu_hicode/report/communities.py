"""The tables of communities in the report: one for each level of each layer."""

from typing import Any, NamedTuple

import numpy as np

from gpu_hicode.backends.arrays import to_host
from gpu_hicode.explain import Explanation
from gpu_hicode.explain.annotations import NodeAnnotations
from gpu_hicode.explain.api import explain_labels
from gpu_hicode.results.base import Result
from gpu_hicode.results.display import resolve_backend

# For the returned labels of all layers together, and again for all other levels.
_MAX_ROWS = 900
_MAX_LINKS = 3
# Above this number of edges times layers, the report computes no hierarchy. It lists one that
# the result already holds without enrichment, central members and links.
_MAX_EDGES_FOR_LEVELS = 2_000_000


class CommunityTable(NamedTuple):
    """The largest of the `n_communities` communities of one level, with two nodes or more.

    A row of `Explanation.list_largest_communities` gains "members", the node indices from the most
    central, and "links", pairs of a community and its fraction of the outgoing weight.
    """

    level: int
    is_default: bool
    rows: list[dict[str, Any]]
    n_communities: int
    sentences: list[str]


def build_tables(result: Result, explanation: Explanation) -> list[list[CommunityTable]]:
    """Return the tables of each layer from coarse to fine; one if it has no hierarchy."""
    layers = np.atleast_2d(result.labels)
    is_small = result.n_edges * len(layers) <= _MAX_EDGES_FOR_LEVELS
    graph = result.graph if is_small else None
    annotations = explanation.annotations if is_small else NodeAnnotations({}, {})
    levels_by_layer = [
        _list_levels(result, layer, graph is not None) for layer in range(1, len(layers) + 1)
    ]
    max_level_rows = _MAX_ROWS // max(sum(map(len, levels_by_layer)) - len(layers), 1)
    default_rows = explanation.list_largest_communities(_MAX_ROWS // len(layers))
    tables: list[list[CommunityTable]] = [[] for _ in layers]
    for layer, levels in enumerate(levels_by_layer, 1):
        for level, labels in enumerate(levels):
            if is_default := labels is None:
                labels, sentences = layers[layer - 1], []
                rows = [row for row in default_rows if row["layer"] == layer]
            else:
                description = explain_labels(result, graph, annotations, labels)
                rows = description.list_largest_communities(max_level_rows)
                sentences = description.format_sentences()
            _add_members_and_links(result, result.graph if is_default else graph, labels, rows)
            n_communities = int((np.bincount(labels) > 1).sum())
            tables[layer - 1].append(
                CommunityTable(level, is_default, rows, n_communities, sentences)
            )
    return tables


def _list_levels(result: Result, layer: int, may_compute: bool) -> list[Any]:
    """Return the labels of each level, with None for the level that the result returned."""
    if not may_compute and layer not in result._hierarchies:
        return [None]
    hierarchy = result.get_hierarchy(layer)
    return [
        None if is_default else hierarchy[f"level_{level}"].to_numpy()
        for level, is_default in result.summarize_hierarchy(layer)["is_default"].items()
    ]


def _add_members_and_links(
    result: Result, graph: Any, labels: np.ndarray, rows: list[dict[str, Any]]
) -> None:
    listed_nodes = np.flatnonzero(np.isin(labels, [row["community"] for row in rows]))
    sort_keys = [labels[listed_nodes]]
    if graph is not None and rows:
        backend = resolve_backend(result)
        adjacency, device_labels = graph.to_csr(backend), backend.to_device(labels.astype(np.int32))
        intra_degree, _ = backend.kernels.sum_node_weights(adjacency, device_labels)
        sort_keys.insert(0, -to_host(intra_degree)[listed_nodes])
        aggregated = backend.kernels.aggregate_graph(
            adjacency, device_labels, int(labels.max()) + 1
        )
        _add_links(rows, *map(to_host, aggregated))
    members = listed_nodes[np.lexsort(sort_keys)]
    starts = np.searchsorted(labels[members], [row["community"] for row in rows])
    for row, start in zip(rows, starts, strict=True):
        row["members"] = members[start : start + row["size"]]


def _add_links(
    rows: list[dict[str, Any]], indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray
) -> None:
    """Add each row's heaviest edges in the CSR graph of communities."""
    for row in rows:
        entries = slice(indptr[row["community"]], indptr[row["community"] + 1])
        neighbours, fractions = indices[entries], weights[entries].astype(float)
        fractions /= fractions.sum()
        order = np.lexsort([neighbours, -fractions])[:_MAX_LINKS]
        row["links"] = list(zip(neighbours[order].tolist(), fractions[order].tolist(), strict=True))
