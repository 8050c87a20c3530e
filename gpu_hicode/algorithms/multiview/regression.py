"""Estimation of log p(d) / q(d), by ridge logistic regression of "same community" on the pattern.

Patterns share features, so the estimate for a rare pattern does not overfit the labels. The prior
on each coefficient is N(0, 1). The regression runs on the host.
"""

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit

from gpu_hicode.algorithms.multiview.parameters import MAX_ITERATIONS, MAX_LOG_RATIO, SAMPLE_SIZE
from gpu_hicode.algorithms.multiview.patterns import PatternTable, build_design_matrix, to_dense

# Newton's method has converged when a step gains less than one nat plus this many per pair.
_TOLERANCE_PER_PAIR = 1e-4


class PatternRegression:
    """The regression on the patterns of one graph."""

    def __init__(self, patterns: PatternTable, n_nodes: int) -> None:
        self.counts, self._n_pairs = patterns.counts, patterns.counts.sum()
        self.design = build_design_matrix(patterns, min_count=min(30, max(n_nodes / 20, 2)))
        self.n_features = self.design.shape[1]
        self._transposed = self.design.T
        self._squares = self._transposed**2
        # With many patterns, the Hessian is estimated from a systematic sample of the pairs.
        self._sample_indices, self._sample_counts = np.arange(len(patterns)), self.counts
        if len(patterns) > SAMPLE_SIZE:
            stride = self._n_pairs / SAMPLE_SIZE
            n_draws = np.diff(np.floor(np.cumsum(self.counts) / stride + 0.5), prepend=0)
            self._sample_indices = np.flatnonzero(n_draws)
            self._sample_counts = np.maximum(self.counts[self._sample_indices], stride)
        self._sample = to_dense(self.design[self._sample_indices])
        self._sample_fractions = self._sample_counts / self._n_pairs

    def predict_log_ratios(self, coefficients: np.ndarray) -> np.ndarray:
        """Return log p / q for each pattern."""
        return np.minimum(np.maximum(self.design @ coefficients, -MAX_LOG_RATIO), MAX_LOG_RATIO)

    def _compute_hessian(self, variances: np.ndarray) -> np.ndarray:
        """Return the identity plus the sum over pairs of variance * f f'."""
        weights = self._sample_counts * variances[self._sample_indices]
        hessian = (self._sample.T * weights) @ self._sample
        diagonal = hessian.ravel()[:: self.n_features + 1]
        if len(self._sample_indices) < len(self.counts):  # the sample can miss a rare feature
            np.maximum(diagonal, self._squares @ (self.counts * variances), out=diagonal)
        diagonal += 1
        return hessian

    def run_newton_step(
        self, coefficients: np.ndarray, intra_counts: np.ndarray, logit_offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the new coefficients, the Hessian's Cholesky factor, and the predicted gain."""
        probabilities = expit(logit_offsets + self.design @ coefficients)
        gradient = self._transposed @ (intra_counts - self.counts * probabilities) - coefficients
        hessian = self._compute_hessian(probabilities * (1 - probabilities))
        cholesky, step, _ = dposv(hessian, gradient)
        # Far from the optimum a full step overshoots, so the L4 norm of the change in the
        # log-odds is limited to 2.
        norm = float(self._sample_fractions @ ((self._sample @ step) ** 2) ** 2) ** 0.25
        return coefficients + step / max(1.0, norm / 2), cholesky, step @ gradient / 2

    def fit(
        self, coefficients: np.ndarray, intra_counts: np.ndarray, logit_offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the MAP coefficients, their log-ratios, and the log Bayes factor (by Laplace)."""
        for _ in range(MAX_ITERATIONS):
            coefficients, cholesky, gain = self.run_newton_step(
                coefficients, intra_counts, logit_offsets
            )
            if gain < 1 + _TOLERANCE_PER_PAIR * self._n_pairs:
                break
        log_ratios = self.predict_log_ratios(coefficients)
        normalizers = np.log((1 + np.exp(logit_offsets + log_ratios)) / (1 + np.exp(logit_offsets)))
        occam_penalty = np.log(cholesky.diagonal()).sum() + coefficients @ coefficients / 2
        gain = intra_counts @ log_ratios - self.counts @ normalizers - occam_penalty
        return coefficients, log_ratios, gain
