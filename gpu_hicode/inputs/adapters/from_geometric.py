"""Conversion of PyTorch Geometric's `Data` and `HeteroData`. Edge types become views."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data, HeteroData

from gpu_hicode.backends.arrays import get_array_module, to_host
from gpu_hicode.core.limits import check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.adapters.from_torch import get_coo_entries, to_array, to_edge_column
from gpu_hicode.inputs.ids import as_id_array
from gpu_hicode.inputs.inference.roles import build_role_metadata, select_edge_attributes
from gpu_hicode.inputs.options import ReadOptions, is_disabled
from gpu_hicode.inputs.table import EdgeTable

_STRUCTURAL_KEYS = {"edge_index", "adj_t", "num_nodes"}
_SAMPLE_VALUES = 100


def to_table(data: Any, options: ReadOptions) -> EdgeTable | None:
    """Convert `data`, keeping the edges on their device."""
    if isinstance(data, HeteroData):
        return _convert_hetero_data(data, options)
    if not isinstance(data, Data):
        return None
    if options.view is None and "edge_type" in data:
        options = replace(options, view="edge_type")
    table = _convert_edge_store(data, options)
    check_size(data.num_nodes)
    classes = getattr(data, "y", None)
    has_node_classes = isinstance(classes, torch.Tensor) and classes.shape == (data.num_nodes,)
    ignored = [name for name in table.reading["ignored"] if name != "y" or not has_node_classes]
    return replace(
        table,
        reading={**table.reading, "ignored": ignored},
        nodes=np.arange(data.num_nodes),
        has_default_ids=True,
        attributes=pd.DataFrame({"y": to_host(to_array(classes))}) if has_node_classes else None,
    )


def _convert_edge_store(store: Any, options: ReadOptions) -> EdgeTable:
    """Return the edges of a `Data` object or of one edge type."""
    if "edge_index" in store:
        if store.edge_index.ndim != 2 or len(store.edge_index) != 2:
            raise InputError("edge_index must have the shape (2, n_edges); transpose it")
        tensor, (source, target), weight = store.edge_index, to_array(store.edge_index), None
    elif isinstance(tensor := getattr(store, "adj_t", None), torch.Tensor):
        (target, source), weight = get_coo_entries(tensor)
    else:
        raise InputError("the data has no edge_index and no sparse adj_t tensor; set one")
    keys = sorted(set(store.keys()) - _STRUCTURAL_KEYS)
    roles = _select_roles(store, keys, len(source), options)
    read_metadata = {
        "format": "PyTorch Geometric data",
        **build_role_metadata(keys, roles),
        "torch_device": str(tensor.device),
    }
    table = EdgeTable(
        source=source, target=target, weight=weight, is_indexed=True, reading=read_metadata
    )
    return replace(
        table, **{role: _to_column(store, key, len(source)) for role, key in roles.items()}
    )


def _select_roles(
    store: Any, keys: list[str], n_edges: int, options: ReadOptions
) -> dict[str, str]:
    """Select the weight and the view among the `keys` that have one value per edge."""

    def iter_sample(key: str) -> Iterator[Any]:
        yield from _to_column(store, key, n_edges)[:_SAMPLE_VALUES].tolist()

    # These keys are never skipped, so that a wrong shape raises.
    required_keys = ("edge_weight", options.weight, options.view)
    edge_keys = [k for k in keys if k in required_keys or _has_edge_shape(store[k], n_edges)]
    if options.weight is None and "edge_weight" in keys:
        options = replace(options, weight="edge_weight")
    roles = select_edge_attributes({key: iter_sample(key) for key in edge_keys}, options)
    if options.weight is None and "weight" not in roles and "edge_attr" in edge_keys and n_edges:
        raise InputError(
            "edge_attr may contain weights or a feature; give weight='edge_attr' or weight='none'"
        )
    return roles


def _to_column(store: Any, key: str, n_edges: int) -> Any:
    """Return one value per edge. `from_networkx` stores strings in a list, not in a tensor."""
    if isinstance(store[key], list):
        return as_id_array(store[key])
    return to_edge_column(store[key], key, n_edges)


def _has_edge_shape(value: Any, n_edges: int) -> bool:
    shape = (len(value),) if isinstance(value, list) else tuple(getattr(value, "shape", ()))
    return shape in ((n_edges,), (n_edges, 1))


def _convert_hetero_data(data: Any, options: ReadOptions) -> EdgeTable:
    """Concatenate the nodes of all node types; each node's type becomes its side."""
    if not data.edge_types:
        raise InputError("the data has no edge types; add one with an edge_index")
    if options.view is not None and not is_disabled(options.view):
        raise InputError("the views of a HeteroData are its edge types; omit view")
    # ToUndirected adds a reverse of each edge type, which would count its edges twice.
    reverse_types = {(head, f"rev_{relation}", tail) for tail, relation, head in data.edge_types}
    tables_by_type = {
        edge_type: _convert_edge_store(data[edge_type], replace(options, view="none"))
        for edge_type in data.edge_types
        if edge_type not in reverse_types
    }
    sizes = _count_nodes_by_type(data, tables_by_type)
    check_size(sum(sizes.values()), n_views=len(tables_by_type))
    offsets = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    tables = list(tables_by_type.values())
    xp = get_array_module(tables[0].source)
    weights = [xp.ones(len(t.source)) if t.weight is None else t.weight for t in tables]
    node_types, has_multiple_types = (
        np.repeat(as_id_array(list(sizes)), list(sizes.values())),
        len(sizes) > 1,
    )
    ignored = [name for table in tables for name in table.reading["ignored"]]
    ignored += ["/".join(edge_type) for edge_type in data.edge_types if edge_type in reverse_types]
    ignored += [
        f"{name}.{key}" for name, store in data.node_items() for key in store if key != "num_nodes"
    ]
    columns = {role: name for table in tables for role, name in table.reading["columns"].items()}
    return replace(
        tables[0],
        reading={**tables[0].reading, "columns": columns, "ignored": list(dict.fromkeys(ignored))},
        source=xp.concatenate(
            [table.source + offsets[edge_type[0]] for edge_type, table in tables_by_type.items()]
        ),
        target=xp.concatenate(
            [table.target + offsets[edge_type[2]] for edge_type, table in tables_by_type.items()]
        ),
        weight=xp.concatenate(weights) if any(t.weight is not None for t in tables) else None,
        view=xp.concatenate([xp.full(len(t.source), i, np.int32) for i, t in enumerate(tables)]),
        views=tuple(
            "/".join(edge_type) if has_multiple_types else edge_type[1]
            for edge_type in tables_by_type
        ),
        nodes=np.concatenate([np.arange(size) for size in sizes.values()]),
        has_default_ids=not has_multiple_types,
        covered=tuple(
            np.flatnonzero(np.isin(node_types, edge_type[::2])) for edge_type in tables_by_type
        ),
        sides=node_types if has_multiple_types else None,
    )


def _count_nodes_by_type(
    data: Any, tables_by_type: dict[tuple[str, str, str], EdgeTable]
) -> dict[str, int]:
    """Return each node type's declared size or, if it has none, its largest index plus one."""
    declared = {name: store.num_nodes for name, store in data.node_items()}
    sizes = {name: size or 0 for name, size in declared.items()}
    for (tail, relation, head), table in tables_by_type.items():
        for name, endpoints in (tail, table.source), (head, table.target):
            min_index, required_size = (
                (int(endpoints.min()), int(endpoints.max()) + 1) if len(endpoints) else (0, 0)
            )
            if min_index < 0 or required_size > (declared.get(name) or required_size):
                raise InputError(
                    f"edge type {relation!r} refers to a {name!r} node that does not exist; "
                    "number each type's nodes from 0 to num_nodes - 1"
                )
            sizes[name] = max(sizes.get(name, 0), required_size)
    return sizes
