"""The edge classes that the spectral initialization distinguishes, and their coupling matrix.

G = F (I + F' H F)^-1 F' couples classes by their features F and divides by their mean degrees H,
so that dense or duplicated views do not dominate the others.
"""

import numpy as np

from gpu_hicode.algorithms.multiview.parameters import MAX_CATEGORIES, SAMPLE_SIZE
from gpu_hicode.algorithms.multiview.patterns import build_matrix, rank_frequent_keys, to_dense
from gpu_hicode.algorithms.multiview.tensor import PatternTensor

# The kernel takes integers: this is the largest coupling.
_COUPLING_SCALE = 2.0**20


def compute_edge_classes(tensor: PatternTensor) -> tuple[np.ndarray, np.ndarray]:
    """Return each pattern's class, and the coupling matrix of the classes."""
    classes, counts = _classify_patterns(tensor), tensor.patterns.counts
    class_counts = np.bincount(classes, counts)
    shape = (len(class_counts), len(counts))
    membership = build_matrix(classes, np.arange(len(counts)), counts, shape)
    features = to_dense(membership @ tensor.regression.design) / class_counts[:, None]
    # (K^-1 + H)^-1 with K = F F', in the form that needs no inverse of K.
    gram, mean_degrees = features @ features.T, 2 * class_counts / tensor.n_nodes
    coupling = np.linalg.solve(np.eye(len(class_counts)) + gram * mean_degrees, gram)
    return classes.astype(np.int32), np.rint(coupling * (_COUPLING_SCALE / coupling.max()))


def _classify_patterns(tensor: PatternTensor) -> np.ndarray:
    """Give each frequent pattern its own class, and pool the others by ever coarser keys."""
    patterns, max_classes = tensor.patterns, 2 * MAX_CATEGORIES
    counts, min_count = patterns.counts, patterns.counts.sum() / max_classes
    classes = rank_frequent_keys(np.arange(len(patterns)), counts, min_count, max_classes)
    if classes.min() >= 0:
        return classes
    scores = np.bincount(patterns.entry_patterns, patterns.compute_rank_scores())
    # Low, medium and high summed weight, split at half a standard deviation from the mean.
    weight_bins = np.digitize(scores / np.sqrt(patterns.lengths), (-0.5, 0.5))
    mask_indices = np.unique(patterns.masks, return_inverse=True)[1]
    for keys in (3 * mask_indices + weight_bins, mask_indices):
        rare = np.flatnonzero(classes < 0)
        pooled = rank_frequent_keys(keys[rare], counts[rare], min_count, max_classes)
        classes[rare] = np.where(pooled < 0, -1, pooled + classes.max() + 1)
    rare = np.flatnonzero(classes < 0)
    keys = np.zeros(len(rare), np.int64)
    if counts[rare].sum() > 0.2 * counts.sum():
        keys = 3 * _compute_octants(tensor, rare) + weight_bins[rare]
    classes[rare] = np.unique(keys, return_inverse=True)[1] + classes.max() + 1
    return classes


def _compute_octants(tensor: PatternTensor, pattern_indices: np.ndarray) -> np.ndarray:
    """Return each pattern's octant in the first three principal components of their features."""
    design = tensor.regression.design
    sample = to_dense(design[pattern_indices[:: 1 + len(pattern_indices) // SAMPLE_SIZE]])
    mean = sample.mean(axis=0)
    axes = np.linalg.eigh((sample - mean).T @ (sample - mean))[1][:, -3:]
    is_positive = (design @ axes)[pattern_indices] - mean @ axes > 1e-9
    return is_positive @ 2 ** np.arange(is_positive.shape[1])
