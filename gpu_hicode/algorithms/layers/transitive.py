"""The search for graphs with more triangles than independent edges would produce.

Friendship, protein and neighbourhood graphs are of this kind. Their triangles come from small
cohesive groups, which form one *local* layer and mask everything else. Any further layer is
*global*: it is detected on the weak ties, which those groups do not explain.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

from gpu_hicode.algorithms.community.agreement import compute_ami, compute_granularity
from gpu_hicode.algorithms.community.granularity import adapt_granularity, split_by_map_equation
from gpu_hicode.algorithms.community.mixing import MixingModel
from gpu_hicode.algorithms.community.stability import select_medoid
from gpu_hicode.algorithms.community.weakening import keep_intra_community_edges, scale_edges
from gpu_hicode.algorithms.layers.context import (
    Layer,
    SearchContext,
    SearchHistory,
    Verdict,
    exclude_layer,
)
from gpu_hicode.algorithms.layers.options import MAX_LAYERS
from gpu_hicode.algorithms.layers.proposals import detect_refined_partition
from gpu_hicode.algorithms.layers.replicates import replicate_detection
from gpu_hicode.algorithms.layers.significance import assess_layers, check_global_layer
from gpu_hicode.algorithms.parameters import MIN_REDUNDANT_AGREEMENT, REFERENCE_EDGE_COUNT
from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.core.partitions import fill_missing_labels

type Detector = Callable[[Sequence[Array], int], Array]
"""Detects a layer, given the other layers and a random key."""


def search_transitive_layers(
    context: SearchContext, history: SearchHistory, rng_key: int
) -> list[Layer]:
    """Return significant global layers and a local one, or else at most one layer."""
    context.report("Identifying layers", 0, None)
    graph = context.weaken_layers(context.known_layers, rng_key)
    search = _TransitiveSearch(context, history, graph, rng_key)
    if layers := search.find_crossing_layers():
        return layers
    # Groups too small to survive halving the nodes are still more useful than the base partition.
    is_fine = search.is_finer_than_base()
    if context.n_edges >= REFERENCE_EDGE_COUNT and not (is_fine or search.passes_first_test()):
        return []
    layer = search.find_single_layer()
    return [layer] if layer.verdict.significant or is_fine else []


def search_within_known(
    context: SearchContext, history: SearchHistory, cells: Array, rng_key: int
) -> list[Layer]:
    """Return the groups within the communities of `cells`, whether significant or not."""
    graph = keep_intra_community_edges(context.backend, context.graph, cells)
    search = _TransitiveSearch(context, history, graph, derive_key(rng_key, "within"))
    return [search.find_single_layer()]


class _TransitiveSearch:
    """One search. A single layer is detected on `single_graph`."""

    def __init__(
        self, context: SearchContext, history: SearchHistory, single_graph: CSRGraph, rng_key: int
    ) -> None:
        self.context, self.history, self.single_graph = context, history, single_graph
        self.rng_key = derive_key(rng_key, "transitive")

    def find_crossing_layers(self) -> list[Layer]:
        """Return a local layer and all global ones, a global layer alone, or nothing."""
        layers = self._alternate_layers()
        if layers is None:
            return []
        # The pair must describe the graph better than one layer of adapted granularity.
        if self._compute_gain(layers) <= self._single_gain:
            return []
        verdicts = self._assess_layers(layers)
        if not all(verdict.significant for verdict in verdicts):
            if self._fails_global_tests(layers, 1):
                return []
            (verdict,) = self._assess_layers(layers[1:])
            if not verdict.significant:
                return []
            return [self._build_layer(layers, 1, verdict, self._detect_global)]
        while len(layers) < MAX_LAYERS:
            extended = [*layers, self._run_step(self._detect_global, layers, len(layers))]
            if self._fails_global_tests(extended, len(layers)):
                break
            extended[0] = self._run_step(self._detect_local, extended[1:], "local", len(layers))
            extended_verdicts = self._assess_layers(extended)
            if not all(verdict.significant for verdict in extended_verdicts):
                break
            layers, verdicts = extended, extended_verdicts
        return [
            self._build_layer(
                layers, index, verdict, self._detect_global if index else self._detect_local
            )
            for index, verdict in enumerate(verdicts)
        ]

    def _alternate_layers(self) -> list[Array] | None:
        """Run HICODE on a local and a global layer. Return None if they are one grouping."""
        context = self.context
        initial = sorted(fill_missing_labels(context.initial), key=compute_granularity)
        propose_global = partial(self._propose_layer, context.weak_ties, is_first=True)
        propose_local = partial(self._propose_layer, context.graph)
        coarse = initial[0] if initial else self._run_step(propose_global, [], "start")
        n_rounds = context.scale_iteration_count(2, 4)
        if context.options.rounds is not None:
            n_rounds = min(n_rounds, context.options.rounds)
        fine = self._run_step(partial(propose_local, is_first=True), [coarse], "first")
        if compute_ami(coarse, fine) > MIN_REDUNDANT_AGREEMENT:
            return None
        for index in range(n_rounds):
            if index < n_rounds / 2 and compute_granularity(fine) < compute_granularity(coarse):
                coarse, fine = fine, coarse
            context.report("Refining the layers", index, n_rounds)
            detect_local = self._detect_local if index == n_rounds - 1 else propose_local
            detect_global = partial(self._detect_global, incumbent=coarse)
            coarse = self._run_step(detect_global, [fine], "global round", index)
            fine = self._run_step(detect_local, [coarse], "local round", index)
        return [fine, coarse]

    def find_single_layer(self) -> Layer:
        """Return one layer whose granularity follows the data."""
        replicates = (
            self._run_step(self._detect_single, [], "single", index + 1)
            for index in range(self.context.n_replicates)
        )
        labels, reliability = select_medoid([self._first_single, *replicates])
        (verdict,) = self._assess_layers([labels])
        return Layer(labels, verdict, reliability)

    def is_finer_than_base(self) -> bool:
        """Return whether a single layer has far smaller groups than the base algorithm's."""
        base_labels = self.context.run_base(self.single_graph, self.rng_key)
        return compute_granularity(self._first_single) > 2 * compute_granularity(base_labels)

    def passes_first_test(self) -> bool:
        """Test the first detection of a single layer, before any time is spent on replicates."""
        return self._assess_layers([self._first_single])[0].significant

    @cached_property
    def _first_single(self) -> Array:
        return self._run_step(self._detect_single, [], "single", 0)

    @cached_property
    def _single_gain(self) -> float:
        return self._compute_gain([self._first_single])

    def _compute_gain(self, layers: Sequence[Array]) -> float:
        # Round-off, which differs between devices, never decides a comparison.
        return round(self.context.fit_model([*self.context.known_layers, *layers]).gain, 3)

    def _run_step(self, detect: Detector, others: Sequence[Array], *name: int | str) -> Array:
        context, step_key = self.context, derive_key(self.rng_key, *name)
        return context.checkpoint.step(
            context.backend, step_key, lambda: [detect(others, step_key)]
        )[0]

    def _assess_layers(self, layers: Sequence[Array]) -> list[Verdict]:
        self.context.report("Assessing significance", 0, None)
        fit = self.context.fit_model([*self.context.known_layers, *layers])
        self.history.record_round(len(layers), fit.gain)
        return assess_layers(self.context, fit, self.rng_key, is_transitive=True)

    def _fails_global_tests(self, layers: Sequence[Array], index: int) -> bool:
        others = [*self.context.known_layers, *exclude_layer(layers, index)]
        test_key = derive_key(self.rng_key, len(self.context.known) + index)
        return check_global_layer(self.context, layers[index], others, test_key) is not None

    def _build_layer(
        self, layers: Sequence[Array], index: int, verdict: Verdict, detect: Detector
    ) -> Layer:
        redetect = partial(detect, exclude_layer(layers, index))
        reliability = replicate_detection(self.context, layers[index], redetect, self.rng_key)
        return Layer(layers[index], verdict, reliability)

    def _weaken_layers(self, graph: CSRGraph, others: Sequence[Array], rng_key: int) -> CSRGraph:
        return self.context.weaken_layers([*self.context.known_layers, *others], rng_key, graph)

    def _propose_layer(
        self, graph: CSRGraph, others: Sequence[Array], rng_key: int, is_first: bool = False
    ) -> Array:
        reduced = self._weaken_layers(graph, others, rng_key)
        return self.context.run_base(reduced, rng_key, is_first=is_first)

    def _detect_global(
        self, others: Sequence[Array], rng_key: int, incumbent: Array | None = None
    ) -> Array:
        context = self.context
        proposals = [self._propose_layer(context.weak_ties, others, rng_key)]
        if not context.tunes_resolution:
            return proposals[0]
        proposals.append(
            self._propose_layer(context.graph, others, rng_key) if incumbent is None else incumbent
        )
        model = MixingModel(context.backend, context.weak_ties, [*context.known_layers, *others])
        return model.refine_labels(proposals)

    def _detect_local(self, others: Sequence[Array], rng_key: int) -> Array:
        context = self.context
        graph = self._weaken_layers(context.graph, others, rng_key)
        labels = detect_refined_partition(context, graph, rng_key)
        if not context.tunes_resolution:
            return labels
        strong_ties = scale_edges(graph, context.backend.xp.sqrt(context.embeddedness))
        return split_by_map_equation(context.backend, strong_ties, labels, rng_key)

    def _detect_single(self, _: Sequence[Array], rng_key: int) -> Array:
        context, graph = self.context, self.single_graph
        labels = detect_refined_partition(context, graph, rng_key)
        if not context.tunes_resolution:
            return labels
        return adapt_granularity(context.backend, graph, context.embeddedness, labels, rng_key)
