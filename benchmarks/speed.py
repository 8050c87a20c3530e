"""The speed of Louvain and `find_layers` and of other tools, with the quality of each result.

    python -m benchmarks.speed louvain layers growth threads memory kernels startup
    python -m benchmarks.speed louvain layers growth memory kernels --device cuda

Every tool starts from its own graph object in memory, with kernels compiled. The real graphs need
GPU_HICODE_DATA, and the peers the `bench` extra.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import numba
import numpy as np

import gpu_hicode as gh
from benchmarks import graphs, peers
from benchmarks.harness import measure_peak_memory, measure_time
from benchmarks.kernels import report_kernel_times
from gpu_hicode.api.layers import estimate_memory
from gpu_hicode.utils.imports import is_installed

SEED = 77
# A textbook HICODE of 3 layers and 20 rounds calls its base algorithm this often.
TEXTBOOK_CALLS = 63
# igraph and leidenalg take too long beyond this many edges.
MAX_SERIAL_PEER_EDGES = 800_000


def iter_cases(device: str) -> Iterator[tuple[str, gh.Graph, object]]:
    """Yield each graph's name, the graph and its ground truth."""
    sizes = [10**3, 10**4, 10**5, 10**6] + [10**7, 5 * 10**7] * (device == "cuda")
    for n in sizes:
        yield f"Even({n:,})", *gh.generate.even(n, seed=SEED, device=device)
        if n <= 10**5:
            yield f"Skewed({n:,})", *gh.generate.skewed(n, seed=SEED, device=device)
    yield "mesh", *graphs.make_grid_graph(1000)
    yield "R-MAT", *graphs.make_rmat_graph(17, SEED)
    if graphs.get_data_directory():
        for name in (
            "hidden/Caltech36",
            "hidden/Rice31",
            "large/github_developers",
            "large/UCLA26",
        ):
            yield name.partition("/")[2], *graphs.load_reference_graph(name)


def prepare_peers(graph: gh.Graph, device: str) -> dict[str, peers.Run]:
    """Return the runs of the peers that can process `graph` in reasonable time."""
    if device == "cuda":
        return {"cuGraph": peers.prepare_cugraph(graph)} if is_installed("cugraph") else {}
    factories = {"PLM": peers.prepare_plm}
    if graph.n_edges <= MAX_SERIAL_PEER_EDGES:
        factories |= {"igraph": peers.prepare_igraph, "leidenalg": peers.prepare_leidenalg}
    return {name: prepare(graph) for name, prepare in factories.items()}


def measure_louvain(device: str) -> None:
    for name, graph, _ in iter_cases(device):
        gh.louvain(graph, device=device)
        timing = measure_time(partial(gh.louvain, graph, device=device))
        line = f"{name:19}{graph.n_edges:11,} edges {timing.seconds:7.3f} s"
        line += f" {graph.n_edges / timing.seconds / 1e6:6.1f} M/s Q {timing.value.modularity:.4f}"
        for peer, run in prepare_peers(graph, device).items():
            peer_timing = measure_time(run)
            modularity = gh.metrics.modularity(graph, peer_timing.value)
            line += (
                f" | {peer} {peer_timing.seconds:.3f} s {peer_timing.seconds / timing.seconds:.1f}x"
            )
            line += f" Q {modularity:.4f}"
        print(line, flush=True)


def measure_layers(device: str) -> None:
    for name, graph, truth in iter_cases(device):
        run = partial(gh.find_layers, graph, device=device, base="louvain", progress=False)
        fixed_count, auto_count = measure_time(partial(run, 3)), measure_time(run)
        line = f"{name:19}{graph.n_edges:11,} edges, 3 layers {fixed_count.seconds:7.2f} s"
        if truth is None:
            line += f" Q {fixed_count.value.summary()['modularity'].to_numpy().round(3)}"
        else:
            line += (
                f" F1 {gh.metrics.best_layers(fixed_count.value, truth)['f1'].to_numpy().round(3)}"
            )
        line += f" | auto {auto_count.seconds:.2f} s, {auto_count.value.n_layers} found"
        if device == "cpu":
            textbook_seconds = TEXTBOOK_CALLS * measure_time(peers.prepare_plm(graph)).seconds
            line += f" | {TEXTBOOK_CALLS} PLM {textbook_seconds:.2f} s"
            line += f" {textbook_seconds / fixed_count.seconds:.1f}x"
        print(line, flush=True)


def measure_growth(device: str) -> None:
    small, large = (gh.generate.even(n, seed=SEED, device=device).graph for n in (10**5, 10**6))
    for name, function in (
        ("Louvain", partial(gh.louvain, device=device)),
        ("3 layers", partial(gh.find_layers, layers=3, device=device, base="louvain")),
    ):
        # The sizes are interleaved, so that varying machine load affects both.
        timings = [
            [measure_time(partial(function, graph)).seconds for graph in (small, large)]
            for _ in range(3)
        ]
        small_seconds, large_seconds = np.min(timings, axis=0)
        print(
            f"{name}: {small_seconds:.2f} s, then {large_seconds:.2f} s, "
            f"{large_seconds / small_seconds:.1f}x",
            flush=True,
        )


def measure_threads(_: str) -> None:
    graph, max_threads = gh.generate.even(300_000, seed=SEED).graph, numba.get_num_threads()
    for n_threads in sorted({min(2**power, max_threads) for power in range(5)}):
        numba.set_num_threads(n_threads)
        louvain_timing = measure_time(partial(gh.louvain, graph, device="cpu"), min_duration=3)
        layers_timing = measure_time(partial(gh.find_layers, graph, 3, device="cpu"))
        print(
            f"{n_threads} threads: Louvain {louvain_timing.seconds:.2f} s, "
            f"3 layers {layers_timing.seconds:.2f} s"
        )


def measure_memory(device: str) -> None:
    for n in (10**5, 10**6):
        graph = gh.generate.even(n, seed=SEED, device=device).graph
        graph_bytes = graph.nodes.nbytes + sum(endpoints.nbytes for endpoints in graph.pairs[:2])
        peak_bytes = measure_peak_memory(
            partial(gh.find_layers, graph, 3, device=device, base="louvain"), device
        )[1]
        measured, estimated = (
            (graph_bytes + n_bytes) / graph.n_edges
            for n_bytes in (peak_bytes, estimate_memory(graph, 3))
        )
        print(f"Even({n:,}): {measured:.0f} bytes per edge, estimated {estimated:.0f}", flush=True)


def measure_startup(_: str) -> None:
    with tempfile.TemporaryDirectory() as cache_directory:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}
        run = partial(subprocess.run, env=environment, check=True, capture_output=True)
        for name, arguments, min_duration in (
            ("first demo", ["-m", "gpu_hicode", "demo"], 0),
            ("demo", ["-m", "gpu_hicode", "demo"], 5),
            ("--help", ["-m", "gpu_hicode", "--help"], 1),
            ("import", ["-c", "import gpu_hicode"], 1),
        ):
            seconds = measure_time(partial(run, [sys.executable, *arguments]), min_duration).seconds
            print(f"{name}: {seconds:.2f} s", flush=True)


def main() -> None:
    parts = {
        "louvain": measure_louvain,
        "layers": measure_layers,
        "growth": measure_growth,
        "threads": measure_threads,
        "memory": measure_memory,
        "kernels": report_kernel_times,
        "startup": measure_startup,
    }
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    options = parser.parse_args()
    np.set_printoptions(suppress=True)
    gh.find_layers(gh.generate.even(400).graph, device=options.device)
    for part in options.parts:
        parts[part](options.device)


if __name__ == "__main__":
    main()
