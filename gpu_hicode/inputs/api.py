"""The public functions `read_graph` and `as_graph`, and dispatch on the input's type."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np

from gpu_hicode.backends.arrays import get_array_module
from gpu_hicode.backends.selection import DEVICES, select_backend
from gpu_hicode.core.graph import Graph
from gpu_hicode.core.limits import check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import adapters
from gpu_hicode.inputs.containers import Container, convert_container, get_named_views
from gpu_hicode.inputs.frames import convert_frame
from gpu_hicode.inputs.matrices import convert_dense_array, convert_sparse_matrix
from gpu_hicode.inputs.options import Column, ReadOptions, is_disabled
from gpu_hicode.inputs.rules import build_graph
from gpu_hicode.inputs.sources import prefix_errors
from gpu_hicode.inputs.table import EdgeTable, EmptyInputError
from gpu_hicode.inputs.views import combine_views, convert_graph
from gpu_hicode.utils.paths import get_display_name, is_file
from gpu_hicode.utils.validation import check_choice


def as_graph(
    graph: Any,
    *,
    source: Column = None,
    target: Column = None,
    weight: Any = None,
    view: Column = None,
    nodes: Any = None,
    node_column: Column = None,
    format: str | None = None,
    duplicates: str | None = None,
    bipartite: bool | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    device: str = "auto",
) -> Graph:
    """Convert a file, a frame, a matrix or another library's graph to a `Graph`.

    Parameters
    ----------
    graph : object
        A path or URL, "-" for standard input, a frame or array with one row per edge, an
        adjacency matrix, an n x n x D tensor, or a graph object of a supported library. A list
        or dict of these gives one view per item.
    source, target : str or int, optional
        The columns of the two endpoints, by name or by 1-based number. Inferred by default.
    weight : str, int or False, optional
        The column or edge attribute of the weights; "none" or False ignores weights.
        For a PyTorch `edge_index`, the tensor of weights.
    view : str, int or False, optional
        The column or edge attribute that names each edge's view; "none" or False ignores views.
    nodes : int, sequence, DataFrame or path, optional
        All nodes in order, including isolated ones: their count, their ids, or a node table.
        For a matrix, the ids of its rows.
    node_column : str or int, optional
        The node table's column of ids, by name or by 1-based number. Inferred by default.
    format : str, optional
        The file format, such as "edges", "adjacency" or "graphml". Detected by default.
    duplicates : {"sum", "max"}, optional
        How to merge the rows of one pair of nodes. By default, unweighted duplicates are one
        edge, a symmetric weighted listing counts once, and other weights are summed.
    bipartite : bool, optional
        Whether sources and targets are different node types, so that equal ids are two nodes.
    encoding : str, optional
        The encoding of a text file. The default is UTF-8.
    header : bool, optional
        Whether the first row of a table holds the column names. Inferred by default.
    decimal : {".", ","}, optional
        The decimal mark of the weights. Inferred by default.
    sheet : str, optional
        The sheet of a workbook, or the variable of a .mat or .npz file.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device that stores the edges. "auto" keeps them on the device that read them.

    Returns
    -------
    Graph
        The undirected graph. Its `reading` attribute records how the input was interpreted.

    Raises
    ------
    InputError
        If the input is invalid or ambiguous.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph = gh.as_graph([("Ann", "Bob"), ("Bob", "Cy"), ("Cy", "Bob")])
    >>> graph.nodes.tolist(), graph.n_edges
    (['Ann', 'Bob', 'Cy'], 2)
    >>> gh.as_graph({"calls": graph, "lunch": [("Ann", "Cy")]}).views
    ('calls', 'lunch')
    """
    if is_file(nodes) or hasattr(nodes, "columns"):
        from gpu_hicode.inputs.nodes_option import NodeTableSource

        nodes = NodeTableSource(nodes, node_column, encoding)
    elif node_column is not None:
        raise InputError("node_column (--node-column) needs a node table; give nodes (--nodes)")
    options = ReadOptions(
        source=source,
        target=target,
        weight=weight,
        view=view,
        format=format,
        encoding=encoding,
        header=header,
        decimal=decimal,
        sheet=sheet,
        bipartite=bipartite,
        nodes=nodes,
        device=check_choice("device", device, DEVICES),
    )
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    # Importing the CPU backend is slow, and only its array module is needed here.
    xp = select_backend(device).xp if device == "cuda" else np
    result = _convert_to_graph(graph, options, nodes, duplicates)
    if device == "auto" or get_array_module(result.pairs.source) is xp:
        return result
    return replace(result, pairs=result.pairs.to_device(select_backend(device)))


def read_graph(
    path: str | os.PathLike[str] | IO[Any],
    *,
    source: Column = None,
    target: Column = None,
    weight: Any = None,
    view: Column = None,
    nodes: Any = None,
    node_column: Column = None,
    format: str | None = None,
    duplicates: str | None = None,
    bipartite: bool | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    device: str = "auto",
) -> Graph:
    """Read a `Graph` from a file.

    Parameters
    ----------
    path : str, path-like or file object
        A path, an fsspec URL, an open file, or "-" for standard input. Compressed files and
        archives that contain one graph are extracted. A directory holds the parts of one table.
    source, target : str or int, optional
        The columns of the two endpoints, by name or by 1-based number. Inferred by default.
    weight : str, int or False, optional
        The column or edge attribute of the weights; "none" or False ignores weights.
    view : str, int or False, optional
        The column or edge attribute that names each edge's view; "none" or False ignores views.
    nodes : int, sequence, DataFrame or path, optional
        All nodes in order, including isolated ones: their count, their ids, or a node table.
        For a matrix, the ids of its rows.
    node_column : str or int, optional
        The node table's column of ids, by name or by 1-based number. Inferred by default.
    format : str, optional
        The file format, such as "edges", "adjacency" or "graphml". Detected by default.
    duplicates : {"sum", "max"}, optional
        How to merge the rows of one pair of nodes. By default, unweighted duplicates are one
        edge, a symmetric weighted listing counts once, and other weights are summed.
    bipartite : bool, optional
        Whether sources and targets are different node types, so that equal ids are two nodes.
    encoding : str, optional
        The encoding of a text file. The default is UTF-8.
    header : bool, optional
        Whether the first row of a table holds the column names. Inferred by default.
    decimal : {".", ","}, optional
        The decimal mark of the weights. Inferred by default.
    sheet : str, optional
        The sheet of a workbook, or the variable of a .mat or .npz file.
    device : {"auto", "cpu", "cuda"}, default "auto"
        The device that stores the edges. "auto" keeps them on the device that read them.

    Returns
    -------
    Graph
        The undirected graph. Its `reading` attribute records how the input was interpreted.

    Raises
    ------
    InputError
        If the input is invalid or ambiguous.

    Examples
    --------
    >>> import io
    >>> import gpu_hicode as gh
    >>> file = io.StringIO("from,to,minutes\\nAnn,Bob,12\\nBob,Cy,3\\n")
    >>> graph = gh.read_graph(file, weight="minutes")
    >>> graph.n_nodes, graph.n_edges, graph.weighted
    (3, 2, True)
    """
    if not is_file(path):
        raise InputError(f"read_graph takes a path, not a {type(path).__name__}; use as_graph")
    return as_graph(
        path,
        source=source,
        target=target,
        weight=weight,
        view=view,
        nodes=nodes,
        node_column=node_column,
        format=format,
        duplicates=duplicates,
        bipartite=bipartite,
        encoding=encoding,
        header=header,
        decimal=decimal,
        sheet=sheet,
        device=device,
    )


def _convert_to_graph(
    value: Any, options: ReadOptions, nodes: Any, duplicates: str | None
) -> Graph:
    disabled_columns: dict[str, Any] = {
        role: None for role in ("weight", "view") if is_disabled(getattr(options, role))
    }
    if (
        isinstance(value, Graph)
        and nodes is None
        and not disabled_columns
        and not options.bipartite
    ):
        return value
    if (view_inputs := get_named_views(value)) is not None:
        check_size(n_views=len(view_inputs))
        value = combine_views(
            {
                name: _convert_view(name, view_inputs[name], options, duplicates)
                for name in view_inputs
            }
        )
    with prefix_errors(get_display_name(value) if is_file(value) else None):
        table = replace(_convert_to_table(value, options), **disabled_columns)
        return build_graph(table, nodes=nodes, duplicates=duplicates, bipartite=options.bipartite)


def _convert_view(
    name: str, value: Any, options: ReadOptions, duplicates: str | None
) -> Graph | None:
    """Convert the input of the view `name`; return None if it is empty."""
    with prefix_errors(None if is_file(value) else f"view {name}"), suppress(EmptyInputError):
        return _convert_to_graph(value, options, None, duplicates)
    return None


def _convert_to_table(value: Any, options: ReadOptions) -> EdgeTable:
    if is_file(value):
        from gpu_hicode.inputs.readers.dispatch import read_file

        return read_file(value, options)
    if isinstance(value, Graph):
        return convert_graph(value)
    adapter_options = {
        "bipartite": options.bipartite,
        "format": options.format,
        **options.get_columns(),
    }
    converted = adapters.to_table(value, **adapter_options)
    value = value if converted is None else converted
    if isinstance(value, EdgeTable):
        return value
    if hasattr(value, "tocoo"):
        return convert_sparse_matrix(value, options.bipartite)
    if isinstance(value, np.ndarray) or get_array_module(value) is not np:
        return convert_dense_array(value, options)
    if isinstance(value, Container):
        return convert_container(value, options)
    return convert_frame(_as_frame(value), options)


def _as_frame(value: Any) -> Any:
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        return value
    if isinstance(value, pd.Series) and value.index.nlevels > 1:
        return value.to_frame("weight")
    raise InputError(
        f"a {type(value).__name__} cannot be read as a graph; give a path, a frame of edges, a "
        "matrix, or a graph of a supported library"
    )
