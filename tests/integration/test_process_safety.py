"""The package works after `fork` and from several threads, on each Numba threading layer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs fork")]

LAYER_UNAVAILABLE = 77

# The graph is large enough for the kernels to use both threads.
SETUP = f"""
import multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
import numba
import gpu_hicode as gh

try:
    numba.get_num_threads()
except ValueError:
    sys.exit({LAYER_UNAVAILABLE})

def compute_labels(seed):
    graph, _ = gh.generate.block_model(1000, [5, 4], [0.3, 0.15], device="cpu")
    results = [
        gh.louvain(graph, seed=seed, device="cpu"),
        gh.find_layers(graph, 2, rounds=1, seed=seed, device="cpu"),
        gh.recover_multiview([graph, graph], 5, seed=seed, device="cpu"),
    ]
    return [result.labels.tolist() for result in results]

def map_in_forked_pool(seeds):
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        return list(pool.map(compute_labels, seeds))
"""

SCRIPTS = {
    "fork after a run": """
expected = list(map(compute_labels, [0, 1]))
assert map_in_forked_pool([0, 1]) == expected
assert compute_labels(0) == expected[0]
""",
    "fork before the import": """
assert "cpu_fallback" not in sys.modules
assert map_in_forked_pool([0]) == [compute_labels(0)]
""",
    "threads": """
with ThreadPoolExecutor(4) as pool:
    assert list(pool.map(compute_labels, range(4))) == list(map(compute_labels, range(4)))
""",
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
@pytest.mark.parametrize("layer", ["omp", "tbb", "workqueue"])
def test_concurrent_runs_give_serial_labels(layer, script):
    process = subprocess.run(
        [sys.executable, "-c", SETUP + script],
        env=os.environ | {"NUMBA_THREADING_LAYER": layer, "NUMBA_NUM_THREADS": "2"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=900,
    )
    if process.returncode == LAYER_UNAVAILABLE:
        pytest.skip(f"Numba cannot load the {layer} threading layer")
    assert process.returncode == 0, process.stderr


def test_forked_child_uses_every_thread_if_parent_started_no_pool():
    script = (
        "import os, numba\n"
        "if os.fork() == 0:\n"
        "    numba.set_num_threads(2)\n"
        "    from cpu_fallback.parallel import choose_thread_count\n"
        "    print(choose_thread_count(10**6))\n"
        "else:\n"
        "    os.wait()"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script],
        env=os.environ | {"NUMBA_NUM_THREADS": "2"},
        cwd=Path(__file__).parents[2],
    )
    assert output == b"2\n"
