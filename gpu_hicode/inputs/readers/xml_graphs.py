"""Readers of GraphML and GEXF.

NetworkX's XML readers expand entities and reject the files of current Gephi versions. These
readers handle the parser's events, and so build no element tree.
"""

from collections.abc import Iterable
from typing import Any
from xml.parsers import expat

from gpu_hicode.core.limits import check_memory
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers.records import (
    MEMORY_FACTOR,
    GraphRecords,
    PeriodValues,
    Record,
    add_value,
    combine_graphs,
)
from gpu_hicode.inputs.sources import translate_parse_errors
from gpu_hicode.inputs.table import EdgeTable

_YED_LABEL_TAGS = ("NodeLabel", "EdgeLabel", "Label.Text")
# Containers, and the file's metadata.
_GEXF_SKIPPED_TAGS = {
    *("gexf", "nodes", "edges", "attvalues", "options"),
    *("meta", "creator", "description", "keywords"),
}


def read_graphml(data: bytes, options: ReadOptions) -> EdgeTable:
    """Read nodes and edges at any depth. Each top-level graph is a view, if there are several."""
    return _GraphMLParser().parse(data, options).to_table(options)


def read_gexf(data: bytes, options: ReadOptions) -> EdgeTable:
    """Read any GEXF version. An edge's `kind` is its view, and a dynamic weight is summed."""
    return _GexfParser().parse(data, options).to_table(options)


class _GraphParser:
    """The handlers of the elements that both formats have: graph, node, edge and default."""

    format_name: str

    def __init__(self) -> None:
        self.graph = GraphRecords()
        self.graphs = [self.graph]
        self.graph_names: list[str | None] = []
        # The tag and the attributes of each open graph, node and edge, innermost last.
        self.owners: list[tuple[str, Record]] = [("graph", {})]
        # The attribute name by element type and key id, and the default value by attribute name.
        self.names: dict[str, dict[str, str]] = {"node": {}, "edge": {}, "graph": {}}
        self.defaults: dict[str, Record] = {"node": {}, "edge": {}, "graph": {}}
        self.declaration: tuple[list[str], str] = ([], "")
        self.text: list[str] = []

    def parse(self, data: bytes, options: ReadOptions) -> GraphRecords:
        """Return the records in `data`. An entity declaration raises."""
        check_memory(MEMORY_FACTOR * len(data), "its elements")
        with translate_parse_errors(self.format_name):
            self.parser = expat.ParserCreate(options.encoding)
            self.parser.buffer_text = True
            self.parser.EntityDeclHandler = _reject_entity
            self.parser.StartElementHandler = self.handle_start
            self.parser.EndElementHandler = self.handle_end
            try:
                self.parser.Parse(data.lstrip(), True)
            except KeyError as error:
                raise InputError(
                    f"the element at line {self.parser.CurrentLineNumber:,} has no {error}; add it"
                ) from None
            finally:
                del self.parser  # Its handlers form a reference cycle that holds the records.
        records = combine_graphs(self.graphs, self.graph_names)
        self.complete_records(records)
        return records

    def handle_start(self, tag: str, attributes: Record) -> None:
        if tag == "edge":
            self.graph.sources.append(attributes.pop("source"))
            self.graph.targets.append(attributes.pop("target"))
            self.graph.edges.append(attributes)
            self.owners.append((tag, attributes))
        elif tag == "node":
            self.graph.add_node(attributes.pop("id"), attributes)
            self.owners.append((tag, attributes))
        elif tag == "graph":
            if len(self.owners) == 1:
                if self.graph_names:
                    self.graph = GraphRecords()
                    self.graphs.append(self.graph)
                self.graph_names.append(attributes.get("id"))
            self.owners.append((tag, {}))
        elif tag == "default":
            self.start_text()
        elif ":" in tag:
            self.handle_start(tag.rpartition(":")[2], attributes)
        else:
            self.report_ignored(tag)

    def handle_end(self, tag: str) -> None:
        if tag in ("edge", "node", "graph"):
            self.owners.pop()
        elif tag == "default":
            element_types, name = self.declaration
            if text := self.end_text():
                for element_type in element_types:
                    self.defaults[element_type][name] = text
        elif ":" in tag:
            self.handle_end(tag.rpartition(":")[2])

    def declare_attribute(self, element_type: str, key: str, name: str) -> None:
        """Record the `name` of the attribute `key`, for one element type or for "all"."""
        element_types = [other for other in self.names if element_type in (other, "all")]
        for other in element_types:
            self.names[other][key] = name
        self.declaration = (element_types, name)

    def complete_records(self, records: GraphRecords) -> None:
        """Fill in the default attribute values."""
        for element_type, group in ("node", records.nodes.values()), ("edge", records.edges):
            for name, value in self.defaults[element_type].items():
                for record in group:
                    record.setdefault(name, value)

    def report_ignored(self, name: str) -> None:
        """Record that the innermost open element's `name` is not used."""
        tag = self.owners[-1][0]
        self.graph.ignored[name if tag == "edge" else f"{tag}.{name}"] = None

    def start_text(self) -> None:
        self.text.clear()
        self.parser.CharacterDataHandler = self.text.append

    def end_text(self) -> str:
        self.parser.CharacterDataHandler = None
        return "".join(self.text)


