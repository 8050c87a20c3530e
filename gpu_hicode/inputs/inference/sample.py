"""A sample of a table's cells, from which the roles of its columns are inferred."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.inference import cells, names
from gpu_hicode.inputs.inference.roles import build_role_metadata, find_label
from gpu_hicode.inputs.options import Column
from gpu_hicode.utils.formatting import format_value, format_values


@dataclass(frozen=True)
class TableSample:
    """A sample of a table's rows, for inferring column roles.

    Attributes
    ----------
    labels
        Each column's name or, without a header, its number.
    columns
        Each column's cells as strings, from evenly spaced rows in their original order.
    declares_weights
        Whether the format states that the rows have weights.
    """

    labels: Sequence[Any]
    columns: Sequence[Sequence[str]]
    declares_weights: bool = False

    @property
    def has_names(self) -> bool:
        """Whether the columns have names."""
        return any(isinstance(label, str) for label in self.labels)

    def format_columns(self) -> str:
        """Format the column names, or without names the first row, for an error message."""
        if self.has_names:
            return f"the columns are {format_values(self.labels)}"
        return f"the first row is {format_values(column[0] for column in self.columns if column)}"

    def find_column(self, role: str, requested: Column) -> int:
        """Return the index of column `requested`: a case-insensitive label or a 1-based number."""
        if (index := find_label(self.labels, requested)) is not None:
            return index
        is_number = isinstance(requested, Integral | str) and str(requested).isdecimal()
        if is_number and self.has_names and 1 <= int(str(requested)) <= len(self.labels):
            return int(str(requested)) - 1
        raise InputError(
            f"there is no column {format_value(requested)} for the {role}; choose from "
            f"{format_values(self.labels)}"
        )

    def get_option_value(self, column: int) -> Any:
        """Return the option value that selects `column`: its label, or its number if not unique."""
        label = self.labels[column]
        return label if label != "" and list(self.labels).count(label) == 1 else column + 1

    def list_unassigned(self, roles: dict[str, int]) -> list[int]:
        """Return the non-blank columns that have no role in `roles`."""
        unused = [c for c in range(len(self.labels)) if c not in roles.values()]
        if not any(map(any, self.columns)):
            return unused
        return [c for c in unused if any(self.columns[c]) or names.is_known_name(self.labels[c])]

    def list_weight_candidates(self, roles: dict[str, int]) -> list[int]:
        """Return the unassigned columns of numbers that are not known to be ids or times."""
        return [
            c
            for c in self.list_unassigned(roles)
            if cells.are_mostly_numbers(self.columns[c])
            and not cells.are_timestamps(self.columns[c])
            and not names.is_non_weight_name(self.labels[c])
        ]

    def is_time_column(self, column: int) -> bool:
        """Return whether `column` holds dates or times."""
        label = self.labels[column]
        if isinstance(label, str):
            return names.is_time_name(label) or cells.are_dates(self.columns[column])
        return cells.are_timestamps(self.columns[column])

    def get_read_metadata(self, roles: dict[str, int]) -> dict[str, Any]:
        """Return the entries of `Graph.reading` that list the used and the ignored columns."""
        # A label may occur twice, so the ignored ones are selected by index.
        ignored = [label for c, label in enumerate(self.labels) if c not in roles.values()]
        used = build_role_metadata((), {role: self.labels[c] for role, c in roles.items()})
        return used | {"ignored": build_role_metadata(ignored, {})["ignored"]}
