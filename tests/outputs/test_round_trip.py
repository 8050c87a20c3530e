import csv
import json
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID, uuid4

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpu_hicode as gh
from gpu_hicode.inputs.ids import as_id_array
from tests.support.saved_results import BARBELL_EDGES, assert_results_equal

parametrize_table_format = pytest.mark.parametrize("parquet", [False, True], ids=["csv", "parquet"])

special_text = st.text("'=+-@ \t\r\n\",;5.aé<\0\ufeff", max_size=4) | st.text(max_size=4)
any_id = st.recursive(
    st.integers() | st.floats(allow_nan=False) | special_text | st.binary(max_size=2) | st.dates(),
    lambda ids: st.tuples(ids, ids) | st.frozensets(ids, max_size=1),
    max_leaves=3,
)
six_ids = st.one_of(
    st.lists(ids, min_size=6, max_size=6, unique=True)
    for ids in (special_text, st.integers(-(2**63), 2**63 - 1), any_id)
)


@parametrize_table_format
@pytest.mark.parametrize("fixture_name", ["barbell_result", "layers_result", "multiview_result"])
def test_result_round_trips(fixture_name, parquet, request, tmp_path):
    result = request.getfixturevalue(fixture_name)
    result.save(tmp_path, parquet=parquet, report=False)
    loaded = gh.load(tmp_path)
    assert_results_equal(loaded, result)
    assert repr(loaded) == repr(result)


@parametrize_table_format
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(ids=six_ids)
def test_arbitrary_ids_round_trip(barbell_result, parquet, ids):
    pytest.importorskip("fsspec")
    result, url = replace(barbell_result, nodes=as_id_array(ids)), f"memory://{uuid4()}"
    result.save(url, parquet=parquet, report=False)
    assert_results_equal(gh.load(url), result)


@parametrize_table_format
@pytest.mark.parametrize(
    "ids",
    [
        as_id_array(["007", "7", "NA", "é", "a b", ""]),
        as_id_array(["1", "2", "3", "4", "5", "6"]),
        as_id_array(["=1+1", "'=1+1", "-5", "'-5", "<b>", "a\r\nb"]),
        as_id_array(["\udc80", "a", "b", "c", "d", "e"]),
        as_id_array([7, "7", 7.5, (7,), 10**30, True]),
        as_id_array(
            [UUID(int=1), Decimal("1.10"), date(2020, 1, 2), timedelta(1, 2, 3), 1j, b"\xff"]
        ),
        as_id_array([pd.Timestamp(1), pd.Timedelta(1), datetime(2020, 1, 2, tzinfo=UTC), 1, 2, 3]),
        np.array([-5, 0, 2**53, 2**53 + 1, 2**62, 9]),
        np.arange(6, dtype=np.uint64) + 2**63,
        np.arange(6, dtype=np.float32) / 10,
        np.arange(6).astype("datetime64[ns]"),
    ],
)
def test_edge_case_ids_round_trip(barbell_result, ids, parquet, tmp_path):
    result = replace(barbell_result, nodes=ids)
    result.save(tmp_path, parquet=parquet, report=False)
    assert_results_equal(gh.load(tmp_path), result)


def test_bipartite_node_types_round_trip(tmp_path):
    result = gh.louvain(
        pd.DataFrame(BARBELL_EDGES, columns=["=buyer", "shop"]).pipe(gh.as_graph, bipartite=True)
    )
    result.save(tmp_path, report=False)
    assert_results_equal(gh.load(tmp_path), result)


def test_unserializable_ids_are_rejected(barbell_result, tmp_path):
    result = replace(barbell_result, nodes=as_id_array([object() for _ in range(6)]))
    with pytest.raises(gh.InputError, match="type object cannot be saved"):
        result.save(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_default_files_are_table_summary_hierarchy_and_report(multiview_result, tmp_path):
    multiview_result.save(tmp_path)
    assert {p.name for p in tmp_path.iterdir()} == {
        "communities.csv",
        "summary.json",
        "hierarchy.npz",
        "report.html",
    }
    table = pd.read_csv(tmp_path / "communities.csv")
    pd.testing.assert_frame_equal(table, multiview_result.to_frame(), check_dtype=False)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["format_version"], summary["views"]) == (1, multiview_result.views)


def test_no_cell_of_the_csv_is_a_formula(barbell_result, tmp_path):
    replace(
        barbell_result, nodes=as_id_array(["=1+1", "+A1", "-1+1", "@SUM(1)", " =1", "-5"])
    ).save(tmp_path, report=False)
    with (tmp_path / "communities.csv").open(newline="") as file:
        cells = [row["node"] for row in csv.DictReader(file)]
    assert cells == ["'=1+1", "'+A1", "'-1+1", "'@SUM(1)", "' =1", "-5"]


def test_non_finite_values_round_trip_through_strict_json(multiview_result, tmp_path):
    result = replace(
        multiview_result, divergence=np.inf, counts=[{"communities": 2, "evidence": np.nan}]
    )
    result.save(tmp_path, report=False)
    json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)
    assert_results_equal(gh.load(tmp_path), result)


@pytest.mark.parametrize("scheme", ["memory", "file"])
def test_existing_url_requires_overwrite(layers_result, barbell_result, scheme, tmp_path):
    pytest.importorskip("fsspec")
    url = f"{scheme}://{tmp_path}/out"
    layers_result.save(url, report=False)
    with pytest.raises(gh.InputError, match="already contains"):
        barbell_result.save(url, report=False)
    assert_results_equal(gh.load(url), layers_result)
    barbell_result.save(url, overwrite=True, report=False)
    assert_results_equal(gh.load(f"{url}/communities.csv"), barbell_result)


def test_a_loaded_result_saves_again_with_its_report(layers_result, tmp_path):
    layers_result.save(tmp_path / "first", report=False)
    gh.load(tmp_path / "first").save(tmp_path / "second")
    assert_results_equal(gh.load(tmp_path / "second"), layers_result)


def test_a_saved_table_is_accepted_as_initial(tmp_path):
    names = ["=1+1", "007", "7", "NA", "@é", "-a"]
    edges = [(names[a], names[b]) for a, b in BARBELL_EDGES]
    result = gh.louvain(edges)
    result.save(tmp_path, report=False)
    table = str(tmp_path / "communities.csv")
    assert gh.metrics.best_layers(result, table)[["f1", "nodes"]].to_numpy().tolist() == [[1, 6]]
    assert gh.louvain(edges, initial=table).modularity == pytest.approx(5 / 14)
