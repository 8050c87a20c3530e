"""Conversion of igraph graphs."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import igraph
import numpy as np
import pandas as pd

from gpu_hicode.inputs.adapters.attributes import check_complete_views
from gpu_hicode.inputs.ids import as_id_array
from gpu_hicode.inputs.inference.roles import build_role_metadata, select_edge_attributes
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.table import EdgeTable


def get_node_ids(graph: Any) -> np.ndarray:
    """Return the vertex names if they are complete and unique, otherwise the vertex indices."""
    names = graph.vs["name"] if "name" in graph.vs.attributes() else []
    has_unique_names = len(set(names) - {None}) == graph.vcount()
    return as_id_array(names) if has_unique_names else np.arange(graph.vcount())


def to_table(graph: Any, options: ReadOptions) -> EdgeTable | None:
    """Convert the edges and the vertex attributes of `graph`."""
    if not isinstance(graph, igraph.Graph):
        return None
    endpoints = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32, 2 * graph.ecount())
    names = graph.es.attributes()
    roles = select_edge_attributes({name: _iter_values(graph, name) for name in names}, options)
    read_metadata = build_role_metadata(names, roles)
    read_metadata["ignored"] += [f"graph.{name}" for name in graph.attributes()]
    columns = {role: graph.es[name] for role, name in roles.items()}
    # igraph stores None for an edge that lacks an attribute.
    if "weight" in columns and None in columns["weight"]:
        columns["weight"] = [1.0 if weight is None else weight for weight in columns["weight"]]
    if "view" in columns:
        check_complete_views(columns["view"], roles["view"])
    attributes = pd.DataFrame({name: graph.vs[name] for name in graph.vs.attributes()})
    return EdgeTable(
        source=endpoints[::2],
        target=endpoints[1::2],
        **columns,
        nodes=get_node_ids(graph),
        is_indexed=True,
        has_default_ids="name" not in attributes,
        attributes=None if attributes.empty else attributes,
        reading={"format": "igraph graph", **read_metadata},
    )


def _iter_values(graph: Any, name: str) -> Iterator[Any]:
    """Iterate over an edge attribute, which is copied only if the iterator is used."""
    yield from graph.es[name]
