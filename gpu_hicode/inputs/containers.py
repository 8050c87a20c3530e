"""Conversion of built-in lists, tuples, sets and dicts, which hold either views or edges."""

from collections.abc import Mapping, Set
from dataclasses import replace
from itertools import islice
from numbers import Number
from pathlib import PurePath
from typing import Any

from gpu_hicode.errors import InputError
from gpu_hicode.inputs import adapters
from gpu_hicode.inputs.frames import convert_frame
from gpu_hicode.inputs.inference.names import find_endpoint_columns
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_single_line, format_values
from gpu_hicode.utils.paths import get_display_name, is_file

Container = list | tuple | Set | Mapping


def get_named_views(value: Any) -> dict[str, Any] | None:
    """Return a list or dict of graphs as a dict by view name; None for any other `value`."""
    if not isinstance(value, Mapping | list | tuple) or adapters.is_weighted_edge_index(value):
        return None
    if hasattr(value, "tocoo"):  # SciPy's DOK format is a dict
        return None
    items = list(value.values() if isinstance(value, Mapping) else value)
    first_item = next((item for item in items if not isinstance(item, list | tuple) or item), [])
    if _is_keyed_by_edge(value) or _is_edge_or_column(first_item):
        return None
    if isinstance(value, Mapping):
        names = [str(name) for name in value]
    else:
        paths = (PurePath(get_display_name(item) if is_file(item) else "") for item in items)
        names = [path.name.partition(".")[0] for path in paths]
    if not all(names) or len(set(names)) < len(names):
        names = [str(index + 1) for index in range(len(items))]
    return dict(zip(names, items, strict=True))


def _is_edge_or_column(value: Any) -> bool:
    """Return whether `value` is a single edge or a single column rather than a graph."""
    if isinstance(value, list | tuple) and not adapters.is_weighted_edge_index(value):
        return not value or not isinstance(value[0], list | tuple)
    if isinstance(value, Mapping) and not hasattr(value, "tocoo"):  # a record of one edge
        endpoints = find_endpoint_columns([str(key) for key in islice(value, 16)])
        return endpoints is not None and isinstance(next(iter(value.values())), str | Number)
    return getattr(value, "ndim", None) == 1


def _is_keyed_by_edge(value: Any) -> bool:
    if not isinstance(value, Mapping) or not value:
        return False
    key, entry = next(iter(value.items()))
    return isinstance(key, tuple) and (isinstance(entry, Mapping) or not hasattr(entry, "__len__"))


def convert_container(value: Any, options: ReadOptions) -> EdgeTable:
    """Convert edge tuples, a dict keyed by edge, a dict or tuple of columns, or matrix rows."""
    import pandas as pd

    if _is_keyed_by_edge(value):
        value = [(*edge[:2], entry) for edge, entry in value.items()]
    if isinstance(value, Mapping):
        value = _check_edge_columns(value, options)
    elif _is_column_sequence(value):
        value = dict(enumerate(value))
    else:
        value = list(value)
    first_row = value[0] if isinstance(value, list) and value else None
    if isinstance(first_row, tuple):
        options = replace(options, format=options.format or "edges")
    try:
        if isinstance(first_row, tuple) and isinstance(first_row[-1], Mapping):
            value = [{"source": u, "target": v, **data} for u, v, data in value]  # As in NetworkX.
        frame = pd.DataFrame(value)
    except (TypeError, ValueError, LookupError) as error:
        raise InputError(f"the edges do not form a table ({format_single_line(error)})") from error
    return convert_frame(frame, options, declares_weights=frame.shape[1] == 3)


def _check_edge_columns(value: Mapping[Any, Any], options: ReadOptions) -> dict[Any, Any]:
    keys = [str(key) for key in value]
    lists = [column for column in value.values() if isinstance(column, list | tuple)]
    is_adjacency_list = any(str(cell) in keys for column in lists[:3] for cell in column[:10])
    if (
        keys
        and options.source is None
        and (is_adjacency_list or find_endpoint_columns(keys) is None)
    ):
        raise InputError(
            f"a dict with the keys {format_values(value, 4)} is not an edge list; give columns "
            "named source and target, or a list of pairs"
        )
    return dict(value)


def _is_column_sequence(value: Any) -> bool:
    """Return whether `value` holds source, target and optional weight columns, not edges."""
    if isinstance(value, Set) or len(value) not in (2, 3):
        return False
    return not isinstance(value[0], Mapping) and (
        len(value[0]) > 4 or (isinstance(value, tuple) and hasattr(value[0], "ndim"))
    )
