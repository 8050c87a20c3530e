"""Classification of columns by their names."""

import re
from collections.abc import Callable, Sequence
from typing import Any


def _make_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Source and target words for edges within one node type, in order of priority.
_ENDPOINT_WORD_PAIRS = [
    tuple(map(_make_word_set, pair.split("/")))
    for pair in (
        "source src sources / target tgt trg dst dest destination targets",
        "from / to",
        "sender / receiver recipient",
        "origin orig / destination dest",
        "start / end",
        "head / tail",
        "u / v",
        "i / j",
        "row / col column",
        "0 / 1",
        "1 / 2",
        "a / b",
        "x / y",
        "left first / right second",
        "ego / alter",
        "follower / followee followed following",
        "caller / callee",
        "payer / payee",
        "citing / cited",
        "parent / child",
        "bait / prey",
        "pre / post",
        "subject / object",
        "winner / loser",
        "home / away",
        "exporter / importer",
        "predator consumer / prey resource",
        "quelle von / ziel nach",
        "origen / destino",
    )
]
# The words of the leading pairs denote a direction wherever a name starts with them.
_N_DIRECTION_PAIRS = 6
_PEER_WORDS = _make_word_set(
    "friend neighbor neighbour partner contact other peer coauthor colleague"
)
_NODE_TYPE_WORDS = _make_word_set(
    "user customer client buyer account card merchant shop store seller vendor item product movie "
    "film book song artist actor author paper article document word term tag gene drug disease "
    "patient doctor student course person company group event device plant pollinator"
)
_ID_WORDS = _make_word_set("id ids idx index key no nr num number name code node vertex")
# In order of priority. Larger values of each mean stronger edges.
_WEIGHT_WORD_TIERS = [
    _make_word_set("weight weights w wt wgt gewicht poids peso"),
    _make_word_set("combined"),
    _make_word_set(
        "value val strength score count counts freq frequency amount similarity intensity"
    ),
]
_VIEW_WORDS = _make_word_set("view layer views layers")
_TIME_WORDS = _make_word_set(
    "time timestamp ts t date datetime year month day week hour created updated epoch"
)
_NON_WEIGHT_WORDS = (
    _ID_WORDS
    | _TIME_WORDS
    | _VIEW_WORDS
    | _make_word_set("unnamed type kind label class category relation row")
)
_QUALIFIER_WORDS = _make_word_set("edge link tie total")


