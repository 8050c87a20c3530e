"""Tables as CSV that is safe to open in a spreadsheet, and as Parquet."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

# A spreadsheet would run such text as a formula, unless an apostrophe comes first. Text that
# begins with apostrophes already gets one more, so that dropping one always restores it.
_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r\n])"
_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"

_ROWS_PER_CHUNK = 2**18


def serialize_table(name: str, table: pa.Table) -> Iterator[Any]:
    """Yield `table` in chunks, as Parquet or CSV according to the suffix of `name`."""
    if name.endswith(".parquet"):
        from pyarrow import parquet

        sink = pa.BufferOutputStream()
        parquet.write_table(table, sink)
        yield sink.getvalue()
        return
    yield (",".join(table.column_names) + "\n").encode()
    for batch in table.to_batches(_ROWS_PER_CHUNK):
        sink = pa.BufferOutputStream()
        escaped = pa.table(list(map(_escape_formulas, batch.columns)), table.column_names)
        csv.write_csv(escaped, sink, csv.WriteOptions(include_header=False))
        yield sink.getvalue()


def read_columns(name: str, data: bytes, dtypes: Mapping[str, np.dtype]) -> dict[str, np.ndarray]:
    """Read the columns in `dtypes` from `data` that `serialize_table` wrote."""
    if name.endswith(".parquet"):
        from pyarrow import parquet

        table = parquet.ParquetFile(pa.BufferReader(data)).read(list(dtypes))
        return {column: table[column].to_numpy() for column in dtypes}
    types = {
        column: pa.large_string() if dtype.kind in "OU" else pa.from_numpy_dtype(dtype)
        for column, dtype in dtypes.items()
    }
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(block_size=2**24),
        csv.ParseOptions(newlines_in_values=True),
        csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
    )
    return {column: _unescape_formulas(table[column]).to_numpy() for column in dtypes}


def _escape_formulas(column: Any) -> Any:
    if not pa.types.is_large_string(column.type):
        return column
    is_formula = pc.match_substring_regex(column, f"^{_FORMULA}")
    if not pc.any(is_formula).as_py():
        return column
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(column, _NEGATIVE_NUMBER))
    return pc.if_else(is_formula, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def _unescape_formulas(column: Any) -> Any:
    if not pa.types.is_large_string(column.type):
        return column
    escaped = pc.match_substring_regex(column, f"^'{_FORMULA}")
    return pc.if_else(escaped, pc.utf8_slice_codeunits(column, 1), column)
