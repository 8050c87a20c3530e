"""Computations shared by the paper's tables and figures."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

import gpu_hicode as gh
from gpu_hicode.algorithms.community.louvain import run_louvain
from gpu_hicode.algorithms.community.weakening import weaken_layers
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import derive_key
from gpu_hicode.backends.selection import get_cpu_backend
from gpu_hicode.generate import Planted

SIMULATION_PARAMETERS = 400, [4, 5, 10], [0.10, 0.11, 0.12]


def make_simulation_graph(seed: int) -> Planted:
    """Sample the three-layer graph of section 6."""
    return gh.generate.block_model(*SIMULATION_PARAMETERS, seed=seed, device="cpu")


def match_layers(layers: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the index of a distinct candidate for each layer, maximising the total F1."""
    f1 = [[gh.metrics.jaccard(layer, candidate).f1 for candidate in candidates] for layer in layers]
    return linear_sum_assignment(f1, maximize=True)[1]


def iter_identification_steps(
    graph: gh.Graph, n_layers: int
) -> Iterator[tuple[CSRGraph, np.ndarray]]:
    """Yield each graph of the identification stage under ReduceEdge, with its detected layer."""
    backend = get_cpu_backend()
    reduced_graph = graph.to_csr(backend)
    for layer_index in range(n_layers):
        labels = run_louvain(backend, reduced_graph, derive_key(layer_index, "find"))
        yield reduced_graph, labels
        reduced_graph = weaken_layers(
            backend, reduced_graph, [labels], "reduce_edge", derive_key(layer_index, "weaken")
        )
