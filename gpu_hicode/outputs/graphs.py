"""The graph with its communities as node attributes, in GraphML and GEXF.

Arrow concatenates the XML by column, because a graph library would build an object per edge.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpu_hicode.backends.arrays import to_host
from gpu_hicode.errors import InputError
from gpu_hicode.outputs.naming import choose_unused_name
from gpu_hicode.results.base import Result
from gpu_hicode.storage import ids

_TEXT = pa.large_string()
_ROWS_PER_CHUNK = 2**17
_RESERVED_NAMES = ("id", "label")
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_INVALID_XML_CHARACTERS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
# A parser would turn a bare tab or line end in an attribute into a space.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {
    space: f"&#{ord(space)};" for space in "\t\n\r"
}


class _Attribute(NamedTuple):
    name: str
    kind: str  # a type that both formats have
    values: pa.Array


class _XmlGraph(NamedTuple):
    """The contents of either format, with all text already escaped."""

    ids: pa.Array
    labels: pa.Array
    attributes: list[_Attribute]
    views: pa.Array
    pairs: dict[str, np.ndarray]

    def iter_node_chunks(self) -> Iterator[tuple[pa.Array, pa.Array, list[pa.Array]]]:
        for rows in _iter_chunk_slices(len(self.ids)):
            yield (
                self.ids[rows],
                self.labels[rows],
                [attribute.values[rows] for attribute in self.attributes],
            )

    def iter_edge_chunks(self) -> Iterator[dict[str, pa.Array]]:
        names = {"source": self.ids, "target": self.ids, "view": self.views}
        for rows in _iter_chunk_slices(len(self.pairs["source"])):
            yield {"number": pa.array(np.arange(rows.start, rows.stop))} | {
                name: names[name].take(column[rows]) if name in names else pa.array(column[rows])
                for name, column in self.pairs.items()
            }


def serialize_graph(file_format: str, result: Result) -> Iterator[Any]:
    """Return the chunks of the graph file; `file_format` is "graphml" or "gexf"."""
    if result.graph is None:
        raise InputError(f"a loaded result has no graph to export as {file_format}; omit export")
    return {"graphml": _serialize_graphml, "gexf": _serialize_gexf}[file_format](
        _build_xml_graph(result)
    )


def _build_xml_graph(result: Result) -> _XmlGraph:
    assert result.graph is not None
    graph, columns = result.graph, dict[str, Any](result.get_columns())
    labels = _build_attribute("label", columns.pop("node")).values.cast(_TEXT)
    attributes = [_build_attribute(name, values) for name, values in columns.items()]
    if graph.attributes is not None:
        attributes += _build_input_attributes(graph.attributes, columns, labels)
    # Customer 17 and merchant 17, or 7 and "7", have the same text, and XML needs unique ids.
    are_labels_unique = pc.count_distinct(labels).as_py() == len(labels)
    return _XmlGraph(
        labels if are_labels_unique else _concatenate_rows("n", pa.array(np.arange(len(labels)))),
        labels,
        attributes,
        _escape_xml(ids.to_text_column(graph.views)),
        {k: to_host(column) for k, column in graph.pairs._asdict().items() if column is not None},
    )


def _build_input_attributes(
    frame: pd.DataFrame, result_names: Iterable[str], labels: pa.Array
) -> Iterator[_Attribute]:
    """Yield the input's node attributes, renaming each one whose name is already in use."""
    attributes = [_build_attribute(name, values) for name, values in frame.items()]
    input_names = {attribute.name for attribute in attributes}
    used_names = {*_RESERVED_NAMES, *result_names}
    for attribute in attributes:
        name = attribute.name
        if name in _RESERVED_NAMES and attribute.values.cast(_TEXT).equals(labels):
            continue  # it repeats the node ids, which are exported as "label"
        if name in used_names:
            name = choose_unused_name(name, used_names | input_names)
        used_names.add(name)
        yield attribute._replace(name=name)


def _build_attribute(name: str, values: Any) -> _Attribute:
    """Return `values` as a typed attribute, with nulls for missing values."""
    name = _escape_xml(ids.to_text_column([name]))[0].as_py()
    if kind := {"i": "long", "u": "long", "f": "double", "b": "boolean"}.get(values.dtype.kind):
        return _Attribute(name, kind, pa.array(values, from_pandas=True))
    objects = np.asarray(values, dtype=object)
    if (text := ids.to_lossless_column(objects)) is None:
        text = pc.if_else(pd.isna(objects), None, ids.to_text_column(objects))
    return _Attribute(name, "string", _escape_xml(text))


