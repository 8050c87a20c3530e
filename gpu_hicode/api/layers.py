"""The public `find_layers`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpu_hicode.algorithms.community.constraints import check_community_count
from gpu_hicode.algorithms.community.registry import BaseOption, select_base_algorithm
from gpu_hicode.algorithms.layers.checkpoint import Checkpoint, open_checkpoint
from gpu_hicode.algorithms.layers.context import SearchContext
from gpu_hicode.algorithms.layers.hicode import CANDIDATE_COUNTS, compute_improvement_ratio
from gpu_hicode.algorithms.layers.options import MAX_LAYERS, LayerOptions
from gpu_hicode.algorithms.layers.solver import LayerSolution, LayerSolver
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import check_device_memory, select_backend
from gpu_hicode.core.graph import Graph
from gpu_hicode.inputs import as_graph
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.utils.blas import limit_blas_threads
from gpu_hicode.utils.parallel import map_tasks
from gpu_hicode.utils.progress import (
    Progress,
    ProgressCallback,
    ignore_progress,
    open_progress_reporter,
)
from gpu_hicode.utils.validation import check_integer


def find_layers(
    graph: Any,
    layers: int | str = "auto",
    *,
    method: str = "likelihood",
    weaken: str = "reduce_weight",
    base: BaseOption = "auto",
    rounds: int | None = None,
    resolution: float | None = None,
    communities: int | Sequence[int | None] | None = None,
    min_community_size: int = 1,
    initial: Any = None,
    known: Any = None,
    restarts: int = 1,
    checkpoint: Any = None,
    client: Any = None,
    device: str = "auto",
    seed: int = 0,
    progress: Progress = None,
) -> LayersResult:
    """Find the community layers of one graph, including the hidden ones.

    A layer is a partition of all nodes. A layer is hidden when a stronger layer masks it. The
    search weakens the edges that the other layers explain and detects each layer again.

    Parameters
    ----------
    graph : graph-like
        Any input that `as_graph` accepts. Several views are summed.
    layers : int or "auto", default "auto"
        The number of layers, from 1 to 16. "auto" returns the significant layers or, if there
        are none, the base algorithm's partition marked as not significant.
    method : {"likelihood", "hicode"}, default "likelihood"
        "likelihood" fits a layered block model. "hicode" is the published algorithm [1]_.
    weaken : {"reduce_weight", "reduce_edge", "remove_edge"}, default "reduce_weight"
        How the intra-community edges of a layer are weakened: by lowering their weights, by
        removing a random subset, or by removing all of them.
    base : {"auto", "louvain", "cugraph", "leiden"} or callable, default "auto"
        The algorithm that detects a single partition. A callable receives a SciPy CSR array
        (and ``seed`` and ``resolution``, if it has those parameters), and returns labels or
        sets of row indices.
    rounds : int, optional
        The maximum number of refinement rounds for each layer count.
    resolution : float, optional
        The modularity resolution, chosen automatically by default. A larger value gives
        smaller communities.
    communities : int or list of (int or None), optional
        The exact number of communities in each layer, excluding isolated nodes, with None where
        it is unknown. A list also sets `layers`. A single integer applies to every layer.
    min_community_size : int, default 1
        A community with fewer nodes is merged with an adjacent one. A connected component with
        fewer nodes remains, unless `communities` is given.
    initial : partitions, optional
        The starting partitions: a result, labels, a Series, a dict, sets of nodes, a frame or
        the path of a node table.
    known : partitions, optional
        Layers that are already known, in any form that `initial` accepts, with missing labels
        allowed. They are held fixed, and are neither counted in `layers` nor returned in
        ``labels``.
    restarts : int, default 1
        The number of independent searches. The result with the best score is returned.
    checkpoint : str or os.PathLike, optional
        A local directory in which completed steps are saved. The same call resumes from it.
    client : distributed.Client, optional
        A Dask client whose workers run the restarts and, for "hicode", the candidate counts.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where to compute. "auto" uses an available GPU if the graph has at least 200,000 edges
        or is already in GPU memory.
    seed : int, default 0
        The random seed. The same seed gives the same labels if the result's ``repeatable``
        field is true.
    progress : bool, "plain" or callable, optional
        By default, show a progress bar if standard error is a terminal. False shows nothing,
        "plain" prints lines, and a callable is called with ``(stage, done, total)``.

    Returns
    -------
    LayersResult
        ``labels`` has shape (n_layers, n_nodes), and ``summary()`` has a row per layer.

    Raises
    ------
    InputError
        If the input or an option is invalid.
    DeviceError
        If the device is unavailable or has too little memory.

    References
    ----------
    .. [1] K. He, Y. Li, S. Soundarajan and J. E. Hopcroft, "Hidden Community Detection in
       Social Networks", https://arxiv.org/abs/1702.07462

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, planted = gh.generate.block_model(120, [4, 3], [0.8, 0.4])
    >>> result = gh.find_layers(graph, layers=2)
    >>> result.labels.shape
    (2, 120)
    >>> gh.metrics.best_layers(result.labels, planted)["f1"].round(2).tolist()
    [1.0, 1.0]
    """
    n_layers: Any = None if isinstance(layers, str) and layers == "auto" else layers
    options = LayerOptions(
        n_layers,
        method,
        weaken,
        base,
        rounds,
        resolution,
        restarts,
        communities,
        min_community_size,
    )
    seed = check_integer("seed", seed, 0)
    graph = as_graph(graph, device=device)
    backend = select_backend(device, graph.pairs.source)
    known_labels = _as_label_matrix("known", known, graph, MAX_LAYERS)
    initial_labels = _as_label_matrix("initial", initial, graph, options.layers or MAX_LAYERS)
    required_bytes = estimate_memory(graph, len(known_labels) + (options.layers or 4))
    with (
        check_device_memory(backend, graph.n_edges, required_bytes),
        open_progress_reporter(progress) as report,
    ):
        report("Preparing the graph", 0, None)
        if max_count := max(filter(None, options.list_community_counts(1)), default=0):
            check_community_count(graph.to_csr(backend), max_count, options.min_community_size)
        checkpoint_store = open_checkpoint(
            checkpoint, options.to_json(), [*graph.pairs, known_labels, initial_labels], base
        )
        require_repeatable = checkpoint is not None or client is not None
        job = _SearchJob(
            options,
            backend.name,
            known_labels,
            initial_labels,
            checkpoint_store,
            require_repeatable,
            report,
        )
        fields = _run_restarts(
            graph, job if client is None else job.copy_for_worker(), derive_key(seed), client
        )
    return LayersResult(
        **LayersResult.get_graph_fields(graph),
        **fields,
        known=known_labels,
        score_name="mean modularity" if method == "hicode" else "nats saved",
        options=options.to_json() | {"initial": len(initial_labels), "known": len(known_labels)},
        seed=seed,
        device=backend.name,
    )


def estimate_memory(graph: Graph, n_layers: int) -> int:
    """Estimate the bytes that a search needs in addition to the graph's edge list."""
    return (56 if graph.weighted else 48) * graph.n_edges + (80 + 60 * n_layers) * graph.n_nodes


