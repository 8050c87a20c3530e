"""The time of each hot kernel, and its lower bound: bytes moved divided by copy bandwidth."""

from functools import partial

import numpy as np

import gpu_hicode as gh
from benchmarks.harness import measure_time
from gpu_hicode.algorithms.layers.model import (
    compute_graph_statistics,
    fit_layer_model,
    sum_by_community,
)
from gpu_hicode.backends.kernels import GibbsSweepState, LocalMoveState
from gpu_hicode.backends.selection import select_backend


def report_kernel_times(device: str) -> None:
    """Print nanoseconds per stored entry on Even(1,000,000)."""
    backend = select_backend(device)
    xp, device_kernels = backend.xp, backend.kernels
    planted = gh.generate.even(10**6, device=device)
    graph, layers = planted.graph.to_csr(backend), list(backend.to_device(planted.labels))
    statistics = compute_graph_statistics(backend, graph)
    rates = fit_layer_model(statistics, layers).rates
    weighted_degree = statistics.weighted_degree
    nats_per_weight = 1 / statistics.dispersion
    community_volume = sum_by_community(weighted_degree, rates.labels, len(rates.community_rates))
    n_communities, out = int(layers[0].max()) + 1, xp.empty_like(graph.weights)

    def make_active_mask():
        return xp.ones(len(weighted_degree), dtype=np.uint8)

    def run_move_sweep():
        move_state = LocalMoveState(
            xp.arange(len(weighted_degree), dtype=np.int32),
            weighted_degree,
            weighted_degree.copy(),
            0 * weighted_degree,
        )
        device_kernels.move_nodes(graph, move_state, 1 / statistics.total_volume, 0)

    def run_gibbs_sweep():
        arrays = (
            weighted_degree,
            community_volume,
            make_active_mask(),
            xp.zeros(len(community_volume)),
            xp.zeros(1024),
        )
        device_kernels.sample_layer(
            graph,
            rates,
            1,
            GibbsSweepState(
                *arrays, nats_per_weight, nats_per_weight / statistics.total_volume, 0.0, 8.0
            ),
            0,
        )

    def measure_seconds(function):
        # Reading a value back waits for the device.
        return measure_time(lambda: (function(), float(out[0]))).seconds

    bandwidth = 2 * out.nbytes / measure_seconds(partial(xp.copyto, out, graph.weights))
    print(f"copy: {bandwidth / 1e9:.0f} GB/s")
    # Bytes per entry: a neighbour, a weight, the neighbour's labels, and whatever is written.
    for name, bytes_per_entry, function in (
        ("move_nodes", 12, run_move_sweep),
        (
            "aggregate_graph",
            16,
            partial(device_kernels.aggregate_graph, graph, layers[0], n_communities),
        ),
        ("sum_node_weights", 12, partial(device_kernels.sum_node_weights, graph, layers[0])),
        (
            "weaken_edges",
            16,
            partial(
                device_kernels.weaken_edges,
                graph,
                layers[0],
                xp.full(n_communities, 0.5),
                None,
                out,
            ),
        ),
        ("sample_layer", 20, run_gibbs_sweep),
        (
            "accumulate_responsibilities",
            10,
            partial(device_kernels.accumulate_responsibilities, graph, rates),
        ),
    ):
        seconds_per_entry = measure_seconds(function) / len(out)
        lower_bound = bytes_per_entry / bandwidth
        print(
            f"{name}: {seconds_per_entry * 1e9:.3g} ns per entry, "
            f"lower bound {lower_bound * 1e9:.2g}, {seconds_per_entry / lower_bound:.0f}x"
        )
