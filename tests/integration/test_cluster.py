"""Searches on a local Dask cluster of two worker processes."""

import os
from functools import partial

import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.utils.parallel import map_tasks

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as dask_client,
    ):
        yield dask_client


@pytest.fixture(scope="module")
def graph():
    return gh.generate.block_model(200, [4, 5], [0.3, 0.25]).graph


@pytest.mark.parametrize(
    "options", [{"layers": 2, "restarts": 3}, {"method": "hicode", "rounds": 3}]
)
def test_layers_match_serial_labels(client, graph, options):
    serial, parallel = (gh.find_layers(graph, client=c, **options) for c in (None, client))
    assert np.array_equal(serial.labels, parallel.labels)
    assert serial.counts == parallel.counts


def test_multiview_matches_serial_labels(client):
    views = gh.generate.multiview_sbm(200, [0.2, 0.1], [0.05, 0.1]).graph
    serial, parallel = (gh.recover_multiview(views, restarts=2, client=c) for c in (None, client))
    assert np.array_equal(serial.labels, parallel.labels)


def test_a_batch_of_graphs_maps_over_the_workers(client):
    graphs = [gh.generate.block_model(100, 4, 0.5, seed=seed).graph for seed in range(3)]
    results = client.gather(client.map(partial(gh.find_layers, layers=1), graphs))
    for graph, result in zip(graphs, results, strict=True):
        assert np.array_equal(result.labels, gh.find_layers(graph, 1).labels)


def test_each_worker_holds_one_copy_of_the_graph(client, graph):
    copies = set(
        map_tasks(lambda worker_graph, _: (os.getpid(), id(worker_graph)), graph, range(20), client)
    )
    assert len(copies) == len({pid for pid, _ in copies})


def test_worker_crash_does_not_change_labels(client, graph, tmp_path):
    marker, parent_pid = tmp_path / "crashed", os.getpid()

    def run_crashing_base(matrix, seed):
        if os.getpid() != parent_pid and not marker.exists():
            marker.touch()
            os._exit(1)
        return gh.louvain(matrix, seed=seed).labels

    run_search = partial(
        gh.find_layers, graph, 2, method="hicode", base=run_crashing_base, rounds=2, restarts=4
    )
    assert np.array_equal(run_search(client=client).labels, run_search().labels)
    assert marker.exists()
