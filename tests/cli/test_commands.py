import inspect
import json
from dataclasses import fields, replace
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.algorithms.community.registry import BASE_ALGORITHMS
from gpu_hicode.algorithms.community.weakening import WEAKENING_METHODS
from gpu_hicode.algorithms.layers.options import METHODS
from gpu_hicode.cli import layers, options, self_tests

LAYERS_COMMAND = "layers one/edges.csv --layers 2 --rounds 2"


def list_file_names(directory):
    return sorted(path.name for path in Path(directory).iterdir())


def test_layers_output_matches_python_api(run_cli):
    status, stdout, stderr = run_cli(f"{LAYERS_COMMAND} --seed 3 -o out")
    result = gh.find_layers("one/edges.csv", 2, rounds=2, seed=3)
    assert status == 0
    assert list_file_names("out") == [
        "communities.csv",
        "hierarchy.npz",
        "report.html",
        "summary.json",
    ]
    pd.testing.assert_frame_equal(gh.load("out").to_frame(), result.to_frame())
    assert stdout.startswith(result.format_headline())
    assert [line.split()[0] for line in stderr.splitlines()] == ["Read", "Wrote"]


def test_json_output_equals_saved_summary(run_cli):
    flags = "--method hicode --weaken reduce_edge --base louvain --resolution 1.5 --restarts 2"
    _, stdout, _ = run_cli(
        f"{LAYERS_COMMAND} {flags} -o out --json --parquet --no-report --export gexf,graphml"
    )
    assert stdout == Path("out/summary.json").read_text()
    recorded = json.loads(stdout)["options"]
    words = flags.replace("--", "").split()
    assert [str(recorded[name]) for name in words[::2]] == words[1::2]
    assert list_file_names("out") == [
        "communities.parquet",
        "graph.gexf",
        "graph.graphml",
        "hierarchy.npz",
        "summary.json",
    ]


def test_a_node_table_adds_isolated_nodes_and_is_explained(run_cli):
    Path("nodes.csv").write_text(Path("one/nodes.csv").read_text() + "1000,,\n")
    _, stdout, _ = run_cli(f"{LAYERS_COMMAND} --nodes nodes.csv -o out")
    sentences = json.loads(Path("out/summary.json").read_text())["explanation"]["sentences"]
    assert gh.load("out").nodes[-1] == 1000
    assert all(sentence in stdout for sentence in sentences)
    assert '"planted_1"' in stdout
    assert '"planted_2"' in stdout


def test_known_layer_is_excluded_from_result(run_cli):
    run_cli("layers one/edges.csv --layers 1 --nodes one/nodes.csv --known Planted_1 -o out")
    result, truth = gh.load("out"), pd.read_csv("one/nodes.csv")
    assert gh.metrics.nmi(result.known[0], truth["planted_1"].to_numpy()) == pytest.approx(1)
    assert gh.metrics.nmi(result.labels[0], truth["planted_2"].to_numpy()) > 0.9


@pytest.mark.parametrize("initial", ["planted_1,planted_2", "one/nodes.csv", "first"])
def test_initial_accepts_columns_table_or_result(run_cli, initial):
    if initial == "first":
        run_cli(f"{LAYERS_COMMAND} --no-report -o first")
    _, stdout, _ = run_cli(f"{LAYERS_COMMAND} --nodes one/nodes.csv --initial {initial} --json")
    assert json.loads(stdout)["options"]["initial"] == 2


def test_plain_progress_names_the_stages(run_cli):
    default_stderr, plain_stderr = (
        run_cli(f"{LAYERS_COMMAND} --progress {kind}").stderr for kind in ("auto", "plain")
    )
    assert plain_stderr.startswith("Reading\n")
    assert len(plain_stderr.splitlines()) > len(default_stderr.splitlines()) + 2
    assert "\x1b" not in default_stderr + plain_stderr


def test_input_and_output_accept_urls(run_cli):
    pytest.importorskip("fsspec")
    run_cli("generate synl4 --parquet -o memory://cli/graph")
    run_cli("layers memory://cli/graph/edges.parquet --layers 1 --no-report -o memory://cli/out")
    assert gh.load("memory://cli/out").n_edges == gh.generate.synl4().graph.n_edges


@pytest.mark.slow
def test_dask_scheduler_matches_serial_labels(run_cli):
    distributed = pytest.importorskip("distributed")
    cluster_options = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **cluster_options) as cluster:
        address = cluster.scheduler_address
        run_cli(f"{LAYERS_COMMAND} --restarts 2 --no-report -o out --scheduler {address}")
        assert cluster.workers[0].state.executed_count >= 2
    serial_result = gh.find_layers("one/edges.csv", 2, rounds=2, restarts=2)
    np.testing.assert_array_equal(gh.load("out").labels, serial_result.labels)


def test_multiview_accepts_file_per_view_or_single_table(run_cli):
    for name, edges in pd.read_csv("views/edges.csv").groupby("view"):
        edges[["source", "target"]].to_csv(f"{name}.csv", index=False)
    run_cli("multiview views/edges.csv --no-report -o table")
    _, stdout, _ = run_cli("multiview view_1.csv view_2.csv --no-report -o files")
    assert gh.load("files").views == gh.load("table").views
    assert gh.load("files").verdict() in stdout
    assert json.loads(run_cli("score files views/nodes.csv --json").stdout)["scores"][0]["f1"] == 1


