from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import gpu_hicode as gh
from gpu_hicode.core.partitions import relabel_by_size
from gpu_hicode.plot.matrices import AdjacencyHeatmapBuilder
from tests.support.emulation import emulate_gpu
from tests.support.results import build_planted_result

TRIANGLES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]


@pytest.fixture
def ax():
    return Figure().add_subplot()


def get_matrix(ax):
    return np.asarray(ax.images[-1].get_array())


def get_bar_widths(ax):
    return [bar.get_width() for bar in ax.patches]


def test_adjacency_shows_weights_in_community_order(ax):
    edges = np.array([[0, 2], [0, 4], [2, 4], [1, 3], [1, 5], [3, 5], [4, 1]])
    dense = np.zeros((6, 6))
    dense[tuple(edges.T)] = [4, 5, 6, 7, 8, 9, 1]
    dense += dense.T
    gh.plot.adjacency(gh.louvain(dense), ax=ax)
    order = [0, 2, 4, 1, 3, 5]
    assert get_matrix(ax) == pytest.approx(dense[order][:, order] / (dense.sum() / 30))


def test_weakening_reduces_density_between_hidden_communities(planted_result, ax):
    def compute_mean_square(weakened):
        between = get_matrix(gh.plot.adjacency(planted_result, 2, weakened=weakened, ax=ax))[
            :30, 35:
        ]
        return (between**2).mean()

    assert compute_mean_square(weakened=True) < compute_mean_square(weakened=False) / 4


def test_top_limits_communities_and_sets_axis_label(planted_result, ax):
    gh.plot.adjacency(planted_result, top=1, ax=ax)
    assert get_matrix(ax).shape == (60, 60)
    assert ax.get_xlabel() == "largest 1 of 4 communities (25% of nodes)"


def test_top_communities_match_dense_submatrix(ax):
    graph, labels = planted = gh.generate.block_model(400, [40], [0.9], noise=0.01)
    planted_result = replace(build_planted_result(planted), labels=relabel_by_size(labels[0])[None])
    dense = np.zeros((400, 400))
    dense[graph.pairs[:2]] = 1
    dense += dense.T
    order = np.argsort(planted_result.labels[0], kind="stable")[:30]
    expected = dense[order][:, order] / (dense.sum() / (400 * 399))
    assert get_matrix(gh.plot.adjacency(planted_result, top=3, ax=ax)) == pytest.approx(expected)


def test_emulated_gpu_matches_cpu_heatmaps_and_central_members():
    planted = gh.generate.block_model(60, [12, 2], [0.9, 0.2])
    planted_result = build_planted_result(planted)
    with emulate_gpu():
        gpu_result = replace(planted_result, device="cuda")
        gpu_builder = AdjacencyHeatmapBuilder(gpu_result, gpu_result.graph, 1)
        assert gpu_builder.backend.name == "cuda"
        values = [
            gpu_builder.build_weakened(gpu_result).values,
            gpu_builder.build_view(0, "all").values,
        ]
        top_community = (
            AdjacencyHeatmapBuilder(gpu_result, gpu_result.graph, 0, top=1).build_original().values
        )
        central = gpu_result.explain().communities["central"].tolist()
    cpu_builder = AdjacencyHeatmapBuilder(planted_result, planted_result.graph, 1)
    np.testing.assert_array_equal(
        values,
        [cpu_builder.build_weakened(planted_result).values, cpu_builder.build_original().values],
    )
    np.testing.assert_array_equal(
        top_community,
        AdjacencyHeatmapBuilder(planted_result, planted_result.graph, 0, top=1)
        .build_original()
        .values,
    )
    assert central == planted_result.explain().communities["central"].tolist()


def test_layers_creates_figure_with_two_rows(planted_result):
    axes = gh.plot.layers(planted_result)
    plt.close(axes[0, 0].figure)
    assert axes.shape == (2, 2)
    assert axes[1, 1].get_title() == "Layer 2, others weakened"


def test_crossing_marginals_equal_community_sizes(planted_result, ax):
    gh.plot.crossing(planted_result, ax=ax)
    assert get_matrix(ax).sum(axis=1).tolist() == [60] * 4
    assert get_matrix(ax).sum(axis=0).tolist() == [80] * 3


def test_sizes_has_one_line_per_layer(planted_result, ax):
    gh.plot.sizes(planted_result, ax=ax)
    assert [line.get_ydata().tolist() for line in ax.lines] == [[60] * 4, [80] * 3]


def test_hiddenness_has_one_bar_per_layer(planted_result, ax):
    assert (
        get_bar_widths(gh.plot.hiddenness(planted_result, ax=ax))
        == planted_result.summary()["hiddenness"].tolist()
    )


