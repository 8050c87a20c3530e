"""The force-directed layout of a node-link diagram."""

import numpy as np

from gpu_hicode.backends.arrays import to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.rng import draw_uniform

MAX_LAYOUT_NODES = 2_000  # An iteration costs O(n_nodes ** 2).

_N_ITERATIONS = 80
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def compute_spring_layout(graph: CSRGraph, labels: np.ndarray) -> np.ndarray:
    """Return Fruchterman-Reingold positions of shape (n_nodes, 2), initialized from `labels`."""
    indptr, indices, weights = map(to_host, graph)
    n_nodes = graph.n_nodes
    attraction = np.zeros((n_nodes, n_nodes), np.float32)
    attraction[np.repeat(np.arange(n_nodes), np.diff(indptr)), indices] = weights
    # Without degree normalization, hubs collapse the centre and leaves drift outwards.
    scale = np.sqrt(np.maximum(attraction.sum(axis=1), 1))
    attraction *= 16 / np.outer(scale, scale)
    positions = _initialize_positions(labels).astype(np.float32)
    for step_size in np.geomspace(0.15, 0.003, _N_ITERATIONS):
        dx, dy = (coordinate[:, None] - coordinate for coordinate in positions.T)
        squared_distance = np.maximum(dx**2 + dy**2, 1e-6)
        repulsion = 1 / (n_nodes * squared_distance) - attraction * np.sqrt(squared_distance)
        force = np.stack([(repulsion * dx).sum(axis=1), (repulsion * dy).sum(axis=1)], axis=1)
        force -= positions  # Gravity keeps disconnected components together.
        magnitude = np.linalg.norm(force, axis=1, keepdims=True)
        positions += force * step_size / np.maximum(magnitude, 0.1)
    return positions


def _initialize_positions(labels: np.ndarray) -> np.ndarray:
    """Position the communities on a Fermat spiral, with the largest at the centre."""
    centres = np.sqrt((labels + 0.5) / (labels.max() + 1)) * np.exp(1j * _GOLDEN_ANGLE * labels)
    jitter = draw_uniform(0, np.arange(2 * len(labels))).reshape(-1, 2) - 0.5
    return np.stack([centres.real, centres.imag], axis=1) + 0.3 * jitter