def _escape_xml(text: pa.Array) -> pa.Array:
    for character, entity in _ENTITIES.items():
        text = pc.replace_substring(text, character, entity)
    return pc.replace_substring_regex(text, _INVALID_XML_CHARACTERS, "\N{REPLACEMENT CHARACTER}")


def _iter_chunk_slices(count: int) -> Iterator[slice]:
    for start in range(0, count, _ROWS_PER_CHUNK):
        yield slice(start, min(start + _ROWS_PER_CHUNK, count))


def _concatenate_rows(*parts: Any) -> Any:
    """Concatenate strings and columns by row. A null value or a None part gives ""."""
    if any(part is None for part in parts):
        return ""
    texts = [pa.scalar(p, _TEXT) if isinstance(p, str) else p.cast(_TEXT) for p in (*parts, "")]
    return pc.binary_join_element_wise(*texts).fill_null("")


def _join_lines(*parts: Any) -> pa.Buffer:
    rows = _concatenate_rows(*parts, "\n")
    row_list = pa.LargeListArray.from_arrays([0, len(rows)], rows)
    return pc.binary_join(row_list, pa.scalar("", _TEXT))[0].as_buffer()


def _serialize_graphml(xml_graph: _XmlGraph) -> Iterator[Any]:
    keys = [("label", "node", "label", "string")]
    keys += [
        (f"d{i}", "node", attribute.name, attribute.kind)
        for i, attribute in enumerate(xml_graph.attributes)
    ]
    edge_attributes = {"weight": "double", "view": "string"}
    keys += [
        (name, "edge", name, kind)
        for name, kind in edge_attributes.items()
        if name in xml_graph.pairs
    ]
    yield (
        f'{_DECLARATION}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        + "".join(
            '<key id="{}" for="{}" attr.name="{}" attr.type="{}"/>\n'.format(*k) for k in keys
        )
        + '<graph edgedefault="undirected">\n'
    ).encode()

    def format_data(key: str, values: Any) -> Any:
        return _concatenate_rows(f'<data key="{key}">', values, "</data>")

    for node, label, columns in xml_graph.iter_node_chunks():
        values = [format_data(f"d{i}", column) for i, column in enumerate(columns)]
        yield _join_lines('<node id="', node, '">', format_data("label", label), *values, "</node>")
    for edge in xml_graph.iter_edge_chunks():
        endpoints = ('source="', edge["source"], '" target="', edge["target"], '"')
        yield _join_lines(
            "<edge ",
            *endpoints,
            ">",
            *(format_data(k, edge.get(k)) for k in edge_attributes),
            "</edge>",
        )
    yield b"</graph>\n</graphml>\n"


def _serialize_gexf(xml_graph: _XmlGraph) -> Iterator[Any]:
    # More tools read version 1.2, but only 1.3 tells parallel edges apart, by their "kind".
    has_views = "view" in xml_graph.pairs
    namespace, version = ("gexf.net/1.3", "1.3") if has_views else ("www.gexf.net/1.2draft", "1.2")
    format_declaration = '<attribute id="{}" title="{}" type="{}"/>\n'.format
    edge_attributes = (
        f'<attributes class="edge">\n{format_declaration("view", "view", "string")}</attributes>\n'
    )
    yield (
        f'{_DECLARATION}<gexf xmlns="http://{namespace}" version="{version}">\n'
        '<graph defaultedgetype="undirected" mode="static">\n<attributes class="node">\n'
        + "".join(
            format_declaration(i, attribute.name, attribute.kind)
            for i, attribute in enumerate(xml_graph.attributes)
        )
        + f"</attributes>\n{edge_attributes * has_views}<nodes>\n"
    ).encode()

    def format_attvalues(columns: dict[Any, Any]) -> Any:
        values = (
            _concatenate_rows(f'<attvalue for="{k}" value="', v, '"/>') for k, v in columns.items()
        )
        return _concatenate_rows("<attvalues>", *values, "</attvalues>")

    for node, label, columns in xml_graph.iter_node_chunks():
        values = format_attvalues(dict(enumerate(columns)))
        yield _join_lines('<node id="', node, '" label="', label, '">', values, "</node>")
    yield b"</nodes>\n<edges>\n"
    for edge in xml_graph.iter_edge_chunks():
        endpoints = ('" source="', edge["source"], '" target="', edge["target"], '"')
        weight = _concatenate_rows(' weight="', edge.get("weight"), '"')
        kind = _concatenate_rows(' kind="', edge.get("view"), '"')
        values = format_attvalues({"view": edge["view"]}) if has_views else ""
        yield _join_lines(
            '<edge id="', edge["number"], *endpoints, weight, kind, ">", values, "</edge>"
        )
    yield b"</edges>\n</graph>\n</gexf>\n"
