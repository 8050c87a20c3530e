"""The nodes that each view observed. An unobserved node's lack of edges is not evidence."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gpu_hicode.algorithms.multiview.parameters import MAX_CATEGORIES
from gpu_hicode.backends.arrays import Array, bincount, get_array_module, mark_run_starts, to_host
from gpu_hicode.core.graph import COOEdges, Graph
from gpu_hicode.core.partitions import relabel_consecutive
from gpu_hicode.errors import InputError
from gpu_hicode.utils.formatting import format_values


def get_view_names(graph: Graph) -> tuple[str, ...]:
    """Return the names of the views. A plain graph is one view."""
    return graph.views or ("view_1",)


def parse_observed_option(graph: Graph, observed: Any) -> dict[int, np.ndarray | None]:
    """Return the node indices of each view that `observed` specifies, or None for all nodes."""
    names = get_view_names(graph)
    if isinstance(observed, str) and observed in ("auto", "all"):
        return dict.fromkeys(range(len(names))) if observed == "all" else {}
    if isinstance(observed, list | tuple) and len(observed) == len(names):
        observed = dict(zip(names, observed, strict=True))
    if not isinstance(observed, Mapping):
        raise InputError(
            "observed must be 'auto', 'all', a dict from view names to node ids, or a list of "
            f"node ids for each of the {len(names)} views; got {observed!r:.80}"
        )
    if unknown := [name for name in observed if str(name) not in names]:
        raise InputError(f"observed names {unknown[0]!r}, but the views are {format_values(names)}")
    return {
        names.index(str(name)): _find_nodes(graph, name, ids)
        for name, ids in observed.items()
        if ids is not None
    }


def _find_nodes(graph: Graph, name: str, ids: Any) -> np.ndarray:
    import pandas as pd

    if isinstance(ids, str) or not np.iterable(ids):
        raise InputError(f"observed must list node ids for view {name!r}; got {ids!r:.80}")
    return np.flatnonzero(pd.Index(graph.nodes, tupleize_cols=False).isin(list(ids)))


class Coverage(NamedTuple):
    """The nodes that each view observed, on the device. No view observed an isolated node."""

    non_isolated_mask: Array
    observed_nodes: list[Array | None]  # per view: node indices, or None for all non-isolated nodes
    n_edges: np.ndarray  # per view


def infer_coverage(
    graph: Graph, pairs: COOEdges, declared: dict[int, np.ndarray | None]
) -> Coverage:
    """Combine the `observed` option, the input's node lists, and the test for excess isolation."""
    xp, n_views = get_array_module(pairs.source), graph.n_views
    endpoints = list_view_endpoints(pairs, graph.n_nodes, n_views)
    non_isolated_mask = xp.zeros(graph.n_nodes, bool)
    non_isolated_mask[xp.concatenate(endpoints)] = True
    n_edges = pairs.count_by_view(n_views)
    observed_nodes = []
    for view, listed in enumerate(graph.covered or [None] * n_views):
        if (nodes := declared.get(view, listed)) is not None:
            nodes = xp.asarray(nodes)
            if view in declared:
                _check_endpoints_observed(graph, view, endpoints[view], nodes)
            nodes = xp.union1d(nodes[non_isolated_mask[nodes]], endpoints[view])
        observed_nodes.append(nodes)
    n_nodes = int(non_isolated_mask.sum())
    n_listed = np.array([n_nodes if nodes is None else len(nodes) for nodes in observed_nodes])
    n_endpoints = np.array([len(nodes) for nodes in endpoints])
    has_excess = _has_excess_isolated_nodes(n_listed, n_endpoints, 2 * n_edges)
    for view in np.flatnonzero(has_excess).tolist():
        if view not in declared:
            observed_nodes[view] = endpoints[view].copy()
    return Coverage(non_isolated_mask, observed_nodes, n_edges)


