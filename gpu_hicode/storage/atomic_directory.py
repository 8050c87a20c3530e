"""Atomic writes of a set of files to a directory or URL.

Files are first written to a hidden staging directory. A new local destination is then created by
one rename. Otherwise the writer locks the destination, an empty commit marker declares the staging
directory complete, and its files are moved one by one. If the process is killed meanwhile,
`OutputDirectory.open` reads the remaining files from the staging directory, and the next writer
moves them.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any

from gpu_hicode.errors import HicodeError, InputError
from gpu_hicode.storage.filesystems import LocalFileSystem, resolve_location
from gpu_hicode.storage.locking import create_token, is_abandoned, list_tokens, lock_directory
from gpu_hicode.utils.formatting import format_single_line
from gpu_hicode.utils.paths import get_display_name, redact_urls

type Location = str | os.PathLike[str]

type ByteChunks = Iterable[Any]
"""A file's contents as chunks of bytes. A generator is consumed when the file is written."""

_STAGING_PREFIX = ".gpu-hicode-"
_COMMIT_MARKER = "complete"
_FILE_SUFFIXES = (".csv", ".tsv", ".json", ".html", ".xlsx", ".graphml", ".gexf")


class OutputDirectory:
    """A local directory or an fsspec URL, which need not exist yet.

    A file is replaced only if `overwrite` is set, and never if it is one of `inputs`.
    """

    def __init__(
        self, location: Location, *, overwrite: bool = False, inputs: Collection[str] = ()
    ) -> None:
        if not isinstance(location, str | os.PathLike) or not os.fspath(location):
            raise InputError(f"the directory must be a path or a URL; got {location!r}")
        if location == "-":
            raise InputError("the output must be a directory, not '-'; --json prints the summary")
        self.name = get_display_name(location)
        self._filesystem, self._path = resolve_location(os.fspath(location))
        self._is_local = isinstance(self._filesystem, LocalFileSystem)
        self._overwrite, self._inputs = overwrite, inputs

    def has_file(self, name: str) -> bool:
        """Return whether the file `name` exists."""
        return any(map(self._filesystem.exists, self._list_candidate_paths(name)))

    def open(self, name: str) -> BufferedReader:
        """Open the file `name` for binary reading."""
        *staged_paths, final_path = self._list_candidate_paths(name)
        for path in staged_paths:
            with suppress(FileNotFoundError):
                return self._filesystem.open(path, "rb")
        return self._filesystem.open(final_path, "rb")

    def check_writable(self, names: Iterable[str]) -> None:
        """Raise InputError if writing `names` would conflict or the directory is read-only."""
        with self._translate_errors():
            self._check_conflicts(names)
            path = Path(self._path)
            existing_ancestor = (
                next(filter(Path.exists, [path, *path.parents])) if self._is_local else self._path
            )
            with self._open_staging(f"{existing_ancestor}/{_STAGING_PREFIX}") as staging:
                self._write_file(f"{staging}/probe", [b"\n"])

    def write(
        self,
        files: Mapping[str, ByteChunks],
        list_stale_files: Callable[[], Collection[str]] = tuple,
    ) -> None:
        """Write `files` in order, atomically. Concurrent writes take effect one after another.

        `list_stale_files` is called under the lock, before any file is replaced. The files that it
        names are deleted afterwards, unless they are inputs.
        """
        parent, name = os.path.split(self._path)
        sibling_prefix = f".{name[:40]}{_STAGING_PREFIX}"
        with self._translate_errors():
            is_new = self._is_local and not self._filesystem.exists(self._path)
            with self._open_staging(
                f"{parent}/{sibling_prefix}" if is_new else f"{self._path}/{_STAGING_PREFIX}"
            ) as staging:
                for file, chunks in files.items():
                    self._write_file(f"{staging}/{file}", chunks)
                if not is_new:
                    self._commit(staging, files, list_stale_files)
                elif not self._create_by_rename(staging):
                    with self._open_staging(f"{self._path}/{_STAGING_PREFIX}") as inner_staging:
                        self._move_files(staging, inner_staging, files)
                        self._commit(inner_staging, files, list_stale_files)
        self._remove_abandoned_staging(self._path, _STAGING_PREFIX)
        if self._is_local:
            self._remove_abandoned_staging(parent, sibling_prefix)

    def _is_input(self, name: str) -> bool:
        file_path = f"{self._path}/{name}"
        for input_location in self._inputs:
            with suppress(OSError, ValueError, ImportError):
                path = resolve_location(input_location)[1]
                if Path(file_path).samefile(path) if self._is_local else file_path == path:
                    return True
        return False

    def _check_conflicts(self, names: Iterable[str]) -> None:
        is_directory = self._filesystem.is_directory(self._path)
        if not is_directory and self._filesystem.is_file(self._path):
            raise InputError(f"{self.name} is a file, not a directory; choose another name")
        if self._path.lower().endswith(_FILE_SUFFIXES) and not is_directory:
            raise InputError(f"{self.name} has a file extension; name a directory, such as out")
        for name in filter(self.has_file, names):
            if self._is_input(name):
                raise InputError(f"{name} in {self.name} is an input; choose another directory")
            if self._filesystem.is_directory(f"{self._path}/{name}"):
                raise InputError(f"{name} in {self.name} is a directory; choose another output")
            if not self._overwrite:
                raise InputError(
                    f"{self.name} already contains {name}; choose another directory, or "
                    "replace it with overwrite=True (--overwrite)"
                )

    def _write_file(self, path: str, chunks: ByteChunks) -> None:
        with self._filesystem.open(path, "wb") as file:
            for chunk in chunks:
                file.write(chunk)
            if self._is_local:  # ENOSPC may be reported only by fsync
                file.flush()
                os.fsync(file.fileno())

    def _create_by_rename(self, staging: str) -> bool:
        """Rename `staging` to the destination. Return False if another writer has created it."""
        self._check_conflicts(())
        try:
            self._filesystem.move(staging, self._path)
        except OSError:
            if not self._filesystem.is_directory(self._path):
                raise
            return False
        return True

    def _commit(
        self, staging: str, names: Collection[str], list_stale_files: Callable[[], Collection[str]]
    ) -> None:
        with lock_directory(self._filesystem, self._path):
            self._check_conflicts(names)  # another process may have written meanwhile
            for interrupted in reversed(self._list_committed_staging()):
                remaining_names = set(self._filesystem.list_names(interrupted)) - {_COMMIT_MARKER}
                self._publish_files(interrupted, sorted(remaining_names))
                self._remove_uncommitted_staging(interrupted)
            stale_names = list_stale_files()
            self._write_file(f"{staging}/{_COMMIT_MARKER}", [])
            try:
                self._publish_files(staging, names)
            except BaseException:  # old files may already be replaced, so roll forward
                self._publish_files(staging, names)
                raise
            for name in stale_names:
                if not self._is_input(name):
                    with suppress(OSError):
                        self._filesystem.remove_file(f"{self._path}/{name}")

    def _publish_files(self, staging: str, names: Iterable[str]) -> None:
        self._move_files(staging, self._path, names)
        with suppress(FileNotFoundError):
            self._filesystem.remove_file(f"{staging}/{_COMMIT_MARKER}")

    def _move_files(self, source: str, target: str, names: Iterable[str]) -> None:
        for name in names:
            if self._filesystem.exists(f"{source}/{name}"):
                self._filesystem.move(f"{source}/{name}", f"{target}/{name}")

    @contextmanager
    def _open_staging(self, path_prefix: str) -> Iterator[str]:
        path = path_prefix + create_token()
        try:
            self._filesystem.make_directories(path)
            yield path
        finally:
            self._remove_uncommitted_staging(path)

    def _remove_uncommitted_staging(self, path: str) -> None:
        with suppress(OSError):
            if not self._filesystem.exists(f"{path}/{_COMMIT_MARKER}"):
                self._filesystem.remove_directory(path)

    def _remove_abandoned_staging(self, parent: str, prefix: str) -> None:
        with suppress(OSError):
            for token in filter(is_abandoned, list_tokens(self._filesystem, parent, prefix)):
                self._remove_uncommitted_staging(f"{parent}/{prefix}{token}")

    def _list_committed_staging(self) -> list[str]:
        """Return the staging directories that have a commit marker, newest first."""
        tokens = list_tokens(self._filesystem, self._path, _STAGING_PREFIX)
        paths = (f"{self._path}/{_STAGING_PREFIX}{token}" for token in tokens)
        return [path for path in paths if self._filesystem.exists(f"{path}/{_COMMIT_MARKER}")]

    def _list_candidate_paths(self, name: str) -> list[str]:
        """Return where the file `name` can be, in the order in which a writer moves it."""
        return [f"{path}/{name}" for path in (*self._list_committed_staging()[:1], self._path)]

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except HicodeError:
            raise
        # The client of each storage service defines its own exception types.
        except OSError if self._is_local else Exception as error:  # noqa: B030
            cause = format_single_line(getattr(error, "strerror", None) or redact_urls(str(error)))
            remedy = (
                "choose a writable directory with free space"
                if self._is_local
                else "check the URL and the credentials, and that the bucket exists"
            )
            raise InputError(f"cannot write to {self.name} ({cause}); {remedy}") from error
