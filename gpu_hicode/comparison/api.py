"""The public `compare_results` and `load_comparison`."""

import os
from typing import Any

import numpy as np
import pandas as pd

from gpu_hicode.algorithms.community.agreement import count_pairs
from gpu_hicode.backends.arrays import Array, to_host
from gpu_hicode.backends.selection import select_backend
from gpu_hicode.comparison.events import EVENTS, find_layer_changes
from gpu_hicode.comparison.reliability import LayerSnapshot, build_snapshots
from gpu_hicode.comparison.result import Comparison
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.alignment import match_nodes
from gpu_hicode.results.base import Result
from gpu_hicode.storage.atomic_directory import Location
from gpu_hicode.storage.comparisons import COMMUNITY_DTYPES, LAYER_DTYPES, read_comparison
from gpu_hicode.storage.loading import load
from gpu_hicode.utils.validation import check_range

# Below this adjusted Rand index, two layers are different groupings.
_MIN_LAYER_ARI = 0.1
# Below this stability, runs on one graph disagree even about nodes of high confidence.
_MIN_STABILITY = 0.5


def compare_results(
    before: Any, after: Any, *, min_confidence: float = 0.9, device: str = "auto"
) -> Comparison:
    """Find what changed between two results, whose nodes may differ in part.

    Layers and communities are matched by the nodes that they share, whatever their numbers. Two
    runs on one graph also differ, in the labels that have low confidence. So a change is reported
    only if its nodes are confident in both results, and the layer's stability is at least 0.5.

    Parameters
    ----------
    before, after : Result or path-like
        Results of any kind, or the directories in which they were saved.
    min_confidence : float, default 0.9
        The confidence that a change requires. 0 reports every difference.
    device : {"auto", "cpu", "cuda"}, default "auto"
        Where to compute. "auto" uses an available GPU from 200,000 shared nodes.

    Returns
    -------
    Comparison
        The frames ``layers``, ``communities``, ``moved_nodes`` and ``uncertain_nodes``.

    Raises
    ------
    InputError
        If an argument is invalid, or the results share no node.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> old_edges = [("a", "b"), ("c", "d")]
    >>> changes = gh.compare_results(gh.louvain(old_edges), gh.louvain([*old_edges, ("e", "f")]))
    >>> changes.communities["event"].tolist()
    ['new', 'stable', 'stable']
    """
    min_confidence = check_range("min_confidence", min_confidence, 0, 1)
    before, after = _as_result("before", before), _as_result("after", after)
    old_indices = match_nodes(after, before)
    shared = np.flatnonzero(old_indices >= 0)
    backend = select_backend(device, shared)
    old_layers = build_snapshots(backend, before, old_indices[shared])
    new_layers = build_snapshots(backend, after, shared)
    layer_rows, communities, moves = [], [], []
    for old, new, ari in _match_layers(old_layers, new_layers):
        layer_rows.append(_summarize_layer(old, new, ari, min_confidence))
        if old and new:
            confidence = backend.xp.minimum(old.confidence, new.confidence)
            if _has_unstable_layer(old, new):
                confidence *= 0
            changes = find_layer_changes(
                (old.labels, new.labels), (old.sizes, new.sizes), confidence, min_confidence
            )
            communities.append(changes.communities.assign(layer=new.number))
            rows = backend.xp.flatnonzero(changes.is_moved)
            moves.append(_tabulate_moves(after, shared, rows, old, new, confidence))
    all_moves = pd.concat(moves, ignore_index=True)
    is_confident = all_moves["confidence"] >= min_confidence
    return Comparison(
        layers=pd.DataFrame(layer_rows, columns=list(LAYER_DTYPES)).astype(LAYER_DTYPES),
        communities=_format_communities(pd.concat(communities)),
        moved_nodes=all_moves[is_confident].reset_index(drop=True),
        uncertain_nodes=all_moves[~is_confident].reset_index(drop=True),
        n_shared_nodes=len(shared),
        n_added_nodes=len(after.nodes) - len(shared),
        n_removed_nodes=len(before.nodes) - len(shared),
        min_confidence=min_confidence,
        caveats=_list_caveats(layer_rows, old_layers + new_layers) if min_confidence else [],
    )


def load_comparison(directory: Location) -> Comparison:
    """Load a comparison that ``Comparison.save`` or the command line wrote.

    Parameters
    ----------
    directory : str or os.PathLike
        The path or fsspec URL of the comparison's directory.

    Returns
    -------
    Comparison
        The saved comparison.

    Raises
    ------
    InputError
        If `directory` contains no comparison, or one of its files was changed.

    Examples
    --------
    >>> import tempfile
    >>> import gpu_hicode as gh
    >>> result = gh.louvain([("a", "b"), ("c", "d")])
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     file_names = gh.compare_results(result, result).save(directory)
    ...     gh.load_comparison(directory).n_shared_nodes
    4
    """
    return read_comparison(directory, Comparison)


