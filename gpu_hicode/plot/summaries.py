"""The charts that are computed from a result alone, without its graph."""

import numpy as np

from gpu_hicode.core.limits import MAX_PATTERN_VIEWS
from gpu_hicode.plot.charts import (
    NEUTRAL_COLOR,
    Bar,
    BarChart,
    Heatmap,
    LineChart,
    ReferenceLine,
    Series,
    get_color,
)
from gpu_hicode.results.base import Result
from gpu_hicode.results.display import get_layer_names, get_nonsingleton_sizes
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.results.multiview import MultiviewResult
from gpu_hicode.utils.formatting import format_count, format_percent, truncate_text

_MAX_POINTS = 200
_MAX_CONTINGENCY_SIZE = 20
_MAX_PATTERNS = 10


def build_size_chart(result: Result) -> LineChart:
    """Chart each layer's community sizes in descending order."""
    series = []
    for name, labels in zip(get_layer_names(result), np.atleast_2d(result.labels), strict=True):
        if len(sizes := np.sort(get_nonsingleton_sizes(labels))[::-1]):
            ranks = np.unique(np.geomspace(1, len(sizes), _MAX_POINTS).round().astype(int))
            series.append(Series(name, ranks, sizes[ranks - 1]))
    return LineChart(
        title="Community sizes",
        x_label="rank by size",
        y_label="nodes",
        series=series,
        scale="log" if any(line.x[-1] > 100 for line in series) else "zero_based",
    )


def build_confidence_chart(result: Result) -> LineChart:
    """Chart the percentage of nodes whose confidence is at least each threshold."""
    thresholds, series = np.arange(101), []
    for name, values in zip(
        get_layer_names(result), result.get_confidences().values(), strict=True
    ):
        # The tolerance keeps float32(0.7) from being truncated to 69%.
        counts = np.bincount((values * 100 + 1e-3).astype(int), minlength=len(thresholds))
        series.append(Series(name, thresholds, 100 * np.cumsum(counts[::-1])[::-1] / len(values)))
    return LineChart(
        title="Confidence in the labels",
        x_label="confidence of at least (%)",
        y_label="nodes (%)",
        series=series,
        scale="zero_based",
    )


def build_contingency_chart(result: LayersResult, row_layer: int, column_layer: int) -> Heatmap:
    """Chart the contingency table of the largest communities of two layers, indexed from 0."""
    rows, columns = result.labels[row_layer], result.labels[column_layer]
    counts = [max(len(get_nonsingleton_sizes(labels)), 1) for labels in (rows, columns)]
    height, width = (min(count, _MAX_CONTINGENCY_SIZE) for count in counts)
    visible_mask = (rows < height) & (columns < width)
    cells = rows[visible_mask] * width + columns[visible_mask]
    table = np.bincount(cells, minlength=height * width).reshape(height, width)
    y_label, x_label = (
        f"community in layer {index + 1}"
        + (f" (largest {n_visible} of {count:,})" if count > n_visible else "")
        for index, count, n_visible in zip(
            (row_layer, column_layer), counts, table.shape, strict=True
        )
    )
    return Heatmap(
        title=f"Overlap of layers {row_layer + 1} and {column_layer + 1}",
        values=table,
        max_value=max(int(table.max()), 1),
        colorbar_label="nodes in both",
        color=NEUTRAL_COLOR,
        x_label=x_label,
        y_label=y_label,
        has_tick_labels=True,
    )


def build_hiddenness_chart(result: LayersResult) -> BarChart:
    """Chart each layer's hiddenness."""
    bars = [
        Bar(name, layer["hiddenness"], format_percent(layer["hiddenness"]), get_color(i))
        for i, (name, layer) in enumerate(zip(get_layer_names(result), result.layers, strict=True))
    ]
    return BarChart(
        title="Hiddenness", x_label="fraction of nodes in a stronger community", bars=bars
    )


def build_rounds_chart(result: LayersResult) -> LineChart:
    """Chart the scores in the order of their evaluation, with a line per layer count."""
    series = []
    for n_layers in sorted({record["layers"] for record in result.rounds}):
        points = [
            (record["round"], record["score"])
            for record in result.rounds
            if record["layers"] == n_layers
        ]
        series.append(Series(format_count(n_layers, "layer"), *np.array(points).T))
    return LineChart(
        title="Scores during the search", x_label="round", y_label=result.score_name, series=series
    )


def build_evidence_chart(result: LayersResult | MultiviewResult) -> LineChart:
    """Chart the score of each number of layers, or of communities, that was evaluated."""
    if isinstance(result, LayersResult):
        count_key, score_key, selected_count = "layers", "score", result.n_layers
        # HICODE selects the layer count by a score other than the one that it refines.
        is_hicode = result.options["method"] == "hicode"
        y_label = "modularity after / before refinement" if is_hicode else result.score_name
    else:
        count_key, score_key, selected_count = "communities", "evidence", result.n_communities
        y_label = "nats saved"
    points = sorted({record[count_key]: record[score_key] for record in result.counts}.items())
    return LineChart(
        title="Score of each count that was tried",
        x_label=f"number of {count_key}",
        y_label=y_label,
        series=[Series(score_key, *np.array(points).T)] if points else [],
        reference_line=ReferenceLine(selected_count, "returned"),
    )


def select_views(result: MultiviewResult, key: str) -> list[int]:
    """Return the ascending indices of the at most 64 views with the highest value of `key`."""
    values = np.array([view[key] for view in result.views])
    return sorted(np.argsort(-values, kind="stable")[:MAX_PATTERN_VIEWS].tolist())


def build_view_contribution_chart(result: MultiviewResult, alone: bool = False) -> BarChart:
    """Chart the fraction of the divergence that is lost without each view, or it has `alone`."""
    key = "alone" if alone else "contribution"
    return BarChart(
        title="Signal of each view alone" if alone else "Contribution of each view",
        x_label="fraction of the signal" if alone else "fraction of the signal lost without it",
        bars=[
            Bar(truncate_text(view["view"], 24), view[key], format_percent(view[key]), get_color(0))
            for view in (result.views[i] for i in select_views(result, key))
        ],
    )


def build_pattern_contribution_chart(result: MultiviewResult) -> BarChart:
    """Chart the patterns with the largest fractions of the divergence."""
    bars = []
    for row in sorted(result.patterns, key=lambda row: -row["share"])[:_MAX_PATTERNS]:
        is_disassortative = row["log_ratio"] < 0
        label = truncate_text(row["views"] or "no view", 60)
        value_label = format_percent(row["share"]) + (", between" if is_disassortative else "")
        bars.append(Bar(label, row["share"], value_label, get_color(is_disassortative)))
    return BarChart(
        title="Contribution of each pattern", x_label="fraction of the signal", bars=bars
    )


def build_threshold_chart(result: MultiviewResult) -> BarChart:
    """Chart the threshold ratio of all views together, then of each view alone."""
    total_ratio = result.threshold_ratio
    ratios = [("All views", total_ratio, get_color(0))]
    if len(result.views) > 1:
        ratios += [
            (truncate_text(view["view"], 24), total_ratio * view["alone"], NEUTRAL_COLOR)
            for view in (result.views[i] for i in select_views(result, "alone"))
        ]
    return BarChart(
        title="Threshold for exact recovery",
        x_label="signal, in multiples of the threshold",
        bars=[Bar(name, ratio, f"{ratio:.2f}", color) for name, ratio, color in ratios],
        max_value=max(1.25, *(ratio for _, ratio, _ in ratios)),
        reference_line=ReferenceLine(1, "threshold"),
    )
