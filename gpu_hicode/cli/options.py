"""The options that several commands share, each declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Option

from gpu_hicode.errors import InputError


def make_value_option(metavar: str, help: str, *names: str) -> Any:
    """Return a Typer option whose value the library validates."""
    return Option(*names, metavar=metavar, help=help, show_default=False)


def make_flag_option(name: str, help: str) -> Any:
    """Return a Boolean Typer option."""
    return Option(name, help=help, show_default=False)


Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where to compute.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
MinCommunitySize = Annotated[
    int, Option(min=1, metavar="N", help="Merge smaller communities with adjacent ones.")
]
AsJson = Annotated[bool, make_flag_option("--json", "Print JSON instead of text.")]
Overwrite = Annotated[
    bool, make_flag_option("--overwrite", "Replace an earlier run's output files.")
]
Encoding = Annotated[
    str | None, make_value_option("NAME", "The encoding of text files, if not UTF-8.")
]
ProgressMode = Annotated[
    Literal["auto", "plain", "none"],
    Option(help="auto: a bar, on a terminal only. plain: lines, for a log."),
]
PROGRESS_BY_MODE: dict[str, bool | str] = {"auto": True, "plain": "plain", "none": False}
OUTPUT_OPTION = make_value_option("DIR", "The output directory or fsspec URL.", "--output", "-o")


@dataclass(frozen=True)
class OutputOptions:
    """The flags that control output. Field names are flag names."""

    output: Annotated[str | None, OUTPUT_OPTION] = None
    overwrite: Overwrite = False
    parquet: Annotated[
        bool, make_flag_option("--parquet", "Write the table as Parquet, not CSV.")
    ] = False
    export: Annotated[
        list[str] | None,
        make_value_option(
            "FORMAT", "Also write the graph (graphml, gexf) or the communities (gmt, gmt-levels)."
        ),
    ] = None
    report: Annotated[
        bool, make_flag_option("--report/--no-report", "Write report.html (default).")
    ] = True
    as_json: AsJson = False
    progress: ProgressMode = "auto"


@dataclass(frozen=True)
class InputOptions:
    """The flags that are passed to `as_graph`."""

    nodes: Annotated[
        str | None,
        make_value_option(
            "TABLE", "A table with a row per node: adds isolated nodes, and attributes to match."
        ),
    ] = None
    node_column: Annotated[
        str | None, make_value_option("COLUMN", "The ids in the --nodes table.")
    ] = None
    source: Annotated[
        str | None, make_value_option("COLUMN", "Sources, by name or number from 1.")
    ] = None
    target: Annotated[str | None, make_value_option("COLUMN", "Targets, likewise.")] = None
    weight: Annotated[
        str | None, make_value_option("COLUMN", "The weights; 'none' ignores them.")
    ] = None
    view: Annotated[
        str | None, make_value_option("COLUMN", "Each edge's view; 'none' ignores it.")
    ] = None
    format: Annotated[
        str | None, make_value_option("NAME", "The file format; detected by default.")
    ] = None
    duplicates: Annotated[
        Literal["sum", "max"] | None, Option(help="How to merge duplicate edges.")
    ] = None
    bipartite: Annotated[
        bool | None,
        make_flag_option("--bipartite/--no-bipartite", "Whether the columns are two node types."),
    ] = None
    header: Annotated[
        bool | None,
        make_flag_option("--header/--no-header", "Whether the first row names the columns."),
    ] = None
    encoding: Encoding = None
    decimal: Annotated[Literal[".", ","] | None, Option(help="The weights' decimal mark.")] = None
    sheet: Annotated[
        str | None,
        make_value_option("NAME", "A workbook's sheet, a .mat variable or a Pajek network."),
    ] = None


@dataclass(frozen=True)
class PartitionOptions:
    """The flags of every command that finds communities."""

    initial: Annotated[
        list[str] | None,
        make_value_option(
            "PARTITION", "Initial labels: a --nodes column, a node table or a saved result."
        ),
    ] = None
    level: Annotated[
        str | None,
        make_value_option(
            "N,...", "The hierarchy level to output for each layer: 0 (the coarsest), ... or auto."
        ),
    ] = None
    seed: Seed = 0
    device: Device = "auto"


@dataclass(frozen=True)
class RunOptions(PartitionOptions):
    """The flags of a search that can be restarted."""

    restarts: Annotated[
        int, Option(min=1, metavar="N", help="Search this many times, and keep the best.")
    ] = 1
    scheduler: Annotated[
        str | None,
        make_value_option("ADDRESS", "A Dask scheduler, on whose workers the searches run."),
    ] = None


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Expose each dataclass parameter of `command` to Typer as one option per field."""
    parameters = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if is_dataclass(parameter.annotation)
    }
    group_fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat_parameters = [
        field.replace(kind=field.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for field in group_fields.get(name, {name: parameter}).values()
    ]

    @wraps(command)
    def call_with_groups(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in group_fields[name]})
        command(**values)

    call_with_groups.__signature__ = inspect.Signature(flat_parameters)  # type: ignore[attr-defined]
    call_with_groups.__annotations__ = {
        parameter.name: parameter.annotation for parameter in flat_parameters
    }
    return call_with_groups


