"""The result of `find_layers`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpu_hicode.results.base import Result
from gpu_hicode.utils.formatting import format_count

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LayersResult(Result):
    """The result of `find_layers`: partitions of the nodes, the significant ones first.

    A list of `communities` sets the order instead, and `select_level` keeps the order.
    The attributes of the base class `Result`, such as `nodes`, are also available.

    Attributes
    ----------
    labels : ndarray of shape (n_layers, n_nodes)
        The community of each node in each layer, numbered from 0 by descending size.
    confidence : ndarray of shape (n_layers, n_nodes)
        The estimated probability that a node keeps its community in an independent run.
    known : ndarray of shape (n_known, n_nodes)
        The partitions that were passed as `known`.
    layers : list of dict
        The rows of `summary`.
    rounds : list of dict
        A record per refinement round: "layers" (the layer count), "round" (0 is the initial
        identification of the layers) and "score".
    counts : list of dict
        A record per layer count that was tried: "layers" and "score".
    score_name : str
        The quantity that the scores measure. Higher is better.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, _ = gh.generate.block_model(120, [3, 2], [0.6, 0.3])
    >>> result = gh.find_layers(graph, layers=2)
    >>> result.n_layers, result.labels.shape
    (2, (2, 120))
    """

    confidence: np.ndarray
    known: np.ndarray
    layers: list[dict[str, Any]]
    rounds: list[dict[str, Any]]
    counts: list[dict[str, Any]]
    score_name: str

    @property
    def n_layers(self) -> int:
        """The number of layers."""
        return len(self.labels)

    def get_partitions(self) -> dict[str, np.ndarray]:
        return {f"layer_{number}": row for number, row in enumerate(self.labels, 1)}

    def get_confidences(self) -> dict[str, np.ndarray]:
        return {f"confidence_{number}": row for number, row in enumerate(self.confidence, 1)}

    def summary(self) -> pd.DataFrame:
        """Tabulate the statistics of each layer.

        Returns
        -------
        DataFrame
            A row per layer, indexed from 1, with these columns:

            - ``communities``: the number of communities, excluding isolated nodes.
            - ``modularity``: the modularity on the original graph.
            - ``reduced_modularity``: the modularity with the other layers weakened.
            - ``hiddenness``: the fraction of nodes with a stronger community in another layer.
            - ``evidence``: the nats lost when the layer is removed and the rest are refitted.
            - ``stability``: from 0 to 1, the agreement (adjusted Rand index) of the layer with
              independent detections of it.
            - ``significant``: whether degrees, local clustering and the other layers fail to
              explain the layer.
            - ``nested_in``: the layer whose communities this one subdivides, if any.
            - ``reason``: why the layer is or is not significant, in plain words.

            ``stability`` and ``reason`` are missing in results that release 0.1.0 saved.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> graph, _ = gh.generate.block_model(120, [3, 2], [0.6, 0.3])
        >>> result = gh.find_layers(graph, layers=2)
        >>> result.summary().index.tolist()
        [1, 2]
        """
        import pandas as pd

        index = pd.RangeIndex(1, self.n_layers + 1, name="layer")
        return pd.DataFrame(self.layers, index=index).astype({"nested_in": "Int64"})

    def _format_table(self) -> pd.DataFrame:
        return super()._format_table().drop(columns="reason", errors="ignore")

    def _list_notes(self) -> list[str]:
        return [
            f"Layer {number}: {layer['reason']}"
            for number, layer in enumerate(self.layers, 1)
            if "reason" in layer
        ]

    def format_headline(self) -> str:
        n_significant = sum(layer["significant"] for layer in self.layers)
        return (
            f"{format_count(self.n_layers, 'layer')} ({n_significant or 'none'} significant) in "
            f"{format_count(len(self.nodes), 'node')} and {format_count(self.n_edges, 'edge')}."
        )
