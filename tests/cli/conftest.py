from typing import NamedTuple

import pytest

from gpu_hicode.cli import main


class CommandResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture(scope="session")
def generated_directory(tmp_path_factory):
    """A directory with a two-layer graph in one/, and a two-view graph in views/."""
    directory = tmp_path_factory.mktemp("generated")
    for name, model in {
        "one": "block-model -n 90 --communities 3,5 --p 0.6,0.7",
        "views": "multiview-sbm -n 60 --p 11=0.4,10=0.1 --q 01=0.1",
    }.items():
        assert main(["generate", *model.split(), "-o", str(directory / name)]) == 0
    return directory


@pytest.fixture
def run_cli(capsys, generated_directory, monkeypatch, tmp_path):
    """Return a function that runs a command in a new directory with links to one/ and views/."""
    monkeypatch.chdir(tmp_path)
    for name in ("one", "views"):
        (tmp_path / name).symlink_to(generated_directory / name)
    capsys.readouterr()

    def run_command(line, *extra_arguments):
        return CommandResult(main([*line.split(), *extra_arguments]), *capsys.readouterr())

    return run_command
