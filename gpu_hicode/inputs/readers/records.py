"""Node and edge records with text attributes, and checks shared by the structured formats."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.adapters.attributes import extract_edge_columns
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers import values
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_option, format_value, format_values

# The approximate ratio of the parsed Python objects' memory to the file size.
MEMORY_FACTOR = 12
# The entry of `reading["ignored"]` for interlayer couplings, which aligned views make redundant.
COUPLINGS = "edges from a node to itself in another layer"


class MultipleValues(list[str]):
    """The values of an attribute that one node or edge has more than once."""

    def __str__(self) -> str:
        """Return the first value, by which the attribute's type is inferred."""
        return self[0]


class PeriodValues(MultipleValues):
    """The values of a dynamic attribute, one for each period of time."""


type Record = dict[str, Any]
"""Attributes by name. Each is a string or `MultipleValues`."""


def add_value(record: Record, name: str, value: str) -> None:
    """Set `record[name]`; if it has another value already, keep both as `MultipleValues`."""
    previous = record.setdefault(name, value)
    if isinstance(previous, MultipleValues):
        previous.append(value)
    elif previous != value:
        record[name] = MultipleValues([previous, value])


@dataclass
class GraphRecords:
    """The nodes and edges of a file.

    Attributes
    ----------
    nodes
        The attributes of each declared node, by id.
    sources
        The id of each edge's source.
    targets
        The id of each edge's target.
    edges
        The attributes of each edge.
    views
        The names of the views that the file's structure defines, rather than an attribute.
    edge_views
        Each edge's index into `views`.
    view_nodes
        For each view, the ids of the nodes that it declares; empty if unknown.
    ignored
        The names of the parts of the file that are not used, as an ordered set.
    """

    nodes: dict[str, Record] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    edges: list[Record] = field(default_factory=list)
    views: list[str] = field(default_factory=list)
    edge_views: list[int] = field(default_factory=list)
    view_nodes: list[list[str]] = field(default_factory=list)
    ignored: dict[str, None] = field(default_factory=dict)

    def add_node(self, node_id: str, attributes: Record) -> None:
        """Add a node; raise if `node_id` already exists."""
        if node_id in self.nodes:
            raise InputError(f"two nodes have the id {format_value(node_id)}; make the ids unique")
        self.nodes[node_id] = attributes

    def to_table(self, options: ReadOptions) -> EdgeTable:
        """Convert to an `EdgeTable`. An edge without the weight attribute has weight 1."""
        ids, index_by_id = self._index_nodes()
        source, target, *declared = (
            np.fromiter(map(index_by_id.__getitem__, column), np.int32, len(column))
            for column in (self.sources, self.targets, *self.view_nodes)
        )
        has_structural_views = bool(self.views) and options.view is None
        columns, read_metadata = extract_edge_columns(
            self.edges, replace(options, view="none") if has_structural_views else options, "1"
        )
        labels = read_metadata["columns"]
        if "weight" in columns:
            columns["weight"] = _parse_weights(columns["weight"], labels["weight"], options.decimal)
        if "view" in columns:
            strings = _to_single_values(columns["view"], labels["view"], "view")
            (columns["view"],) = values.parse_id_columns([strings])
        if has_structural_views:
            columns |= self._build_view_columns(source, target, declared)
        attributes = self._build_attribute_frame(ids)
        read_metadata["ignored"] = list(dict.fromkeys([*read_metadata["ignored"], *self.ignored]))
        if 0 < len(self.nodes) < len(ids):
            read_metadata["unlisted_nodes"] = len(ids) - len(self.nodes)
        return EdgeTable(
            source=source,
            target=target,
            **columns,
            nodes=values.parse_id_list(ids),
            is_indexed=True,
            attributes=attributes,
            reading=read_metadata,
        )

    def _build_view_columns(
        self, source: np.ndarray, target: np.ndarray, declared: list[np.ndarray]
    ) -> dict[str, Any]:
        """Return `EdgeTable`'s view fields. A view covers its `declared` nodes and endpoints."""
        view = np.array(self.edge_views, dtype=np.int32)
        covered = tuple(
            np.unique(np.concatenate([nodes, source[view == index], target[view == index]]))
            if len(nodes)
            else None
            for index, nodes in enumerate(declared)
        )
        return {"view": view, "views": tuple(self.views), "covered": covered}

    def _index_nodes(self) -> tuple[list[str], dict[str, int]]:
        """Return the declared ids, then those that only edges use; and the index of each id."""
        ids = list(self.nodes)
        index_by_id = {node_id: index for index, node_id in enumerate(ids)}
        if undeclared := set(self.sources).union(self.targets).difference(index_by_id):
            index_by_form = {normalize_id(node_id): index for node_id, index in index_by_id.items()}
            for node_id in filter(undeclared.__contains__, _interleave(self.sources, self.targets)):
                index_by_id[node_id] = index_by_form.setdefault(normalize_id(node_id), len(ids))
                if index_by_id[node_id] == len(ids):
                    ids.append(node_id)
                undeclared.remove(node_id)
        return ids, index_by_id

    def _build_attribute_frame(self, ids: list[str]) -> Any:
        """Return the node attributes. One with several values for a node is ignored."""
        records, columns = [self.nodes.get(node_id, {}) for node_id in ids], {}
        for name in dict.fromkeys(chain.from_iterable(records)):
            cells = [record.get(name, "") for record in records]
            if set(map(type, cells)) == {str}:
                columns[name] = arrow.from_strings(cells)
            else:
                self.ignored[f"node.{name}"] = None
        return build_attribute_frame(columns)


