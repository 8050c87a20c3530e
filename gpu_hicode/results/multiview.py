"""The result of `recover_multiview`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpu_hicode.results.base import Result
from gpu_hicode.utils.formatting import format_count

if TYPE_CHECKING:
    import pandas as pd

_PATTERN_COLUMNS = ["pattern", "views", "pairs", "within", "between", "log_ratio", "share"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MultiviewResult(Result):
    """The result of `recover_multiview`: the partition that the views share.

    The attributes of the base class `Result`, such as `nodes`, are also available.

    Attributes
    ----------
    labels : ndarray of shape (n_nodes,)
        The community of each node, numbered from 0 by descending size.
    confidence : ndarray of shape (n_nodes,)
        The estimated probability that each node keeps its community in another detection.
    n_communities : int
        The number of communities K, excluding isolated nodes.
    divergence : float
        The fitted I = -2 log sum_d sqrt(p(d) q(d)), where p(d) and q(d) are the probabilities
        of pattern d within and between communities.
    threshold_ratio : float
        n I / (K log n) for n nodes. Asymptotically, exact recovery is expected above 1.
    caveats : list of str
        A sentence for each assumption of that threshold that the data violate.
    evidence : float
        The nats by which the partition describes the views better than a single community.
    views : list of dict
        The rows of `summary`.
    patterns : list of dict
        The rows of `pattern_summary`.
    counts : list of dict
        A record per community count that was reached: "communities" and "evidence".
    method : {"patterns", "sum"}
        Whether the labels come from the pattern model or from the sum of the views.
    stability : float
        The mean adjusted Rand index between the labels and repeated detections. It is NaN in a
        result that was saved without it.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> views, _ = gh.generate.multiview_sbm(80, [0.5, 0.3], [0.05, 0.1])
    >>> result = gh.recover_multiview(views, communities=2)
    >>> result.n_communities, result.labels.shape
    (2, (80,))
    """

    confidence: np.ndarray
    n_communities: int
    divergence: float
    threshold_ratio: float
    caveats: list[str]
    evidence: float
    views: list[dict[str, Any]]
    patterns: list[dict[str, Any]]
    counts: list[dict[str, Any]]
    method: str = "patterns"
    stability: float = math.nan

    def get_partitions(self) -> dict[str, np.ndarray]:
        return {"community": self.labels}

    def get_confidences(self) -> dict[str, np.ndarray]:
        return {"confidence": self.confidence}

    def summary(self) -> pd.DataFrame:
        """Tabulate the statistics of each view.

        Returns
        -------
        DataFrame
            A row per view, indexed by its name, with these columns:

            - ``edges``: the number of edges in the view.
            - ``observed``: the number of nodes that the view observed.
            - ``within``: the edge density among observed pairs in the same community.
            - ``between``: the edge density among observed pairs in different communities.
            - ``alone``: the divergence of this view by itself, as a fraction of the total.
            - ``contribution``: the fraction of the divergence that is lost without this view.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> views, _ = gh.generate.multiview_sbm(80, [0.5, 0.3], [0.05, 0.1])
        >>> result = gh.recover_multiview(views, communities=2)
        >>> result.summary()["observed"].tolist()
        [80, 80]
        """
        import pandas as pd

        return pd.DataFrame(self.views).set_index("view")

    def pattern_summary(self) -> pd.DataFrame:
        """Tabulate the most frequent patterns.

        A pattern is the set of views in which a node pair has an edge, written with a digit per
        view: "101" is the first and third.

        Returns
        -------
        DataFrame
            A row per pattern, most frequent first, indexed by its digits, with these columns:

            - ``views``: the names of the views in the pattern.
            - ``pairs``: the number of node pairs with the pattern.
            - ``within``: p, its probability for a pair in the same community.
            - ``between``: q, its probability for a pair in different communities.
            - ``log_ratio``: the fitted log(p / q). Above 0, it favours the same community.
            - ``share``: its fraction of the divergence.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> views, _ = gh.generate.multiview_sbm(80, [0.5, 0.3], [0.05, 0.1])
        >>> result = gh.recover_multiview(views, communities=2)
        >>> "11" in result.pattern_summary().index
        True
        """
        import pandas as pd

        return pd.DataFrame(self.patterns, columns=_PATTERN_COLUMNS).set_index("pattern")

    def verdict(self) -> str:
        """Describe how the signal compares with the threshold for exact recovery.

        Returns
        -------
        str
            A sentence on `threshold_ratio` if the threshold's assumptions roughly hold. Otherwise,
            a statement that it does not apply, followed by the `caveats`.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> views, _ = gh.generate.multiview_sbm(400, [0.1, 0.08], [0.01, 0.02])
        >>> result = gh.recover_multiview(views, communities=2)
        >>> "times the threshold" in result.verdict()
        True
        """
        if self.n_communities < 2:
            return "The views show no shared communities, so no threshold applies."
        if self.caveats:
            sentence = "The threshold for exact recovery does not apply to these data."
            return " ".join([sentence, *self.caveats])
        outcome = "every node is" if self.threshold_ratio > 1 else "some nodes are not"
        return (
            f"The signal is {self.threshold_ratio:.2f} times the threshold for exact recovery, so "
            f"the theory for large graphs predicts that {outcome} in the correct community."
        )

    def format_headline(self) -> str:
        communities = format_count(self.n_communities, "community", "communities")
        return (
            f"{communities} among {format_count(len(self.nodes), 'node')}, from "
            f"{format_count(len(self.views), 'view')} and {format_count(self.n_edges, 'pair')}."
        )

    def _list_notes(self) -> list[str]:
        return [self.verdict()]
