"""The registry of file formats, and format detection by signature and suffix."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gpu_hicode.errors import InputError
from gpu_hicode.inputs.options import ReadOptions
from gpu_hicode.inputs.readers.adjacency_lists import is_metis, read_adjlist, read_metis, read_sif
from gpu_hicode.inputs.readers.delimited import read_table
from gpu_hicode.inputs.readers.gml import read_gml
from gpu_hicode.inputs.readers.hdf5 import read_hdf5
from gpu_hicode.inputs.readers.matrix_files import read_matlab, read_matrix_market, read_numpy
from gpu_hicode.inputs.readers.multinet import read_multinet
from gpu_hicode.inputs.readers.node_link import read_node_link
from gpu_hicode.inputs.readers.pajek import KEYWORDS as PAJEK_KEYWORDS
from gpu_hicode.inputs.readers.pajek import read_pajek
from gpu_hicode.inputs.readers.parquet import read_parquet
from gpu_hicode.inputs.readers.workbook import read_workbook
from gpu_hicode.inputs.readers.xml_graphs import read_gexf, read_graphml
from gpu_hicode.inputs.sources import FileContent, is_directory
from gpu_hicode.inputs.table import EdgeTable
from gpu_hicode.utils.paths import get_display_name
from gpu_hicode.utils.validation import check_choice


@dataclass(frozen=True)
class FileFormat:
    """A file format: how it is named, detected and read.

    Attributes
    ----------
    name
        The value of the `format` option, and of "format" in `Graph.reading`.
    reader
        The function that converts the file's content to an `EdgeTable`.
    is_binary
        Whether `reader` takes the raw bytes rather than text transcoded to UTF-8.
    aliases
        Other accepted values of the `format` option.
    signature
        A case-insensitive regex that matches the start of the content.
    suffixes
        File suffixes that select the format if no signature matches.
    ambiguous_suffixes
        Suffixes that select it only if their predicate accepts the text.
    path_suffixes
        Suffixes of paths that are passed to `reader` without being loaded.
    """

    name: str
    reader: Callable[[Any, ReadOptions], EdgeTable]
    is_binary: bool = False
    aliases: tuple[str, ...] = ()
    signature: bytes | None = None
    suffixes: tuple[str, ...] = ()
    ambiguous_suffixes: Mapping[str, Callable[[bytes], bool]] = field(default_factory=dict)
    path_suffixes: tuple[str, ...] = ()

    @property
    def is_table_layout(self) -> bool:
        """Whether this is a layout of a table, which may be stored as text or in a workbook."""
        return self.reader is read_table


_SIGNATURE_BYTES = 2**14
_LEADING_COMMENTS = rb"(?:\s*+[#%][^\n]*\n)*+\s*+"
_XML_TAG_START = rb"(?:\xef\xbb\xbf)?\s*<(?:.*?<)?(?:\w+:)?"

EDGE_LIST = FileFormat("edges", read_table, aliases=("csv", "tsv", "txt", "edgelist"))
PARQUET = FileFormat(
    "parquet",
    read_parquet,
    is_binary=True,
    signature=rb"PAR1\x15|ARROW1\0",
    suffixes=("parquet",),
    path_suffixes=("parquet", "pq"),
)
WORKBOOK = FileFormat(
    "xlsx",
    read_workbook,
    is_binary=True,
    aliases=("xls", "xlsm", "ods"),
    signature=rb"PK\x03\x04|\xd0\xcf\x11\xe0",
)

# Signatures are tried in this order: npz precedes xlsx, whose signature matches any zip file.
FORMATS = (
    EDGE_LIST,
    FileFormat("adjacency", read_table),
    PARQUET,
    FileFormat(
        "npz",
        read_numpy,
        is_binary=True,
        aliases=("npy",),
        signature=rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{1,99}?\.npy",
    ),
    WORKBOOK,
    FileFormat("mat", read_matlab, is_binary=True, signature=rb"MATLAB \d"),
    FileFormat(
        "graphml",
        read_graphml,
        is_binary=True,
        signature=_XML_TAG_START + rb"graphml[\s>]",
        suffixes=("graphml",),
    ),
    FileFormat(
        "gexf",
        read_gexf,
        is_binary=True,
        signature=_XML_TAG_START + rb"gexf[\s>]",
        suffixes=("gexf",),
    ),
    FileFormat(
        "h5ad",
        read_hdf5,
        is_binary=True,
        aliases=("h5mu",),
        signature=rb"\x89HDF|MuData \(format-version",
    ),
    FileFormat(
        "json",
        read_node_link,
        aliases=("node-link",),
        suffixes=("json",),
        signature=rb'\s*(?:\{\s*"[^"\n]*"\s*:|\[\s*[\[{])',
    ),
    FileFormat("mtx", read_matrix_market, signature=rb"\s*%+\s*MatrixMarket"),
    FileFormat(
        "pajek",
        read_pajek,
        aliases=("net", "paj"),
        signature=_LEADING_COMMENTS + rb"\*(?:%b)\b" % "|".join(PAJEK_KEYWORDS).encode(),
        suffixes=("paj",),
    ),
    FileFormat(
        "gml",
        read_gml,
        signature=_LEADING_COMMENTS + rb"(?:(?:creator|version)\b[^\n]*\n\s*)*+graph\s*\[",
        suffixes=("gml",),
    ),
    FileFormat(
        "metis",
        read_metis,
        aliases=("graph",),
        suffixes=("metis",),
        ambiguous_suffixes={"graph": is_metis},
    ),
    FileFormat("sif", read_sif, suffixes=("sif",)),
    FileFormat("adjlist", read_adjlist, suffixes=("adjlist",)),
    FileFormat(
        "mpx",
        read_multinet,
        signature=rb"(?:\s*+--[^\n]*\n)*+\s*+"
        rb"#(?:TYPE|VERSION|LAYERS|ACTORS|ACTOR ATTRIBUTES)(?: multi\w+| [\d.]+)?\s*\n",
        suffixes=("mpx",),
    ),
)

_UNSUPPORTED_SIGNATURES = {
    "a pickle, which could run any code": rb"\x80[\x02-\x05]",
    "a web page": rb"\s*<(?:!doctype html|html)",
    "XML other than GraphML or GEXF": rb"\s*<\?xml",
    "a Graphviz file": rb"\s*(?:strict\s+)?(?:di)?graph\b[^\n,]*\{",
    "a UCINET DL file": rb"\s*dl\b[\s,]+n\w?\s*=",
    "a Git LFS pointer, not the data": rb"version https://git-lfs",
}


def get_format(name: str) -> FileFormat:
    """Return the format with this case-insensitive name or alias; raise if there is none."""
    name = str(name).lower()
    by_name = {file_format.name: file_format for file_format in FORMATS}
    by_alias = {alias: file_format for file_format in FORMATS for alias in file_format.aliases}
    return by_alias.get(name) or by_name[check_choice("format", name, tuple(by_name))]


def is_parquet_path(path: Any) -> bool:
    """Return whether `path` is a directory or has a Parquet suffix, and so is opened lazily."""
    suffixes = tuple(f".{suffix}" for suffix in PARQUET.path_suffixes)
    has_suffix = not hasattr(path, "read") and get_display_name(path).lower().endswith(suffixes)
    return has_suffix or is_directory(path)


def detect_binary_format(file: FileContent) -> FileFormat | None:
    """Return the binary format of `file`, or None for text; raise if it is unsupported."""
    candidates = [file_format for file_format in FORMATS if file_format.is_binary]
    if detected := _detect_format(candidates, file.data, file.suffix):
        return detected
    for description, signature in _UNSUPPORTED_SIGNATURES.items():
        if _matches_signature(signature, file.data):
            raise InputError(f"it is {description}; save the edges as CSV, Parquet or GraphML")
    return None


def detect_text_format(text: bytes, suffix: str) -> FileFormat:
    """Return the format of UTF-8 `text` from a file with `suffix`; by default an edge list."""
    candidates = [file_format for file_format in FORMATS if not file_format.is_binary]
    return _detect_format(candidates, text, suffix) or EDGE_LIST


def _detect_format(candidates: Sequence[FileFormat], data: bytes, suffix: str) -> FileFormat | None:
    for file_format in candidates:
        if file_format.signature and _matches_signature(file_format.signature, data):
            return file_format
    for file_format in candidates:
        predicate = file_format.ambiguous_suffixes.get(suffix)
        if suffix in file_format.suffixes or (predicate is not None and predicate(data)):
            return file_format
    return None


def _matches_signature(signature: bytes, data: bytes) -> bool:
    return re.match(signature, data[:_SIGNATURE_BYTES], re.IGNORECASE | re.DOTALL) is not None
