"""The public `louvain`."""

from typing import Any

from gpu_hicode.algorithms.community.constraints import constrain_partition
from gpu_hicode.algorithms.community.louvain import run_louvain
from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import check_device_memory, select_backend
from gpu_hicode.core.partitions import (
    assign_singletons,
    compute_modularity,
    count_communities,
    relabel_by_size,
)
from gpu_hicode.inputs import as_graph
from gpu_hicode.results.louvain import LouvainResult
from gpu_hicode.utils.progress import Progress, open_progress_reporter
from gpu_hicode.utils.validation import check_integer, check_positive

_BYTES_PER_EDGE = 48
_BYTES_PER_NODE = 80


def louvain(
    graph: Any,
    *,
    resolution: float = 1.0,
    communities: int | None = None,
    min_community_size: int = 1,
    initial: Any = None,
    device: str = "auto",
    seed: int = 0,
    progress: Progress = None,
) -> LouvainResult:
    """Find one partition of high modularity with a parallel Louvain algorithm [1]_.

    Every returned community is connected, unless `communities` makes components share one.

    Parameters
    ----------
    graph : graph-like
        Any input that `as_graph` accepts.
    resolution : float, default 1.0
        The modularity resolution. A larger value gives smaller communities.
    communities : int, optional
        The exact number of communities, excluding isolated nodes. The partition at `resolution`
        is merged or divided to reach it.
    min_community_size : int, default 1
        A community with fewer nodes is merged with an adjacent one. A connected component with
        fewer nodes remains, unless `communities` is given.
    initial : partition, optional
        The starting partition: a result, labels, a Series, a dict, sets of nodes, a frame or
        the path of a node table. A node without a label starts as a singleton.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where to compute. "auto" uses an available GPU if the graph has at least 200,000 edges
        or is already in GPU memory.
    seed : int, default 0
        The random seed. The same seed gives the same labels on any device and thread count.
    progress : bool, "plain" or callable, optional
        By default, show a progress bar if standard error is a terminal. False shows nothing,
        "plain" prints lines, and a callable is called with ``(stage, done, total)``.

    Returns
    -------
    LouvainResult
        ``labels`` has shape (n_nodes,), and ``modularity`` is its modularity at resolution 1.

    Raises
    ------
    InputError
        If the input or an option is invalid.
    DeviceError
        If the device is unavailable or has too little memory.

    References
    ----------
    .. [1] V. D. Blondel, J.-L. Guillaume, R. Lambiotte and E. Lefebvre, "Fast unfolding of
       communities in large networks", J. Stat. Mech. P10008 (2008).

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> result = gh.louvain([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)])
    >>> result.labels.tolist()
    [0, 0, 0, 1, 1, 1]
    >>> round(result.modularity, 3)
    0.357
    """
    resolution = check_positive("resolution", resolution)
    if communities is not None:
        communities = check_integer("communities", communities, 1)
    min_size = check_integer("min_community_size", min_community_size, 1)
    seed = check_integer("seed", seed, 0)
    graph = as_graph(graph, device=device)
    backend = select_backend(device, graph.pairs.source)
    required_bytes = _BYTES_PER_EDGE * graph.n_edges + _BYTES_PER_NODE * graph.n_nodes
    with (
        check_device_memory(backend, graph.n_edges, required_bytes),
        open_progress_reporter(progress) as report,
    ):
        report("Finding communities", 0, None)
        adjacency = graph.to_csr(backend)
        initial_labels = None
        if initial is not None:
            from gpu_hicode.inputs.partitions import check_partitions

            partial_labels = backend.to_device(check_partitions(1, "initial", initial, graph)[0])
            initial_labels = backend.kernels.label_connected_components(
                adjacency, assign_singletons(partial_labels, partial_labels < 0)
            )
        labels = run_louvain(backend, adjacency, derive_key(seed), resolution, initial_labels)
        labels = backend.kernels.label_connected_components(adjacency, labels)
        if communities or min_size > 1:
            rng_key = derive_key(seed, "constraints")
            labels = constrain_partition(backend, adjacency, labels, communities, min_size, rng_key)
        labels = relabel_by_size(labels)
        return LouvainResult(
            **LouvainResult.get_graph_fields(graph),
            labels=to_host(labels),
            modularity=compute_modularity(backend, adjacency, labels),
            n_communities=count_communities(adjacency, labels),
            options={
                "resolution": resolution,
                "communities": communities,
                "min_community_size": min_size,
                "initial": initial is not None,
            },
            seed=seed,
            device=backend.name,
            base="louvain",
        )
