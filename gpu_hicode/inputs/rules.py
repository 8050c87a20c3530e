"""Construction of a `Graph` from an `EdgeTable`, with the same rules for every input."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.core.graph import COOEdges, Graph
from gpu_hicode.core.limits import check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.indexing import format_column_name, index_nodes, index_views
from gpu_hicode.inputs.merging import merge_rows
from gpu_hicode.inputs.table import EdgeTable, EmptyInputError
from gpu_hicode.utils.formatting import format_count, format_option, format_value
from gpu_hicode.utils.validation import check_choice

_DUPLICATE_POLICIES = ("sum", "max")


def build_graph(
    table: EdgeTable,
    *,
    nodes: Any = None,
    duplicates: str | None = None,
    bipartite: bool | None = None,
) -> Graph:
    """Index the ids, validate the weights, drop self-loops and zero weights, and merge duplicates.

    Indexed columns on a GPU stay there. `as_graph` documents the options.
    """
    if duplicates is not None:
        check_choice("duplicates", duplicates, _DUPLICATE_POLICIES)
    n_rows = _count_rows(table)
    check_size(n_edges=n_rows)
    declares_nodes = table.nodes is not None or nodes is not None
    table = index_views(index_nodes(table, nodes, bipartite))
    assert table.nodes is not None
    n_nodes, views = len(table.nodes), table.views or ()
    check_size(n_nodes, n_views=len(views))
    if n_nodes == 0:
        raise EmptyInputError(
            "the input has no nodes and no edges; check that it is the intended input"
        )

    rows = COOEdges(table.source, table.target, _validate_weights(table), table.view)
    dropped_rows, dropped_counts = _find_dropped_rows(rows)
    pairs, rule = merge_rows(rows, dropped_rows, n_nodes, max(len(views), 1), duplicates)
    if pairs.weight is not None and (pairs.weight == 1).all():
        pairs = pairs._replace(weight=None)
    node_metadata: dict[str, Any] = {
        "sides": table.sides,
        "covered": table.covered,
        "attributes": table.attributes,
    }
    graph = Graph(table.nodes, pairs, views, **node_metadata)
    counts = {
        "rows": n_rows,
        **dropped_counts,
        "repeats": n_rows - len(dropped_rows) - len(pairs.source),
    }
    sizes: dict[str, Any] = {"nodes": n_nodes, "edges": graph.n_edges, "views": list(views)}
    sizes |= {"weighted": graph.weighted}
    read_metadata = {
        "lists_nodes": declares_nodes,
        **table.reading,
        **counts,
        "merged_by": rule,
        **sizes,
    }
    return replace(graph, reading=read_metadata)


def build_indexed_graph(
    n_nodes: int,
    source: Array,
    target: Array,
    weight: Array | None = None,
    view: Array | None = None,
    *,
    views: tuple[str, ...] | None = None,
    duplicates: str | None = None,
) -> Graph:
    """Build a graph on nodes 0 to `n_nodes` - 1 from unsorted edges, on the host or a GPU.

    `view` holds indices into `views`.
    """
    check_size(n_nodes)
    table = EdgeTable(source=source, target=target, nodes=np.arange(n_nodes), is_indexed=True)
    return build_graph(replace(table, weight=weight, view=view, views=views), duplicates=duplicates)


def _count_rows(table: EdgeTable) -> int:
    columns = (table.source, table.target, table.weight, table.view)
    lengths = [len(getattr(column, "codes", column)) for column in columns if column is not None]
    if len(set(lengths)) > 1:
        raise InputError(f"the edge columns differ in length ({lengths}); give a value per edge")
    return lengths[0]


def _validate_weights(table: EdgeTable) -> Array | None:
    """Return finite, non-negative float64 weights on the device of `table.source`, or raise."""
    if table.weight is None:
        return None
    xp, name = get_array_module(table.source), format_column_name(table, "weight")
    remedy = f"fix or remove those rows, or ignore all weights with {format_option(weight='none')}"
    weight = table.weight
    if getattr(getattr(weight, "dtype", None), "kind", None) in ("c", "M"):
        raise InputError(f"{name} contains complex numbers or dates; {remedy}")
    try:
        if get_array_module(weight) is np:
            weight = np.asarray(weight, dtype=np.float64)
        weight = xp.asarray(weight, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} contains non-numeric values ({format_value(str(error))}); {remedy}"
        ) from error
    if len(weight) == 0 or (weight.min() >= 0 and weight.max() < np.inf):
        return weight
    invalid_masks = {
        "negative weight": (weight < 0) & xp.isfinite(weight),
        "missing (NaN) weight": xp.isnan(weight),
        "infinite weight": xp.isinf(weight),
    }
    problems = [
        format_count(int(mask.sum()), noun) for noun, mask in invalid_masks.items() if mask.any()
    ]
    raise InputError(f"{name} has {' and '.join(problems)}; {remedy}")


def _find_dropped_rows(rows: COOEdges) -> tuple[Array, dict[str, int]]:
    """Return the row indices of self-loops and zero weights, and the count of each."""
    xp = get_array_module(rows.source)
    is_dropped = rows.source == rows.target
    n_loops = int(xp.count_nonzero(is_dropped))
    if rows.weight is not None:
        is_dropped |= rows.weight == 0
    row_indices = xp.flatnonzero(is_dropped)
    return row_indices, {"self_loops": n_loops, "zero_weights": len(row_indices) - n_loops}
