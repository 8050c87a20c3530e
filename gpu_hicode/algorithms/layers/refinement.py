"""Local search on a fixed number of layers under the additive model."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple, Self

from gpu_hicode.algorithms.community.agreement import count_pairs
from gpu_hicode.algorithms.community.coarsening import build_finest_level, coarsen_level
from gpu_hicode.algorithms.community.louvain import run_louvain
from gpu_hicode.algorithms.community.resolution import estimate_resolution
from gpu_hicode.algorithms.layers.context import SearchContext, SearchHistory, exclude_layer
from gpu_hicode.algorithms.layers.model import LayerModelFit
from gpu_hicode.algorithms.layers.proposals import detect_partition, redetect_layer, regroup_layer
from gpu_hicode.algorithms.layers.smoothing import smooth_layers
from gpu_hicode.algorithms.parameters import MIN_UNCHANGED_ARI
from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.core.partitions import (
    expand_row_indices,
    intersect_partitions,
    relabel_consecutive,
)

_MAX_ROUNDS = 100


class _Subdivision(NamedTuple):
    labels: Array  # of a layer, after it was last split and merged
    parts: Array


class LocalSearch:
    """The best layers found so far for one layer count. `best.layers` begins with the known.

    On a large graph, splits and merges replace HICODE's rounds unless `needs_rounds` is set.
    """

    def __init__(
        self,
        context: SearchContext,
        history: SearchHistory,
        start: LayerModelFit,
        rng_key: int,
        previous: Self | None = None,
    ) -> None:
        self.context, self.history, self.rng_key, self.best = context, history, rng_key, start
        self.free_indices = range(len(context.known), len(start.layers))
        self.n_steps, self.is_refined = 0, False
        self.can_regroup = context.is_large and context.tunes_resolution
        self.needs_rounds: bool = previous.needs_rounds if previous else not self.can_regroup
        self._subdivisions: dict[int, _Subdivision] = (
            dict(previous._subdivisions) if previous else {}
        )
        history.record_round(len(self.free_indices), start.gain)

    def get_subdivisions(self) -> dict[int, Array]:
        """Return the subdivision of each layer that has barely changed since it was regrouped."""
        return {
            index: parts
            for index, (labels, parts) in self._subdivisions.items()
            if count_pairs(labels, self.best.layers[index]).adjusted_rand_index > MIN_UNCHANGED_ARI
        }

    def regroup_layers(self) -> None:
        """Split and merge communities in the layers that have changed, until none has."""
        while self.can_regroup and self._has_steps_left():
            previous, unchanged = self.best, self.get_subdivisions()
            indices = [index for index in self.free_indices if index not in unchanged]
            if not indices:
                return
            fit = self._run_step(partial(self._split_and_merge, previous, indices))
            if not fit.is_better(previous, self.context.min_gain):
                return

    def refine_layers(self, target_gain: float = -math.inf) -> None:
        """Run HICODE rounds while they improve, then perturb until several attempts fail.

        Less is tried if the gain is below `target_gain`, and nothing if it is far below.
        """
        context, min_gain, self.is_refined = self.context, self.context.min_gain, True
        if self.best.gain < target_gain - context.weak_gain:
            return
        self.regroup_layers()
        current = self.best
        while self.needs_rounds and self._has_steps_left():
            previous = current
            current = self._run_step(partial(self._run_round, previous))
            if not current.is_better(previous, min_gain):
                break
        n_failures = attempt = 0
        while n_failures < self._get_max_failures(target_gain) and self._has_steps_left():
            previous = self.best
            current = self._run_step(
                partial(self._smooth_proposal, partial(self._perturb, attempt))
            )
            attempt, n_failures = attempt + 1, n_failures + 1
            if current.is_better(previous, min_gain / 5):
                n_failures = 0
            elif abs(current.gain - previous.gain) < min_gain / 20:
                n_failures += 2  # returning to the same optimum suggests that there is no other

    def _has_steps_left(self) -> bool:
        max_rounds = self.context.options.rounds
        return self.n_steps < (_MAX_ROUNDS if max_rounds is None else max_rounds)

    def _get_max_failures(self, target_gain: float) -> int:
        n_layers = len(self.free_indices)
        if n_layers == 1:
            return self.context.scale_iteration_count(1, 3, factor=0.5) - 1
        n_cycles = 2 if self.best.gain < target_gain else 6
        return self.context.scale_iteration_count(1, n_cycles * (n_layers + 1)) - 1

    def _run_step(self, compute_fit: Callable[[int], LayerModelFit]) -> LayerModelFit:
        self.n_steps += 1
        self.context.report(f"Refining layer count {len(self.free_indices)}", self.n_steps, None)
        fit = compute_fit(derive_key(self.rng_key, "step", self.n_steps))
        self.history.record_round(len(self.free_indices), fit.gain)
        if fit.is_better(self.best):
            self.best = fit
        return fit

    def _smooth_proposal(
        self, propose: Callable[[int], Sequence[Array]], rng_key: int
    ) -> LayerModelFit:
        context = self.context
        return context.fit_step(
            rng_key,
            lambda: smooth_layers(context, context.fit_model(propose(rng_key), self.best), rng_key),
        )

    def _run_round(self, start: LayerModelFit, rng_key: int) -> LayerModelFit:
        fit = self._smooth_proposal(
            partial(self._redetect, start.layers, self.free_indices), rng_key
        )
        if not self.can_regroup:
            return fit
        return self._split_and_merge(fit, self.free_indices, derive_key(rng_key, "regroup"))

    def _split_and_merge(
        self, start: LayerModelFit, indices: Sequence[int], rng_key: int
    ) -> LayerModelFit:
        """Split and merge communities, and smooth the layers if that changed much."""
        context, layers, parts = self.context, list(start.layers), {}
        for index in indices:
            layer_key = derive_key(rng_key, index)
            regroup = partial(regroup_layer, context, layers, index, layer_key)
            layers[index], parts[index] = context.checkpoint.step(
                context.backend, layer_key, regroup
            )
        fit = context.fit_model(layers, start)
        fit = fit if fit.is_better(start) else start
        for index in indices:
            self._subdivisions[index] = _Subdivision(fit.layers[index], parts[index])
        if not fit.is_better(start, context.min_gain):
            return fit
        self.needs_rounds = True  # the detections were unreliable
        smoothed = context.fit_step(rng_key, partial(smooth_layers, context, fit, rng_key))
        return smoothed if smoothed.is_better(fit) else fit

    def _redetect(
        self, layers: Sequence[Array], indices: Sequence[int], rng_key: int
    ) -> list[Array]:
        layers = list(layers)
        for index in indices:
            layers[index] = redetect_layer(self.context, layers, index, derive_key(rng_key, index))
        return layers

    def _perturb(self, attempt: int, rng_key: int) -> list[Array]:
        """Change one layer or one pair of layers; a full round would undo the sweeps' gains."""
        n_layers = len(self.free_indices)
        cycle, position = divmod(attempt, n_layers + 1)
        if position == n_layers > 1:
            return self._recombine_layers(cycle, rng_key)
        index = self.free_indices[position % n_layers]
        if cycle % 3 == 1:
            return self._merge_closest_communities(index, rng_key)
        return self._redetect(self.best.layers, [index], rng_key)

    def _merge_closest_communities(self, index: int, rng_key: int) -> list[Array]:
        """Merge the two most densely linked communities of a layer, which sweeps cannot do."""
        backend, layers = self.context.backend, list(self.best.layers)
        reduced = self.context.weaken_layers(exclude_layer(layers, index), rng_key)
        labels, level = layers[index], build_finest_level(backend, reduced)
        graph, volumes = coarsen_level(backend, level, labels, int(labels.max()) + 1)
        if len(graph.weights):
            rows = expand_row_indices(graph).astype("int64")
            density = graph.weights / (volumes[rows] * volumes[graph.indices])
            pair = int((rows << 32 | graph.indices)[density == density.max()].min())
            kept, merged = divmod(pair, 2**32)
            layers[index] = relabel_consecutive(backend.xp.where(labels == merged, kept, labels))[0]
        return layers

    def _recombine_layers(self, cycle: int, rng_key: int) -> list[Array]:
        """Combine two layers into one, and detect the other from scratch.

        Rounds cannot repair a grouping that is divided between two layers, since each is weakened
        while the other is detected. The two layers that agree most are the likeliest such pair.
        """
        context, layers = self.context, list(self.best.layers)
        pairs = sorted(
            combinations(self.free_indices, 2),
            key=lambda pair: -count_pairs(layers[pair[0]], layers[pair[1]]).adjusted_rand_index,
        )
        pair = pairs[0 if cycle % 3 < 2 else rng_key % len(pairs)]
        kept, replaced = reversed(pair) if cycle % 2 else pair
        others = [labels for index, labels in enumerate(layers) if index not in pair]
        graph = context.weaken_layers(others, rng_key)
        resolution = context.options.resolution or estimate_resolution(
            context.backend, graph, layers[kept]
        )
        cells = intersect_partitions(layers[kept], layers[replaced])
        layers[kept] = run_louvain(context.backend, graph, rng_key, resolution, cells)
        graph = context.weaken_layers(exclude_layer(layers, replaced), rng_key)
        layers[replaced] = detect_partition(context, graph, rng_key)
        return layers
