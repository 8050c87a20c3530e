"""Rendering of charts on Matplotlib axes.

Matplotlib is imported inside the functions, so that the report does not pay for the import. Text
that may come from the user is drawn with `parse_math=False`, so that "$" is not parsed as math.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gpu_hicode.backends.arrays import to_host
from gpu_hicode.core.graph import Graph
from gpu_hicode.errors import InputError
from gpu_hicode.plot.charts import (
    COLORS,
    NEUTRAL_COLOR,
    BarChart,
    Chart,
    Heatmap,
    LineChart,
    ReferenceLine,
    build_colormap,
    get_color,
    get_dash_pattern,
)
from gpu_hicode.results.display import get_nonsingleton_sizes
from gpu_hicode.utils.formatting import format_count, truncate_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_MARKERS = "os^DvP"  # 6 markers and 7 colours are coprime, which gives 42 distinct pairs.
_MAX_LABELLED_NODES = 60
_MAX_LEGEND_ENTRIES = 12


def draw_chart(chart: Chart, ax: Axes | None) -> Axes:
    """Draw `chart` on `ax`, or on a new figure if `ax` is None."""
    if isinstance(chart, Heatmap):
        ax = ax or create_figure(5.2, 4.6).add_subplot()
        _draw_heatmap(chart, ax)
    elif isinstance(chart, BarChart):
        max_label_length = max((len(bar.label) for bar in chart.bars), default=0)
        width, height = 5 + 0.08 * max_label_length, 1.3 + 0.35 * len(chart.bars)
        ax = ax or create_figure(width, height).add_subplot()
        _draw_bar_chart(chart, ax)
    else:
        ax = ax or create_figure(5.2, 3.6).add_subplot()
        _draw_line_chart(chart, ax)
    set_title(chart.title, ax)
    ax.set_xlabel(chart.x_label)
    return ax


def draw_grid(charts: Sequence[Heatmap], n_columns: int, axes: Any) -> np.ndarray:
    """Draw one chart per element of `axes` in row-major order, and return `axes` flattened."""
    if axes is None:
        n_rows = -(-len(charts) // n_columns)
        figure = create_figure(4.4 * n_columns, 4 * n_rows)
        axes = [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(len(charts))]
    axes = np.ravel(axes)
    if len(axes) != len(charts):
        expected = format_count(len(charts), "axes", "axes")
        raise InputError(f"ax must contain {expected}, one for each matrix; got {len(axes)}")
    for chart, ax in zip(charts, axes, strict=True):
        draw_chart(chart, ax)
    return axes


def draw_network(
    graph: Graph, positions: np.ndarray, labels: np.ndarray, title: str, ax: Axes | None
) -> Axes:
    """Draw a node-link diagram of `graph`, with a colour and marker per community."""
    ax = ax or create_figure(6.4, 5.6).add_subplot()
    _draw_edges(graph, positions, ax)
    marker_area = np.clip(12_000 / len(positions), 14, 90)
    style: dict[str, Any] = {"s": marker_area, "lw": 0.4, "ec": "white"}
    n_colored = min(len(get_nonsingleton_sizes(labels)), len(COLORS) * len(_MARKERS))
    for i in range(n_colored):
        color, marker = get_color(i), _MARKERS[i % len(_MARKERS)]
        ax.scatter(*positions[labels == i].T, color=color, marker=marker, label=str(i), **style)
    ax.scatter(*positions[labels >= n_colored].T, color="#BBBBBB", **style)
    if graph.n_nodes <= _MAX_LABELLED_NODES:
        text_style: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "size": 8}
        for node, position in zip(graph.nodes, positions, strict=True):
            ax.annotate(truncate_text(node, 16), position, (0, 6), **text_style, **_LITERAL_TEXT)
    if 0 < n_colored <= _MAX_LEGEND_ENTRIES:
        ax.legend(
            title="community",
            markerscale=(60 / marker_area) ** 0.5,
            frameon=False,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
        )
    ax.set_aspect("equal")
    ax.set_axis_off()
    set_title(title, ax)
    return ax


def _draw_edges(graph: Graph, positions: np.ndarray, ax: Axes) -> None:
    """Draw all edges as one NaN-separated line, which is much faster than a line per edge."""
    source, target = (positions[to_host(endpoints)] for endpoints in graph.pairs[:2])
    path = np.stack([source, target, np.full_like(source, np.nan)], axis=1).reshape(-1, 2)
    alpha = float(np.clip(8 / np.sqrt(len(source) + 1), 0.1, 0.5))
    ax.plot(*path.T, color=NEUTRAL_COLOR, linewidth=alpha * 2, alpha=alpha, zorder=1)


def create_figure(width: float, height: float) -> Any:
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained")


def set_title(text: str, ax: Axes) -> None:
    ax.set_title(text, size="medium", weight="bold", **_LITERAL_TEXT)


def _draw_heatmap(chart: Heatmap, ax: Axes) -> None:
    from matplotlib.colors import ListedColormap

    colormap = ListedColormap(build_colormap(chart.color, 256) / 255)
    aspect: Any = "auto" if chart.has_tick_labels else "equal"
    image = ax.imshow(chart.values, colormap, vmin=0, vmax=chart.max_value, aspect=aspect)
    colorbar_ax = ax.inset_axes((1.03, 0, 0.035, 1))
    ax.figure.colorbar(image, cax=colorbar_ax, label=chart.colorbar_label)
    colorbar_ax.tick_params(labelsize="small")
    height, width = chart.values.shape if chart.has_tick_labels else (0, 0)
    ax.set(xticks=range(width), yticks=range(height), ylabel=chart.y_label)
    ax.tick_params(length=0, labelsize="small")


def _draw_bar_chart(chart: BarChart, ax: Axes) -> None:
    rows = range(len(chart.bars))
    colors = [bar.color for bar in chart.bars]
    container = ax.barh(rows, [bar.value for bar in chart.bars], 0.65, color=colors)
    ax.bar_label(container, [bar.value_label for bar in chart.bars], padding=4, **_LITERAL_TEXT)
    ax.set_yticks(rows, [bar.label for bar in chart.bars], **_LITERAL_TEXT)
    ax.set_xlim(0, 1.14 * chart.max_value)
    ax.set_ylim(len(rows) - 0.4, -1.1 if chart.reference_line else -0.6)
    ax.tick_params(axis="y", length=0)
    _decorate_axes(chart.reference_line, ax)


def _draw_line_chart(chart: LineChart, ax: Axes) -> None:
    from matplotlib.ticker import MaxNLocator

    for i, line in enumerate(chart.series):
        ax.plot(
            line.x,
            line.y,
            color=get_color(i),
            dashes=get_dash_pattern(i),
            label=line.label,
            marker="o" if line.has_markers else "",
            markersize=4,
        )
    if chart.scale == "log":
        ax.set(xscale="log", yscale="log")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if chart.scale == "zero_based":
        ax.update_datalim([(1, 0)], updatex=False)
        ax.set_ylim(bottom=0)
    if len(chart.series) > 1:
        ax.legend(frameon=False)
    if not chart.series:
        ax.text(0.5, 0.5, "no data was recorded in this run", ha="center", transform=ax.transAxes)
    ax.set_ylabel(chart.y_label)
    ax.grid(axis="y", alpha=0.3)
    _decorate_axes(chart.reference_line if chart.series else None, ax)


def _decorate_axes(reference_line: ReferenceLine | None, ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    if reference_line:
        x, label = reference_line
        ax.axvline(x, color="#333333", linestyle="--", linewidth=1)
        ax.text(x, 1, f" {label}", va="top", size="small", transform=ax.get_xaxis_transform())
