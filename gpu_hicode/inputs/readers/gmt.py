"""GMT files: a line per set, with its name, a description and its members between tabs."""

import re
from typing import Any

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.sources import load_file
from gpu_hicode.utils.formatting import format_value
from gpu_hicode.utils.paths import get_display_name, is_file

_GMT_SUFFIX = re.compile(r"\.gmt(\.(gz|bz2|xz|zst|zip))?$", re.IGNORECASE)


def is_gmt_path(value: Any) -> bool:
    """Return whether `value` is a file whose name ends in .gmt, before any compression suffix."""
    return is_file(value) and _GMT_SUFFIX.search(get_display_name(value)) is not None


def read_gmt(path: Any, encoding: str | None) -> dict[str, list[str]]:
    """Return the members of each set by its name."""
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(load_file(path).to_utf8(encoding).decode().split("\n"), 1):
        if not line.strip():
            continue
        name, *fields = (field.strip() for field in line.split("\t"))
        if not fields:
            raise InputError(
                f"line {number} has no tab; a GMT line has a name, a description and the "
                "members, separated by tabs"
            )
        if name in sets:
            raise InputError(f"line {number} repeats the set {format_value(name)}; rename it")
        sets[name] = [member for member in fields[1:] if member]
    if not any(sets.values()):
        raise InputError("no set has members; they follow the name and the description on a line")
    return sets
