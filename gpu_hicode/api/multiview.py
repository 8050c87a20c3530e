"""The public `recover_multiview`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gpu_hicode.algorithms.multiview.coverage import get_view_names, parse_observed_option
from gpu_hicode.algorithms.multiview.recovery import Recovery, RecoveryOptions
from gpu_hicode.api.multiview_fields import (
    build_edgeless_fields,
    build_result_fields,
    estimate_memory,
)
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import check_device_memory, select_backend
from gpu_hicode.core.graph import Graph
from gpu_hicode.core.limits import check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import as_graph
from gpu_hicode.models.distributions import as_distributions
from gpu_hicode.results.multiview import MultiviewResult
from gpu_hicode.utils.blas import limit_blas_threads
from gpu_hicode.utils.formatting import format_count, format_value, format_values
from gpu_hicode.utils.parallel import map_tasks
from gpu_hicode.utils.progress import (
    Progress,
    ProgressCallback,
    ignore_progress,
    open_progress_reporter,
)
from gpu_hicode.utils.validation import check_integer, check_positive


def recover_multiview(
    views: Any,
    communities: int | str = "auto",
    *,
    p: Any = None,
    q: Any = None,
    observed: Any = "auto",
    resolution: float | None = None,
    view_weights: Any = None,
    min_community_size: int = 1,
    initial: Any = None,
    restarts: int = 1,
    client: Any = None,
    device: str = "auto",
    seed: int = 0,
    progress: Progress = None,
) -> MultiviewResult:
    """Find the communities that several graphs (views) on the same nodes share.

    The views may be correlated, noisy or disassortative. The pattern of a node pair is the set
    of views that link it. The distributions of patterns within and between communities are
    estimated together with the communities, under the multi-view stochastic block model [1]_.
    Where the views do not fit that model, a partition of their sum competes with its result.

    Parameters
    ----------
    views : graph-like
        From 1 to 4,096 views, aligned by node id: a list or dict of graphs or files, one table
        with a view column, or a tensor of shape (n_nodes, n_nodes, n_views). Of more than 64
        views, the model pools all but the 63 largest.
    communities : int or "auto", default "auto"
        The number of communities. "auto" selects it, and gives 1 if the views are only noise.
    p : list of float or dict, optional
        The pattern distribution within a community, if it is known: one edge probability per
        independent view, or one per pattern, such as ``{"110": 0.02, "001": 0.01}``.
    q : list of float or dict, optional
        The pattern distribution between communities. Pass both `p` and `q`, or neither. With
        both, edge weights are ignored, and there may be at most 64 views.
    observed : {"auto", "all"} or dict, default "auto"
        The nodes that each view observes. A dict maps view names to node ids. "auto" treats a
        view's isolated nodes as unobserved if there are far more of them than expected, unless
        their absence depends on the community.
    resolution : float, optional
        The modularity resolution on the sum of the views. A larger value gives smaller
        communities. By default, the granularity follows the data.
    view_weights : dict or list of float, optional
        The weight of each view in that sum, by name or in order. The default for a view is 1,
        whatever its density, and 0 excludes it. With this or `resolution`, only the sum is used.
    min_community_size : int, default 1
        A community with fewer nodes is merged with an adjacent one. A connected component with
        fewer nodes remains.
    initial : partition, optional
        The starting partition, such as an earlier result. Missing labels are allowed.
    restarts : int, default 1
        The number of independent searches. The result with the highest evidence is returned.
    client : distributed.Client, optional
        A Dask client whose workers run the restarts.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where to compute. "auto" uses an available GPU if the graph has at least 200,000 edges
        or is already in GPU memory.
    seed : int, default 0
        The random seed. The same seed gives the same labels at any thread count.
    progress : bool, "plain" or callable, optional
        By default, show a progress bar if standard error is a terminal. False shows nothing,
        "plain" prints lines, and a callable is called with ``(stage, done, total)``.

    Returns
    -------
    MultiviewResult
        ``labels`` and ``confidence`` have shape (n_nodes,), and ``summary()`` has a row per view.

    Raises
    ------
    InputError
        If the input or an option is invalid.
    DeviceError
        If the device is unavailable or has too little memory.

    References
    ----------
    .. [1] Y. Zhang, Z. Ma, Q. Zhang, Z. Wang and X. Li, "Community Detection in the Multi-View
       Stochastic Block Model", https://arxiv.org/abs/2401.09510

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> views, planted = gh.generate.multiview_sbm(120, p=[0.5, 0.05], q=[0.05, 0.5])
    >>> result = gh.recover_multiview(views)
    >>> result.n_communities
    2
    >>> round(gh.metrics.nmi(result.labels, planted), 3)
    1.0
    """
    restarts, seed = check_integer("restarts", restarts, 1), check_integer("seed", seed, 0)
    n_communities = _check_community_count(communities)
    graph = as_graph(views, device=device)
    check_size(n_views=graph.n_views)
    distributions = None if p is None and q is None else as_distributions(p, q, graph.n_views)
    if distributions and (resolution is not None or view_weights is not None):
        raise InputError(
            "p and q fix the model, so resolution and view_weights do not apply; omit either"
        )
    weights = _parse_view_weights(graph, view_weights)
    recovery_options = RecoveryOptions(
        n_communities,
        distributions,
        parse_observed_option(graph, observed),
        _as_initial_labels(initial, graph),
        None if resolution is None else check_positive("resolution", resolution),
        weights,
        check_integer("min_community_size", min_community_size, 1),
    )
    with open_progress_reporter(progress) as report:
        run_restart = partial(
            _run_restart,
            options=recovery_options,
            device=device,
            report=report if client is None else ignore_progress,
        )
        rng_keys = [derive_key(seed, restart) for restart in range(restarts)]
        results = map_tasks(run_restart, graph, rng_keys, client)
    options = {
        "communities": n_communities or "auto",
        "p": distributions and distributions[0].to_json(),
        "q": distributions and distributions[1].to_json(),
        "observed": observed if isinstance(observed, str) else "given",
        "resolution": recovery_options.resolution,
        "view_weights": None if weights is None else weights.tolist(),
        "min_community_size": recovery_options.min_community_size,
        "initial": initial is not None,
        "restarts": restarts,
    }
    best = max(results, key=lambda result: result["evidence"])
    return MultiviewResult(
        **MultiviewResult.get_graph_fields(graph),
        **best,
        options=options,
        seed=seed,
        base="louvain",
    )


def _check_community_count(communities: Any) -> int | None:
    if isinstance(communities, str) and communities == "auto":
        return None
    return check_integer("communities, if not 'auto',", communities, 1)


def _as_initial_labels(initial: Any, graph: Graph) -> np.ndarray | None:
    if initial is None:
        return None
    from gpu_hicode.inputs.partitions import check_partitions

    return check_partitions(1, "initial", initial, graph)[0]


def _parse_view_weights(graph: Graph, view_weights: Any) -> np.ndarray | None:
    """Return a weight for each view. A view that a dict omits has the weight 1."""
    if view_weights is None:
        return None
    names = get_view_names(graph)
    if isinstance(view_weights, Mapping) or hasattr(view_weights, "to_dict"):
        by_name = {str(name): value for name, value in view_weights.items()}
        if unknown := [name for name in by_name if name not in names]:
            raise InputError(
                f"view_weights names {format_value(unknown[0])}, but the views are "
                f"{format_values(names)}"
            )
        view_weights = [by_name.get(name, 1) for name in names]
    if isinstance(view_weights, str) or not np.iterable(view_weights):
        view_weights = [view_weights]
    if len(values := list(view_weights)) != len(names):
        raise InputError(
            f"view_weights has {format_count(len(values), 'value')} for "
            f"{format_count(len(names), 'view')}; give one for each, or a dict by view name"
        )
    weights = np.array(
        [
            0.0 if value == 0 else check_positive(f"the weight of view {name!r}, if not 0,", value)
            for name, value in zip(names, values, strict=True)
        ]
    )
    if graph.n_edges and not weights[graph.pairs.count_by_view(len(names)) > 0].any():
        raise InputError("view_weights is 0 for every view that has edges; make one positive")
    return weights


def _run_restart(
    graph: Graph, rng_key: int, options: RecoveryOptions, device: str, report: ProgressCallback
) -> dict[str, Any]:
    """Run one search, and return the fields of its result."""
    backend = select_backend(device, graph.pairs.source)
    if graph.n_edges == 0:
        return build_edgeless_fields(graph, backend)
    with check_device_memory(backend, graph.n_edges, estimate_memory(graph)), limit_blas_threads():
        report("Comparing the views", 0, None)
        recovery = Recovery(backend, graph, options, rng_key)
        fields = build_result_fields(graph, recovery, recovery.select_partition(report))
        return fields | {"counts": recovery.count_scores}
