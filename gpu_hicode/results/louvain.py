"""The result of `louvain`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gpu_hicode.results.base import Result
from gpu_hicode.utils.formatting import format_count

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LouvainResult(Result):
    """The result of `louvain`: one partition of the nodes.

    The attributes of the base class `Result`, such as `nodes`, are also available.

    Attributes
    ----------
    labels : ndarray of shape (n_nodes,)
        The community of each node, numbered from 0 by descending size.
    modularity : float
        The modularity of the partition at resolution 1.
    n_communities : int
        The number of communities, excluding isolated nodes.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> result = gh.louvain([("a", "b"), ("c", "d")])
    >>> result.n_communities, result.modularity
    (2, 0.5)
    """

    modularity: float
    n_communities: int

    def get_partitions(self) -> dict[str, np.ndarray]:
        return {"community": self.labels}

    def summary(self) -> pd.DataFrame:
        """Tabulate the statistics of the partition.

        Returns
        -------
        DataFrame
            One row, with the columns ``communities`` and ``modularity``.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> result.summary()
           communities  modularity
        0            2         0.5
        """
        import pandas as pd

        return pd.DataFrame({"communities": [self.n_communities], "modularity": [self.modularity]})

    def format_headline(self) -> str:
        communities = format_count(self.n_communities, "community", "communities")
        return f"{communities} among {format_count(len(self.nodes), 'node')}."