def parse_count_or_auto(name: str, value: str) -> int | str:
    """Parse the `value` of option `name` as a positive integer or "auto"."""
    if value.lower() == "auto":
        return "auto"
    if not value.isdecimal() or len(value) > 18 or int(value) == 0:
        raise InputError(f"{name} must be 'auto' or an integer of at least 1; got {value!r}")
    return int(value)


def parse_per_layer(name: str, value: str | None, low: int) -> list[int | None]:
    """Parse a `value` such as "6,auto" as integers of at least `low`, with None for "auto"."""
    parts = [] if value is None else [part.strip().lower() for part in value.split(",")]
    if not all(
        part == "auto" or (part.isdecimal() and len(part) <= 18 and int(part) >= low)
        for part in parts
    ):
        raise InputError(
            f"{name} takes 'auto' or an integer of at least {low} for each layer, separated by "
            f"commas; got {value!r}"
        )
    return [None if part == "auto" else int(part) for part in parts]


def parse_numbers(name: str, value: str, convert: Callable[[str], Any] = float) -> list[Any]:
    """Parse a comma-separated `value` such as "4,5,10"."""
    try:
        return [convert(part) for part in value.split(",")]
    except ValueError:
        type_name = "integers" if convert is int else "numbers"
        raise InputError(f"{name} must be comma-separated {type_name}; got {value!r}") from None


def parse_distribution(name: str, value: str | None) -> list[float] | dict[str, float] | None:
    """Parse --p or --q: "0.1,0.2" for independent views, or "11=0.1,10=0.02" by pattern."""
    return parse_keyed_numbers(name, value, "11=0.1,10=0.02")


def parse_keyed_numbers(
    name: str, value: str | None, example: str
) -> list[float] | dict[str, float] | None:
    """Parse comma-separated numbers as a list or, if each has a key as in `example`, a dict."""
    if value is None or "=" not in value:
        return None if value is None else parse_numbers(name, value)
    pairs = [part.rsplit("=", 1) for part in value.split(",")]
    try:
        numbers = {key.strip(): float(number) for key, number in pairs}
    except ValueError:
        numbers = {}
    if len(numbers) != len(pairs):
        raise InputError(f"{name} takes each key once, as in {example}; got {value!r}")
    return numbers


P_OPTION = make_value_option(
    "LAW",
    "Intra-community edge probabilities: one per independent view (0.1,0.2), or one per pattern "
    "(11=0.1,10=0.02).",
    "--p",
)
Q_OPTION = make_value_option("LAW", "Inter-community edge probabilities, as for --p.", "--q")
