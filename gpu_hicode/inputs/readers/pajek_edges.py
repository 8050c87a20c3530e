"""Parsing of the edge sections of Pajek and Infomap files."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_hicode.core.graph import COOEdges
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.indexing import check_no_interlayer_edges
from gpu_hicode.inputs.options import ReadOptions, is_disabled
from gpu_hicode.inputs.readers import values
from gpu_hicode.inputs.readers.records import COUPLINGS
from gpu_hicode.inputs.readers.tokens import Tokens, tokenize_lines
from gpu_hicode.inputs.sources import translate_parse_errors
from gpu_hicode.utils.formatting import format_value

# The integer fields that precede the optional weight on each line of a section.
_FIELDS_BY_KEYWORD = {
    **dict.fromkeys(("arcs", "edges", "links", "bipartite"), ("source", "target")),
    **dict.fromkeys(("multilayer", "multiplex"), ("layer", "source", "target_layer", "target")),
    "intra": ("layer", "source", "target"),
    "inter": ("layer", "source", "target_layer"),
}
EDGE_KEYWORDS = (*_FIELDS_BY_KEYWORD, "arcslist", "edgeslist", "matrix")

_PARAMETER_NAME = r"^([achklpsw][a-z12]?|lphi|fos|font)$"
_RELATION_HEADING = re.compile(r':\s*([0-9]{1,18})\s*"?([^"]*)')
_RELATION_PREFIX = re.compile(rb"(?m)^[ \t]*([0-9]{1,18})[ \t]*:")


class Section(NamedTuple):
    """A section's lowercase keyword, the rest of its heading, and its lines."""

    keyword: str
    title: str
    body: bytes


def parse_edge_sections(
    sections: list[Section], vertex_counts: list[int], options: ReadOptions, ignored: list[str]
) -> tuple[COOEdges, tuple[str, ...]]:
    """Return the edges by vertex number, and the view names; add unused parts to `ignored`."""
    names: dict[int, str] = {}
    empty = np.empty(0, np.int64)
    parts = [COOEdges(empty, empty, None, empty)]
    for section in sections:
        relation = 0
        if heading := _RELATION_HEADING.match(section.title):
            relation = int(heading[1])
            names[relation] = names.get(relation) or heading[2]
        if not section.body.strip():
            continue
        with translate_parse_errors("Pajek", f"fix the section *{section.keyword.title()}"):
            rows = _parse_section(section, relation, vertex_counts, options, ignored)
        parts.append(rows)
        for number in pc.unique(arrow.from_numpy(np.asarray(rows.view))).sort().to_pylist():
            names.setdefault(number, "")

    source, target, view = (
        np.concatenate([getattr(rows, role) for rows in parts])
        for role in ("source", "target", "view")
    )
    weights = [np.ones(len(rows.source)) if rows.weight is None else rows.weight for rows in parts]
    weight = np.concatenate(weights) if any(rows.weight is not None for rows in parts) else None
    if len(names) < 2:
        return COOEdges(source, target, weight, None), ()
    views = tuple(name or str(number) for number, name in names.items())
    order = np.argsort(numbers := np.array(list(names)))
    rows = COOEdges(source, target, weight, order[np.searchsorted(numbers[order], view)])
    return rows, views if len(set(views)) == len(views) else tuple(map(str, names))


