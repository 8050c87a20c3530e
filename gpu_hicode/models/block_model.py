"""Validation of block-model parameters."""

from typing import Any

import numpy as np

from gpu_hicode.errors import InputError
from gpu_hicode.utils.validation import check_integer, check_range

# The largest n of a block model. It exceeds core.limits.MAX_NODES, the limit on input graphs,
# because the formulas and the layered generators build no 64-bit sort key of node pairs.
MAX_MODEL_NODES = 2**30


def check_block_model(n: Any, communities: Any, p: Any) -> tuple[int, list[int], list[float]]:
    """Validate G(n; communities; p), and return n and two lists with one entry per layer."""
    n = check_integer("n", n, 1, MAX_MODEL_NODES)
    counts = [check_integer("communities", count, 1, n) for count in _as_list(communities)]
    probabilities = [check_range("p", probability, 0, 1) for probability in _as_list(p)]
    if not counts or len(counts) != len(probabilities):
        raise InputError(
            f"communities and p need one entry per layer; "
            f"got {len(counts)} and {len(probabilities)}"
        )
    return n, counts, probabilities


def _as_list(values: Any) -> list[Any]:
    return list(values) if np.iterable(values) and not isinstance(values, str) else [values]
