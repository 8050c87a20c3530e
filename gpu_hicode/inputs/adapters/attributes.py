"""Extraction of the weight and view columns from edges that each have a dict of attributes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.inference.roles import build_role_metadata, select_edge_attributes
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.utils.formatting import format_count, format_option, format_value

_BATCH_SIZE = 256


def extract_edge_columns(
    edges: Sequence[Mapping[Any, Any]], options: ReadOptions, default_weight: Any = 1.0
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the "weight" and "view" columns that `edges` have, and the read metadata.

    An edge without the weight attribute has `default_weight`; one without a view raises.
    """

    def iter_values(name: Any) -> Iterator[Any]:
        return (edge.get(name) for edge in edges)

    # The dicts are scattered in memory, so each batch is read for both purposes while it is cached.
    names: dict[Any, None] = {}
    weights = []
    for start in range(0, len(edges), _BATCH_SIZE):
        batch = edges[start : start + _BATCH_SIZE]
        names |= dict.fromkeys(chain.from_iterable(batch))
        if "weight" in names:
            weights += [edge.get("weight", default_weight) for edge in batch]
    roles = select_edge_attributes({name: iter_values(name) for name in names}, options)
    columns = {}
    for role, name in roles.items():
        default = default_weight if role == "weight" else None
        is_read = role == name == "weight" and len(weights) == len(edges)
        columns[role] = weights if is_read else [edge.get(name, default) for edge in edges]
    if "view" in columns:
        check_complete_views(columns["view"], roles["view"])
    return columns, build_role_metadata(names, roles)


def check_complete_views(views: list[Any], name: Any) -> None:
    """Raise if an edge has no value for the view attribute `name`."""
    if n_missing := views.count(None):
        raise InputError(
            f"the view attribute {format_value(name)} is missing from "
            f"{format_count(n_missing, 'edge')}; add it, or read a single view with "
            f"{format_option(view='none')}"
        )
