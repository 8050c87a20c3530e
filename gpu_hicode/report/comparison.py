"""comparison.html: a self-contained page with the changes between two results.

The template escapes all user text, and the page has no script. Its size is bounded by row limits.
"""

from typing import Any

from gpu_hicode.plot.charts import get_color
from gpu_hicode.plot.flows import COLOR_BY_EVENT, build_flow_chart
from gpu_hicode.report.page import load_template

_MAX_ROWS = 1_000


def render_comparison(comparison: Any) -> str:
    """Return the page of a `Comparison`."""
    communities, summary = comparison.communities, comparison.summary()
    changed = communities[communities["event"] != "stable"]
    moved = comparison.moved_nodes.sort_values("confidence", ascending=False, kind="stable")
    charts = [build_flow_chart(communities, moved, layer) for layer in summary.index]
    return (
        load_template()
        .environment.get_template("comparison.html")
        .render(
            comparison=comparison,
            layers=comparison.layers.to_dict("records"),
            counts=summary.to_dict("index"),
            charts=[chart for chart in charts if chart.blocks],
            changed=changed.head(_MAX_ROWS).to_dict("records"),
            n_changed=len(changed),
            moved=moved.head(_MAX_ROWS).to_dict("records"),
            color_by_event=COLOR_BY_EVENT,
            get_color=get_color,
        )
    )
