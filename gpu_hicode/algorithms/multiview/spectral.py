"""Initial partitions that need no p or q, from the eigenvectors of a two-hop operator.

Two nodes that have edges of the same class to a third tend to share a community, whether that class
is assortative or disassortative. So the operator sum_cc' G_cc' B_c B_c', with B_c the adjacency
matrix of class c, detects disassortative views and signal that is only in the views' correlation.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpu_hicode.algorithms.multiview.classes import compute_edge_classes
from gpu_hicode.algorithms.multiview.parameters import (
    BULK_EIGENVALUE_BOUND,
    MAX_RELATIVE_RESIDUAL,
    MIN_ITERATIONS,
    SAMPLE_SIZE,
    SUBSPACE_ITERATIONS_PER_LOG2_N,
)
from gpu_hicode.algorithms.multiview.tensor import PatternTensor
from gpu_hicode.backends.arrays import Array, get_array_module, to_host
from gpu_hicode.backends.kernels import BLOCK_WIDTH
from gpu_hicode.backends.rng import derive_key, draw_uniform

# The kernel takes integers: this is the magnitude of a typical vector entry.
_VECTOR_SCALE = 2.0**10


class Embedding(NamedTuple):
    """The degree vector, then the operator's leading eigenvectors, each of mean square 1."""

    vectors: Array
    eigenvalues: np.ndarray  # descending, in units of the root mean square of all eigenvalues
    converged: bool

    @property
    def n_leading(self) -> int:
        """The number of eigenvalues above the largest eigengap."""
        values = np.maximum(self.eigenvalues, 0.02 * abs(self.eigenvalues[0]) + 1e-12)
        return int((values[:-1] / values[1:]).argmax()) + 1

    @property
    def is_low_rank(self) -> bool:
        """Whether all eigenvalues below that gap are in the bulk of noise."""
        return self.converged and bool(self.eigenvalues[self.n_leading] < BULK_EIGENVALUE_BOUND)


class TwoHopOperator:
    """The degree-normalized operator, deflated by the directions of degrees and missingness."""

    def __init__(self, tensor: PatternTensor) -> None:
        self.tensor, backend = tensor, tensor.backend
        classes, coupling = compute_edge_classes(tensor)
        self.classes, self.coupling = map(backend.to_device, (classes, coupling))
        # Rare classes have the largest coupling, so eigenvectors would localize on their hubs.
        graph = tensor.build_weighted_graph(coupling.diagonal()[classes])[0]
        strengths = backend.kernels.sum_node_weights(graph, tensor.node_indices.astype(np.int32))[1]
        self.damping = 1 / (strengths * (tensor.n_nodes / float(strengths.sum())) + 1)
        self.scale = backend.xp.sqrt(self.damping)[:, None]
        self.degree_vector = (tensor.csr.indptr[1:] - tensor.csr.indptr[:-1])[:, None] * self.scale
        self.deflation_basis = _build_deflation_basis(tensor, self.degree_vector)

    def deflate(self, block: Array) -> Array:
        """Project `deflation_basis` out of `block`, in place."""
        block -= self.deflation_basis @ (self.deflation_basis.T @ block)
        return block

    def matmat(self, block: Array) -> Array:
        """Return the product with a block of mean square 1."""
        quantized = self.tensor.backend.xp.rint(block * (self.scale * _VECTOR_SCALE))
        product = self.tensor.backend.kernels.apply_two_hop_operator(
            self.tensor.csr, self.classes, self.coupling, self.damping, quantized
        )
        product *= self.scale
        return self.deflate(product)


def iter_embeddings(tensor: PatternTensor, rng_key: int) -> Iterator[Embedding]:
    """Yield an embedding after few iterations, then after more. EM needs no converged one."""
    operator = TwoHopOperator(tensor)
    iterates, converged = _iterate_subspace(operator, rng_key), False
    # A random vector has 1 / n of its mass in any one direction, so iterations grow as log n.
    for iterations_per_log2_n in SUBSPACE_ITERATIONS_PER_LOG2_N:
        # If the leading vector converged and was uninformative, the others need every iteration.
        may_stop_early = not converged
        for iteration in range(1, math.ceil(math.log2(tensor.n_nodes) * iterations_per_log2_n) + 1):
            block, ritz_values, rotation, converged = next(iterates)
            converged = converged and iteration >= MIN_ITERATIONS
            if converged and may_stop_early:
                break
        vectors = _build_embedding_vectors(operator.degree_vector, block, rotation)
        yield Embedding(vectors, ritz_values[::-1], converged)


