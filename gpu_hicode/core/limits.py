"""Input size limits, and the checks that reject larger inputs before allocation."""

from gpu_hicode.errors import InputError

# Two node indices share one 64-bit sort key.
MAX_NODES = 2**28
MAX_VIEWS = 4096
# A pattern is a uint64 mask with a bit per view.
MAX_PATTERN_VIEWS = 64
MAX_EDGES = 2**31 - 1
MAX_LINE_BYTES = 2**22

# The memory that reading and one partition need for a node without edges.
_BYTES_PER_NODE = 64
# Below this many bytes, querying the free memory costs more than the allocation.
_MAX_UNCHECKED_BYTES = 2**25


def check_size(n_nodes: int = 0, n_edges: int = 0, n_views: int = 1) -> None:
    """Raise InputError if a count exceeds its limit, or the nodes do not fit in memory."""
    for count, limit, noun, remedy in (
        (n_nodes, MAX_NODES, "nodes", "check the declared size, or split the graph"),
        (n_edges, MAX_EDGES, "edges", "check the declared size, or drop weak edges"),
        (n_views, MAX_VIEWS, "views", "merge similar views, or leave some out"),
    ):
        if count > limit:
            raise InputError(f"{count:,} {noun} are more than the limit of {limit:,}; {remedy}")
    check_memory(n_nodes * _BYTES_PER_NODE, f"{n_nodes:,} nodes")


def check_memory(required_bytes: int, description: str) -> None:
    """Raise InputError if `required_bytes` of host memory are not free."""
    if required_bytes > _MAX_UNCHECKED_BYTES and required_bytes > (
        free_bytes := get_free_host_memory()
    ):
        raise InputError(
            f"{description} would take {required_bytes / 2**30:.2f} GiB or more, and "
            f"{free_bytes / 2**30:.2f} GiB of memory is free; "
            "use a larger machine or a smaller input"
        )


def get_free_host_memory() -> int:
    """Return the bytes of host memory available to this process."""
    from gpu_hicode.backends.selection import get_cpu_backend

    return get_cpu_backend().get_free_memory()
