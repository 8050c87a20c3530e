"""Detection of cells in a text table's id columns that are not ids: null markers and footers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_hicode.backends.arrays import get_array_module, to_host
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import arrow
from gpu_hicode.inputs.ids import DictionaryEncoded, as_id_array
from gpu_hicode.inputs.inference.cells import NULL_MARKERS
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers.values import match_pattern
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_values

_MAX_FOOTER_ROWS = 3
# Words in at most this fraction of the rows, among integer ids, are not taken for ids.
_MAX_STRAY_FRACTION = 0.01


def check_no_stray_ids(table: EdgeTable, options: ReadOptions) -> None:
    """Raise if an id is a null marker or part of a footer, unless `options.nodes` lists it."""
    if not isinstance(table.source, DictionaryEncoded):
        return
    for find_ids, meaning in (
        (_find_null_markers, "a missing value"),
        (_find_footer_ids, "a footer or a note, since the other rows have another type of id"),
    ):
        stray_ids = find_ids(table.source, table.target)
        if stray_ids and options.nodes is not None:
            from gpu_hicode.inputs.nodes_option import parse_nodes_option

            listed_ids, _ = parse_nodes_option(options.nodes, as_id_array(stray_ids))
            stray_ids = sorted(set(stray_ids) - set(map(str, listed_ids.tolist())))
        if stray_ids:
            raise InputError(
                f"the id {format_values(stray_ids, 3)} may be {meaning}; fill or remove those "
                "rows, or, if it is a node, list it in a node table given as nodes (--nodes)"
            )


def _find_null_markers(source: DictionaryEncoded, target: DictionaryEncoded) -> list[str]:
    markers = arrow.from_strings(NULL_MARKERS)
    dictionaries: list[pa.Array] = [source.values] + (
        [] if target.values is source.values else [target.values]
    )
    return sorted(
        {
            marker
            for ids in dictionaries
            for marker in ids.filter(pc.is_in(ids, markers)).to_pylist()
        }
    )


def _find_footer_ids(source: DictionaryEncoded, target: DictionaryEncoded) -> list[str]:
    """Return the words among integer ids, or the word of a last row such as "Total,9"."""
    columns = (source, target)
    integer_masks = [arrow.to_numpy(pc.ascii_is_decimal(column.values)) for column in columns]
    n_rows = len(source.codes)
    if n_rows < 3 or not any(mask.any() for mask in integer_masks):
        return []
    xp = get_array_module(source.codes)
    source_mask, target_mask = (
        xp.asarray(mask)[column.codes] for mask, column in zip(integer_masks, columns, strict=True)
    )
    if not source_mask.any() and not target_mask[:-1].any():
        is_new_source = not (source.codes[:-1] == source.codes[-1]).any() and (
            target.values is not source.values or not (target.codes == source.codes[-1]).any()
        )
        return [source.values[int(source.codes[-1])].as_py()] if is_new_source else []
    is_text_row = ~(source_mask & target_mask)
    n_text_rows = int(is_text_row.sum())
    is_footer = n_text_rows <= min(_MAX_FOOTER_ROWS, (n_rows - 1) // 2) and bool(
        is_text_row[n_rows - n_text_rows :].all()
    )
    if not is_footer and n_text_rows > _MAX_STRAY_FRACTION * n_rows:
        return []
    ids = [
        c.values.take(arrow.from_numpy(np.unique(to_host(c.codes[is_text_row])))) for c in columns
    ]
    words = (
        part.filter(arrow.from_numpy(match_pattern(part, r"\pL\pL|\d[-/:]\d"))) for part in ids
    )
    return sorted({word for part in words for word in part.to_pylist()})
