"""Conversion of the attribute dicts in NetworkX's edge lists, such as `a b {'weight': 2}`."""

import re
from dataclasses import replace
from typing import Any

from gpu_hicode.inputs.inference.roles import build_role_metadata, select_edge_attributes
from gpu_hicode.inputs.options import ReadOptions

_SAMPLE_BYTES = 2**16
_KEY = rb"'([^'\n]+)': "
# A value is a quoted string, or ends at a comma. NumPy wraps a scalar as in np.float64(2.0).
_VALUE = rb"""(?:np\.\w+\()?['"]?((?<=['"])[^'"\n]*|[^,})\n]+)"""


def has_attribute_dicts(text: bytes) -> bool:
    """Return whether the rows of `text` end with an attribute dict."""
    return text.endswith(b"}\n") and re.search(rb"\s\{('.*)?\}\n", text[-4096:]) is not None


def expand_attribute_dicts(
    text: bytes, options: ReadOptions
) -> tuple[bytes, ReadOptions, dict[str, Any]]:
    """Replace each dict with columns for the view and the weight, which is 1 by default.

    Returns
    -------
    tuple
        The new text, the options that select its columns, and the attributes' read metadata.
    """
    keys = _list_keys(text)
    samples = {key: _sample_values(text, key) for key in keys}
    is_third_column = str(options.weight) == "3"
    roles = select_edge_attributes(
        samples, replace(options, weight=None) if is_third_column else options
    )
    ordered_roles = [role for role in ("view", "weight") if role in roles]
    pattern, replacement = rb"([ \t])\{(?=['}])", b""
    for group, role in enumerate(ordered_roles, 2):
        item = rb"(?:[^\n]*?" + _build_item_pattern(roles[role]) + rb")?"
        # The keys come in any order, so only the last search may consume the text.
        pattern += item if role == ordered_roles[-1] else rb"(?=" + item + rb")"
        replacement += (rb'\1"\%d"' if role == "view" else rb"\1\%d") % group
    text = re.sub(pattern + rb"[^\n]*+\n", replacement + rb"\n", text)
    if "weight" in roles:
        text = text.replace(b" \n", b" 1\n").replace(b"\t\n", b"\t1\n")
    columns: dict[str, Any] = {"source": 1, "target": 2, "weight": False, "view": False}
    columns |= {role: number for number, role in enumerate(ordered_roles, 3)}
    return text, replace(options, header=False, **columns), build_role_metadata(keys, roles)


def _list_keys(text: bytes) -> list[str]:
    """Return the keys of all dicts. Counting the first rows' keys is faster than a full search."""
    keys = dict.fromkeys(re.findall(_KEY, text[:_SAMPLE_BYTES]))
    if sum(text.count(b"'%b': " % key) for key in keys) < text.count(b":"):
        keys = dict.fromkeys(re.findall(_KEY, text))
    return [key.decode() for key in keys]


def _build_item_pattern(key: str) -> bytes:
    return b"'" + re.escape(key.encode()) + b"': " + _VALUE


def _sample_values(text: bytes, key: str) -> list[str]:
    start = text.find(f"'{key}': ".encode())
    values = re.findall(_build_item_pattern(key), text[start : start + _SAMPLE_BYTES])
    return [value.decode(errors="replace") for value in values]