class _GraphMLParser(_GraphParser):
    """Reads each `data` element as an attribute, named by its key's `attr.name` or else `id`."""

    format_name = "GraphML"

    def __init__(self) -> None:
        super().__init__()
        self.data_key = ""
        self.data_depth = 0  # The number of open elements from the outermost `data` on.
        self.has_markup = self.is_label = False

    def handle_start(self, tag: str, attributes: Record) -> None:
        if self.data_depth:
            self.data_depth += 1
            self.has_markup = True
            self.handle_label_boundary()
            self.is_label = tag.rpartition(":")[2] in _YED_LABEL_TAGS
        elif tag == "data":
            self.data_key, self.data_depth = attributes["key"], 1
            self.has_markup = self.is_label = False
            self.start_text()
        elif tag == "key":
            key = attributes["id"]
            name = attributes.get("attr.name") or attributes.get("yfiles.type") or key
            self.declare_attribute(attributes.get("for", "all"), key, name)
        elif tag in ("hyperedge", "locator"):
            raise InputError(f"it contains a {tag}, which is not supported; replace it with edges")
        elif tag == "port":
            self.report_ignored(tag)
            self.owners.append((tag, {}))
        elif tag != "graphml":
            _GraphParser.handle_start(self, tag, attributes)

    def handle_end(self, tag: str) -> None:
        if self.data_depth == 1:
            self.data_depth = 0
            owner_tag, record = self.owners[-1]
            name = self.names.get(owner_tag, {}).get(self.data_key, self.data_key)
            text = self.end_text()
            if self.has_markup or owner_tag in ("graph", "port"):
                self.report_ignored(name)
            elif text and not text.isspace():
                add_value(record, name, text)
        elif self.data_depth:
            self.data_depth -= 1
            self.handle_label_boundary()
        elif tag == "port":
            self.owners.pop()
        else:
            _GraphParser.handle_end(self, tag)

    def handle_label_boundary(self) -> None:
        """At a tag within `data`, store the preceding text if it is the first yEd label."""
        if self.is_label and (label := "".join(self.text).strip()):
            self.owners[-1][1].setdefault("yEd label", label)
        self.is_label = False
        self.text.clear()

    def complete_records(self, records: GraphRecords) -> None:
        super().complete_records(records)
        for group in records.nodes.values(), records.edges:
            _merge_if_consistent(group, "yEd label", "label")


class _GexfParser(_GraphParser):
    """Reads an element's XML attributes and its `attvalue` elements as attributes."""

    format_name = "GEXF"

    def __init__(self) -> None:
        super().__init__()
        self.element_type, self.is_dynamic = "", False
        # By element type, the static attributes that are titled like one of its XML attributes.
        self.shadowed: dict[str, list[str]] = {"node": [], "edge": []}

    def handle_start(self, tag: str, attributes: Record) -> None:
        if tag in ("edge", "node"):
            for name in self.shadowed[tag]:
                if name in attributes:
                    attributes[f"@{name}"] = attributes.pop(name)
            _GraphParser.handle_start(self, tag, attributes)
        elif tag == "attvalue":
            self.add_attvalue(attributes)
        elif tag == "attributes":
            self.element_type = attributes.get("class", "all")
            self.is_dynamic = attributes.get("mode") == "dynamic"
        elif tag == "attribute":
            key = attributes["id"]
            # A dynamic attribute with this id replaces the XML attribute, whatever its title.
            is_weight = self.is_dynamic and key == "weight"
            name = key if is_weight else attributes.get("title") or key
            self.declare_attribute(self.element_type, key, name)
            if name in ("weight", "label", "kind") and not self.is_dynamic:
                self.shadowed.get(self.element_type, []).append(name)
        elif tag not in _GEXF_SKIPPED_TAGS:
            _GraphParser.handle_start(self, tag, attributes)

    def add_attvalue(self, attributes: Record) -> None:
        owner_tag, record = self.owners[-1]
        key: str = attributes.pop("for" if "for" in attributes else "id")
        name, value = self.names[owner_tag].get(key, key), attributes.pop("value", "")
        if owner_tag == "graph":
            self.report_ignored(name)
        elif value and attributes:  # The other XML attributes give the period.
            if not isinstance(record.get(name), PeriodValues):
                record[name] = PeriodValues()
            record[name].append(value)
            self.graph.ignored["periods"] = None
        elif value:
            record[name] = value

    def complete_records(self, records: GraphRecords) -> None:
        for element_type, group in ("node", records.nodes.values()), ("edge", records.edges):
            for name in self.shadowed[element_type]:
                _merge_if_consistent(group, f"@{name}", name)
        for node_id, node in records.nodes.items():
            if node.get("label") == node_id:
                del node["label"]
        _merge_if_consistent(records.edges, "kind", "view")
        super().complete_records(records)


def _merge_if_consistent(records: Iterable[Record], name: str, merged_name: str) -> None:
    """Rename the attribute `name` to `merged_name`, unless a record has different values."""
    matching = [record for record in records if name in record]
    if all(record.get(merged_name, record[name]) == record[name] for record in matching):
        for record in matching:
            record[merged_name] = record.pop(name)


def _reject_entity(*_: Any) -> None:
    raise InputError(
        "it declares XML entities, which are not expanded; replace them with their text"
    )
