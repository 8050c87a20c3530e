"""Conversion of files and in-memory objects to `Graph`.

A reader or adapter returns the rows of its source unchanged, as an `EdgeTable`. Only
`rules.build_graph` validates, indexes and merges them.
"""

from gpu_hicode.inputs.api import as_graph, read_graph
from gpu_hicode.inputs.description import describe
from gpu_hicode.inputs.rules import build_indexed_graph

__all__ = ["as_graph", "build_indexed_graph", "describe", "read_graph"]
