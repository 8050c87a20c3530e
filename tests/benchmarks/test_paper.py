import pytest

from benchmarks import paper
from benchmarks.paper_runs import make_simulation_graph


def test_mean_table_lists_measured_rows_before_paper_rows():
    methods = {name: paper.SECTION_6[name] for name in ("Louvain", "published, ReduceWeight")}
    runs = paper.score_methods(methods, [make_simulation_graph(0)], "cpu")
    table = paper.build_mean_table(runs, "nmi", paper.PAPER_SECTION_6)
    assert table.index.tolist() == [*methods, *paper.PAPER_SECTION_6]
    assert table["layer 3"].iloc[0] < 0.1 < 0.8 < table["layer 3"].iloc[1]
    assert table["correct count"].tolist()[:2] == [0, 1]


def test_last_layer_modularity_during_identification_matches_theory():
    third = paper.build_stage_table([make_simulation_graph(seed) for seed in range(30)])[
        "third"
    ].unstack()
    assert third.measured.is_monotonic_increasing
    assert third.measured.tolist() == pytest.approx(third.theory.tolist(), abs=0.1)
