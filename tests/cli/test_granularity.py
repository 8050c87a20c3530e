"""`gpu-hicode louvain`, and the flags --communities, --min-community-size and --level."""

import json

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpu_hicode as gh


@pytest.fixture(autouse=True)
def write_ring(tmp_path):
    nx.to_pandas_edgelist(nx.ring_of_cliques(30, 5)).to_csv(tmp_path / "ring.csv", index=False)


def test_louvain_matches_the_library(run_cli):
    command = run_cli("louvain ring.csv --resolution 2 --seed 3 -o out")
    expected = gh.louvain("ring.csv", resolution=2, seed=3)
    assert_array_equal(gh.load("out").labels, expected.labels)
    assert f"={expected.n_communities} (selected)" in command.stdout


@pytest.mark.parametrize("command", ["louvain", "layers"])
def test_count_and_minimum_size_are_applied(run_cli, command):
    assert run_cli(f"{command} ring.csv --communities 7 -o count").status == 0
    assert gh.load("count").labels.max() == 6
    assert run_cli(f"{command} ring.csv --min-community-size 20 -o size").status == 0
    assert np.bincount(gh.load("size").labels.ravel()).min() >= 20


def test_count_list_sets_the_layer_count(run_cli):
    nx.to_pandas_edgelist(nx.karate_club_graph()).to_csv("karate.csv", index=False)
    layers = json.loads(run_cli("layers karate.csv --communities auto,7 --json").stdout)["layers"]
    assert len(layers) == 2
    assert layers[1]["communities"] == 7


@pytest.mark.parametrize("command", ["louvain", "layers", "multiview"])
def test_level_selects_the_saved_labels(run_cli, command):
    run_cli(f"{command} ring.csv -o default")
    run_cli(f"{command} ring.csv --level 0 -o coarse")
    default, coarse = gh.load("default"), gh.load("coarse")
    assert_array_equal(coarse.labels.ravel(), default.get_hierarchy()["level_0"])
    assert coarse.labels.max() < default.labels.max()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("louvain ring.csv --level 9", "--level of layer 1 must be an integer from 0 to"),
        ("louvain ring.csv --level 0,1", "the result has 1 layer"),
        ("louvain missing.csv --level top", "--level takes 'auto' or an integer"),
        ("layers missing.csv --communities 3,0", "--communities takes 'auto' or an integer"),
        ("layers missing.csv --communities 3,4 --layers 3", "communities has length 2"),
    ],
)
def test_invalid_flags_are_rejected(run_cli, arguments, message):
    command = run_cli(arguments)
    assert command.status == 2
    assert message in command.stderr
