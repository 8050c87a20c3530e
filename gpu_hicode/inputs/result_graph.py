"""The graph from which a result was computed."""

from typing import Any

import numpy as np

from gpu_hicode.core.graph import Graph
from gpu_hicode.errors import InputError
from gpu_hicode.inputs import as_graph
from gpu_hicode.results.base import Result
from gpu_hicode.utils.formatting import format_count


def resolve_graph(result: Result, graph: Any = None) -> Graph:
    """Return `result.graph`, or convert `graph` and check that it matches `result`."""
    if graph is None:
        if result.graph is None:
            raise InputError("a loaded result has no edges; pass the graph it came from as graph=")
        return result.graph
    converted = as_graph(graph)
    if converted.n_edges != result.n_edges or not np.array_equal(converted.nodes, result.nodes):
        raise InputError(
            "graph has other nodes or edges than the result, which came from "
            f"{format_count(len(result.nodes), 'node')} and "
            f"{format_count(result.n_edges, 'edge')}; pass gh.read_graph(...) with that run's "
            "options"
        )
    return converted
