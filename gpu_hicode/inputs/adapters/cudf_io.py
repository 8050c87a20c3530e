"""Conversion of cuDF frames and cuGraph graphs, and reading of files with cuDF.

The edges stay on the GPU; only distinct ids are copied to the host. Irregular input falls back to
the CPU code, so that it gets the same validation and error messages.
"""

from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.frames import sample_frame, sample_row_indices
from gpu_hicode.inputs.ids import DictionaryEncoded, as_id_array
from gpu_hicode.inputs.inference.columns import infer_column_roles
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers.values import has_blank_id, parse_encoded_ids
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.imports import import_cudf

_DECIMAL_WEIGHT_PATTERN = r"^[0-9]+(\.[0-9]+)?([eE](\+|-)?[0-9]+)?$"

# The Python types of libcudf's exceptions, including size overflow and out of memory.
_CUDF_ERRORS = (RuntimeError, ValueError, TypeError, LookupError, OverflowError, MemoryError)


def to_table(value: Any, **option_values: Any) -> Any:
    """Convert a cuDF frame or cuGraph graph; return a pandas object to fall back to the CPU."""
    if hasattr(value, "is_multi_gpu"):
        return _convert_cugraph(value)
    if not hasattr(value, "to_pandas"):
        return None
    # Such an object may be a matrix, or have the endpoints in its index.
    if value.ndim != 2 or len(value) == value.shape[1] or value.index.nlevels > 1:
        return value.to_pandas()
    sample = sample_frame(value.take(sample_row_indices(len(value))).to_pandas())
    roles = infer_column_roles(sample, ReadOptions(**option_values))
    if "target_view" in roles:  # edges between views are checked on the CPU
        return value.to_pandas()
    table = _convert_typed_columns(
        {role: value[value.columns[column]] for role, column in roles.items()}
    )
    if table is None:
        return value.to_pandas()
    return replace(table, reading={"format": "frame", **sample.get_read_metadata(roles)})


def read_parquet(paths: list[str], columns: Mapping[str, str]) -> EdgeTable | None:
    """Read `columns` from local Parquet files; return None to fall back to the CPU."""
    try:
        frame = import_cudf().read_parquet(
            paths,
            columns=list(columns.values()),
            use_pandas_metadata=False,
            ignore_missing_columns=False,
        )
        return _convert_typed_columns({role: frame[name] for role, name in columns.items()})
    except _CUDF_ERRORS:
        return None


def read_csv(
    body: Any, *, separator: str, n_columns: int, columns: Mapping[str, int]
) -> EdgeTable | None:
    """Read `columns` from UTF-8 rows without header or comments; None to fall back to the CPU.

    cuDF's parser silently accepts ragged rows and stray quotes, and parses 007 as 7. It therefore
    receives only text without quotes, and reads every cell as a string.
    """
    text, last_column = bytes(body), n_columns - 1
    if b'"' in text:
        return None
    used_columns = sorted({*columns.values(), last_column})
    try:
        frame = import_cudf().read_csv(
            BytesIO(text),
            sep=separator,
            header=None,
            names=[str(column) for column in range(n_columns)],
            usecols=[str(column) for column in used_columns],
            dtype=dict.fromkeys(map(str, used_columns), "str"),
            na_filter=False,
            compression=None,
        )
        # If no row is short, the count of separators shows that none is long.
        if (
            frame[str(last_column)].has_nulls
            or text.count(separator.encode()) != len(frame) * last_column
        ):
            return None
        return _convert_string_columns(
            {role: frame[str(column)] for role, column in columns.items()}
        )
    except _CUDF_ERRORS:
        return None


def _convert_string_columns(cells: Mapping[str, Any]) -> EdgeTable | None:
    """Convert cuDF string columns; None if an id is blank or a weight is not a plain decimal."""
    if any(column.has_nulls or len(column) == 0 for column in cells.values()):
        return None
    columns = {}
    if "weight" in cells:
        if not cells["weight"].str.match(_DECIMAL_WEIGHT_PATTERN).all():
            return None
        columns["weight"] = cells["weight"].astype(np.float64).to_cupy()
    for roles in _group_id_roles(cells):
        columns |= zip(
            roles, parse_encoded_ids([_encode_column(cells[role]) for role in roles]), strict=True
        )
    return None if any(map(has_blank_id, columns.values())) else EdgeTable(**columns)


def _convert_typed_columns(series: Mapping[str, Any]) -> EdgeTable | None:
    """Convert cuDF columns; None if they have nulls, or ids other than integers and strings."""
    if any(column.has_nulls or len(column) == 0 for column in series.values()):
        return None
    columns = {}
    if "weight" in series:
        if series["weight"].dtype.kind not in "biuf":
            return None
        columns["weight"] = series["weight"].astype(np.float64).to_cupy()
    for roles in _group_id_roles(series):
        ids = {role: _cast_nullable_integers(_decode_categorical(series[role])) for role in roles}
        if all(column.dtype.kind in "iu" and column.dtype != np.uint64 for column in ids.values()):
            columns |= {role: column.to_cupy() for role, column in ids.items()}
            continue
        encoded: dict[str, Any] = {role: _encode_column(column) for role, column in ids.items()}
        if any(
            column.values.type not in (pa.string(), pa.large_string())
            for column in encoded.values()
        ):
            return None
        columns |= encoded
    return EdgeTable(**columns)


def _group_id_roles(columns: Mapping[str, Any]) -> list[tuple[str, ...]]:
    return [("source", "target"), ("view",)] if "view" in columns else [("source", "target")]


def _decode_categorical(column: Any) -> Any:
    categories = getattr(column.dtype, "categories", None)
    return column if categories is None else column.astype(categories.dtype)


def _cast_nullable_integers(column: Any) -> Any:
    """Cast a dtype such as `Int64` or `int64[pyarrow]`, which `to_cupy` rejects, to NumPy's."""
    is_nullable = column.dtype.kind in "iu" and not isinstance(column.dtype, np.dtype)
    return column.astype(column.dtype.numpy_dtype) if is_nullable else column


def _encode_column(column: Any) -> DictionaryEncoded:
    codes, values = column.factorize()
    return DictionaryEncoded(values.to_arrow(), codes.astype(np.int32))


def _convert_cugraph(graph: Any) -> EdgeTable:
    """Convert the edge list of `graph`, in which cuGraph has already merged duplicates."""
    if graph.is_multi_gpu() or not hasattr(graph, "edgelist"):
        raise InputError("this cuGraph graph is empty or spans several GPUs; give a frame of edges")
    frame = graph.decompress_to_edgelist()
    if "src" not in frame.columns:
        raise InputError("this cuGraph graph has ids of several columns; give each node one id")
    names = {"source": "src", "target": "dst", "weight": "weight"}
    columns = {role: frame[name] for role, name in names.items() if name in frame.columns}
    table = _convert_typed_columns(columns)
    if table is None:
        table = EdgeTable(**{role: column.to_pandas() for role, column in columns.items()})
    nodes = as_id_array(graph.nodes().to_pandas().to_numpy())
    return replace(table, nodes=nodes, reading={"format": "cugraph"})
