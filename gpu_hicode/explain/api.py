"""The implementation of `Result.explain`."""

from itertools import batched, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from gpu_hicode.backends.arrays import bincount, to_host
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.explain.annotations import NodeAnnotations, read_annotations
from gpu_hicode.explain.columns import Grouping
from gpu_hicode.explain.explanation import Explanation
from gpu_hicode.explain.matching import ENRICHED_COLUMNS, MATCH_COLUMNS, compare_attribute
from gpu_hicode.explain.sets import compare_sets
from gpu_hicode.inputs.result_graph import resolve_graph
from gpu_hicode.results.base import Result
from gpu_hicode.results.display import get_layer_names, resolve_backend

_N_CENTRAL_MEMBERS = 3


def explain(
    result: Result, attributes: Any = None, *, sets: Any = None, graph: Any = None
) -> Explanation:
    """Compare the communities of a result with node attributes.

    Parameters
    ----------
    result : LayersResult, MultiviewResult or LouvainResult
        The result to explain.
    attributes : DataFrame or path, optional
        A table with a column of node ids and a column per attribute. By default, the graph's own
        node attributes are used. Sets that overlap may be given here instead of as `sets`.
    sets : cover, optional
        Sets of nodes that may overlap, such as complexes or GO terms: a list or dict of sets, a
        table with a row per node and set, or the path of a GMT file.
    graph : Graph, path or DataFrame, optional
        The graph of a result of `gh.load`. Without it, central members are not computed.

    Returns
    -------
    Explanation
        The attributes that each layer matches, and a description of each community.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> from gpu_hicode.explain import explain
    >>> result = gh.louvain([("a", "b"), ("c", "d")])
    >>> explain(result).communities["size"].tolist()
    [2, 2]
    """
    graph = result.graph if graph is None else resolve_graph(result, graph)
    return explain_labels(result, graph, read_annotations(result, graph, attributes, sets))


def explain_labels(
    result: Result, graph: Any, annotations: NodeAnnotations, level: np.ndarray | None = None
) -> Explanation:
    """Return the explanation of the labels of `result`, or of those of another `level`."""
    layers = np.atleast_2d(result.labels if level is None else level)
    confidences = list(result.get_confidences().values()) if level is None else []
    matches, enriched = _build_attribute_tables(layers, annotations.groupings)
    set_scores = enriched_sets = None
    if annotations.sets is not None:
        set_scores, enriched_sets = compare_sets(layers, annotations.sets)
    communities = [
        _build_community_table(result, graph, annotations, labels, confidence, layer)
        for layer, (labels, confidence) in enumerate(zip_longest(layers, confidences), 1)
    ]
    return Explanation(
        layer_names=get_layer_names(result) if level is None else ["This level"],
        matches=matches,
        enriched=enriched,
        communities=pd.concat(communities, ignore_index=True),
        skipped=annotations.skipped,
        set_scores=set_scores,
        enriched_sets=enriched_sets,
        annotations=annotations,
    )


def _build_attribute_tables(
    layers: np.ndarray, groupings_by_column: dict[str, list[Grouping]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the `matches` and `enriched` tables of an explanation."""
    n_tests = len(layers) * len(groupings_by_column)
    match_rows, enriched_rows = [], []
    for layer, labels in enumerate(layers, 1):
        # Singletons, which include all isolated nodes, carry no information about the layer.
        masked_labels = np.where(np.bincount(labels)[labels] > 1, labels, -1)
        for name, groupings in groupings_by_column.items():
            if comparison := compare_attribute(masked_labels, groupings, n_tests):
                match_rows.append((layer, name, *comparison.match))
                enriched_rows += [(layer, name, *row) for row in comparison.enriched]
    matches = pd.DataFrame(match_rows, columns=["layer", "attribute", *MATCH_COLUMNS])
    enriched = pd.DataFrame(enriched_rows, columns=["layer", "attribute", *ENRICHED_COLUMNS])
    enriched = enriched.iloc[np.argsort(enriched["overall"] - enriched["share"], kind="stable")]
    return (
        matches.sort_values(["layer", "ami"], ascending=[True, False], ignore_index=True),
        enriched.sort_values(["layer", "community"], ignore_index=True),
    )


def _build_community_table(
    result: Result,
    graph: Any,
    annotations: NodeAnnotations,
    labels: np.ndarray,
    confidence: np.ndarray | None,
    layer: int,
) -> pd.DataFrame:
    """Return one layer's rows of the `communities` table of an explanation."""
    # After `predict`, the communities are no longer numbered by size.
    communities = np.flatnonzero((sizes := np.bincount(labels)) > 1)
    sizes = sizes[communities]
    table = pd.DataFrame({"layer": layer, "community": communities, "size": sizes})
    if confidence is not None:
        table["confidence"] = bincount(labels, confidence)[communities] / sizes
    if graph is None:
        return table
    backend = resolve_backend(result)
    members = _find_central_members(backend, graph.to_csr(backend), labels)[communities].ravel()
    columns = {"central": _get_node_ids(result, members)}
    if annotations.names is not None:
        columns["central_names"] = annotations.get_names(members)
    for name, values in columns.items():
        rows = batched(values, _N_CENTRAL_MEMBERS)
        table[name] = [list(row[:size]) for row, size in zip(rows, sizes, strict=True)]
    return table


def _find_central_members(backend: Backend, graph: CSRGraph, labels: np.ndarray) -> np.ndarray:
    """Return a row per community with the members of highest intra-community weighted degree.

    The row of a community with fewer than `_N_CENTRAL_MEMBERS` members ends with repeats.
    """
    xp, n_communities, labels = backend.xp, int(labels.max()) + 1, backend.to_device(labels.copy())
    intra_degree, _ = backend.kernels.sum_node_weights(graph, labels)
    members_by_rank = []
    for _ in range(_N_CENTRAL_MEMBERS):  # A few linear passes are much faster than one sort.
        max_degree = xp.full(n_communities, -1.0)
        xp.maximum.at(max_degree, labels, intra_degree)
        candidates = xp.flatnonzero(intra_degree == max_degree[labels])
        members = xp.full(n_communities, len(labels), dtype=np.int32)
        xp.minimum.at(members, labels[candidates], candidates.astype(np.int32))
        intra_degree[members] = -1
        members_by_rank.append(to_host(members))
    return np.stack(members_by_rank, axis=1)


def _get_node_ids(result: Result, node_indices: np.ndarray) -> list[Any]:
    """Return the node ids; (side, id) in a bipartite graph, whose sides may have equal ids."""
    ids = result.nodes[node_indices].tolist()
    if result.sides is None:
        return ids
    return list(zip(result.sides[node_indices].tolist(), ids, strict=True))
