"""Reader of Parquet and Arrow files and Parquet directories. It loads only the used columns."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from gpu_hicode.core.limits import check_memory, check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.frames import SAMPLE_ROWS, sample_arrow_table
from gpu_hicode.inputs.inference.columns import infer_column_roles
from gpu_hicode.inputs.inference.roles import build_role_metadata
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers.gpu import get_cudf_reader
from gpu_hicode.inputs.sources import resolve_url, translate_io_errors, translate_parse_errors
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_count
from gpu_hicode.utils.paths import is_url

_BYTES_PER_ROW = 24


def open_dataset(source: Any) -> Any:
    """Lazily open a Parquet path or URL, or the bytes of a Parquet or Arrow file."""
    from pyarrow import dataset

    if isinstance(source, bytes):
        file_format = (
            dataset.IpcFileFormat() if source[:5] == b"ARROW" else dataset.ParquetFileFormat()
        )
        with translate_parse_errors("Parquet"):
            fragment = file_format.make_fragment(pa.py_buffer(source))
            return dataset.FileSystemDataset([fragment], fragment.physical_schema, file_format)
    filesystem, path = resolve_url(source) if is_url(source) else (None, Path(source).expanduser())
    with translate_io_errors(source):
        if not (filesystem.exists(path) if filesystem else Path(path).exists()):
            raise FileNotFoundError
    with translate_parse_errors(
        "Parquet", "give one file, a list of files, or a directory of Parquet files"
    ):
        parquet_dataset = dataset.dataset(
            path, filesystem=filesystem, format="parquet", partitioning="hive"
        )
    if not parquet_dataset.files:
        raise InputError("the directory is empty; give a file, or a directory of a table's parts")
    return parquet_dataset


def read_parquet(source: Any, options: ReadOptions) -> EdgeTable:
    """Read a Parquet or Arrow table with one row per edge."""
    parquet_dataset = open_dataset(source)
    with translate_parse_errors("Parquet"):
        n_rows = parquet_dataset.count_rows()
        check_size(n_edges=n_rows)
        scalar_columns = [
            field.name for field in parquet_dataset.schema if not pa.types.is_nested(field.type)
        ]
        sample = sample_arrow_table(
            parquet_dataset.head(SAMPLE_ROWS, columns=scalar_columns, batch_size=SAMPLE_ROWS)
        )
    roles = infer_column_roles(sample, options)
    columns = {role: scalar_columns[column] for role, column in roles.items()}
    table = None
    is_local = not isinstance(source, bytes) and not is_url(source)
    if (
        is_local
        and "target_view" not in roles
        and (cudf_reader_module := get_cudf_reader(options.device, n_rows * _BYTES_PER_ROW // 2))
        is not None
    ):
        table = cudf_reader_module.read_parquet(parquet_dataset.files, columns)
    if table is None:
        check_memory(n_rows * _BYTES_PER_ROW, format_count(n_rows, "row"))
        with translate_parse_errors("Parquet"):
            arrow_table = parquet_dataset.to_table(columns=list(columns.values()))
            arrow_table.validate(full=True)
        table = EdgeTable(**dict(zip(columns, arrow_table.columns, strict=True)))
    return replace(table, reading=build_role_metadata(parquet_dataset.schema.names, columns))