def _as_result(name: str, value: Any) -> Result:
    if isinstance(value, str | os.PathLike):
        return load(value)
    if not isinstance(value, Result):
        raise InputError(
            f"{name} must be a result or the directory of a saved one; got a {type(value).__name__}"
        )
    return value


def _match_layers(
    old_layers: list[LayerSnapshot], new_layers: list[LayerSnapshot]
) -> list[tuple[LayerSnapshot | None, LayerSnapshot | None, float]]:
    """Pair the layers for the highest total ARI. The best pair is kept even if its ARI is low."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    scores = np.array(
        [
            [count_pairs(old.labels, new.labels).adjusted_rand_index for old in old_layers]
            for new in new_layers
        ]
    )
    rows, columns = linear_sum_assignment(scores, maximize=True)
    is_kept = scores[rows, columns] >= min(_MIN_LAYER_ARI, scores[rows, columns].max())
    column_by_row = dict(zip(rows[is_kept], columns[is_kept], strict=True))
    pairs: list[tuple[LayerSnapshot | None, LayerSnapshot | None, float]] = [
        (old_layers[column_by_row[row]], new, scores[row, column_by_row[row]])
        if row in column_by_row
        else (None, new, np.nan)
        for row, new in enumerate(new_layers)
    ]
    unmatched = [old for column, old in enumerate(old_layers) if column not in columns[is_kept]]
    return pairs + [(old, None, np.nan) for old in unmatched]


def _has_unstable_layer(*layers: LayerSnapshot | None) -> bool:
    return any(layer.stability < _MIN_STABILITY for layer in layers if layer)


def _summarize_layer(
    old: LayerSnapshot | None, new: LayerSnapshot | None, ari: float, min_confidence: float
) -> dict[str, Any]:
    event = "matched" if old and new else "new" if new else "dissolved"
    if event != "matched" and min_confidence and _has_unstable_layer(old, new):
        event = "uncertain"
    return {
        "layer": new and new.number,
        "layer_before": old and old.number,
        "event": event,
        "ari": ari,
        "stability_before": old.stability if old else np.nan,
        "stability_after": new.stability if new else np.nan,
    }


def _tabulate_moves(
    after: Result,
    shared: np.ndarray,
    rows: Array,
    old: LayerSnapshot,
    new: LayerSnapshot,
    confidence: Array,
) -> pd.DataFrame:
    nodes = shared[to_host(rows)]
    sides = {} if after.sides is None else {"side": pd.Series(after.sides[nodes], dtype="str")}
    return pd.DataFrame(
        {
            "node": pd.Series(after.nodes[nodes], dtype=after.nodes.dtype),
            **sides,
            "layer": np.full(len(nodes), new.number),
            "community_before": to_host(old.labels[rows]).astype(np.int64),
            "community_after": to_host(new.labels[rows]).astype(np.int64),
            "confidence": to_host(confidence[rows]),
        }
    )


def _format_communities(rows: pd.DataFrame) -> pd.DataFrame:
    """Select the public columns, and sort by layer, then with the changes first."""
    names = {"before": "community_before", "after": "community_after", "shared": "shared_nodes"}
    rows = rows.rename(columns=names).fillna({"size_before": 0, "size_after": 0})
    rows["rank"] = rows["event"].map(EVENTS.index)
    # The parts of a merge are adjacent if they are sorted by the community that they join.
    rows["group"] = rows["community_before"].mask(
        rows["event"] == "merged", rows["community_after"]
    )
    rows = rows.sort_values(["layer", "rank", "group", "community_before", "community_after"])
    return rows[list(COMMUNITY_DTYPES)].astype(COMMUNITY_DTYPES).reset_index(drop=True)


def _list_caveats(layer_rows: list[dict[str, Any]], layers: list[LayerSnapshot]) -> list[str]:
    caveats = [
        f"Layer {row['layer']} has a stability below {_MIN_STABILITY}, so its differences cannot "
        "be told apart from those between two runs, and all count as uncertain."
        for row in layer_rows
        if row["event"] == "matched"
        and (row["stability_before"] < _MIN_STABILITY or row["stability_after"] < _MIN_STABILITY)
    ]
    if not all(layer.has_confidence for layer in layers):
        caveats.append(
            "A result of louvain stores no confidence, and here it could not be estimated, so some "
            "reported changes may be differences between runs. Results of find_layers store it."
        )
    return caveats