def _iterate_subspace(
    operator: TwoHopOperator, rng_key: int
) -> Iterator[tuple[Array, Array, Array, bool]]:
    """Run subspace iteration with momentum.

    Yields each block, its ascending Ritz values, the rotation to its Ritz vectors, and whether the
    leading one has converged.
    """
    xp, n_nodes = operator.tensor.backend.xp, operator.tensor.n_nodes
    product = operator.deflate(
        draw_uniform(rng_key, xp.arange(n_nodes * BLOCK_WIDTH)).reshape(-1, BLOCK_WIDTH) - 0.5
    )
    block, previous_block, bulk_scale = product @ _compute_whitening(product), None, 1.0
    while True:
        product = operator.matmat(block)
        values, rotation = np.linalg.eigh(to_host(block.T @ product) / n_nodes)
        gram = to_host(product.T @ product) / n_nodes
        min_growth = max(np.linalg.eigvalsh(gram)[0], 1e-12)
        if previous_block is None:
            bulk_scale = math.sqrt(min_growth)
        # A vector at the edge of the bulk also has a small residual, but no eigengap below it.
        residual = math.sqrt(abs(rotation[:, -1] @ gram @ rotation[:, -1] - values[-1] ** 2))
        converged = residual < MAX_RELATIVE_RESIDUAL * (values[-1] - abs(values[1]))
        yield block, values / bulk_scale, rotation, converged
        if previous_block is not None:
            # Chebyshev's recurrence damps the components that grow more slowly than the block.
            product -= previous_block * (min_growth / 4)
        whitening = _compute_whitening(product)
        block, previous_block = product @ whitening, block @ whitening


def _build_embedding_vectors(degree_vector: Array, block: Array, rotation: np.ndarray) -> Array:
    """Return `Embedding.vectors`. Each eigenvector's sign is fixed by its largest coefficient."""
    xp = get_array_module(block)
    signs = np.sign(rotation[np.abs(rotation).argmax(axis=0), np.arange(BLOCK_WIDTH)])
    ritz_vectors = block @ xp.asarray((rotation * signs)[:, ::-1].copy())
    normalized_degrees = degree_vector / xp.sqrt((degree_vector * degree_vector).mean())
    return xp.concatenate([normalized_degrees, ritz_vectors], axis=1)


def _build_deflation_basis(tensor: PatternTensor, degree_vector: Array) -> Array:
    """Return an orthonormal basis of the directions that degrees and missingness explain."""
    xp, basis = tensor.backend.xp, degree_vector
    if tensor.missingness:
        indicators = tensor.missingness.labels[:, None] == xp.arange(len(tensor.missingness))
        basis = degree_vector * xp.concatenate([indicators, tensor.degrees.table >= 0], axis=1)
    values, axes = np.linalg.eigh(to_host(basis.T @ basis))
    is_nonzero = values > 1e-9 * values[-1]
    return basis @ xp.asarray(axes[:, is_nonzero] / np.sqrt(values[is_nonzero]))


def _compute_whitening(block: Array) -> Array:
    """Return the matrix that orthogonalizes `block`. The ridge allows a rank-deficient block."""
    gram = to_host(block.T @ block) / len(block)
    gram.ravel()[:: BLOCK_WIDTH + 1] += 1e-9 * gram.diagonal() + 1e-12
    return get_array_module(block).asarray(np.linalg.inv(np.linalg.cholesky(gram)).T)


def iter_spectral_partitions(
    embedding: Embedding, n_communities: int | None, rng_key: int, exhaustive: bool
) -> Iterator[Array]:
    """Yield clusterings of the leading vectors; if `exhaustive`, also of all and of each alone.

    A leading vector may only separate one view's hubs from another's, and so mislead k-means.
    """
    vectors, n_leading = embedding.vectors, embedding.n_leading
    counts = {n_leading + 1, min(n_communities or n_leading + 1, 2 * BLOCK_WIDTH)}
    for count in sorted(counts | {BLOCK_WIDTH + 1} if exhaustive else counts):
        yield _run_spherical_kmeans(vectors[:, :count], count, derive_key(rng_key, count))
    for column in range(1, min(n_leading + 2, BLOCK_WIDTH + 1) if exhaustive else 0):
        column_key = derive_key(rng_key, "alone", column)
        yield _run_spherical_kmeans(vectors[:, : column + 1 : column], 2, column_key)


def _run_spherical_kmeans(vectors: Array, n_clusters: int, rng_key: int) -> Array:
    """Fit centroids to a sample of the rows, and label each row with its nearest centroid."""
    xp = get_array_module(vectors)
    sample = to_host(vectors[:: 1 + len(vectors) // SAMPLE_SIZE])
    sample = sample / (np.linalg.norm(sample, axis=1, keepdims=True) + 1e-12)
    centroids = _init_kmeans_plusplus(sample, n_clusters, derive_key(rng_key, "centres"))
    for _ in range(MIN_ITERATIONS):
        nearest = (sample @ centroids.T).argmax(axis=1)
        centroids = (nearest == np.arange(n_clusters)[:, None]) @ sample
        centroids /= np.linalg.norm(centroids, axis=1, keepdims=True) + 1e-12
    return (vectors @ xp.asarray(centroids.T)).argmax(axis=1).astype(np.int32)


def _init_kmeans_plusplus(points: np.ndarray, n_clusters: int, rng_key: int) -> np.ndarray:
    """Run greedy k-means++ on the sphere, with four candidates per centroid."""
    centroids, distances = [], np.full(len(points), 2.0)
    for draws in draw_uniform(rng_key, np.arange(4 * n_clusters)).reshape(n_clusters, 4):
        cumulative = np.cumsum(distances + 1e-12)
        candidates = points[np.searchsorted(cumulative, draws * cumulative[-1])]
        candidate_distances = np.minimum(distances, 1 - candidates @ points.T).clip(0)
        best = candidate_distances.sum(axis=1).argmin()
        centroids.append(candidates[best])
        distances = candidate_distances[best]
    return np.array(centroids)