def list_view_endpoints(pairs: COOEdges, n_nodes: int, n_views: int) -> list[Array]:
    """Return the ascending indices of the nodes that have an edge in each view."""
    xp = get_array_module(pairs.source)
    offsets = 0 if pairs.view is None else pairs.view.astype(np.int64) * n_nodes
    # A mask avoids the sort where it is no larger than the keys.
    if n_nodes * n_views <= 16 * len(pairs.source):
        mask = xp.zeros(n_nodes * n_views, bool)
        mask[offsets + pairs.source] = mask[offsets + pairs.target] = True
        cells = xp.flatnonzero(mask)
    else:
        cells = xp.sort(xp.concatenate([offsets + pairs.source, offsets + pairs.target]))
        cells = cells[mark_run_starts(cells)].astype(np.int64)
    bounds = to_host(xp.searchsorted(cells, xp.arange(n_views + 1) * n_nodes)).tolist()
    nodes = (cells % n_nodes).astype(np.int32)
    return [nodes[start:end] for start, end in pairwise(bounds)]


def _check_endpoints_observed(graph: Graph, view: int, endpoints: Array, observed: Array) -> None:
    if len(omitted := np.setdiff1d(to_host(endpoints), to_host(observed))):
        raise InputError(
            f"view {get_view_names(graph)[view]!r} has edges at {len(omitted):,} nodes that "
            f"observed leaves out, such as {graph.nodes[omitted[:1]].tolist()[0]!r}: list them"
        )


def _has_excess_isolated_nodes(
    n_nodes: np.ndarray, n_non_isolated: np.ndarray, degree_sums: np.ndarray
) -> np.ndarray:
    """Test each view's isolated nodes against a zero-truncated Poisson fit of its degrees."""
    mean = rate = np.maximum(degree_sums / np.maximum(n_non_isolated, 1), 1.0)
    for _ in range(20):  # solves rate / (1 - exp(-rate)) = mean, from above
        rate = mean * -np.expm1(-rate)
    expected = n_non_isolated * np.exp(-rate) / -np.expm1(-rate)
    relative_error = np.sqrt(1 / np.maximum(degree_sums - n_non_isolated, 1))
    upper_bound = expected * (1.5 + 3 * relative_error) + 3 * np.sqrt(expected) + 1
    return (n_nodes - n_non_isolated > upper_bound) | (degree_sums == 0)


class MissingnessGroups:
    """The nodes, grouped by the set of views that did not observe them.

    A pattern's log-odds depend on which views observed the pair, and nodes that are missing from
    the same views must not be detected as a community. Each partial view can double the number of
    groups, so `partial_views` are added in order while there are at most MAX_CATEGORIES groups.
    """

    def __init__(self, observed_mask: Array, partial_views: list[int]) -> None:
        xp = get_array_module(observed_mask)
        self.labels = xp.zeros(len(observed_mask), np.int32)
        self.masks: np.ndarray = np.zeros(1, np.uint64)
        for view in partial_views:
            split_labels = 2 * self.labels + ~observed_mask[:, view]
            used_labels = np.flatnonzero(to_host(bincount(split_labels)))
            if len(used_labels) <= MAX_CATEGORIES:
                self.labels = relabel_consecutive(split_labels)[0]
                view_bits = (used_labels % 2).astype(np.uint64) * np.uint64(1 << view)
                self.masks = self.masks[used_labels // 2] + view_bits
        self.pair_masks, self._pair_mask_indices = np.unique(
            self.masks[:, None] | self.masks, return_inverse=True
        )
        self.sizes = to_host(bincount(self.labels))
        self._pair_counts = self._count_pairs(self.sizes[None], 1.0)

    def __len__(self) -> int:
        return len(self.masks)

    def compute_intra_log_odds(self, member_counts: np.ndarray, self_overlap: float) -> np.ndarray:
        """Return, for each of `pair_masks`, the log-odds that such a pair is intra-community.

        `member_counts` has a row per community and a column per group.
        """
        return compute_log_odds(self._count_pairs(member_counts, self_overlap), self._pair_counts)

    def _count_pairs(self, member_counts: np.ndarray, self_overlap: float) -> np.ndarray:
        self_pairs = np.diag(self_overlap * member_counts.sum(axis=0))
        pair_counts = member_counts.T @ member_counts - self_pairs
        return np.bincount(self._pair_mask_indices.ravel(), pair_counts.ravel())


def compute_log_odds(count: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Return log(count / (total - count)), clipped to a finite range."""
    fraction = np.minimum(np.maximum(count / np.maximum(total, 1), 1e-7), 1 - 1e-7)
    return np.log(fraction / (1 - fraction))
