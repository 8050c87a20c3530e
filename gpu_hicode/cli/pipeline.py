"""The stages that commands share: validate, read, connect, save and print."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from gpu_hicode.cli.options import (
    PROGRESS_BY_MODE,
    InputOptions,
    OutputOptions,
    PartitionOptions,
    RunOptions,
    parse_per_layer,
)
from gpu_hicode.cli.terminal import print_json, print_stderr, print_stdout, print_table
from gpu_hicode.errors import InputError
from gpu_hicode.utils.formatting import format_count, format_value, format_values
from gpu_hicode.utils.imports import import_optional
from gpu_hicode.utils.paths import get_display_name, is_url
from gpu_hicode.utils.progress import open_progress_reporter
from gpu_hicode.utils.validation import check_integer

if TYPE_CHECKING:
    import pandas as pd

    from gpu_hicode.core.graph import Graph
    from gpu_hicode.results.base import Result

_CONNECT_TIMEOUT_SECONDS = 10


def run_search_command(
    run_search: Callable[..., Result],
    paths: Sequence[str],
    output_options: OutputOptions,
    run_options: PartitionOptions,
    input_options: InputOptions,
) -> None:
    """Run a search command: validate, read `paths`, call `run_search` and output."""
    from gpu_hicode.inputs import describe

    inputs = [*paths, input_options.nodes] if input_options.nodes else paths
    check_output_directory(output_options, inputs)
    levels = parse_per_layer("--level", run_options.level, 0)
    with _open_restart_options(run_options) as restart_options:
        graph = read_input_graph(paths, input_options, run_options.device, output_options.progress)
        print_stderr(describe(graph.reading))
        result = run_search(
            graph,
            initial=resolve_partitions("--initial", run_options.initial, graph, input_options),
            device=run_options.device,
            seed=run_options.seed,
            progress=PROGRESS_BY_MODE[output_options.progress],
            **restart_options,
        )
    if levels:
        with show_stage("Selecting levels", output_options.progress):
            result = _select_levels(result, levels)
    output_result(result, output_options, inputs)


@contextmanager
def _open_restart_options(run_options: PartitionOptions) -> Iterator[dict[str, Any]]:
    """Yield the arguments `restarts` and `client`, if the command has those flags."""
    if not isinstance(run_options, RunOptions):
        yield {}
        return
    with _connect_scheduler(run_options.scheduler) as client:
        yield {"restarts": run_options.restarts, "client": client}


def _select_levels(result: Result, levels: Sequence[int | None]) -> Result:
    """Return `result` with the given level of each layer, where None keeps the default."""
    if len(levels) > (n_layers := len(result.get_partitions())):
        raise InputError(
            f"--level has {len(levels)} values, but the result has "
            f"{format_count(n_layers, 'layer')}; give at most one value per layer"
        )
    for layer, level in enumerate(levels, 1):
        if level is not None:
            n_levels = len(result.summarize_hierarchy(layer))
            check_integer(f"--level of layer {layer}", level, 0, n_levels - 1)
            result = result.select_level(level, layer)
    return result


@contextmanager
def show_stage(name: str, progress: str) -> Iterator[None]:
    """Report stage `name`, for work that does not report its own progress."""
    with open_progress_reporter(PROGRESS_BY_MODE[progress]) as report:
        report(name, 0, None)
        yield


def check_output_directory(output_options: OutputOptions, inputs: Collection[str] = ()) -> None:
    """Raise InputError for an unusable output directory, before the search starts."""
    from gpu_hicode.outputs.saving import list_file_names
    from gpu_hicode.storage.atomic_directory import OutputDirectory

    if output_options.output is not None:
        output_directory = OutputDirectory(
            output_options.output, overwrite=output_options.overwrite, inputs=inputs
        )
        output_directory.check_writable(list_file_names(**_get_format_options(output_options)))
    elif output_options.parquet or output_options.export:
        raise InputError("--parquet and --export need an output directory; add -o DIR")


def read_input_graph(
    paths: Sequence[str], input_options: InputOptions, device: str, progress: str
) -> Graph:
    """Read one path as a graph, or several paths as its views."""
    from gpu_hicode.inputs import as_graph

    with show_stage("Reading", progress):
        files = paths[0] if len(paths) == 1 else list(paths)
        return as_graph(files, **asdict(input_options), device=device)


def resolve_partitions(
    option: str, values: Sequence[str] | None, graph: Graph, input_options: InputOptions
) -> Any:
    """Return the partitions that `values` name as a label matrix, or None if there are none."""
    import numpy as np

    rows = [
        _resolve_partition(option, value, graph, input_options.encoding) for value in values or ()
    ]
    return np.concatenate(rows) if rows else None


def _resolve_partition(option: str, value: str, graph: Graph, encoding: str | None) -> Any:
    from gpu_hicode.inputs.partitions import as_partitions
    from gpu_hicode.inputs.sources import prefix_errors

    table = graph.attributes
    from gpu_hicode.inputs.partitions import match_columns

    if table is not None and match_columns(value, table):
        with prefix_errors(option):
            return as_partitions(value, graph)
    if is_url(value) or os.path.exists(value):  # noqa: PTH110 (Path raises on a long name)
        return as_partitions(read_partition_table(value, encoding, graph.nodes), graph)
    names = "" if table is None else format_values(table.columns)
    remedy = f"the columns are {names}" if names else "add --nodes TABLE with that column"
    raise InputError(
        f"{option} {format_value(value)} is neither a node column nor a file; {remedy}"
    )


def read_partition_table(path: str, encoding: str | None, graph_ids: Any = None) -> pd.DataFrame:
    """Read a saved result or a node table as a frame of labels indexed by node."""
    from gpu_hicode.inputs.nodes import read_node_table
    from gpu_hicode.storage.loading import is_saved, load

    if not is_saved(path) and not _is_non_parquet_directory(path):
        return read_node_table(path, encoding=encoding, graph_ids=graph_ids)
    result = load(path)
    table = result.to_frame().drop(columns=list(result.get_confidences())).set_index("node")
    table.attrs["bipartite"] = result.sides is not None
    return table


def _is_non_parquet_directory(path: str) -> bool:
    """Return whether `path` is a directory that is not a Parquet dataset."""
    return Path(path).is_dir() and not any(Path(path).rglob("*.parquet"))


def as_label_matrix(table: pd.DataFrame) -> Any:
    """Convert a `table` in node order to a label matrix with one row per column."""
    from gpu_hicode.inputs.partitions import as_partitions

    columns = [column.to_numpy(dtype=object) for _, column in table.items()]
    return as_partitions(columns, SimpleNamespace(nodes=table.index))


@contextmanager
def _connect_scheduler(address: str | None) -> Iterator[Any]:
    """Yield a client of the Dask scheduler at `address`, or None without an address."""
    if not address:
        yield None
        return
    distributed = import_optional("distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot connect to a Dask scheduler at {address!r} ({error}); check --scheduler"
        ) from error
    with client:
        if not client.nthreads():
            print_stderr("The Dask scheduler has no workers yet; the search will wait for one.")
        yield client


def output_result(result: Result, output_options: OutputOptions, inputs: Collection[str]) -> None:
    """Print `result`, and save it if an output directory is set."""
    from gpu_hicode.outputs.saving import build_default_explanation

    with show_stage("Writing" if output_options.output else "Summarizing", output_options.progress):
        explanation = build_default_explanation(result)
        summary = save_and_summarize(result, output_options, explanation, inputs)
    if output_options.as_json:
        print_json(summary)
    else:
        print_stdout(result.format_headline())
        print_table(result.summary())
        if verdict := getattr(result, "verdict", None):
            print_stdout(verdict())
        for layer, rows in enumerate(summary.get("hierarchy") or (), 1):
            print_stdout(_format_levels(rows, layer if result.labels.ndim > 1 else None))
        for line in () if explanation is None else explanation.format_lines():
            print_stdout(line)
    if output_options.output is None:
        print_stderr("Nothing was saved; add -o DIR to keep each node's communities and a report.")
    else:
        print_written_files(output_options.output, [*summary["sha256"], "summary.json"])


def _format_levels(rows: Sequence[dict[str, Any]], layer: int | None) -> str:
    """Return a line with the community count that each value of --level gives."""
    counts = ", ".join(
        f"{level}={row['communities']}{' (selected)' * row['is_default']}"
        for level, row in enumerate(rows)
    )
    return f"Communities by level{f' in layer {layer}' if layer else ''}: {counts}"


def save_and_summarize(
    result: Result, output_options: OutputOptions, explanation: Any, inputs: Collection[str] = ()
) -> dict[str, Any]:
    """Return the summary of `result`, and save it if an output directory is set."""
    from gpu_hicode.outputs.saving import save
    from gpu_hicode.storage import layout

    if output_options.output is None:
        return layout.build_summary(result, explanation)
    options = {
        "overwrite": output_options.overwrite,
        "inputs": inputs,
        **_get_format_options(output_options),
    }
    return save(result, output_options.output, explanation=explanation, **options)


def build_planted_columns(labels: Any) -> dict[str, Any]:
    """Return a generator's `labels` as the columns of a node table."""
    if labels.ndim == 1:
        return {"planted": labels}
    return {f"planted_{number}": row for number, row in enumerate(labels, 1)}


def print_written_files(output_directory: str, names: Collection[str]) -> None:
    """Print the `names` of the written files to standard error."""
    print_stderr(f"Wrote {', '.join(names)} to {get_display_name(output_directory)}")


def _get_format_options(output_options: OutputOptions) -> dict[str, Any]:
    export = [
        export_format.strip().lower()
        for value in output_options.export or ()
        for export_format in value.split(",")
    ]
    return {"parquet": output_options.parquet, "export": export, "report": output_options.report}
