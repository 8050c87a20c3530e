"""The graph that every algorithm takes: the user's node ids and a canonical edge list."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpu_hicode.backends.arrays import Array, bincount, get_array_module, mark_run_starts, to_host
from gpu_hicode.backends.kernels import CSRGraph, quantize_weights
from gpu_hicode.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from gpu_hicode.backends.selection import Backend


class COOEdges(NamedTuple):
    """One row per pair and view, sorted by source, target and view, on the host or a GPU."""

    source: Array  # int32 indices into `Graph.nodes`, less than `target`
    target: Array  # int32
    weight: Array | None = None  # float64 above zero; None if unweighted
    view: Array | None = None  # int32 indices into `Graph.views`; None if there is one view

    def to_device(self, backend: Backend) -> COOEdges:
        """Return the same rows on a backend's device."""
        return COOEdges(*(None if column is None else backend.to_device(column) for column in self))

    def select_rows(self, rows: Array) -> COOEdges:
        """Return the rows that a mask or an array of indices selects."""
        return COOEdges(*(None if column is None else column[rows] for column in self))

    def select_views(self, view_mask: np.ndarray) -> COOEdges:
        """Return the rows of the views in the host array `view_mask`. A single view is kept."""
        if self.view is None or view_mask.all():
            return self
        return self.select_rows(get_array_module(self.view).asarray(view_mask)[self.view])

    def select_nodes(self, mask: Array) -> COOEdges:
        """Return the rows between the nodes in `mask`, which are numbered from 0 in order."""
        indices = get_array_module(mask).cumsum(mask, dtype=np.int32) - 1
        edges = self.select_rows(mask[self.source] & mask[self.target])
        return edges._replace(source=indices[edges.source], target=indices[edges.target])

    def count_by_view(self, n_views: int) -> np.ndarray:
        """Return the number of rows of each view, in host memory."""
        if self.view is None:
            return np.array([len(self.source)])
        return to_host(bincount(self.view, length=n_views)).astype(np.int64)

    def sum_views(self) -> COOEdges:
        """Return one row per pair, with the weights of its views summed."""
        if self.view is None or len(self.source) == 0:
            return self._replace(view=None)
        xp = get_array_module(self.source)
        starts = mark_run_starts(self.source, self.target)
        weight = bincount(xp.cumsum(starts) - 1, self.weight)
        return COOEdges(self.source[starts], self.target[starts], weight)


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An undirected graph with one or more views.

    A view is one of several edge sets on the same nodes. Create a graph with `read_graph` or
    `as_graph`, which merge duplicate edges, and pass it to any number of calls.

    Attributes
    ----------
    nodes : numpy.ndarray of shape (n_nodes,)
        The node ids of the input, with their original type.
    pairs : COOEdges
        The edges as the arrays `source`, `target`, `weight` and `view`, on the host or a GPU.
        `source` and `target` are indices into `nodes`.
    views : tuple of str
        The names of the views; empty for a single-view graph.
    covered : tuple of (numpy.ndarray or None)
        For each view, the indices into `nodes` that its input listed as that view's nodes, or
        None. Empty if no input listed its nodes.
    sides : numpy.ndarray or None
        For a bipartite graph, the name of the column that each node came from.
    attributes : pandas.DataFrame or None
        The node attributes of the input, with one row per node.
    reading : mapping
        How the input was parsed, and what was merged or dropped, as JSON values.
    edges : pandas.DataFrame or cudf.DataFrame
        The edge list with the original node ids.
    n_nodes : int
        The number of nodes, including isolated ones.
    n_edges : int
        The number of distinct node pairs over all views.
    n_views : int
        The number of views; 1 for a single-view graph.
    weighted : bool
        Whether the edges have weights.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph = gh.as_graph([("a", "b"), ("b", "c")])
    >>> graph
    Graph(3 nodes, 2 edges)
    >>> graph.nodes.tolist()
    ['a', 'b', 'c']
    >>> graph.edges
      source target
    0      a      b
    1      b      c
    """

    nodes: np.ndarray
    pairs: COOEdges
    views: tuple[str, ...] = ()
    covered: tuple[np.ndarray | None, ...] = ()
    sides: np.ndarray | None = None
    attributes: pd.DataFrame | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def n_nodes(self) -> int:
        """The number of nodes, isolated ones included."""
        return len(self.nodes)

    @cached_property
    def n_edges(self) -> int:
        """The number of distinct pairs over all views."""
        if self.pairs.view is None:
            return len(self.pairs.source)
        return int(mark_run_starts(self.pairs.source, self.pairs.target).sum())

    @property
    def n_views(self) -> int:
        """The number of views; 1 for a single-view graph."""
        return max(len(self.views), 1)

    @property
    def weighted(self) -> bool:
        """Whether the edges carry weights."""
        return self.pairs.weight is not None

    @property
    def edges(self) -> Any:
        """A data frame of source, target, and weight and view if any, with the user's ids.

        It is a cuDF frame if the edges are on a GPU and cuDF is installed, else a pandas frame.
        """
        from gpu_hicode.backends.selection import get_frame_module

        frame_module = get_frame_module(self.pairs.source)
        pairs = self.pairs._asdict()
        lookup_tables = {"source": self.nodes, "target": self.nodes, "view": list(self.views)}
        columns = {}
        for name, values in pairs.items():
            if values is not None:
                values = to_host(values) if frame_module.__name__ == "pandas" else values
                column = (
                    frame_module.Series(lookup_tables[name]).take(values)
                    if name in lookup_tables
                    else values
                )
                columns[name] = frame_module.Series(column).reset_index(drop=True)
        return frame_module.DataFrame(columns)

    def subgraph(self, nodes: Iterable[Any]) -> Graph:
        """Return the graph that some nodes induce, with its weights, views and node attributes.

        Parameters
        ----------
        nodes : iterable of ids, or Boolean array of shape (n_nodes,)
            The nodes to keep. In a bipartite graph, (side, id) selects the node of one side, and
            a plain id selects that id on both sides.

        Returns
        -------
        Graph
            The nodes in their original order, and all edges between them, on the same device.

        Raises
        ------
        InputError
            If `nodes` is empty or contains an id that is not in the graph.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> gh.as_graph([("a", "b"), ("b", "c"), ("c", "d")]).subgraph({"a", "b", "c"})
        Graph(3 nodes, 2 edges)
        """
        mask = self._mark_nodes(nodes)
        indices = np.cumsum(mask, dtype=np.int32) - 1
        subgraph = Graph(
            self.nodes[mask],
            self.pairs.select_nodes(get_array_module(self.pairs.source).asarray(mask)),
            self.views,
            tuple(None if rows is None else indices[rows[mask[rows]]] for rows in self.covered),
            None if self.sides is None else self.sides[mask],
            None if self.attributes is None else self.attributes.loc[mask],
        )
        reading = {**self.reading, "nodes": subgraph.n_nodes, "edges": subgraph.n_edges}
        return replace(subgraph, reading=reading)

    def _mark_nodes(self, nodes: Any) -> np.ndarray:
        """Return the host mask of the nodes that the argument of `subgraph` selects."""
        import pandas as pd

        if isinstance(nodes, str | bytes) or not np.iterable(nodes):
            raise InputError(f"nodes must be a collection of node ids; got {nodes!r:.80}")
        values = nodes if get_array_module(nodes) is np else to_host(nodes)
        values = values.tolist() if hasattr(values, "tolist") else list(values)
        ids = pd.Index(values, tupleize_cols=False)
        if ids.dtype == bool:
            if len(ids) != self.n_nodes:
                raise InputError(
                    f"a Boolean nodes needs one item for each of the {self.n_nodes:,} nodes; "
                    f"got {len(ids):,}"
                )
            mask = ids.to_numpy()
        else:
            keys = [pd.Index(self.nodes, tupleize_cols=False)]
            if self.sides is not None:
                pairs = list(zip(self.sides.tolist(), self.nodes.tolist(), strict=True))
                keys.append(pd.Index(pairs, tupleize_cols=False))
            if len(unknown := ids[~np.any([ids.isin(key) for key in keys], axis=0)]):
                raise InputError(
                    f"nodes contains {unknown.tolist()[0]!r:.80}, which is not in the graph; "
                    "pass ids from graph.nodes"
                )
            mask = np.any([key.isin(ids) for key in keys], axis=0)
        if not mask.any():
            raise InputError("nodes selects no node; pass at least one id from graph.nodes")
        return mask

    def to_csr(self, backend: Backend) -> CSRGraph:
        """Return the sum of the views as CSR on a backend's device, cached after the first call."""
        if backend.name not in self._csr_cache:
            source, target, weight, _ = self.pairs.to_device(backend).sum_views()
            weights = quantize_weights(backend.xp, weight, len(source))
            csr_arrays = backend.kernels.build_csr(self.n_nodes, source, target, weights)
            self._csr_cache[backend.name] = CSRGraph(*csr_arrays)
        return self._csr_cache[backend.name]

    @cached_property
    def _csr_cache(self) -> dict[str, CSRGraph]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_csr_cache"}

    def __repr__(self) -> str:
        views = f", {self.n_views} views" if self.views else ""
        weighted = ", weighted" if self.weighted else ""
        return f"Graph({self.n_nodes:,} nodes, {self.n_edges:,} edges{views}{weighted})"
