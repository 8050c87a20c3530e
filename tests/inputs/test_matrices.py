"""SciPy matrices as input."""

import pytest
import scipy.sparse

import gpu_hicode as gh


@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "bsr", "dia", "dok", "lil"])
def test_every_sparse_layout_gives_the_same_graph(layout):
    matrix = scipy.sparse.csr_array([[0, 2, 0], [2, 0, 0], [0, 0, 0]]).asformat(layout)
    graph = gh.as_graph(matrix)
    assert (graph.n_nodes, graph.edges.to_numpy().tolist()) == (3, [[0, 1, 2]])
    assert gh.as_graph([matrix, matrix]).edges["weight"].tolist() == [2, 2]
