"""The fields and conversion methods that all results have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gpu_hicode._version import __version__
from gpu_hicode.core.graph import Graph
from gpu_hicode.results.hierarchy import Hierarchy
from gpu_hicode.utils.validation import check_integer

if TYPE_CHECKING:
    import pandas as pd

    from gpu_hicode.explain import Explanation

_MAX_PRINTED_ROWS = 64


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(ABC):
    """The base class of results: community labels, node ids and the settings of the run.

    Except for `graph`, every field is a NumPy array or a JSON value, so that it can be saved. A
    field that is added after a release needs a default, so that older results still load.

    Attributes
    ----------
    nodes : ndarray of shape (n_nodes,)
        The node ids of the input, with their original type.
    labels : ndarray
        The community of each node, in the order of `nodes`. Communities are numbered from 0
        by descending size.
    sides : ndarray of shape (n_nodes,) or None
        For a bipartite graph, the column that each node came from.
    n_edges : int
        The number of distinct node pairs with an edge.
    reading : mapping
        How the input was read, and what was merged or dropped.
    options : mapping
        The options of the call.
    seed : int
        The random seed of the call.
    device : {"cpu", "cuda"}
        The device that the call ran on.
    base : str
        The base algorithm that ran.
    repeatable : bool
        Whether the same call is guaranteed to give the same labels.
    version : str
        The version of this package that computed the result.
    graph : Graph or None
        The input graph, or None in a result of `gh.load`.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> result = gh.louvain([("a", "b"), ("c", "d")])
    >>> result.nodes.tolist(), result.n_edges
    (['a', 'b', 'c', 'd'], 2)
    """

    nodes: np.ndarray
    labels: np.ndarray
    sides: np.ndarray | None = None
    n_edges: int
    reading: Mapping[str, Any]
    options: Mapping[str, Any]
    seed: int
    device: str
    base: str
    repeatable: bool = True
    version: str = __version__
    graph: Graph | None = field(default=None, metadata={"saved": False})

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                read_only = value.view()
                read_only.flags.writeable = False
                object.__setattr__(self, name, read_only)

    @staticmethod
    def get_graph_fields(graph: Graph) -> dict[str, Any]:
        """Return the constructor arguments that a result takes from its graph.

        Parameters
        ----------
        graph : Graph
            The input graph.

        Returns
        -------
        dict
            The values of `graph`, `nodes`, `sides`, `n_edges` and `reading`.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> gh.LouvainResult.get_graph_fields(gh.as_graph([("a", "b")]))["n_edges"]
        1
        """
        return {
            "graph": graph,
            "nodes": graph.nodes,
            "sides": graph.sides,
            "n_edges": graph.n_edges,
            "reading": dict(graph.reading),
        }

    @abstractmethod
    def get_partitions(self) -> dict[str, np.ndarray]:
        """Return the labels of each partition.

        Returns
        -------
        dict of str to ndarray of shape (n_nodes,)
            The labels, keyed by their column name in `to_frame`.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> list(result.get_partitions())
        ['community']
        """

    def get_confidences(self) -> dict[str, np.ndarray]:
        """Return the confidence in the labels of each partition.

        Returns
        -------
        dict of str to ndarray of shape (n_nodes,)
            The confidences, keyed by their column name in `to_frame`. Empty for `louvain`.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> graph, _ = gh.generate.block_model(120, [3, 2], [0.6, 0.3])
        >>> result = gh.find_layers(graph, layers=2)
        >>> list(result.get_confidences())
        ['confidence_1', 'confidence_2']
        """
        return {}

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """Return a small table of statistics; each subclass documents its columns."""

    @abstractmethod
    def format_headline(self) -> str:
        """Summarize the result in one sentence.

        Returns
        -------
        str
            The first line of the printed result.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> result.format_headline()
        '2 communities among 4 nodes.'
        """

    def get_columns(self) -> dict[str, np.ndarray]:
        """Return the columns of `to_frame` as arrays.

        Returns
        -------
        dict of str to ndarray of shape (n_nodes,)
            The arrays, keyed by column name.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> list(result.get_columns())
        ['node', 'community']
        """
        sides = {} if self.sides is None else {"side": self.sides}
        return {"node": self.nodes, **sides, **self.get_partitions(), **self.get_confidences()}

    def to_frame(self) -> pd.DataFrame:
        """Convert the result to a pandas frame with a row per node.

        Returns
        -------
        DataFrame
            The node id, its side in a bipartite graph, its community in each partition and,
            except for `louvain`, the confidence in each label.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> graph, _ = gh.generate.block_model(120, [3, 2], [0.6, 0.3])
        >>> result = gh.find_layers(graph, layers=2)
        >>> list(result.to_frame())
        ['node', 'layer_1', 'layer_2', 'confidence_1', 'confidence_2']
        """
        import pandas as pd

        return pd.DataFrame(self.get_columns())

    def to_cudf(self) -> Any:
        """Convert the result to a cuDF frame. Requires cuDF and a GPU.

        Returns
        -------
        cudf.DataFrame
            The same table as `to_frame`.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> frame = result.to_cudf()  # doctest: +SKIP
        """
        from gpu_hicode.utils.imports import import_optional

        return import_optional("cudf", "to_cudf", "cudf-cu13 (or cudf-cu12)").DataFrame(
            self.get_columns()
        )

    def to_sets(self, layer: int = 1) -> list[set[Any]]:
        """Convert one layer to a list of sets of node ids, as NetworkX expects.

        Parameters
        ----------
        layer : int, default=1
            The layer, numbered from 1.

        Returns
        -------
        list of set
            The communities, largest first. In a bipartite graph, a member is (side, id).

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> sorted(sorted(community) for community in result.to_sets())
        [['a', 'b'], ['c', 'd']]
        """
        from gpu_hicode.outputs.exports import to_sets

        return to_sets(self, layer)

    def to_cover(self, *, levels: bool = False) -> dict[str, set[Any]]:
        """Convert all layers to one cover: a collection of communities that may overlap.

        Parameters
        ----------
        levels : bool, default=False
            Whether to include the communities of every level of each layer's hierarchy.

        Returns
        -------
        dict of str to set
            The node ids of each community, keyed by its name.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> sorted(sorted(community) for community in result.to_cover().values())
        [['a', 'b'], ['c', 'd']]
        """
        from gpu_hicode.outputs.cover import build_cover

        return build_cover(self, levels=levels)

    def to_torch(self, device: Any = None) -> dict[str, Any]:
        """Convert the labels and confidences to tensors. Requires PyTorch.

        Parameters
        ----------
        device : str or torch.device, optional
            The device of the tensors. By default, that of the input tensors, or the CPU.

        Returns
        -------
        dict of str to torch.Tensor
            "labels" (int64) and, except for `louvain`, "confidence" (float32).

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> result.to_torch()["labels"].shape  # doctest: +SKIP
        torch.Size([4])
        """
        from gpu_hicode.outputs.exports import to_torch

        return to_torch(self, device)

    def annotate(self, target: Any, *, key: str = "hicode") -> None:
        """Write the labels and confidences to the nodes of another library's object, in place.

        Parameters
        ----------
        target : NetworkX graph, igraph graph or AnnData
            The object to modify. Its nodes are matched by id.
        key : str, default="hicode"
            The prefix of the attribute names, which are ``<key>_<column of to_frame>``.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> import networkx as nx
        >>> graph = nx.Graph([("a", "b"), ("c", "d")])
        >>> gh.louvain(graph).annotate(graph)
        >>> list(graph.nodes["a"])
        ['hicode_community']
        """
        from gpu_hicode.outputs.exports import annotate

        annotate(self, target, key)

    def get_hierarchy(self, layer: int = 1, *, graph: Any = None) -> pd.DataFrame:
        """Tabulate the nested levels of one layer, which are computed on first use.

        Parameters
        ----------
        layer : int, default=1
            The layer, numbered from 1. Only a result of `find_layers` has more than one.
        graph : graph-like, optional
            The input graph. It is needed only by a loaded result that has no saved hierarchy.

        Returns
        -------
        DataFrame
            A row per node: its id, its side in a bipartite graph, and its community on each of at
            most 8 levels, from ``level_0`` (the coarsest). One level equals the layer's labels.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> import networkx as nx
        >>> result = gh.louvain(nx.ring_of_cliques(30, 5))
        >>> levels = result.get_hierarchy()
        >>> list(levels)[:2], levels.iloc[:, -1].nunique()
        (['node', 'level_0'], 30)
        """
        import pandas as pd

        hierarchy = self._resolve_hierarchy(layer, graph)
        sides = {} if self.sides is None else {"side": self.sides}
        levels = {f"level_{row}": hierarchy.get_labels(row) for row in range(len(hierarchy.rows))}
        return pd.DataFrame({"node": self.nodes, **sides, **levels})

    def summarize_hierarchy(self, layer: int = 1, *, graph: Any = None) -> pd.DataFrame:
        """Tabulate the statistics of each level of one layer.

        Parameters
        ----------
        layer : int, default=1
            The layer, numbered from 1. Only a result of `find_layers` has more than one.
        graph : graph-like, optional
            The input graph. It is needed only by a loaded result that has no saved hierarchy.

        Returns
        -------
        DataFrame
            A row per level, indexed from 0 (the coarsest), with these columns:

            - ``communities``: the number of communities, excluding isolated nodes.
            - ``modularity``: the modularity on the original graph.
            - ``stability``: from 0 to 1, the agreement (adjusted Rand index) with the partitions
              at half and at twice the level's resolution.
            - ``is_default``: whether the level equals the layer's labels.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> import networkx as nx
        >>> result = gh.louvain(nx.ring_of_cliques(30, 5))
        >>> result.summarize_hierarchy()["communities"].tolist()[-1]
        30
        """
        import pandas as pd

        return pd.DataFrame(self._resolve_hierarchy(layer, graph).rows).rename_axis("level")

    def select_level(self, level: int, layer: int = 1, *, graph: Any = None) -> Self:
        """Return a result whose labels for one layer are a level of that layer's hierarchy.

        Parameters
        ----------
        level : int
            The level, numbered from 0 (the coarsest).
        layer : int, default=1
            The layer, numbered from 1. Only a result of `find_layers` has more than one.
        graph : graph-like, optional
            The input graph. A loaded result needs it, except one of `louvain`.

        Returns
        -------
        Result
            A result of the same kind with the same hierarchy. Its summary and confidence are
            computed for the new labels.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> import networkx as nx
        >>> result = gh.louvain(nx.ring_of_cliques(30, 5))
        >>> finest = len(result.summarize_hierarchy()) - 1
        >>> result.select_level(finest).n_communities
        30
        """
        from gpu_hicode.api.levels import replace_labels

        hierarchy = self._resolve_hierarchy(layer, graph)
        level = check_integer("level", level, 0, len(hierarchy.rows) - 1)
        if hierarchy.rows[level]["is_default"]:
            return self
        selected = replace_labels(self, layer - 1, hierarchy, level, graph)
        # The level numbers of every layer stay valid, so that selections can be chained.
        for number in range(1, len(self.get_partitions()) + 1):
            selected._hierarchies[number] = self._resolve_hierarchy(number, graph)
        selected._hierarchies[layer] = hierarchy.with_default(level)
        return selected

    @cached_property
    def _hierarchies(self) -> dict[int, Hierarchy]:
        """The hierarchies by layer number. Not a field, so a copy with other labels has none."""
        return {}

    def _resolve_hierarchy(self, layer: int, graph: Any = None) -> Hierarchy:
        layer = check_integer("layer", layer, 1, len(self.get_partitions()))
        if layer not in self._hierarchies:
            from gpu_hicode.api.hierarchy import compute_hierarchy

            self._hierarchies[layer] = compute_hierarchy(self, layer - 1, graph)
        return self._hierarchies[layer]

    def predict(self, graph: Any, *, device: str = "auto") -> Self:
        """Assign new nodes to the existing communities, without a new search.

        Parameters
        ----------
        graph : graph-like
            Any input that `as_graph` accepts, with the edges of the new nodes.
        device : {"auto", "cpu", "cuda"}, default="auto"
            Where to compute.

        Returns
        -------
        Result
            A result of the same kind, in which the old nodes keep their labels and community ids.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> edges = [("a", "b"), ("c", "d")]
        >>> updated = gh.louvain(edges).predict([*edges, ("d", "e")])
        >>> updated.labels.tolist()
        [0, 0, 1, 1, 1]
        """
        from gpu_hicode.api.prediction import predict_labels

        return predict_labels(self, graph, device=device)

    def explain(self, attributes: Any = None, *, sets: Any = None) -> Explanation:
        """Compare the communities with node attributes.

        Parameters
        ----------
        attributes : DataFrame or path, optional
            A table with a column of node ids and a column per attribute. By default, the graph's
            own node attributes are used. Sets that overlap may be given here instead of as `sets`.
        sets : cover, optional
            Sets of nodes that may overlap: a list or dict of sets, a table with a row per node
            and set, or the path of a GMT file.

        Returns
        -------
        Explanation
            The attributes that each layer matches, and a description of each community.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> graph, (teams,) = gh.generate.block_model(60, [3], [0.9])
        >>> gh.louvain(graph).explain({"node": graph.nodes, "team": teams}).best
        {1: 'team'}
        """
        from gpu_hicode.explain import explain

        return explain(self, attributes, sets=sets)

    def save(
        self,
        folder: Any,
        *,
        overwrite: bool = False,
        parquet: bool = False,
        export: str | Collection[str] = (),
        report: bool = True,
        explanation: Explanation | None = None,
    ) -> None:
        """Write the result atomically to a directory, from which `gh.load` reads it.

        Parameters
        ----------
        folder : str or path-like
            The output directory. It may be an fsspec URL, such as ``s3://bucket/run-1``.
        overwrite : bool, default=False
            Whether to replace an earlier result. An input file is never replaced.
        parquet : bool, default=False
            Whether to write the table of nodes as Parquet instead of CSV.
        export : {"graphml", "gexf", "gmt", "gmt-levels"} or a list of them, optional
            The formats in which to also write the graph with its labels or, as GMT, the sets of
            `to_cover`. "gmt-levels" includes every level of the hierarchy.
        report : bool, default=True
            Whether to write report.html.
        explanation : Explanation, optional
            The return value of `explain`, for the report and summary.json. By default, the
            graph's own node attributes are used.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> from tempfile import TemporaryDirectory
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> with TemporaryDirectory() as directory:
        ...     result.save(directory, report=False)
        ...     gh.load(directory).n_communities
        2
        """
        from gpu_hicode.outputs.saving import save

        save(
            self,
            folder,
            overwrite=overwrite,
            parquet=parquet,
            export=export,
            report=report,
            explanation=explanation,
        )

    def _format_table(self) -> pd.DataFrame:
        return self.summary().round(3)

    def _list_notes(self) -> list[str]:
        """Return the sentences that follow the table when the result is displayed."""
        return []

    def __repr__(self) -> str:
        table = self._format_table().to_string(max_rows=_MAX_PRINTED_ROWS)
        return "\n".join([self.format_headline(), table, *self._list_notes()])

    def _repr_html_(self) -> str:
        from html import escape

        headline, *notes = (
            f"<p>{escape(text)}</p>" for text in (self.format_headline(), *self._list_notes())
        )
        return "".join([headline, self._format_table().to_html(max_rows=_MAX_PRINTED_ROWS), *notes])
