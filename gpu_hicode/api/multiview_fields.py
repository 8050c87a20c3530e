"""The fields of a `MultiviewResult`, from a recovery or from given labels."""

from typing import Any

import numpy as np

from gpu_hicode.algorithms.multiview.assumptions import list_caveats
from gpu_hicode.algorithms.multiview.contributions import FittedDistributions
from gpu_hicode.algorithms.multiview.coverage import get_view_names, parse_observed_option
from gpu_hicode.algorithms.multiview.recovery import Candidate, Recovery, RecoveryOptions
from gpu_hicode.backends.arrays import bincount, to_host
from gpu_hicode.backends.selection import Backend, check_device_memory
from gpu_hicode.core.graph import Graph
from gpu_hicode.core.limits import MAX_PATTERN_VIEWS
from gpu_hicode.core.partitions import assign_singletons, count_communities, relabel_by_size
from gpu_hicode.models.distributions import as_distributions
from gpu_hicode.models.threshold import threshold
from gpu_hicode.results.display import resolve_backend
from gpu_hicode.results.multiview import MultiviewResult
from gpu_hicode.utils.blas import limit_blas_threads

_BYTES_PER_PAIR = 60
# Per additional view of a node pair. This bound is reached when most patterns are unique.
_BYTES_PER_DUPLICATE = 70
_BYTES_PER_NODE = 500
_BYTES_PER_NODE_AND_VIEW = 24


def estimate_memory(graph: Graph) -> int:
    """Estimate the bytes that a recovery needs in addition to the graph's edge list."""
    n_duplicates = len(graph.pairs.source) - graph.n_edges
    n_model_views = min(graph.n_views, MAX_PATTERN_VIEWS)
    return (
        _BYTES_PER_PAIR * graph.n_edges
        + _BYTES_PER_DUPLICATE * n_duplicates
        + (_BYTES_PER_NODE + _BYTES_PER_NODE_AND_VIEW * n_model_views) * graph.n_nodes
    )


def build_result_fields(graph: Graph, recovery: Recovery, candidate: Candidate) -> dict[str, Any]:
    """Return the fields for a candidate of `recovery` on `graph`."""
    tensor, fit, xp = recovery.model.tensor, candidate.fit, recovery.backend.xp
    labels, confidence = xp.full(graph.n_nodes, -1, np.int32), xp.zeros(graph.n_nodes)
    labels[tensor.node_indices] = fit.labels
    confidence[tensor.node_indices] = candidate.reliability.confidence
    # Small components are communities only where the count is free and the rest has some too.
    is_small = recovery.small_components >= 0
    if recovery.options.communities or fit.n_communities == 1:
        labels[is_small] = int(bincount(fit.labels).argmin())
    else:
        labels[is_small] = recovery.small_components[is_small] + fit.n_communities
        confidence[is_small] = 1.0
    is_labelled = labels >= 0
    labels[is_labelled] = relabel_by_size(labels[is_labelled])
    distributions, names = FittedDistributions(tensor, fit), get_view_names(graph)
    views = distributions.summarize_views(names, recovery.graph.pairs)
    if len(recovery.graph.pairs.source) < len(graph.pairs.source):
        for row, n_edges in zip(views, graph.pairs.count_by_view(len(views)), strict=True):
            row["edges"] = int(n_edges)
    return {
        "labels": to_host(assign_singletons(labels, ~is_labelled)),
        "confidence": to_host(confidence),
        "n_communities": int(labels.max()) + 1,
        "method": candidate.method,
        "stability": candidate.reliability.stability,
        "divergence": distributions.divergence,
        "threshold_ratio": distributions.divergence
        / threshold(tensor.n_nodes, max(fit.n_communities, 2)),
        "caveats": list_caveats(distributions, recovery.has_excess_triangles),
        "evidence": fit.evidence,
        "views": views,
        "patterns": distributions.summarize_patterns(names),
        "device": recovery.backend.name,
    }


def build_edgeless_fields(graph: Graph, backend: Backend) -> dict[str, Any]:
    """Return the fields for a graph without edges."""
    zero_scores = dict.fromkeys(("within", "between", "alone", "contribution"), 0.0)
    return {
        "labels": np.arange(graph.n_nodes, dtype=np.int32),
        "confidence": np.zeros(graph.n_nodes),
        "n_communities": 0,
        **dict.fromkeys(("stability", "divergence", "threshold_ratio", "evidence"), 0.0),
        "views": [
            {"view": name, "edges": 0, "observed": 0, **zero_scores}
            for name in get_view_names(graph)
        ],
        **{name: [] for name in ("caveats", "patterns", "counts")},
        "device": backend.name,
    }


def describe_multiview_labels(
    result: MultiviewResult, graph: Graph, labels: np.ndarray
) -> dict[str, Any]:
    """Return the fields of `result` that change when the model is fitted to `labels`."""
    backend, options = resolve_backend(result), result.options
    # A result does not record the nodes of an `observed` dict, so they are inferred.
    observed = parse_observed_option(graph, "all" if options["observed"] == "all" else "auto")
    distributions = options["p"] and as_distributions(options["p"], options["q"], graph.n_views)
    with check_device_memory(backend, graph.n_edges, estimate_memory(graph)), limit_blas_threads():
        recovery = Recovery(backend, graph, RecoveryOptions(None, distributions, observed), 0)
        device_labels, model = backend.to_device(labels.copy()), recovery.model
        fit = model.fit_partition(device_labels[model.tensor.node_indices])
        candidate = recovery.assess_posterior(fit)._replace(method=result.method)
        return build_result_fields(graph, recovery, candidate) | {
            "labels": labels,
            "n_communities": count_communities(graph.to_csr(backend), device_labels),
        }
