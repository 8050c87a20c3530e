"""Reader of GML, in which each key has a number, a string or a bracketed list of keys.

NetworkX's parser is five times slower, rejects duplicate edges, and misparses 1e-5.
"""

import html
import re
from typing import NamedTuple

from gpu_hicode.core.limits import check_memory
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers.records import (
    MEMORY_FACTOR,
    GraphRecords,
    Record,
    add_value,
    combine_graphs,
)
from gpu_hicode.inputs.sources import translate_parse_errors
from gpu_hicode.inputs.table import EdgeTable

_WHITESPACE_OR_COMMENT = r"\s*+(?:#[^\n]*+\s*+)*+"
# The usual start of an edge is one match instead of three.
_EDGE_START = r"edge\s*+\[\s*+source (0|[1-9]\d*+)\s++target (0|[1-9]\d*+)(?=\s)"
# A number's plus sign and leading zeros are skipped, so that 07 and 7 are one id.
_ENTRY = re.compile(
    rf"{_WHITESPACE_OR_COMMENT}(?:{_EDGE_START}|(\w++){_WHITESPACE_OR_COMMENT}"
    r'(?:\+?0*(?=\d))?(\[|"[^"]*+"|[^\s\[\]"#]++)|(\S|\Z))'
)
_ENTITY = re.compile(r"&#?\w+;")


class _Graph(NamedTuple):
    """The node lists, edge lists and other keys of one `graph` list."""

    nodes: list[Record]
    edges: list[Record]
    attributes: Record


def read_gml(text: bytes, options: ReadOptions) -> EdgeTable:
    """Read each GML graph as a view. If every node has a unique label, labels become node ids."""
    check_memory(MEMORY_FACTOR * len(text), "its elements")
    parsed_graphs, ignored = _parse_graphs(text.decode())
    if not parsed_graphs:
        raise InputError("it contains no GML graph; check that it is the intended file")
    has_unique_labels = all(
        len({node["label"] for node in graph.nodes if isinstance(node.get("label") or 0, str)})
        == len(graph.nodes)
        for graph in parsed_graphs
    )
    with translate_parse_errors(
        "GML", "give every node one id, and every edge two of them as source and target"
    ):
        graphs = [_collect_records(graph, has_unique_labels) for graph in parsed_graphs]
        names = [g.attributes.get("label") or g.attributes.get("name") for g in parsed_graphs]
        records = combine_graphs(graphs, names)
    records.ignored |= ignored
    return records.to_table(options)


def _collect_records(graph: _Graph, has_unique_labels: bool) -> GraphRecords:
    records, ids = GraphRecords(edges=graph.edges), {}
    for node in graph.nodes:
        records.add_node(key := node.pop("id"), node)
        ids[key] = node.pop("label") if has_unique_labels else key
    records.nodes = {ids[key]: node for key, node in records.nodes.items()}
    records.sources = [ids[edge.pop("source")] for edge in graph.edges]
    records.targets = [ids[edge.pop("target")] for edge in graph.edges]
    unused_keys = (key for key in graph.attributes if key not in ("directed", "multigraph"))
    records.ignored = dict.fromkeys(f"graph.{key}" for key in unused_keys)
    return records


def _parse_graphs(text: str) -> tuple[list[_Graph], dict[str, None]]:
    """Return the graphs, and the names of the nested lists, which are ignored."""
    graphs: list[_Graph] = []
    ignored: dict[str, None] = {}
    graph = _Graph([], [], {})
    current: Record = {}
    stack: list[tuple[str, Record]] = []
    for entry in _ENTRY.finditer(text):
        source, target, key, value, punctuation = entry.groups()
        if source:
            stack.append(("edge", current))
            current = {"source": source, "target": target}
        elif value == "[":
            stack.append((key, current))
            current = {}
        elif key:
            value = _decode_string(value) if value[0] == '"' else value
            if key in current:
                add_value(current, key, value)
            else:
                current[key] = value
        elif punctuation == "]" and stack:
            completed, (key, current) = current, stack.pop()
            if key in ("edge", "node") and len(stack) == 1 and stack[0][0] == "graph":
                (graph.edges if key == "edge" else graph.nodes).append(completed)
            elif key == "graph" and not stack:
                graphs.append(graph._replace(attributes=completed))
                graph = _Graph([], [], {})
            elif len(stack) < 3:
                parent = stack[-1][0] if stack else "edge"
                ignored[key if parent == "edge" else f"{parent}.{key}"] = None
        elif punctuation or stack:
            line = text.count("\n", 0, entry.start(5)) + 1
            raise InputError(
                f"it cannot be read as GML at line {line:,}; check that it is complete, that each "
                "key has a value, and that brackets and quotation marks are closed"
            )
    return graphs, ignored


def _decode_string(value: str) -> str:
    """Return a quoted string on one line, without quotes and with its entities decoded."""
    if "\n" in value:
        value = " ".join(line.strip() for line in value.splitlines())
    if "&" not in value:
        return value[1:-1]
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), value[1:-1])
