"""Seeded property tests: invariances of reading, and robustness to corrupted files."""

import io
import os
import random
import re
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.core import limits
from tests.inputs.support import format_edge_lines, get_edge_weights

SEEDS = range(12)
FUZZ_ROUNDS = int(os.environ.get("GPU_HICODE_FUZZ_ROUNDS", "120"))


def make_random_rows(seed):
    """Return rows on few nodes, so that pairs repeat; odd seeds list both directions."""
    rng = np.random.default_rng(seed)
    source, target = rng.integers(8, size=(2, 60))
    rows = pd.DataFrame({"source": source, "target": target, "weight": rng.random(60)})
    rows["view"] = rng.choice(["a", "b"], 60)
    return pd.concat([rows, rows.assign(source=target, target=source)]) if seed % 2 else rows


@pytest.mark.parametrize("seed", SEEDS)
def test_merging_matches_reference_loop(seed):
    totals = defaultdict(float)
    for a, b, weight, view in make_random_rows(seed).itertuples(index=False):
        if a != b:
            totals[min(a, b), max(a, b), view] += weight / (1 + seed % 2)
    assert get_edge_weights(gh.as_graph(make_random_rows(seed))) == pytest.approx(totals)


@pytest.mark.parametrize("seed", SEEDS)
def test_shuffled_csv_round_trip_is_bit_identical(seed):
    rows = make_random_rows(seed)
    text = rows.sample(frac=1, random_state=seed).to_csv(sep=",;\t "[seed % 4], index=False)
    assert get_edge_weights(gh.read_graph(io.StringIO(text))) == get_edge_weights(gh.as_graph(rows))


@pytest.mark.parametrize("seed", SEEDS)
def test_renaming_and_rescaling_change_only_names_and_scale(seed):
    rows, scale = make_random_rows(seed), [1e-25, 1 / 3, 1e25][seed % 3]
    names = np.array(list("hgfedcba"))
    changed = rows.assign(
        source=names[rows.source], target=names[rows.target], weight=rows.weight * scale
    )
    expected = {
        (names[b], names[a], v): w for (a, b, v), w in get_edge_weights(gh.as_graph(rows)).items()
    }
    assert {
        e: w / scale for e, w in get_edge_weights(gh.as_graph(changed)).items()
    } == pytest.approx(expected)


VALID_FILES = {
    "a.csv": "Title\n,source,target,weight,view\n" + format_edge_lines('{i},"{a}",{b},{w},x'),
    "a.txt": "% sym posweighted\n9\n" + format_edge_lines("{a} {b}\t{c}"),
    "matrix.csv": ",a,b,c\na,0,1,2\nb,1,0,0\nc,2,0,0\n",
    "square.txt": "0 1 2\n1 0 0\n2 0 0\n",
    "a.mtx": "%%MatrixMarket matrix coordinate real symmetric\n%\n3 3 2\n2 1 1.5\n3 1 2\n",
    "dense.mtx": "%%MatrixMarket matrix array real symmetric\n2 2\n0\n1.5\n0\n",
    "a.net": '*Vertices 3 1\n1 "a b"\n2 c\n3 d\n'
    '*Arcs :1 "x"\n1 2 1.5\n*Edgeslist\n1 2 3\n*Matrix\n1 0\n',
    "a.graph": "3 2 11\n7 2 5\n7 1 5 3 1\n7 2 1\n",
    "a.sif": "a pp b c\nb pd c\nd\n",
    "a.mpx": "#LAYERS\nx,DIRECTED\n#ACTOR ATTRIBUTES\nage,NUMERIC\n#ACTORS\na,1\n#EDGES\na,b,x\n",
    "a.graphml": '<graphml><key id="w" attr.name="weight"/><graph><node id="a"/>'
    '<edge source="a" target="b"><data key="w">2</data></edge></graph></graphml>',
    "a.gexf": '<gexf><attributes class="edge"><attribute id="0" title="view"/></attributes>'
    '<node id="a"/><edge source="a" target="b" weight="2">'
    '<attvalues><attvalue for="0" value="x"/></attvalues></edge></gexf>',
    "nodes.csv": "id,year,dorm\n0,2008,x\n1,,y\n9,7.5,z\n",
}
FUZZ_TOKENS = [
    *'\n\n\r\t ,;"#%*-.0019é\0\x0b\xa0٣²',
    "",
    "",
    "",
    "nan",
    "1e999",
    "99999999",
    "9" * 25,
    "\n\n",
]


def corrupt_text(text, rng):
    parts = re.split(r"(\W)", text)
    for _ in range(rng.randint(1, 4)):
        index = rng.randrange(len(parts))
        parts[index : index + rng.choice([0, 1, 1, 8])] = [
            rng.choice(rng.choice([FUZZ_TOKENS, parts]))
        ]
    return "".join(parts[: rng.choice([None, None, None, rng.randrange(len(parts))])])


@pytest.mark.parametrize("name", VALID_FILES)
def test_corrupted_file_gives_valid_graph_or_single_line_input_error(write_file, monkeypatch, name):
    monkeypatch.setattr(limits, "get_free_host_memory", lambda: 2**26)
    rng, messages = random.Random(name), []
    for attempt in range(FUZZ_ROUNDS):
        path = write_file(
            corrupt_text(VALID_FILES[name], rng) if attempt else VALID_FILES[name], name
        )
        try:
            graph = (
                gh.as_graph([(0, 1)], nodes=path) if name == "nodes.csv" else gh.read_graph(path)
            )
        except gh.InputError as error:
            messages.append((attempt, str(error)))
        else:
            source, target, weight, _ = graph.pairs
            assert ((source >= 0) & (source < target) & (target < graph.n_nodes)).all()
            assert weight is None or ((weight > 0) & np.isfinite(weight)).all()
    assert not [text for attempt, text in messages if attempt == 0 or len(text.splitlines()) > 1]
