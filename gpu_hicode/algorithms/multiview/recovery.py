"""One complete recovery: the choice between the pattern model and the sum of the views.

Where pairs are independent given the communities, the pattern model's evidence decides. Where the
views have triangles that it cannot explain, that evidence rewards ever smaller communities, so
its result must also compete with the summed graph's partition on measures that have no such bias.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.community.agreement import count_pairs
from gpu_hicode.algorithms.community.local_moves import COARSE_TOLERANCE
from gpu_hicode.algorithms.community.louvain import run_louvain
from gpu_hicode.algorithms.community.periphery import find_core
from gpu_hicode.algorithms.community.stability import (
    Reliability,
    compare_replicates,
    select_medoid,
)
from gpu_hicode.algorithms.layers.diagnostics import (
    PathSample,
    compute_unexplained_closure,
    sample_paths,
)
from gpu_hicode.algorithms.layers.model import (
    GraphStatistics,
    compute_graph_statistics,
    fit_layer_model,
)
from gpu_hicode.algorithms.multiview.absence import find_informative_views
from gpu_hicode.algorithms.multiview.assumptions import has_hubs
from gpu_hicode.algorithms.multiview.fixed_parameters import build_fixed_parameters
from gpu_hicode.algorithms.multiview.model import MultiviewModelFit, PatternModel
from gpu_hicode.algorithms.multiview.parameters import MIN_SUMMED_EVIDENCE_RATIO, N_DETECTIONS
from gpu_hicode.algorithms.multiview.search import PartitionSearch
from gpu_hicode.algorithms.multiview.summed import SummedViews, build_summed_graph
from gpu_hicode.algorithms.multiview.tensor import PatternTensor, build_tensor
from gpu_hicode.algorithms.parameters import (
    MAX_PERIPHERAL_COMPONENT_SIZE,
    MAX_UNEXPLAINED_CLOSURE,
    REFERENCE_EDGE_COUNT,
)
from gpu_hicode.backends.arrays import Array, bincount
from gpu_hicode.backends.rng import derive_key, draw_uniform
from gpu_hicode.backends.selection import Backend, check_device_memory
from gpu_hicode.core.graph import Graph
from gpu_hicode.core.partitions import compute_degrees, relabel_consecutive
from gpu_hicode.errors import InputError
from gpu_hicode.models.distributions import PatternDistribution
from gpu_hicode.utils.progress import ProgressCallback

_N_PATHS = 4096
# The summed graph, its core and the arrays of the granularity rule, per edge of any view.
_SUMMED_BYTES_PER_EDGE = 110


class RecoveryOptions(NamedTuple):
    """The validated options of `recover_multiview`."""

    communities: int | None = None
    distributions: tuple[PatternDistribution, PatternDistribution] | None = None
    observed_by_view: dict[int, np.ndarray | None] | None = None
    initial: np.ndarray | None = None
    resolution: float | None = None
    view_weights: np.ndarray | None = None
    min_community_size: int = 1


class Candidate(NamedTuple):
    """A partition of the tensor's nodes, the way it was found, and its reliability."""

    fit: MultiviewModelFit
    method: str
    reliability: Reliability


