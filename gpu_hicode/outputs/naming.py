"""Names for the user's node attributes that collide with the columns of a result."""

from collections.abc import Container

_PREFIX = "input_"


def choose_unused_name(name: str, used_names: Container[str]) -> str:
    """Return `name`, prefixed with "input_" as often as needed to avoid `used_names`."""
    while name in used_names:
        name = _PREFIX + name
    return name
