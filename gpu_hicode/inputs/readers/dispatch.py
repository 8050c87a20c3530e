"""Dispatch of a file to the reader of its format."""

from dataclasses import replace
from typing import Any

from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers.directories import load_text_parts
from gpu_hicode.inputs.readers.registry import (
    EDGE_LIST,
    PARQUET,
    FileFormat,
    detect_binary_format,
    detect_text_format,
    get_format,
    is_parquet_path,
)
from gpu_hicode.inputs.sources import load_file
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.paths import get_display_name


def read_file(path: Any, options: ReadOptions) -> EdgeTable:
    """Read a path, URL, open file or "-" in `options.format`, or else in the detected format."""
    requested = None if options.format is None else get_format(options.format)
    if requested is not None:
        options = replace(options, format=requested.name)
    file_format, content = _load_content(path, requested, options.encoding)
    table = file_format.reader(content, options)
    read_metadata = {"origin": get_display_name(path), **table.reading}
    if not file_format.is_table_layout:  # `read_table` records the layout that it detects.
        read_metadata["format"] = file_format.name
    return replace(table, reading=read_metadata)


def _load_content(
    path: Any, requested: FileFormat | None, encoding: str | None
) -> tuple[FileFormat, Any]:
    """Return the format and its reader's input: `path`, the raw bytes, or UTF-8 text."""
    if (text := load_text_parts(path, encoding)) is not None:
        return requested if requested and requested.is_table_layout else EDGE_LIST, text
    if is_parquet_path(path):
        return PARQUET, path
    file = load_file(path)
    file_format = requested
    if requested is None or requested.is_table_layout:
        file_format = detect_binary_format(file) or requested
    if file_format is not None and file_format.is_binary:
        return file_format, file.data
    # Only the text is returned, so a large file is not held in memory twice during parsing.
    text = file.to_utf8(encoding)
    return file_format or detect_text_format(text, file.suffix), text
