"""The return value of `explain`, and its text and HTML representations."""

from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from gpu_hicode.explain.annotations import NodeAnnotations
from gpu_hicode.utils.formatting import format_count, format_percent, truncate_text

MIN_MATCH_SCORE = 0.3

_VERBS_BY_MIN_AMI = (
    (0.7, "closely matches"),
    (MIN_MATCH_SCORE, "matches"),
    (0.0, "partly matches"),
)
_MAX_MATCHES_PER_SENTENCE = 3
_MAX_PRINTED_PER_LAYER = 5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Explanation:
    """The attributes that each layer matches, and a description of each community.

    `result.explain` returns it. Layers are numbered from 1; a result with one partition has only
    layer 1. Nodes with a missing value, and single-node communities, are excluded.

    Attributes
    ----------
    layer_names : list of str
        The display name of each layer.
    matches : DataFrame
        A row per layer and attribute, best first: `ami` (adjusted mutual information: 0 by
        chance, 1 if identical), `match` (whether it is at least 0.1 and significant), `nodes`
        (the number compared) and `grouped_by` ("values" or "ranges").
    enriched : DataFrame
        A row per value that is significantly overrepresented in a community: its `count` and
        fraction (`share`) there, and its `overall` fraction.
    communities : DataFrame
        A row per community: `size`, mean `confidence`, and `central`, the three members with
        the highest total edge weight within it. In a bipartite graph, each is (side, id).
        `central_names` has their display names, if the table has a column of names.
    skipped : dict of str to str
        The reason for each column that was not compared.
    set_scores : DataFrame or None
        If sets were given, a row per layer: the `precision`, `recall` and `f1` of
        `gh.metrics.cover_jaccard`, and the numbers of `sets` and annotated `nodes` compared.
    enriched_sets : DataFrame or None
        If sets were given, a row per `set` that is overrepresented in a community at a false
        discovery rate of 5%: its `count` there, its `set_size`, its fraction of the annotated
        nodes there (`share`) and `overall`, the `p_value` and the corrected `q_value`.
    annotations : NodeAnnotations
        The attributes, sets and display names in node order, for the report's other levels.

    Examples
    --------
    >>> import gpu_hicode as gh
    >>> graph, (teams,) = gh.generate.block_model(60, [3], [0.9])
    >>> explanation = gh.louvain(graph).explain({"node": graph.nodes, "team": teams})
    >>> explanation.best
    {1: 'team'}
    >>> explanation.communities["size"].tolist()
    [20, 20, 20]
    """

    layer_names: list[str]
    matches: pd.DataFrame
    enriched: pd.DataFrame
    communities: pd.DataFrame
    skipped: dict[str, str]
    set_scores: pd.DataFrame | None
    enriched_sets: pd.DataFrame | None
    annotations: NodeAnnotations

    @property
    def best(self) -> dict[int, str | None]:
        """The attribute that each layer matches best.

        Returns
        -------
        dict of int to str or None
            The attribute by layer number, or None for a layer that matches none.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> graph, (teams,) = gh.generate.block_model(60, [3], [0.9])
        >>> explanation = gh.louvain(graph).explain({"node": graph.nodes, "team": teams})
        >>> explanation.best[1]
        'team'
        """
        best_rows = self.filter_matches().drop_duplicates("layer")
        attributes = dict(zip(best_rows["layer"], best_rows["attribute"], strict=True))
        return {layer: attributes.get(layer) for layer in range(1, len(self.layer_names) + 1)}

    def filter_matches(self, min_ami: float = 0.0) -> pd.DataFrame:
        """Select the rows of `matches` whose `match` is true.

        Parameters
        ----------
        min_ami : float, default=0.0
            The minimum adjusted mutual information of a selected row.

        Returns
        -------
        DataFrame
            The selected rows.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> graph, (teams,) = gh.generate.block_model(60, [3], [0.9])
        >>> explanation = gh.louvain(graph).explain({"node": graph.nodes, "team": teams})
        >>> explanation.filter_matches(min_ami=0.5)["attribute"].tolist()
        ['team']
        """
        return self.matches[self.matches["match"].astype(bool) & (self.matches["ami"] >= min_ami)]

    def format_sentences(self) -> list[str]:
        """Describe the attributes that each layer matches.

        Returns
        -------
        list of str
            A sentence per layer on the columns, if any were compared, then one on the sets.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> graph, (teams,) = gh.generate.block_model(60, [3], [0.9])
        >>> explanation = gh.louvain(graph).explain({"node": graph.nodes, "team": teams})
        >>> explanation.format_sentences()
        ['The partition closely matches "team" (AMI 1.00).']
        """
        subjects = {
            layer: name if name != "Communities" else "The partition"
            for layer, name in enumerate(self.layer_names, 1)
        }
        sentences = [self._format_sentence(*item) for item in subjects.items()]
        return ([] if self.matches.empty else sentences) + self._describe_sets(subjects)

    def _describe_sets(self, subjects: dict[int, str]) -> list[str]:
        if self.set_scores is None or self.enriched_sets is None:
            return []
        n_enriched = self.enriched_sets.groupby("layer")["community"].nunique()
        return [
            f"{subjects[row.layer]} has "
            f"{format_count(n_enriched.get(row.layer, 0), 'community', 'communities')} enriched "
            f"in one or more of {format_count(row.sets, 'set')} (F1 {row.f1:.2f})."
            for row in self.set_scores.itertuples()
        ]

    def _format_sentence(self, layer: int, subject: str) -> str:
        rows = self.filter_matches().loc[lambda rows: rows["layer"] == layer]
        n_grouped = self.communities["size"][self.communities["layer"] == layer].sum()
        parts = []
        for row in rows.head(_MAX_MATCHES_PER_SENTENCE).itertuples():
            verb = next(verb for min_ami, verb in _VERBS_BY_MIN_AMI if row.ami >= min_ami)
            is_sparse = 2 * row.nodes < n_grouped
            note = f", on the {format_count(row.nodes, 'node')} with a value" if is_sparse else ""
            parts.append(f'{verb} "{truncate_text(row.attribute)}" (AMI {row.ami:.2f}{note})')
        return f"{subject} {' and '.join(parts) or 'matches none of the columns'}."

    def list_largest_communities(self, max_per_layer: int) -> list[dict[str, Any]]:
        """List the largest communities of each layer with their enriched values.

        Parameters
        ----------
        max_per_layer : int
            The maximum number of communities per layer.

        Returns
        -------
        list of dict
            Rows of `communities`, each with its rows of `enriched` and of `enriched_sets` under
            those keys.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> graph, (teams,) = gh.generate.block_model(60, [3], [0.9])
        >>> explanation = gh.louvain(graph).explain({"node": graph.nodes, "team": teams})
        >>> [row["size"] for row in explanation.list_largest_communities(2)]
        [20, 20]
        """
        largest = self.communities.sort_values(["layer", "size"], ascending=[True, False])
        largest = largest.groupby("layer").head(max_per_layer)
        rows: dict[tuple[int, int], dict[str, Any]] = {
            (row["layer"], row["community"]): row | {"enriched": [], "enriched_sets": []}
            for row in largest.to_dict("records")
        }
        for key, table in ("enriched", self.enriched), ("enriched_sets", self.enriched_sets):
            if table is not None:
                for item in table.merge(largest[["layer", "community"]]).to_dict("records"):
                    rows[item.pop("layer"), item.pop("community")][key].append(item)
        return list(rows.values())

    def to_json(self) -> dict[str, Any]:
        """Convert the explanation to the JSON value that summary.json stores.

        Returns
        -------
        dict
            The keys are "sentences", "matches", "skipped" and, if sets were given, "set_scores".

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> graph, (teams,) = gh.generate.block_model(60, [3], [0.9])
        >>> explanation = gh.louvain(graph).explain({"node": graph.nodes, "team": teams})
        >>> explanation.to_json()["matches"][0]["attribute"]
        'team'
        """
        matches = self.matches.to_dict("records")
        fields = {"sentences": self.format_sentences(), "matches": matches, "skipped": self.skipped}
        if self.set_scores is not None:
            fields["set_scores"] = self.set_scores.to_dict("records")
        return fields

    def format_lines(self) -> list[str]:
        """Describe the matches and the skipped columns.

        Returns
        -------
        list of str
            A sentence per layer, then one per skipped column.

        Examples
        --------
        >>> import gpu_hicode as gh
        >>> gh.louvain([("a", "b"), ("c", "d")]).explain().format_lines()
        ['There are no node attributes to compare.']
        """
        skipped = [
            f'Skipped "{truncate_text(name)}": {reason}.' for name, reason in self.skipped.items()
        ]
        return (self.format_sentences() or ["There are no node attributes to compare."]) + skipped

    def _build_display_table(self) -> pd.DataFrame:
        rows = [
            (
                row["layer"],
                row["community"],
                row["size"],
                ", ".join(
                    f"{truncate_text(item['attribute'], 16)} {truncate_text(item['value'], 24)} "
                    f"({format_percent(item['share'])})"
                    for item in row["enriched"][:2]
                ),
                ", ".join(truncate_text(item["set"], 24) for item in row["enriched_sets"][:2]),
                ", ".join(truncate_text(name, 16) for name in list_central_names(row)),
            )
            for row in self.list_largest_communities(_MAX_PRINTED_PER_LAYER)
        ]
        table = pd.DataFrame(
            rows, columns=["layer", "community", "size", "enriched", "sets", "central"]
        )
        return table.loc[:, (table != "").any()]

    def __repr__(self) -> str:
        lines = self.format_lines()
        if len(self.communities):
            lines += [
                "",
                "The largest communities:",
                self._build_display_table().to_string(index=False),
            ]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(escape, self.format_lines()))
        # These CSS classes stop MathJax from parsing "$" in user text.
        table = self._build_display_table().to_html(index=False)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{lines}</p>{table}</div>'


def list_central_names(row: dict[str, Any]) -> list[Any]:
    """Return the central members in a row of `communities`: by display name, or else by id."""
    ids = row.get("central", [])
    if "central_names" not in row:
        return ids
    return [name or node_id for name, node_id in zip(row["central_names"], ids, strict=True)]
