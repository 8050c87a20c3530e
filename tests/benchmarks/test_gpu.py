import sys

import pytest

from benchmarks.gpu import STAGES, Part, run_stages


def test_timeouts_sum_to_less_than_eight_minutes():
    assert sum(max(part.timeout for part in stage.values()) for stage in STAGES) < 480


@pytest.mark.slow
def test_report_keeps_output_of_failed_and_timed_out_parts(tmp_path):
    stages = [
        {
            "hangs": Part(["sh", "-c", "echo started; sleep 600"], 1),
            "fails": Part([sys.executable, "-c", "exit('wrong')"], 60),
            "missing": Part([str(tmp_path / "missing")], 60),
        },
        {"passes": Part([sys.executable, "-c", "print('done')"], 60)},
    ]
    assert not run_stages(stages, tmp_path / "report.txt")
    sections = (tmp_path / "report.txt").read_text().split("== ")[1:]
    assert [(section.split(",")[0], section.split()[-1]) for section in sections] == [
        ("hangs: TIMED OUT", "started"),
        ("fails: FAILED (1)", "wrong"),
        ("missing: FAILED (127)", "PATH"),
        ("passes: ok", "done"),
    ]
    assert run_stages(stages[1:], tmp_path / "report.txt")
