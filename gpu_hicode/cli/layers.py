"""`gpu-hicode layers`."""

from typing import Annotated, Any, Literal

from typer import Argument, Option

from gpu_hicode.cli import pipeline
from gpu_hicode.cli.options import (
    InputOptions,
    MinCommunitySize,
    OutputOptions,
    RunOptions,
    make_value_option,
    parse_count_or_auto,
    parse_per_layer,
)
from gpu_hicode.utils.paths import is_url


def run_layers(
    edges: Annotated[str, Argument(metavar="EDGES", help="A graph file, a URL, or - for stdin.")],
    *,
    output_options: OutputOptions,
    layers: Annotated[
        str, Option(metavar="N|auto", help="The layer count; auto finds the significant ones.")
    ] = "auto",
    known: Annotated[
        list[str] | None,
        make_value_option(
            "PARTITION", "A layer to hold fixed: a --nodes column, a node table or a saved result."
        ),
    ] = None,
    method: Annotated[
        Literal["likelihood", "hicode"], Option(help="hicode is the published algorithm.")
    ] = "likelihood",
    weaken: Annotated[
        Literal["reduce_weight", "reduce_edge", "remove_edge"],
        Option(help="How a layer's edges are weakened."),
    ] = "reduce_weight",
    base: Annotated[
        Literal["auto", "louvain", "cugraph", "leiden"], Option(help="The base algorithm.")
    ] = "auto",
    rounds: Annotated[
        int | None, make_value_option("N", "Maximum refinement rounds per layer count.")
    ] = None,
    resolution: Annotated[
        float | None,
        make_value_option("X", "Automatic by default; a larger value gives smaller communities."),
    ] = None,
    communities: Annotated[
        str | None,
        make_value_option(
            "N,...", "The community count of each layer, such as 6,auto; one number applies to all."
        ),
    ] = None,
    min_community_size: MinCommunitySize = 1,
    checkpoint: Annotated[
        str | None,
        make_value_option("DIR", "Save completed steps here; the same command resumes from them."),
    ] = None,
    run_options: RunOptions,
    input_options: InputOptions,
) -> None:
    """Find the layers of one graph, the hidden ones included.

    Example: gpu-hicode layers edges.csv --nodes people.csv -o out
    """
    from gpu_hicode import find_layers
    from gpu_hicode.algorithms.layers.options import LayerOptions
    from gpu_hicode.storage.atomic_directory import OutputDirectory

    n_layers = parse_count_or_auto("--layers", layers)
    layer_options: dict[str, Any] = {"method": method, "weaken": weaken, "base": base}
    layer_options |= {"rounds": rounds, "resolution": resolution}
    counts = parse_per_layer("--communities", communities, 1)
    layer_options["communities"] = counts[0] if len(counts) == 1 else counts or None
    layer_options["min_community_size"] = min_community_size
    # Validate the options before the input is read.
    LayerOptions(n_layers if isinstance(n_layers, int) else None, **layer_options, restarts=1)
    if checkpoint is not None and not is_url(checkpoint):
        OutputDirectory(checkpoint).check_writable([])

    def run_search(graph: Any, **common_options: Any) -> Any:
        known_labels = pipeline.resolve_partitions("--known", known, graph, input_options)
        return find_layers(
            graph,
            n_layers,
            known=known_labels,
            checkpoint=checkpoint,
            **layer_options,
            **common_options,
        )

    pipeline.run_search_command(run_search, [edges], output_options, run_options, input_options)
