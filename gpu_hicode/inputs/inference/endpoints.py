"""Inference of a table's source and target columns.

A pair of matching names decides. Otherwise the first two columns are the endpoints, unless the
cells make another pair plausible, which raises an error.
"""

from itertools import combinations

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.inference import cells, names
from gpu_hicode.inputs.inference.sample import TableSample
from gpu_hicode.utils.formatting import format_option

# Pairs of columns are compared among this many leading columns.
_MAX_COMPARED_COLUMNS = 12


def infer_endpoints(sample: TableSample, roles: dict[str, int]) -> list[int]:
    """Return the columns for the endpoints that `roles` lacks, followed by any other candidates."""
    unassigned = sample.list_unassigned(roles)
    if sample.has_names:
        return _infer_named_endpoints(sample, roles, unassigned)
    if len(unassigned) > 2 and not {"source", "target"} & roles.keys():
        first, second, third = unassigned[:3]
        # A large integer id resembles a timestamp, so the next two columns must share ids.
        if (
            sample.is_time_column(first)
            and not sample.is_time_column(second)
            and cells.compute_jaccard(sample.columns[second], sample.columns[third]) > 0.1
        ):
            return unassigned[1:]
        _check_leading_pair(sample, roles, unassigned)
    return unassigned


def find_target_view(sample: TableSample, roles: dict[str, int]) -> int | None:
    """Return the column of the target's view in an extended edge list, or None.

    Such a list has a view column next to each endpoint, as in node, layer, node, layer, weight.
    """
    view, offset = roles["view"], roles["view"] - roles["source"]
    named_pair = names.find_view_columns(sample.labels) or ()
    if view in named_pair:
        return next((c for c in named_pair if c not in roles.values()), None)
    mirrored = roles["target"] + offset
    if abs(offset) != 1 or mirrored not in sample.list_unassigned(roles):
        return None
    columns = (sample.columns[c] for c in (roles["source"], roles["target"], view, mirrored))
    rows = zip(*columns, strict=True)
    view_pairs = [(a, b) for source, target, a, b in rows if source != target]
    is_mirror = 3 * sum(a == b for a, b in view_pairs) > 2 * len(view_pairs)
    views, target_views = set(sample.columns[view]), set(sample.columns[mirrored])
    # Among four columns, the last one may instead hold weights with the same few values.
    is_mirror |= (
        len(sample.labels) > 4
        and views == target_views
        and cells.has_low_cardinality(sample.columns[view])
    )
    return mirrored if is_mirror and (len(views) > 1) == (len(target_views) > 1) else None


def _infer_named_endpoints(
    sample: TableSample, roles: dict[str, int], unassigned: list[int]
) -> list[int]:
    candidates = [
        c
        for c in unassigned
        if not sample.is_time_column(c)
        and not names.has_view_word(sample.labels[c])
        and not (
            names.get_weight_rank(sample.labels[c]) is not None
            and cells.are_mostly_numbers(sample.columns[c])
        )
    ]
    if len(candidates) > 2 and names.is_row_id_name(str(sample.labels[candidates[0]])):
        first_column = sample.columns[candidates[0]]
        candidates = candidates[1:] if len(set(first_column)) == len(first_column) else candidates

    if "source" in roles or "target" in roles:
        named_pair = set(names.find_endpoint_columns([str(label) for label in sample.labels]) or ())
        return [
            c for c in unassigned if c in named_pair and named_pair & set(roles.values())
        ] or candidates
    labels = [str(sample.labels[c]) for c in unassigned]
    if pair := names.find_endpoint_columns(labels):
        endpoints = [unassigned[c] for c in pair]
        if set(endpoints) & set(candidates[:1]):
            return endpoints
        if names.find_endpoint_columns(labels, exact=True):
            if _should_prefer_named_pair(sample, endpoints, candidates[:2]):
                return endpoints
        elif all("id" in names.split_words(labels[c]) for c in pair):
            return endpoints
        elif set(endpoints) & set(candidates[:2]):  # Later ones, such as "source_db", are notes.
            source, target = map(sample.get_option_value, endpoints)
            raise _make_ambiguity_error(
                sample, format_option(source=source, target=target), candidates
            )
    _check_leading_pair(sample, roles, candidates)
    return candidates


def _should_prefer_named_pair(
    sample: TableSample, named_pair: list[int], leading_columns: list[int]
) -> bool:
    """Return whether `named_pair` are the endpoints; they could be coordinates or two dates."""
    if len(leading_columns) < 2 or names.is_source_name(str(sample.labels[named_pair[0]])):
        return True
    source_cells, target_cells = (sample.columns[c] for c in named_pair)
    if cells.are_timestamps(source_cells) or cells.has_non_integers(source_cells):
        return False
    return cells.compute_jaccard(source_cells, target_cells) >= cells.compute_jaccard(
        *(sample.columns[c] for c in leading_columns)
    )


