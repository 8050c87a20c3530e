import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.algorithms.community.locality import select_run_mask

NODES = np.arange(20_000)


def make_circulant_edges(*offsets):
    return np.concatenate([np.c_[NODES, (NODES + offset) % len(NODES)] for offset in offsets])


@pytest.mark.parametrize(
    ("edges", "run_length"),
    [
        (np.random.default_rng(0).integers(len(NODES), size=(60_000, 2)), 256),
        (make_circulant_edges(1, 2000), 512),
        (make_circulant_edges(1, 2, 3), 256),
        (make_circulant_edges(*range(1, 9), 16), 1),
        (np.random.default_rng(0).integers(5000, size=(60_000, 2)), 1),
    ],
    ids=["random", "mesh", "band", "dense band", "small"],
)
def test_runs_are_long_and_contain_few_edges(backend, edges, run_length):
    graph = gh.as_graph(edges)
    mask = select_run_mask(graph.to_csr(backend))
    assert 2 ** mask.bit_count() == run_length
    assert np.mean(graph.pairs.source & ~mask == graph.pairs.target & ~mask) < 0.1
