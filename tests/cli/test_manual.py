import re
import shlex
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "commands.md"


def test_documented_commands_succeed(run_cli):
    lines = re.findall(r"^gpu-hicode (.+)$", MANUAL.read_text(encoding="utf-8"), re.MULTILINE)
    assert [run_cli("", *shlex.split(line)).status for line in lines] == [0] * 5
