import json
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.report import render
from gpu_hicode.report.communities import build_tables
from tests.support.results import MARKUP, build_planted_result


class ParsedReport(HTMLParser):
    """The elements of a report, as (tag, attributes), and its text."""

    def __init__(self, result, **columns):
        super().__init__()
        table = pd.DataFrame({"node": result.nodes, **columns}) if columns else None
        self.elements, self.texts = [], []
        self.feed(render(result, result.explain(table)).encode().decode())
        self.text = " ".join("".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        if self.lasttag not in ("script", "style"):
            self.texts.append(text)

    def list_members(self):
        """Return the ids that each row of the tables of communities lists."""
        (ids,) = (
            json.loads(attrs["data-ids"]) for _, attrs in self.elements if "data-ids" in attrs
        )
        rows = (attrs["data-members"] for _, attrs in self.elements if "data-members" in attrs)
        return [[ids[index] for index in json.loads(row)] for row in rows]

    def count_elements(self, tag):
        return sum(name == tag for name, _ in self.elements)


def test_sections_are_ordered_from_overview_to_settings(planted_result):
    text = ParsedReport(
        planted_result, dorm=planted_result.labels[0], year=planted_result.labels[1]
    ).text
    parts = ["2 layers of communities, 1 of them hidden", 'Layer 2 closely matches "year"']
    indices = [text.index(part) for part in [*parts, "The layers", "Central members", "seed"]]
    assert indices == sorted(indices)


def test_report_is_self_contained(planted_result):
    page = ParsedReport(planted_result)
    urls = [attrs[key] for _, attrs in page.elements for key in ("src", "href") if key in attrs]
    assert len(urls) == 5
    assert all(url.startswith("data:image/png") for url in urls)


def test_headline_reports_no_significant_layer(planted_result):
    insignificant = replace(
        planted_result, layers=[layer | {"significant": False} for layer in planted_result.layers]
    )
    text = ParsedReport(insignificant, dorm=planted_result.labels[0]).text
    assert text.startswith("No significant layer was found")
    assert "Layer 1: dorm" not in text


def test_headline_excludes_insignificant_layer(planted_result):
    layers = [planted_result.layers[0], planted_result.layers[1] | {"significant": False}]
    text = ParsedReport(replace(planted_result, layers=layers)).text
    assert text.startswith("1 layer of communities")
    assert "1 more that may be due to chance" in text


def test_multiview_report_has_headline_and_charts(two_view_result):
    page = ParsedReport(two_view_result)
    assert page.text.startswith("2 communities across 2 views")
    assert two_view_result.verdict() in page.text
    assert "times the threshold" not in page.text  # 120 nodes are too few
    assert page.count_elements("img") == 2
    assert page.count_elements("figure") >= 6


def test_threshold_chart_appears_only_without_caveats(two_view_result):
    assert two_view_result.caveats
    page = ParsedReport(replace(two_view_result, caveats=[]))
    assert "times the threshold" in page.text
    n_figures = ParsedReport(two_view_result).count_elements("figure")
    assert page.count_elements("figure") == n_figures + 1


def test_noise_views_report_no_significant_communities():
    graph, _ = gh.generate.multiview_sbm(100, [0.1, 0.1], [0.1, 0.1])
    assert ParsedReport(gh.recover_multiview(graph)).text.startswith("No significant communities")


def test_loaded_result_has_charts_but_no_matrices(planted_result):
    page = ParsedReport(replace(planted_result, graph=None))
    assert page.count_elements("figure") >= 4
    assert "The layers" not in page.text


@pytest.mark.parametrize("edges", [np.zeros((4, 4)), [(0, 1), (1, 2), (0, 2)]])
@pytest.mark.parametrize("function_name", ["find_layers", "louvain", "recover_multiview"])
def test_minimal_graphs_render_without_nan(function_name, edges):
    result = getattr(gh, function_name)(
        [edges, edges] if function_name == "recover_multiview" else edges
    )
    page = ParsedReport(result)
    values = [value for _, attrs in page.elements for key, value in attrs.items() if key != "src"]
    assert "nan" not in " ".join([page.text, *map(str, values)])


def test_user_markup_creates_no_elements(planted_result, markup_result, two_view_result):
    values = np.array([f"{label}{MARKUP}" for label in planted_result.labels[0]])
    plain_page = ParsedReport(
        replace(planted_result, reading={"origin": "a", "nodes": 1}), a=planted_result.labels[0]
    )
    page = ParsedReport(markup_result, **{MARKUP: values})
    assert [tag for tag, _ in page.elements] == [tag for tag, _ in plain_page.elements]
    assert MARKUP in page.text
    assert ParsedReport(two_view_result).count_elements("script") == 1


def test_size_is_bounded_with_many_communities_and_long_ids():
    n_nodes = 6000
    planted_result = build_planted_result(
        gh.generate.block_model(n_nodes, [n_nodes // 6, 5], [0.9, 0.005])
    )
    nodes = np.array(['"' * 200 + str(node) for node in range(n_nodes)], dtype=object)
    planted_result = replace(planted_result, nodes=nodes)
    values = np.array(['"' * 200 + str(label) for label in planted_result.labels[0]])
    table = pd.DataFrame({"node": nodes} | {'"' * 100 + str(i): values for i in range(3)})
    page = render(planted_result, planted_result.explain(table))
    assert "The largest 450 of 1,000 communities" in " ".join(page.split())
    assert "The search covers only" in page
    assert len(page.encode()) < 5e6


def test_rows_are_dropped_until_the_page_fits(monkeypatch):
    result = gh.louvain([(2 * pair, 2 * pair + 1) for pair in range(400)])
    max_bytes = len(render(result).encode()) * 3 // 4
    monkeypatch.setattr("gpu_hicode.report.page._MAX_PAGE_BYTES", max_bytes)
    assert len(render(result).encode()) < max_bytes
    assert "The largest 200 of 400 communities" in ParsedReport(result).text


def test_member_lists_are_truncated_to_the_most_central(planted_result, monkeypatch):
    monkeypatch.setattr("gpu_hicode.report.members._MAX_MEMBERSHIPS", 21)
    monkeypatch.setattr("gpu_hicode.report.communities._MAX_EDGES_FOR_LEVELS", 0)
    page = ParsedReport(replace(planted_result))
    central = planted_result.explain().communities["central"]
    assert page.list_members() == [list(map(str, members)) for members in central]
    assert "List 3 of 60" in page.text
    assert page.count_elements("select") == 0


def test_every_level_lists_its_communities():
    result = gh.louvain(nx.ring_of_cliques(30, 5))
    levels = result.get_hierarchy().set_index("node")
    expected = [
        sorted(map(str, members))
        for _, labels in levels.items()
        for members in labels.groupby(labels).groups.values()
    ]
    page = ParsedReport(result)
    assert page.count_elements("option") == levels.shape[1] > 1
    assert list(map(sorted, page.list_members())) == expected


def test_links_give_fractions_of_the_outgoing_weight():
    graph = nx.disjoint_union_all([nx.complete_graph(size) for size in (9, 8, 7, 6)])
    graph.add_edges_from([(0, 9), (1, 10), (2, 11), (3, 17)])
    result = gh.louvain(graph)
    (table,) = (table for table in build_tables(result, result.explain())[0] if table.is_default)
    expected = [[(1, 0.75), (2, 0.25)], [(0, 1)], [(0, 1)], []]
    assert [row["links"] for row in table.rows] == expected


def test_layers_show_stability_and_reason(planted_result):
    layer = planted_result.layers[0] | {"stability": 0.37, "reason": "A <reason>."}
    text = ParsedReport(replace(planted_result, layers=[layer, planted_result.layers[1]])).text
    assert "stability0.37" in text
    assert "Significant. A <reason>." in text


@pytest.mark.parametrize("kind", ["layers", "louvain", "multiview"])
def test_format_1_results_render(kind):
    result = gh.load(Path(__file__).parents[1] / "storage" / "format_1" / kind)
    page = ParsedReport(result)
    assert "Random seed" in page.text
    assert "stability" not in page.text.lower()
    assert len(page.list_members()) == len(result.explain().communities) > 0


def test_communities_that_are_not_numbered_by_size_keep_their_ids():
    edges = [(0, 1), (1, 2), (0, 2), (3, 4)]
    result = gh.louvain(gh.as_graph(edges, nodes=range(7)))
    result = replace(result, labels=np.array([0, 0, 0, 1, 2, 3, 3]))
    assert result.explain().communities["community"].tolist() == [0, 3]
    assert ParsedReport(replace(result, graph=None)).list_members() == [[*"012"], [*"56"]]


def test_unset_options_are_omitted_and_scores_are_explained(planted_result):
    options = planted_result.options | {"initial": 0, "method": "likelihood"}
    counts = [{"layers": count, "score": 10.0 * count} for count in (1, 2, 3)]
    result = replace(planted_result, options=options, counts=counts, score_name="nats saved")
    text = ParsedReport(result).text
    assert "to start from" not in text
    assert text.index("the nat, is 1.44 bits") < text.index("nats")
    assert "Significance tests decide" in text
    assert "Details of the search" not in ParsedReport(replace(result, counts=counts[:1])).text


@pytest.mark.slow
def test_report_does_not_import_matplotlib():
    code = "import sys, gpu_hicode.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("edges", "expected"),
    [([(0, 1)], "1 community among 2 nodes"), ([(0, 1), (2, 3)], "2 communities among 4 nodes")],
)
def test_headline_nouns_agree_with_counts(edges, expected):
    assert ParsedReport(gh.louvain(edges)).text.startswith(expected)
