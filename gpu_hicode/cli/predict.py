"""`gpu-hicode predict`."""

from typing import Annotated

from typer import Argument

from gpu_hicode.cli import pipeline
from gpu_hicode.cli.options import Device, InputOptions, OutputOptions
from gpu_hicode.cli.terminal import print_stderr
from gpu_hicode.utils.formatting import format_count


def run_predict(
    result: Annotated[str, Argument(metavar="RESULT", help="A saved result.")],
    edges: Annotated[
        list[str], Argument(metavar="EDGES...", help="The new graph, or a file per view.")
    ],
    *,
    output_options: OutputOptions,
    device: Device = "auto",
    input_options: InputOptions,
) -> None:
    """Assign new nodes to the communities of a saved result.

    The old nodes keep their labels and community ids.

    Example: gpu-hicode predict january february.csv -o updated
    """
    from gpu_hicode import load
    from gpu_hicode.inputs import describe

    inputs = [*edges, input_options.nodes] if input_options.nodes else edges
    pipeline.check_output_directory(output_options, inputs)
    earlier = load(result)
    graph = pipeline.read_input_graph(edges, input_options, device, output_options.progress)
    print_stderr(describe(graph.reading))
    with pipeline.show_stage("Predicting", output_options.progress):
        updated = earlier.predict(graph, device=device)
    print_stderr(f"Labelled {format_count(len(updated.nodes) - len(earlier.nodes), 'new node')}.")
    pipeline.output_result(updated, output_options, inputs)
