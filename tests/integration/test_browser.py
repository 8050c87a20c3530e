"""The report in headless Chromium, inspected in wide and narrow iframes."""

import json
import os
import re
import shutil
import subprocess
from html import escape, unescape

import networkx as nx
import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.report import render
from tests.support.results import MARKUP

BROWSER_PATH = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""
)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not BROWSER_PATH, reason="neither Chromium nor Chrome is on PATH"),
]

BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--dump-dom",
]
INSPECTION_SCRIPT = """<pre id="output"></pre><script>
onload = () => {
  output.textContent = JSON.stringify(Array.from(frames, ({document: page, innerWidth}) => {
    const listRows = () => Array.from(page.querySelectorAll("#communities tbody tr"))
      .filter((row) => row.offsetHeight);
    const search = (query) => {
      page.getElementById("search").value = query;
      page.getElementById("search").dispatchEvent(new Event("input"));
      return listRows().map((row) => row.cells[0].textContent);
    };
    const state = {
      title: page.title,
      images: Array.from(page.images, (image) => image.naturalWidth),
      byValue: search("HOUSE 2"),
      byMember: search('<b id="n7">'),
      byName: search("PERSON 239"),
      cleared: search(""),
    };
    const [firstRow] = listRows();
    firstRow.querySelector("summary").click();
    state.members = Array.from(firstRow.querySelectorAll("details li"), (item) => item.textContent);
    state.memberElements = firstRow.querySelectorAll("li b, li img").length;
    state.overflow = Math.max(...Array.from(
      page.querySelectorAll("html, #communities td, .scores td"),
      (element) => Math.max(element.getBoundingClientRect().right, element.scrollWidth),
    )) - innerWidth;
    const link = firstRow.querySelector("button");
    link?.click();
    state.link = [link?.value, page.activeElement.dataset.community];
    const select = page.querySelector("select");
    if (select) {
      select.selectedIndex = select.length - 1;
      select.dispatchEvent(new Event("change"));
      state.finestCounts = [listRows().length];
      select.closest(".layer").querySelector(".level:not([hidden]) .expand").click();
      state.finestCounts.push(listRows().length);
    }
    return state;
  }));
};
</script>"""


@pytest.fixture(scope="module")
def frame_states(markup_result, tmp_path_factory):
    houses = [f"house {label}" for label in markup_result.labels[0]]
    names = [f"Person {index} {MARKUP}" for index in range(len(houses))]
    table = pd.DataFrame({"node": markup_result.nodes, MARKUP: houses, "name": names})
    report = escape(render(markup_result, markup_result.explain(table)))
    ring_report = escape(render(gh.louvain(nx.ring_of_cliques(30, 5))))
    frames = "".join(
        f'<iframe width="{width}" srcdoc="{source}"></iframe>'
        for width, source in [(1200, report), (340, report), (400, ring_report)]
    )
    directory = tmp_path_factory.mktemp("browser")
    page = directory / "page.html"
    page.write_text(
        f'<!doctype html><meta charset="utf-8">{frames}{INSPECTION_SCRIPT}', encoding="utf-8"
    )
    sandbox_flags = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        BROWSER_PATH,
        *BROWSER_FLAGS,
        *sandbox_flags,
        f"--user-data-dir={directory / 'profile'}",
        page.as_uri(),
    ]
    process = subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=120, check=True
    )
    return json.loads(unescape(re.findall(r'<pre id="output">(.*?)</pre>', process.stdout)[0]))


def test_no_horizontal_overflow_at_any_width(frame_states):
    assert [state["overflow"] <= 0 for state in frame_states] == [True] * 3


def test_every_image_decodes(frame_states):
    assert [width > 0 for width in frame_states[0]["images"]] == [True] * 5


def test_search_filters_by_value_and_member_id(frame_states, markup_result):
    label_1, label_2 = markup_result.labels[:, 7]
    assert frame_states[0]["byValue"] == ["#2"]
    assert frame_states[0]["byMember"] == [f"#{label_1}", f"#{label_2}"]
    assert frame_states[0]["byName"] == [f"#{label}" for label in markup_result.labels[:, 239]]
    assert len(frame_states[0]["cleared"]) == 7


def test_member_list_shows_names_and_ids_as_text(frame_states, markup_result):
    members = (markup_result.labels[0] == 0).nonzero()[0]
    expected = {f"Person {index} {MARKUP} {markup_result.nodes[index]}" for index in members}
    assert set(frame_states[0]["members"]) == expected
    assert frame_states[0]["memberElements"] == 0


def test_link_focuses_the_linked_community(frame_states):
    linked, focused = frame_states[0]["link"]
    assert linked == focused != "0"


def test_level_selector_switches_the_table(frame_states):
    assert frame_states[2]["finestCounts"] == [10, 30]


def test_user_markup_is_rendered_as_text(frame_states):
    assert MARKUP.partition("/")[2] in frame_states[0]["title"]
