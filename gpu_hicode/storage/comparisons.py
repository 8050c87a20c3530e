"""The files of a saved comparison. No name is also that of a result's file."""

import json
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpu_hicode.errors import HicodeError, InputError
from gpu_hicode.storage import ids
from gpu_hicode.storage.atomic_directory import Location, OutputDirectory
from gpu_hicode.storage.layout import serialize_summary
from gpu_hicode.storage.loading import read_verified_file
from gpu_hicode.storage.tables import read_columns, serialize_table

FORMAT_VERSION = 1
SUMMARY_FILE = "comparison.json"
REPORT_FILE = "comparison.html"

LAYER_DTYPES = {
    "layer": "Int64",
    "layer_before": "Int64",
    "event": "str",
    **dict.fromkeys(("ari", "stability_before", "stability_after"), "float64"),
}
COMMUNITY_DTYPES = {
    "layer": "int64",
    "community_before": "Int64",
    "community_after": "Int64",
    "jaccard": "float64",
    "event": "str",
    **dict.fromkeys(("size_before", "size_after", "shared_nodes"), "int64"),
    "apparent_event": "str",
}
_FILE_BY_FRAME = {
    "layers": "layer_changes.csv",
    "communities": "community_changes.csv",
    "moved_nodes": "moved_nodes.csv",
    "uncertain_nodes": "uncertain_nodes.csv",
}
FILE_NAMES = (*_FILE_BY_FRAME.values(), REPORT_FILE, SUMMARY_FILE)


def write_comparison(
    location: Location, fields: Mapping[str, Any], page: str | None, overwrite: bool
) -> list[str]:
    """Write a comparison's `fields` and HTML `page` atomically, and return the file names."""
    directory = OutputDirectory(location, overwrite=overwrite)
    directory.check_writable(FILE_NAMES)
    files, tables = {}, {}
    for name, file in _FILE_BY_FRAME.items():
        table, tables[name] = _convert_frame(fields[name])
        files[file] = b"".join(serialize_table(file, table))
    if page is not None:
        files[REPORT_FILE] = page.encode()
    summary = {
        "format_version": FORMAT_VERSION,
        **{name: value for name, value in fields.items() if name not in tables},
        "tables": tables,
        "sha256": {file: sha256(data).hexdigest() for file, data in files.items()},
    }
    files[SUMMARY_FILE] = serialize_summary(summary).encode()
    directory.write(
        {file: [data] for file, data in files.items()},
        lambda: [REPORT_FILE] if page is None and directory.has_file(REPORT_FILE) else [],
    )
    return list(files)


def _convert_frame(frame: pd.DataFrame) -> tuple[pa.Table, dict[str, Any]]:
    """Return `frame` as a table, and the entry of comparison.json that restores its types."""
    entry: dict[str, Any] = {"dtypes": {name: str(dtype) for name, dtype in frame.dtypes.items()}}
    columns = {}
    for name, column in frame.items():
        if name != "node":
            arrow_type = pa.large_string() if column.dtype == "str" else None
            columns[name] = pa.array(column, arrow_type)
        elif (lossless_ids := ids.to_lossless_column(column.to_numpy())) is not None:
            columns[name] = lossless_ids
        else:
            columns[name] = ids.to_text_column(column.to_numpy())
            entry["node_ids"] = ids.to_json(column.to_numpy()).decode()
    return pa.table(columns), entry


def read_comparison[T](location: Location, build_comparison: Callable[..., T]) -> T:
    """Pass the fields that `write_comparison` wrote to `build_comparison`."""
    directory = OutputDirectory(location)
    if not directory.has_file(SUMMARY_FILE):
        raise InputError(
            f"{directory.name} contains no {SUMMARY_FILE}; pass the directory of a saved comparison"
        )
    try:
        with directory.open(SUMMARY_FILE) as file:
            fields = json.load(file)
        if (version := fields.pop("format_version")) > FORMAT_VERSION:
            raise InputError(
                f"{directory.name} contains a comparison in format {version}, and this release "
                f"reads up to format {FORMAT_VERSION}; upgrade gpu-hicode"
            )
        tables, digests, _ = (fields.pop(key) for key in ("tables", "sha256", "headline"))
        for name, file_name in _FILE_BY_FRAME.items():
            data = read_verified_file(directory, file_name, digests[file_name])
            fields[name] = _parse_frame(file_name, data, tables[name])
        return build_comparison(**fields)
    except HicodeError:
        raise
    except (AttributeError, LookupError, OSError, TypeError, ValueError) as error:
        raise InputError(
            f"cannot read the comparison in {directory.name} ({error!r}); compare again"
        ) from error


def _parse_frame(file_name: str, data: bytes, entry: Mapping[str, Any]) -> pd.DataFrame:
    # Every column is read as text, because `read_columns` has no missing values.
    texts = read_columns(file_name, data, dict.fromkeys(entry["dtypes"], np.dtype(object)))
    columns = {}
    for name, dtype in entry["dtypes"].items():
        values = texts[name]
        if name == "node" and "node_ids" in entry:
            values = ids.from_json(entry["node_ids"].encode(), np.dtype(dtype))
        elif dtype in ("Int64", "float64"):
            values = np.where(values == "", "nan", values).astype(np.float64)
        columns[name] = pd.Series(values, dtype=values.dtype).astype(dtype)
    return pd.DataFrame(columns)