class Recovery:
    """The views without their small components, and the pattern model of them.

    `small_components` labels each node of such a component, and is -1 for the other nodes.
    `select_partition` sets `count_scores` and `has_excess_triangles`.
    """

    def __init__(
        self, backend: Backend, graph: Graph, options: RecoveryOptions, rng_key: int
    ) -> None:
        self.backend, self.options, self.rng_key = backend, options, rng_key
        self.graph = replace(graph, pairs=graph.pairs.to_device(backend))
        self._observed_by_view = dict(options.observed_by_view or {})
        self._view_weights = np.ones(graph.n_views)
        if options.view_weights is not None:
            self._view_weights = options.view_weights
            self.graph = replace(
                self.graph, pairs=self.graph.pairs.select_views(self._view_weights > 0)
            )
        tensor = self._separate_small_components(self._build_tensor())
        listed_views = [view for view, nodes in enumerate(graph.covered) if nodes is not None]
        if informative := find_informative_views(
            tensor.coverage, [*self._observed_by_view, *listed_views], self._detect_in_views
        ):
            self._observed_by_view |= dict.fromkeys(informative)
            tensor = self._build_tensor()
        fixed = options.distributions and build_fixed_parameters(tensor, *options.distributions)
        self.model = PatternModel(tensor, fixed)
        self.count_scores: list[dict[str, float]] = []
        self.has_excess_triangles = False

    def select_partition(self, report: ProgressCallback) -> Candidate:
        """Return the best candidate."""
        options = self.options
        if options.resolution is not None or options.view_weights is not None:
            summed = self._detect_summed(report)
            self.has_excess_triangles = not self._explains_triangles(summed.fit.labels)
            is_forced = options.resolution or options.communities or summed.fit.evidence > 0
            return self._merge_small(summed) if is_forced else self._build_single_community()
        search = PartitionSearch(self.model, options.communities, self.rng_key, report)
        fit = search.run(self._initial)
        self.count_scores = search.list_count_scores()
        is_explained = self._explains_triangles(fit.labels)
        self.has_excess_triangles = not is_explained
        if not (self.model.fixed or options.communities == 1) and self._needs_rival(fit):
            summed = self._detect_summed(report)
            if not (is_explained and self._explains_triangles(summed.fit.labels)):
                return self._merge_small(self._choose_candidate(search, fit, summed))
        return self._merge_small(self.assess_posterior(fit))

    def assess_posterior(self, fit: MultiviewModelFit) -> Candidate:
        """Return `fit` with the model's confidence, and its agreement with a posterior sample."""
        xp, confidence = self.backend.xp, self.model.compute_confidence(fit)
        draws = draw_uniform(derive_key(self.rng_key, "posterior"), xp.arange(len(confidence)))
        # The draws above a node's confidence are spread evenly over the other communities.
        excess = (draws - confidence) / xp.maximum(1 - confidence, 1e-9) * (fit.n_communities - 1)
        shifts = xp.where(draws < confidence, 0, excess + 1).astype(np.int32)
        sample = (fit.labels + shifts) % fit.n_communities
        stability = max(count_pairs(fit.labels, sample).adjusted_rand_index, 0.0)
        return Candidate(fit, "patterns", Reliability(stability, confidence))

    def _needs_rival(self, fit: MultiviewModelFit) -> bool:
        """Return whether the views may have triangles that only an overfitted model explains.

        Otherwise evidence decides, and the search has already tried the sum where it could help.
        """
        tensor = self.model.tensor
        if self.has_excess_triangles:
            return True
        is_irregular = has_hubs(tensor, fit) or tensor.missingness is not None
        return is_irregular and not self._explains_triangles(self.backend.xp.zeros_like(fit.labels))

    def _choose_candidate(
        self, search: PartitionSearch, fit: MultiviewModelFit, summed: Candidate
    ) -> Candidate:
        """Return `summed` if it is clearly better than the pattern model's `fit`."""
        views = self._summed_views
        # The search reaches a count that is too large for the model by adding singletons.
        if self.options.communities and (fit.sizes < 1.5).sum() > (summed.fit.sizes < 1.5).sum():
            return summed
        if summed.fit.evidence > MIN_SUMMED_EVIDENCE_RATIO * max(fit.evidence, 0) and (
            views.is_better(summed.fit.labels, fit.labels)
            or (self.has_excess_triangles and views.is_tiling(fit.labels, self.rng_key))
        ):
            return summed
        replicates = (search.repeat_detection(fit) for _ in range(self._n_runs - 1))
        stability, confidence = compare_replicates(fit.labels, replicates)
        fit = self._connect_communities(fit)
        confidence = self.backend.xp.minimum(confidence, self.model.compute_confidence(fit))
        return Candidate(fit, "patterns", Reliability(stability, confidence))

    def _build_tensor(self) -> PatternTensor:
        return build_tensor(self.backend, self.graph, self._observed_by_view)

    def _separate_small_components(self, tensor: PatternTensor) -> PatternTensor:
        """Set `small_components`, and return the tensor of the remaining nodes."""
        xp, n_required = self.backend.xp, self.options.communities or 1
        if n_required * self.options.min_community_size > tensor.n_nodes:
            raise InputError(
                f"communities is {n_required:,} and min_community_size is "
                f"{self.options.min_community_size:,}, but only {tensor.n_nodes:,} nodes have "
                "edges; ask for fewer"
            )
        self.small_components = xp.full(self.graph.n_nodes, -1, np.int32)
        # Requested communities of this size are no larger than the components, which then count.
        if (
            self.options.communities
            and tensor.n_nodes <= n_required * MAX_PERIPHERAL_COMPONENT_SIZE
        ):
            return tensor
        if int(compute_degrees(tensor.union).min()) >= MAX_PERIPHERAL_COMPONENT_SIZE:
            return tensor
        core = find_core(self.backend, tensor.union)
        is_small = bincount(core.components)[core.components] <= MAX_PERIPHERAL_COMPONENT_SIZE
        is_small &= core.anchors < 0
        n_small = int(is_small.sum())
        n_remaining = (tensor.n_nodes - n_small) * bool(core.n_nodes)
        if n_small == 0 or n_remaining < n_required * self.options.min_community_size:
            return tensor
        labels = relabel_consecutive(core.components[is_small])[0]
        self.small_components[tensor.node_indices[is_small]] = labels
        pairs = self.graph.pairs
        pairs = pairs.select_rows(self.small_components[pairs.source] < 0)
        self.graph = replace(self.graph, pairs=pairs)
        return self._build_tensor()

    def _detect_in_views(self, view_mask: np.ndarray) -> Array:
        """Return consecutive labels from the sum of some views, and -1 where they have no edge."""
        backend, pairs = self.backend, self.graph.pairs.select_views(view_mask)
        graph = build_summed_graph(backend, pairs, self.graph.n_nodes, self._view_weights)
        has_edge, rng_key = compute_degrees(graph) > 0, derive_key(0, "absence")
        detected = run_louvain(backend, graph, rng_key, refine=False, tolerance=COARSE_TOLERANCE)
        labels = backend.xp.full(graph.n_nodes, -1, np.int32)
        labels[has_edge] = relabel_consecutive(detected[has_edge])[0]
        return labels

    @cached_property
    def _initial(self) -> Array | None:
        if self.options.initial is None:
            return None
        return self.backend.to_device(self.options.initial)[self.model.tensor.node_indices]

    @cached_property
    def _summed_views(self) -> SummedViews:
        tensor = self.model.tensor
        pairs = self.graph.pairs.select_nodes(tensor.coverage.non_isolated_mask)
        return SummedViews(self.backend, pairs, tensor.n_nodes, self._view_weights)

    @property
    def _n_runs(self) -> int:
        return N_DETECTIONS[len(self.graph.pairs.source) < REFERENCE_EDGE_COUNT]

    @cached_property
    def _union_sample(self) -> tuple[GraphStatistics, PathSample]:
        graph = self.model.tensor.union
        return compute_graph_statistics(self.backend, graph), sample_paths(graph, _N_PATHS)

    def _explains_triangles(self, labels: Array) -> bool:
        statistics, paths = self._union_sample
        # The fit costs several passes over the edges, and most large graphs have no triangles.
        return any(
            compute_unexplained_closure(statistics, paths, fit_layer_model(statistics, layers))
            <= MAX_UNEXPLAINED_CLOSURE
            for layers in ([], [labels])
        )

    def _detect_summed(self, report: ProgressCallback) -> Candidate:
        report("Partitioning the sum of the views", 0, None)
        options, n_edges, runs = self.options, len(self.graph.pairs.source), []
        with check_device_memory(self.backend, n_edges, _SUMMED_BYTES_PER_EDGE * n_edges):
            summed = self._summed_views
            for run in range(self._n_runs):
                rng_key = derive_key(self.rng_key, "summed", run)
                labels = summed.detect_partition(rng_key, options.resolution, self._initial)
                runs.append(summed.constrain_partition(labels, options.communities, 1, rng_key))
        labels, reliability = select_medoid(runs)
        return Candidate(self.model.fit_partition(labels), "sum", reliability)

    def _build_single_community(self) -> Candidate:
        xp, n_nodes = self.backend.xp, self.model.tensor.n_nodes
        fit = self.model.fit_partition(xp.zeros(n_nodes, np.int32))
        return Candidate(fit, "sum", Reliability(1.0, xp.ones(n_nodes)))

    def _connect_communities(self, fit: MultiviewModelFit) -> MultiviewModelFit:
        """Divide the communities into their connected parts, if every view is assortative."""
        is_assortative = bool((fit.rates.intra >= fit.rates.inter).all())
        if self.options.communities or fit.n_communities == 1 or not is_assortative:
            return fit
        summed = self._summed_views
        parts = summed.split_disconnected(fit.labels)
        connected = self.model.fit_partition(
            summed.constrain_partition(parts, None, 2, self.rng_key), fit
        )
        return connected if connected.evidence > 0 else fit

    def _merge_small(self, candidate: Candidate) -> Candidate:
        """Apply `min_community_size`. A node that this moves is placed by the summed graph."""
        count, min_size = self.options.communities, self.options.min_community_size
        labels = candidate.fit.labels
        if min_size == 1 or float(bincount(labels).min()) >= min_size:
            return candidate
        merged = self._summed_views.constrain_partition(labels, count, min_size, self.rng_key)
        return candidate._replace(fit=self.model.fit_partition(merged, candidate.fit))