def test_multiview_accepts_fixed_distributions(run_cli):
    _, stdout, _ = run_cli(
        "multiview views/edges.csv --communities 2 --p 11=.4,10=.1 --q 01=.1 --json"
    )
    expected = gh.theory.divergence({"11": 0.4, "10": 0.1}, {"01": 0.1})
    assert json.loads(stdout)["divergence"] == pytest.approx(expected, rel=0.05)


def test_demo_f1_exceeds_louvain(run_cli):
    scores = pd.DataFrame(json.loads(run_cli("demo --json -o out").stdout)["scores"])
    assert len(scores) == 4
    assert scores["f1"].mean() > scores["louvain_f1"].mean() + 0.3
    assert "report.html" in list_file_names("out")


def test_generate_output_matches_python_api(run_cli):
    run_cli("generate skewed -n 500 --seed 4 -o out")
    graph, labels = gh.generate.skewed(500, seed=4)
    np.testing.assert_array_equal(pd.read_csv("out/edges.csv"), graph.edges)
    np.testing.assert_array_equal(pd.read_csv("out/nodes.csv", index_col="node").T, labels)


def test_score_aligns_by_id_and_skips_missing_labels(run_cli):
    Path("found.csv").write_text("node,noise,good\na,0,0\nb,1,0\nc,0,1\nd,1,1\ne,0,1\n")
    Path("truth.csv").write_text("node,team,age\nd,y,1\nc,y,2\nb,x,3\na,x,4\ne,,5\n")
    (row,) = json.loads(run_cli("score found.csv truth.csv --column team --json").stdout)["scores"]
    assert (row["truth"], row["layer"], row["f1"], row["nodes"]) == ("team", "good", 1, 4)


def test_score_distinguishes_bipartite_node_types(run_cli):
    edges = pd.DataFrame({"buyer": [1, 1, 2, 2], "shop": [2, 3, 1, 4]})
    gh.louvain(gh.as_graph(edges, bipartite=True)).save("out", report=False)
    (row,) = json.loads(run_cli("score out out --json").stdout)["scores"]
    assert (row["f1"], row["nodes"]) == (1, 6)


def test_inspect_applies_input_options(run_cli):
    Path("odd.txt").write_bytes("x;y;a;b\né;f;1,5;7\nf;é;2;7\ng;g;1;7\n".encode("latin-1"))
    flags = "--source x --target y --weight a --duplicates max --encoding latin-1 --header"
    metadata = json.loads(run_cli(f"inspect odd.txt {flags} --json").stdout)
    assert (metadata["nodes"], metadata["edges"], metadata["self_loops"]) == (3, 1, 1)
    assert (metadata["isolated_nodes"], metadata["weights"]["greatest"]) == (1, 2)


@pytest.mark.parametrize("command", ["inspect", "multiview"])
def test_terminal_output_escapes_user_text(run_cli, command):
    views = ["[bold]x[/red]:smile:", "\x1b[2Ja\x07"]
    pd.DataFrame({"source": [1, 2], "target": [2, 3], "view": views}).to_csv("v.csv", index=False)
    _, stdout, stderr = run_cli(f"{command} v.csv")
    assert views[0] in stdout
    assert r"\x1b[2Ja\x07" in stdout
    assert "\x1b" not in stdout + stderr


def test_doctor_checks_the_cpu(run_cli):
    status, stdout, _ = run_cli("doctor --json")
    results = [(check["backend"], check["result"]) for check in json.loads(stdout)["checks"]]
    assert (status, results[:4]) == (0, [("cpu", "ok")] * 4)


def test_doctor_fails_on_incorrect_result(run_cli, monkeypatch):
    incorrect_result = replace(gh.louvain([(0, 1), (2, 3), (4, 5)]), modularity=5 / 14)
    monkeypatch.setattr(self_tests.gh, "louvain", lambda *_, **__: incorrect_result, raising=False)
    status, stdout, _ = run_cli("doctor")
    assert (status, "wrong answer" in stdout) == (1, True)


@pytest.mark.gpu
def test_doctor_checks_the_gpu(run_cli):
    status, stdout, _ = run_cli("doctor --json")
    assert status == 0
    assert "cuda" in {check["backend"] for check in json.loads(stdout)["checks"]}


@pytest.mark.parametrize(
    ("command", "call"), [("layers", "find_layers"), ("multiview", "recover_multiview")]
)
def test_every_python_option_has_a_flag(run_cli, command, call):
    text = run_cli(f"{command} --help").stdout
    names = [*inspect.signature(getattr(gh, call)).parameters][1:]
    flags = {f"--{name}".replace("client", "scheduler").replace("_", "-") for name in names}
    assert flags <= set(text.split())


def test_input_options_match_as_graph_signature():
    field_names = {field.name for field in fields(options.InputOptions)}
    assert field_names == set(inspect.signature(gh.as_graph).parameters) - {"graph", "device"}


@pytest.mark.parametrize(
    ("name", "choices"),
    [("method", METHODS), ("weaken", WEAKENING_METHODS), ("base", BASE_ALGORITHMS)],
)
def test_flag_choices_match_library_choices(name, choices):
    literal = get_args(layers.run_layers.__annotations__[name])[0]
    assert set(get_args(literal)) == set(choices)
