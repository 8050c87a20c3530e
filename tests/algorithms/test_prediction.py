"""`Result.predict` labels the new nodes and changes nothing else."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gpu_hicode as gh
from gpu_hicode.algorithms.prediction import propagation
from gpu_hicode.api import prediction as prediction_api
from gpu_hicode.report import render

FORMAT_1 = Path(__file__).parents[1] / "storage" / "format_1"
TRIANGLES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5)]


def split_edges(graph):
    """Return the edges between old nodes, and those of the new ones: every tenth node."""
    edges = graph.edges
    is_new = (edges["source"] % 10 == 0) | (edges["target"] % 10 == 0)
    return edges[~is_new], edges[is_new]


def score_new_nodes(result, truth):
    """Return the lowest accuracy of a layer, with communities named by their old members."""
    is_new, accuracies = result.nodes % 10 == 0, []
    for planted in np.atleast_2d(truth)[:, result.nodes]:
        scores = []
        for labels in np.atleast_2d(result.labels):
            majority = pd.crosstab(labels[~is_new], planted[~is_new]).idxmax(axis=1)
            scores.append(np.mean(majority.reindex(labels[is_new]) == planted[is_new]))
        accuracies.append(max(scores))
    return min(accuracies)


@pytest.fixture(scope="module")
def layered():
    graph, truth = gh.generate.block_model(600, [10, 6], [0.35, 0.15], seed=2)
    return graph, truth, gh.find_layers(split_edges(graph)[0], layers=2)


@pytest.mark.parametrize("has_old_edges", [True, False])
def test_new_nodes_join_their_planted_communities(layered, has_old_edges):
    graph, truth, result = layered
    updated = result.predict(graph if has_old_edges else split_edges(graph)[1])
    assert score_new_nodes(updated, truth) >= 0.98
    assert updated.confidence[:, updated.nodes % 10 == 0].mean() > 0.9


def test_old_nodes_are_unchanged_even_if_absent(layered):
    graph, _, result = layered
    updated = result.predict(split_edges(graph)[1].head(40))
    expected = result.to_frame().set_index("node")
    actual = updated.to_frame().set_index("node").loc[expected.index]
    pd.testing.assert_frame_equal(actual, expected)


def test_confidence_is_calibrated():
    graph, truth = gh.generate.block_model(4000, [8], [0.012], noise=0.002, seed=1)
    updated = gh.find_layers(split_edges(graph)[0], layers=1, initial=pd.Series(truth[0])).predict(
        graph
    )
    accuracy = score_new_nodes(updated, truth)
    assert 0.5 < accuracy < 0.95
    assert updated.confidence[0, updated.nodes % 10 == 0].mean() == pytest.approx(accuracy, abs=0.2)


@pytest.mark.parametrize("has_old_edges", [True, False])
@pytest.mark.parametrize(
    ("p", "q"),
    [
        ([0.2, 0.1], [0.02, 0.02]),
        ([0.01, 0.02], [0.15, 0.1]),
        ({"11": 0.1}, {"10": 0.1, "01": 0.1}),
    ],
    ids=["assortative", "disassortative", "correlation only"],
)
def test_multiview_uses_every_kind_of_signal(p, q, has_old_edges):
    graph, truth = gh.generate.multiview_sbm(400, p, q, seed=3)
    old_edges, new_edges = split_edges(graph)
    result = gh.recover_multiview(old_edges, 2, initial=pd.Series(truth))
    assert score_new_nodes(result.predict(graph if has_old_edges else new_edges), truth) == 1


def test_views_are_matched_by_name():
    graph, truth = gh.generate.multiview_sbm(300, [0.2, 0.02], [0.02, 0.2], seed=3)
    old_edges, new_edges = split_edges(graph)
    result = gh.recover_multiview(old_edges, 2)
    views = {name: rows[["source", "target"]] for name, rows in new_edges.groupby("view")}
    assert score_new_nodes(result.predict(dict(reversed(views.items()))), truth) == 1
    with pytest.raises(gh.InputError, match="pass the same views"):
        result.predict(new_edges[["source", "target"]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_edges", [1, 30, None])
def test_new_graph_may_lack_a_view(n_edges):
    graph, truth = gh.generate.multiview_sbm(300, [0.3, 0.2], [0.01, 0.01], seed=3)
    old_edges, new_edges = split_edges(graph)
    result = gh.recover_multiview(old_edges, 2)
    updated = result.predict(new_edges[new_edges["view"] == graph.views[0]].iloc[:n_edges])
    assert np.isfinite(updated.confidence).all()
    assert score_new_nodes(updated, truth) == 1


def test_known_layers_stay_unlabelled_for_new_nodes(layered):
    graph, truth, _ = layered
    result = gh.find_layers(split_edges(graph)[0], layers=1, known=pd.Series(truth[0]))
    updated = result.predict(graph)
    assert score_new_nodes(updated, truth[1]) >= 0.98
    assert_array_equal(updated.known[0] < 0, graph.nodes % 10 == 0)


@pytest.mark.parametrize("run_search", [gh.louvain, gh.find_layers])
def test_nodes_without_old_neighbours(run_search):
    result = run_search(TRIANGLES)
    chain, component, isolated = [(5, 6), (6, 7), (7, 8)], [(9, 10), (10, 11)], [12]
    updated = result.predict(gh.as_graph(TRIANGLES + chain + component, nodes=range(13)))
    assert updated.labels.ravel().tolist() == [0] * 3 + [1] * 6 + [2] * 3 + [3] * len(isolated)
    assert updated.summary()["communities"].tolist() == [3]
    for confidence in updated.get_confidences().values():
        assert_array_equal(confidence[6:] > 0, [True] * 3 + [False] * 4)


def test_path_of_new_nodes_stays_in_the_community_that_it_touches():
    updated = gh.louvain(TRIANGLES).predict(TRIANGLES + [(node, node + 1) for node in range(5, 15)])
    assert updated.labels[6:].tolist() == [1] * propagation.MAX_DISTANCE + [2, 2]


def test_large_new_component_is_divided():
    edges = gh.generate.block_model(90, [3], [0.8], noise=0.01).graph.edges + 100
    updated = gh.louvain(TRIANGLES).predict([*TRIANGLES, *edges.itertuples(index=False)])
    assert np.bincount(updated.labels).tolist() == [3, 3, 30, 30, 30]


def test_bipartite_nodes_are_matched_within_their_side():
    edges = pd.DataFrame({"user": [1, 1, 2, 2, 3, 3], "item": [1, 2, 1, 2, 3, 4]})
    result = gh.louvain(gh.as_graph(edges, bipartite=True))
    updated = result.predict(gh.as_graph(pd.DataFrame({"user": [4], "item": [1]}), bipartite=True))
    assert updated.to_sets() == [result.to_sets()[0] | {("user", 4)}, result.to_sets()[1]]


def test_model_sees_only_new_edges_and_a_bounded_sample(layered, monkeypatch):
    graph, truth, result = layered
    edge_counts, infer_layers = [], prediction_api.infer_layers

    def record_and_infer(subgraph, posteriors):
        edge_counts.append(len(subgraph.edges.source))
        return infer_layers(subgraph, posteriors)

    monkeypatch.setattr(propagation, "MAX_SAMPLED_EDGES", 500)
    monkeypatch.setattr(prediction_api, "infer_layers", record_and_infer)
    assert score_new_nodes(result.predict(graph), truth) >= 0.98
    assert edge_counts[0] <= len(split_edges(graph)[1]) + 500


@pytest.mark.parametrize("kind", ["layers", "louvain", "multiview"])
def test_format_1_results_predict(kind):
    result = gh.load(FORMAT_1 / kind)
    members = result.nodes[np.atleast_2d(result.labels)[0] == 0].tolist()
    edges = [("new", member) for member in members]
    views = {view["view"]: edges for view in getattr(result, "views", [])}
    updated = result.predict(views or edges)
    assert np.atleast_2d(updated.labels)[0, updated.nodes.tolist().index("new")] == 0
    assert len(updated.nodes) == len(result.nodes) + 1


def test_ids_out_of_size_order_are_saved_plotted_and_reported(tmp_path):
    result = gh.find_layers(gh.as_graph(TRIANGLES, nodes=range(7)))
    clique = [(a, b) for a in range(10, 15) for b in range(10, a)]
    updated = result.predict([*TRIANGLES, (3, 7), *clique])
    assert np.bincount(updated.labels[0]).tolist() == [3, 4, 1, 5]
    updated.save(tmp_path / "updated")
    pd.testing.assert_frame_equal(gh.load(tmp_path / "updated").to_frame(), updated.to_frame())
    assert gh.plot.sizes(updated).lines[0].get_ydata().tolist() == [5, 4, 3]
    communities = updated.explain().communities
    assert dict(zip(communities["community"], communities["size"], strict=True)) == {
        0: 3,
        1: 4,
        3: 5,
    }
    assert "#3" in render(updated)


def test_unrelated_ids_are_rejected():
    with pytest.raises(gh.InputError, match="share no node"):
        gh.louvain(TRIANGLES).predict([("a", "b")])


def test_result_with_pooled_views_labels_new_nodes():
    graph, truth = gh.generate.multiview_sbm(200, 0.4, 0.02)
    edges = graph.edges.assign(view=np.arange(graph.n_edges) % 70)
    result = gh.recover_multiview(edges[(edges["source"] < 180) & (edges["target"] < 180)])
    assert gh.metrics.nmi(result.predict(edges).labels, truth) == 1
