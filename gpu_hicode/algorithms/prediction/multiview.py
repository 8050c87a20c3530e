"""Inference of the new nodes' labels under the multi-view model.

The pattern log-ratios that a result stores give the initial labels, also if the graph has no edges
between old nodes. They omit weights, degrees, unobserved views and rare patterns, so the full model
is then fitted to the subgraph.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.multiview.model import PatternModel
from gpu_hicode.algorithms.multiview.tensor import PatternTensor, build_tensor
from gpu_hicode.algorithms.prediction.propagation import Posterior, Subgraph
from gpu_hicode.backends.arrays import bincount, to_host
from gpu_hicode.backends.kernels import LOG_RATIO_SCALE, MeanFieldParameters
from gpu_hicode.core.graph import Graph
from gpu_hicode.models.distributions import unpack_patterns
from gpu_hicode.utils.blas import limit_blas_threads

_N_REFITS = 3


class SavedPatterns(NamedTuple):
    """The part of the fitted model that a result stores."""

    views: tuple[str, ...]  # the names of the new graph's views
    log_ratio_by_mask: dict[int, float]  # bit v of a mask is view v of the new graph
    excess_degree: float  # the expected edges of a node into a community: its own less another


def infer_multiview(
    subgraph: Subgraph, posteriors: list[Posterior], saved: SavedPatterns
) -> list[Posterior]:
    """Update the new nodes with the saved log-ratios, and then with a refitted model."""
    (posterior,) = posteriors
    if int(posterior.labels.max()) == 0:
        return [posterior._replace(probability=subgraph.backend.xp.ones(len(subgraph.nodes)))]
    graph = Graph(np.arange(len(subgraph.nodes)), subgraph.edges, saved.views)
    with limit_blas_threads():
        tensor = build_tensor(subgraph.backend, graph, {})
        parameters = _build_saved_parameters(subgraph, tensor, posterior, saved)
        for sweep in range(subgraph.n_sweeps):
            proposed = subgraph.backend.kernels.compute_posteriors(
                tensor.csr,
                tensor.degrees.table,
                subgraph.encode_beliefs(posterior, sweep),
                parameters,
            )
            posterior = subgraph.update_new_nodes(posterior, proposed)
        model, fit = PatternModel(tensor), None
        for _ in range(_N_REFITS):
            fit = model.fit_partition(posterior.labels, fit)
            posterior = subgraph.update_new_nodes(posterior, model.run_e_step(fit))
    return [posterior]


def _build_saved_parameters(
    subgraph: Subgraph, tensor: PatternTensor, posterior: Posterior, saved: SavedPatterns
) -> MeanFieldParameters:
    """Return the parameters of a block model without degree correction."""
    masks, mask_indices = np.unique(tensor.patterns.masks, return_inverse=True)
    # The bits of a tensor's mask are the model's views, of which the last may pool several.
    view_masks = [0] * (int(tensor.model_views.max()) + 1)
    for view, model_view in enumerate(tensor.model_views.tolist()):
        view_masks[model_view] |= 1 << view
    graph_masks = (
        sum(compress(view_masks, bits)) for bits in unpack_patterns(masks, len(view_masks))
    )
    log_ratios = np.array([saved.log_ratio_by_mask.get(mask, 0.0) for mask in graph_masks])
    sizes = to_host(bincount(posterior.labels[~subgraph.is_new]))
    relative_sizes = np.append(sizes / sizes.mean(), 1.0)
    n_groups = tensor.degrees.table.shape[1]
    zeros = np.zeros((len(relative_sizes), n_groups))
    parameters = MeanFieldParameters(
        log_ratios=np.rint(log_ratios * LOG_RATIO_SCALE).astype(np.int32)[mask_indices],
        dispersions=np.zeros(n_groups),
        log_priors=np.log(relative_sizes) - saved.excess_degree * relative_sizes,
        degree_penalties=zeros,
        self_corrections=zeros,
    )
    return MeanFieldParameters(*map(subgraph.backend.to_device, parameters))
