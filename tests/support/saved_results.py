"""Results to save and load, and helpers to compare them."""

import numpy as np
import pytest

import gpu_hicode as gh

BARBELL_EDGES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]


@pytest.fixture(scope="session")
def barbell_result():
    """Louvain's result on two triangles joined by an edge."""
    return gh.louvain(BARBELL_EDGES)


@pytest.fixture(scope="session")
def layers_result():
    graph, planted = gh.generate.block_model(60, [3, 4, 2], [0.7, 0.6, 0.2])
    return gh.find_layers(graph, 2, known=planted[2])


@pytest.fixture(scope="session")
def multiview_result():
    return gh.recover_multiview(gh.generate.multiview_sbm(40, [0.6, 0.5], [0.05, 0.1]).graph, 2)


def assert_results_equal(loaded, result):
    """Assert that every field except `graph` has the same value and type."""
    assert type(loaded) is type(result)
    for name, value in vars(result).items():
        loaded_value = getattr(loaded, name)
        if isinstance(value, np.ndarray):
            assert (loaded_value.dtype, loaded_value.shape) == (value.dtype, value.shape), name
            assert repr(loaded_value.tolist()) == repr(value.tolist()), name
        elif name != "graph":
            np.testing.assert_equal(loaded_value, value, err_msg=name)


def snapshot_directory(directory):
    """Return the bytes of each file under `directory` by path; None for a subdirectory."""
    return {
        str(path.relative_to(directory)): path.read_bytes() if path.is_file() else None
        for path in directory.rglob("*")
    }
