"""Combination of several graphs into the views of one graph, aligned by node id."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import get_array_module
from gpu_hicode.core.graph import COOEdges, Graph
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.ids import as_id_array, factorize_ids
from gpu_hicode.inputs.table import EdgeTable, EmptyInputError
from gpu_hicode.utils.formatting import format_values


def convert_graph(graph: Graph) -> EdgeTable:
    """Return the edges of `graph` as a table, to rebuild it with other options."""
    return EdgeTable(
        **graph.pairs._asdict(),
        nodes=graph.nodes,
        views=graph.views or None,
        is_indexed=True,
        covered=graph.covered,
        sides=graph.sides,
        attributes=graph.attributes,
        reading=graph.reading,
    )


def combine_views(graphs: Mapping[str, Graph | None]) -> EdgeTable:
    """Combine `graphs` into one table. Existing views are kept; None is an empty view."""
    non_empty = [graph for graph in graphs.values() if graph is not None]
    if not non_empty:
        raise EmptyInputError("every view is empty; check that they are the intended inputs")
    nodes, sides, index_maps = _align_nodes(non_empty)
    views: list[str] = []
    covered: list[np.ndarray | None] = []
    view_offsets, remaining_maps = [], iter(index_maps)
    for name, graph in graphs.items():
        if graph is not None:
            view_offsets.append(len(views))
        is_multiview = graph is not None and graph.n_views > 1
        views += [f"{name}/{view}" for view in graph.views] if graph and is_multiview else [name]
        covered += [None] if graph is None else _map_covered_nodes(graph, next(remaining_maps))
    return EdgeTable(
        **_concatenate_edges(non_empty, index_maps, view_offsets)._asdict(),
        views=tuple(views),
        nodes=nodes,
        is_indexed=True,
        has_default_ids=all(graph.reading.get("format") == "matrix" for graph in non_empty),
        covered=tuple(covered),
        sides=sides,
        attributes=_merge_attributes(non_empty, index_maps, len(nodes)),
        reading={"format": "views", "parts": [dict(graph.reading) for graph in non_empty]},
    )


def _concatenate_edges(
    graphs: list[Graph], index_maps: list[np.ndarray], view_offsets: list[int]
) -> COOEdges:
    """Concatenate all edges, on a GPU if any graph is on one. A missing weight becomes 1."""
    array_modules = (get_array_module(graph.pairs.source) for graph in graphs)
    xp = next((module for module in array_modules if module is not np), np)
    weighted = any(graph.weighted for graph in graphs)
    rows = []
    for graph, index_map, view_offset in zip(graphs, index_maps, view_offsets, strict=True):
        source, target, weight, view = (c if c is None else xp.asarray(c) for c in graph.pairs)
        weight = xp.ones(len(graph.pairs.source)) if weight is None and weighted else weight
        view = xp.zeros(len(graph.pairs.source), dtype=np.int32) if view is None else view
        device_map = xp.asarray(index_map)
        rows.append((device_map[source], device_map[target], weight, view + view_offset))
    return COOEdges(*(c[0] if c[0] is None else xp.concatenate(c) for c in zip(*rows, strict=True)))


def _map_covered_nodes(graph: Graph, index_map: np.ndarray) -> list[np.ndarray | None]:
    """Return each view's declared nodes as indices into the combined nodes, or None."""
    default_indices = index_map if graph.reading.get("lists_nodes") else None
    return [
        default_indices if indices is None else index_map[indices]
        for indices in graph.covered or [None] * graph.n_views
    ]


def _align_nodes(graphs: list[Graph]) -> tuple[np.ndarray, np.ndarray | None, list[np.ndarray]]:
    """Return the union of the nodes, their sides, and each graph's indices into the union."""
    is_bipartite = [graph.sides is not None for graph in graphs]
    if any(is_bipartite) != all(is_bipartite):
        raise InputError("some views are bipartite and some are not; read them with equal options")
    keys = [_build_bipartite_keys(graph) if any(is_bipartite) else graph.nodes for graph in graphs]
    nodes, index_maps = factorize_ids(keys, ["a view's nodes"] * len(keys))
    if len(nodes) == sum(map(len, keys)) and len({graph_keys.dtype for graph_keys in keys}) > 1:
        examples = format_values(graph.nodes[0] for graph in graphs)
        raise InputError(
            f"no two views share a node (their first ids are {examples}); use the same ids"
        )
    if len(keys[0]) == len(nodes):  # The first view has every node, so its order is kept.
        order = np.argsort(index_maps[0]).astype(np.int32)
        return graphs[0].nodes, graphs[0].sides, [order[index_map] for index_map in index_maps]
    if not any(is_bipartite):
        return nodes, None, index_maps
    return (
        as_id_array([key[1] for key in nodes]),
        as_id_array([key[2] for key in nodes]),
        index_maps,
    )


def _build_bipartite_keys(graph: Graph) -> np.ndarray:
    assert graph.sides is not None
    pairs = zip(graph.sides.tolist(), graph.nodes.tolist(), strict=True)
    return as_id_array([(side != graph.sides[0], node, side) for side, node in pairs])


def _merge_attributes(graphs: list[Graph], index_maps: list[np.ndarray], n_nodes: int) -> Any:
    """Merge the graphs' node attributes; the first non-missing value takes precedence."""
    merged = None
    for graph, index_map in zip(graphs, index_maps, strict=True):
        if graph.attributes is not None:
            attributes = graph.attributes.set_axis(index_map).reindex(range(n_nodes))
            merged = attributes if merged is None else merged.combine_first(attributes)
    return merged
