"""Conversion of the four NetworkX graph classes."""

from collections.abc import Iterable, Iterator
from itertools import chain, compress
from operator import methodcaller
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpu_hicode.inputs.adapters.attributes import extract_edge_columns
from gpu_hicode.inputs.ids import as_id_array
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.table import EdgeTable


def get_node_ids(graph: Any) -> np.ndarray:
    """Return the nodes in the iteration order of `graph`."""
    return as_id_array(list(graph))


def to_table(graph: Any, options: ReadOptions) -> EdgeTable | None:
    """Convert `graph`. An edge without the weight attribute has weight 1, as in NetworkX."""
    if not isinstance(graph, nx.Graph):
        return None
    nodes = get_node_ids(graph)
    source, target, data = _extract_edges(graph, nodes)
    columns, read_metadata = extract_edge_columns(data, options)
    read_metadata["ignored"] += [f"graph.{name}" for name in graph.graph]
    node_records = [record for _, record in graph.nodes(data=True)]
    attributes = pd.DataFrame(node_records if any(node_records) else None)
    return EdgeTable(
        source=source,
        target=target,
        **columns,
        nodes=nodes,
        is_indexed=True,
        attributes=None if attributes.empty else attributes,
        reading={"format": "NetworkX graph", **read_metadata},
    )


def _extract_edges(graph: Any, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[Any]]:
    """Return the endpoint indices and attributes of each edge; 10x faster than `graph.edges`."""
    adjacency = dict(graph.adjacency())
    degrees = np.fromiter(map(len, adjacency.values()), np.int64)
    indices = _look_up_nodes(nodes, chain(adjacency, *adjacency.values()))
    source, target = indices[: len(adjacency)].repeat(degrees), indices[len(adjacency) :]
    # An undirected graph lists each edge under both of its endpoints.
    keep_mask = (source <= target) | graph.is_directed()
    source, target = source[keep_mask], target[keep_mask]
    data = list(compress(_iter_nested_values(adjacency.values()), keep_mask.tolist()))
    if not graph.is_multigraph():
        return source, target, data
    multiplicities = np.fromiter(map(len, data), np.int64)
    return (
        source.repeat(multiplicities),
        target.repeat(multiplicities),
        list(_iter_nested_values(data)),
    )


def _look_up_nodes(nodes: np.ndarray, keys: Iterator[Any]) -> np.ndarray:
    """Return the index of each key in `nodes`.

    A dict lookup has several cache misses, so integers and ASCII strings are copied to an array.
    """
    if nodes.dtype == np.int64:
        column = pa.array(np.fromiter(keys, np.int64))
    elif all(type(node) is str and node.isascii() for node in nodes):
        column = pa.array(list(keys), pa.large_string())
    else:
        get_index = {node: index for index, node in enumerate(nodes)}.__getitem__
        return np.fromiter(map(get_index, keys), np.int32)
    return np.asarray(pc.index_in(column, pa.array(nodes, column.type)))


def _iter_nested_values(mappings: Iterable[Any]) -> Iterator[Any]:
    return chain.from_iterable(map(methodcaller("values"), mappings))
