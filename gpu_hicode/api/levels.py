"""The computation behind `Result.select_level`: the statistics of a result's new labels."""

from dataclasses import replace
from typing import Any

from gpu_hicode.api.layer_levels import describe_layer_labels
from gpu_hicode.api.multiview_fields import describe_multiview_labels
from gpu_hicode.inputs.result_graph import resolve_graph
from gpu_hicode.results.base import Result
from gpu_hicode.results.hierarchy import Hierarchy
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.results.multiview import MultiviewResult


def replace_labels[R: Result](
    result: R, layer_index: int, hierarchy: Hierarchy, level: int, graph: Any = None
) -> R:
    """Return a copy of `result` in which one layer has the labels of `level`."""
    labels, row = hierarchy.get_labels(level), hierarchy.rows[level]
    if isinstance(result, LayersResult):
        fields = describe_layer_labels(result, resolve_graph(result, graph), layer_index, labels)
    elif isinstance(result, MultiviewResult):
        fields = describe_multiview_labels(result, resolve_graph(result, graph), labels)
    else:
        fields = {"modularity": row["modularity"], "n_communities": row["communities"]}
        fields["labels"] = labels
    levels = list(result.options.get("levels", [None] * len(result.get_partitions())))
    levels[layer_index] = level
    return replace(result, **fields, options={**result.options, "levels": levels})