def _check_leading_pair(sample: TableSample, roles: dict[str, int], candidates: list[int]) -> None:
    """Raise if two of `candidates` other than the first two may be the endpoints."""
    id_columns = candidates[:2] + [
        c
        for c in candidates[2:_MAX_COMPARED_COLUMNS]
        if not sample.is_time_column(c) and not cells.has_non_integers(sample.columns[c])
    ]
    if len(id_columns) < 3:
        return
    if alternative := _find_alternative_roles(sample, roles, id_columns):
        remedy = _format_roles(sample, roles, alternative)
    elif _has_mixed_id_types([sample.columns[c] for c in id_columns]):
        remedy = "source and target (--source and --target) their columns"
    else:
        return
    raise _make_ambiguity_error(sample, remedy, candidates)


def _make_ambiguity_error(sample: TableSample, remedy: str, candidates: list[int]) -> InputError:
    source, target = map(sample.get_option_value, candidates[:2])
    return InputError(
        f"the column roles are ambiguous ({sample.format_columns()}); give {remedy}, or "
        f"{format_option(source=source, target=target)} if the first two are the endpoints"
    )


def _format_roles(sample: TableSample, roles: dict[str, int], alternative: dict[str, int]) -> str:
    """Format the options that select `alternative` and leave no doubt about the weight."""
    options = {
        role: sample.get_option_value(c) for role, c in alternative.items() if role != "target_view"
    }
    weights = sample.list_weight_candidates(roles | alternative)
    if weights and "weight" not in roles and not sample.has_names:
        # A column before the endpoints is an index or a category.
        weights = [c for c in weights if c > alternative["target"]]
        options["weight"] = sample.labels[weights[0]] if len(weights) == 1 else "none"
    return format_option(**options)


def _has_mixed_id_types(columns: list[cells.Cells]) -> bool:
    """Return whether the first two columns are text and numbers, and a later one has integer ids.

    A third column after text and numbers does not count, since it is the usual weight column.
    """
    is_numeric = [cells.are_numbers(column) for column in columns]
    return is_numeric[0] != is_numeric[1] and any(is_numeric[2 + is_numeric[1] :])


def _find_alternative_roles(
    sample: TableSample, roles: dict[str, int], id_columns: list[int]
) -> dict[str, int] | None:
    """Return the roles of a layout that fits the cells better than the first two columns do."""
    first, second, third = id_columns[:3]
    layouts = [
        {"source": first, "target": third, "view": second},
        {"source": second, "target": third, "view": first},
    ]
    if len(id_columns) > 3 and "view" not in roles:
        for layout in (layouts[0], layouts[1] | {"target": id_columns[3]}):
            source_cells, view_cells = (sample.columns[layout[role]] for role in ("source", "view"))
            target_view = find_target_view(sample, roles | layout)
            if target_view is not None and len(set(view_cells)) <= len(set(source_cells)):
                return layout | {"target_view": target_view}
    overlapping_pair = _find_overlapping_pair(sample, id_columns)
    if overlapping_pair and (overlapping_pair["target"] != third or len(id_columns) > 4):
        return overlapping_pair
    leading_cells = [sample.columns[c] for c in id_columns[:3]]
    if cells.are_outer_columns_endpoints(*leading_cells):
        layout = layouts[0]
    elif cells.are_last_columns_endpoints(*leading_cells):
        layout = layouts[1]
    else:
        return overlapping_pair
    if "view" in roles or not cells.may_be_views(sample.columns[layout["view"]]):
        del layout["view"]
    return layout


def _find_overlapping_pair(sample: TableSample, id_columns: list[int]) -> dict[str, int] | None:
    """Return the two columns that share the most ids, if the first two columns share none."""
    ids = {c: set(sample.columns[c]) - {""} for c in id_columns}
    first, second = id_columns[:2]
    if len(id_columns) < 4 or ids[first] & ids[second]:
        return None
    # Two columns of categories, such as each endpoint's country, also share their values.
    min_cardinality = min(len(ids[first]), len(ids[second]))
    overlaps = {
        (a, b): len(ids[a] & ids[b])
        for a, b in combinations(id_columns, 2)
        if len(ids[a] | ids[b]) >= min_cardinality
        and len(ids[a] & ids[b]) > 1
        and cells.compute_jaccard(ids[a], ids[b]) > 0.1
    }
    if not overlaps:
        return None
    source, target = max(overlaps, key=overlaps.__getitem__)
    return {"source": source, "target": target}
