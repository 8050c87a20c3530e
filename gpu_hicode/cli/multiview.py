"""`gpu-hicode multiview`."""

from functools import partial
from typing import Annotated, Literal

from typer import Argument, Option

from gpu_hicode.cli import pipeline
from gpu_hicode.cli.options import (
    P_OPTION,
    Q_OPTION,
    InputOptions,
    MinCommunitySize,
    OutputOptions,
    RunOptions,
    make_value_option,
    parse_count_or_auto,
    parse_distribution,
    parse_keyed_numbers,
)
from gpu_hicode.utils.validation import check_positive


def run_multiview(
    edges: Annotated[
        list[str], Argument(metavar="EDGES...", help="A file per view, or one with a view column.")
    ],
    *,
    output_options: OutputOptions,
    communities: Annotated[str, Option(metavar="N|auto", help="The community count.")] = "auto",
    p: Annotated[str | None, P_OPTION] = None,
    q: Annotated[str | None, Q_OPTION] = None,
    observed: Annotated[
        Literal["auto", "all"],
        Option(help="auto treats a view's excess isolated nodes as unobserved; all does not."),
    ] = "auto",
    resolution: Annotated[
        float | None,
        make_value_option("X", "Partition the summed views; larger gives smaller communities."),
    ] = None,
    view_weights: Annotated[
        str | None,
        make_value_option("X,...", "Sum the views with these weights: 2,1 or rna=2,atac=1."),
    ] = None,
    min_community_size: MinCommunitySize = 1,
    run_options: RunOptions,
    input_options: InputOptions,
) -> None:
    """Find the communities that several graphs share.

    Example: gpu-hicode multiview calls.csv mails.csv visits.csv -o out
    """
    from gpu_hicode import recover_multiview

    recover = partial(
        recover_multiview,
        communities=parse_count_or_auto("--communities", communities),
        p=parse_distribution("--p", p),
        q=parse_distribution("--q", q),
        observed=observed,
        resolution=None if resolution is None else check_positive("--resolution", resolution),
        view_weights=parse_keyed_numbers("--view-weights", view_weights, "rna=2,atac=1"),
        min_community_size=min_community_size,
    )
    pipeline.run_search_command(recover, edges, output_options, run_options, input_options)
