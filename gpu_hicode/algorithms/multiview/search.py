"""The search for the partition with the highest evidence, which also selects the count.

The spectral initialization and Louvain on the sum of the views need no model parameters. The best
fit then generates proposals until none improves on it: Louvain on its log-ratios, forced merges,
and a random split of each community. Every candidate is refined by EM and merges.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from gpu_hicode.algorithms.community.louvain import run_louvain
from gpu_hicode.algorithms.multiview.merging import merge_communities
from gpu_hicode.algorithms.multiview.model import FixedParameters, MultiviewModelFit, PatternModel
from gpu_hicode.algorithms.multiview.parameters import (
    MAX_ALL_PAIRS_COMMUNITIES,
    MAX_ITERATIONS,
    MAX_SPECTRAL_CANDIDATES,
    MAX_SWEEPS,
    MIN_INIT_EVIDENCE_RATIO,
    MIN_ITERATIONS,
    MIN_MERGE_EVIDENCE_RATIO,
    MIN_RELATIVE_GAIN,
)
from gpu_hicode.algorithms.multiview.spectral import (
    Embedding,
    iter_embeddings,
    iter_spectral_partitions,
)
from gpu_hicode.backends.arrays import Array, get_array_module
from gpu_hicode.backends.rng import derive_key, draw_uniform, splitmix64
from gpu_hicode.core.partitions import assign_singletons
from gpu_hicode.utils.progress import ProgressCallback

_get_evidence = attrgetter("evidence")


@dataclass
class PartitionSearch:
    """One search. `n_communities` is the required count, or None to select it."""

    model: PatternModel
    n_communities: int | None
    rng_key: int
    report: ProgressCallback
    best_by_count: dict[int, MultiviewModelFit] = field(default_factory=dict)
    n_keys: int = 0

    def run(self, initial: Array | None) -> MultiviewModelFit:
        """Return the best fit. `initial` holds optional starting labels, with -1 for missing."""
        tensor = self.model.tensor
        null_fit = self._fit_partition(tensor.backend.xp.zeros(tensor.n_nodes, np.int32))
        if self.n_communities == 1:
            return null_fit
        if initial is not None:
            self._refine(self._fit_partition(_fill_missing_labels(initial, self._derive_key())))
        matches_spectrum = self._get_best_nontrivial_fit().evidence <= 0 and self._initialize()
        count = self._get_best_nontrivial_fit().n_communities
        if not (matches_spectrum and count == self.n_communities):
            self._run_local_search(splits_only=matches_spectrum)
        if self.n_communities:
            self._enforce_count(self.n_communities)
        # The final EM is kept even if it loses a little evidence, which ignores the degrees.
        best = self._get_best_fit()
        final = self._record_fit(self.model.run_em(best, MAX_SWEEPS, self._derive_key()))
        is_below_null = not self.n_communities and final.evidence < null_fit.evidence
        if is_below_null or final.n_communities != best.n_communities:
            return self._get_best_fit()
        return final

    def list_count_scores(self) -> list[dict[str, float]]:
        """Return the best evidence at each count that was reached."""
        fits = sorted(self.best_by_count.items())
        return [{"communities": count, "evidence": fit.evidence} for count, fit in fits]

    def repeat_detection(self, fit: MultiviewModelFit) -> Array:
        """Return the labels of an independent search that starts from the parameters of `fit`."""
        return self._refine(self._propose_louvain(fit)).labels

    def _initialize(self) -> bool:
        """Try initializations until one has evidence; return whether the spectrum has its rank."""
        tensor = self.model.tensor
        self.report("Starting from how the views agree", 0, None)
        embeddings = iter_embeddings(tensor, self._derive_key())
        embedding = next(embeddings)
        if embedding.is_low_rank:
            self._refine_spectral_partitions(embedding, exhaustive=False)
            best = self._get_best_nontrivial_fit()
            if best.evidence > 0 and best.n_communities == embedding.n_leading + 1:
                return True
        self.report("Starting from the sum of the views", 0, None)
        self._refine(self._run_louvain(tensor.patterns.compute_summed_weights(), 1.0))
        if not embedding.is_low_rank and (embedding.converged or self._has_evidence()):
            self._refine_spectral_partitions(embedding, exhaustive=False)
        if not self._has_evidence():
            self._refine_spectral_partitions(next(embeddings), exhaustive=True)
        return False

    def _refine_spectral_partitions(self, embedding: Embedding, exhaustive: bool) -> None:
        rng_key, baseline = self._derive_key(), self._get_best_nontrivial_fit().evidence
        partitions = iter_spectral_partitions(embedding, self.n_communities, rng_key, exhaustive)
        fits = [fit for fit in map(self._fit_partition, partitions) if fit.n_communities > 1]
        for fit in sorted(fits, key=_score_initialization, reverse=True)[:MAX_SPECTRAL_CANDIDATES]:
            if baseline <= 0 or fit.evidence > MIN_INIT_EVIDENCE_RATIO * baseline:
                self._refine(fit)
            if self._has_evidence():
                break

    def _run_local_search(self, splits_only: bool) -> None:
        """Repeat each proposal while it improves. An accepted split starts another round."""
        for _ in range(MAX_ITERATIONS):
            if not splits_only:
                self._repeat_proposal(self._propose_louvain)
                self._repeat_proposal(self._propose_merges)
            if not self._repeat_proposal(self._propose_splits):
                break
            splits_only = False

    def _repeat_proposal(self, propose: Callable[[MultiviewModelFit], MultiviewModelFit]) -> bool:
        """Return whether `propose` improved the best fit at least once."""
        has_improved = False
        for _ in range(MAX_ITERATIONS):
            best = self._get_best_nontrivial_fit()
            if best.n_communities == 1 or (best.evidence < 0 and not self.n_communities):
                break
            self.report(f"Refining {best.n_communities:,} communities", 0, None)
            if (proposal := propose(best)) is not best:
                self._refine(proposal)
            if not _is_improvement(self._get_best_nontrivial_fit(), best, MIN_RELATIVE_GAIN):
                break
            has_improved = True
        return has_improved

    def _enforce_count(self, n_communities: int) -> None:
        """Split communities until there are `n_communities`."""
        for _ in range(MAX_ITERATIONS):
            fit = self.best_by_count[max(self.best_by_count)]
            if n_communities in self.best_by_count or fit.n_communities == 1:
                break
            if self._refine(self._propose_splits(fit)).n_communities <= fit.n_communities:
                break
        best = self._get_best_nontrivial_fit()
        if best.n_communities < n_communities:
            self._fit_partition(self._add_singletons(best, n_communities - best.n_communities))

    def _add_singletons(self, fit: MultiviewModelFit, n_singletons: int) -> Array:
        """Return labels in which the least confident nodes are singleton communities."""
        xp, labels = self.model.tensor.backend.xp, fit.labels
        order = xp.argsort(xp.rint(self.model.compute_confidence(fit) * 1000), kind="stable")
        # Each community keeps its most confident member.
        last_ranks = xp.zeros(fit.n_communities, np.int32)
        xp.maximum.at(last_ranks, labels[order], xp.arange(len(order), dtype=np.int32))
        is_movable = xp.ones(len(order), bool)
        is_movable[last_ranks] = False
        singleton_mask = xp.zeros(len(order), bool)
        singleton_mask[order[is_movable][:n_singletons]] = True
        return assign_singletons(labels, singleton_mask)

    def _refine(self, fit: MultiviewModelFit) -> MultiviewModelFit:
        """Alternate EM and merges until the fit converges or is pruned."""
        min_count = self.n_communities or 2
        for _ in range(MAX_ITERATIONS):
            previous = fit
            fit = self._record_fit(self.model.run_em(fit, MIN_ITERATIONS, self._derive_key()))
            if fit.n_communities > min_count:
                max_count = self.n_communities or fit.n_communities
                labels = merge_communities(self.model.tensor, fit, min_count, max_count)
                fit = fit if labels is None else self._fit_partition(labels, fit)
            if self.n_communities and previous.n_communities > self.n_communities:
                continue
            # Prune a fit that three more rounds of this gain would leave below the best.
            deficit = self._get_best_fit().evidence - fit.evidence
            should_prune = 3 * (fit.evidence - previous.evidence) < deficit
            if should_prune or not _is_improvement(fit, previous, MIN_RELATIVE_GAIN):
                break
        return fit

    def _propose_louvain(self, fit: MultiviewModelFit) -> MultiviewModelFit:
        """Run Louvain on the positive log-ratios, at the maximum-likelihood resolution.

        Louvain takes no negative weights, so their sum is distributed over all pairs.
        """
        rates, counts = fit.rates, self.model.tensor.patterns.counts
        penalty = (rates.intra - rates.inter) @ (rates.intra_pairs + rates.inter_pairs)
        penalty -= counts @ np.minimum(fit.log_ratios, 0)
        total_weight = counts @ np.maximum(fit.log_ratios, 0)
        if min(penalty, total_weight) <= 0:
            return fit
        return self._run_louvain(fit.log_ratios, penalty / total_weight)

    def _propose_merges(self, fit: MultiviewModelFit) -> MultiviewModelFit:
        """Force merges: one that loses under these log-ratios can gain after a refit.

        With many communities, a few merges hardly change the log-ratios.
        """
        if fit.n_communities > MAX_ALL_PAIRS_COMMUNITIES:
            return fit
        candidates, last, min_count = [], fit, self.n_communities or 2
        while last.n_communities > min_count:
            max_count = max(last.n_communities * 5 // 6, min_count)
            labels = merge_communities(self.model.tensor, last, min_count, max_count)
            last = self._fit_partition(labels, last)
            if last.evidence <= MIN_MERGE_EVIDENCE_RATIO * fit.evidence:
                break
            candidates.append(last)
        return max(candidates, key=_get_evidence, default=fit)

    def _propose_splits(self, fit: MultiviewModelFit) -> MultiviewModelFit:
        """Bisect each community at random, and run EM to align the halves with any structure."""
        tensor = self.model.tensor
        halves = draw_uniform(self._derive_key(), tensor.backend.xp.arange(tensor.n_nodes)) < 0.5
        # Parameters refitted to a random split would have too little contrast to improve it.
        fixed = FixedParameters(fit.log_ratios, fit.rates.intra, fit.rates.inter)
        fixed_model = PatternModel(tensor, fixed)
        # A random split of a larger community overlaps less with a true one, so needs more sweeps.
        n_sweeps = int(min(1.5 * math.log2(fit.sizes.max() + 1), MAX_SWEEPS))
        split_fit = fixed_model.fit_partition(2 * fit.labels + halves)
        split_fit = fixed_model.run_em(split_fit, n_sweeps, self._derive_key())
        return self._fit_partition(split_fit.labels, fit)

    def _run_louvain(self, weights: np.ndarray, resolution: float) -> MultiviewModelFit:
        tensor = self.model.tensor
        graph, rng_key = tensor.build_weighted_graph(weights)[0], self._derive_key()
        labels = run_louvain(tensor.backend, graph, rng_key, resolution, refine=False)
        return self._fit_partition(labels)

    def _fit_partition(
        self, labels: Array, warm_start: MultiviewModelFit | None = None
    ) -> MultiviewModelFit:
        return self._record_fit(self.model.fit_partition(labels, warm_start))

    def _record_fit(self, fit: MultiviewModelFit) -> MultiviewModelFit:
        previous = self.best_by_count.get(fit.n_communities, fit)
        self.best_by_count[fit.n_communities] = max(previous, fit, key=_get_evidence)
        return fit

    def _get_best_nontrivial_fit(self) -> MultiviewModelFit:
        """Return the best fit with 2 to `n_communities` communities, or else the null fit."""
        max_count = self.n_communities or math.inf
        fits = (fit for count, fit in self.best_by_count.items() if 1 < count <= max_count)
        return max(fits, key=_get_evidence, default=self.best_by_count[1])

    def _has_evidence(self) -> bool:
        return self._get_best_nontrivial_fit().evidence > 0

    def _get_best_fit(self) -> MultiviewModelFit:
        """Return the best fit so far. A selected count must exceed the null fit by one nat."""
        if self.n_communities and self.n_communities in self.best_by_count:
            return self.best_by_count[self.n_communities]
        best, null_fit = self._get_best_nontrivial_fit(), self.best_by_count[1]
        return best if _is_improvement(best, null_fit, 0) else null_fit

    def _derive_key(self) -> int:
        self.n_keys += 1
        return derive_key(self.rng_key, self.n_keys)


def _score_initialization(fit: MultiviewModelFit) -> float:
    """Return the evidence or, if it is negative, the evidence per nat of label entropy.

    An unbalanced split has an evidence near 0 only because its labels have little entropy.
    """
    entropy = fit.sizes @ np.log(fit.sizes.sum() / fit.sizes)
    return fit.evidence if fit.evidence > 0 else fit.evidence / entropy


def _is_improvement(fit: MultiviewModelFit, previous: MultiviewModelFit, rtol: float) -> bool:
    return fit.evidence > previous.evidence + 1 + rtol * abs(previous.evidence)


def _fill_missing_labels(labels: Array, rng_key: int) -> Array:
    """Assign each unlabelled node to a random community."""
    xp = get_array_module(labels)
    n_communities = np.uint64(max(int(labels.max()) + 1, 1))
    random_labels = (splitmix64(rng_key, xp.arange(len(labels))) % n_communities).astype(np.int32)
    return xp.where(labels >= 0, labels, random_labels)
