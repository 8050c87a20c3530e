"""Conversion of adjacency matrices, n x n x D tensors and edge arrays, dense or sparse."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import Array, get_array_module, to_host
from gpu_hicode.core.limits import check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.frames import format_cell, sample_row_indices
from gpu_hicode.inputs.ids import as_id_array
from gpu_hicode.inputs.inference.columns import TableSample, infer_column_roles
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_option


def convert_sparse_matrix(matrix: Any, bipartite: bool | None = None) -> EdgeTable:
    """Convert a SciPy or CuPy sparse matrix, or a sparse n x n x D array."""
    _check_shape(matrix.shape, bipartite)
    entries = matrix.tocoo()
    coords = entries.coords if len(matrix.shape) == 3 else (entries.row, entries.col)
    return convert_coo_entries(matrix.shape, coords, entries.data, bipartite)


def convert_dense_array(array: Array, options: ReadOptions) -> EdgeTable:
    """Convert a dense array: an adjacency matrix or tensor if square, otherwise an edge list."""
    xp = get_array_module(array)
    array = xp.asarray(array)
    if options.format == "edges" or (
        options.format != "adjacency" and _is_edge_array(array, options)
    ):
        return _convert_edge_array(array, options)
    _check_shape(array.shape, options.bipartite)
    coords = xp.nonzero(array)
    return convert_coo_entries(array.shape, coords, array[coords], options.bipartite)


def convert_coo_entries(
    shape: tuple[int, ...], coords: Any, values: Array | None, bipartite: bool | None = None
) -> EdgeTable:
    """Convert COO entries. If `bipartite`, rows and columns are different nodes."""
    _check_shape(shape, bipartite)
    unweighted = values is None or values.dtype == bool
    if values is not None and unweighted:
        coords = [axis[values] for axis in coords]
    table = EdgeTable(
        source=coords[0],
        target=coords[1],
        weight=None if unweighted else values,
        view=coords[2] if len(shape) == 3 else None,
        views=tuple(str(view + 1) for view in range(shape[2])) if len(shape) == 3 else None,
        nodes=np.arange(shape[0]),
        is_indexed=True,
        has_default_ids=True,
        reading={"format": "matrix"},
    )
    if not bipartite:
        return table
    return replace(
        table,
        target=coords[1] + shape[0],
        nodes=np.concatenate([np.arange(count) for count in shape[:2]]),
        sides=np.repeat(as_id_array(["row", "column"]), shape[:2]),
    )


def convert_labelled_frame(frame: Any, options: ReadOptions) -> EdgeTable | None:
    """Convert a frame with equal row and column labels; return None if it is an edge list."""
    if frame.index.has_duplicates or any(dtype.kind not in "biuf" for dtype in frame.dtypes):
        return None
    matrix = frame[frame.index].to_numpy(dtype=np.float64, na_value=np.nan)
    ids = as_id_array(frame.index.tolist())
    if ids.tolist() == list(range(len(ids))):
        return convert_dense_array(matrix, options)
    table = convert_dense_array(matrix, ReadOptions(format="adjacency"))
    return replace(table, nodes=ids, has_default_ids=False)


def _check_shape(shape: tuple[int, ...], bipartite: bool | None) -> None:
    if len(shape) not in (2, 3) or (shape[0] != shape[1] and not bipartite):
        raise InputError(
            f"the shape {' x '.join(map(str, shape))} is not that of an adjacency matrix (n x n) "
            f"or of views (n x n x D); if rows and columns are different node types, give "
            f"{format_option(bipartite=True)}"
        )
    check_size(sum(shape[:2]) if bipartite else shape[0], n_views=shape[2] if len(shape) > 2 else 1)


def _is_edge_array(array: Array, options: ReadOptions) -> bool:
    """Return whether a 2-D array has one row or one column per edge."""
    if array.ndim != 2:
        return False
    n_rows, n_columns = array.shape
    if array.dtype.kind not in "biuf":
        return array.dtype.kind != "c"
    if n_rows != n_columns:
        is_biadjacency = options.bipartite and array.size > 8 and float(array.max()) <= 1
        return (n_columns <= 4 or n_rows == 2) and not is_biadjacency
    if not 2 <= n_rows <= 3:
        return False
    host_array = to_host(array)
    is_symmetric = (host_array == host_array.T).all() and len(set(host_array.diagonal())) == 1
    if is_symmetric or not host_array.max() > 1 or (host_array[:, :2] % 1).any():
        return False
    raise InputError(
        f"a {n_rows} x {n_rows} array may be a list of edges or an adjacency matrix; give "
        "format='edges' or format='adjacency'"
    )


def _convert_edge_array(array: Array, options: ReadOptions) -> EdgeTable:
    if array.ndim != 2:
        raise InputError(f"an array of edges has two dimensions, not {array.ndim}; reshape it")
    if array.shape[0] == 2 and array.shape[1] not in (1, 2) and options.format != "edges":
        if array.shape[1] == 3:
            raise InputError(
                "a 2 x 3 array may be two weighted edges or three unweighted ones; give "
                "format='edges' for a row per edge, and transpose it if it has a column per edge"
            )
        array = array.T
    rows = to_host(array[get_array_module(array).asarray(sample_row_indices(len(array)))])
    cells = [[format_cell(value) for value in column.tolist()] for column in rows.T]
    sample = TableSample(range(array.shape[1]), cells)
    roles = infer_column_roles(sample, options)
    columns = {role: array[:, column] for role, column in roles.items()}
    return EdgeTable(**columns, reading={"format": "array", **sample.get_read_metadata(roles)})
