"""One complete search by either method: from a graph to ordered layers with verdicts."""

from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from gpu_hicode.algorithms.community.agreement import find_parent
from gpu_hicode.algorithms.community.periphery import find_core
from gpu_hicode.algorithms.community.resolution import compute_coverage
from gpu_hicode.algorithms.community.stability import Reliability
from gpu_hicode.algorithms.community.weakening import weaken_layers
from gpu_hicode.algorithms.layers.additive import search_additive_layers
from gpu_hicode.algorithms.layers.assumptions import ModelMismatchError
from gpu_hicode.algorithms.layers.context import (
    Layer,
    SearchContext,
    SearchHistory,
    Verdict,
    exclude_layer,
)
from gpu_hicode.algorithms.layers.hicode import run_hicode
from gpu_hicode.algorithms.layers.hiddenness import compute_hiddenness
from gpu_hicode.algorithms.layers.proposals import detect_refined_partition
from gpu_hicode.algorithms.layers.regrouping import (
    constrain_layers,
    match_counts,
    replicate_at_count,
)
from gpu_hicode.algorithms.layers.replicates import measure_reliability, replicate_detection
from gpu_hicode.algorithms.layers.significance import assess_layers
from gpu_hicode.algorithms.layers.transitive import search_transitive_layers, search_within_known
from gpu_hicode.algorithms.layers.weight_transform import build_model_graph
from gpu_hicode.backends.arrays import Array, to_host
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.core.graph import COOEdges
from gpu_hicode.core.partitions import (
    compute_modularity,
    count_communities,
    intersect_partitions,
    relabel_by_size,
    relabel_consecutive,
)
from gpu_hicode.utils.formatting import format_percent

_NO_CYCLES = "The graph has no cycles, so every division of it is arbitrary."
_NO_LAYER = "No grouping passed the tests, so this is the base algorithm's partition."
_SURPLUS = "No further grouping passed the tests; this one only completes the requested count."


class LayerSolution(NamedTuple):
    """The fields of a `LayersResult` that a search determines, in host memory.

    `score` ranks restarts, so a single search may omit it.
    """

    score: float
    fields: dict[str, Any]


