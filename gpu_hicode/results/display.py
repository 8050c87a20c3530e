"""Accessors of a result that the plots, the explanation and the report have in common."""

import numpy as np

from gpu_hicode.backends.selection import Backend, select_backend
from gpu_hicode.results.base import Result


def resolve_backend(result: Result) -> Backend:
    """Return the backend that computed `result`, or the CPU's if that device is unavailable."""
    return select_backend("cpu" if result.device == "cpu" else "auto")


def get_layer_names(result: Result) -> list[str]:
    """Return the name of each partition, for titles and legends."""
    if result.labels.ndim == 1:
        return ["Communities"]
    return [f"Layer {number}" for number in range(1, len(result.labels) + 1)]


def get_nonsingleton_sizes(labels: np.ndarray) -> np.ndarray:
    """Return the sizes of the communities with two or more members, which are numbered first."""
    sizes = np.bincount(labels)
    return sizes[sizes > 1]
