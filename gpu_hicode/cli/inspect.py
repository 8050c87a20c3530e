"""`gpu-hicode inspect`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from gpu_hicode.cli import pipeline
from gpu_hicode.cli.options import AsJson, InputOptions
from gpu_hicode.cli.terminal import print_json, print_stdout, print_table

if TYPE_CHECKING:
    from gpu_hicode.core.graph import Graph

_N_PREVIEW_EDGES = 5
_OMITTED_KEYS = ("origin", "lists_nodes", "parts")


def run_inspect(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="A graph file, or one for each view.")
    ],
    *,
    as_json: AsJson = False,
    input_options: InputOptions,
) -> None:
    """Show how a file is read, and what is merged or dropped."""
    from gpu_hicode.core.graph import COOEdges
    from gpu_hicode.inputs import describe

    graph = pipeline.read_input_graph(files, input_options, "cpu", "auto")
    metadata = {**graph.reading, **_compute_graph_metadata(graph)}
    if as_json:
        print_json(metadata)
        return
    print_stdout(describe(graph.reading))
    print_stdout()
    for name, value in metadata.items():
        if name not in _OMITTED_KEYS and value not in (None, [], {}):
            print_stdout(f"  {name.replace('_', ' '):<16} {_format_metadata(value)}")
    for part in graph.reading.get("parts", ()):
        print_stdout(f"  {describe(part)}")
    if graph.n_edges:
        preview = COOEdges(
            *(None if column is None else column[:_N_PREVIEW_EDGES] for column in graph.pairs)
        )
        print_stdout()
        print_stdout("The first edges, in the order of their nodes:")
        print_table(replace(graph, pairs=preview).edges.astype(object))


def _compute_graph_metadata(graph: Graph) -> dict[str, Any]:
    """Return statistics that reveal a misread file and that `graph.reading` lacks."""
    import numpy as np

    source, target, *_ = graph.pairs.sum_views()
    degrees = sum(np.bincount(endpoints, minlength=graph.n_nodes) for endpoints in (source, target))
    metadata = {
        "integer_ids": graph.nodes.dtype.kind in "iu",
        "isolated_nodes": int(np.count_nonzero(degrees == 0)),
        "largest_degree": int(np.max(degrees)),
        "attributes": [] if graph.attributes is None else list(map(str, graph.attributes)),
    }
    if (weight := graph.pairs.weight) is not None and len(weight):
        metadata["weights"] = {"least": float(weight.min()), "greatest": float(weight.max())}
    return metadata


def _format_metadata(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_format_metadata(item)}" for name, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_format_metadata, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value if any(map(str.isalnum, value)) else repr(value)
    return f"{value:,}" if isinstance(value, int) else str(value)
