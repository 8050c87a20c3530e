"""Options that control how an input is read."""

from dataclasses import dataclass
from typing import Any

type Column = str | int | None
"""A column name or 1-based column number; None means that the column is inferred."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The user's read options. `as_graph` documents each field."""

    source: Column = None
    target: Column = None
    weight: Column = None
    view: Column = None
    format: str | None = None
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None
    sheet: str | None = None
    bipartite: bool | None = None
    nodes: Any = None
    device: str = "auto"

    def get_columns(self) -> dict[str, Column]:
        """Return the column options that are not None, by role."""
        columns = {role: getattr(self, role) for role in ("source", "target", "weight", "view")}
        return {role: column for role, column in columns.items() if column is not None}


def is_disabled(column: Column) -> bool:
    """Return whether `column` is False or "none", which disables that column."""
    return column is False or (isinstance(column, str) and column == "none")
