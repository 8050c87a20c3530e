"""Readers of matrix files: Matrix Market, .npz, .npy and MATLAB."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np

from gpu_hicode.core.limits import check_memory, check_size
from gpu_hicode.errors import InputError
from gpu_hicode.inputs.matrices import (
    convert_coo_entries,
    convert_dense_array,
    convert_sparse_matrix,
)
from gpu_hicode.inputs.options import ReadOptions, is_disabled
from gpu_hicode.inputs.readers.matlab import parse_variables
from gpu_hicode.inputs.readers.records import select_named_item
from gpu_hicode.inputs.sources import translate_parse_errors
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.formatting import format_option, format_value

_COMMENTS = re.compile(rb"(?:[ \t]*(?:%[^\n]*)?\n)*+")
_SPARSE_NPZ_KEYS = r"format|shape|data|indices|indptr|row|col|coords|offsets|_is_array"
_FACEBOOK100_ATTRIBUTES = ("status", "gender", "major", "minor", "dorm", "year", "high_school")


def read_matrix_market(text: bytes, options: ReadOptions) -> EdgeTable:
    """Read a Matrix Market file. Node ids are 1-based, as in the file."""
    from scipy.io import mmread

    comments = _COMMENTS.match(text)
    assert comments is not None
    banner, remainder = comments[0].strip().partition(b"\n")[0].lower(), text[comments.end() :]
    is_dense = b" array" in banner
    size, body = _parse_size_line(comments[0], remainder, is_dense)
    check_size(max(size[:2]), size[0] * size[1] if is_dense else size[2])
    check_memory(8 * size[0] * size[1] if is_dense else 0, "the matrix")
    if (b"complex" in banner or b"skew" in banner) and not is_disabled(options.weight):
        raise InputError(
            "its entries are complex or signed; to read it without weights, give "
            + format_option(weight="none")
        )
    n_columns = len(body.partition(b"\n")[0].split())
    # Network Repository's banners are often wrong, so the field is inferred from the entries.
    field = (
        "complex" if b"complex" in banner else "real" if is_dense or n_columns > 2 else "pattern"
    )
    symmetry = "general"
    if is_dense and (declared := re.search(rb"(skew-)?symmetric|hermitian", banner)):
        symmetry = declared[0].decode()
    header = f"%%MatrixMarket matrix {'array' if is_dense else 'coordinate'} {field} {symmetry}\n"
    header += " ".join(map(str, size)) + "\n"
    if is_dense and (0 in size or (symmetry != "general" and size[0] != size[1])):
        raise InputError(
            f"the size {size[0]} x {size[1]} contradicts its banner; fix the size line"
        )
    n_used_columns = 2 * (not is_dense) + {"pattern": 0, "real": 1, "complex": 2}[field]
    with translate_parse_errors("Matrix Market", "fix its entries"):
        _check_entries(body, n_used_columns if is_dense else n_columns)
        matrix = mmread(io.BytesIO(header.encode() + body), spmatrix=False)
    if is_dense:
        table = convert_dense_array(matrix, replace(options, format="adjacency"))
    else:
        weight = None if field == "pattern" else matrix.data
        table = convert_coo_entries(matrix.shape, matrix.coords, weight, options.bipartite)
    assert table.nodes is not None
    ignored = [f"column {index + 1}" for index in range(n_used_columns, n_columns)]
    return _record_ignored(replace(table, nodes=table.nodes + 1), ignored)


def _parse_size_line(comments: bytes, remainder: bytes, is_dense: bool) -> tuple[list[int], bytes]:
    """Return the row, column and entry counts, and the entries. The line may be a comment."""
    first_line, _, body = remainder.partition(b"\n")
    for line, entries in ((first_line, body), (comments.strip().rpartition(b"%")[2], remainder)):
        if re.fullmatch(rb"\s*" + rb"\s+".join([rb"\d{1,30}"] * (3 - is_dense)) + rb"\s*", line):
            size = [int(count) for count in line.split()]
            check_size(max(size[:2]))
            entries = re.sub(rb"\n(?![1-9])[ \t]*(%[^\n]*)?(?=\n)", b"", b"\n" + entries)[1:]
            if is_dense or entries.count(b"\n") == size[2]:
                return size, entries
    raise InputError(
        "it has no size line that agrees with its entries, so it may be truncated; fix that line "
        f"or, if every row is an edge, give {format_option(format='edges')}"
    )


def _check_entries(body: bytes, n_columns: int) -> None:
    """Raise on what SciPy silently skips: the rest of "1,5", and a line's surplus numbers."""
    if invalid := body.translate(None, b"0123456789.+-eE \t\n"):
        raise ValueError(f"an entry contains {format_value(invalid[:20].decode(errors='replace'))}")
    is_space = np.frombuffer(body, np.uint8) <= ord(" ")
    if np.count_nonzero(is_space[1:] > is_space[:-1]) != n_columns * body.count(b"\n"):
        raise ValueError(f"not every line has {n_columns} numbers")


