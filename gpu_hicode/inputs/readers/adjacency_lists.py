"""Readers of formats with one node's neighbours per line: METIS, SIF and adjacency lists."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from gpu_hicode.core.limits import check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.ids import factorize_ids
from gpu_hicode.inputs.inference import names
from gpu_hicode.inputs.options import ReadOptions, is_disabled
from gpu_hicode.inputs.readers import values
from gpu_hicode.inputs.readers.tokens import Tokens, tokenize_lines
from gpu_hicode.inputs.sources import translate_parse_errors
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_count, format_option, format_value

_SAMPLE_TOKENS = 1000
_METIS_HEADER = re.compile(
    rb"\s*(\d{1,30})[ \t]+(\d{1,30})(?:[ \t]+([01]{1,3})(?:[ \t]+(\d{1,9}))?)?[ \t]*\n"
)


def _strip_comments(text: bytes, pattern: bytes) -> bytes:
    return re.sub(rb"\n" + pattern + rb"[^\n]*", b"", b"\n" + text)[1:]


def is_metis(text: bytes) -> bool:
    """Return whether `text` starts with a METIS header and is not an edge list."""
    head = _strip_comments(text[: 2**16], b"%")
    header = _METIS_HEADER.match(head)
    if header is None:
        return False
    rows = head[header.end() :].split(b"\n")[:-1]
    widths = {len(row.split()) for row in rows} - {0}
    if len(widths) != 1 or min(widths) > 4:
        return True
    # Narrow rows of equal width are adjacency lists only if they match the header's counts.
    n_nodes, n_lines = int(header[1]), text.count(b"\n") - 1
    n_tokens = int(header[2]) * (4 if (header[3] or b"").endswith(b"1") else 2)
    return n_lines / 2 <= n_tokens / min(widths) <= n_nodes <= n_lines


def read_metis(text: bytes, options: ReadOptions) -> EdgeTable:
    """Read a "nodes edges [flags [weights per node]]" line, then one adjacency line per node."""
    text = _strip_comments(text, b"%")
    remedy = f"if it is a list of edges, give {format_option(format='edges')}"
    if (header := _METIS_HEADER.match(text)) is None:
        raise InputError(f"a METIS file begins with its counts of nodes and edges; {remedy}")
    n_nodes, n_edges = int(header[1]), int(header[2])
    check_size(n_nodes, n_edges)
    has_sizes, has_node_weights, weighted = (
        flag == ord("1") for flag in (header[3] or b"").zfill(3)
    )
    tokens = tokenize_lines(text[header.end() :])
    position = tokens.position - has_sizes - has_node_weights * int(header[4] or 1)
    is_neighbour = (position >= 0) & (position % (1 + weighted) == 0)
    with translate_parse_errors("METIS", remedy):
        target = arrow.to_numpy(tokens.select_by_mask(is_neighbour).cast(pa.int64())) - 1
    # Some writers count each edge once, and some once for each endpoint.
    if len(target) not in (n_edges, 2 * n_edges) or tokens.line_index[-1:].sum() >= max(n_nodes, 1):
        raise InputError(
            f"its header declares {format_count(n_nodes, 'node')} and "
            f"{format_count(n_edges, 'edge')}, but it has {format_count(len(target), 'neighbour')} "
            f"on {format_count(tokens.n_lines, 'line')}; check that it is complete, or {remedy}"
        )
    is_weight = (position >= 0) & ~is_neighbour
    if weighted and not np.array_equal(*(tokens.line_index[m] for m in (is_neighbour, is_weight))):
        raise InputError("its header declares edge weights, but a neighbour has none; add it")
    weights = tokens.select_by_mask(is_weight)
    weighted &= not is_disabled(options.weight)
    return EdgeTable(
        source=tokens.line_index[is_neighbour],
        target=target,
        weight=values.parse_floats(weights, "the weights", ".") if weighted else None,
        nodes=np.arange(1, n_nodes + 1),
        is_indexed=True,
        reading={"ignored": ["node sizes"] * has_sizes + ["node weights"] * has_node_weights},
    )


def read_sif(text: bytes, options: ReadOptions) -> EdgeTable:
    """Read Cytoscape's "node type neighbour..." lines. Each interaction type is a view."""
    text = _strip_comments(text, b"# ")
    is_tab_separated = b"\t" in text and re.search(rb"\S *\t[ \t]*\S", text)
    tokens = tokenize_lines(text, "\t" if is_tab_separated else None)
    counts = np.bincount(tokens.line_index)
    if (counts == 2).any():
        line = tokens.get_line(int((counts == 2).argmax()))
        raise InputError(
            f"the line {format_value(line)} has two tokens, "
            "where SIF has a node, a type and the neighbours; fix it or, if every line is a source "
            f"and a target, give {format_option(format='edges')}"
        )
    ignored = []
    if len(counts) and _is_sif_header(tokens.strings[: counts[tokens.line_index[0]]].to_pylist()):
        ignored.append("header line")
        tokens = tokens.drop_by_mask(tokens.line_index == tokens.line_index[0])
    types = tokens.strings[:_SAMPLE_TOKENS].filter(
        arrow.from_numpy(tokens.position[:_SAMPLE_TOKENS] == 1)
    )
    _check_node_ids(tokens, types.unique().to_pylist())
    _check_no_weight_column(tokens, {"source": 1, "target": 3, "weight": 4, "view": 2})
    (view,) = values.parse_id_columns([tokens.select_on_same_line(tokens.position > 1, 1)])
    is_multiview = len(factorize_ids([view], ["the types"])[0]) > 1
    return _convert_adjacency_tokens(tokens, 2, view if is_multiview else None, ignored)


