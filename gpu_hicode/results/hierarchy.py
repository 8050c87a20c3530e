"""The hierarchy of one layer, as a result holds it."""

from typing import Any, NamedTuple

import numpy as np


class Hierarchy(NamedTuple):
    """Nested partitions from coarse to fine, stored as groupings of the finest one."""

    finest_labels: np.ndarray  # shape (n_nodes,)
    ancestors: np.ndarray  # shape (n_levels, n_finest_communities): the label on each level
    rows: list[dict[str, Any]]  # the rows of `summarize_hierarchy`

    def get_labels(self, level: int) -> np.ndarray:
        """Return the label of each node on `level`."""
        return self.ancestors[level][self.finest_labels]

    def with_default(self, level: int) -> "Hierarchy":
        """Return the same levels, with `level` marked as the one that the result holds."""
        rows = [row | {"is_default": index == level} for index, row in enumerate(self.rows)]
        return self._replace(rows=rows)
