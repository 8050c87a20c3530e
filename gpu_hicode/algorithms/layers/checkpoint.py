"""Checkpoints of a search, from which a killed run resumes to the same result.

A step is a pure function of the code, the run's inputs and its key. Resuming therefore runs the
search again, and reads each completed step from disk instead of computing it.
"""

import io
import json
import os
import secrets
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from gpu_hicode.algorithms.community.registry import BaseOption, get_base_name
from gpu_hicode.backends.arrays import Array, to_host
from gpu_hicode.backends.selection import Backend
from gpu_hicode.errors import InputError
from gpu_hicode.utils.fingerprint import fingerprint_package, fingerprint_value
from gpu_hicode.utils.imports import is_installed
from gpu_hicode.utils.paths import get_display_name, is_url

_CHECKSUM_BYTES = 32


@dataclass(frozen=True)
class Checkpoint:
    """The completed steps of one computation. If `directory` is None, no step is saved."""

    directory: Path | None = None

    def step(self, backend: Backend, key: int, compute: Callable[[], list[Array]]) -> list[Array]:
        """Return the saved arrays of step `key`; if none are intact, call `compute` and save."""
        if self.directory is None:
            return compute()
        path = self.directory / f"{key:016x}-{backend.name}.npz"
        if (saved_arrays := _read_step(path)) is not None:
            return [backend.to_device(array) for array in saved_arrays]
        arrays = compute()
        try:
            _write_step(path, arrays)
        except OSError as error:
            raise _make_directory_error(self.directory.parent, error) from error
        return arrays


def open_checkpoint(
    directory: Any, settings: dict[str, Any], arrays: Iterable[Array | None], base: BaseOption
) -> Checkpoint:
    """Return a checkpoint in a subdirectory that only the same computation selects.

    Its name is a digest of `settings`, `arrays`, `base`, this package's source and the versions
    of the libraries that compute a step.
    """
    if directory is None:
        return Checkpoint()
    if is_url(directory) or not isinstance(directory, str | os.PathLike):
        name = get_display_name(directory) if is_url(directory) else repr(directory)
        raise InputError(
            f"checkpoint must be a local directory, such as a mounted volume; got {name}"
        )
    identity = [settings, fingerprint_package(), _list_versions(base), _fingerprint_base(base)]
    digest = sha256(json.dumps(identity).encode())
    for array in arrays:
        values = np.empty(0, "V1") if array is None else np.ascontiguousarray(to_host(array))
        digest.update(f"{values.dtype.str}{values.shape}".encode())
        digest.update(values.data)
    run_directory = Path(directory).expanduser().absolute() / digest.hexdigest()[:24]
    try:
        run_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _make_directory_error(directory, error) from error
    return Checkpoint(run_directory)


def _list_versions(base: BaseOption) -> list[Any]:
    libraries = ["numpy", "scipy", "numba", *(["igraph"] if base == "leiden" else [])]
    versions = [import_module(name).__version__ for name in libraries if is_installed(name)]
    return [sys.version_info[:2], *versions]


def _fingerprint_base(base: BaseOption) -> str:
    try:
        return fingerprint_value(base)
    except Exception as error:  # a user's __reduce__ can raise any type
        warnings.warn(
            f"the checkpoint cannot be resumed, because the state of base={get_base_name(base)} "
            f"cannot be compared between runs ({error}); let it refer only to picklable values",
            stacklevel=2,
        )
        return secrets.token_hex()


def _compute_checksum(path: Path, archive: bytes) -> bytes:
    """Include the path, so that a step copied from another computation is rejected too."""
    digest = sha256(f"{path.parent.name}/{path.name}".encode())
    digest.update(archive)
    return digest.digest()


def _read_step(path: Path) -> list[np.ndarray] | None:
    """Return the arrays in `path`, or None if it is missing, unreadable or corrupt."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    archive, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
    if checksum != _compute_checksum(path, archive):
        return None
    with np.load(io.BytesIO(archive)) as saved:
        return [saved[name] for name in saved.files]


def _write_step(path: Path, arrays: list[Array]) -> None:
    """Write an .npz archive and its checksum. The archive's own CRCs do not cover its index."""
    buffer = io.BytesIO()
    np.savez(buffer, *map(to_host, arrays))
    archive = buffer.getvalue()
    path.parent.mkdir(parents=True, exist_ok=True)  # a Dask worker may be on another host
    temporary_path = path.with_suffix(f".{secrets.token_hex(8)}.partial")
    try:
        with temporary_path.open("wb") as file:
            file.writelines([archive, _compute_checksum(path, archive)])
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _make_directory_error(directory: Any, error: OSError) -> InputError:
    return InputError(
        f"cannot keep a checkpoint in {directory} ({error.strerror}); choose another directory"
    )
