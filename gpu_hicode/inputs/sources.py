"""Loading and decompression of paths, URLs and streams, and translation of their errors."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa

from gpu_hicode.core.limits import check_memory
from gpu_hicode.errors import HicodeError, InputError
from gpu_hicode.inputs.table import NodeTableError
from gpu_hicode.utils.formatting import format_option, format_single_line, format_values
from gpu_hicode.utils.imports import import_optional
from gpu_hicode.utils.paths import get_display_name, is_url, normalize_url, redact_urls

_DECOMPRESSORS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d[1\x17]": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
_METADATA_MEMBER = re.compile(
    r"(\.|readme|licen[cs]e|meta\.|ent\.)|.*\.(html?|md|pdf)$", re.IGNORECASE
)
_BLOCK_BYTES = 2**25
# The bytes of a file, its parsed columns and the sort keys are in memory together.
_MEMORY_FACTOR = 3


class FileContent(NamedTuple):
    """A file's bytes, and its lowercase base name without a compression suffix."""

    name: str
    data: bytes

    @property
    def suffix(self) -> str:
        """The extension, without the dot."""
        return self.name.rpartition(".")[2]

    def to_utf8(self, encoding: str | None) -> bytes:
        """Transcode from `encoding` to UTF-8 with LF line endings and no byte order mark."""
        data = self.data
        if encoding is not None or not data.isascii():
            try:
                data = data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
            except LookupError as error:
                raise InputError(f"{format_single_line(error)}; give one such as cp1252") from error
            except UnicodeError as error:
                raise _make_encoding_error(encoding) from error
        if b"\0" in data[:4096]:
            raise _make_encoding_error(encoding)
        if b"\r" in data:
            data = re.sub(rb"\r\r?", b"\n", data.replace(b"\r\n", b"\n"))
        return data if data.endswith(b"\n") else data + b"\n"


def _make_encoding_error(encoding: str | None) -> InputError:
    return InputError(
        f"this is not text in {format_single_line(encoding or 'UTF-8')}; save it as UTF-8, or give "
        f"its encoding, such as {format_option(encoding='cp1252')} or utf-16"
    )


@contextmanager
def prefix_errors(name: str | None) -> Iterator[None]:
    """Prefix the message of any `InputError` with `name`, if given; translate `MemoryError`."""
    try:
        yield
    except InputError as error:
        if name is not None and not isinstance(error, NodeTableError):
            error.args = (f"{format_single_line(name)}: {error}",)
        raise
    except MemoryError:
        prefix = "" if name is None else f"{format_single_line(name)}: "
        raise InputError(
            f"{prefix}reading it exceeds the free memory; use a larger machine or a smaller input"
        ) from None


@contextmanager
def translate_parse_errors(
    format_name: str, remedy: str = "check that the file is complete and in that format"
) -> Iterator[None]:
    """Translate a parser's exception into an `InputError` naming `format_name` and `remedy`."""
    try:
        yield
    except (HicodeError, MemoryError):
        raise
    except Exception as error:  # Parsers raise many types, from KeyError to zlib.error.
        cause = format_single_line(error) or type(error).__name__
        raise InputError(f"it cannot be read as {format_name} ({cause}); {remedy}") from error


