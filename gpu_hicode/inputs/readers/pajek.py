"""Reader of Pajek networks and projects, and of Infomap's extensions of that format.

NetworkX's reader drops a second edge section and the list sections.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from gpu_hicode.core.limits import check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers import values
from gpu_hicode.inputs.readers.pajek_edges import EDGE_KEYWORDS, Section, parse_edge_sections
from gpu_hicode.inputs.readers.records import build_attribute_frame, select_named_item
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_count, format_value

_NODE_VALUE_KEYWORDS = ("partition", "vector")
# The objects of a project file other than networks. Each has a *Vertices line of its own.
_OBJECT_KEYWORDS = (*_NODE_VALUE_KEYWORDS, "permutation", "cluster", "hierarchy")
KEYWORDS = ("network", "description", "vertices", "states", *EDGE_KEYWORDS, *_OBJECT_KEYWORDS)

_HEADING = re.compile(rb'\n[ \t]*\*[ \t]*([a-zA-Z]*)((?:"[^"\n]*"|[^\n#%])*)[^\n]*')
_VERTEX = re.compile(r'\s*([0-9]{1,18})(?:\s+(?:"([^"]*)"|([^\s"#]\S*)))?(?:\s+([^\s#])?.*)?')


class _Vertices(NamedTuple):
    """A *Vertices section: the declared counts, and the label of each listed vertex."""

    counts: list[int]
    labels: dict[int, str]
    has_parameters: bool


def read_pajek(text: bytes, options: ReadOptions) -> EdgeTable:
    """Read one network. Relations and layers are views; unique labels become the node ids."""
    networks, objects = _group_sections(_split_sections(text))
    name = select_named_item(list(networks), options, "network")
    vertices = _parse_vertices([s for s in networks[name] if s.keyword == "vertices"])
    edge_sections = [section for section in networks[name] if section.keyword in EDGE_KEYWORDS]
    ignored = [f"*Network {other}" for other in networks if other != name]
    ignored += ["*Description"] * any(s.keyword == "description" for s in networks[name])
    ignored += ["vertex parameters"] * vertices.has_parameters
    rows, views = parse_edge_sections(edge_sections, vertices.counts, options, ignored)
    numbers, source, target = _index_vertices(vertices, rows.source, rows.target)

    columns = _parse_node_values(objects, len(numbers), len(networks), ignored)
    labels = [vertices.labels.get(n, "") for n in numbers.tolist()] if vertices.labels else []
    has_unique_labels = len(set(labels) - {""}) == len(numbers)
    if any(labels) and not has_unique_labels:
        columns["label"] = arrow.from_strings(labels)
    return EdgeTable(
        source=source,
        target=target,
        weight=rows.weight,
        view=rows.view,
        views=views,
        nodes=values.parse_id_list(labels) if has_unique_labels else numbers,
        is_indexed=True,
        attributes=build_attribute_frame(columns),
        reading={"ignored": list(dict.fromkeys(ignored))},
    )


def _split_sections(text: bytes) -> list[Section]:
    """Split `text` at its headings, without comment lines; raise on an unknown section."""
    text = b"\n" + text
    if b"%" in text or b"#" in text:
        text = re.sub(rb"\n[ \t]*[%#][^\n]*", b"", text)
    preamble, *parts = _HEADING.split(text)
    if preamble.strip():
        raise InputError(
            f"it begins with {format_value(preamble.strip()[:40].decode(errors='replace'))}, where "
            "a Pajek file has a heading such as *Vertices; remove those lines or prefix them with %"
        )
    sections = [
        Section(keyword.lower().decode(), title.decode().strip(), body + b"\n")
        for keyword, title, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    for section in sections:
        if section.keyword not in KEYWORDS or section.keyword == "states":
            raise InputError(
                f"the section *{section.keyword.title()} is not supported; save the network with "
                "the sections *Vertices and *Edges"
            )
    return sections


def _group_sections(sections: list[Section]) -> tuple[dict[str, list[Section]], list[Section]]:
    """Return the sections of each network by name, and the other objects with their values."""
    networks: list[tuple[str, list[Section]]] = []
    objects: list[Section] = []
    previous_keyword = None
    for section in sections:
        if section.keyword in _OBJECT_KEYWORDS:
            objects.append(section)
        elif section.keyword == "vertices" and previous_keyword in _OBJECT_KEYWORDS:
            objects[-1] = objects[-1]._replace(body=objects[-1].body + section.body)
        elif section.keyword == "network":
            if section.body.strip():
                raise InputError("rows follow *Network; put *Vertices or *Edges above them")
            networks.append((section.title.strip('"'), []))
        elif networks:
            networks[-1][1].append(section)
        else:
            networks.append(("", [section]))
        previous_keyword = section.keyword
    names = [name for name, _ in networks]
    if not all(names) or len(set(names)) < len(names):
        names = [str(index + 1) for index in range(len(names))]
    return {name: group for name, (_, group) in zip(names, networks, strict=True)}, objects


def _parse_vertices(sections: list[Section]) -> _Vertices:
    if len(sections) > 1:
        raise InputError("it has two *Vertices sections; begin each network with a *Network line")
    _, title, body = sections[0] if sections else Section("vertices", "", b"")
    if not re.fullmatch(r"([0-9]{1,30}(\s+[0-9]{1,30})?)?", title):
        raise InputError(f"*Vertices is followed by {format_value(title)}; write the vertex count")
    counts = [int(count) for count in title.split()]
    check_size(max(counts, default=0))
    labels, has_parameters = {}, False
    for line in filter(str.strip, body.decode().split("\n")):
        vertex = _VERTEX.fullmatch(line)
        if vertex is None or int(vertex[1]) in labels:
            raise InputError(
                f"the line {format_value(line)} under *Vertices is not a new vertex number and a "
                "label; fix it, or put *Edges above the edges"
            )
        labels[int(vertex[1])] = vertex[2] or vertex[3] or ""
        has_parameters |= vertex[4] is not None
    return _Vertices(counts, labels, has_parameters)


def _index_vertices(
    vertices: _Vertices, source: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sorted vertex numbers, and the endpoints as indices into them.

    Pajek numbers vertices from 1. Infomap allows any numbers, and needs no count.
    """
    used = np.concatenate([np.fromiter(vertices.labels, np.int64), source, target])
    if vertices.counts:
        first_number = int(used.min(initial=1))
        if first_number >= 0 and used.max(initial=0) < first_number + vertices.counts[0]:
            numbers = np.arange(vertices.counts[0]) + first_number
            return numbers, source - first_number, target - first_number
    numbers = np.unique(used)
    if vertices.counts and len(numbers) != vertices.counts[0]:
        raise InputError(
            f"*Vertices declares {format_count(vertices.counts[0], 'node')}, but the file uses "
            f"numbers from {numbers[0]} to {numbers[-1]}; fix the count or remove it"
        )
    return numbers, np.searchsorted(numbers, source), np.searchsorted(numbers, target)


def _parse_node_values(
    objects: list[Section], n_nodes: int, n_networks: int, ignored: list[str]
) -> dict[str, Any]:
    """Return the partitions and vectors of the only network; add other objects to `ignored`."""
    columns: dict[str, Any] = {}
    for keyword, title, body in objects:
        name, cells = title.strip('"') or keyword, body.decode().split()
        is_node_column = keyword in _NODE_VALUE_KEYWORDS and len(cells) == n_nodes
        if is_node_column and n_networks == 1 and name not in (*columns, "label"):
            columns[name] = arrow.from_strings(cells)
        else:
            ignored.append(f"*{keyword.title()} {title}".strip())
    return columns