class LayerSolver:
    """A graph, its core, and a search context for each. Restarts share them."""

    def __init__(self, context: SearchContext, edges: COOEdges) -> None:
        backend, self.context = context.backend, context
        self.core = core = find_core(backend, context.graph)
        self.core_context = context
        edges = edges.to_device(backend).sum_views()
        if core.n_nodes and (edges.weight is not None or core.n_nodes < context.graph.n_nodes):
            self.core_context = replace(
                context,
                graph=build_model_graph(backend, core.n_nodes, core.select_edges(edges)),
                known=[labels[core.mask] for labels in context.known],
                initial=[labels[core.mask] for labels in context.initial],
            )

    def solve_layers(self, n_layers: int | None, rng_key: int) -> LayerSolution:
        """Search once. For HICODE, `n_layers` is the count that its published rule selected."""
        context, history = self.context, SearchHistory([], [])
        if context.options.method == "hicode":
            assert n_layers is not None
            labels, score = run_hicode(context, history, n_layers, rng_key)
            layers = self._assess_hicode_layers(labels, rng_key)
        else:
            layers = self._search_core(history, rng_key) if self.core.n_nodes else []
            history.record_counts()
            score = self._compute_gain(layers) if context.options.restarts > 1 else 0.0
        if context.options.layers is None:
            significant = [layer for layer in layers if layer.verdict.significant]
            layers = significant or ([] if context.options.method == "hicode" else layers[:1])
        layers = [layers[index] for index in self._rank_layers(layers)][: context.options.layers]
        while len(layers) < (context.options.layers or 1):
            layers.append(self._detect_surplus_layer(layers, derive_key(rng_key, len(layers))))
        if context.options.communities or context.options.min_community_size > 1:
            layers = self._constrain_layers(layers, derive_key(rng_key, "constraints"))
        return LayerSolution(score, self._summarize_layers(layers, rng_key) | history._asdict())

    def describe_layers(
        self, partitions: list[Array], reliabilities: list[Reliability | None], rng_key: int
    ) -> dict[str, Any]:
        """Return the result's fields for given labels. A reliability of None is measured."""
        layers = self._reassess_layers(partitions, reliabilities, rng_key)
        return self._summarize_layers(layers, rng_key)

    def _constrain_layers(self, layers: list[Layer], rng_key: int) -> list[Layer]:
        """Apply the options `communities` and `min_community_size` to each layer in turn."""
        xp, counts = (
            self.context.backend.xp,
            self.context.options.list_community_counts(len(layers)),
        )
        detected = [len(xp.unique(layer.labels[self.core.mask])) for layer in layers]
        layers = [layers[index] for index in match_counts(detected, counts)]
        partitions = constrain_layers(self.context, [layer.labels for layer in layers], rng_key)
        reliabilities = [
            layer.reliability if labels is layer.labels else None
            for layer, labels in zip(layers, partitions, strict=True)
        ]
        if all(reliabilities):
            return layers
        return self._reassess_layers(partitions, reliabilities, rng_key)

    def _reassess_layers(
        self, partitions: list[Array], reliabilities: list[Reliability | None], rng_key: int
    ) -> list[Layer]:
        """Test every layer again, since the evidence for each depends on the others."""
        verdicts = self._assess_partitions(partitions, rng_key)
        return [
            Layer(labels, verdict, reliability or self._replicate_layer(partitions, index, rng_key))
            for index, (labels, verdict, reliability) in enumerate(
                zip(partitions, verdicts, reliabilities, strict=True)
            )
        ]

    def _assess_partitions(self, partitions: list[Array], rng_key: int) -> list[Verdict]:
        self.context.report("Assessing significance", 0, None)
        if not self.core.n_nodes:
            return [Verdict(0.0, False, _NO_CYCLES)] * len(partitions)
        fit = self.core_context.fit_model(self._restrict_to_core(partitions))
        return assess_layers(self.core_context, fit, rng_key)

    def _replicate_layer(self, partitions: list[Array], index: int, rng_key: int) -> Reliability:
        """Measure the reliability on the core, or on the whole graph if it has no core."""
        if not self.core.n_nodes:
            return replicate_at_count(self.context, partitions, index, rng_key)
        restricted = self._restrict_to_core(partitions)[len(self.context.known) :]
        stability, confidence = replicate_at_count(self.core_context, restricted, index, rng_key)
        return Reliability(stability, self.core.extend_confidence(confidence))

    def _search_core(self, history: SearchHistory, rng_key: int) -> list[Layer]:
        try:
            layers = search_additive_layers(self.core_context, history, rng_key)
        except ModelMismatchError:
            history.rounds.clear()
            layers = search_transitive_layers(self.core_context, history, rng_key)
        if self.context.known:
            layers = self._account_for_known(layers, history, rng_key)
        return [
            Layer(
                self.core.extend_labels(labels),
                verdict,
                Reliability(stability, self.core.extend_confidence(confidence)),
            )
            for labels, verdict, (stability, confidence) in layers
        ]

    def _account_for_known(
        self, layers: list[Layer], history: SearchHistory, rng_key: int
    ) -> list[Layer]:
        """Search within the known groups if no layer crosses them, and report the crossing weight.

        Weakening removes nearly all edges of groups that few edges leave, so it hides what they
        contain.
        """
        context = self.core_context
        # Unlabelled nodes form one further group.
        cells = reduce(intersect_partitions, (labels + 1 for labels in context.known))
        crossing = 1 - compute_coverage(context.backend, context.graph, cells).observed
        note = f"{format_percent(crossing)} of the edge weight crosses the known groups."
        if not any(layer.verdict.significant for layer in layers):
            layers = search_within_known(context, history, cells, rng_key)
            note += " No layer crosses them, so these are the groups within them."
        return [
            layer._replace(verdict=layer.verdict._replace(reason=f"{layer.verdict.reason} {note}"))
            for layer in layers
        ]

    def _assess_hicode_layers(self, layers: list[Array], rng_key: int) -> list[Layer]:
        context = self.context
        layers = [intersect_partitions(labels, self.core.components) for labels in layers]
        verdicts = self._assess_partitions(layers, rng_key)
        reliabilities = measure_reliability(context, context.known_layers + layers, rng_key)
        return list(map(Layer, layers, verdicts, reliabilities))

    def _restrict_to_core(self, layers: list[Array]) -> list[Array]:
        """Return the known layers and then `layers`, with the labels of the core nodes only."""
        restricted = [relabel_consecutive(labels[self.core.mask])[0] for labels in layers]
        return self.core_context.known_layers + restricted

    def _compute_gain(self, layers: list[Layer]) -> float:
        if not self.core.n_nodes:
            return 0.0
        labels = self._restrict_to_core([layer.labels for layer in layers])
        return self.core_context.fit_model(labels).gain

    def _compute_hiddenness(self, layers: list[Array]) -> list[float]:
        """Measure hiddenness on the graph that was searched, so the periphery cannot change it."""
        context, partitions = self.context, self.context.known_layers + layers
        if context.options.method != "hicode" and self.core.n_nodes:
            context, partitions = self.core_context, self._restrict_to_core(layers)
        return compute_hiddenness(context.backend, context.graph, partitions)[len(context.known) :]

    def _rank_layers(self, layers: list[Layer]) -> list[int]:
        """Return the order of the layers: the significant first, each kind by hiddenness."""
        if len(layers) < 2:
            return list(range(len(layers)))
        hiddenness = self._compute_hiddenness([layer.labels for layer in layers])
        return sorted(
            range(len(layers)),
            key=lambda index: (not layers[index].verdict.significant, hiddenness[index]),
        )

    def _detect_surplus_layer(self, layers: list[Layer], rng_key: int) -> Layer:
        """Return the base algorithm's best partition of the edges that no layer contains."""
        context = self.context
        others = context.known_layers + [layer.labels for layer in layers]
        graph = weaken_layers(context.backend, context.graph, others, "remove_edge", rng_key)
        detect = partial(detect_refined_partition, context, graph)
        attempts = range(context.scale_iteration_count(1, 8, factor=0.2))
        labels = max(
            (detect(derive_key(rng_key, "surplus", attempt)) for attempt in attempts),
            key=partial(compute_modularity, context.backend, graph),
        )
        labels = intersect_partitions(labels, self.core.components)
        reason = _NO_CYCLES if not self.core.n_nodes else _SURPLUS if layers else _NO_LAYER
        reliability = replicate_detection(context, labels, detect, rng_key)
        layer = Layer(labels, Verdict(0.0, False, reason), reliability)
        evidence = self._compute_gain([*layers, layer]) - self._compute_gain(layers)
        return layer._replace(verdict=layer.verdict._replace(evidence=evidence))

    def _summarize_layers(self, layers: list[Layer], rng_key: int) -> dict[str, Any]:
        """Return the labels, the confidence and the rows of the summary."""
        context, backend, graph = self.context, self.context.backend, self.context.graph
        partitions = [relabel_by_size(layer.labels) for layer in layers]
        significant = [index for index, layer in enumerate(layers) if layer.verdict.significant]
        # Layers that are not significant do not change the hiddenness of those that are.
        hiddenness = self._compute_hiddenness(partitions)
        if 0 < len(significant) < len(layers):
            values = self._compute_hiddenness([partitions[index] for index in significant])
            for index, value in zip(significant, values, strict=True):
                hiddenness[index] = value
        core_labels = [labels[self.core.mask] for labels in partitions]
        rows = []
        for index, (labels, layer) in enumerate(zip(partitions, layers, strict=True)):
            others = context.known_layers + exclude_layer(partitions, index)
            reduced = context.weaken_layers(others, rng_key)
            parent = find_parent(core_labels[index], core_labels) if self.core.n_nodes else None
            rows.append(
                {
                    "communities": count_communities(graph, labels),
                    "modularity": compute_modularity(backend, graph, labels),
                    "reduced_modularity": compute_modularity(backend, reduced, labels),
                    "hiddenness": hiddenness[index],
                    "evidence": layer.verdict.evidence,
                    "stability": layer.reliability.stability,
                    "significant": layer.verdict.significant,
                    "nested_in": None if parent is None else parent + 1,
                    "reason": layer.verdict.reason,
                }
            )
        return {
            "labels": np.stack([to_host(labels) for labels in partitions]),
            "confidence": np.stack([to_host(layer.reliability.confidence) for layer in layers]),
            "layers": rows,
        }
