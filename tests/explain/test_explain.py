import json
from dataclasses import replace

import numpy as np
import pandas as pd

import gpu_hicode as gh
from gpu_hicode.explain import explain
from tests.support.results import MARKUP


def explain_columns(result, **columns):
    return result.explain(pd.DataFrame({"node": result.nodes, **columns}))


def test_each_layer_matches_its_planted_column(planted_result):
    noise = np.random.default_rng(0).integers(5, size=240)
    explanation = explain_columns(
        planted_result,
        noise=noise,
        year=planted_result.labels[1] + 2005,
        dorm=planted_result.labels[0],
    )
    assert explanation.best == {1: "dorm", 2: "year"}
    assert explanation.format_lines() == [
        'Layer 1 closely matches "dorm" (AMI 1.00).',
        'Layer 2 closely matches "year" (AMI 1.00).',
    ]


def test_rows_are_aligned_by_id_and_missing_values_excluded(planted_result, tmp_path):
    table = pd.DataFrame({"node": planted_result.nodes, "year": planted_result.labels[1] + 2005.0})
    table.loc[:39, "year"] = np.nan
    table.iloc[:200].sample(frac=1, random_state=0).to_csv(tmp_path / "nodes.csv", index=False)
    explanation = planted_result.explain(tmp_path / "nodes.csv")
    assert explanation.filter_matches()[["layer", "ami", "nodes"]].to_numpy().tolist() == [
        [2, 1, 160]
    ]
    assert explanation.enriched["value"].tolist() == ["2005", "2006", "2007"]


def test_sentence_reports_node_count_of_sparse_column(planted_result):
    dorm = np.where(planted_result.nodes < 60, planted_result.labels[0], np.nan)
    assert (
        "on the 60 nodes with a value"
        in explain_columns(planted_result, dorm=dorm).format_sentences()[0]
    )


def test_attributes_default_to_graph_attributes(planted_result):
    graph = replace(
        planted_result.graph, attributes=pd.DataFrame({"dorm": planted_result.labels[0]})
    )
    assert replace(planted_result, graph=graph).explain().best == {1: "dorm", 2: None}


def test_absence_of_attributes_is_reported(planted_result):
    explanation = planted_result.explain()
    assert explanation.best == {1: None, 2: None}
    assert str(explanation).startswith("There are no node attributes")


def test_id_columns_are_skipped_even_if_ordered_by_community(planted_result):
    serial = np.argsort(np.argsort(planted_result.labels[0], kind="stable"))
    texts = [f"user {number}" for number in serial]
    explanation = explain_columns(planted_result, serial=serial, floats=serial + 0.0, email=texts)
    assert explanation.matches.empty
    assert list(explanation.skipped) == ["serial", "floats", "email"]


def test_continuous_column_matches_by_ranges_only_if_correlated(planted_result):
    rng = np.random.default_rng(0)
    related = planted_result.labels[0] + rng.normal(0, 0.2, 240)
    explanation = explain_columns(planted_result, related=related, unrelated=rng.normal(size=240))
    matches = explanation.filter_matches()[["layer", "attribute", "grouped_by"]]
    assert matches.to_numpy().tolist() == [[1, "related", "ranges"]]
    assert set(explanation.enriched["attribute"]) == {"related"}


def test_integer_column_is_grouped_by_values_or_ranges(planted_result):
    rng = np.random.default_rng(0)
    codes = planted_result.labels[0] + 4 * rng.integers(4, size=240)
    ages = 30 * planted_result.labels[0] + rng.integers(30, size=240)
    matches = (
        explain_columns(planted_result, code=codes, age=ages)
        .filter_matches()
        .set_index("attribute")
    )
    assert matches["grouped_by"].to_dict() == {"code": "values", "age": "ranges"}


def test_random_columns_do_not_match_on_small_graph():
    edges = [(a, b) for a in range(16) for b in range(a) if a // 4 == b // 4]
    rng = np.random.default_rng(0)
    columns = {f"c{i}": rng.integers(2 + i % 4, size=16) for i in range(60)}
    explanation = explain_columns(gh.louvain(edges), **columns)
    assert explanation.matches["ami"].max() > 0.2
    assert explanation.best == {1: None}
    assert explanation.enriched.empty


def test_columns_of_any_dtype_are_compared_or_skipped(planted_result):
    labels = planted_result.labels[0]
    columns = {
        "flag": labels == 0,
        "category": pd.Categorical(labels),
        "nullable": pd.array([None, *labels[1:]], dtype="Int64"),
        "lists": [[label] for label in labels.tolist()],
        "date": pd.to_datetime(labels * 1000 + np.arange(240), unit="D"),
        "unbounded": np.append(np.inf, labels[1:] + np.arange(239) / 1000),
    }
    explanation = explain_columns(planted_result, **columns, same="x", empty=None)
    assert set(explanation.filter_matches()["attribute"]) == set(columns)
    assert list(explanation.skipped) == ["same", "empty"]


def test_enriched_values_report_count_and_fractions(planted_result):
    enriched = explain_columns(
        planted_result, club=np.where(planted_result.labels[0] == 2, "chess", "no")
    ).enriched
    row = enriched[enriched["value"] == "chess"].squeeze()
    assert row[["layer", "community", "count", "share", "overall"]].tolist() == [1, 2, 60, 1, 0.25]


def test_central_members_have_highest_intra_community_degree(planted_result):
    source, target = planted_result.graph.pairs[:2]
    intra_mask = planted_result.labels[1][source] == planted_result.labels[1][target]
    degree = np.bincount(np.append(source[intra_mask], target[intra_mask]))
    for row in planted_result.explain().communities.query("layer == 2").itertuples():
        members = np.flatnonzero(planted_result.labels[1] == row.community)
        assert set(row.central) <= set(members)
        assert degree[row.central].tolist() == sorted(degree[members])[:-4:-1]


def test_bipartite_central_members_include_side():
    star = gh.as_graph(pd.DataFrame({"user": [1, 1], "item": [1, 2]}), bipartite=True)
    central = gh.louvain(star).explain().communities["central"]
    assert central.tolist() == [[("user", 1), ("item", 1), ("item", 2)]]


def test_loaded_result_has_central_members_only_with_graph(planted_result):
    loaded = replace(planted_result, graph=None)
    assert "central" not in loaded.explain().communities
    assert "central" in explain(loaded, graph=planted_result.graph).communities


def test_json_preserves_markup_and_html_escapes_it(planted_result):
    explanation = explain_columns(planted_result, **{MARKUP: planted_result.labels[0]})
    assert json.loads(json.dumps(explanation.to_json()))["matches"][0]["attribute"] == MARKUP
    assert "<img" not in explanation._repr_html_()


def test_caltech_layers_match_dorm_and_year(data):
    directory = data / "hidden" / "Caltech36"
    result = gh.find_layers(directory / "edges.tsv.gz")
    assert {"dorm", "year"} <= set(result.explain(directory / "nodes.tsv.gz").best.values())
