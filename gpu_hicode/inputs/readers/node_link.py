"""Reader of node-link JSON, as written by NetworkX, d3, Cytoscape.js and graphology."""

import json
from collections.abc import Hashable
from itertools import chain, islice
from typing import Any

import numpy as np

from gpu_hicode.core.limits import check_memory
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.adapters.attributes import extract_edge_columns
from gpu_hicode.inputs.ids import as_id_array
from gpu_hicode.inputs.inference.names import find_endpoint_columns
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers.records import MEMORY_FACTOR, Record, normalize_id
from gpu_hicode.inputs.sources import translate_parse_errors
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_option, format_value, format_values

_STRUCTURAL_KEYS = ("nodes", "links", "edges", "elements", "directed", "multigraph")


def read_node_link(text: bytes, options: ReadOptions) -> EdgeTable:
    """Read an object that has a list "links" or "edges", and usually a list "nodes"."""
    import pandas as pd

    check_memory(MEMORY_FACTOR * len(text), "its elements")
    with translate_parse_errors("JSON", "save it as one object with the lists nodes and links"):
        document = json.loads(text)
        nodes, edges, ignored = _split_document(document)
        endpoints = [
            [_to_hashable(edge.pop(key, None)) for edge in edges]
            for key in _select_endpoint_keys(edges, options)
        ]
        if None in (distinct_endpoints := dict.fromkeys(chain(*endpoints))):
            raise InputError("an edge has no source or no target; add it")
        if not nodes:
            nodes = [{"id": node_id} for node_id in distinct_endpoints]
        ids, index_by_endpoint = _resolve_endpoints(nodes, list(distinct_endpoints))
    source, target = (
        np.fromiter(map(index_by_endpoint.__getitem__, column), np.int32) for column in endpoints
    )
    columns, read_metadata = extract_edge_columns(edges, options)
    read_metadata["ignored"] += ignored
    attributes = pd.DataFrame(nodes)
    return EdgeTable(
        source=source,
        target=target,
        **columns,
        nodes=as_id_array(ids),
        is_indexed=True,
        attributes=None if attributes.empty else attributes,
        reading=read_metadata,
    )


def _split_document(document: Any) -> tuple[list[Record], list[Record], list[str]]:
    """Return the node records, the edge records, and the names of the other non-empty keys."""
    lists = document | document.get("elements", {}) if isinstance(document, dict) else {}
    edge_keys = [key for key in ("links", "edges") if isinstance(lists.get(key), list)]
    if len(edge_keys) != 1 and sum(bool(lists[key]) for key in edge_keys) != 1:
        raise InputError(
            "it is JSON, but not an object with one list named links or edges; save the graph "
            "as node-link JSON, or its edges as CSV"
        )
    nodes = [
        _flatten_record(node) if isinstance(node, dict) else {"id": node}
        for node in _check_list(lists.get("nodes", []))
    ]
    edges = [_flatten_record(edge) for key in edge_keys for edge in lists[key]]
    ignored = [key for key, value in lists.items() if value and key not in _STRUCTURAL_KEYS]
    return nodes, edges, ignored


def _check_list(nodes: Any) -> list[Any]:
    if not isinstance(nodes, list):
        raise TypeError("nodes is not a list")
    return nodes


def _flatten_record(record: Any) -> Record:
    """Lift the attributes that Cytoscape.js and graphology nest in an object of their own."""
    if not isinstance(record, dict):
        raise TypeError(f"the edge {format_value(record)} is not an object")
    for key in ("data", "attributes"):
        if isinstance(record.get(key), dict) and record.keys().isdisjoint(record[key]):
            record |= record.pop(key)
    return record


def _select_endpoint_keys(edges: list[Record], options: ReadOptions) -> list[Any]:
    keys = list(dict.fromkeys(chain.from_iterable(islice(edges, 100))))
    columns = find_endpoint_columns(keys)
    source, target = (keys[columns[0]], keys[columns[1]]) if columns else (None, None)
    selected = [options.source or source, options.target or target]
    if edges and not set(selected) <= set(keys):
        raise InputError(
            f"its edges have the keys {format_values(keys)}; name the two that hold the endpoints "
            f"with {format_option(source='KEY', target='KEY')}"
        )
    return selected


def _to_hashable(node_id: Any) -> Hashable:
    """Restore a tuple, which JSON stores as a list. d3 replaces an endpoint with its node."""
    if isinstance(node_id, list):
        return tuple(map(_to_hashable, node_id))
    return (
        _to_hashable(node_id.get("id", node_id.get("index")))
        if isinstance(node_id, dict)
        else node_id
    )


def _resolve_endpoints(
    nodes: list[Record], endpoints: list[Any]
) -> tuple[list[Any], dict[Any, int]]:
    """Remove the ids from `nodes`; return them, and the node index of each endpoint.

    Endpoints are ids, or else indices into `nodes`, as in d3's version 3 and NetworkX 1.
    """
    id_keys = [key for key in ("id", "key", "name", "label") if all(key in node for node in nodes)]
    indices: dict[Hashable, int] = {index: index for index in range(len(nodes))}
    for key in id_keys if nodes else ():
        index_by_id = {_to_hashable(node[key]): index for index, node in enumerate(nodes)}
        if len(index_by_id) < len(nodes) and key == "id":
            raise InputError("two nodes have the same id; make the ids unique")
        if len(index_by_id) == len(nodes):
            for node in nodes:
                del node[key]
            break
    else:
        index_by_id = indices
    unknown = [endpoint for endpoint in endpoints if endpoint not in index_by_id]
    if not unknown:
        return list(index_by_id), index_by_id
    index_by_form = {normalize_id(node_id): index for node_id, index in index_by_id.items()}
    if all(normalize_id(endpoint) in index_by_form for endpoint in unknown):
        matches = {endpoint: index_by_form[normalize_id(endpoint)] for endpoint in unknown}
        return list(index_by_id), index_by_id | matches
    if len(unknown) == len(endpoints) and all(endpoint in indices for endpoint in endpoints):
        return list(index_by_id), indices
    raise InputError(
        f"an edge refers to {format_value(unknown[0])}, which is not among the node ids "
        f"({format_values(index_by_id, 3)}); give every node an id that its edges use"
    )
