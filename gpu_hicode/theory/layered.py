"""Expected values in the multi-layer block model G(n; communities; p), before and after weakening.

Layers are numbered from 1. By default each layer partitions the nodes at random, as
`generate.block_model` does. With `crossed=True` every intersection of communities has exactly
n / prod(communities) nodes, as Lemmas 7 and 12 of the HICODE paper assume.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpu_hicode.algorithms.community.weakening import WEAKENING_METHODS, compute_retention
from gpu_hicode.core.partitions import CommunitySums
from gpu_hicode.errors import InputError
from gpu_hicode.models.block_model import check_block_model
from gpu_hicode.utils.validation import check_choice, check_integer, check_range

MAX_LAYERS = 16


class _EdgeSets:
    """Expected edge counts, per subset of layers, of the pairs internal to exactly that subset."""

    def __init__(
        self, n: int, communities: Sequence[int], p: Sequence[float], noise: float, crossed: bool
    ) -> None:
        self.n, community_counts, probabilities = check_block_model(
            check_integer("n", n, 2), communities, p
        )
        n_layers = check_integer("the number of layers", len(community_counts), 1, MAX_LAYERS)
        self.community_counts = np.array(community_counts, dtype=np.float64)
        self.shared_mask = (np.arange(2**n_layers)[:, None] >> np.arange(n_layers)) & 1 == 1
        no_edge_probability = np.where(self.shared_mask, 1 - np.array(probabilities), 1).prod(
            axis=1
        )
        probability = 1 - no_edge_probability * (1 - check_range("noise", noise, 0, 1))
        pairs_per_node = (
            self._count_crossed_pairs_per_node() if crossed else self._count_random_pairs_per_node()
        )
        self.edge_counts = self.n / 2 * pairs_per_node * probability

    def _count_random_pairs_per_node(self) -> np.ndarray:
        same_community_probability = (self.n / self.community_counts - 1) / (self.n - 1)
        return (self.n - 1) * np.where(
            self.shared_mask, same_community_probability, 1 - same_community_probability
        ).prod(axis=1)

    def _count_crossed_pairs_per_node(self) -> np.ndarray:
        n_intersections = math.prod(self.community_counts.tolist())
        if self.n < n_intersections:
            raise InputError(
                f"crossed layers need n of {n_intersections:,.0f} or more; got {self.n:,}"
            )
        nodes_per_subset = (
            self.n
            / n_intersections
            * np.where(self.shared_mask, 1, self.community_counts - 1).prod(axis=1)
        )
        return nodes_per_subset - self.shared_mask.all(axis=1)

    def compute_community_sums(self) -> CommunitySums:
        """Return the expected sums of one community of each layer."""
        internal_weight, degree = (
            2 * self.edge_counts @ self.shared_mask,
            2 * self.edge_counts.sum(),
        )
        return CommunitySums(
            self.n / self.community_counts,
            internal_weight / self.community_counts,
            degree / self.community_counts,
        )

    def weaken_layer(self, layer: int, method: str) -> None:
        retention = (
            0.0
            if method == "remove_edge"
            else compute_retention(self.compute_community_sums(), self.n)[layer]
        )
        self.edge_counts = np.where(self.shared_mask[:, layer], retention, 1) * self.edge_counts


def edge_set_sizes(
    n: int,
    communities: Sequence[int],
    p: Sequence[float],
    *,
    noise: float = 0.0,
    crossed: bool = False,
) -> dict[tuple[int, ...], float]:
    """Return the expected number of edges that are internal to each subset of the layers.

    An edge is internal to a layer if both endpoints are in one of its communities.

    Parameters
    ----------
    n : int
        The number of nodes.
    communities : int or sequence of int
        The number of communities in each layer.
    p : float or sequence of float
        Each layer's intra-community edge probability.
    noise : float, default 0
        The background edge probability, which applies to every node pair.
    crossed : bool, default False
        If True, every intersection of communities has exactly n / prod(communities) nodes, as the
        paper's lemmas assume. If False, each layer partitions the nodes independently at random.

    Returns
    -------
    dict
        For each tuple of layer numbers (from 1), the expected number of edges that are internal
        to exactly those layers.

    References
    ----------
    .. [1] Xin, He, Bao, Selman and Hopcroft, "Structure Amplification on Multi-layer Stochastic
       Block Models", Lemmas 7 and 12.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> gh.theory.edge_set_sizes(100, [4, 5], [0.5, 0.4], crossed=True)
    {(): 0.0, (1,): 500.0, (2,): 300.0, (1, 2): 140.0}
    """
    edge_sets = _EdgeSets(n, communities, p, noise, crossed)
    keys = [tuple((np.flatnonzero(row) + 1).tolist()) for row in edge_sets.shared_mask]
    return dict(zip(keys, edge_sets.edge_counts.tolist(), strict=True))


def expected_layers(
    n: int,
    communities: Sequence[int],
    p: Sequence[float],
    *,
    noise: float = 0.0,
    crossed: bool = False,
    weakened: Sequence[int] = (),
    weaken: str = "reduce_weight",
) -> pd.DataFrame:
    """Return each planted layer's expected edge counts, modularity and retention.

    Parameters
    ----------
    n : int
        The number of nodes.
    communities : int or sequence of int
        The number of communities in each layer.
    p : float or sequence of float
        Each layer's intra-community edge probability.
    noise : float, default 0
        The background edge probability, which applies to every node pair.
    crossed : bool, default False
        If True, every intersection of communities has exactly n / prod(communities) nodes, as the
        paper's lemmas assume. If False, each layer partitions the nodes independently at random.
    weakened : sequence of int, optional
        The numbers (from 1) of the layers to weaken first, in that order.
    weaken : {"reduce_weight", "reduce_edge", "remove_edge"}, default "reduce_weight"
        The weakening method. The first two have the same expected values.

    Returns
    -------
    pandas.DataFrame
        One row per layer, indexed from 1, with these columns:

        - internal: the expected number (or weight) of edges inside one community.
        - outgoing: the same for edges with exactly one endpoint in the community.
        - modularity: 2 internal / (2 internal + outgoing) - 1 / communities; 0 without edges.
        - retention: the fraction of its internal weight that reducing the layer would keep.

    References
    ----------
    .. [1] Xin, He, Bao, Selman and Hopcroft, "Structure Amplification on Multi-layer Stochastic
       Block Models", Lemmas 4, 6 and 11, and Theorems 13 to 16.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> model = 400, [4, 5, 10], [0.10, 0.11, 0.12]
    >>> print(gh.theory.expected_layers(*model).modularity[3].round(3))
    0.174
    >>> print(gh.theory.expected_layers(*model, weakened=[1, 2]).modularity[3].round(3))
    0.446
    """
    check_choice("weaken", weaken, WEAKENING_METHODS)
    edge_sets = _EdgeSets(n, communities, p, noise, crossed)
    for layer in weakened:
        edge_sets.weaken_layer(
            check_integer("each layer in weakened", layer, 1, len(edge_sets.community_counts)) - 1,
            weaken,
        )
    sums = edge_sets.compute_community_sums()
    columns = {
        "internal": sums.internal_weight / 2,
        "outgoing": sums.volume - sums.internal_weight,
        "modularity": sums.internal_weight / sums.volume - 1 / edge_sets.community_counts
        if edge_sets.edge_counts.any()
        else 0.0,
        "retention": compute_retention(sums, edge_sets.n),
    }
    return pd.DataFrame(
        columns, index=pd.RangeIndex(1, len(edge_sets.community_counts) + 1, name="layer")
    )


def equivalent_noise(n: int, communities: int, p: float) -> float:
    """Return the background edge probability that gives as many expected edges as one layer.

    Parameters
    ----------
    n : int
        The number of nodes.
    communities : int
        The number of communities in the layer.
    p : float
        The layer's intra-community edge probability.

    Returns
    -------
    float
        p (n / communities - 1) / (n - 1).

    References
    ----------
    .. [1] Xin, He, Bao, Selman and Hopcroft, "Structure Amplification on Multi-layer Stochastic
       Block Models", Section 3.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> round(gh.theory.equivalent_noise(200, 5, 0.11), 4)
    0.0216
    """
    n, (count,), (probability,) = check_block_model(check_integer("n", n, 2), [communities], [p])
    return probability * (n / count - 1) / (n - 1)


def structured_and_random_noise(
    n: int, communities: Sequence[int], p: Sequence[float], *, crossed: bool = False
) -> pd.DataFrame:
    """Compare the effects on a layer of a second layer and of its equivalent noise.

    Parameters
    ----------
    n : int
        The number of nodes.
    communities : sequence of int
        The number of communities in each of the two layers.
    p : sequence of float
        The two intra-community edge probabilities.
    crossed : bool, default False
        If True, every intersection of communities has exactly n / prod(communities) nodes, as the
        paper's lemmas assume. If False, each layer partitions the nodes independently at random.

    Returns
    -------
    pandas.DataFrame
        The columns of `expected_layers` for the first layer, in the rows "structured" (with the
        second layer) and "random" (with the noise). The rows differ only if `crossed` is True.

    References
    ----------
    .. [1] Xin, He, Bao, Selman and Hopcroft, "Structure Amplification on Multi-layer Stochastic
       Block Models", Theorem 8.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> table = gh.theory.structured_and_random_noise(200, [4, 5], [0.10, 0.11], crossed=True)
    >>> table.modularity.round(3).to_dict()
    {'structured': 0.387, 'random': 0.394}
    """
    n, community_counts, probabilities = check_block_model(n, communities, p)
    if len(community_counts) != 2:
        raise InputError(f"communities and p must describe two layers; got {len(community_counts)}")
    noise = equivalent_noise(n, community_counts[1], probabilities[1])
    rows = {
        "structured": expected_layers(n, community_counts, probabilities, crossed=crossed).loc[1],
        "random": expected_layers(n, community_counts[:1], probabilities[:1], noise=noise).loc[1],
    }
    return pd.DataFrame(rows).T
