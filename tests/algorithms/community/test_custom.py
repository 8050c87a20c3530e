import numpy as np
import pytest

import gpu_hicode as gh
from tests.support.graphs import BRIDGED_TRIANGLES, TRIANGLE_LABELS, make_ring_of_cliques

parametrize_method = pytest.mark.parametrize("method", ["likelihood", "hicode"])


@parametrize_method
@pytest.mark.parametrize(
    "partition", [[40] * 3 + [7] * 3, [{3, 4, 5}, {0, 1, 2}], dict(enumerate("xxxyyy"))]
)
def test_every_partition_format_is_relabelled_in_node_order(partition, method, device):
    result = gh.find_layers(
        BRIDGED_TRIANGLES, 1, base=lambda _: partition, method=method, device=device
    )
    assert result.labels.tolist() == [TRIANGLE_LABELS]
    assert not result.repeatable


@parametrize_method
@pytest.mark.parametrize("failing_call", range(4))
def test_one_degenerate_partition_does_not_change_result(failing_call, method):
    calls = iter(range(1000))

    def base(matrix):
        return np.arange(40) if next(calls) == failing_call else gh.louvain(matrix).labels

    result = gh.find_layers(make_ring_of_cliques(), 1, base=base, method=method, rounds=3)
    row = result.summary().loc[1]
    assert (row["communities"], round(row["modularity"], 6)) == (8, 0.784091)


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        ([{0, 1, 2, 3}, {3, 4, 5}], "overlap"),
        ([0, 1], "2 of 6 nodes"),
        (None, "0 of 6 nodes"),
        ([{0, 9}], "row indices"),
    ],
)
def test_invalid_partition_raises(partition, message):
    with pytest.raises(gh.InputError, match=message):
        gh.find_layers(BRIDGED_TRIANGLES, 1, base=lambda _: partition)


def test_seed_and_resolution_are_passed_if_declared():
    calls = []

    def base(matrix, seed, resolution):
        calls.append((seed, resolution))
        return TRIANGLE_LABELS

    gh.find_layers(BRIDGED_TRIANGLES, 1, base=base, method="hicode", rounds=2, resolution=2.5)
    seeds, resolutions = zip(*calls, strict=True)
    assert set(resolutions) == {2.5}
    assert len(set(seeds)) == len(seeds) == 3 + 4  # three detections, and the four replicates


def test_cugraph_on_cpu_raises():
    with pytest.raises(gh.DeviceError, match="rapids"):
        gh.find_layers(BRIDGED_TRIANGLES, base="cugraph", device="cpu")
