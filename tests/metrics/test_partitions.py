import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

from gpu_hicode import InputError, generate, louvain, metrics


def make_noisy_labels(n, n_communities, n_noise_labels, keep_probability, seed=0):
    rng = np.random.default_rng(seed)
    labels_true = (n_communities * rng.random(n) ** 2).astype(int)
    return np.where(
        rng.random(n) < keep_probability, labels_true, rng.integers(n_noise_labels, size=n)
    ), labels_true


CASES = [
    make_noisy_labels(50, 3, 7, 0.5),
    make_noisy_labels(3000, 2, 2, 0.0),
    make_noisy_labels(2000, 40, 300, 0.7),
    (np.zeros(6, int), np.zeros(6, int)),
    (np.zeros(6, int), np.arange(6)),
    (np.arange(6), np.arange(6) // 2),
]


@pytest.mark.parametrize(("labels_pred", "labels_true"), CASES)
def test_nmi_matches_scikit_learn(labels_pred, labels_true):
    assert metrics.nmi(labels_pred, labels_true) == pytest.approx(
        normalized_mutual_info_score(labels_true, labels_pred), abs=1e-12
    )


@pytest.mark.parametrize(("labels_pred", "labels_true"), CASES)
def test_ami_matches_scikit_learn(labels_pred, labels_true):
    assert metrics.ami(labels_pred, labels_true) == pytest.approx(
        adjusted_mutual_info_score(labels_true, labels_pred), abs=1e-9
    )


def test_jaccard_follows_its_definition_on_sets():
    labels_pred, labels_true = make_noisy_labels(200, 4, 9, 0.6)
    predicted_sets, true_sets = (
        [set(np.flatnonzero(row == community)) for community in set(row)]
        for row in (labels_pred, labels_true)
    )

    def compute_mean_max_jaccard(communities, other):
        return sum(len(a) * max(len(a & b) / len(a | b) for b in other) for a in communities) / 200

    precision, recall = (
        compute_mean_max_jaccard(predicted_sets, true_sets),
        compute_mean_max_jaccard(true_sets, predicted_sets),
    )
    expected = precision, recall, 2 / (1 / precision + 1 / recall)
    assert metrics.jaccard(labels_pred, labels_true) == pytest.approx(expected)


@pytest.mark.parametrize("score", [metrics.nmi, metrics.ami, metrics.jaccard])
def test_nodes_with_missing_true_label_are_excluded(score):
    labels_pred, labels_true = make_noisy_labels(300, 5, 5, 0.6)
    labelled_mask = np.arange(300) % 3 > 0
    partial_labels = np.where(labelled_mask, labels_true, -1)
    assert score(labels_pred, partial_labels) == pytest.approx(
        score(labels_pred[labelled_mask], labels_true[labelled_mask])
    )


def test_all_missing_true_labels_raise():
    with pytest.raises(InputError, match="no node has a label"):
        metrics.nmi(np.arange(3), np.full(3, -1))


def test_many_communities_need_no_dense_contingency_table():
    nodes = np.arange(400_000)
    assert metrics.jaccard(nodes // 2, nodes // 4).f1 == pytest.approx(0.5)
    assert metrics.ami(nodes // 2, nodes % 200_000) == pytest.approx(0, abs=1e-4)


def test_best_layers_matches_each_true_partition():
    labels = generate.synl4().labels
    matches = metrics.best_layers(labels[[2, 0, 3]], labels[[0, 3]])
    assert matches[["layer", "f1", "nmi", "nodes"]].to_numpy().tolist() == [
        [2, 1, 1, 240],
        [3, 1, 1, 240],
    ]


def test_single_partition_score_rejects_multiple_partitions():
    labels = generate.synl4().labels
    with pytest.raises(InputError, match="one partition and got 4"):
        metrics.nmi(labels, labels[0])


def test_modularity_matches_networkx(device):
    graph, labels = generate.synl4(device="cpu")
    networkx_graph = nx.Graph(zip(graph.pairs.source, graph.pairs.target, strict=True))
    expected = nx.community.modularity(
        networkx_graph, [np.flatnonzero(labels[0] == community) for community in range(10)]
    )
    assert metrics.modularity(graph, labels[0], device=device) == pytest.approx(expected, abs=1e-12)


def test_synl4_has_the_papers_modularities():
    graphs = [generate.synl4(seed=seed) for seed in range(5)]
    scores = [[metrics.modularity(graph, row) for row in labels] for graph, labels in graphs]
    assert np.mean(scores, axis=0) == pytest.approx([0.231, 0.210, 0.197, 0.130], abs=0.025)


def test_weighted_modularity_by_node_id_matches_networkx():
    graph = nx.les_miserables_graph()
    sets = nx.community.louvain_communities(graph, seed=0)
    assert metrics.modularity(graph, sets) == pytest.approx(nx.community.modularity(graph, sets))


TRIANGLES = [("a", "b"), ("b", "c"), ("a", "c"), ("c", "x"), ("x", "y"), ("y", "z"), ("x", "z")]


def test_community_modularity_follows_sorted_labels_and_excludes_missing():
    scores = metrics.community_modularity(
        TRIANGLES, {"a": "q", "b": "q", "c": "q", "y": "p", "z": "p"}
    )
    assert scores == pytest.approx([1 / 7 - (4 / 14) ** 2, 3 / 7 - (7 / 14) ** 2])


def test_node_with_missing_label_is_a_singleton():
    assert metrics.modularity(TRIANGLES, [0, 0, 0, -1, None, -1]) == metrics.modularity(
        TRIANGLES, [0, 0, 0, 1, 2, 3]
    )


def test_weaker_of_two_crossed_layers_has_hiddenness_one():
    rows, columns = np.divmod(np.arange(36), 6)
    matrix = 2.0 * (rows[:, None] == rows) + (columns[:, None] == columns)
    assert metrics.hiddenness(matrix, [rows, columns]).tolist() == [0, 1]


def test_synl2_has_its_published_hiddenness(data):
    directory = data / "hidden" / "synL2"
    scores = metrics.hiddenness(directory / "edges.tsv.gz", directory / "nodes.tsv.gz")
    assert sorted(scores) == pytest.approx([0.445, 0.555], abs=1e-3)


@pytest.mark.parametrize(
    "labels_true",
    [
        {"z": "late", "b": "early", "y": "late", "a": "early"},
        pd.Series(["late", "early", None, "late", "early"], list("zbcya")),
        pd.DataFrame({"node": list("zbya"), "group": [7, 3, 7, 3]}),
        [{"z", "y"}, {"a", "b"}],
        {"late": {"z", "y"}, "early": {"a", "b"}},
    ],
)
@pytest.mark.parametrize(
    "convert",
    [lambda result: result, lambda result: result.to_sets(), lambda result: result.to_frame()],
)
def test_partitions_are_matched_by_node_id(convert, labels_true):
    matches = metrics.best_layers(convert(louvain(TRIANGLES)), labels_true)
    assert (matches.f1[1], matches.nodes[1]) == (1, 4)


def test_array_indices_are_node_ids():
    assert metrics.jaccard([0, 0, 1, 1, 1], {4: "x", 0: "y", 2: "x"}).f1 == 1


@pytest.mark.parametrize("labels_true", [[{"a", "b"}, {"c"}], pd.Series([0, 0, 1], [3, 1, 2])])
def test_array_is_rejected_when_other_partition_has_different_ids(labels_true):
    with pytest.raises(InputError, match="bare array"):
        metrics.nmi([0, 0, 1], labels_true)
