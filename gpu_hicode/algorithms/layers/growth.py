"""The choice of the layer count under the additive model: layers are added while they save nats."""

import math
from functools import partial
from itertools import combinations, pairwise

from gpu_hicode.algorithms.community.agreement import count_pairs
from gpu_hicode.algorithms.community.mixing import MAX_DENSE_COMMUNITIES
from gpu_hicode.algorithms.layers.assumptions import AssumptionMonitor
from gpu_hicode.algorithms.layers.context import SearchContext, SearchHistory, exclude_layer
from gpu_hicode.algorithms.layers.model import LayerModelFit
from gpu_hicode.algorithms.layers.options import MAX_LAYERS
from gpu_hicode.algorithms.layers.proposals import iter_layer_proposals, regroup_layer
from gpu_hicode.algorithms.layers.refinement import LocalSearch
from gpu_hicode.algorithms.layers.smoothing import grow_last_layer, smooth_layers
from gpu_hicode.algorithms.parameters import (
    MAX_JOINT_LAYERS,
    MIN_EVIDENCE,
    MIN_REDUNDANT_AGREEMENT,
    MIN_SHARED_GROUPING_ARI,
    MIN_TRACE_GROWTH,
)
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.core.partitions import fill_missing_labels, intersect_partitions


def grow_layers(
    context: SearchContext, history: SearchHistory, known: LayerModelFit, rng_key: int
) -> LayerModelFit:
    """Add layers until one saves nothing. A count is refined only if the next is in doubt."""
    growth = _LayerGrowth(context, history, known)
    # A count is attempted again if the layers beneath it have improved since.
    for attempt in range(max(len(context.initial), 1), 2 * MAX_LAYERS):
        if not growth.attempt_count(attempt > len(context.initial), derive_key(rng_key, attempt)):
            break
    growth.refine_best()
    return growth.best_fit


