import inspect

import numpy as np
import pytest
from sklearn.base import clone, is_clusterer
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpu_hicode as gh
from gpu_hicode.estimators import HiddenLayers, Louvain, MultiviewCommunities


@pytest.mark.parametrize(
    ("estimator_class", "function"),
    [
        (Louvain, "louvain"),
        (HiddenLayers, "find_layers"),
        (MultiviewCommunities, "recover_multiview"),
    ],
)
def test_defaults_match_wrapped_function(estimator_class, function):
    parameters = inspect.signature(getattr(gh, function)).parameters
    assert estimator_class().get_params() == {
        name: parameters[name].default for name in estimator_class().get_params()
    }


def test_clone_copies_parameters_but_not_fitted_state(matrix):
    cloned = clone(Louvain().set_params(resolution=2.0).fit(matrix))
    assert is_clusterer(cloned)
    assert cloned.resolution == 2
    assert not hasattr(cloned, "labels_")


def test_hidden_layers_exposes_every_layer(matrix, two_layers):
    fitted = HiddenLayers(2, method="hicode", rounds=1).fit(matrix)
    np.testing.assert_array_equal(fitted.layers_, two_layers(matrix).labels)
    np.testing.assert_array_equal(fitted.labels_, fitted.layers_[0])


def test_multiview_communities_labels_each_node():
    graph, (labels,) = gh.generate.block_model(40, 2, 0.8, noise=0.02, device="cpu")
    assert gh.metrics.nmi(MultiviewCommunities(2).fit_predict([graph, graph]), labels) == 1


def test_pipeline_clusters_neighbors_graph():
    blobs = np.arange(40) // 20
    points = np.random.default_rng(0).normal(10 * blobs[:, None], size=(40, 2))
    pipeline = make_pipeline(KNeighborsTransformer(mode="connectivity", n_neighbors=15), Louvain())
    assert pipeline.fit_predict(points).tolist() == blobs.tolist()


def test_feature_matrix_is_rejected():
    with pytest.raises(gh.InputError, match="looks like features"):
        Louvain().fit(np.random.default_rng(0).random((30, 2)))


def test_unknown_parameter_is_rejected():
    with pytest.raises(gh.InputError, match="resolution"):
        Louvain().set_params(gamma=2)


@parametrize_with_checks([Louvain(), HiddenLayers(), MultiviewCommunities()])
def test_scikit_learn_check_passes(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "edges",
    [np.array([[-1, -2], [3, 4], [4, 5]]), np.array([["a", "b"], ["c", "d"], ["d", "e"]], object)],
)
def test_edge_array_is_not_validated_as_matrix(edges):
    assert Louvain().fit_predict(edges).tolist() == [1, 1, 0, 0, 0]
