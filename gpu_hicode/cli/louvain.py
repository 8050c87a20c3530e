"""`gpu-hicode louvain`."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from gpu_hicode.cli import pipeline
from gpu_hicode.cli.options import (
    InputOptions,
    MinCommunitySize,
    OutputOptions,
    PartitionOptions,
    parse_count_or_auto,
)
from gpu_hicode.utils.validation import check_positive


def run_louvain(
    edges: Annotated[str, Argument(metavar="EDGES", help="A graph file, a URL, or - for stdin.")],
    *,
    output_options: OutputOptions,
    resolution: Annotated[
        float, Option(metavar="X", help="A larger value gives smaller communities.")
    ] = 1.0,
    communities: Annotated[str, Option(metavar="N|auto", help="The community count.")] = "auto",
    min_community_size: MinCommunitySize = 1,
    partition_options: PartitionOptions,
    input_options: InputOptions,
) -> None:
    """Find one partition of high modularity.

    Example: gpu-hicode louvain edges.csv --min-community-size 10 -o out
    """
    from gpu_hicode import louvain

    count = parse_count_or_auto("--communities", communities)
    run_search = partial(
        louvain,
        resolution=check_positive("--resolution", resolution),
        communities=count if isinstance(count, int) else None,
        min_community_size=min_community_size,
    )
    pipeline.run_search_command(
        run_search, [edges], output_options, partition_options, input_options
    )
