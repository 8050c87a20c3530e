"""Loading of a directory of text files that are parts of one table, as Spark and Dask write it."""

import re
from pathlib import Path, PurePosixPath
from typing import Any

from gpu_hicode.core.limits import check_memory
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.inference.headers import has_endpoint_names
from gpu_hicode.inputs.inference.names import is_known_name
from gpu_hicode.inputs.inference.separators import infer_separator, split_cells
from gpu_hicode.inputs.readers.registry import (
    EDGE_LIST,
    PARQUET,
    detect_binary_format,
    detect_text_format,
)
from gpu_hicode.inputs.sources import (
    is_directory,
    load_file,
    prefix_errors,
    resolve_url,
    translate_io_errors,
)
from gpu_hicode.utils.formatting import format_value, format_values
from gpu_hicode.utils.paths import is_url

_REMEDY = "give one file, or a list of files to read each as a view"


def load_text_parts(path: Any, encoding: str | None) -> bytes | None:
    """Return the concatenated UTF-8 parts; None if `path` is not a directory of text files."""
    parts = _list_parts(path) if is_directory(path) else {}
    if not parts or any(name.lower().endswith((".parquet", ".pq")) for name in parts):
        return None
    texts: dict[str, bytes] = {}
    n_bytes = 0
    for name, part in parts.items():
        with prefix_errors(name):
            file = load_file(part)
            file_format = detect_binary_format(file)
            if file_format is PARQUET:
                return None
            text = b"" if file_format else file.to_utf8(encoding)
            if file_format or detect_text_format(text, file.suffix) is not EDGE_LIST:
                raise InputError(f"it is not a table, so it cannot be a part of one; {_REMEDY}")
            n_bytes += len(text)
            check_memory(2 * n_bytes, "the directory's content")
        if not texts:
            _check_part_names(list(parts))
        texts[name] = text
    texts = {name: text for name, text in texts.items() if not text.isspace()}
    _check_equal_headers(texts)
    return b"".join(texts.values())


def _list_parts(path: Any) -> dict[str, Any]:
    """Return each file by its relative name, except markers such as _SUCCESS and .crc files."""
    parts: dict[str, Any]
    with translate_io_errors(path):
        if is_url(path):
            filesystem, root = resolve_url(path)
            parts = {
                name.removeprefix(root).lstrip("/"): filesystem.unstrip_protocol(name)
                for name in filesystem.find(root)
            }
        else:
            directory = Path(path).expanduser()
            files = (file for file in directory.rglob("*") if file.is_file())
            parts = {file.relative_to(directory).as_posix(): file for file in files}
    return {
        name: parts[name]
        for name in sorted(parts)
        if not any(component[0] in "._" for component in PurePosixPath(name).parts)
    }


def _check_part_names(names: list[str]) -> None:
    """Raise unless the files are numbered parts in one directory."""
    stems = {
        "part" if re.match(r"part[-_.\d]", name) else re.sub(r"\d+", "", name) for name in names
    }
    if len(stems) > 1 or any("/" in name for name in names):
        raise InputError(
            f"the files {format_values(names, 4)} are not numbered parts of one table in one "
            f"directory; {_REMEDY}"
        )


def _check_equal_headers(texts: dict[str, bytes]) -> None:
    """Raise if a later part starts with a header that differs from the first part's."""
    first_lines = {name: text[: text.index(b"\n")].decode() for name, text in texts.items()}
    separator = infer_separator(list(first_lines.values()))
    header = next(iter(first_lines.values()), "")
    for name, line in first_lines.items():
        row_cells = split_cells(line, separator)
        if line != header and (has_endpoint_names(row_cells) or all(map(is_known_name, row_cells))):
            raise InputError(
                f"the header of {format_value(name)} is {format_value(line)}, but the first part "
                f"starts with {format_value(header)}; give every part the same header"
            )
