"""The rule that selects the weight and the view among named columns or edge attributes.

Tables, graph files and graph objects all use it, so a name means the same in every source.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from numbers import Integral
from typing import Any

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.inference import cells, names
from gpu_hicode.inputs.options import ReadOptions, is_disabled
from gpu_hicode.utils.formatting import format_option, format_value, format_values

_SAMPLE_VALUES = 1000


def select_edge_attributes(
    attributes: Mapping[Any, Iterable[Any]], options: ReadOptions
) -> dict[str, Any]:
    """Return the name of the "weight" and of the "view" attribute, omitting roles without one.

    Parameters
    ----------
    attributes
        Each edge attribute's values by its name: strings or Python scalars, with None
        or "" where an edge has none. Only the first values are read, so a generator suffices.
    options
        Its `weight` and `view` name an attribute or disable the role. A role that they
        leave open is inferred by `infer_named_column`.
    """
    labels, roles = list(attributes), {}
    requested = {role: getattr(options, role) for role in ("weight", "view")}
    for role, name in requested.items():
        if name is None or is_disabled(name):
            continue
        if (index := find_label(labels, name)) is None:
            raise InputError(
                f"the edges have no attribute {format_value(name)}; give {role} one of "
                f"{format_values([*labels, 'none'])}"
            )
        roles[role] = labels[index]
    for role in (role for role, name in requested.items() if name is None):
        unassigned = [label for label in labels if label not in roles.values()]
        columns = [attributes[label] for label in unassigned]
        if (index := infer_named_column(role, unassigned, columns)) is not None:
            roles[role] = unassigned[index]
    return {role: roles[role] for role in requested if role in roles}


def build_role_metadata(labels: Iterable[Any], roles: Mapping[str, Any]) -> dict[str, Any]:
    """Return "columns" and "ignored" of `Graph.reading`, given the label in each of `roles`."""
    return {
        "columns": {role: _to_json_label(label) for role, label in roles.items()},
        "ignored": [_to_json_label(label) for label in labels if label not in roles.values()],
    }


def infer_named_column(
    role: str, labels: Sequence[Any], columns: Sequence[Iterable[Any]]
) -> int | None:
    """Return the index of the column whose name denotes `role`, "weight" or "view", or None.

    Only a complete name counts, so "p_value" is not a weight. A name other than "weight" and its
    synonyms, such as "value", counts only for numbers.
    """
    if role == "view":
        matches = [c for c, label in enumerate(labels) if names.is_view_name(label)]
    else:
        ranks = {
            c: rank
            for c, label in enumerate(labels)
            if (rank := names.get_weight_rank(label)) is not None
            and (rank == 0 or _has_numbers(columns[c]))
        }
        matches = [c for c, rank in ranks.items() if rank == min(ranks.values())]
    matches = [c for c in matches if labels[c] == role][:1] or matches
    if len({labels[c] for c in matches}) > 1:
        choices = [*(labels[c] for c in matches[:4]), "none"]
        raise InputError(
            f"{format_values(labels[c] for c in matches)} could each be the {role}; give "
            + " or ".join(format_option(**{role: choice}) for choice in choices)
        )
    return matches[0] if matches else None


def find_label(labels: Sequence[Any], requested: Any) -> int | None:
    """Return the index of the label `requested`: an exact match, else ignoring case and spacing."""
    for normalize in (str, lambda label: " ".join(names.split_words(label)) or str(label)):
        for index, label in enumerate(labels):
            if normalize(label) == normalize(requested):
                return index
    return None


def _has_numbers(values: Iterable[Any]) -> bool:
    non_empty = (text for value in values if value is not None and (text := str(value)))
    sample = [text for text in islice(non_empty, _SAMPLE_VALUES) if not cells.is_missing(text)]
    return not sample or cells.are_mostly_numbers(sample)


def _to_json_label(label: Any) -> int | str:
    return int(label) if isinstance(label, Integral) else str(label)
