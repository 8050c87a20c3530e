"""The division of work among threads. Only divided work enters Numba's thread pool."""

import numpy as np
import pytest

import gpu_hicode as gh
from cpu_fallback import parallel, thread_pool
from cpu_fallback.batches import build_batches
from tests.support import reference_kernels
from tests.support.graphs import make_social_graph


@pytest.fixture
def pool_entries(monkeypatch):
    """A list that gains an item whenever a kernel enters the pool."""
    entries, start_pool = [], thread_pool._start_pool

    def record_entry():
        entries.append(start_pool())
        thread_pool._layer_name = None
        return entries[-1]

    monkeypatch.setattr(thread_pool, "_layer_name", None)
    monkeypatch.setattr(thread_pool, "_start_pool", record_entry)
    monkeypatch.setattr(parallel, "get_thread_count", lambda: 2)
    return entries


@pytest.mark.parametrize("search", [gh.louvain, gh.find_layers, gh.recover_multiview])
def test_small_graph_never_enters_the_pool(pool_entries, search):
    search(make_social_graph(200).graph, device="cpu")
    assert pool_entries == []


def test_large_graph_enters_the_pool(pool_entries):
    gh.louvain(gh.generate.even(5000, device="cpu").graph, device="cpu")
    assert pool_entries


@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_worker_runs_once_per_thread_index(n_threads):
    @parallel.compile_parallel
    def add_offset(thread, arrays, offset):
        arrays[0][thread] += arrays[1][thread] + offset

    sums = np.zeros(8, np.int32)
    add_offset((sums, np.arange(8.0)), 10, n_threads=n_threads)
    assert sums.tolist() == [10 + index if index < n_threads else 0 for index in range(8)]


@pytest.mark.parametrize("max_threads", [1, 2, 5, 64])
@pytest.mark.parametrize("active_fraction", [0, 0.01, 1])
def test_queue_has_each_active_node_once_in_balanced_segments(max_threads, active_fraction):
    rng = np.random.default_rng(0)
    degrees, active = rng.integers(40, size=50_000), rng.random(50_000) < active_fraction
    indptr = np.r_[0, degrees.cumsum()]
    queue, bounds, max_degree = build_batches(indptr, active.view(np.uint8), 3, 0, max_threads)
    n_threads = len(bounds) // 8
    expected = reference_kernels.build_batches(active, 3, 0)
    assert [batch.tolist() for batch in np.split(queue, bounds[n_threads:-1:n_threads])] == expected
    assert max_degree == degrees[active].max(initial=0)
    assert n_threads == (min(max_threads, 34) if active_fraction == 1 else 1)
    work = np.diff(np.r_[0, np.cumsum(degrees[queue] + 8)][bounds]).reshape(8, n_threads)
    assert (work.max(axis=1) <= 1.1 * work.mean(axis=1)).all()
