"""Every Python example in the manual runs, top to bottom per page."""

import re
from pathlib import Path

import pytest

from gpu_hicode.backends.selection import get_cuda_error
from gpu_hicode.utils.imports import is_installed

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"(?:<!-- needs: (\w+) -->\n)?```python\n(.*?)```", re.DOTALL)


def read_page(page):
    return page.read_text(encoding="utf-8")


def is_available(requirement):
    return not requirement or (
        get_cuda_error() is None if requirement == "gpu" else is_installed(requirement)
    )


@pytest.mark.slow  # one example starts a Dask cluster
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if CODE_BLOCK.search(read_page(page))],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    blocks = CODE_BLOCK.findall(read_page(page))
    namespace = {"__name__": "__main__"}
    for code in (code for requirement, code in blocks if is_available(requirement)):
        exec(compile(code, page.name, "exec"), namespace)
    if missing := {requirement for requirement, _ in blocks if not is_available(requirement)}:
        pytest.skip(f"the other examples ran; some need {', '.join(sorted(missing))}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", read_page(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