def combine_graphs(graphs: Sequence[GraphRecords], names: Sequence[str | None]) -> GraphRecords:
    """Return the only graph, or else one view per graph, numbered unless `names` are unique."""
    if len(graphs) == 1:
        return graphs[0]
    are_named = len(set(filter(None, names))) == len(graphs)
    combined = GraphRecords()
    for index, graph in enumerate(graphs):
        for node_id, attributes in graph.nodes.items():
            merged = combined.nodes.setdefault(node_id, {})
            for name, value in attributes.items():
                add_value(merged, name, value)
        combined.sources += graph.sources
        combined.targets += graph.targets
        combined.edges += graph.edges
        combined.views.append(str(names[index] if are_named else index + 1))
        combined.edge_views += [index] * len(graph.edges)
        combined.view_nodes.append(list(graph.nodes))
        combined.ignored |= graph.ignored
    return combined


def normalize_id(node_id: Any) -> str:
    """Return the form in which an endpoint matches a node: trimmed, with accents composed."""
    return unicodedata.normalize("NFC", str(node_id).strip())


def build_attribute_frame(columns: dict[str, Any]) -> Any:
    """Parse string columns as a frame of node attributes; return None if there are none."""
    from gpu_hicode.inputs.nodes import parse_attribute_columns

    return parse_attribute_columns(columns) if columns else None


def _interleave(sources: list[str], targets: list[str]) -> Iterable[str]:
    return chain.from_iterable(zip(sources, targets, strict=True))


def _parse_weights(cells: list[Any], name: str, decimal: str | None) -> np.ndarray:
    """Parse the weights. A dynamic weight is the sum over its periods."""
    description = f"attribute {format_value(name)}"
    if PeriodValues not in set(map(type, cells)):
        return values.parse_floats(_to_single_values(cells, name, "weight"), description, decimal)
    periods = [cell if isinstance(cell, PeriodValues) else [cell] for cell in cells]
    strings = _to_single_values(list(chain.from_iterable(periods)), name, "weight")
    weights = values.parse_floats(strings, description, decimal)
    starts = np.cumsum([0, *map(len, periods[:-1])])
    # A negative period is kept, so that the sum does not hide it from validation.
    minima = np.minimum.reduceat(weights, starts)
    return np.where(minima < 0, minima, np.add.reduceat(weights, starts))


def _to_single_values(cells: list[Any], name: str, role: str) -> Any:
    """Return `cells` as a string column; raise if a cell holds different values."""
    if set(map(type, cells)) - {str}:
        for cell in cells:
            if isinstance(cell, MultipleValues) and len(set(cell)) > 1:
                raise InputError(
                    f"an edge has the values {format_values(cell, 3)} for the attribute "
                    f"{format_value(name)}; keep one, or give {format_option(**{role: 'none'})}"
                )
        cells = [cell[0] if isinstance(cell, MultipleValues) else cell for cell in cells]
    return arrow.from_strings(cells)


def select_named_item(item_names: list[str], options: ReadOptions, noun: str) -> str:
    """Return the item that `options.sheet` names, or the only one; `noun` is their type."""
    if not item_names:
        raise InputError(f"it contains no {noun}; check that it is the intended file")
    if options.sheet in item_names or (options.sheet is None and len(item_names) == 1):
        return options.sheet or item_names[0]
    raise InputError(
        f"it contains {format_values(item_names)}; choose one {noun}, such as "
        f"{format_option(sheet=item_names[0])}"
    )
