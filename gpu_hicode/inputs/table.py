"""The intermediate representation that every reader and adapter returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpu_hicode.errors import InputError


class EmptyInputError(InputError):
    """The input has no nodes and no edges, which is valid only for one of several views."""


class NodeTableError(InputError):
    """The node table is invalid, so the message is not prefixed with the edge file's name."""


@dataclass(frozen=True, kw_only=True)
class EdgeTable:
    """Raw edge rows, including duplicates, both directions and self-loops.

    Attributes
    ----------
    source
        A column of node ids, or of indices into `nodes` if `is_indexed`.
    target
        The other endpoint, in the same form as `source`.
    weight
        A column of unvalidated weights; None if unweighted.
    view
        A column of view names, or of indices into `views` if that is not None.
    target_view
        In an extended edge list, the target's view name; `view` is the source's.
    nodes
        The node ids in input order, if the input declares them.
    views
        The view names in input order, including empty views.
    is_indexed
        Whether `source` and `target` are indices. They may then be on a GPU.
    has_default_ids
        Whether `nodes` holds row indices, which the `nodes` option replaces.
    covered
        For each view, the indices of the nodes that it declares, or None.
    bipartite
        Whether the input declares `source` and `target` as different node types.
    sides
        The node type of each of `nodes`, for an indexed bipartite graph.
    attributes
        A pandas frame of node attributes, with one row per entry of `nodes`.
    reading
        JSON-serializable read metadata: "origin", "format", "columns" (the label
        of the column in each role) and "ignored" (the labels of everything that is not used).
    """

    source: Any
    target: Any
    weight: Any = None
    view: Any = None
    target_view: Any = None
    nodes: np.ndarray | None = None
    views: tuple[str, ...] | None = None
    is_indexed: bool = False
    has_default_ids: bool = False
    covered: tuple[np.ndarray | None, ...] = ()
    bipartite: bool | None = None
    sides: np.ndarray | None = None
    attributes: Any = None
    reading: Mapping[str, Any] = field(default_factory=dict)