def read_numpy(data: bytes, options: ReadOptions) -> EdgeTable:
    """Read a file written by `scipy.sparse.save_npz`, `numpy.save` or `numpy.savez`."""
    with translate_parse_errors(
        "a NumPy or SciPy file", "save a matrix of numbers, as pickles are not loaded"
    ):
        contents = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(contents, np.ndarray):
            return _validate_and_convert(contents, options)
        if "format" not in contents:
            name = select_named_item(list(contents), options, "matrix")
            table = _validate_and_convert(contents[name], options)
            return _record_ignored(table, [other for other in contents if other != name])
        from scipy.sparse import load_npz

        check_size(int(max(contents["shape"])))
        table = _validate_and_convert(load_npz(io.BytesIO(data)), options)
        return _record_ignored(
            table, [name for name in contents if not re.fullmatch(_SPARSE_NPZ_KEYS, name)]
        )


def read_matlab(data: bytes, options: ReadOptions) -> EdgeTable:
    """Read the square matrix of a .mat file, and the node attributes of a Facebook100 file."""
    from scipy.io import loadmat

    with translate_parse_errors("a MATLAB file", "save it again, with the option -v7"):
        if 0 in data[:4]:  # Version 4, for which SciPy's parser is pure Python.
            variables = loadmat(io.BytesIO(data), squeeze_me=True, spmatrix=False)
        else:
            variables = parse_variables(data)
    if isinstance(variables.get("Problem"), dict):  # SuiteSparse nests its matrices in this struct.
        variables |= variables.pop("Problem")
    shapes: dict[str, Any] = {name: getattr(v, "shape", ()) for name, v in variables.items()}
    matrices = [name for name, shape in shapes.items() if len(shape) > 1]
    square = [
        name for name in matrices if shapes[name][0] == shapes[name][1] and name != "local_info"
    ]
    name = select_named_item(matrices if options.sheet else square or matrices, options, "matrix")
    with translate_parse_errors("a MATLAB file"):
        table = _validate_and_convert(variables.pop(name), options)
    is_facebook100 = shapes.get("local_info") == (shapes[name][0], len(_FACEBOOK100_ATTRIBUTES))
    if (
        is_facebook100
        and isinstance(variables.get("local_info"), np.ndarray)
        and not options.bipartite
    ):
        import pandas as pd

        attributes = pd.DataFrame(
            variables.pop("local_info"), columns=list(_FACEBOOK100_ATTRIBUTES)
        ).convert_dtypes()
        table = replace(table, attributes=attributes.mask(attributes == 0))
    return _record_ignored(table, list(variables))


def _validate_and_convert(matrix: Any, options: ReadOptions) -> EdgeTable:
    if isinstance(matrix, np.ndarray):
        return convert_dense_array(matrix, options)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # SciPy's conversions do not validate indptr.
    return convert_sparse_matrix(matrix, options.bipartite)


def _record_ignored(table: EdgeTable, names: list[str]) -> EdgeTable:
    ignored = [*table.reading.get("ignored", ()), *names]
    return replace(table, reading={**table.reading, "ignored": ignored})
