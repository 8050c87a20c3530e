"""Formatting of values, counts and options for messages and labels."""

import re
import shlex
from collections.abc import Iterable
from typing import Any


def format_option(**values: Any) -> str:
    """Format options in Python syntax and, in parentheses, as command-line flags."""
    arguments = ", ".join(f"{name}={value!r}" for name, value in values.items())
    flags = " ".join(_format_flag(name, value) for name, value in values.items())
    return f"{arguments} ({flags})"


def _format_flag(name: str, value: Any) -> str:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name} {shlex.quote(format_single_line(value))}"


def format_value(value: Any) -> str:
    """Return the repr of `value`, truncated to 60 characters."""
    text = repr(value.item() if hasattr(value, "item") else value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def format_values(values: Iterable[Any], max_count: int = 16) -> str:
    """Format the first `max_count` of `values`, separated by commas."""
    values = list(values)
    return ", ".join(map(format_value, values[:max_count])) + (
        ", ..." if len(values) > max_count else ""
    )


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Format a count with its noun, as in "2,000 rows". `plural` defaults to `singular` + "s"."""
    noun = singular if count == 1 else plural or f"{singular}s"
    return f"{count:,} {noun}"


def format_single_line(text: Any) -> str:
    """Collapse whitespace and control characters to spaces, and keep at most 300 characters."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(text)).strip()[:300]


def truncate_text(value: Any, max_length: int = 40) -> str:
    """Return `value` as one line of at most `max_length` characters, encodable as UTF-8."""
    text = format_single_line(value).encode(errors="replace").decode()
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage that is never rounded to 0% or 100%."""
    return "<1%" if 0 < fraction < 0.01 else ">99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"