class _LayerGrowth:
    """`best` is the search of the best count so far, and `current` the fit that gets a layer next.

    They differ while weak layers are tried jointly.
    """

    def __init__(
        self, context: SearchContext, history: SearchHistory, known: LayerModelFit
    ) -> None:
        self.context, self.history, self.monitor = context, history, AssumptionMonitor(context)
        self.known = self.current = known
        self.best: LocalSearch | None = None
        if context.initial:
            self.current = context.fit_model([*known.layers, *fill_missing_labels(context.initial)])

    @property
    def best_fit(self) -> LayerModelFit:
        """The fit of the best count so far."""
        return self.best.best if self.best else self.known

    @property
    def n_layers(self) -> int:
        """The number of layers in `current`, without the known ones."""
        return len(self.current.layers) - len(self.context.known)

    def refine_best(self) -> bool:
        """Refine the best count unless that is done. Return whether it made progress."""
        start = self.best_fit
        if self.best and not self.best.is_refined:
            self.best.refine_layers()
        return self.best_fit.is_better(start, self.context.min_gain)

    def attempt_count(self, adds_layer: bool, rng_key: int) -> bool:
        """Search one layer count, and return whether a further attempt is needed."""
        context, is_trace = self.context, False
        n_requested = context.options.layers or math.inf
        if adds_layer:
            fits = self._fit_proposals(derive_key(rng_key, "new"))
            is_trace = not fits[-1].is_better(self.current, MIN_EVIDENCE)
            if not (fit := self._select_trace(fits, rng_key) if is_trace else fits[-1]):
                best_gain = max(proposal.gain for proposal in fits)
                self.history.record_round(self.n_layers + 1, best_gain)
                has_progress = self.refine_best()
                self.current = self.best_fit
                return has_progress
            self.current = fit
        search = LocalSearch(
            context, self.history, self._smooth_current(rng_key), rng_key, self.best
        )
        search.needs_rounds |= is_trace
        is_weak = self.best_fit.gain - self.known.gain < context.weak_gain
        if not _is_improvement(search.best, self.best_fit):
            self.refine_best()
            is_joint = is_weak and self.n_layers <= MAX_JOINT_LAYERS
            search.refine_layers(-math.inf if is_joint else self.best_fit.gain)
        if _is_improvement(search.best, self.best_fit):
            self.best = search = _consolidate_layers(search)
            self.monitor.check_count(search.best)
        elif not is_weak or self.n_layers >= min(MAX_JOINT_LAYERS, n_requested):
            return False
        self.current = search.best
        # Further layers may explain the remaining triangles, so a requested count is a minimum.
        is_complete = self.n_layers >= n_requested and context.explains_triangles(self.current)
        return not is_complete and self.n_layers < MAX_LAYERS

    def _fit_proposals(self, rng_key: int) -> list[LayerModelFit]:
        """Return `current` with each proposal added, up to the first that saves nats."""
        context, start, fits = self.context, self.current, []
        context.report("Identifying layers", self.n_layers, context.options.layers)
        subdivisions = self.best.get_subdivisions() if self.best and start is self.best_fit else {}
        for labels in iter_layer_proposals(context, start.layers, subdivisions, rng_key):
            fits.append(context.fit_model([*start.layers, labels], start))
            is_accepted = fits[-1].is_better(start, MIN_EVIDENCE)
            # A rejected proposal with few communities may be a layer whose rates multiply.
            if is_accepted or not context.is_large or int(labels.max()) < MAX_DENSE_COMMUNITIES:
                self.monitor.check_proposal(fits[-1], is_accepted)
            if is_accepted:
                break
        return fits

    def _select_trace(self, fits: list[LayerModelFit], rng_key: int) -> LayerModelFit | None:
        """Of proposals that save nothing, return one that refinement may turn into a layer.

        On a large graph it must gain from Gibbs sweeps. Near the detection limit the crossing
        proposal is kept: a nested one would score better only because it is cheap to encode, and
        rounds cannot free it from its parent.
        """
        context, ranked = self.context, sorted(fits, key=lambda fit: -round(fit.gain, 3))
        if not context.is_large:
            return fits[0] if self.current.gain < context.weak_gain else ranked[0]
        # Sweeps find a few large communities far sooner from two labels than from many.
        halves = context.fit_model([*self.current.layers, fits[0].layers[-1] % 2], self.current)
        best_nested = [fit for fit in ranked if fit is not fits[0]][:1]
        for index, fit in enumerate([halves, fits[0], *best_nested]):
            step_key = derive_key(rng_key, "trace", index)
            grown = context.fit_step(step_key, partial(grow_last_layer, context, fit, step_key))
            min_growth = 1.0 if fit is halves else MIN_TRACE_GROWTH  # two labels converge soon
            if grown.is_better(fit, min_growth * (self.current.gain - fit.gain)):
                return grown
        return None

    def _smooth_current(self, rng_key: int) -> LayerModelFit:
        """Smooth the layers, unless a single layer leaves triangles that sweeps would overfit."""
        context, fit = self.context, self.current
        if (
            len(fit.layers) > 1
            or self.monitor.has_only_traces(fit)
            or context.explains_triangles(fit)
        ):
            return context.fit_step(rng_key, partial(smooth_layers, context, fit, rng_key))
        return fit


def _consolidate_layers(search: LocalSearch) -> LocalSearch:
    """Repair the layers of a large graph, whose errors a further layer would otherwise explain."""
    context = search.context
    # One layer is all that a graph with many triangles needs in order to be recognised.
    if not search.can_regroup or len(search.best.layers) == 1:
        return search
    search.regroup_layers()
    layers, rng_key = search.best.layers, derive_key(search.rng_key, "union")
    for first, second in combinations(search.free_indices, 2):
        counts = count_pairs(layers[first], layers[second])
        if counts.adjusted_rand_index > MIN_SHARED_GROUPING_ARI and not counts.is_hierarchical:
            united = exclude_layer(layers, second)
            united[first] = intersect_partitions(layers[first], layers[second])
            united[first] = regroup_layer(context, united, first, rng_key)[0]
            fit = smooth_layers(context, context.fit_model(united), rng_key)
            if fit.is_better(search.best):
                return LocalSearch(context, search.history, fit, rng_key)
    return search


def _is_improvement(fit: LayerModelFit, best: LayerModelFit) -> bool:
    """Return whether more layers save nats, and none is one community or a variant of another."""
    new_offsets = fit.label_offsets[len(best.layers) :]
    pair_counts = (count_pairs(*pair) for pair in combinations(fit.layers, 2))
    return (
        fit.is_better(best, MIN_EVIDENCE)
        and all(end - start > 1 for start, end in pairwise(new_offsets))
        and not any(
            counts.adjusted_rand_index > MIN_REDUNDANT_AGREEMENT and not counts.is_hierarchical
            for counts in pair_counts
        )
    )