def _as_label_matrix(name: str, value: Any, graph: Graph, max_count: int) -> np.ndarray:
    if value is None:
        return np.empty((0, graph.n_nodes), dtype=np.int32)
    from gpu_hicode.inputs.partitions import check_partitions

    return check_partitions(max_count, name, value, graph)


@dataclass(frozen=True)
class _SearchJob:
    """The inputs of a search other than the graph, picklable for a Dask worker."""

    options: LayerOptions
    device: str
    known: np.ndarray
    initial: np.ndarray
    checkpoint: Checkpoint
    require_repeatable: bool
    report: ProgressCallback
    cached_solvers: list[LayerSolver] = field(default_factory=list)

    def copy_for_worker(self) -> "_SearchJob":
        return replace(self, report=ignore_progress, cached_solvers=[])

    def get_solver(self, graph: Graph) -> LayerSolver:
        """Return the solver on this process's device, building it on first use."""
        if not self.cached_solvers:
            backend = select_backend(self.device)
            csr = graph.to_csr(backend)
            base = select_base_algorithm(self.options.base, backend, csr, self.require_repeatable)
            known, initial = (list(backend.to_device(rows)) for rows in (self.known, self.initial))
            context = SearchContext(
                backend, csr, base, self.options, known, initial, self.report, self.checkpoint
            )
            self.cached_solvers.append(LayerSolver(context, graph.pairs))
        return self.cached_solvers[0]

    def compute_improvement(self, graph: Graph, task: tuple[int, int]) -> float:
        return compute_improvement_ratio(self.get_solver(graph).context, *task)

    def run_search(self, graph: Graph, task: tuple[int | None, int]) -> LayerSolution:
        solver = self.get_solver(graph)
        with limit_blas_threads():
            score, fields = solver.solve_layers(*task)
        base = solver.context.base
        return LayerSolution(score, fields | {"base": base.name, "repeatable": base.repeatable})


def _run_restarts(graph: Graph, job: _SearchJob, rng_key: int, client: Any) -> dict[str, Any]:
    """Return the fields of the best restart. For "hicode", first select the count if needed."""
    rng_keys = [derive_key(rng_key, restart) for restart in range(job.options.restarts)]
    n_layers, overrides = job.options.layers, {}
    if n_layers is None and job.options.method == "hicode":
        candidates = sorted({max(count, len(job.initial)) for count in CANDIDATE_COUNTS})
        ratios = map_tasks(
            job.compute_improvement, graph, [(count, rng_keys[0]) for count in candidates], client
        )
        overrides["counts"] = [
            {"layers": count, "score": ratio}
            for count, ratio in zip(candidates, ratios, strict=True)
        ]
        n_layers = candidates[int(np.argmax(ratios))]
    solutions = map_tasks(job.run_search, graph, [(n_layers, key) for key in rng_keys], client)
    return max(solutions, key=lambda solution: solution.score).fields | overrides
