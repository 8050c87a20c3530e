"""The implementation of `Result.save`."""

import io
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from hashlib import file_digest, sha256
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_hicode.errors import InputError
from gpu_hicode.outputs.cover import serialize_gmt
from gpu_hicode.outputs.graphs import serialize_graph
from gpu_hicode.results.base import Result
from gpu_hicode.results.hierarchy import Hierarchy
from gpu_hicode.storage import ids, layout
from gpu_hicode.storage.atomic_directory import ByteChunks, Location, OutputDirectory
from gpu_hicode.storage.loading import read_summary
from gpu_hicode.storage.tables import serialize_table
from gpu_hicode.utils.validation import check_choice


def save(
    result: Result,
    folder: Location,
    *,
    overwrite: bool = False,
    parquet: bool = False,
    export: str | Collection[str] = (),
    report: bool = True,
    explanation: Any = None,
    inputs: Collection[str] = (),
) -> dict[str, Any]:
    """Write `result` atomically to `folder`, and return the contents of summary.json.

    `Result.save` documents the options. `inputs` lists paths that must never be replaced, in
    addition to those that the graph was read from.
    """
    names = list_file_names(parquet=parquet, export=export, report=report)
    directory = OutputDirectory(
        folder, overwrite=overwrite, inputs=[*inputs, *_list_input_paths(result.reading)]
    )
    directory.check_writable(names)
    explanation = build_default_explanation(result) if explanation is None else explanation
    arrays, files = _serialize_arrays(result, layout.TABLE_FILES[bool(parquet)])
    hierarchies = _list_hierarchies(result)
    if hierarchies:
        files[layout.HIERARCHY_FILE] = _serialize_hierarchies(hierarchies)
    if report:
        files[layout.REPORT_FILE] = _serialize_report(result, explanation)
    for kind, name in layout.EXPORT_FILES.items():
        if name in names and name.endswith(".gmt"):
            files[name] = serialize_gmt(result, levels=kind == "gmt-levels")
        elif name in names:
            files[name] = serialize_graph(kind, result)

    digests: dict[str, str] = {}
    summary = layout.build_summary(result, explanation)
    summary["hierarchy"] = [hierarchy.rows for hierarchy in hierarchies] or None
    summary |= {"arrays": arrays, "sha256": digests}
    files = {name: _hash_chunks(chunks, name, digests) for name, chunks in files.items()}
    # A generator, so that the summary is serialized after `digests` is complete.
    files[layout.SUMMARY_FILE] = (
        layout.serialize_summary(completed).encode() for completed in [summary]
    )
    directory.write(files, lambda: _list_stale_files(directory, exclude=files))
    return summary


def list_file_names(*, parquet: bool, export: str | Collection[str], report: bool) -> list[str]:
    """Return the names of the files that `save` may write with these options."""
    kinds = [export] if isinstance(export, str) else export
    graphs = [
        layout.EXPORT_FILES[check_choice("export", kind, layout.EXPORT_FILES)] for kind in kinds
    ]
    visible_files = [
        layout.TABLE_FILES[bool(parquet)],
        *[layout.REPORT_FILE] * bool(report),
        *graphs,
    ]
    data_files = [layout.NODE_IDS_FILE, layout.ARRAYS_FILE, layout.HIERARCHY_FILE]
    return [layout.SUMMARY_FILE, *visible_files, *data_files]


def build_default_explanation(result: Result) -> Any:
    """Return `result.explain()`, or None if the graph has no node attributes."""
    attributes = None if result.graph is None else result.graph.attributes
    return None if attributes is None or attributes.empty else result.explain()


def _list_input_paths(read_metadata: Mapping[str, Any]) -> list[str]:
    all_metadata = [read_metadata, *read_metadata.get("parts", ())]
    return [str(metadata["origin"]) for metadata in all_metadata if "origin" in metadata]


def _serialize_arrays(
    result: Result, table_file: str
) -> tuple[dict[str, Any], dict[str, ByteChunks]]:
    """Return the "arrays" entry of summary.json, and the files that store those arrays."""
    columns_by_field = {
        "nodes": ["node"],
        "sides": ["side"],
        "labels": list(result.get_partitions()),
        "confidence": list(result.get_confidences()),
    }
    columns: dict[str, Any] = result.get_columns()
    lossless_ids = ids.to_lossless_column(result.nodes)
    columns["node"] = ids.to_text_column(result.nodes) if lossless_ids is None else lossless_ids
    if result.sides is not None:
        columns["side"] = pa.array(result.sides, pa.large_string())
    files: dict[str, ByteChunks] = {table_file: serialize_table(table_file, pa.table(columns))}

    arrays: dict[str, Any] = {}
    extra_arrays: dict[str, Any] = {}
    for name in layout.list_saved_fields(type(result)):
        if isinstance(array := getattr(result, name), np.ndarray):
            location: dict[str, Any] = {}
            if name == "nodes" and lossless_ids is None:
                location, files[layout.NODE_IDS_FILE] = (
                    {"file": layout.NODE_IDS_FILE},
                    [ids.to_json(array)],
                )
            elif name in columns_by_field:
                location = {"file": table_file, "columns": columns_by_field[name]}
            elif array.size:
                location, extra_arrays[name] = {"file": layout.ARRAYS_FILE}, array
            arrays[name] = {"dtype": array.dtype.str, "shape": array.shape, **location}
    if extra_arrays:
        files[layout.ARRAYS_FILE] = _serialize_archive(extra_arrays)
    return arrays, files


def _list_hierarchies(result: Result) -> list[Hierarchy]:
    """Return the hierarchy of every layer, or none if one is missing and there is no graph."""
    layers = range(1, len(result.get_partitions()) + 1)
    if result.graph is None and len(result._hierarchies) < len(layers):
        return []
    return [result._resolve_hierarchy(layer) for layer in layers]


def _serialize_hierarchies(hierarchies: list[Hierarchy]) -> ByteChunks:
    arrays: dict[str, Any] = {}
    for layer, (finest_labels, ancestors, _) in enumerate(hierarchies, 1):
        arrays |= {f"finest_labels_{layer}": finest_labels, f"ancestors_{layer}": ancestors}
    return _serialize_archive(arrays)


def _serialize_archive(arrays: dict[str, Any]) -> ByteChunks:
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    return [archive.getbuffer()]


def _serialize_report(result: Result, explanation: Any) -> Iterator[bytes]:
    from gpu_hicode.report import render

    yield render(result, explanation).encode(errors="backslashreplace")


def _hash_chunks(chunks: ByteChunks, name: str, digests: dict[str, str]) -> Iterator[Any]:
    digest = sha256()
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    digests[name] = digest.hexdigest()


def _list_stale_files(directory: OutputDirectory, exclude: Collection[str]) -> list[str]:
    """Return the unmodified files of the previous result, except those in `exclude`."""
    result_files = {
        *layout.TABLE_FILES,
        layout.REPORT_FILE,
        layout.NODE_IDS_FILE,
        layout.ARRAYS_FILE,
        layout.HIERARCHY_FILE,
        *layout.EXPORT_FILES.values(),
    }
    unchanged = []
    with suppress(InputError, OSError, KeyError):
        digests = read_summary(directory)["sha256"]
        for name in filter(
            directory.has_file, result_files.intersection(digests).difference(exclude)
        ):
            with directory.open(name) as file:
                if file_digest(file, "sha256").hexdigest() == digests[name]:
                    unchanged.append(name)
    return unchanged
