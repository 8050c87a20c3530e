"""The host memory that this process can still allocate."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
# By controller name, which is empty in cgroup v2: the files of the limit and of the usage, and the
# prefix of the keys in memory.stat that include descendant groups.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def get_free_memory() -> int:
    """Return the available bytes, within the limits of cgroups, `ulimit -v` and `ulimit -d`."""
    available = psutil.virtual_memory().available
    return max(0, int(min([available, *_iter_cgroup_free_bytes(), *_iter_rlimit_free_bytes()])))


def _iter_rlimit_free_bytes() -> Iterator[int]:
    if not psutil.LINUX:
        return
    process = psutil.Process()
    usage = process.memory_info()
    for resource, used_bytes in ((psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)):
        if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
            yield limit - used_bytes


def _iter_cgroup_free_bytes() -> Iterator[int]:
    """Yield the free bytes of each limited group that contains this process.

    A scheduler such as Slurm limits an ancestor of the process's group. A container sees its own
    group as the root, under which the path in /proc/self/cgroup may not exist.
    """
    try:
        memberships = _CGROUP_MEMBERSHIP.read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controller, path = membership.split(":", 2)
        if controller in _CGROUP_FILES:
            group = PurePosixPath(path.lstrip("/"))
            for ancestor in (group, *group.parents):
                with suppress(OSError, ValueError):  # no such group, or a limit of "max"
                    directory = _CGROUP_ROOT / controller / ancestor
                    yield _read_free_bytes(directory, *_CGROUP_FILES[controller])


def _read_free_bytes(directory: Path, limit_file: str, usage_file: str, key_prefix: str) -> int:
    limit = int((directory / limit_file).read_text())
    try:
        usage = int((directory / usage_file).read_text())
        statistics = dict(map(str.split, (directory / "memory.stat").read_text().splitlines()))
    except OSError:  # a sandbox can expose only the limit
        return limit - psutil.Process().memory_info().rss
    # The usage includes the page cache, which the kernel reclaims before it enforces the limit.
    cache_keys = (f"{key_prefix}active_file", f"{key_prefix}inactive_file")
    return limit - usage + sum(int(statistics.get(key, 0)) for key in cache_keys)
