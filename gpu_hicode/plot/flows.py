"""The alluvial diagram of a comparison: communities before and after, joined by ribbons."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpu_hicode.errors import InputError
from gpu_hicode.plot.charts import COLORS, NEUTRAL_COLOR
from gpu_hicode.plot.drawing import create_figure, set_title
from gpu_hicode.utils.formatting import format_count, format_values

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

COLOR_BY_EVENT = {
    "split": COLORS[1],
    "merged": COLORS[0],
    "new": COLORS[2],
    "dissolved": COLORS[6],
    "grown": COLORS[5],
    "shrunk": COLORS[4],
    "moved": COLORS[3],
    "stable": "#B9C1CB",
}

_MAX_ROWS = 14
# The gap between blocks, as a fraction of the height. It leaves room for a line of text.
_GAP = 0.034
_COLUMNS = ("community_before", "community_after")


class Block(NamedTuple):
    """A community on the left (`side` 0) or right (1). Positions run from 0 at the top to 1."""

    side: int
    top: float
    height: float
    label: str
    color: str


class Ribbon(NamedTuple):
    """The nodes that a community on the left shares with one on the right."""

    left: float
    right: float
    height: float
    color: str


class FlowChart(NamedTuple):
    """The geometry of one layer's diagram, independent of the renderer."""

    title: str
    blocks: list[Block]
    ribbons: list[Ribbon]
    legend: dict[str, str]


def changes(comparison: Any, layer: int | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot how the nodes of one layer flow from the earlier communities to the later ones.

    At most 14 rows of ``comparison.communities`` are shown: the changes, then the largest others.

    Parameters
    ----------
    comparison : Comparison
        The return value of `compare_results`.
    layer : int, optional
        The layer's number in the later result. By default, the first matched layer is shown.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> result = gh.louvain([("a", "b"), ("c", "d")])
    >>> gh.plot.changes(gh.compare_results(result, result)).get_title()
    'Layer 1'
    """
    if not hasattr(comparison, "moved_nodes"):
        raise InputError(
            f"this plot takes the result of compare_results; got a {type(comparison).__name__}"
        )
    matched = comparison.summary().index.tolist()
    if layer is not None and layer not in matched:
        raise InputError(f"layer must be a matched layer ({format_values(matched)}); got {layer!r}")
    chart = build_flow_chart(comparison.communities, comparison.moved_nodes, layer or matched[0])
    return _draw_flow_chart(chart, ax or create_figure(6.4, 5.6).add_subplot())


def build_flow_chart(communities: pd.DataFrame, moved_nodes: pd.DataFrame, layer: int) -> FlowChart:
    """Lay out the diagram of one layer from the frames of a comparison."""
    all_rows = communities[communities["layer"] == layer]
    ranks = all_rows["shared_nodes"].rank(ascending=False).where(all_rows["event"] == "stable", 0)
    rows = all_rows.loc[ranks.sort_values(kind="stable").index[:_MAX_ROWS]]
    sides = [
        rows.dropna(subset=column).drop_duplicates(column).set_index(column) for column in _COLUMNS
    ]
    sizes = [sides[0]["size_before"], sides[1]["size_after"]]
    scale = (1 - _GAP * max(map(len, sizes))) / max(*(side.sum() for side in sizes), 1)
    blocks, cursors = [], {}
    for side, side_sizes in enumerate(sizes):
        top = _GAP / 2
        for community, size in side_sizes.items():
            event = sides[side].at[community, "event"]
            color = COLOR_BY_EVENT[event] if event != "stable" else NEUTRAL_COLOR
            blocks.append(Block(side, top, size * scale, f"#{community} ({size:,})", color))
            cursors[side, community] = top
            top += size * scale + _GAP
    flows = list(rows.dropna()[[*_COLUMNS, "shared_nodes", "event"]].itertuples(index=False))
    # A row of uncertain nodes can repeat a pair, and can include its few confident moves.
    linked = {flow[:2] for flow in flows}
    moves = moved_nodes[moved_nodes["layer"] == layer].groupby(list(_COLUMNS)).size()
    flows += [(*pair, count, "moved") for pair, count in moves.items() if pair not in linked]
    ribbons, events = [], set(rows["event"])
    for before, after, count, event in dict.fromkeys(map(tuple, flows)):
        if (0, before) in cursors and (1, after) in cursors:
            height = count * scale
            ribbons.append(
                Ribbon(cursors[0, before], cursors[1, after], height, COLOR_BY_EVENT[event])
            )
            cursors[0, before] += height
            cursors[1, after] += height
            events.add(event)
    title = f"Layer {layer}"
    if len(rows) < len(all_rows):
        n_total = all_rows["community_after"].nunique()
        title += f": {len(sizes[1])} of {format_count(n_total, 'community', 'communities')}"
    legend = {event: color for event, color in COLOR_BY_EVENT.items() if event in events}
    return FlowChart(title, blocks, ribbons, legend)


def _draw_flow_chart(chart: FlowChart, ax: Axes) -> Axes:
    from matplotlib.patches import Patch

    x = np.linspace(0, 1, 40)
    smoothstep = x * x * (3 - 2 * x)
    for left, right, height, color in chart.ribbons:
        curve = left + (right - left) * smoothstep
        ax.fill_between(x, curve, curve + height, color=color, alpha=0.6, linewidth=0.3)
    for side, top, height, label, color in chart.blocks:
        ax.bar(1.04 * side - 0.02, height, 0.04, top, color=color)
        alignment = "left" if side else "right"
        ax.text(
            1.12 * side - 0.06, top + height / 2, label, ha=alignment, va="center", size="small"
        )
    if chart.legend:
        handles = [Patch(color=color, label=event) for event, color in chart.legend.items()]
        ax.legend(
            handles=handles, ncols=4, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.05)
        )
    ax.set(xlim=(-0.35, 1.35), ylim=(1, 0), yticks=[], frame_on=False)
    ax.set_xticks([0, 1], ["before: community (nodes)", "after"])
    ax.tick_params(length=0)
    set_title(chart.title, ax)
    return ax
