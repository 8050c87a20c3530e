"""Factorization of string ids."""

import numpy as np
import pyarrow as pa
import pytest

import gpu_hicode as gh
from gpu_hicode.inputs.string_factorization import factorize_strings


def test_string_factorization_matches_arrow():
    rng = np.random.default_rng(0)
    words = ["", "\0", "\0\0", "é", *("x" * n + str(i) for n in range(20) for i in range(400))]
    column = pa.array(words).take(rng.integers(len(words), size=30_000))
    parts = pa.chunked_array([column[:5], column[5:5], column[5:900], column[900:]])
    values, codes = factorize_strings(parts)
    expected = column.dictionary_encode()
    assert values.to_pylist() == expected.dictionary.to_pylist()
    assert codes.tolist() == expected.indices.to_pylist()


@pytest.mark.parametrize("prefix", ["", "user_", "a prefix of more than eight bytes, é"])
def test_string_ids_are_sorted(prefix):
    suffixes = ["", "9", "10", "é", "z", "12345678b", "12345678a", "12345678"]
    ids = [prefix + "n" + suffix for suffix in suffixes]
    assert gh.as_graph([(ids[0], node_id) for node_id in ids[1:]]).nodes.tolist() == sorted(ids)
