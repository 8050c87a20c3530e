"""The member lists of the report, truncated to fit a size limit.

The page stores each listed node's id and name once, and each community as indices into them.
"""

import json
from typing import Any, NamedTuple

import numpy as np
from markupsafe import escape

from gpu_hicode.explain.annotations import NodeAnnotations
from gpu_hicode.report.communities import CommunityTable
from gpu_hicode.results.base import Result

# For the returned labels of all layers together, and again for all other levels.
_MAX_MEMBERSHIPS = 200_000
_MAX_NODE_BYTES = 1_200_000
_MIN_BYTES_PER_NODE = 14
_MAX_NAME_LENGTH = 80


class MemberLists(NamedTuple):
    """The listed nodes: their sorted indices, and their ids and names as JSON lists.

    `max_lengths` has the number of members per community, by `CommunityTable.is_default`.
    """

    node_indices: np.ndarray
    ids: str
    names: str
    max_lengths: dict[bool, int]

    def format_members(self, table: CommunityTable, row: dict[str, Any]) -> str:
        """Return the listed members of `row` as a JSON list of indices into `ids`."""
        members = row["members"][: self.max_lengths[table.is_default]]
        return _format_json(np.searchsorted(self.node_indices, members).tolist())


def build_member_lists(
    result: Result, annotations: NodeAnnotations, tables: list[CommunityTable], scale: float
) -> MemberLists:
    """List as many members as fit in `scale` times the limits, the most central first."""
    rows = [(table.is_default, row) for table in tables for row in table.rows]
    max_memberships, max_bytes = int(scale * _MAX_MEMBERSHIPS), scale * _MAX_NODE_BYTES
    while True:
        max_lengths = {
            key: _compute_max_length(
                [row["size"] for is_default, row in rows if is_default == key], max_memberships
            )
            for key in (True, False)
        }
        is_listed = np.zeros(len(result.nodes), dtype=bool)
        for is_default, row in rows:
            is_listed[row["members"][: max_lengths[is_default]]] = True
        node_indices = np.flatnonzero(is_listed)
        if _MIN_BYTES_PER_NODE * len(node_indices) <= max_bytes:
            ids, names = _format_nodes(result, annotations, node_indices)
            if len(escape(ids + names).encode(errors="replace")) <= max_bytes:
                return MemberLists(node_indices, ids, names, max_lengths)
        max_memberships //= 2


def _compute_max_length(sizes: list[int], max_total: int) -> int:
    """Return the largest length at which the truncated lists have at most `max_total` entries."""
    for n_shorter, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - n_shorter) > max_total:
            return max_total // (len(sizes) - n_shorter)
        max_total -= size
    return max(sizes, default=0)


def _format_nodes(
    result: Result, annotations: NodeAnnotations, node_indices: np.ndarray
) -> tuple[str, str]:
    """Return the ids and the names. A node of a bipartite graph is named by its side otherwise."""
    ids = [str(node) for node in result.nodes[node_indices].tolist()]
    names = annotations.get_names(node_indices)
    if result.sides is not None:
        names = [name or side for name, side in zip(names, result.sides[node_indices], strict=True)]
    names = [name[:_MAX_NAME_LENGTH] for name in names] if any(names) else []
    return _format_json(ids), _format_json(names)


def _format_json(values: list[Any]) -> str:
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"))
