"""Mutual exclusion of the writers to one directory, and detection of writers that were killed.

Object stores have no locks, and `flock` on a directory does not reach other hosts. So a writer
creates a uniquely named lock file and then lists the directory. It holds the lock if it sees no
other lock file; otherwise it deletes its own and retries after a random delay.
"""

import os
import re
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256

import psutil

from gpu_hicode.storage.filesystems import FileSystem

# A token is 16 hexadecimal digits of time, 8 random ones, 8 of the host and 8 of the process id.
# Format 1 also allows a token that ends after the random digits.
_TOKEN_PATTERN = "[0-9a-f]{24}(?:[0-9a-f]{16})?"

_LOCK_PREFIX = ".gpu-hicode-lock-"
# The lock is held only while finished files are moved. A lock file that lasts longer belongs to a
# process that was killed on another host.
_LOCK_TIMEOUT_SECONDS = 120.0
_MIN_RETRY_SECONDS, _MAX_RETRY_SECONDS = 0.01, 2.0
_STAGING_TIMEOUT_SECONDS = 24 * 3600


def create_token() -> str:
    """Return a unique name that records the time, the host and the process."""
    return f"{time.time_ns():016x}{secrets.token_hex(4)}{_get_host_id()}{os.getpid():08x}"


def is_abandoned(token: str) -> bool:
    """Return whether the creator of `token` has exited, or created it over a day ago."""
    age_seconds = time.time() - int(token[:16], 16) / 1e9
    return _has_owner_exited(token) or age_seconds > _STAGING_TIMEOUT_SECONDS


@contextmanager
def lock_directory(filesystem: FileSystem, path: str) -> Iterator[None]:
    """Wait until no other thread or process holds the lock of `path`, and hold it."""
    first_seen: dict[str, float] = {}
    max_delay = _MIN_RETRY_SECONDS
    while True:
        token = create_token()
        try:
            filesystem.open(f"{path}/{_LOCK_PREFIX}{token}", "wb").close()
            if _list_live_tokens(filesystem, path, first_seen) <= {token}:
                yield
                return
        finally:
            _remove_lock_file(filesystem, path, token)
        # Not the `random` module, whose state belongs to the user.
        time.sleep(secrets.SystemRandom().uniform(0, max_delay))
        max_delay = min(2 * max_delay, _MAX_RETRY_SECONDS)


def _list_live_tokens(filesystem: FileSystem, path: str, first_seen: dict[str, float]) -> set[str]:
    """Return the tokens of the lock files in `path`, and delete those of killed processes."""
    live_tokens = set()
    for token in list_tokens(filesystem, path, _LOCK_PREFIX):
        # Measured by this process, because the clocks of two hosts can differ.
        now = time.monotonic()
        wait_seconds = now - first_seen.setdefault(token, now)
        if wait_seconds > _LOCK_TIMEOUT_SECONDS or _has_owner_exited(token):
            _remove_lock_file(filesystem, path, token)
        else:
            live_tokens.add(token)
    return live_tokens


def list_tokens(filesystem: FileSystem, path: str, prefix: str) -> list[str]:
    """Return the token of each entry of `path` that is named `prefix` + token, newest first."""
    pattern = re.compile(f"{re.escape(prefix)}({_TOKEN_PATTERN})")
    matches = map(pattern.fullmatch, filesystem.list_names(path))
    return sorted((match[1] for match in matches if match), reverse=True)


def _remove_lock_file(filesystem: FileSystem, path: str, token: str) -> None:
    with suppress(OSError):
        filesystem.remove_file(f"{path}/{_LOCK_PREFIX}{token}")


def _has_owner_exited(token: str) -> bool:
    return token[24:32] == _get_host_id() and not psutil.pid_exists(int(token[32:], 16))


def _get_host_id() -> str:
    """Identify the scope of process ids. Containers can share a host name, but not that scope."""
    pid_namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return sha256(f"{socket.gethostname()} {pid_namespace}".encode()).hexdigest()[:8]
