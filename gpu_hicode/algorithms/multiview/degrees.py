"""Edge rates within and between communities, with a degree correction of fitted strength.

In each group of views, node i has a gamma-distributed activity of mean 1, whose variance is the
dispersion. Pair ij has edges at the rate activity_i * activity_j * (intra or inter). With a
dispersion of 0 this is the paper's model; with a large one, the degree-corrected block model.
Tables have a row per community and a column per group, and are in host memory.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from gpu_hicode.algorithms.multiview.parameters import MIN_OVERDISPERSION
from gpu_hicode.backends.arrays import Array, get_array_module, to_host
from gpu_hicode.backends.kernels import DEGREE_SCALE

_EPSILON = 1e-9


class DegreeMoments(NamedTuple):
    """Sums of degree ** 0, 1 and 2 over the observed members of each community."""

    n_nodes: np.ndarray
    degree_sums: np.ndarray
    square_sums: np.ndarray
    self_overlap: float  # the mean inner product of a belief with itself; 1 for hard labels


class NodeActivity(NamedTuple):
    """A node of degree k has the activity scale * (1 + dispersion * k)."""

    dispersion: np.ndarray  # per group
    scale: np.ndarray | float


class BlockRates(NamedTuple):
    """The fitted rates of each group of views."""

    intra: np.ndarray
    inter: np.ndarray
    activity: NodeActivity
    volumes: np.ndarray  # per community: the sum of its members' activities
    intra_pairs: np.ndarray  # the activity-weighted count of intra-community pairs
    inter_pairs: np.ndarray

    def predict_degrees(self, volumes: np.ndarray) -> np.ndarray:
        """Return the expected degree of a node of activity 1 in communities of these volumes."""
        return self.inter * (self.volumes.sum(axis=0) - self.volumes) + self.intra * volumes


class DegreeModel:
    """The nodes' degrees in each group, in the kernels' format, and the estimation of the rates."""

    def __init__(self, table: Array, n_edges: np.ndarray, squared_fractions: np.ndarray) -> None:
        xp = get_array_module(table)
        self.table, self.n_edges = table, n_edges
        # Edges in several views count fractionally, so this is a degree's variance over its mean.
        self.fano_factor = squared_fractions / n_edges
        degrees = xp.maximum(table, 0).astype(np.int64)
        powers = (table >= 0, degrees, degrees * degrees // DEGREE_SCALE)
        # The sums of `accumulate_sufficient_statistics` over all nodes, per unit of certainty.
        self.moment_totals = np.concatenate(
            [*(to_host(power.sum(axis=0)) for power in powers), [len(table)]]
        )
        self.n_observed = self.moment_totals[: len(n_edges)].astype(np.float64)

    def fit(self, moments: DegreeMoments, intra_edges: np.ndarray) -> BlockRates:
        """Estimate the activities and the rates alternately."""
        n_nodes, degree_sums, square_sums, _ = moments
        uniform_activity = NodeActivity(np.full(len(self.n_edges), _EPSILON), 1.0)
        rates = self.fit_rates(moments, intra_edges, uniform_activity)
        for _ in range(2):
            # A member is not its own neighbour.
            other_volumes = rates.volumes * (1 - 1 / np.maximum(n_nodes, 1))
            mean = np.maximum(rates.predict_degrees(other_volumes), _EPSILON)
            mean_squares = n_nodes * mean * mean
            excess = square_sums - (2 * mean + self.fano_factor) * degree_sums + mean_squares
            normalizer = self.fano_factor * mean_squares.sum(axis=0) + _EPSILON
            dispersion = np.minimum(np.maximum(excess.sum(axis=0) / normalizer, _EPSILON), 100)
            overdispersion = dispersion * mean
            if overdispersion.max() < MIN_OVERDISPERSION:
                break
            # The square root damps the update, which oscillates because the mean depends on it.
            unscaled_volumes = n_nodes + dispersion * degree_sums + _EPSILON
            scale = np.sqrt(rates.volumes / (unscaled_volumes * (1 + overdispersion)))
            rates = self.fit_rates(moments, intra_edges, NodeActivity(dispersion, scale))
        return rates

    def fit_rates(
        self, moments: DegreeMoments, intra_edges: np.ndarray, activity: NodeActivity
    ) -> BlockRates:
        """Estimate the rates for fixed activities."""
        n_nodes, degree_sums, square_sums, self_overlap = moments
        dispersion, scale = activity
        unscaled_volumes = n_nodes + dispersion * degree_sums
        totals = np.maximum((scale * unscaled_volumes).sum(axis=0), _EPSILON)
        scale = scale * (self.n_observed / totals)  # mean 1
        volumes = scale * unscaled_volumes
        unscaled_squares = unscaled_volumes + dispersion * (degree_sums + dispersion * square_sums)
        self_pairs = (scale * scale * unscaled_squares).sum(axis=0)
        n_pairs = np.maximum(self.n_observed**2 - self_pairs, 1) / 2
        intra_pairs = ((volumes * volumes).sum(axis=0) - self_overlap * self_pairs) / 2
        intra_pairs = np.minimum(np.maximum(intra_pairs, 1e-7 * n_pairs), (1 - 1e-7) * n_pairs)
        # A prior of half an edge keeps both rates positive.
        inter_pairs, prior_pairs = n_pairs - intra_pairs, 0.5 * n_pairs / self.n_edges
        intra = (intra_edges + 0.5) / (intra_pairs + prior_pairs)
        inter = (self.n_edges - intra_edges + 0.5) / (inter_pairs + prior_pairs)
        return BlockRates(intra, inter, activity, volumes, intra_pairs, inter_pairs)


def compute_degree_gain(moments: DegreeMoments, rates: BlockRates) -> float:
    """Return the log-likelihood that the communities gain by predicting degrees.

    The evidence excludes it, so that hubs are not detected as a community.
    """
    mean_degree = moments.degree_sums.sum(axis=0) / rates.volumes.sum(axis=0)
    return float(rel_entr(moments.degree_sums, rates.volumes * mean_degree).sum())
