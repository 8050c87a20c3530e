"""Terminal output. User text is never interpreted as markup or as control codes."""

from __future__ import annotations

import re
import shutil
import sys
import textwrap
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    import pandas as pd

# Control codes, line separators, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNLIMITED_WIDTH = 10_000
_PROBABILITY_COLUMNS = ("within", "between")


def _escape_unprintable(text: Any) -> str:
    """Return `text` on one line, with control characters escaped."""
    return _UNPRINTABLE.sub(lambda code: ascii(code[0])[1:-1], str(text))


def print_stderr(line: str) -> None:
    """Print a diagnostic `line` to standard error."""
    _print_line(line, sys.stderr)


def print_stdout(line: str = "") -> None:
    """Print a `line` of the result to standard output."""
    _print_line(line, sys.stdout)


def _print_line(line: str, stream: TextIO) -> None:
    """Print `line`, word-wrapped if `stream` is a terminal."""
    line = _escape_unprintable(line)
    if stream.isatty():
        width = shutil.get_terminal_size().columns
        line = textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
    print(line, file=stream, flush=True)


def print_json(value: dict[str, Any]) -> None:
    """Print `value` as JSON to standard output."""
    from gpu_hicode.storage.layout import serialize_summary

    print(serialize_summary(value), end="", flush=True)


def print_table(frame: pd.DataFrame) -> None:
    """Print `frame` between blank lines, without empty columns or an unnamed index."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    frame = frame.dropna(axis="columns", how="all")
    frame = frame.reset_index() if frame.index.name else frame
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name, column in frame.items():
        alignment: Any = "right" if column.dtype.kind in "iufb" else "left"
        header = _escape_unprintable(name).replace("_", "\n" if sys.stdout.isatty() else "_")
        table.add_column(Text(header), justify=alignment, overflow="fold")
    for row in zip(*(_format_cells(column) for _, column in frame.items()), strict=True):
        table.add_row(*map(Text, row))
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    console.print("", table, "", sep="")


def _format_cells(column: pd.Series) -> list[str]:
    if column.dtype.kind == "b":
        texts = column.map({True: "yes", False: "no"})
    elif column.dtype.kind in "iu":
        texts = column.astype(object).map("{:,}".format, na_action="ignore")
    elif column.name in _PROBABILITY_COLUMNS:
        texts = column.map("{:#.3g}".format)
    elif column.dtype.kind == "f":
        texts = column.map(("{:z,.0f}" if column.abs().max() >= 100 else "{:z.3f}").format)
    else:
        texts = column.map(_escape_unprintable)
    return [
        "" if is_missing else text for text, is_missing in zip(texts, column.isna(), strict=True)
    ]
