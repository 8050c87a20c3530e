"""The time and memory of one multi-view run with default options, against leidenalg's multiplex.

    python -m benchmarks.multiview_speed
    python -m benchmarks.multiview_speed --device cuda --largest 50000000

Both start from graphs in memory. Times are the best of several runs, after kernels are compiled.
Memory is the peak of the run's arrays, beyond the input.
"""

import argparse
from collections.abc import Iterator
from functools import partial

import gpu_hicode as gh
from benchmarks.graphs import get_data_directory, load_reference_views
from benchmarks.harness import measure_peak_memory, measure_time
from benchmarks.multiview import MANY_VIEWS
from benchmarks.multiview_peers import prepare_multiplex_leiden
from gpu_hicode.backends.selection import DEVICES
from gpu_hicode.generate.multiview import SCENARIOS, multiview_sbm, scenario_laws

Case = tuple[str, gh.Graph, int | str]


def iter_small_cases(device: str) -> Iterator[Case]:
    """Yield graphs of 10,000 pairs and more, on which fixed overhead dominates."""
    sample_views = partial(multiview_sbm, device=device)
    yield "dense, 300 nodes", sample_views(300, 0.4, 0.06).graph, "auto"
    yield "40 near-cliques", sample_views(1000, 0.8, 0.002, communities=40).graph, "auto"
    yield "noise", sample_views(300, 0.25, 0.25).graph, "auto"
    for name, distributions in (SCENARIOS | MANY_VIEWS).items():
        yield name, sample_views(2000, *scenario_laws(*distributions, 2000, 2.0)).graph, "auto"
    if data_directory := get_data_directory():
        for name in ("twitter_olympics", "freebase_movies", "acm3025"):
            yield name, load_reference_views(data_directory / "multiview" / name)[0], "auto"


def iter_large_cases(device: str, max_pairs: int) -> Iterator[Case]:
    """Yield three-view graphs of mean degree 100, and one with 1,000 communities."""
    for n_pairs in (10**6, 3 * 10**6, 10**7, 5 * 10**7):
        if n_pairs <= max_pairs:
            n = n_pairs // 50
            p, q = ([degree / n for degree in degrees] for degrees in ((50, 40, 35), (10, 30, 35)))
            communities = 2 if n_pairs > 10**7 else "auto"
            yield f"{n:,} nodes", multiview_sbm(n, p, q, device=device).graph, communities
    if max_pairs >= 10**6:
        planted = multiview_sbm(10**5, [0.12, 0.08], [4e-5, 5e-5], communities=1000, device=device)
        yield "1,000 communities", planted.graph, "auto"


def measure_case(case: Case, device: str, max_peer_pairs: int) -> str:
    name, graph, communities = case
    run = partial(gh.recover_multiview, graph, communities, device=device, progress=False)
    seconds = measure_time(run).seconds
    result, peak_bytes = measure_peak_memory(run, device)
    text = f"{name:38}{graph.n_edges:11,}{result.n_communities:6}{seconds:9.3f}"
    text += f"{seconds / graph.n_edges * 1e9:9.0f}{peak_bytes / graph.n_edges:8.0f}"
    if device == "cpu" and graph.n_edges <= max_peer_pairs:
        peer_seconds = measure_time(prepare_multiplex_leiden(graph, seed=0)).seconds
        text += f"{peer_seconds:11.3f}{peer_seconds / seconds:8.1f}"
    return text


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=DEVICES[1:], default="cpu")
    parser.add_argument("--largest", type=int, default=10**7, help="maximum pair count")
    parser.add_argument(
        "--largest-peer", type=int, default=1_200_000, help="maximum pair count for leidenalg"
    )
    options = parser.parse_args(arguments)
    gh.recover_multiview(multiview_sbm(200, 0.1, 0.1).graph, device=options.device)
    print(f"{'':38}{'pairs':>11}{'found':>6}{'seconds':>9}  ns/pair  B/pair  leidenalg   ratio")
    for cases in (
        iter_small_cases(options.device),
        iter_large_cases(options.device, options.largest),
    ):
        for case in cases:
            print(measure_case(case, options.device, options.largest_peer), flush=True)


if __name__ == "__main__":
    main()
