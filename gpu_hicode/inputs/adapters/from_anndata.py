"""Conversion of the neighbour graphs of an AnnData or MuData object's observations."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpu_hicode.backends.arrays import to_host
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.ids import as_id_array, get_indexer
from gpu_hicode.inputs.matrices import convert_dense_array, convert_sparse_matrix
from gpu_hicode.inputs.options import ReadOptions, is_disabled
from gpu_hicode.inputs.rules import build_graph
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.inputs.views import combine_views
from gpu_hicode.utils.formatting import format_option, format_value, format_values

_DEFAULT_KEY = "connectivities"

type _Entries = dict[str, tuple[Any, str]]
"""The owner and the `obsp` key of each matrix, by its name: "key" or "modality:key"."""


def get_node_ids(data: Any) -> np.ndarray:
    """Return the observation names, which must be unique."""
    if not data.obs.index.is_unique:
        raise InputError("obs_names contains duplicates; call obs_names_make_unique() first")
    return as_id_array(data.obs.index.tolist())


def to_table(data: Any, options: ReadOptions) -> EdgeTable | None:
    """Convert an AnnData or a MuData; return None for other objects of those libraries."""
    return convert_neighbour_graphs(data, options) if hasattr(data, "obsp") else None


def convert_neighbour_graphs(data: Any, options: ReadOptions) -> EdgeTable:
    """Convert the entries of `obsp` that `options.weight` names; several are views."""
    entries: _Entries = {key: (data, key) for key in data.obsp}
    for modality, owner in getattr(data, "mod", {}).items():
        entries |= {f"{modality}:{key}": (owner, key) for key in owner.obsp}
    selected = _select_entries(entries, options.weight)
    nodes = get_node_ids(data)
    tables = {view: _convert_entry(data, *entries[name], nodes) for view, name in selected.items()}
    if len(tables) == 1:
        (table,) = tables.values()
    else:
        table = combine_views({view: build_graph(table) for view, table in tables.items()})
        table = replace(table, covered=tuple(t.covered[0] for t in tables.values()))
    return replace(
        table,
        has_default_ids=False,
        attributes=data.obs.reset_index(drop=True) if data.obs.shape[1] else None,
        reading={
            "format": "MuData" if getattr(data, "mod", None) else "AnnData",
            "columns": {"weight": ",".join(selected.values())},
            "ignored": [name for name in entries if name not in selected.values()],
        },
    )


def _select_entries(entries: _Entries, weight: Any) -> dict[str, str]:
    """Return the names of the entries to read, by view name."""
    if weight is None or is_disabled(weight):
        weight = _DEFAULT_KEY
    if isinstance(weight, str):
        weight = [weight] if weight in entries else weight.split(",")
    if not isinstance(weight, list | tuple) or not weight:
        raise InputError("weight must be a key of obsp, or a list of keys")
    selected: list[str] = []
    for key in map(str, weight):
        if "distance" in key.lower():
            raise InputError(
                f"{format_value(key)} contains distances, but weights must be similarities; "
                "give weight the name of the corresponding connectivities"
            )
        matches = [key] if key in entries else [n for n in entries if entries[n][1] == key]
        if not matches:
            others = [name for name in entries if "distance" not in name.lower()]
            hint = others and (
                f", or choose from {format_values(others)}, as in {format_option(weight=others[0])}"
            )
            raise InputError(
                f"obsp has no {format_value(key)}; run scanpy.pp.neighbors first{hint or ''}"
            )
        selected += [name for name in matches if name not in selected]
    views = [name.removesuffix(f":{_DEFAULT_KEY}") for name in selected]
    return dict(zip(views if len(set(views)) == len(views) else selected, selected, strict=True))


def _convert_entry(data: Any, owner: Any, key: str, nodes: np.ndarray) -> EdgeTable:
    """Convert `owner.obsp[key]` to edges on `nodes`. `owner` is `data` or a modality of it."""
    matrix = owner.obsp[key]
    if matrix.shape != (len(owner.obs),) * 2:
        raise InputError(f"obsp[{format_value(key)}] is not a square matrix of the observations")
    if hasattr(matrix, "tocoo"):
        table = convert_sparse_matrix(matrix)
    else:
        table = convert_dense_array(matrix, ReadOptions(format="adjacency"))
    table = replace(table, nodes=nodes, covered=(np.arange(len(nodes)),))
    if owner is data:
        return table
    indices = get_indexer(get_node_ids(owner), nodes)
    if (indices < 0).any():
        raise InputError("a modality has observations that the MuData lacks; call its update()")
    source, target = indices[to_host(table.source)], indices[to_host(table.target)]
    return replace(table, source=source, target=target, covered=(np.sort(indices),))
