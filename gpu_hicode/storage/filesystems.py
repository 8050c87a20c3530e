"""The local file system and fsspec's, behind the operations that a directory write needs."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpu_hicode.errors import InputError
from gpu_hicode.utils.imports import import_optional
from gpu_hicode.utils.paths import get_display_name, is_url, normalize_url


class LocalFileSystem:
    """The local file system."""

    open: Any = staticmethod(open)
    exists = staticmethod(os.path.lexists)
    is_directory = staticmethod(os.path.isdir)
    is_file = staticmethod(os.path.isfile)
    move = staticmethod(os.replace)
    remove_file = staticmethod(os.remove)
    remove_directory: Any = staticmethod(shutil.rmtree)

    def make_directories(self, path: str) -> None:
        """Create the directory `path` and its parents, unless they exist."""
        Path(path).mkdir(parents=True, exist_ok=True)

    def list_names(self, path: str) -> list[str]:
        """Return the names in the directory `path`; none if there is no such directory."""
        try:
            return [entry.name for entry in Path(path).iterdir()]
        except (FileNotFoundError, NotADirectoryError):
            return []


class RemoteFileSystem:
    """An fsspec file system, on which every path is literal.

    fsspec's `mv` and `rm` expand glob patterns, so they miss "run[1]" and can match "run1".
    """

    def __init__(self, filesystem: Any) -> None:
        self._filesystem = filesystem
        self.open, self.exists = filesystem.open, filesystem.exists
        self.is_directory, self.is_file = filesystem.isdir, filesystem.isfile
        self.remove_file = filesystem.rm_file

    def move(self, source: str, target: str) -> None:
        """Move the file `source` to `target`."""
        try:
            self._filesystem.cp_file(source, target)
        except NotImplementedError:  # FTP and SFTP cannot copy, and their `mv` is a plain rename
            self._filesystem.mv(source, target)
        else:
            self.remove_file(source)

    def remove_directory(self, path: str) -> None:
        """Delete the directory `path`, which has no subdirectories."""
        for name in self.list_names(path):
            self.remove_file(f"{path}/{name}")
        if self.is_directory(path):  # on an object store, it ceases to exist with its last file
            self._filesystem.rmdir(path)

    def make_directories(self, path: str) -> None:
        """Create the directory `path` and its parents, but never a bucket."""
        bucket = path.partition("/")[0]
        if not bucket or self.exists(bucket):
            self._filesystem.makedirs(path, exist_ok=True)

    def list_names(self, path: str) -> list[str]:
        """Return the current names in the directory `path`; none if there is no such directory."""
        self._filesystem.invalidate_cache()
        with suppress(FileNotFoundError):
            if self.is_directory(path):
                entries = (entry.rstrip("/") for entry in self._filesystem.ls(path, detail=False))
                return [entry.rpartition("/")[2] for entry in entries if entry != path]
        return []


type FileSystem = LocalFileSystem | RemoteFileSystem


def resolve_location(location: str) -> tuple[FileSystem, str]:
    """Return the file system and the absolute path of a local path or a URL."""
    if is_url(location):
        fsspec = import_optional("fsspec", "A URL")
        try:
            filesystem, location = fsspec.core.url_to_fs(normalize_url(location))
        except (ValueError, ImportError) as error:
            name = get_display_name(location)
            raise InputError(f"cannot open {name} ({error}); check the URL") from error
        if not isinstance(filesystem, fsspec.get_filesystem_class("file")):
            return RemoteFileSystem(filesystem), location.rstrip("/")
    return LocalFileSystem(), os.path.realpath(os.path.expanduser(location))  # noqa: PTH111
