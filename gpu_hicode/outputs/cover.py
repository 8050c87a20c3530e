"""The communities of all layers, and optionally of all levels, as one overlapping cover."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.covers import qualify_ids
from gpu_hicode.inputs.ids import as_id_array
from gpu_hicode.results.base import Result
from gpu_hicode.storage.ids import to_text_column
from gpu_hicode.utils.formatting import format_value

_GMT_SEPARATORS = re.compile(r"[\t\n\r]")


def build_cover(result: Result, *, levels: bool = False) -> dict[str, set[Any]]:
    """Return each community's node ids by its name; a member is (side, id) if nodes have sides.

    A name is "layer_2:7" or "community:7", after the column of `to_frame`. With `levels`, the
    communities that only other levels have follow, named as in "layer_2:level_0:3".
    """
    nodes = result.nodes
    if result.sides is not None:
        nodes = as_id_array(list(zip(result.sides.tolist(), nodes.tolist(), strict=True)))
    return {
        name: set(nodes[members].tolist()) for name, members in _iter_communities(result, levels)
    }


def serialize_gmt(result: Result, *, levels: bool = False) -> Iterator[bytes]:
    """Yield the lines of the cover as a GMT file, whose description field is the size."""
    ids = as_id_array(to_text_column(result.nodes).to_pylist())
    if result.sides is not None:
        ids = qualify_ids(result.sides, ids)
    if (invalid_id := next(filter(_GMT_SEPARATORS.search, ids), None)) is not None:
        raise InputError(
            f"GMT cannot store the tab or line break in the id {format_value(invalid_id)}; "
            "rename the node, or save without this export"
        )
    for name, members in _iter_communities(result, levels):
        yield ("\t".join([name, f"size={len(members)}", *ids[members]]) + "\n").encode()


def _iter_communities(result: Result, levels: bool) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and the node indices of each community."""
    for layer, (column, labels) in enumerate(result.get_partitions().items(), 1):
        partitions = {column: labels}
        if levels:
            hierarchy = result.get_hierarchy(layer).filter(like="level_")
            partitions |= {
                f"{column}:{name}": level.to_numpy() for name, level in hierarchy.items()
            }
        previous_sizes: list[np.ndarray] = []
        for prefix, level_labels in partitions.items():
            sizes = np.bincount(level_labels)
            # Levels nest, so two communities of one node are equal if their sizes are.
            is_repeated = np.zeros(len(sizes), dtype=bool)
            for node_sizes in previous_sizes:
                is_repeated[level_labels[sizes[level_labels] == node_sizes]] = True
            previous_sizes.append(sizes[level_labels])
            groups = np.split(np.argsort(level_labels, kind="stable"), np.cumsum(sizes)[:-1])
            for community in np.flatnonzero(~is_repeated).tolist():
                yield f"{prefix}:{community}", groups[community]
