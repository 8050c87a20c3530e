"""Rendering of the report's template.

All user text is escaped by the template, and none is inserted into its script. The page stays
under 5 MB because the rows, images, strings and member lists each have a size limit.
"""

from functools import cache
from itertools import chain
from math import ceil
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from gpu_hicode.explain import Explanation, explain
from gpu_hicode.explain.explanation import MIN_MATCH_SCORE, list_central_names
from gpu_hicode.inputs import describe
from gpu_hicode.plot.charts import get_color, get_dash_pattern
from gpu_hicode.report import graphics
from gpu_hicode.report.communities import CommunityTable, build_tables
from gpu_hicode.report.members import build_member_lists
from gpu_hicode.report.overview import build_overview, describe_layer, is_hidden
from gpu_hicode.report.sections import build_sections
from gpu_hicode.report.settings import list_settings
from gpu_hicode.results.base import Result
from gpu_hicode.results.display import get_layer_names
from gpu_hicode.utils.formatting import format_count, format_percent, truncate_text

_MAX_ATTRIBUTES = 12
_MAX_INPUT_PARTS = 64
_MAX_PAGE_BYTES = 5_000_000
# The fractions of the rows and members that are tried in turn, until the page is small enough.
_SCALES = (1, 1 / 2, 1 / 4, 1 / 8)


def render(result: Result, explanation: Explanation | None = None) -> str:
    """Render a result as a self-contained HTML page.

    Parameters
    ----------
    result : LayersResult, MultiviewResult or LouvainResult
        The result to report. A result of `gh.load` has no graph, so its report omits the
        adjacency matrices, the central members and the links.
    explanation : Explanation, optional
        The return value of `result.explain(attributes)`. By default, the graph's own node
        attributes are used.

    Returns
    -------
    str
        The page, to be written as UTF-8.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> from gpu_hicode.report import render
    >>> result = gh.louvain([("a", "b"), ("c", "d")])
    >>> "<h1>2 communities among 4 nodes</h1>" in render(result)
    True
    """
    explanation = explain(result) if explanation is None else explanation
    tables = build_tables(result, explanation)
    read_metadata = [result.reading, *result.reading.get("parts", [])[:_MAX_INPUT_PARTS]]
    context = {
        "result": result,
        "layer_names": get_layer_names(result),
        "file_name": truncate_text(PurePath(result.reading.get("origin", "")).name, 120),
        "best_attributes": _get_best_attributes(explanation),
        "overview": build_overview(result, explanation),
        "explanation": explanation,
        "scores": _group_scores(explanation),
        "sections": build_sections(result),
        "settings": list_settings(result),
        "input_descriptions": [describe(item) for item in read_metadata if "nodes" in item],
    }
    for scale in _SCALES:
        text = load_template().render(context | _fit_tables(result, explanation, tables, scale))
        # A file name may contain surrogate escapes, which UTF-8 cannot encode.
        if len(page := text.encode(errors="replace")) < _MAX_PAGE_BYTES:
            break
    return page.decode()


def _fit_tables(
    result: Result, explanation: Explanation, tables: list[list[CommunityTable]], scale: float
) -> dict[str, Any]:
    """Return the variables of communities.html, with `scale` times the rows and members."""
    tables = [
        [table._replace(rows=table.rows[: ceil(scale * len(table.rows))]) for table in levels]
        for levels in tables
    ]
    all_tables = list(chain.from_iterable(tables))
    members = build_member_lists(result, explanation.annotations, all_tables, scale)
    is_complete = all(
        len(table.rows) == table.n_communities
        and all(row["size"] <= members.max_lengths[table.is_default] for row in table.rows)
        for table in all_tables
    )
    return {"tables": tables, "members": members, "is_complete": is_complete}


def _get_best_attributes(explanation: Explanation) -> dict[int, str]:
    """Return each layer's best attribute, if it matches well enough to appear in its heading."""
    best_matches = explanation.filter_matches(MIN_MATCH_SCORE).drop_duplicates("layer")
    return dict(zip(best_matches["layer"], best_matches["attribute"], strict=True))


def _group_scores(explanation: Explanation) -> dict[str, dict[int, Any]]:
    """Return the rows of `matches` by attribute and layer, for the attributes of highest AMI."""
    scores: dict[str, dict[int, Any]] = {}
    for row in explanation.matches.sort_values("ami", ascending=False).itertuples():
        if row.attribute in scores or len(scores) < _MAX_ATTRIBUTES:
            scores.setdefault(row.attribute, {})[row.layer] = row
    return scores


@cache
def load_template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        truncate_text=truncate_text,
        format_count=format_count,
        format_percent=format_percent,
        format_integer="{:,.0f}".format,
    )
    environment.globals.update(
        zip=zip,
        graphics=graphics,
        get_color=get_color,
        get_dash_pattern=get_dash_pattern,
        is_hidden=is_hidden,
        list_central_names=list_central_names,
        describe_layer=describe_layer,
    )
    return environment.get_template("report.html")
