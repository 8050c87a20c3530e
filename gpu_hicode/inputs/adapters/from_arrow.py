"""Conversion of Arrow tables and polars frames, by the rules for pandas frames."""

from typing import Any

import pyarrow as pa

from gpu_hicode.inputs.frames import convert_frame
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.table import EdgeTable


def to_table(frame: Any, options: ReadOptions) -> EdgeTable | None:
    """Convert a table, record batch, frame or lazy frame with one row per edge."""
    if hasattr(frame, "collect"):
        frame = frame.collect()
    if hasattr(frame, "to_arrow"):
        frame = frame.to_arrow()
    if not isinstance(frame, pa.Table | pa.RecordBatch):
        return None
    # Splitting the blocks lets pandas share Arrow's memory.
    return convert_frame(frame.to_pandas(split_blocks=True), options)
