"""Format 1 of a saved result: its file names, and summary.json as strict JSON."""

import json
import math
from dataclasses import fields
from typing import Any

import numpy as np

from gpu_hicode.results.base import Result
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.results.louvain import LouvainResult
from gpu_hicode.results.multiview import MultiviewResult

FORMAT_VERSION = 1

SUMMARY_FILE = "summary.json"
TABLE_FILES = ("communities.csv", "communities.parquet")
REPORT_FILE = "report.html"
NODE_IDS_FILE = "node_ids.json"
ARRAYS_FILE = "other_arrays.npz"
HIERARCHY_FILE = "hierarchy.npz"
EXPORT_FILES = {
    "graphml": "graph.graphml",
    "gexf": "graph.gexf",
    "gmt": "communities.gmt",
    "gmt-levels": "levels.gmt",
}

RESULT_TYPES: dict[str, type[Result]] = {
    "layers": LayersResult,
    "multiview": MultiviewResult,
    "louvain": LouvainResult,
}


def list_saved_fields(result_type: type[Result]) -> list[str]:
    """Return the names of the saved fields of `result_type`."""
    return [field.name for field in fields(result_type) if field.metadata.get("saved", True)]


def build_summary(result: Result, explanation: Any = None) -> dict[str, Any]:
    """Return the contents of summary.json, except "hierarchy", "arrays" and "sha256"."""
    values = {name: getattr(result, name) for name in list_saved_fields(type(result))}
    return {
        "format_version": FORMAT_VERSION,
        "kind": next(name for name, kind in RESULT_TYPES.items() if isinstance(result, kind)),
        "headline": result.format_headline(),
        "n_nodes": len(result.nodes),
        **{name: value for name, value in values.items() if not isinstance(value, np.ndarray)},
        "explanation": None if explanation is None else explanation.to_json(),
    }


def serialize_summary(summary: dict[str, Any]) -> str:
    """Return `summary` as JSON. NaN and infinity become null, and are listed in "non_finite"."""
    non_finite: list[dict[str, Any]] = []

    def to_strict_json(value: Any, path: list[Any]) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if hasattr(value, "items"):
            return {
                str(key): to_strict_json(item, [*path, str(key)]) for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [to_strict_json(item, [*path, index]) for index, item in enumerate(value)]
        if isinstance(value, float) and not math.isfinite(value):
            non_finite.append({"path": path, "value": repr(value)})
            return None
        return value

    strict_summary = to_strict_json(summary, [])
    return (
        json.dumps(strict_summary | ({"non_finite": non_finite} if non_finite else {}), indent=2)
        + "\n"
    )


def restore_non_finite(summary: dict[str, Any]) -> dict[str, Any]:
    """Restore in place the values that `serialize_summary` replaced with null."""
    for entry in summary.get("non_finite", ()):
        container, (*parent_keys, last_key) = summary, entry["path"]
        for key in parent_keys:
            container = container[key]
        container[last_key] = float(entry["value"])
    return summary
