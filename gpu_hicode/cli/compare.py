"""`gpu-hicode compare`."""

from typing import Annotated

from typer import Argument, Option

from gpu_hicode.cli import pipeline
from gpu_hicode.cli.options import OUTPUT_OPTION, AsJson, Device, Overwrite, make_flag_option
from gpu_hicode.cli.terminal import print_json, print_stderr, print_stdout, print_table


def run_compare(
    before: Annotated[str, Argument(metavar="BEFORE", help="The earlier saved result.")],
    after: Annotated[str, Argument(metavar="AFTER", help="The later saved result.")],
    *,
    output: Annotated[str | None, OUTPUT_OPTION] = None,
    overwrite: Overwrite = False,
    report: Annotated[
        bool, make_flag_option("--report/--no-report", "Write comparison.html (default).")
    ] = True,
    min_confidence: Annotated[
        float, Option(metavar="X", help="The confidence that a change needs; 0 reports them all.")
    ] = 0.9,
    as_json: AsJson = False,
    device: Device = "auto",
) -> None:
    """Report what changed between two results.

    Lists the communities that split, merged, appeared, dissolved, grew or shrank, and the nodes
    that moved. The two results need not have the same nodes.

    Example: gpu-hicode compare january february -o changes
    """
    from gpu_hicode import compare_results
    from gpu_hicode.storage.atomic_directory import OutputDirectory
    from gpu_hicode.storage.comparisons import FILE_NAMES

    if output is not None:
        OutputDirectory(output, overwrite=overwrite).check_writable(FILE_NAMES)
    changes = compare_results(before, after, min_confidence=min_confidence, device=device)
    names = [] if output is None else changes.save(output, overwrite=overwrite, report=report)
    if as_json:
        counts = {name: value for name, value in vars(changes).items() if name.startswith("n_")}
        layers = changes.summary().reset_index().to_dict("records")
        headline, caveats = changes.format_headline(), changes.caveats
        print_json({"headline": headline, **counts, "layers": layers, "caveats": caveats})
    else:
        print_stdout(changes.format_headline())
        print_stdout(changes.format_node_counts())
        print_table(changes.summary())
        for caveat in changes.caveats:
            print_stdout(caveat)
    if output is None:
        print_stderr("Nothing was saved; add -o DIR to keep the list of changes and a report.")
    else:
        pipeline.print_written_files(output, names)
