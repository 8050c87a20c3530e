"""The Typer application and its commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from gpu_hicode._version import __version__
from gpu_hicode.cli import (
    compare,
    demo,
    doctor,
    generate,
    inspect,
    layers,
    louvain,
    multiview,
    predict,
    score,
)
from gpu_hicode.cli.options import expand_option_groups
from gpu_hicode.cli.terminal import print_stdout

PROGRAM = "gpu-hicode"

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback(invoke_without_command=True)
def _handle_global_options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find the hidden community layers of one graph, or the communities that several share.

    Start with: gpu-hicode demo
    """
    if version:
        print_stdout(f"{PROGRAM} {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


_COMMANDS: dict[str, Callable[..., None]] = {
    "layers": layers.run_layers,
    "multiview": multiview.run_multiview,
    "louvain": louvain.run_louvain,
    "predict": predict.run_predict,
    "compare": compare.run_compare,
    "demo": demo.run_demo,
    "inspect": inspect.run_inspect,
    "score": score.run_score,
    "doctor": doctor.run_doctor,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(expand_option_groups(_command))
app.add_typer(generate.app, name="generate")
