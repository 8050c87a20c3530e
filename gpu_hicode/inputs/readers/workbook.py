"""Reader of spreadsheets, which converts a sheet to CSV."""

import csv
import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from gpu_hicode.core.limits import check_memory
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.frames import format_cell
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers.delimited import read_table
from gpu_hicode.inputs.sources import translate_parse_errors
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_option, format_values
from gpu_hicode.utils.imports import import_optional

_BYTES_PER_CELL = 48
_HEAD_ROWS = 200


def read_workbook(data: bytes, options: ReadOptions) -> EdgeTable:
    """Read the edge list or adjacency matrix in one sheet."""
    text, other_sheets = convert_sheet_to_csv(data, options.sheet, "edge")
    table = read_table(text, options, ",")
    # The separator belongs to the intermediate CSV, not to the user's file.
    read_metadata = {key: value for key, value in table.reading.items() if key != "separator"}
    ignored = [*read_metadata.get("ignored", ()), *(f"sheet {name}" for name in other_sheets)]
    return replace(table, reading=read_metadata | {"ignored": ignored})


def convert_sheet_to_csv(data: bytes, sheet: str | None, name_hint: str) -> tuple[bytes, list[str]]:
    """Convert `sheet` to CSV; by default the one named with `name_hint`, or the only table.

    Returns
    -------
    tuple
        The CSV text, and the names of the other sheets.
    """
    calamine = import_optional("python_calamine", "reading a spreadsheet", "python-calamine")
    with translate_parse_errors("a spreadsheet"):
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        load_sheet = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
        names = book.sheet_names
        if sheet is not None:
            selected = [name for name in names if name.casefold() == sheet.casefold()]
        else:
            hinted = [name for name in names if name_hint in name.casefold()]
            selected = _list_table_sheets(hinted, load_sheet, strict=True) or (
                _list_table_sheets(names, load_sheet, strict=False)
                or [name for name in names if load_sheet(name).width]
            )
            if not selected:
                raise InputError("its sheets are empty; check that it is the intended file")
        if len(selected) != 1:
            raise InputError(
                f"it has the sheets {format_values(names)}; choose one, such as "
                f"{format_option(sheet=(selected or names)[0])}"
            )
        worksheet = load_sheet(selected[0])
        check_memory(_BYTES_PER_CELL * worksheet.width * worksheet.height, "its cells")
        rows = worksheet.to_python()
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(format_cell, row) for row in rows)
    return text.getvalue().encode(), [name for name in names if name not in selected]


def _list_table_sheets(
    names: list[str], load_sheet: Callable[[str], Any], *, strict: bool
) -> list[str]:
    """Return the sheets that have two values in one of their first rows.

    Unless `strict`, a sheet that cannot be loaded is not a table. A single far-away cell makes
    a sheet too large to load.
    """
    tables = []
    for name in names:
        with suppress(*(() if strict else (Exception,))):
            worksheet = load_sheet(name)
            rows = worksheet.to_python(nrows=_HEAD_ROWS) if worksheet.width > 1 else []
            if any(len(row) - row.count("") > 1 for row in rows):
                tables.append(name)
    return tables
