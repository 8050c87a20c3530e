"""The return value of `compare_results`."""

from dataclasses import dataclass
from html import escape

import pandas as pd

from gpu_hicode.comparison.events import EVENTS
from gpu_hicode.storage.atomic_directory import Location
from gpu_hicode.storage.comparisons import write_comparison
from gpu_hicode.utils.formatting import format_count

_MAX_PRINTED_ROWS = 20


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison:
    """The changes between two results. `compare_results` returns it.

    In every frame, ``layer`` is the layer's number in the later result.

    Attributes
    ----------
    layers : DataFrame
        A row per layer: ``layer``, ``layer_before``, ``event``, ``ari`` (the adjusted Rand index of
        the two on the shared nodes), ``stability_before`` and ``stability_after``. The event is
        "matched", "new", "dissolved" or, for an unstable layer without a match, "uncertain".
    communities : DataFrame
        For each matched layer, a row per pair of a community and its successor, changes first:
        ``layer``, ``community_before``, ``community_after``, ``jaccard`` (on the shared nodes),
        ``event``, ``size_before``, ``size_after``, ``shared_nodes`` (the members of both) and
        ``apparent_event`` (the event if confidence is ignored). An event is "stable", "grown",
        "shrunk", "split", "merged", "new" or "dissolved". A split or merge has a row per part.
    moved_nodes : DataFrame
        A row per node and layer in which the node left its community, other than by a split or
        merge: ``node``, ``side`` in a bipartite graph, ``layer``, ``community_before``,
        ``community_after`` and ``confidence`` (the lower of its two confidences).
    uncertain_nodes : DataFrame
        The moves with a confidence below `min_confidence`, with the same columns.
    n_shared_nodes, n_added_nodes, n_removed_nodes : int
        The number of nodes in both results, only in the later one and only in the earlier one.
    min_confidence : float
        The confidence that a change required.
    caveats : list of str
        A sentence for each reason why changes and differences between runs may be confused.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> result = gh.louvain([("a", "b"), ("c", "d")])
    >>> changes = gh.compare_results(result, result)
    >>> changes.communities["jaccard"].tolist(), len(changes.moved_nodes)
    ([1.0, 1.0], 0)
    """

    layers: pd.DataFrame
    communities: pd.DataFrame
    moved_nodes: pd.DataFrame
    uncertain_nodes: pd.DataFrame
    n_shared_nodes: int
    n_added_nodes: int
    n_removed_nodes: int
    min_confidence: float
    caveats: list[str]

    def summary(self) -> pd.DataFrame:
        """Count the changes in each matched layer.

        Returns
        -------
        DataFrame
            A row per layer: ``layer_before``, ``ari``, the number of splits, of merges and of
            communities with each other event, ``moved_nodes`` and ``uncertain_nodes``.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> gh.compare_results(result, result).summary()["stable"].tolist()
        [2]
        """
        matched = self.layers[self.layers["event"] == "matched"]
        table = matched.set_index("layer")[["layer_before", "ari"]]
        rows_by_column = {}
        for event in EVENTS:
            key = "community_after" if event in ("merged", "new") else "community_before"
            rows = self.communities[self.communities["event"] == event]
            rows_by_column[event] = rows.drop_duplicates(["layer", key])
        rows_by_column |= {"moved_nodes": self.moved_nodes, "uncertain_nodes": self.uncertain_nodes}
        for name, rows in rows_by_column.items():
            table[name] = rows["layer"].value_counts().reindex(table.index, fill_value=0)
        return table

    def format_headline(self) -> str:
        """Summarize the changes in one sentence.

        Returns
        -------
        str
            The first line of the printed comparison.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> gh.compare_results(result, result).format_headline()
        'No changes in the communities.'
        """
        totals, layer_events = self.summary().sum(), self.layers["event"].tolist()
        counts = [
            *(
                (layer_events.count(event), f"{event} layer", None)
                for event in ("new", "dissolved")
            ),
            (totals["split"], "split", None),
            (totals["merged"], "merge", None),
            *(
                (totals[event], f"{event} community", f"{event} communities")
                for event in ("new", "dissolved", "grown", "shrunk")
            ),
            (len(self.moved_nodes.filter(["node", "side"]).drop_duplicates()), "moved node", None),
        ]
        parts = [format_count(int(count), noun, plural) for count, noun, plural in counts if count]
        if not parts:
            return "No changes in the communities."
        return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]])) + "."

    def format_node_counts(self) -> str:
        """Describe how the nodes of the two results differ.

        Returns
        -------
        str
            One sentence.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> gh.compare_results(result, result).format_node_counts()
        '4 nodes in both results, 0 added and 0 removed.'
        """
        return (
            f"{format_count(self.n_shared_nodes, 'node')} in both results, "
            f"{self.n_added_nodes:,} added and {self.n_removed_nodes:,} removed."
        )

    def to_html(self) -> str:
        """Render the comparison as a self-contained HTML page.

        Returns
        -------
        str
            The page, to be written as UTF-8.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> "<h1>No changes in the communities</h1>" in gh.compare_results(result, result).to_html()
        True
        """
        from gpu_hicode.report.comparison import render_comparison  # slow to import

        return render_comparison(self)

    def save(
        self, directory: Location, *, overwrite: bool = False, report: bool = True
    ) -> list[str]:
        """Write the comparison atomically to a directory, from which `load_comparison` reads it.

        Parameters
        ----------
        directory : str or path-like
            The output directory. It may be an fsspec URL, or the directory of a saved result.
        overwrite : bool, default=False
            Whether to replace an earlier comparison.
        report : bool, default=True
            Whether to write comparison.html.

        Returns
        -------
        list of str
            The names of the files that were written.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> from tempfile import TemporaryDirectory
        >>> result = gh.louvain([("a", "b"), ("c", "d")])
        >>> with TemporaryDirectory() as directory:
        ...     "moved_nodes.csv" in gh.compare_results(result, result).save(directory)
        True
        """
        fields = vars(self) | {"headline": self.format_headline()}
        return write_comparison(directory, fields, self.to_html() if report else None, overwrite)

    def _select_printed_rows(self) -> pd.DataFrame:
        changed = self.communities[self.communities["event"] != "stable"]
        return changed.drop(columns="apparent_event").head(_MAX_PRINTED_ROWS).round(3)

    def __repr__(self) -> str:
        rows = self._select_printed_rows()
        tables = [rows.to_string(index=False)] if len(rows) else []
        return "\n".join(
            [self.format_headline(), self.format_node_counts(), *tables, *self.caveats]
        )

    def _repr_html_(self) -> str:
        rows = self._select_printed_rows()
        sentences = [self.format_headline(), self.format_node_counts(), *self.caveats]
        return f"<p>{escape(' '.join(sentences))}</p>{rows.to_html(index=False) * bool(len(rows))}"
