"""Ordering of a table's nodes and views, and conversion of its columns to indices."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.core.limits import check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.ids import (
    as_id_array,
    check_unique,
    concatenate_ids,
    factorize_ids,
    get_indexer,
)
from gpu_hicode.inputs.inference.names import has_bipartite_column_names
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_count, format_option, format_value, format_values


def format_column_name(table: EdgeTable, role: str) -> str:
    """Return the name that error messages use for the column with this `role`."""
    name = table.reading.get("columns", {}).get(role)
    return f"the {role} column" if name is None else f"column {format_value(name)}"


def index_nodes(table: EdgeTable, nodes: Any, bipartite: bool | None) -> EdgeTable:
    """Return `table` with `nodes` in their final order and int32 indices as endpoints."""
    bipartite = table.bipartite if bipartite is None else bipartite
    if bipartite and table.sides is None:
        table = _index_bipartite(table)
    elif table.is_indexed:
        table = _validate_endpoints(table)
    else:
        table = _index_unipartite(table, check_node_types=bipartite is None)
    return table if nodes is None else _apply_nodes_option(table, nodes)


def index_views(table: EdgeTable) -> EdgeTable:
    """Return `table` with `views` set and int32 indices as its view column."""
    if table.view is None:
        return replace(table, views=None, covered=())
    view, views = table.view, table.views
    if views is None:
        roles = ["view"] if table.target_view is None else ["view", "target_view"]
        names, indices = factorize_ids(
            [getattr(table, role) for role in roles],
            [format_column_name(table, role) for role in roles],
        )
        view = indices[0]
        if table.target_view is not None:
            # A row that joins a node to itself in another view is dropped as a self-loop.
            is_interlayer = (view != indices[1]) & (table.source != table.target)
            check_no_interlayer_edges(int(is_interlayer.sum()))
        check_size(n_views=len(names))
        views = tuple(str(name) for name in names)
    view = get_array_module(table.source).asarray(view)
    return replace(table, view=_validate_indices(view, len(views), "view"), views=views)


def check_no_interlayer_edges(n_interlayer_edges: int) -> None:
    """Raise if edges join different nodes in different layers."""
    if n_interlayer_edges:
        raise InputError(
            f"it has {format_count(n_interlayer_edges, 'edge')} between different nodes in "
            "different layers, which no view can hold; remove those, or merge all layers with "
            f"{format_option(view='none')}"
        )


def _validate_indices(column: Array, count: int, noun: str) -> Array:
    column = get_array_module(column).asarray(column)
    if len(column) and (column.dtype.kind not in "iu" or column.min() < 0 or column.max() >= count):
        raise InputError(
            f"an edge refers to a {noun} that is not among the {count:,} declared; "
            f"use integer {noun} indices within that count"
        )
    return get_array_module(column).ascontiguousarray(column, dtype=np.int32)


def _validate_endpoints(table: EdgeTable) -> EdgeTable:
    assert table.nodes is not None
    source, target = (
        _validate_indices(column, len(table.nodes), "node")
        for column in (table.source, table.target)
    )
    return replace(table, source=source, target=target)


def _index_unipartite(table: EdgeTable, *, check_node_types: bool) -> EdgeTable:
    names = [format_column_name(table, role) for role in ("source", "target")]
    ids, (source, target) = factorize_ids([table.source, table.target], names)
    indexed = replace(table, source=source, target=target, nodes=ids, is_indexed=True)
    if table.nodes is not None:
        edges_only = replace(indexed, attributes=None, covered=())
        indexed = _reorder_nodes(
            edges_only, check_unique(table.nodes), table.attributes, require_all=False
        )
        return replace(indexed, covered=table.covered)
    if check_node_types:
        check_unambiguous_node_types(indexed)
    return indexed


def check_unambiguous_node_types(table: EdgeTable) -> None:
    """Raise if the endpoint columns of an indexed table share ids but name two node types."""
    assert table.nodes is not None
    columns = table.reading.get("columns", {})
    source_label, target_label = columns.get("source"), columns.get("target")
    if not has_bipartite_column_names(
        source_label, target_label, has_integer_ids=table.nodes.dtype.kind in "iu"
    ):
        return
    is_source = get_array_module(table.source).zeros(len(table.nodes), dtype=bool)
    is_source[table.source] = True
    if len(shared_nodes := table.target[is_source[table.target]]):
        raise InputError(
            f"columns {format_value(source_label)} and {format_value(target_label)} name different "
            "node types but share ids, such as "
            f"{format_value(table.nodes[int(shared_nodes.min())])}; give "
            f"{format_option(bipartite=True)} if those are two nodes, or "
            f"{format_option(bipartite=False)} if they are one"
        )


def _index_bipartite(table: EdgeTable) -> EdgeTable:
    columns = table.reading.get("columns", {})
    ids, endpoints, sides = [], [], []
    for role in ("source", "target"):
        side_ids, (indices,) = factorize_ids(
            [getattr(table, role)], [format_column_name(table, role)]
        )
        ids.append(
            table.nodes[side_ids] if table.is_indexed and table.nodes is not None else side_ids
        )
        endpoints.append(indices)
        sides.append(columns[role] if isinstance(columns.get(role), str) else role)
    return replace(
        table,
        source=endpoints[0],
        target=endpoints[1] + len(ids[0]),
        nodes=concatenate_ids(*ids),
        sides=np.repeat(as_id_array(sides), [len(side_ids) for side_ids in ids]),
        is_indexed=True,
        attributes=None,
        covered=(),
    )


def _apply_nodes_option(table: EdgeTable, nodes: Any) -> EdgeTable:
    """Apply the `nodes` option: a count, the ids in order, or a node table."""
    from gpu_hicode.inputs.nodes_option import parse_nodes_option

    assert table.nodes is not None
    ids, attributes = parse_nodes_option(nodes, None if table.has_default_ids else table.nodes)
    if table.sides is not None:
        raise InputError(
            "nodes (--nodes) cannot specify the side of an id in a bipartite graph; omit it, or "
            "give the two sides different ids and read the graph as unipartite"
        )
    if not table.has_default_ids:
        return _reorder_nodes(table, check_unique(ids), attributes, require_all=attributes is None)
    if len(ids) != len(table.nodes):
        raise InputError(
            f"nodes names {format_count(len(ids), 'node')} but the matrix has "
            f"{format_count(len(table.nodes), 'row')}; give one id for each row"
        )
    return replace(table, nodes=check_unique(ids), attributes=attributes, has_default_ids=False)


def _reorder_nodes(
    table: EdgeTable, ids: np.ndarray, attributes: Any, *, require_all: bool
) -> EdgeTable:
    """Reorder the nodes as in `ids`. Unlisted nodes come last, or raise if `require_all`."""
    assert table.nodes is not None
    new_indices = get_indexer(table.nodes, ids)
    unlisted = table.nodes[new_indices < 0]
    read_metadata = dict(table.reading)
    if len(unlisted):
        if require_all or (len(ids) and len(unlisted) == len(table.nodes)):
            raise InputError(
                f"the list of nodes lacks {format_count(len(unlisted), 'id')} that the edges use, "
                f"such as {format_values(unlisted, 3)} (it has {format_values(ids[:3])}); use the "
                "same ids in both, or give node_column (--node-column) a node table's id column"
            )
        new_indices[new_indices < 0] = len(ids) + np.arange(len(unlisted))
        ids = concatenate_ids(ids, unlisted)
        read_metadata["unlisted_nodes"] = len(unlisted)
    if table.attributes is not None:
        existing = table.attributes.set_axis(new_indices).reindex(range(len(ids)))
        attributes = (
            existing if attributes is None else existing.assign(**attributes.rename(columns=str))
        )
    elif attributes is not None:
        attributes = attributes.reindex(range(len(ids)))
    device_indices = get_array_module(table.source).asarray(new_indices)
    return replace(
        table,
        source=device_indices[table.source],
        target=device_indices[table.target],
        nodes=ids,
        covered=tuple(
            None if existing is None else new_indices[existing] for existing in table.covered
        ),
        attributes=attributes,
        reading=read_metadata,
    )
