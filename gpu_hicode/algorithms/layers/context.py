"""The fixed inputs of a layer search, and the form of its result."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from gpu_hicode.algorithms.community.embeddedness import compute_embeddedness, select_weak_ties
from gpu_hicode.algorithms.community.locality import select_run_mask
from gpu_hicode.algorithms.community.registry import BaseAlgorithm
from gpu_hicode.algorithms.community.stability import Reliability
from gpu_hicode.algorithms.community.weakening import weaken_layers
from gpu_hicode.algorithms.layers.checkpoint import Checkpoint
from gpu_hicode.algorithms.layers.diagnostics import (
    PathSample,
    compute_overdispersion,
    compute_unexplained_closure,
    sample_paths,
)
from gpu_hicode.algorithms.layers.model import (
    GraphStatistics,
    LayerModelFit,
    compute_graph_statistics,
    fit_layer_model,
)
from gpu_hicode.algorithms.layers.options import LayerOptions
from gpu_hicode.algorithms.parameters import (
    MAX_OVERDISPERSION,
    MAX_SPARSE_DENSITY,
    MAX_UNEXPLAINED_CLOSURE,
    MIN_GAIN_PER_EDGE,
    MIN_LARGE_EDGE_COUNT,
    REFERENCE_EDGE_COUNT,
    WEAK_SIGNAL_NATS_PER_NODE,
)
from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend
from gpu_hicode.core.partitions import fill_missing_labels, relabel_consecutive
from gpu_hicode.utils.progress import ProgressCallback


class Verdict(NamedTuple):
    """The outcome of the significance tests of one layer. The fields are columns of the summary."""

    evidence: float
    significant: bool
    reason: str


class Layer(NamedTuple):
    """One layer of a result."""

    labels: Array
    verdict: Verdict
    reliability: Reliability


class SearchHistory(NamedTuple):
    """The records that `LayersResult` documents as `rounds` and `counts`."""

    rounds: list[dict[str, Any]]
    counts: list[dict[str, Any]]

    def record_round(self, n_layers: int, score: float) -> int:
        """Append a round, and return its index among the rounds of that layer count."""
        index = sum(record["layers"] == n_layers for record in self.rounds)
        self.rounds.append({"layers": n_layers, "round": index, "score": score})
        return index

    def record_counts(self) -> None:
        """Record the best score of each layer count."""
        for n_layers in sorted({record["layers"] for record in self.rounds}):
            score = max(record["score"] for record in self.rounds if record["layers"] == n_layers)
            self.counts.append({"layers": n_layers, "score": score})


@dataclass(frozen=True)
class SearchContext:
    """A graph, the options, and the user's partitions, in which -1 marks a missing label."""

    backend: Backend
    graph: CSRGraph
    base: BaseAlgorithm
    options: LayerOptions
    known: list[Array]
    initial: list[Array]
    report: ProgressCallback
    checkpoint: Checkpoint

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return len(self.graph.indices) // 2

    @property
    def is_large(self) -> bool:
        """Whether the search takes a step only if earlier ones suggest that it will gain."""
        return self.n_edges >= MIN_LARGE_EDGE_COUNT

    @property
    def min_gain(self) -> float:
        """The nats by which a step of the search must improve to count as progress."""
        return MIN_GAIN_PER_EDGE * self.n_edges

    @property
    def weak_gain(self) -> float:
        """The nats below which layers are near the detection limit."""
        return WEAK_SIGNAL_NATS_PER_NODE * self.graph.n_nodes

    @property
    def tunes_resolution(self) -> bool:
        """Whether the search chooses the granularity, rather than the user or the base."""
        return self.base.has_resolution and self.options.resolution is None

    @property
    def n_replicates(self) -> int:
        """The number of repeated detections from which stability is estimated."""
        return self.scale_iteration_count(2, 4, factor=2)

    @cached_property
    def known_layers(self) -> list[Array]:
        """The known partitions, with each unlabelled node as a singleton."""
        return fill_missing_labels(self.known)

    @cached_property
    def statistics(self) -> GraphStatistics:
        """The fixed quantities of the additive model."""
        return compute_graph_statistics(self.backend, self.graph)

    @cached_property
    def run_mask(self) -> int:
        """The mask by which a Gibbs sweep assigns runs of nodes to batches."""
        return select_run_mask(self.graph)

    @cached_property
    def embeddedness(self) -> Array:
        """The embeddedness of each entry."""
        return compute_embeddedness(self.backend, self.graph)

    @cached_property
    def weak_ties(self) -> CSRGraph:
        """The graph with its embedded edges down-weighted."""
        return select_weak_ties(self.graph, self.embeddedness)

    @cached_property
    def _paths(self) -> PathSample:
        return sample_paths(self.graph)

    def fit_model(
        self, layers: Sequence[Array], similar: LayerModelFit | None = None
    ) -> LayerModelFit:
        """Return `fit_layer_model` on the context's graph."""
        return fit_layer_model(self.statistics, layers, similar)

    def fit_step(self, step_key: int, compute_fit: Callable[[], LayerModelFit]) -> LayerModelFit:
        """Return `compute_fit()`, or the fit of the layers that a checkpoint holds for the step."""
        fit = None

        def compute_layers() -> list[Array]:
            nonlocal fit
            return list((fit := compute_fit()).layers)

        layers = self.checkpoint.step(self.backend, step_key, compute_layers)
        return fit or self.fit_model(layers)

    def explains_triangles(self, fit: LayerModelFit) -> bool:
        """Return whether the fit accounts for the graph's triangles.

        On a small or dense graph each further layer can imitate some triangles by overfitting, so
        the tolerance shrinks.
        """
        closure = compute_unexplained_closure(self.statistics, self._paths, fit)
        is_sparse = len(self.graph.indices) < MAX_SPARSE_DENSITY * self.graph.n_nodes**2
        divisor = 1 if self.is_large and is_sparse else max(len(fit.layers), 1)
        return closure <= MAX_UNEXPLAINED_CLOSURE / divisor

    def has_discrete_groups(self, fit: LayerModelFit) -> bool:
        """Return whether the members of each community are statistically interchangeable."""
        return compute_overdispersion(self.statistics, fit.layers) <= MAX_OVERDISPERSION

    def is_model_adequate(self, fit: LayerModelFit) -> bool:
        """Return whether the edges look independent, given the layers."""
        return self.explains_triangles(fit) and self.has_discrete_groups(fit)

    def scale_iteration_count(self, min_count: int, max_count: int, factor: float = 1.0) -> int:
        """Return `min_count` from `factor` times the reference size up, and more below it."""
        count = int(min_count * factor * REFERENCE_EDGE_COUNT / max(self.n_edges, 1))
        return min(max(count, min_count), max_count)

    def weaken_layers(
        self, layers: Iterable[Array], rng_key: int, graph: CSRGraph | None = None
    ) -> CSRGraph:
        """Return `graph`, by default the context's own, with the layers weakened."""
        graph = self.graph if graph is None else graph
        weakening_key = derive_key(rng_key, "weaken")
        return weaken_layers(self.backend, graph, layers, self.options.weaken, weakening_key)

    def run_base(
        self, graph: CSRGraph, rng_key: int, resolution: float = 1.0, *, is_first: bool = False
    ) -> Array:
        """Return the base algorithm's consecutive labels. The user's resolution takes priority.

        `is_first` marks the first detection of a layer, which may use another implementation.
        """
        run = self.base.run if is_first or self.options.method == "hicode" else self.base.run_later
        resolution = self.options.resolution or resolution
        labels = run(self.backend, graph, derive_key(rng_key, "base"), resolution)
        return relabel_consecutive(labels)[0]


def exclude_layer(layers: Sequence[Array], index: int) -> list[Array]:
    """Return all layers except the one at `index`."""
    return [labels for other, labels in enumerate(layers) if other != index]