def _parse_section(
    section: Section,
    relation: int,
    vertex_counts: list[int],
    options: ReadOptions,
    ignored: list[str],
) -> COOEdges:
    """Return the rows of one section. Their view is the number of their relation or layer."""
    body = re.sub(rb"#[^\n]*", b"", section.body)
    tokens, line_relations = _split_relation_prefixes(body, relation)
    if section.keyword == "matrix":
        return _parse_matrix(tokens, relation, vertex_counts)
    if section.keyword.endswith("list"):
        is_target = tokens.position > 0
        source, target = tokens.select_on_same_line(is_target, 0), tokens.select_by_mask(is_target)
        view = line_relations[tokens.line_index[is_target]]
        return COOEdges(_parse_integers(source), _parse_integers(target), None, view)

    fields = _FIELDS_BY_KEYWORD[section.keyword]
    columns = {
        field: _parse_integers(tokens.select_by_mask(tokens.position == position))
        for position, field in enumerate(fields)
    }
    if len(columns[fields[0]]) != len(columns[fields[-1]]):
        counts = np.bincount(tokens.line_index)
        line = tokens.get_line(int(((counts > 0) & (counts < len(fields))).argmax()))
        raise ValueError(f"the line {format_value(line)} lacks its {fields[-1]}")
    rows = COOEdges(
        columns["source"],
        columns.get("target", columns["source"]),
        _parse_weights(tokens, len(fields), options, ignored),
        columns.get("layer", line_relations[tokens.line_index[tokens.position == 0]]),
    )
    if section.keyword == "bipartite":
        ignored.append("node types of *Bipartite")
    if "target_layer" not in columns:
        return rows
    is_interlayer = rows.view != columns["target_layer"]
    is_coupling = is_interlayer & (rows.source == rows.target)
    if not is_disabled(options.view):
        check_no_interlayer_edges(int((is_interlayer & ~is_coupling).sum()))
    ignored += [COUPLINGS] * bool(is_coupling.any())
    return COOEdges(*(column if column is None else column[~is_coupling] for column in rows))


def _split_relation_prefixes(body: bytes, relation: int) -> tuple[Tokens, np.ndarray]:
    """Return the tokens without prefixes such as "2:", and each line's relation number."""
    tokens = tokenize_lines(_RELATION_PREFIX.sub(rb"\1: ", body) if b":" in body else body)
    line_relations = np.full(tokens.n_lines, relation)
    if b":" not in body:
        return tokens, line_relations
    is_prefix = (tokens.position == 0) & values.match_pattern(tokens.strings, ":$")
    prefixes = tokens.select_by_mask(is_prefix).to_pylist()
    line_relations[tokens.line_index[is_prefix]] = [int(prefix[:-1]) for prefix in prefixes]
    return tokens.drop_by_mask(is_prefix), line_relations


def _parse_matrix(tokens: Tokens, relation: int, vertex_counts: list[int]) -> COOEdges:
    entries = values.parse_floats(tokens.strings, "the matrix", ".")
    n_nodes, n_first_mode, *_ = *(vertex_counts or [round(len(entries) ** 0.5)]), 0
    matrix = entries.reshape(n_first_mode or n_nodes, max(n_nodes - n_first_mode, 0))
    source, target = np.nonzero(matrix)
    view = np.full(len(source), relation)
    return COOEdges(source + 1, target + 1 + n_first_mode, matrix[source, target], view)


def _parse_weights(
    tokens: Tokens, position: int, options: ReadOptions, ignored: list[str]
) -> np.ndarray | None:
    """Return each row's weight: the token at `position`, or else 1. None if no row has one."""
    is_weight = tokens.position == position
    if (tokens.position > position).any():
        # A parameter is a name and its value, such as "c Blue", and may replace the weight.
        has_next_token = np.append(tokens.position[1:] > 0, False)
        is_weight &= ~(has_next_token & values.match_pattern(tokens.strings, _PARAMETER_NAME))
        ignored.append("edge parameters")
    if not is_weight.any() or is_disabled(options.weight):
        return None
    line_weights = np.ones(tokens.n_lines)
    line_weights[tokens.line_index[is_weight]] = values.parse_floats(
        tokens.select_by_mask(is_weight), "the weights", options.decimal
    )
    return line_weights[tokens.line_index[tokens.position == 0]]


def _parse_integers(strings: pa.Array) -> np.ndarray:
    return arrow.to_numpy(strings.cast(pa.int64()))
