"""Mean-field EM for the pattern model, and the evidence of a partition."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import entr, gammaln

from gpu_hicode.algorithms.multiview.coverage import compute_log_odds
from gpu_hicode.algorithms.multiview.degrees import BlockRates, DegreeMoments, compute_degree_gain
from gpu_hicode.algorithms.multiview.parameters import (
    UPDATE_SKIP_PROBABILITY,
    WEAK_SIGNAL_NATS_PER_NODE,
)
from gpu_hicode.algorithms.multiview.tensor import PatternTensor
from gpu_hicode.backends.arrays import Array, bincount, to_host
from gpu_hicode.backends.kernels import (
    DEGREE_SCALE,
    LABEL_SHIFT,
    LOG_RATIO_SCALE,
    MAX_CERTAINTY,
    MeanFieldParameters,
)
from gpu_hicode.backends.rng import derive_key, draw_uniform
from gpu_hicode.core.partitions import relabel_consecutive
from gpu_hicode.errors import InputError

# EM has converged when the mean change in a node's belief is below this.
_TOLERANCE = 1e-3


class FixedParameters(NamedTuple):
    """Model parameters that the M-step does not update, such as those of known p and q."""

    log_ratios: np.ndarray  # per pattern
    intra_rates: np.ndarray  # per group of views
    inter_rates: np.ndarray


@dataclass(frozen=True)
class MultiviewModelFit:
    """Beliefs, and the parameters that were fitted to them. `evidence` is NaN during EM."""

    beliefs: Array  # int32 per node: label << LABEL_SHIFT | certainty
    sizes: np.ndarray
    intra_counts: np.ndarray  # per pattern: its expected number of intra-community pairs
    rates: BlockRates
    coefficients: np.ndarray
    log_ratios: np.ndarray
    evidence: float = math.nan

    @property
    def labels(self) -> Array:
        return self.beliefs >> LABEL_SHIFT

    @property
    def n_communities(self) -> int:
        return len(self.sizes)


def compute_sizes_description_length(n_nodes: int, n_communities: int) -> float:
    """Return the nats that encode the sizes of `n_communities` unordered communities."""
    lgamma, k = math.lgamma, n_communities
    return lgamma(n_nodes) - lgamma(k) - lgamma(n_nodes - k + 1) - lgamma(k + 1)


@dataclass(frozen=True)
class PatternModel:
    """The E-step, the M-step and the evidence on one tensor."""

    tensor: PatternTensor
    fixed: FixedParameters | None = None

    def fit_partition(
        self, labels: Array, warm_start: MultiviewModelFit | None = None
    ) -> MultiviewModelFit:
        """Fit the parameters to hard labels, and compute their evidence."""
        labels, n_communities = relabel_consecutive(labels)
        if n_communities > (max_communities := 2 ** (31 - LABEL_SHIFT)):
            raise InputError(
                f"the views have {n_communities:,} communities, more than the limit of "
                f"{max_communities:,}; remove the smallest connected components"
            )
        return self._fit_beliefs((labels << LABEL_SHIFT) | MAX_CERTAINTY, n_communities, warm_start)

    def _fit_beliefs(
        self, beliefs: Array, n_communities: int, warm_start: MultiviewModelFit | None
    ) -> MultiviewModelFit:
        tensor = self.tensor
        sizes, intra_counts, moments = self._compute_statistics(beliefs, n_communities)
        rates = tensor.degrees.fit(moments, intra_counts @ tensor.group_fractions)
        coefficients = np.zeros(tensor.regression.n_features)
        log_ratios = np.zeros(len(intra_counts))
        fit = MultiviewModelFit(beliefs, sizes, intra_counts, rates, coefficients, log_ratios, 0.0)
        if n_communities == 1:
            return fit
        if self.fixed:
            fit = _apply_fixed_parameters(fit, self.fixed)
            gain = (fit.rates.intra - fit.rates.inter) @ rates.inter_pairs
            gain -= (tensor.patterns.counts - intra_counts) @ fit.log_ratios
        else:
            logit_offsets = self._compute_logit_offsets(beliefs, rates, moments)
            coefficients, log_ratios, gain = tensor.regression.fit(
                warm_start.coefficients if warm_start else coefficients, intra_counts, logit_offsets
            )
            fit = replace(fit, coefficients=coefficients, log_ratios=log_ratios)
            gain -= compute_degree_gain(moments, rates)
        gain -= math.lgamma(tensor.n_nodes + 1) - gammaln(sizes + 1).sum()
        gain -= compute_sizes_description_length(tensor.n_nodes, n_communities)
        return replace(fit, evidence=float(gain))

    def run_em(
        self, initial: MultiviewModelFit, max_sweeps: int, rng_key: int
    ) -> MultiviewModelFit:
        """Alternate E-steps and M-steps until convergence, and compute the final evidence."""
        xp, fit = self.tensor.backend.xp, initial
        if fit.n_communities == 1:
            return fit
        scale = MAX_CERTAINTY / (fit.n_communities - 1)
        for sweep in range(max_sweeps):
            labels, confidence = self.run_e_step(fit)
            certainty = (confidence * (fit.n_communities * scale) + (0.5 - scale)).astype(np.int32)
            certainty, previous = xp.maximum(certainty, 0), fit.beliefs & MAX_CERTAINTY
            moved = xp.flatnonzero(labels != fit.labels)
            change = int(xp.abs(certainty - previous).sum()) + 2 * int(previous[moved].sum())
            beliefs = (labels << LABEL_SHIFT) | certainty
            if sweep == max_sweeps - 1 or change <= _TOLERANCE * MAX_CERTAINTY * len(labels):
                break
            if len(moved):
                draws = draw_uniform(derive_key(rng_key, sweep), moved)
                skipped = moved[draws < UPDATE_SKIP_PROBABILITY]
                beliefs[skipped] = fit.beliefs[skipped] & ~MAX_CERTAINTY
            fit = self._run_m_step(fit, beliefs)
        return self._finalize_fit(initial, fit, beliefs)

    def _finalize_fit(
        self, initial: MultiviewModelFit, last: MultiviewModelFit, beliefs: Array
    ) -> MultiviewModelFit:
        """Fit the hard labels or, if a weak signal scores better that way, the beliefs."""
        labels, k = beliefs >> LABEL_SHIFT, last.n_communities
        is_unchanged = bool((labels == initial.labels).all())
        fit = initial if is_unchanged else self.fit_partition(labels, last)
        if fit.evidence > WEAK_SIGNAL_NATS_PER_NODE * len(labels) or fit.n_communities < k:
            return fit
        histogram = to_host(bincount(beliefs & MAX_CERTAINTY, length=MAX_CERTAINTY + 1))
        other_probability = (1 - np.arange(MAX_CERTAINTY + 1) / MAX_CERTAINTY) / k
        entropies = entr(1 - (k - 1) * other_probability) + (k - 1) * entr(other_probability)
        soft_fit = self._fit_beliefs(beliefs, k, last)
        # The variational bound. Diffuse beliefs include their own label permutations, which the
        # description length has already credited.
        bound = soft_fit.evidence + float(histogram @ entropies) - math.lgamma(k + 1)
        return replace(soft_fit, evidence=bound) if bound > max(fit.evidence, 0) else fit

    def compute_confidence(self, fit: MultiviewModelFit) -> Array:
        """Return each label's probability, or an upper bound where another is more probable."""
        labels, confidence = self.run_e_step(fit)
        return self.tensor.backend.xp.where(labels == fit.labels, confidence, 1 - confidence)

    def run_e_step(self, fit: MultiviewModelFit) -> tuple[Array, Array]:
        """Return each node's most probable label, and its probability."""
        rates, tensor, dispersion = fit.rates, self.tensor, fit.rates.activity.dispersion
        # The last row of each table describes an average community.
        degrees = rates.predict_degrees(rates.volumes)
        mean_degrees = degrees.sum(axis=0, keepdims=True) / fit.n_communities
        overdispersion = dispersion * np.concatenate([degrees, mean_degrees])
        sizes = np.concatenate([fit.sizes, [tensor.n_nodes / fit.n_communities]])
        parameters = MeanFieldParameters(
            log_ratios=np.rint(fit.log_ratios * LOG_RATIO_SCALE).astype(np.int32),
            dispersions=dispersion,
            log_priors=np.log(sizes + 1e-9),
            degree_penalties=np.log1p(overdispersion) / dispersion,
            self_corrections=(rates.intra - rates.inter) / (1 + overdispersion) ** 2,
        )
        parameters = MeanFieldParameters(*map(tensor.backend.to_device, parameters))
        return tensor.backend.kernels.compute_posteriors(
            tensor.csr, tensor.degrees.table, fit.beliefs, parameters
        )

    def _run_m_step(self, previous: MultiviewModelFit, beliefs: Array) -> MultiviewModelFit:
        """Run a partial M-step: the activities are fixed, and the regression takes one step."""
        tensor = self.tensor
        sizes, intra_counts, moments = self._compute_statistics(beliefs, previous.n_communities)
        intra_edges = intra_counts @ tensor.group_fractions
        rates = tensor.degrees.fit_rates(moments, intra_edges, previous.rates.activity)
        fit = MultiviewModelFit(
            beliefs, sizes, intra_counts, rates, previous.coefficients, previous.log_ratios
        )
        if self.fixed:
            return _apply_fixed_parameters(fit, self.fixed)
        regression, logit_offsets = (
            tensor.regression,
            self._compute_logit_offsets(beliefs, rates, moments),
        )
        coefficients = regression.run_newton_step(fit.coefficients, intra_counts, logit_offsets)[0]
        log_ratios = regression.predict_log_ratios(coefficients)
        return replace(fit, coefficients=coefficients, log_ratios=log_ratios)

    def _compute_logit_offsets(
        self, beliefs: Array, rates: BlockRates, moments: DegreeMoments
    ) -> np.ndarray:
        """Return each pattern's log-odds of being intra-community under the null model."""
        tensor, missingness = self.tensor, self.tensor.missingness
        group_log_odds = np.log(rates.intra_pairs / rates.inter_pairs)
        if missingness is None:
            return tensor.group_fractions @ group_log_odds
        # The missingness groups give the odds from node counts; activities add the remainder.
        k, n_observed = len(moments.n_nodes), tensor.degrees.n_observed
        intra_pairs = (moments.n_nodes**2).sum(axis=0) - moments.self_overlap * n_observed
        group_log_odds -= compute_log_odds(intra_pairs, n_observed * (n_observed - 1))
        cells = (beliefs >> LABEL_SHIFT) * len(missingness) + missingness.labels
        certain_counts = bincount(cells, beliefs & MAX_CERTAINTY, k * len(missingness))
        certain_counts = to_host(certain_counts).reshape(k, -1) / MAX_CERTAINTY
        member_counts = certain_counts + (missingness.sizes - certain_counts.sum(axis=0)) / k
        log_odds = missingness.compute_intra_log_odds(member_counts, moments.self_overlap)
        mask_indices = np.searchsorted(missingness.pair_masks, tensor.patterns.unobserved_masks)
        return log_odds[mask_indices] + tensor.group_fractions @ group_log_odds

    def _compute_statistics(
        self, beliefs: Array, n_communities: int
    ) -> tuple[np.ndarray, np.ndarray, DegreeMoments]:
        """Return the expected sizes, intra-community pairs per pattern, and degree moments."""
        tensor, k = self.tensor, n_communities
        sums = tensor.backend.kernels.accumulate_sufficient_statistics(
            tensor.csr, tensor.degrees.table, beliefs, len(tensor.patterns), k
        )
        agreement, certain_sums = to_host(sums[0]) / MAX_CERTAINTY**2, to_host(sums[1])
        certain_totals = certain_sums.sum(axis=0)
        # The uncertain part of each belief is uniform over the communities.
        uniform_sums = (tensor.degrees.moment_totals * MAX_CERTAINTY - certain_totals) / k
        table = (certain_sums + uniform_sums) / MAX_CERTAINTY
        n_nodes, degrees, squares = table[:, :-1].reshape(k, 3, -1).transpose(1, 0, 2)
        certainty = int(certain_totals[-1]) / (MAX_CERTAINTY * tensor.n_nodes)
        self_overlap = certainty + (1 - certainty) / k
        moments = DegreeMoments(
            n_nodes, degrees / DEGREE_SCALE, squares / DEGREE_SCALE, self_overlap
        )
        return table[:, -1], (tensor.patterns.counts + agreement) / k, moments


def _apply_fixed_parameters(fit: MultiviewModelFit, fixed: FixedParameters) -> MultiviewModelFit:
    rates = fit.rates._replace(intra=fixed.intra_rates, inter=fixed.inter_rates)
    return replace(fit, rates=rates, log_ratios=fixed.log_ratios)
