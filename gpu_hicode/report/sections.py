"""The chart sections of the report, with their headings and descriptions."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from gpu_hicode.plot import summaries
from gpu_hicode.plot.charts import Chart, LineChart
from gpu_hicode.plot.matrices import AdjacencyHeatmapBuilder
from gpu_hicode.results.base import Result
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.results.multiview import MultiviewResult

_MAX_VIEWS = 9
_MAX_COMPARED_LAYERS = 3
_CONFIDENCE_TEXT = "Where the confidence curve stays high, few nodes have an ambiguous community."
_NATS_TEXT = (
    "A score is the information that the communities save in describing the edges, so higher is a "
    "better fit. Its unit, the nat, is 1.44 bits."
)
_MATRIX_TEXT = (
    "In each image, the nodes run along both axes, sorted by community, and darker means more "
    "edges between them. A community appears as a square on the diagonal. "
)


class Section(NamedTuple):
    """A heading, a description and charts, which are laid out in pairs if `is_paired`.

    A section that `is_collapsed` is closed until the reader opens it.
    """

    heading: str
    description: str
    charts: Sequence[Chart]
    is_paired: bool = False
    is_collapsed: bool = False


def build_sections(result: Result) -> list[Section]:
    """Return the sections that have at least one chart with data."""
    if isinstance(result, LayersResult):
        sections = _build_layers_sections(result)
    elif isinstance(result, MultiviewResult):
        sections = _build_multiview_sections(result)
    else:
        charts: list[Chart] = [summaries.build_size_chart(result)]
        if result.graph:
            charts.insert(0, AdjacencyHeatmapBuilder(result, result.graph, 0).build_original())
        sections = [Section("The partition", _MATRIX_TEXT, charts)]
    return [
        section._replace(charts=nonempty_charts)
        for section in sections
        if (nonempty_charts := list(filter(_has_data, section.charts)))
    ]


def _has_data(chart: Chart) -> bool:
    return not isinstance(chart, LineChart) or bool(chart.series)


def _build_layers_sections(result: LayersResult) -> list[Section]:
    has_other_layers = result.n_layers + len(result.known) > 1
    heatmaps = []
    if result.graph:
        for layer_index in range(result.n_layers):
            builder = AdjacencyHeatmapBuilder(result, result.graph, layer_index)
            heatmaps.append(builder.build_original())
            if has_other_layers:
                heatmaps.append(builder.build_weakened(result))
    description = _MATRIX_TEXT
    if has_other_layers:
        description += (
            "Stripes elsewhere come from other layers: in the second image of each pair "
            "those are weakened, which leaves this layer's squares."
        )
    layer_pairs = combinations(range(min(result.n_layers, _MAX_COMPARED_LAYERS)), 2)
    return [
        Section("The layers", description, heatmaps, is_paired=has_other_layers),
        Section(
            "Overlap between layers",
            "Each cell counts the nodes that two communities share. Shading that spreads along "
            "the rows means that the layers cut across each other; one dark cell per row would "
            "mean that they are the same partition.",
            [summaries.build_contingency_chart(result, *pair) for pair in layer_pairs],
        ),
        Section(
            "Sizes and confidence",
            _CONFIDENCE_TEXT,
            [
                summaries.build_size_chart(result),
                summaries.build_confidence_chart(result),
                *([summaries.build_hiddenness_chart(result)] if has_other_layers else []),
            ],
        ),
        _build_search_section(
            _describe_layer_scores(result),
            [summaries.build_evidence_chart(result), summaries.build_rounds_chart(result)],
        ),
    ]


def _describe_layer_scores(result: LayersResult) -> str:
    if result.options["method"] == "hicode":
        return (
            "The search refines the layers in rounds, and keeps the round of highest mean "
            "modularity. Unless the number of layers was given, it takes the number at which the "
            "rounds gain most."
        )
    return (
        f"{_NATS_TEXT} These scores are only a record of the search. Significance tests decide "
        "which layers are returned, so their number need not have the highest score."
    )


def _build_search_section(description: str, charts: list[LineChart]) -> Section:
    """Return the section of scores, without the charts in which no line has two points."""
    charts = [chart for chart in charts if any(len(line.x) > 1 for line in chart.series)]
    return Section("Details of the search", description, charts, is_collapsed=True)


def _build_multiview_sections(result: MultiviewResult) -> list[Section]:
    ranked_views = sorted(range(len(result.views)), key=lambda i: -result.views[i]["alone"])
    heatmaps = []
    if result.graph:
        builder = AdjacencyHeatmapBuilder(result, result.graph, 0)
        heatmaps = [
            builder.build_view(i, result.views[i]["view"])
            for i in sorted(ranked_views[:_MAX_VIEWS])
        ]
    description = f"{_MATRIX_TEXT}Every view has the same node order."
    if len(ranked_views) > _MAX_VIEWS:
        description += f" These are the {_MAX_VIEWS} strongest of {len(ranked_views)}."
    signal_builders = [
        *([] if result.caveats else [summaries.build_threshold_chart]),
        summaries.build_view_contribution_chart,
        summaries.build_pattern_contribution_chart,
    ]
    return [
        Section("The views", description, heatmaps),
        Section(
            "Where the signal comes from",
            "The signal is how much the edges within communities differ from those between them. "
            "A pattern is the set of views in which a pair of nodes has an edge; one marked "
            "“between” is more common between communities. A view that duplicates another adds "
            "little, however strong it is.",
            [build(result) for build in signal_builders] if result.n_communities > 1 else [],
        ),
        Section(
            "Sizes and confidence",
            _CONFIDENCE_TEXT,
            [summaries.build_size_chart(result), summaries.build_confidence_chart(result)],
        ),
        _build_search_section(_NATS_TEXT, [summaries.build_evidence_chart(result)]),
    ]
