"""Conversion of partitions to label arrays."""

import numpy as np
import pandas as pd
import pytest

import gpu_hicode as gh
from gpu_hicode.inputs.partitions import as_partitions
from tests.inputs.support import BARBELL_EDGES

GRAPH = gh.as_graph([("a", "b"), ("b", "c"), ("c", "d")])


@pytest.mark.parametrize(
    "partition",
    [
        [7, 7, 40, -1],
        ["x", "x", "y", None],
        np.array([0.0, 0.0, 1.0, np.nan]),
        {"c": "y", "a": "x", "b": "x"},
        pd.Series({"c": 1, "a": 0, "b": 0}),
        [{"a", "b"}, {"c"}],
        {"first": {"a", "b"}, "second": {"c"}},
        {"node": ["c", "b", "a"], "dorm": ["y", "x", "x"]},
        [["a", "b"], ["c"]],
        pd.DataFrame({"node": list("cba"), "layer_1": [1, 0, 0], "confidence_1": 0.5}),
    ],
)
def test_all_partition_types_produce_same_labels(partition):
    labels = as_partitions(partition, GRAPH)
    assert labels.dtype == np.int32
    assert labels.tolist() == [[0, 0, 1, -1]]


def test_multiple_partitions_are_stacked():
    partitions = [[0, 0, 1, 1], {"a": 5, "d": 5}, [{"b"}, {"c"}]]
    assert as_partitions(partitions, GRAPH).tolist() == [
        [0, 0, 1, 1],
        [0, -1, -1, 0],
        [-1, 0, 1, -1],
    ]


def test_result_is_aligned_by_id():
    result = gh.louvain(gh.as_graph(BARBELL_EDGES), device="cpu")
    reordered_graph = gh.as_graph(BARBELL_EDGES, nodes=[9, 5, 4, 3, 2, 1, 0])
    assert as_partitions(result, reordered_graph).tolist() == [[-1, *result.labels[::-1]]]


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        ([0, 1], "4 nodes"),
        ([{"a"}, {"a", "b"}], "overlap"),
        ([{"z"}], "'z'"),
        (3, "not a partition"),
    ],
)
def test_invalid_partition_raises(partition, message):
    with pytest.raises(gh.InputError, match=message):
        as_partitions(partition, GRAPH)
