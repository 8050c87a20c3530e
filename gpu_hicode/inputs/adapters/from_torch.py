"""Conversion of PyTorch tensors: an `edge_index`, or a sparse or dense adjacency tensor."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.selection import get_cuda_backend, get_cuda_error
from gpu_hicode.core.limits import check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.matrices import convert_coo_entries, convert_dense_array
from gpu_hicode.inputs.options import ReadOptions, is_disabled
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_count


def to_array(tensor: Any) -> Array:
    """Return `tensor` as a NumPy or CuPy view. Without CuPy, a GPU tensor is copied."""
    tensor = torch.as_tensor(tensor).detach().as_subclass(torch.Tensor)
    if tensor.is_floating_point() and tensor.itemsize < 4:
        tensor = tensor.float()  # NumPy has no bfloat16
    if tensor.is_cuda and not get_cuda_error():
        return get_cuda_backend().xp.from_dlpack(tensor.to(torch.cuda.current_device()))
    return tensor.cpu().numpy()


def get_coo_entries(matrix: Any) -> tuple[Array, Array]:
    """Return the coordinates (one row per axis) and values of a sparse tensor of any layout."""
    if matrix.dense_dim():
        raise InputError("the sparse tensor has a vector in each entry; keep one value per edge")
    coalesced = matrix.detach().to_sparse_coo().coalesce()
    return to_array(coalesced.indices()), to_array(coalesced.values())


def to_edge_column(values: Any, name: str, n_edges: int) -> Array:
    """Return one value per edge, from a tensor of shape (n_edges,) or (n_edges, 1)."""
    shape = tuple(getattr(values, "shape", ()))
    if shape not in ((n_edges,), (n_edges, 1)):
        raise InputError(
            f"{name} must be a tensor with a value for each of {format_count(n_edges, 'edge')}"
        )
    return to_array(values).reshape(n_edges)


def to_table(tensor: Any, options: ReadOptions) -> EdgeTable | None:
    """Convert `tensor`. For an `edge_index`, `options.weight` may be a tensor of weights."""
    if not isinstance(tensor, torch.Tensor):
        return None
    if tensor.layout != torch.strided:
        table = convert_coo_entries(
            tuple(tensor.shape), *get_coo_entries(tensor), options.bipartite
        )
    elif _is_edge_index(tensor) and options.format is None:
        table = _convert_edge_index(to_array(tensor), options.weight)
    else:
        table = convert_dense_array(to_array(tensor), options)
    return replace(table, reading={**table.reading, "torch_device": str(tensor.device)})


def _is_edge_index(tensor: Any) -> bool:
    return tensor.ndim == 2 and len(tensor) == 2 and tensor.dtype in (torch.int32, torch.int64)


def _convert_edge_index(edge_index: Array, weight: Any) -> EdgeTable:
    """Convert `edge_index`. Its entries are node indices, so unused ones are isolated nodes."""
    n_nodes = int(edge_index.max()) + 1 if edge_index.size else 0
    check_size(n_nodes)
    unweighted = weight is None or is_disabled(weight)
    return EdgeTable(
        source=edge_index[0],
        target=edge_index[1],
        weight=None if unweighted else to_edge_column(weight, "weight", edge_index.shape[1]),
        nodes=np.arange(n_nodes),
        is_indexed=True,
        reading={"format": "edge_index"},
    )
