"""A one-line summary of a graph's read metadata."""

from collections.abc import Mapping
from typing import Any

from gpu_hicode.utils.formatting import (
    format_count,
    format_single_line,
    format_value,
    format_values,
)

_MERGE_DESCRIPTIONS = {
    "once": "merged",
    "symmetric": "merged as a symmetric listing",
    "sum": "added up",
    "max": "merged by the largest weight",
    "mixed": "merged or added up, view by view",
}
_DROPPED_ROW_NOUNS = {"self_loops": "self-loop", "zero_weights": "zero weight"}


def describe(reading: Mapping[str, Any]) -> str:
    """Summarize in one line how a graph was read.

    Parameters
    ----------
    reading : mapping
        The read metadata of a graph or result: `Graph.reading` or `Result.reading`.

    Returns
    -------
    str
        The input's name, format and columns, the size of the graph, and the number of rows
        that were merged or dropped.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> from gpu_hicode.inputs import describe
    >>> graph = gh.as_graph({"from": [1, 2, 3], "to": [2, 3, 1]})
    >>> print(describe(graph.reading))
    Read the input as frame (source 'from', target 'to'): 3 nodes, 3 edges
    """
    column_details = [
        f"{role.replace('_', ' ')} {_format_column(name)}"
        for role, name in reading.get("columns", {}).items()
    ]
    parts = [reading, *reading.get("parts", ())]
    if ignored := dict.fromkeys(label for part in parts for label in part.get("ignored", ())):
        column_details.append(f"not using {format_values(ignored, 4)}")
    prefix = f"Read {format_single_line(reading.get('origin', 'the input'))}"
    if "format" in reading:
        prefix += f" as {reading['format']}"
    if column_details:
        prefix += f" ({', '.join(column_details)})"

    edge_noun = "weighted edge" if reading.get("weighted") else "edge"
    size = format_count(reading.get("nodes", 0), "node")
    size += f", {format_count(reading.get('edges', 0), edge_noun)}"
    if views := reading.get("views"):
        size += f", {format_count(len(views), 'view')}"
    changes = [
        f"{format_count(reading[key], noun)} dropped"
        for key, noun in _DROPPED_ROW_NOUNS.items()
        if reading.get(key)
    ]
    if n_duplicates := reading.get("repeats"):
        changes.append(
            f"{format_count(n_duplicates, 'repeated row')} "
            f"{_MERGE_DESCRIPTIONS[reading['merged_by']]}"
        )
    if n_missing := reading.get("missing_weights"):
        changes.append(f"{format_count(n_missing, 'missing weight')} read as 1")
    if n_unlisted := reading.get("unlisted_nodes"):
        changes.append(f"{format_count(n_unlisted, 'node')} not in the list of nodes")
    return "; ".join([f"{prefix}: {size}", *changes])


def _format_column(label: Any) -> str:
    return f"column {label}" if isinstance(label, int) else format_value(label)