@contextmanager
def translate_io_errors(path: Any) -> Iterator[None]:
    """Translate an I/O failure into an `InputError` whose message contains no URL."""
    try:
        yield
    except (HicodeError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError("there is no such file; check the path") from None
    except Exception as error:  # Each file system defines its own exception types.
        cause = getattr(error, "strerror", None) or redact_urls(str(error))
        raise InputError(
            f"it cannot be opened ({format_single_line(cause)}); check the path"
        ) from None


def resolve_url(url: str) -> tuple[Any, str]:
    """Return the fsspec file system of `url`, and the path within it."""
    with translate_io_errors(url):
        filesystem, path = import_optional("fsspec", "reading a URL").core.url_to_fs(
            normalize_url(url)
        )
    return filesystem, path


def is_directory(path: Any) -> bool:
    """Return whether the path or URL is a directory."""
    if not is_url(path):
        with translate_io_errors(path):
            return isinstance(path, str | os.PathLike) and Path(path).expanduser().is_dir()
    filesystem, inner_path = resolve_url(path)
    with translate_io_errors(path):
        # fsspec treats any web page with links as a directory.
        return not path.startswith("http") and bool(filesystem.isdir(inner_path))


def load_file(path: Any) -> FileContent:
    """Load a path, URL, open file or "-", decompressing it and extracting it from any archive."""
    name = PurePosixPath(get_display_name(path).replace("\\", "/")).name.lower()
    with translate_io_errors(path):
        data = _read_bytes(path)
    with translate_parse_errors("a compressed file"):
        for _ in range(3):  # The maximum nesting: a compressed file in a compressed archive.
            inner_file = _unpack_once(FileContent(name, data))
            if inner_file is None:
                break
            name, data = inner_file
    return FileContent(_COMPRESSION_SUFFIX.sub("", name), data)


def _read_bytes(path: Any) -> bytes:
    if hasattr(path, "read"):
        return _read_stream(path)
    if path == "-":
        if sys.stdin.isatty():
            raise InputError("standard input is a terminal; pipe a file to it, or give a path")
        return _read_stream(sys.stdin.buffer)
    if is_url(path):
        filesystem, inner_path = resolve_url(path)
        with filesystem.open(inner_path, "rb") as stream:
            return _read_stream(stream)
    local_path = Path(path).expanduser()
    check_memory(_MEMORY_FACTOR * local_path.stat().st_size, "reading it")
    return local_path.read_bytes()


def _read_stream(stream: Any) -> bytes:
    """Read `stream` to its end; raise as soon as the content exceeds the free memory."""
    content = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        # The check precedes the write, which may copy the buffer when it grows.
        check_memory((_MEMORY_FACTOR - 1) * (content.tell() + len(block)), "its content")
        content.write(block.encode() if isinstance(block, str) else block)
    return content.getvalue()


def _unpack_once(file: FileContent) -> FileContent | None:
    """Remove one level of compression or archiving; return None if there is none."""
    stream = io.BytesIO(file.data)
    for signature, opener in _DECOMPRESSORS.items():
        if re.match(signature, file.data):
            return FileContent(file.name, _read_stream(opener(stream)))
    if file.data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(stream)
        check_memory(
            _MEMORY_FACTOR * sum(member.file_size for member in archive.infolist()), "its content"
        )
        members = [name for name in archive.namelist() if not name.endswith("/")]
        if {"[Content_Types].xml", "mimetype"} & set(members):
            return None  # A workbook is itself a zip file.
        if all(name.endswith(".npy") for name in members):
            return None
        return _extract_graph_member(members, archive.open)
    if file.data[257:263] in (b"ustar\0", b"ustar "):
        with tarfile.open(fileobj=stream, mode="r:") as tar:
            return _extract_graph_member(
                [member.name for member in tar if member.isfile()], tar.extractfile
            )
    return None


def _extract_graph_member(members: list[str], opener: Any) -> FileContent:
    """Extract the only member of an archive that is not documentation or metadata."""
    names = {member: PurePosixPath(member).name.lower() for member in members}
    candidates = [member for member, name in names.items() if not _METADATA_MEMBER.match(name)]
    if len(candidates) > 1:
        candidates = [
            member
            for member in candidates
            if re.match(r"out\.|.*\.(mtx|edges|gml)$", names[member])
        ] or candidates
    if len(candidates) != 1:
        raise InputError(
            f"the archive contains {format_values(members, 8)}; extract it and give one file"
        )
    return FileContent(names[candidates[0]], _read_stream(opener(candidates[0])))
