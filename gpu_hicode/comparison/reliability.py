"""Each layer of a result with its confidence and stability, restricted to the shared nodes."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpu_hicode.algorithms.community.louvain import run_louvain
from gpu_hicode.algorithms.community.stability import Reliability, compare_replicates
from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import Backend
from gpu_hicode.results.base import Result
from gpu_hicode.results.layers import LayersResult

_N_REPLICATES = 6
# A plain Louvain run repeats only a call with these options, apart from the resolution.
_PLAIN_OPTIONS: dict[str, Any] = {"initial": False, "communities": None, "min_community_size": 1}


class LayerSnapshot(NamedTuple):
    """One layer. `labels` and `confidence` are on the device, with an item per shared node."""

    number: int
    labels: Array
    sizes: np.ndarray  # per community, over all nodes of the result
    confidence: Array
    stability: float  # NaN if it is unknown
    has_confidence: bool


def build_snapshots(backend: Backend, result: Result, nodes: np.ndarray) -> list[LayerSnapshot]:
    """Return the layers of `result` on the `nodes` with these indices."""
    snapshots, confidences = [], list(result.get_confidences().values())
    for index, labels in enumerate(result.get_partitions().values()):
        reliability: Reliability | None
        if confidences:
            row = result.layers[index] if isinstance(result, LayersResult) else vars(result)
            reliability = Reliability(row.get("stability", math.nan), confidences[index])
        else:
            reliability = _replicate_louvain(backend, result)
        stability, confidence = reliability or (math.nan, np.ones(len(labels)))
        snapshot = LayerSnapshot(
            number=index + 1,
            labels=backend.to_device(labels[nodes].astype(np.int32)),
            sizes=np.bincount(labels),
            confidence=backend.to_device(confidence)[backend.to_device(nodes)].astype(np.float64),
            stability=stability,
            has_confidence=reliability is not None,
        )
        snapshots.append(snapshot)
    return snapshots


def _replicate_louvain(backend: Backend, result: Result) -> Reliability | None:
    """Compare a result of `louvain` with further runs. Return None if they cannot be made."""
    options = _PLAIN_OPTIONS | dict(result.options)
    resolution = options.pop("resolution")
    if result.graph is None or options != _PLAIN_OPTIONS:
        return None
    graph = result.graph.to_csr(backend)
    replicates = (
        run_louvain(backend, graph, derive_key(result.seed, "compare", run), resolution)
        for run in range(_N_REPLICATES)
    )
    return compare_replicates(backend.to_device(result.labels.copy()), replicates)
