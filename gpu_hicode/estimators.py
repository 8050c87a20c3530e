"""Estimators with scikit-learn's interface, for use with `clone` and `Pipeline`.

They do not require scikit-learn. Each parameter is passed to the wrapped function.
"""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self

import numpy as np
from scipy import sparse

import gpu_hicode as gh
from gpu_hicode.errors import InputError
from gpu_hicode.results.base import Result
from gpu_hicode.utils.validation import check_choice

__all__ = ["HiddenLayers", "Louvain", "MultiviewCommunities"]

# Source, target and weight. A square array of objects with more columns is not an edge list.
_MAX_EDGE_COLUMNS = 3


@dataclass(eq=False, kw_only=True)
class _Estimator(ABC):
    initial: Any = None
    device: str = "auto"
    seed: int = 0

    @abstractmethod
    def _find_communities(self, graph: Any, **parameters: Any) -> Result: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the communities of `X`, and set ``labels_``, ``nodes_`` and ``result_``.

        Parameters
        ----------
        X : graph-like
            Any input that `as_graph` accepts. It is a graph, not a feature matrix.
        y : object, optional
            Ignored. It exists for compatibility with scikit-learn.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> gh.estimators.Louvain().fit([("a", "b"), ("c", "d")]).nodes_.tolist()
        ['a', 'b', 'c', 'd']
        """
        self.result_ = self._find_communities(_check_input(X), **self.get_params(), progress=False)
        # As for every estimator of pairwise data, each node is a feature.
        self.n_features_in_ = len(self.result_.nodes)
        self.nodes_ = self.result_.nodes
        self.labels_ = np.atleast_2d(self.result_.labels)[0].copy()
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Call `fit`, and return ``labels_``.

        Parameters
        ----------
        X : graph-like
            Any input that `as_graph` accepts. It is a graph, not a feature matrix.
        y : object, optional
            Ignored. It exists for compatibility with scikit-learn.

        Returns
        -------
        numpy.ndarray of shape (n_nodes,)
            The community of each node.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> gh.estimators.Louvain().fit_predict([(0, 1), (2, 3)]).tolist()
        [0, 0, 1, 1]
        """
        return self.fit(X).labels_

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters of the estimator.

        Parameters
        ----------
        deep : bool, default True
            Ignored, because no parameter is an estimator.

        Returns
        -------
        dict
            The value of each parameter, by name.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> gh.estimators.Louvain(resolution=2.0).get_params()["resolution"]
        2.0
        """
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters of the estimator.

        Parameters
        ----------
        **parameters
            The new values, by name. An unknown name raises `InputError`.

        Returns
        -------
        self
            The estimator.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> gh.estimators.Louvain().set_params(seed=3).seed
        3
        """
        for name, value in parameters.items():
            setattr(self, check_choice("a parameter", name, self.get_params()), value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(sparse=True, pairwise=True, positive_only=True)
        return Tags("clusterer", TargetTags(required=False), input_tags=inputs)


@dataclass(eq=False)
class Louvain(_Estimator):
    """Louvain community detection [1]_ as an estimator. See `gpu_hicode.louvain`.

    Parameters
    ----------
    resolution : float, default 1.0
        The modularity resolution. A larger value gives smaller communities.
    communities : int, optional
        The exact number of communities.
    min_community_size : int, default 1
        A community with fewer nodes is merged with an adjacent one.
    initial : partition, optional
        The starting labels.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where to compute.
    seed : int, default 0
        The random seed.

    Attributes
    ----------
    labels_ : numpy.ndarray of shape (n_nodes,)
        The community of each node.
    nodes_ : numpy.ndarray of shape (n_nodes,)
        The node ids, in the order of ``labels_``.
    n_features_in_ : int
        The number of nodes, which is the number of columns of an adjacency matrix.
    result_ : LouvainResult
        The complete result.

    References
    ----------
    .. [1] V. D. Blondel, J.-L. Guillaume, R. Lambiotte and E. Lefebvre, "Fast unfolding of
       communities in large networks", J. Stat. Mech. P10008 (2008).

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> edges = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
    >>> gh.estimators.Louvain().fit(edges).labels_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    resolution: float = 1.0
    _: KW_ONLY
    communities: int | None = None
    min_community_size: int = 1

    def _find_communities(self, graph: Any, **parameters: Any) -> Result:
        return gh.louvain(graph, **parameters)


@dataclass(eq=False)
class HiddenLayers(_Estimator):
    """Hidden layer detection [1]_ as an estimator. See `gpu_hicode.find_layers`.

    Parameters
    ----------
    layers : int or "auto", default "auto"
        The number of layers. "auto" finds the significant ones.
    method : {"likelihood", "hicode"}, default "likelihood"
        The search method. "hicode" is the published algorithm.
    weaken : {"reduce_weight", "reduce_edge", "remove_edge"}, default "reduce_weight"
        How the intra-community edges of a layer are weakened.
    base : {"auto", "louvain", "cugraph", "leiden"} or callable, default "auto"
        The algorithm that detects a single partition.
    rounds : int, optional
        The maximum number of refinement rounds for each layer count.
    resolution : float, optional
        The modularity resolution, chosen automatically by default.
    communities : int or list of (int or None), optional
        The exact number of communities in each layer, with None where it is unknown.
    min_community_size : int, default 1
        A community with fewer nodes is merged with an adjacent one.
    known : partitions, optional
        Layers that are already known and are held fixed.
    restarts : int, default 1
        The number of independent searches.
    initial : partition, optional
        The starting labels.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where to compute.
    seed : int, default 0
        The random seed.

    Attributes
    ----------
    labels_ : numpy.ndarray of shape (n_nodes,)
        The community of each node in the dominant layer.
    layers_ : numpy.ndarray of shape (n_layers, n_nodes)
        The labels of every layer.
    nodes_ : numpy.ndarray of shape (n_nodes,)
        The node ids, in the order of ``labels_``.
    n_features_in_ : int
        The number of nodes, which is the number of columns of an adjacency matrix.
    result_ : LayersResult
        The complete result.

    References
    ----------
    .. [1] K. He, Y. Li, S. Soundarajan and J. E. Hopcroft, "Hidden Community Detection in
       Social Networks", https://arxiv.org/abs/1702.07462

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, _ = gh.generate.block_model(120, [4, 3], [0.8, 0.4])
    >>> gh.estimators.HiddenLayers(layers=2).fit(graph).layers_.shape
    (2, 120)
    """

    layers: int | str = "auto"
    _: KW_ONLY
    method: str = "likelihood"
    weaken: str = "reduce_weight"
    base: Any = "auto"
    rounds: int | None = None
    resolution: float | None = None
    communities: Any = None
    min_community_size: int = 1
    known: Any = None
    restarts: int = 1

    @property
    def layers_(self) -> np.ndarray:
        """The labels of every layer, shape (n_layers, n_nodes)."""
        return self.result_.labels

    def _find_communities(self, graph: Any, **parameters: Any) -> Result:
        return gh.find_layers(graph, **parameters)


@dataclass(eq=False)
class MultiviewCommunities(_Estimator):
    """Multi-view community recovery [1]_ as an estimator. See `gpu_hicode.recover_multiview`.

    Parameters
    ----------
    communities : int or "auto", default "auto"
        The number of communities.
    p, q : list of float or dict, optional
        The pattern distributions within and between communities, if they are known.
    observed : {"auto", "all"} or dict, default "auto"
        The nodes that each view observes.
    resolution : float, optional
        The modularity resolution on the sum of the views.
    view_weights : dict or list of float, optional
        The weight of each view in that sum.
    min_community_size : int, default 1
        A community with fewer nodes is merged with an adjacent one.
    restarts : int, default 1
        The number of independent searches.
    initial : partition, optional
        The starting labels.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where to compute.
    seed : int, default 0
        The random seed.

    Attributes
    ----------
    labels_ : numpy.ndarray of shape (n_nodes,)
        The community of each node.
    nodes_ : numpy.ndarray of shape (n_nodes,)
        The node ids, in the order of ``labels_``.
    n_features_in_ : int
        The number of nodes, which is the number of columns of an adjacency matrix.
    result_ : MultiviewResult
        The complete result.

    References
    ----------
    .. [1] Y. Zhang, Z. Ma, Q. Zhang, Z. Wang and X. Li, "Community Detection in the Multi-View
       Stochastic Block Model", https://arxiv.org/abs/2401.09510

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> views, _ = gh.generate.multiview_sbm(120, p=[0.5, 0.05], q=[0.05, 0.5])
    >>> gh.estimators.MultiviewCommunities().fit(views).result_.n_communities
    2
    """

    communities: int | str = "auto"
    _: KW_ONLY
    p: Any = None
    q: Any = None
    observed: Any = "auto"
    resolution: float | None = None
    view_weights: Any = None
    min_community_size: int = 1
    restarts: int = 1

    def _find_communities(self, graph: Any, **parameters: Any) -> Result:
        return gh.recover_multiview(graph, **parameters)


def _check_input(X: Any) -> Any:
    """Validate a 2-D array or sparse matrix, with the phrases that scikit-learn's checks expect."""
    if not (isinstance(X, np.ndarray) or sparse.issparse(X)) or X.ndim != 2:
        return X
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported in X; pass real weights, such as abs(X)")
    if 0 in X.shape:
        raise InputError(
            f"X has 0 {'feature' if X.shape[0] else 'sample'}(s) (shape={X.shape}) while a minimum "
            "of 1 is required; pass a graph with nodes"
        )
    is_square = X.shape[0] == X.shape[1]
    if sparse.issparse(X):
        X = X.tocoo()
    elif X.dtype == object and is_square and len(X) > _MAX_EDGE_COLUMNS:
        X = X.astype(np.float64)
    values = X.data if sparse.issparse(X) else X
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("X contains NaN or inf; replace those values, with 0 for no edge")
    if is_square and values.dtype.kind in "if" and (values < 0).any():
        raise InputError("Negative values in data passed as X; set them to 0, which means no edge")
    # A feature matrix with few columns would be read as an edge list.
    is_dense_float = isinstance(X, np.ndarray) and X.dtype.kind == "f"
    if not is_square and is_dense_float and (X[:, :2] % 1 > 0).any():
        raise InputError(
            "X looks like features, not a graph; pass sklearn.neighbors.kneighbors_graph(X, 15)"
        )
    return X
