import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gpu_hicode as gh
from gpu_hicode.explain import explain
from gpu_hicode.explain.sets import compute_hypergeometric_tail


def sample_random_sets(rng, n_sets):
    return {f"random {i}": set(rng.choice(240, 20, replace=False).tolist()) for i in range(n_sets)}


@pytest.mark.parametrize("n_nodes", [30, 2000, 1_000_000])
def test_tail_matches_scipy(n_nodes):
    sizes, set_sizes = np.random.default_rng(0).integers(2, n_nodes, (2, 30))
    means = sizes * set_sizes / n_nodes
    counts = np.minimum((means + np.sqrt(means) + 1).astype(int), np.minimum(sizes, set_sizes))
    expected = stats.hypergeom.sf(counts - 1, n_nodes, set_sizes, sizes)
    tails = compute_hypergeometric_tail(counts, sizes, set_sizes, n_nodes)
    np.testing.assert_allclose(tails, expected, rtol=1e-6, atol=1e-300)


def test_q_values_match_benjamini_hochberg_over_all_pairs(planted_result):
    sets = sample_random_sets(np.random.default_rng(0), 40)
    sets["dorm"] = set(sorted(planted_result.to_sets(1)[2])[:12])
    sets["year"] = set(sorted(planted_result.to_sets(2)[0])[:20])
    annotated = set().union(*sets.values())
    p_values = {
        (layer, community, name): stats.hypergeom.sf(
            len(members & nodes) - 1, len(annotated), len(nodes), len(members & annotated)
        )
        for layer in (1, 2)
        for community, members in enumerate(planted_result.to_sets(layer))
        for name, nodes in sets.items()
    }
    q_values = zip(p_values, stats.false_discovery_control(list(p_values.values())), strict=True)
    expected = {key: q_value for key, q_value in q_values if q_value <= 0.05}
    rows = planted_result.explain(sets).enriched_sets.set_index(["layer", "community", "set"])
    assert rows["q_value"].to_dict() == pytest.approx(expected)
    assert {(1, 2, "dorm"), (2, 0, "year")} <= set(expected)


def test_random_sets_are_rarely_enriched(planted_result):
    rng = np.random.default_rng(1)
    tables = [planted_result.explain(sample_random_sets(rng, 200)).enriched_sets for _ in range(20)]
    assert sum(not table.empty for table in tables) <= 2


def test_sets_and_attributes_are_explained_together(planted_result):
    people = pd.DataFrame({"node": planted_result.nodes, "dorm": planted_result.labels[0]})
    sets = people.assign(dorm="tag " + people["dorm"].astype(str))
    explanation = explain(planted_result, people, sets=sets)
    assert explanation.best == {1: "dorm", 2: None}
    assert explanation.to_json()["set_scores"][0]["f1"] == 1
    assert "Layer 1 has 4 communities enriched in one or more of 4 sets" in repr(explanation)
    assert "tag 3" in repr(explanation)


def test_sets_in_both_arguments_raise(planted_result):
    with pytest.raises(gh.InputError, match="give those only as sets"):
        explain(planted_result, [{0, 1, 2}], sets=[{0, 1, 2}])


@pytest.mark.parametrize("header", ["name", "Display Name", "gene_symbol", "Label"])
def test_central_members_have_display_names(header):
    result = gh.louvain([("a", "b"), ("c", "d")])
    table = pd.DataFrame({"node": [*"abcd"], "team_name": [*"xxyy"], header: [*"ABC", None]})
    explanation = result.explain(table)
    assert explanation.communities["central_names"].tolist() == [["A", "B"], ["C", ""]]
    assert "C, d" in repr(explanation)
