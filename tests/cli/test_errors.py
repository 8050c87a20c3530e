from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("layer", "Did you mean 'layers'"),
        ("layers", "Missing argument 'EDGES'"),
        ("layers missing.csv -o out", "missing.csv"),
        ("layers one/edges.csv --weight cost", "'cost'"),
        ("layers one/edges.csv --known dorm", "add --nodes TABLE"),
        ("layers one/edges.csv --nodes one/nodes.csv --known dorm", "'planted_1', 'planted_2'"),
        ("layers one/edges.csv -o one/edges.csv", "is a file"),
        ("multiview views/edges.csv --p 0.1,0.2,0.3 --q 0.1,0.2,0.3", "views"),
        ("score one one/nodes.csv", "one contains no summary.json"),
        ("score one/nodes.csv one/nodes.csv --column dorm", "'planted_1', 'planted_2'"),
        ("generate synl4 -o one", "already contains edges.csv"),
        ("generate even -n 10 -o out", "n must be"),
        ("generate multiview-scenario nope -o out", "corr2"),
        ("generate block-model -n 9 --communities 2.5 --p 1 -o out", "integers"),
        # These are rejected before the nonexistent input is read.
        ("layers absent --metod hicode", "--method"),
        ("layers absent --method best", "'likelihood', 'hicode'"),
        ("layers absent --layers many", "--layers must be 'auto' or"),
        ("layers absent --layers 99", "from 1 to 16"),
        ("layers absent --resolution nan", "resolution must be"),
        ("layers absent --seed -1", "--seed"),
        ("layers absent --export png -o out", "graphml, gexf"),
        ("layers absent --parquet", "add -o DIR"),
        ("layers absent -o one/edges.csv/out", "cannot write to"),
        ("layers absent --checkpoint one/edges.csv/steps", "cannot write to"),
        ("layers absent -o -", "--json"),
        ("layers absent -o found.csv", "name a directory"),
        ("layers absent -o nosuchscheme://out", "URL"),
        ("multiview absent --p 11=0.1,11=0.2", "each key once"),
    ],
)
def test_user_error_prints_one_line_and_exits_2(run_cli, line, cause):
    status, stdout, stderr = run_cli(line)
    (message,) = (
        error_line for error_line in stderr.splitlines() if not error_line.startswith("Read ")
    )
    assert (status, stdout) == (2, "")
    assert message.startswith("Error: ")
    assert cause in message
    assert not Path("out").exists()


def test_output_conflict_is_detected_before_reading_input(run_cli):
    Path("summary.json").write_text("{}")
    assert "--overwrite" in run_cli("layers absent -o .").stderr


def test_overwrite_never_replaces_node_table(run_cli):
    Path("communities.csv").write_text("node,team\n0,a\n")
    assert "is an input" in run_cli("layers absent --nodes communities.csv -o . --overwrite").stderr


def test_invalid_scheduler_address_is_rejected(run_cli):
    pytest.importorskip("distributed")
    status, _, stderr = run_cli("layers absent --scheduler nosuchscheme://x")
    assert (status, "check --scheduler" in stderr) == (2, True)
