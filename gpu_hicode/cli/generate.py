"""`gpu-hicode generate`: a subcommand for each model of `gh.generate`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer
from typer import Argument, Option

from gpu_hicode.cli import pipeline
from gpu_hicode.cli.options import (
    OUTPUT_OPTION,
    P_OPTION,
    Q_OPTION,
    Device,
    Overwrite,
    Seed,
    expand_option_groups,
    make_flag_option,
    make_value_option,
    parse_distribution,
    parse_numbers,
)
from gpu_hicode.cli.terminal import print_stderr
from gpu_hicode.utils.formatting import format_count

app = typer.Typer(
    help="Generate a graph with planted communities.\n\n"
    "Writes edges.csv, and the labels as nodes.csv.",
    subcommand_metavar="MODEL [OPTIONS]",
)

NodeCount = Annotated[int, Option("--n", "-n", metavar="N", help="The number of nodes.")]


@dataclass(frozen=True)
class GenerateOptions:
    """The options of every model."""

    output: Annotated[str, OUTPUT_OPTION]
    overwrite: Overwrite = False
    parquet: Annotated[bool, make_flag_option("--parquet", "Write Parquet, not CSV.")] = False
    seed: Seed = 0
    device: Device = "auto"


def _register_model(name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return lambda command: app.command(name)(expand_option_groups(command))


@_register_model("synl4")
def generate_synl4(*, generate_options: GenerateOptions) -> None:
    """The HICODE paper's SynL4: four layers on 240 nodes."""
    _write_graph(generate_options, "synl4")


@_register_model("even")
def generate_even(*, n: NodeCount = 10_000, generate_options: GenerateOptions) -> None:
    """Three layers, with communities of 50, 100 and 200 nodes."""
    _write_graph(generate_options, "even", n)


@_register_model("skewed")
def generate_skewed(*, n: NodeCount = 10_000, generate_options: GenerateOptions) -> None:
    """Three layers, with unequal communities and hubs."""
    _write_graph(generate_options, "skewed", n)


@_register_model("block-model")
def generate_block_model(
    *,
    n: NodeCount,
    communities: Annotated[
        str, make_value_option("K,K,...", "The number of communities in each layer.")
    ],
    p: Annotated[
        str, make_value_option("X,X,...", "Each layer's intra-community edge probability.", "--p")
    ],
    noise: Annotated[float, Option(metavar="X", help="The background edge probability.")] = 0.0,
    size_spread: Annotated[
        float, Option(metavar="X", help="The sigma of lognormal community sizes.")
    ] = 0.0,
    degree_tail: Annotated[
        float | None, make_value_option("X", "The Pareto exponent of degrees.")
    ] = None,
    generate_options: GenerateOptions,
) -> None:
    """A layered block model with the given parameters."""
    counts, probabilities = (
        parse_numbers("--communities", communities, int),
        parse_numbers("--p", p),
    )
    model_options = {"noise": noise, "size_spread": size_spread, "degree_tail": degree_tail}
    _write_graph(generate_options, "block_model", n, counts, probabilities, **model_options)


@_register_model("multiview-scenario")
def generate_multiview_scenario(
    name: Annotated[
        str,
        Argument(metavar="NAME", help="single, identical, indep3, corr2, corr4, assdis or noise4."),
    ],
    *,
    n: NodeCount = 2000,
    signal: Annotated[
        float, Option(metavar="J", help="Signal strength; the threshold is 2.")
    ] = 2.0,
    generate_options: GenerateOptions,
) -> None:
    """Views of two communities, at a set distance from the threshold."""
    _write_graph(generate_options, "multiview_scenario", name, n, signal)


@_register_model("multiview-sbm")
def generate_multiview_sbm(
    *,
    n: NodeCount,
    p: Annotated[str, P_OPTION],
    q: Annotated[str, Q_OPTION],
    communities: Annotated[
        str, Option(metavar="K|SIZES", help="A count of equal communities, or their sizes.")
    ] = "2",
    generate_options: GenerateOptions,
) -> None:
    """A multi-view block model with the given parameters."""
    sizes = parse_numbers("--communities", communities, int)
    count = sizes[0] if len(sizes) == 1 else sizes
    _write_graph(
        generate_options,
        "multiview_sbm",
        n,
        parse_distribution("--p", p),
        parse_distribution("--q", q),
        communities=count,
    )


def _write_graph(
    generate_options: GenerateOptions, model: str, *arguments: Any, **options: Any
) -> None:
    import pyarrow as pa

    from gpu_hicode import generate
    from gpu_hicode.backends.arrays import to_host
    from gpu_hicode.storage.atomic_directory import OutputDirectory
    from gpu_hicode.storage.tables import serialize_table

    file_names = [
        f"{stem}.{'parquet' if generate_options.parquet else 'csv'}" for stem in ("edges", "nodes")
    ]
    output_directory = OutputDirectory(
        generate_options.output, overwrite=generate_options.overwrite
    )
    output_directory.check_writable(file_names)
    with pipeline.show_stage("Generating", "auto"):
        generator = getattr(generate, model)
        graph, labels = generator(
            *arguments, **options, seed=generate_options.seed, device=generate_options.device
        )
        # A generated node's id is its index.
        edges = {
            name: to_host(column)
            for name, column in graph.pairs._asdict().items()
            if column is not None
        }
        if "view" in edges:
            edges["view"] = pa.array(graph.views, pa.large_string()).take(edges["view"])
        nodes = {"node": graph.nodes, **pipeline.build_planted_columns(labels)}
        tables = zip(file_names, (edges, nodes), strict=True)
        output_directory.write(
            {name: serialize_table(name, pa.table(table)) for name, table in tables}
        )
    nodes_text, edges_text = (
        format_count(graph.n_nodes, "node"),
        format_count(graph.n_edges, "edge"),
    )
    print_stderr(f"Generated {nodes_text} and {edges_text}.")
    pipeline.print_written_files(generate_options.output, file_names)
