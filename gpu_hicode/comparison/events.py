"""The events of one layer, from the contingency table of the nodes that both results contain.

A cell of that table is a *link* if it continues a community: it is the largest of both its row and
its column, or it is a sizeable part of one community and the majority of the other. Several links
from one community are a split, several into one are a merge, and the nodes of other cells have
moved. A change is reported only if the nodes that it concerns are confident in both results.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpu_hicode.backends.arrays import Array, bincount, get_array_module, to_host
from gpu_hicode.core.partitions import intersect_partitions

EVENTS = ("split", "merged", "new", "dissolved", "grown", "shrunk", "stable")

# A part of a split or merge has at least this size, relative to the largest part.
_MIN_PART_RATIO = 0.1
# A community has grown or shrunk if its size changes by this fraction, and by this many nodes.
_MIN_SIZE_CHANGE = 0.1
_MIN_CHANGED_NODES = 3
# A community continues another only if at least this fraction of its nodes is in both results.
_MIN_SHARED_FRACTION = 0.2


class LayerChanges(NamedTuple):
    """The rows of `Comparison.communities`, and a mask of the shared nodes that moved."""

    communities: pd.DataFrame
    is_moved: Array


def find_layer_changes(
    labels: tuple[Array, Array],
    sizes: tuple[np.ndarray, np.ndarray],
    confidence: Array,
    min_confidence: float,
) -> LayerChanges:
    """Compare the `labels` of the shared nodes before and after. `sizes` count all nodes."""
    xp, node_cells = get_array_module(confidence), intersect_partitions(*labels)
    counts = bincount(node_cells)
    cells = pd.DataFrame({"shared": to_host(counts).astype(np.int64)})
    # Fixed point makes the sums independent of their order, and so of the device.
    cells["confidence"] = to_host(bincount(node_cells, xp.rint(confidence * 1e6)) / counts) / 1e6
    cells["n_confident"] = to_host(bincount(node_cells, (confidence >= min_confidence) * 1.0))
    for side, side_labels, side_sizes in zip(("before", "after"), labels, sizes, strict=True):
        cell_labels = xp.empty(len(counts), dtype=np.int32)
        cell_labels[node_cells] = side_labels
        cells[side] = to_host(cell_labels)
        cells[f"size_{side}"] = side_sizes[cells[side]]
        cells[f"shared_{side}"] = cells.groupby(side)["shared"].transform("sum")
    cells["jaccard"] = cells["shared"] / (
        cells["shared_before"] + cells["shared_after"] - cells["shared"]
    )
    cells = _mark_links(cells)
    is_singleton = (cells["size_before"] == 1) & (cells["size_after"] == 1)
    is_moved = xp.asarray((~cells["is_link"] & ~is_singleton).to_numpy())[node_cells]
    rows = [
        _classify_links(cells, min_confidence),
        _list_unlinked(cells, "after", sizes[1]),
        _list_unlinked(cells, "before", sizes[0]),
    ]
    return LayerChanges(pd.concat(rows, ignore_index=True), is_moved)


def _mark_links(cells: pd.DataFrame) -> pd.DataFrame:
    """Add the columns `is_match` (the largest cell of its row and column) and `is_link`."""
    cells = cells.assign(is_match=True, is_link=False)
    ranked = cells.sort_values(["shared", "jaccard"], ascending=False, kind="stable")
    for side, other in (("before", "after"), ("after", "before")):
        cells["is_match"] &= ~ranked.duplicated(side).sort_index()
        is_sizeable = cells["shared"] >= _MIN_PART_RATIO * cells.groupby(side)["shared"].transform(
            "max"
        )
        is_majority = 2 * cells["shared"] > cells[f"shared_{other}"]
        is_persistent = cells[f"shared_{other}"] >= _MIN_SHARED_FRACTION * cells[f"size_{other}"]
        cells["is_link"] |= is_sizeable & is_majority & is_persistent & (cells["shared"] > 1)
    cells["is_link"] |= cells["is_match"]
    cells["is_link"] &= (cells["size_before"] > 1) & (cells["size_after"] > 1)
    return cells


def _classify_links(cells: pd.DataFrame, min_confidence: float) -> pd.DataFrame:
    """Return the links with their event, and the event that ignores confidence."""
    links = cells[cells["is_link"]]
    apparent_change = links["size_after"] - links["size_before"]
    # Added and removed nodes are certain. Of the nodes that moved, the confident ones count.
    moves = cells[~cells["is_link"]]
    arrivals, departures = (
        links[side].map(moves.groupby(side)["n_confident"].sum()).fillna(0)
        for side in ("after", "before")
    )
    change = (
        apparent_change - links["shared_after"] + links["shared_before"] + arrivals - departures
    )
    return links.assign(
        event=_select_events(links, links["confidence"] >= min_confidence, change),
        apparent_event=_select_events(links, links["is_link"], apparent_change),
    )


def _select_events(links: pd.DataFrame, is_counted: pd.Series, change: pd.Series) -> np.ndarray:
    is_split, is_merged = (
        is_counted & (is_counted.groupby(links[side]).transform("sum") > 1)
        for side in ("before", "after")
    )
    threshold = np.maximum(_MIN_SIZE_CHANGE * links["size_before"], _MIN_CHANGED_NODES)
    is_grown, is_shrunk = (links["is_match"] & (sign * change >= threshold) for sign in (1, -1))
    return np.select(
        [is_split, is_merged, is_grown, is_shrunk], ["split", "merged", "grown", "shrunk"], "stable"
    )


def _list_unlinked(cells: pd.DataFrame, side: str, sizes: np.ndarray) -> pd.DataFrame:
    """Return the communities on `side` without a link: new ones after, dissolved ones before.

    If such a community consists of uncertain nodes, it is instead paired with its largest overlap.
    """
    event = "new" if side == "after" else "dissolved"
    is_unlinked = sizes > 1
    is_unlinked[cells.loc[cells["is_link"], side]] = False
    cells = cells[is_unlinked[cells[side]]]
    n_uncertain = (cells["shared"] - cells["n_confident"]).groupby(cells[side]).transform("sum")
    is_uncertain = 2 * n_uncertain >= cells[f"size_{side}"]
    uncertain = cells[is_uncertain].sort_values("shared", ascending=False, kind="stable")
    uncertain = uncertain.drop_duplicates(side).assign(event="stable", apparent_event=event)
    is_unlinked[uncertain[side]] = False
    ids = np.flatnonzero(is_unlinked)
    columns = {side: ids, f"size_{side}": sizes[ids], "shared": 0, "jaccard": 0.0}
    certain = pd.DataFrame(columns).assign(event=event, apparent_event=event)
    return pd.concat([certain, uncertain], ignore_index=True)
