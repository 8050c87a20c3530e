"""Loading of saved results."""

import io
import json
import os
from hashlib import sha256
from typing import Any

import numpy as np

from gpu_hicode._version import __version__
from gpu_hicode.errors import HicodeError, InputError
from gpu_hicode.results.base import Result
from gpu_hicode.results.hierarchy import Hierarchy
from gpu_hicode.storage import ids, layout
from gpu_hicode.storage.atomic_directory import Location, OutputDirectory
from gpu_hicode.storage.tables import read_columns


def load(folder: Location) -> Result:
    """Load a result that ``result.save`` or the command line wrote.

    Parameters
    ----------
    folder : str or os.PathLike
        The path or fsspec URL of the result's directory, or of ``summary.json`` or the
        communities table in it.

    Returns
    -------
    LayersResult, MultiviewResult or LouvainResult
        The saved result. Every field is restored except ``graph``, which is None.

    Raises
    ------
    InputError
        If `folder` contains no result, a data file fails its checksum, or the format version
        is newer than this release supports.

    Examples
    --------
    >>> import tempfile
    >>> import gpu_hicode as gh
    >>> result = gh.louvain([("a", "b"), ("c", "d")])
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     result.save(directory, report=False)
    ...     loaded = gh.load(directory)
    >>> loaded.nodes.tolist(), loaded.labels.tolist()
    (['a', 'b', 'c', 'd'], [0, 0, 1, 1])
    """
    directory = _get_result_directory(folder)
    try:
        return _read_latest_result(directory)
    except HicodeError:
        raise
    except OSError as error:
        raise InputError(
            f"cannot read the result in {directory.name} ({error}); check its permissions"
        ) from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{layout.SUMMARY_FILE} in {directory.name} is corrupt ({error!r}); "
            "restore it, or run again"
        ) from error


def is_saved(path: Location) -> bool:
    """Return whether `path` is a saved result's directory, summary.json or table."""
    try:
        return _get_result_directory(path).has_file(layout.SUMMARY_FILE)
    except (OSError, HicodeError):
        return False


def read_summary(directory: OutputDirectory) -> dict[str, Any]:
    """Read summary.json, and check that this release supports its `format_version`."""
    if not directory.has_file(layout.SUMMARY_FILE):
        raise InputError(
            f"{directory.name} contains no {layout.SUMMARY_FILE}; "
            "pass the directory of a saved result"
        )
    with directory.open(layout.SUMMARY_FILE) as file:
        try:
            summary = json.load(file)
        except (ValueError, RecursionError):
            summary = None
    version = summary.get("format_version") if isinstance(summary, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(
            f"{layout.SUMMARY_FILE} in {directory.name} is corrupt or is not from gpu-hicode; "
            "pass the directory of a saved result"
        )
    if version > layout.FORMAT_VERSION:
        raise InputError(
            f"{directory.name} contains a result in format {version}, and gpu-hicode "
            f"{__version__} reads up to format {layout.FORMAT_VERSION}; upgrade gpu-hicode"
        )
    return summary


def _get_result_directory(path: Location) -> OutputDirectory:
    if isinstance(path, str | os.PathLike):
        parent, name = os.path.split(path)
        if name in (layout.SUMMARY_FILE, *layout.TABLE_FILES):
            return OutputDirectory(parent or ".")
    return OutputDirectory(path)


def _read_latest_result(directory: OutputDirectory) -> Result:
    """Read the result, and start again if a concurrent save replaces its files meanwhile."""
    failed_digests = None
    while True:
        summary = layout.restore_non_finite(read_summary(directory))
        result_type = layout.RESULT_TYPES[summary["kind"]]
        names = layout.list_saved_fields(result_type)
        entries = {name: entry for name, entry in summary["arrays"].items() if name in names}
        values = {name: summary[name] for name in names if name in summary}
        try:
            arrays = _read_arrays(directory, entries, summary["sha256"])
            hierarchies = _read_hierarchies(directory, summary)
        except (InputError, FileNotFoundError):
            if failed_digests == summary["sha256"]:
                raise
            failed_digests = summary["sha256"]
        else:
            result = result_type(**values | arrays)
            result._hierarchies.update(hierarchies)
            return result


def _read_hierarchies(directory: OutputDirectory, summary: dict[str, Any]) -> dict[int, Hierarchy]:
    """Return the saved hierarchies by layer number."""
    if not summary.get("hierarchy"):
        return {}
    file = layout.HIERARCHY_FILE
    data = read_verified_file(directory, file, summary["sha256"][file])
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return {
            layer: Hierarchy(archive[f"finest_labels_{layer}"], archive[f"ancestors_{layer}"], rows)
            for layer, rows in enumerate(summary["hierarchy"], 1)
        }


def _read_arrays(
    directory: OutputDirectory, entries: dict[str, Any], digests: dict[str, str]
) -> dict[str, Any]:
    arrays = {
        name: np.empty(0, entry["dtype"]) for name, entry in entries.items() if "file" not in entry
    }
    for file in (*layout.TABLE_FILES, layout.NODE_IDS_FILE, layout.ARRAYS_FILE):
        if file_entries := {
            name: entry for name, entry in entries.items() if entry.get("file") == file
        }:
            arrays |= _parse_arrays(
                file, read_verified_file(directory, file, digests[file]), file_entries
            )
    return {
        name: arrays[name].astype(entry["dtype"], copy=False).reshape(entry["shape"])
        for name, entry in entries.items()
    }


def _parse_arrays(file: str, data: bytes, entries: dict[str, Any]) -> dict[str, np.ndarray]:
    if file == layout.NODE_IDS_FILE:
        return {"nodes": ids.from_json(data, np.dtype(entries["nodes"]["dtype"]))}
    if file == layout.ARRAYS_FILE:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            return {name: archive[name] for name in entries}
    dtypes = {
        column: np.dtype(entry["dtype"])
        for entry in entries.values()
        for column in entry["columns"]
    }
    columns = read_columns(file, data, dtypes)
    return {
        name: np.stack([columns[column] for column in entry["columns"]])
        for name, entry in entries.items()
    }


def read_verified_file(directory: OutputDirectory, name: str, digest: str) -> bytes:
    if not directory.has_file(name):
        raise InputError(f"{directory.name} lacks {name}; copy the complete result directory")
    with directory.open(name) as file:
        data = file.read()
    # Git and some file transfers convert LF to CRLF.
    if sha256(data).hexdigest() != digest:
        data = data.replace(b"\r\n", b"\n")
        if sha256(data).hexdigest() != digest:
            raise InputError(
                f"{name} in {directory.name} was changed after it was saved; restore it, or "
                "copy it elsewhere and use it as a node table"
            )
    return data
