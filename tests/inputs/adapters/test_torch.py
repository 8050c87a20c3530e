import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.backends.arrays import get_array_module

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CSR tensor support|invariant checks)")


@pytest.fixture
def edge_index(matrix):
    return torch.tensor(np.array(matrix.coords), dtype=torch.int64)


@pytest.fixture
def weight(matrix):
    return torch.tensor(matrix.data, dtype=torch.float32, requires_grad=True)


@pytest.fixture(scope="module")
def geometric():
    return pytest.importorskip("torch_geometric.data")


@pytest.fixture(scope="module")
def transforms(geometric):
    return pytest.importorskip("torch_geometric.transforms")


def test_edge_index_accepts_weight_option(edge_index, weight, assert_same_graph):
    assert_same_graph(edge_index, weight=weight, nodes=61)


def test_edge_index_accepts_weights_in_tuple(edge_index, weight, assert_same_graph):
    assert_same_graph((edge_index, weight), nodes=61)


@pytest.mark.parametrize("layout", [torch.strided, torch.sparse_coo, torch.sparse_csr])
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_adjacency_tensor_produces_same_graph(layout, dtype, matrix, assert_same_graph):
    dense = torch.tensor(matrix.toarray(), dtype=dtype)
    assert_same_graph(dense if layout == torch.strided else dense.to_sparse(layout=layout))


@pytest.mark.parametrize("endpoints", [[[0, 1], [1, 3]], [[0, 1, 3], [1, 3, 1]]])
def test_short_edge_index_is_detected_and_keeps_isolated_nodes(endpoints):
    graph = gh.as_graph(torch.tensor(endpoints))
    assert (graph.n_nodes, graph.edges.to_numpy().tolist()) == (4, [[0, 1], [1, 3]])


def test_rectangular_tensor_can_be_bipartite():
    graph = gh.as_graph(torch.ones(3, 7).to_sparse(), bipartite=True)
    assert (graph.n_nodes, graph.n_edges) == (10, 21)


def test_weight_length_mismatch_raises(edge_index, weight):
    with pytest.raises(gh.InputError, match="a value for each of"):
        gh.as_graph(edge_index, weight=weight[1:])


def test_to_torch_returns_tensors(edge_index, two_layers):
    result = two_layers(edge_index)
    tensors = result.to_torch()
    assert (tensors["labels"].dtype, tensors["confidence"].dtype) == (torch.int64, torch.float32)
    assert tensors["labels"].tolist() == result.labels.tolist()
    assert result.to_torch("meta")["labels"].is_meta


@pytest.mark.gpu
def test_gpu_tensors_stay_on_the_gpu(edge_index, weight):
    if not torch.cuda.is_available():
        pytest.skip("this build of torch has no CUDA")
    graph = gh.as_graph(edge_index.cuda(), weight=weight.cuda())
    assert get_array_module(graph.pairs.source) is not np
    assert gh.louvain(graph).to_torch()["labels"].is_cuda


def test_data_produces_same_graph(geometric, edge_index, weight, assert_same_graph):
    assert_same_graph(geometric.Data(edge_index=edge_index, edge_weight=weight, num_nodes=61))


def test_data_with_sparse_adjacency_produces_same_graph(
    geometric, transforms, edge_index, weight, assert_same_graph
):
    data = geometric.Data(edge_index=edge_index, edge_weight=weight.detach(), num_nodes=61)
    assert_same_graph(transforms.ToSparseTensor(layout=torch.sparse_csr)(data))


def test_single_edge_feature_requires_weight_option(
    geometric, edge_index, weight, assert_same_graph
):
    data = geometric.Data(edge_index=edge_index, edge_attr=weight[:, None], num_nodes=61)
    assert_same_graph(data, weight="edge_attr")
    with pytest.raises(gh.InputError, match="edge_attr may contain weights"):
        gh.as_graph(data)


def test_edge_type_numbers_are_views_and_classes_are_attributes(geometric):
    data = geometric.Data(
        edge_index=torch.tensor([[0, 1], [1, 2]]),
        edge_type=torch.tensor([4, 0]),
        y=torch.tensor([5, 5, 6]),
        num_nodes=3,
    )
    graph = gh.as_graph(data)
    assert graph.edges.view.tolist() == ["4", "0"]
    assert graph.attributes.y.tolist() == [5, 5, 6]


def test_edge_types_are_views(geometric):
    data = geometric.HeteroData(user={"num_nodes": 4})
    data["user", "calls", "user"].edge_index = torch.tensor([[0], [1]])
    data["user", "calls", "user"].edge_weight = torch.tensor([3.0])
    data["user", "texts", "user"].edge_index = torch.tensor([[2], [1]])
    graph = gh.as_graph(data)
    assert graph.n_nodes == 4
    assert graph.edges.to_numpy().tolist() == [[0, 1, 3, "calls"], [1, 2, 1, "texts"]]


def test_node_types_are_sides_and_reverse_edge_types_are_skipped(geometric, transforms):
    data = geometric.HeteroData(user={"num_nodes": 2}, film={"num_nodes": 3})
    data["user", "likes", "film"].edge_index = torch.tensor([[0, 1], [0, 2]])
    graph = gh.as_graph(transforms.ToUndirected()(data))
    assert graph.views == ("user/likes/film",)
    assert graph.sides.tolist() == ["user"] * 2 + ["film"] * 3
    assert graph.pairs.target.tolist() == [2, 4]


def test_index_out_of_range_for_node_type_raises(geometric):
    data = geometric.HeteroData(user={"num_nodes": 2}, film={"num_nodes": 3})
    data["user", "likes", "film"].edge_index = torch.tensor([[2], [1]])
    with pytest.raises(gh.InputError, match="'user' node that does not exist"):
        gh.as_graph(data)


def test_edge_type_covers_only_its_node_types(geometric):
    data = geometric.HeteroData(user={"num_nodes": 2}, film={"num_nodes": 3})
    data["film", "cites", "film"].edge_index = torch.tensor([[0], [1]])
    data["user", "likes", "film"].edge_index = torch.tensor([[0], [1]])
    assert [indices.tolist() for indices in gh.as_graph(data).covered] == [
        [2, 3, 4],
        [0, 1, 2, 3, 4],
    ]


def test_transposed_edge_index_in_data_raises(geometric, edge_index):
    with pytest.raises(gh.InputError, match="transpose"):
        gh.as_graph(geometric.Data(edge_index=edge_index.T))