def test_confidence_plots_percentage_above_each_threshold(planted_result, ax):
    confidence = np.tile(np.float32([0.3, 0.7, 1, 1]), (2, 60))
    gh.plot.confidence(replace(planted_result, confidence=confidence), ax=ax)
    assert ax.lines[0].get_ydata()[[30, 31, 70, 71, 100]].tolist() == [100, 75, 75, 50, 50]


def test_rounds_has_one_line_per_layer_count(planted_result, ax):
    rounds = [{"layers": n, "round": i, "score": n + i} for n in (1, 2) for i in range(2)]
    gh.plot.rounds(replace(planted_result, rounds=rounds), ax=ax)
    assert [line.get_ydata().tolist() for line in ax.lines] == [[1, 2], [2, 3]]


def test_evidence_marks_selected_count(planted_result, ax):
    counts = [{"layers": n, "score": score} for n, score in [(3, 8), (1, 5), (2, 9)]]
    scores, reference_line = gh.plot.evidence(replace(planted_result, counts=counts), ax=ax).lines
    assert scores.get_xydata().tolist() == [[1, 5], [2, 9], [3, 8]]
    assert reference_line.get_xdata()[0] == 2


def test_network_clusters_communities_of_hidden_layer(planted_result, ax):
    groups = [
        collection.get_offsets()
        for collection in gh.plot.network(planted_result, 2, ax=ax).collections[:3]
    ]
    within = np.mean([points.var(axis=0).sum() for points in groups])
    assert within < np.concatenate(groups).var(axis=0).sum() / 2


def test_views_are_sorted_by_community(two_view_result):
    friends, noise = map(get_matrix, gh.plot.views(two_view_result, ax=Figure().subplots(1, 2)))
    assert friends[:45, :45].mean() > 5 * friends[:45, 55:].mean()
    assert noise[:45, :45].mean() < 1.5 * noise[:45, 55:].mean()


def test_bar_widths_equal_multiview_statistics(two_view_result):
    views, patterns, threshold = Figure().subplots(3)
    gh.plot.view_contributions(two_view_result, ax=views)
    gh.plot.pattern_contributions(two_view_result, ax=patterns)
    gh.plot.threshold(two_view_result, ax=threshold)
    assert get_bar_widths(views) == two_view_result.summary()["contribution"].tolist()
    assert get_bar_widths(patterns) == sorted(
        two_view_result.pattern_summary()["share"], reverse=True
    )
    assert get_bar_widths(threshold)[0] == two_view_result.threshold_ratio


def test_dollar_signs_are_not_parsed_as_math(two_view_result):
    invalid_math = "$\\frac{$"
    two_view_result = replace(
        two_view_result, views=[row | {"view": invalid_math} for row in two_view_result.views]
    )
    axes = Figure().subplots(4)
    gh.plot.views(two_view_result, ax=axes[:2])
    gh.plot.threshold(two_view_result, ax=axes[2])
    gh.plot.network(gh.louvain([(invalid_math, "b"), ("b", "c")]), ax=axes[3])
    axes[0].figure.draw_without_rendering()
    assert axes[0].get_title() == invalid_math


def test_loaded_result_requires_matching_graph(planted_result, ax):
    loaded = replace(planted_result, graph=None)
    with pytest.raises(gh.InputError, match="graph="):
        gh.plot.adjacency(loaded, ax=ax)
    with pytest.raises(gh.InputError, match="other nodes or edges"):
        gh.plot.adjacency(loaded, graph=TRIANGLES, ax=ax)
    matrix = get_matrix(gh.plot.adjacency(loaded, graph=planted_result.graph, ax=ax))
    np.testing.assert_array_equal(matrix, get_matrix(gh.plot.adjacency(planted_result, ax=ax)))


@pytest.mark.parametrize(
    ("plot", "options", "message"),
    [
        ("adjacency", {"layer": 0}, "from 1 to 2"),
        ("adjacency", {"top": 0}, "top must be"),
        ("adjacency", {"view": "a"}, "requires a graph with views"),
        ("layers", {"ax": [None]}, "must contain 4 axes"),
        ("threshold", {}, "takes the result of recover_multiview"),
    ],
)
def test_invalid_argument_raises_input_error(planted_result, plot, options, message):
    with pytest.raises(gh.InputError, match=message):
        getattr(gh.plot, plot)(planted_result, **options)


def test_network_rejects_large_graph():
    with pytest.raises(gh.InputError, match="use adjacency"):
        gh.plot.network(gh.louvain(gh.as_graph(TRIANGLES, nodes=2001)))
