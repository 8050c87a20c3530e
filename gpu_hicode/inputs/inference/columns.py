"""Inference of a table's column roles: source, target, weight and view."""

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.inference import cells, names
from gpu_hicode.inputs.inference.endpoints import find_target_view, infer_endpoints
from gpu_hicode.inputs.inference.roles import infer_named_column
from gpu_hicode.inputs.inference.sample import TableSample
from gpu_hicode.inputs.options import Column, ReadOptions, is_disabled
from gpu_hicode.utils.formatting import format_count, format_option, format_value, format_values

__all__ = ["TableSample", "infer_column_roles"]

_ROLES = ("source", "target", "weight", "view", "target_view")


def infer_column_roles(sample: TableSample, options: ReadOptions) -> dict[str, int]:
    """Return the column index of source and target, and of the other `_ROLES` where present."""
    requested = options.get_columns()
    roles = {
        role: sample.find_column(role, name)
        for role, name in requested.items()
        if not is_disabled(name)
    }
    if len(set(roles.values())) < len(roles):
        raise InputError(
            f"{format_option(**requested)} uses one column twice; {sample.format_columns()}"
        )
    if "view" not in requested:
        view_pair = set(names.find_view_columns(sample.labels) or ()) - set(roles.values())
        roles |= _infer_named_role("view", sample, roles) or (
            {"view": min(view_pair)} if len(view_pair) == 2 else {}
        )
    if "source" not in roles or "target" not in roles:
        roles |= _infer_missing_endpoints(sample, roles, requested)
    if "view" in roles and (target_view := find_target_view(sample, roles)) is not None:
        roles["target_view"] = target_view
    if "weight" not in requested:
        roles |= _infer_named_role("weight", sample, roles) or _infer_unnamed_weight(sample, roles)
    return {role: roles[role] for role in _ROLES if role in roles}


def _infer_named_role(role: str, sample: TableSample, roles: dict[str, int]) -> dict[str, int]:
    unassigned = sample.list_unassigned(roles)
    index = infer_named_column(
        role, [sample.labels[c] for c in unassigned], [sample.columns[c] for c in unassigned]
    )
    return {} if index is None else {role: unassigned[index]}


def _infer_missing_endpoints(
    sample: TableSample, roles: dict[str, int], requested: dict[str, Column]
) -> dict[str, int]:
    missing_roles = [role for role in ("source", "target") if role not in roles]
    endpoints = infer_endpoints(sample, roles)
    if len(endpoints) < len(missing_roles):
        raise InputError(
            f"an edge list needs two columns of ids, but {sample.format_columns()}; separate "
            "columns with commas, tabs or spaces, or give source and target (--source and "
            "--target) their columns"
        )
    is_positional = not sample.has_names and len(missing_roles) == 2
    if is_positional and endpoints[0] < roles.get("weight", -1) < endpoints[1]:
        raise InputError(
            f"{format_option(**requested)} names the second column, which is usually the target; "
            f"columns count from {sample.labels[0]}, so give the source and target too if that is "
            "meant"
        )
    return dict(zip(missing_roles, endpoints, strict=False))


def _infer_unnamed_weight(sample: TableSample, roles: dict[str, int]) -> dict[str, int]:
    """Select the only column of numbers if it has no name; raise if a column may be the weight."""
    candidates = sample.list_weight_candidates(roles)
    if not candidates:
        return {}
    labels = [sample.get_option_value(c) for c in candidates]
    values = sample.columns[candidates[0]]
    is_named = not str(sample.labels[candidates[0]]).isdecimal()
    weight_options = " or ".join(format_option(weight=label) for label in labels[:4])
    choices = [f"{weight_options} if larger values mean stronger edges"]
    if len(candidates) > 1:
        ambiguity = (
            f"{format_count(len(candidates), 'column')} could be the weight: "
            f"{format_values(labels)}"
        )
        if not is_named and len(roles) == 2:  # Another column may be an endpoint or a view.
            raise InputError(
                f"{ambiguity} ({sample.format_columns()}); give source, target and weight "
                "(--source, --target, --weight) their column numbers; weight may be 'none'"
            )
    elif is_named:
        ambiguity = f"column {format_value(labels[0])} may or may not be a weight"
    elif not sample.declares_weights and (
        other_meaning := cells.infer_non_weight_meaning(values, sample.columns[roles["source"]])
    ):
        ambiguity = f"column {labels[0]} may contain weights or {other_meaning}"
    else:
        return {"weight": candidates[0]}
    if len(candidates) == 1 and "view" not in roles and cells.may_be_views(values):
        choices.append(f"{format_option(view=labels[0])} if it names each edge's view")
    choices.append(f"else {format_option(weight='none')}")
    raise InputError(f"{ambiguity} ({sample.format_columns()}); give {', or '.join(choices)}")