def split_words(name: Any) -> list[str]:
    """Split `name` into lowercase words: "FromNodeId" gives from, node, id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def find_endpoint_columns(names: list[str], *, exact: bool = False) -> tuple[int, int] | None:
    """Return two columns whose names differ only as "source"/"target" or "1"/"2" do, or None.

    The pair source/target takes precedence; among the other pairs, the leftmost is chosen. Without
    such a pair and unless `exact`, the names may differ in node type: "from_user" and "to_item".
    """
    column_words = [split_words(name) for name in names]
    pair = _find_name_pair(column_words, _may_be_node)
    return pair if pair or exact else _find_typed_name_pair(column_words)


def find_view_columns(names: Sequence[Any]) -> tuple[int, int] | None:
    """Return the columns of the source's and the target's view, as in "layer_from", "layer_to"."""
    column_words = [split_words(name) for name in names]
    return _find_name_pair(column_words, lambda words: is_view_name(" ".join(words)))


def _find_name_pair(
    column_words: list[list[str]], is_valid_stem: Callable[[Sequence[str]], bool]
) -> tuple[int, int] | None:
    """Return two columns whose names are one stem with a source word and with a target word."""
    candidates = []
    for pair_index, (source_words, target_words) in enumerate(_ENDPOINT_WORD_PAIRS):
        targets: dict[tuple[str, ...], int] = {}
        for column, name_words in enumerate(column_words):
            if target_words.intersection(name_words):
                targets.setdefault(
                    tuple(word for word in name_words if word not in target_words), column
                )
        for column, name_words in enumerate(column_words if targets else ()):
            stem = tuple(word for word in name_words if word not in source_words)
            if (
                len(stem) < len(name_words)
                and targets.get(stem, column) != column
                and is_valid_stem(stem)
            ):
                rank = 2 if pair_index else int(not _ID_WORDS.issuperset(stem))
                candidates.append((rank, column, targets[stem]))
    return min(candidates)[1:] if candidates else None


def _find_typed_name_pair(column_words: list[list[str]]) -> tuple[int, int] | None:
    """Return the only column that starts with a source word, and the only one for the target."""
    for word_pair in _ENDPOINT_WORD_PAIRS[:_N_DIRECTION_PAIRS]:
        sources, targets = (
            [c for c, name in enumerate(column_words) if words & {*name[:1]} and _may_be_node(name)]
            for words in word_pair
        )
        if len(sources) == len(targets) == 1:
            return sources[0], targets[0]
    return None


def _may_be_node(words: Sequence[str]) -> bool:
    return not (_TIME_WORDS | _VIEW_WORDS).union(*_WEIGHT_WORD_TIERS).intersection(words)


def get_weight_rank(name: Any) -> int | None:
    """Return the priority of `name` as a weight's name, 0 being the highest; None if it is none.

    A unit or type after the name is ignored, as in "Amount (USD)" and Neo4j's "weight:float".
    """
    name_words = set(split_words(re.sub(r"(?<=.)(\(.*\)|:\w+)$", "", str(name)))) - _QUALIFIER_WORDS
    if name_words == {"combined", "score"}:
        return 1
    ranks = (rank for rank, tier in enumerate(_WEIGHT_WORD_TIERS) if name_words <= tier)
    return next(ranks, None) if name_words else None


def normalize_matrix_label(label: Any) -> str:
    """Remove what R changes in a column name: "c-1" becomes "c.1", and "7" becomes "X7"."""
    return re.sub(r"^x(?![^\W\d_])|[\W_]", "", str(label).casefold()) or str(label).casefold()


def is_source_name(name: str) -> bool:
    """Return whether `name` contains "source" or an abbreviation of it."""
    return bool(_ENDPOINT_WORD_PAIRS[0][0].intersection(split_words(name)))


def is_view_name(name: str) -> bool:
    """Return whether `name` denotes a view column."""
    name_words = set(split_words(name)) - _ID_WORDS - _QUALIFIER_WORDS
    return bool(name_words) and name_words <= _VIEW_WORDS


def has_view_word(name: Any) -> bool:
    """Return whether `name` contains "view" or "layer"."""
    return bool(_VIEW_WORDS.intersection(split_words(name)))


def is_time_name(name: str) -> bool:
    """Return whether `name` denotes dates or times."""
    return bool(_TIME_WORDS.intersection(split_words(name)))


def is_row_id_name(name: str) -> bool:
    """Return whether `name` is empty, or denotes a row index or an edge id."""
    name_words = split_words(name)
    row_id_words = (_ID_WORDS | _QUALIFIER_WORDS | {"row"}) - {"node", "vertex", "name"}
    return name_words[:1] == ["unnamed"] or set(name_words) <= row_id_words


def is_node_id_name(name: str) -> bool:
    """Return whether `name` denotes the id column of a node table."""
    name_words = set(split_words(name))
    return bool(name_words) and name_words <= _ID_WORDS


def is_non_weight_name(name: Any) -> bool:
    """Return whether `name` is empty, or denotes an id, a time or a category."""
    return not split_words(name) or bool(_NON_WEIGHT_WORDS.intersection(split_words(name)))


def is_known_name(name: str) -> bool:
    """Return whether `name` has only known header words, ignoring single letters and digits."""
    vocabulary = _ID_WORDS.union(
        _PEER_WORDS,
        _NODE_TYPE_WORDS,
        _NON_WEIGHT_WORDS,
        _QUALIFIER_WORDS,
        *_WEIGHT_WORD_TIERS,
        *(a | b for a, b in _ENDPOINT_WORD_PAIRS),
    )
    name_words = [word for word in split_words(name) if len(word) > 1 and not word.isdigit()]
    return bool(name_words) and vocabulary.issuperset(name_words)


def has_bipartite_column_names(left: Any, right: Any, *, has_integer_ids: bool) -> bool:
    """Return whether two id columns name different node types, such as customer and merchant.

    Integer ids of unrelated tables often collide, so with `has_integer_ids` any unrelated names
    qualify. String ids rarely collide by chance, so both names must then be known node types.
    """
    if not isinstance(left, str) or not isinstance(right, str):
        return False
    all_words = set(split_words(left) + split_words(right))
    endpoint_words = frozenset().union(
        *(a | b for a, b in _ENDPOINT_WORD_PAIRS if all_words & a and all_words & b)
    )
    left_words, right_words = (
        {w.removesuffix("s") or w for w in set(split_words(n)) - _ID_WORDS - endpoint_words}
        for n in (left, right)
    )
    if left_words & right_words or all_words & _PEER_WORDS:
        return False
    if left_words & _NODE_TYPE_WORDS and right_words & _NODE_TYPE_WORDS:
        return True
    return has_integer_ids and all(
        max(map(len, name_words), default=0) > 2 for name_words in (left_words, right_words)
    )
