"""`gpu-hicode demo`."""

from dataclasses import replace

from gpu_hicode.cli import pipeline
from gpu_hicode.cli.options import PROGRESS_BY_MODE, Device, OutputOptions, Seed
from gpu_hicode.cli.terminal import print_json, print_stderr, print_stdout, print_table
from gpu_hicode.utils.formatting import format_count


def run_demo(*, output_options: OutputOptions, seed: Seed = 0, device: Device = "auto") -> None:
    """Recover four planted layers, and compare the result with Louvain."""
    import pandas as pd

    from gpu_hicode import find_layers, generate, louvain, metrics
    from gpu_hicode.outputs.saving import build_default_explanation

    pipeline.check_output_directory(output_options)
    graph, planted = generate.block_model(
        240, [10, 8, 6, 5], [0.5, 0.4, 0.3, 0.22], noise=0.005, seed=seed, device=device
    )
    print_stderr(
        f"Planted {format_count(len(planted), 'layer')} in {format_count(graph.n_nodes, 'node')} "
        f"and {format_count(graph.n_edges, 'edge')}."
    )
    truth = pd.DataFrame(pipeline.build_planted_columns(planted))
    graph = replace(graph, attributes=truth.astype("category"))
    result = find_layers(
        graph, device=device, seed=seed, progress=PROGRESS_BY_MODE[output_options.progress]
    )
    louvain_result = louvain(
        graph, device=device, seed=seed, progress=PROGRESS_BY_MODE[output_options.progress]
    )

    matches = metrics.best_layers(result.labels, planted)
    scores = pd.DataFrame(
        {
            "communities": truth.nunique().to_numpy(),
            "best_layer": matches["layer"],
            "f1": matches["f1"],
            "louvain_f1": metrics.best_layers(louvain_result.labels, planted)["f1"],
        }
    ).rename_axis("planted_layer")
    with pipeline.show_stage("Summarizing", output_options.progress):
        summary = pipeline.save_and_summarize(
            result,
            output_options,
            build_default_explanation(result) if output_options.output else None,
        )
    if output_options.as_json:
        print_json(summary | {"scores": scores.reset_index().to_dict("records")})
    else:
        print_stdout(f"Found {result.format_headline()}")
        print_table(result.summary())
        print_stdout("How well each planted layer was recovered (an F1 of 1 is exact):")
        print_table(scores)
    if output_options.output is None:
        print_stderr(
            "For the report, add -o DIR. For your own graph: gpu-hicode layers EDGES -o DIR"
        )
    else:
        pipeline.print_written_files(output_options.output, [*summary["sha256"], "summary.json"])
