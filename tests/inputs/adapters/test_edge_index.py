"""PyTorch Geometric's `EdgeIndex`, a wrapper tensor that has no storage of its own."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
geometric = pytest.importorskip("torch_geometric")


@pytest.fixture
def edge_index(matrix):
    return geometric.EdgeIndex(np.array(matrix.coords, dtype=np.int64), sparse_size=matrix.shape)


@pytest.fixture
def weight(matrix):
    return torch.tensor(matrix.data)


def test_edge_index_produces_same_graph(edge_index, weight, assert_same_graph):
    assert_same_graph(edge_index, weight=weight, nodes=61)


def test_edge_index_in_tuple_produces_same_graph(edge_index, weight, assert_same_graph):
    assert_same_graph((edge_index, weight), nodes=61)


def test_edge_index_in_data_produces_same_graph(edge_index, weight, assert_same_graph):
    assert_same_graph(geometric.data.Data(edge_index=edge_index, edge_weight=weight, num_nodes=61))
