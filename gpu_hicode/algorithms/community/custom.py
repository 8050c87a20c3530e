"""A user-defined base algorithm: a function from a SciPy matrix to a partition."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_hicode.backends.arrays import Array, to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.errors import InputError
from gpu_hicode.utils.formatting import format_count


def has_resolution_parameter(function: Callable[..., Any]) -> bool:
    """Return whether the function has a parameter named `resolution`."""
    return "resolution" in inspect.signature(function).parameters


def run_custom_base(
    function: Callable[..., Any], backend: Backend, graph: CSRGraph, rng_key: int, resolution: float
) -> Array:
    """Call `function(matrix)`, with `seed` and `resolution` if it has such parameters."""
    indptr, indices, weights = map(to_host, graph)
    matrix = sparse.csr_array(
        (weights.astype(np.float64), indices, indptr), shape=(graph.n_nodes,) * 2, copy=True
    )
    matrix.eliminate_zeros()
    if matrix.nnz == 0:
        return backend.xp.arange(graph.n_nodes, dtype=np.int32)
    matrix.data /= matrix.data.max()
    options = {"seed": 1 + rng_key % (2**31 - 1), "resolution": resolution}
    parameters = inspect.signature(function).parameters
    partition = function(matrix, **{name: options[name] for name in options if name in parameters})
    return backend.to_device(_convert_partition(partition, graph.n_nodes))


def _convert_partition(partition: Any, n_nodes: int) -> np.ndarray:
    """Convert a label per row, a mapping from row to label, or collections of rows to labels."""
    if isinstance(partition, Mapping):
        partition = [partition.get(row) for row in range(n_nodes)]
    items = list(partition) if np.iterable(partition) else []
    if items and isinstance(items[0], Collection) and not isinstance(items[0], str):
        return _convert_groups(items, n_nodes)
    labels = pd.factorize(pd.Series(items))[0]
    if len(labels) != n_nodes or labels.min() < 0:
        raise InputError(
            f"the base function labelled {np.count_nonzero(labels >= 0):,} of {n_nodes:,} nodes; "
            "return one label per row of the matrix, or a list of sets of rows"
        )
    return labels.astype(np.int32)


def _convert_groups(groups: list[Collection[int]], n_nodes: int) -> np.ndarray:
    """Convert collections of rows to labels. A row that is in no collection is a singleton."""
    members = np.array([row for group in groups for row in group])
    if members.dtype.kind not in "iu" or members.min() < 0 or members.max() >= n_nodes:
        raise InputError(f"the base function's sets must hold row indices from 0 to {n_nodes - 1}")
    if n_duplicates := len(members) - len(np.unique(members)):
        raise InputError(
            f"the base function's communities overlap ({format_count(n_duplicates, 'duplicate')}); "
            "a layer is a partition, so put each node in one community"
        )
    labels = np.arange(n_nodes, dtype=np.int32) + len(groups)
    labels[members] = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return labels