def _is_sif_header(cells: list[str]) -> bool:
    return (
        len(cells) == 3
        and names.find_endpoint_columns(cells) == (0, 2)
        and all(map(names.is_known_name, cells[::2]))
    )


def read_adjlist(text: bytes, options: ReadOptions) -> EdgeTable:
    """Read "node neighbour..." lines. A "#" that is first or stands alone starts a comment."""
    text = _strip_comments(text, b"#")
    tokens = tokenize_lines(re.sub(rb"\s#(?=\s)[^\n]*", b"", text) if b"#" in text else text)
    _check_node_ids(tokens)
    _check_no_weight_column(tokens, {"source": 1, "target": 2, "weight": 3})
    return _convert_adjacency_tokens(tokens, first_neighbour_position=1, view=None, ignored=[])


def _check_node_ids(tokens: Tokens, view_names: Sequence[str] = ()) -> None:
    """Raise if a separator or an attribute dict would be read as part of a node id."""
    is_first = tokens.position == 0
    is_alone = is_first & np.append(is_first[1:], True)
    # A line that was not split at its separator looks like an isolated node.
    unsplit_pattern = "[,;]" if is_alone.all() else r"[,;]\S*[,;]"
    unsplit_pattern += "".join(f"| {name} " for name in view_names if re.fullmatch(r"[\w-]+", name))
    for mask, pattern in (
        (is_alone, unsplit_pattern),
        (is_first & ~is_alone, "[,;:]$"),
        (~is_first, r"^\{('|\}$)|^\d+([,;]\d+)+$"),
    ):
        if not mask.any():
            continue
        window = slice(start := int(mask.argmax()), start + _SAMPLE_TOKENS)
        candidates = tokens.strings[window].filter(arrow.from_numpy(mask[window]))
        if (is_invalid := values.match_pattern(candidates, pattern)).any():
            raise InputError(
                f"{format_value(candidates[int(is_invalid.argmax())].as_py())} is not a node id; "
                "write only ids, separated all by spaces or all by tabs"
            )


def _check_no_weight_column(tokens: Tokens, columns: dict[str, int]) -> None:
    """Raise if the lines are a weighted edge list with these 1-based `columns`."""
    width, n_tokens = columns["weight"], len(tokens.position)
    if n_tokens % width or (tokens.position[width - 1 :: width] != width - 1).any():
        return
    targets, last_cells = (
        tokens.select_by_mask(tokens.position == columns[role] - 1)[:_SAMPLE_TOKENS]
        for role in ("target", "weight")
    )
    is_unlike_targets = any(
        values.match_pattern(last_cells, pattern).any()
        and not values.match_pattern(targets, pattern).any()
        for pattern in (r"^[-+]?\d*\.\d", r"^\d+$")
    )
    if is_unlike_targets and values.match_pattern(last_cells, r"^[-+.\de]+$").all():
        raise InputError(
            "each line ends with a number that is unlike the node ids; if it is a weight, give "
            + format_option(format="edges", **columns)
        )


def _convert_adjacency_tokens(
    tokens: Tokens, first_neighbour_position: int, view: object, ignored: list[str]
) -> EdgeTable:
    is_neighbour = tokens.position >= first_neighbour_position
    columns = [
        tokens.select_on_same_line(is_neighbour, 0),
        tokens.select_by_mask(is_neighbour),
        tokens.select_by_mask(tokens.position == 0),
    ]
    nodes, (source, target, _) = factorize_ids(values.parse_id_columns(columns), ["the ids"] * 3)
    return EdgeTable(
        source=source,
        target=target,
        view=view,
        nodes=nodes,
        is_indexed=True,
        reading={"ignored": ignored},
    )
