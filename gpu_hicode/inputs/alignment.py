"""Matching of the nodes of two results or graphs by id."""

import numpy as np

from gpu_hicode.core.graph import Graph
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.ids import get_indexer
from gpu_hicode.results.base import Result
from gpu_hicode.utils.formatting import format_value, format_values


def match_nodes(later: Graph | Result, earlier: Result) -> np.ndarray:
    """Return the index in `earlier` of each node of `later`, or -1. At least one must match."""
    if later.sides is None and earlier.sides is None:
        indices = get_indexer(later.nodes, earlier.nodes)
    else:
        indices = np.full(len(later.nodes), -1, dtype=np.int32)
        for side in _check_equal_sides(later, earlier):
            rows, candidates = (np.flatnonzero(item.sides == side) for item in (later, earlier))
            matches = get_indexer(later.nodes[rows], earlier.nodes[candidates])
            indices[rows] = np.where(matches >= 0, candidates[matches], -1)
    if not (indices >= 0).any():
        raise InputError(
            f"the two inputs share no node (their first ids are {format_value(earlier.nodes[0])} "
            f"and {format_value(later.nodes[0])}); use the same ids in both"
        )
    return indices


def _check_equal_sides(later: Graph | Result, earlier: Result) -> list[str]:
    if later.sides is None or earlier.sides is None:
        raise InputError("only one of the two inputs is bipartite; read both with equal options")
    names, expected = sorted(set(later.sides.tolist())), sorted(set(earlier.sides.tolist()))
    if names != expected:
        raise InputError(
            f"the node types {format_values(names)} differ from the earlier "
            f"{format_values(expected)}; use the same column names in both inputs"
        )
    return names
