"""Independent tasks on one graph, run serially or on a Dask cluster."""

from collections.abc import Callable, Iterable
from typing import Any


def map_tasks[Graph, Task, Output](
    function: Callable[[Graph, Task], Output],
    graph: Graph,
    tasks: Iterable[Task],
    client: Any = None,
) -> list[Output]:
    """Return `function(graph, task)` for each task in order, computed on `client` if given."""
    if client is None:
        return [function(graph, task) for task in tasks]
    # Submitted, not scattered: the scheduler can then resend the graph if a worker fails.
    graph_future = client.submit(_return_argument, graph, pure=False)
    return list(
        client.gather([client.submit(function, graph_future, task, pure=False) for task in tasks])
    )


def _return_argument[Graph](graph: Graph) -> Graph:
    return graph
