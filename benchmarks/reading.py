"""Read times: a large CSV file compared with Arrow's parser, every other format, and scaling.

python -m benchmarks.reading [--rows 10000000]
"""

import argparse
import gzip
import json
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse
from pyarrow import csv

import gpu_hicode as gh
from benchmarks.harness import measure_peak_memory, measure_time

EDGES_PER_NODE = 10
# Formats with markup around each edge are timed on this fraction of the rows.
MARKUP_ROW_FRACTION = 0.05
MARKUP_WRITERS: dict[str, Callable[[nx.Graph, Path], Any]] = {
    "graph.graphml": nx.write_graphml,
    "graph.gexf": nx.write_gexf,
    "graph.gml": nx.write_gml,
    "graph.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
}


def make_random_edges(n_rows: int) -> pd.DataFrame:
    """Return edges in random order, the worst case for factorization and sorting."""
    rng = np.random.default_rng(0)
    source, target = rng.integers(max(n_rows // EDGES_PER_NODE, 20), size=(2, n_rows))
    weight = rng.integers(1, 1000, n_rows) / 10
    return pd.DataFrame({"source": source, "target": target, "weight": weight})


def compare_with_arrow(directory: Path, n_rows: int) -> pd.DataFrame:
    """Time `read_graph` against Arrow's read of the file plus a sort of `n_rows` 64-bit keys."""
    edges = make_random_edges(n_rows)
    endpoints = edges[["source", "target"]]
    keys = (edges["source"] * n_rows + edges["target"]).to_numpy()
    sort_seconds = measure_time(partial(np.sort, keys), 2).seconds
    tables = {
        "integer ids": endpoints,
        "with weights": edges,
        "text ids": "user_" + endpoints.astype(str),
    }
    rows = []
    for name, table in tables.items():
        path = directory / "edges.csv"
        table.to_csv(path, index=False)
        baseline_seconds = measure_time(partial(csv.read_csv, path), 6).seconds + sort_seconds
        read_seconds = measure_time(partial(gh.read_graph, path, device="cpu"), 6).seconds
        rows.append(
            {
                "file": name,
                "read + sort": baseline_seconds,
                "read_graph": read_seconds,
                "ratio": read_seconds / baseline_seconds,
            }
        )
    return pd.DataFrame(rows).assign(**{"to integer ids": lambda t: t.read_graph / t.read_graph[0]})


def write_all_formats(directory: Path, n_rows: int) -> Iterator[Path]:
    """Write a graph in each format with its usual library, and yield the paths."""
    edges = make_random_edges(n_rows)
    endpoints = edges["source"], edges["target"]
    matrix = scipy.sparse.coo_array((edges["weight"], endpoints), shape=[np.max(endpoints) + 1] * 2)
    small_edges = make_random_edges(max(int(n_rows * MARKUP_ROW_FRACTION), 100))
    graph = nx.from_pandas_edgelist(small_edges, edge_attr="weight")
    write_space_separated = partial(pd.DataFrame.to_csv, sep=" ", header=False, index=False)
    writers: dict[str, Callable[[Path], Any]] = {
        "edges.txt": partial(write_space_separated, edges),
        "edges.csv.gz": lambda p: p.write_bytes(gzip.compress(edges.to_csv().encode(), 1)),
        "semicolons.csv": partial(edges.to_csv, sep=";", decimal=",", index=False),
        "edges.parquet": edges.to_parquet,
        "edges.sif": partial(
            write_space_separated, edges.assign(type="pp")[["source", "type", "target"]]
        ),
        "matrix.mtx": lambda path: scipy.io.mmwrite(path, matrix),
        "matrix.npz": lambda path: scipy.sparse.save_npz(path, matrix),
        "matrix.mat": lambda path: scipy.io.savemat(path, {"A": matrix}),
        "edges.xlsx": partial(small_edges.to_excel, index=False),
        **{name: partial(write, graph) for name, write in MARKUP_WRITERS.items()},
        "graph.net": partial(nx.write_pajek, graph),
        "graph.adjlist": partial(nx.write_adjlist, graph),
    }
    for name, write in writers.items():
        write(directory / name)
        yield directory / name


def time_all_readers(directory: Path, n_rows: int) -> pd.DataFrame:
    """Return the read time and throughput of each format."""
    rows = []
    for path in write_all_formats(directory, n_rows):
        read = partial(gh.read_graph, path, device="cpu")
        seconds, n_edges = measure_time(read, 2).seconds, read().n_edges
        rate = n_edges / seconds / 1e6
        rows.append({"file": path.name, "edges": n_edges, "seconds": seconds, "M edges/s": rate})
    return pd.DataFrame(rows)


def measure_markup_scaling(directory: Path, n_rows: int) -> pd.DataFrame:
    """Return each markup format's CPU time and peak Python memory at two sizes, 10x apart."""
    rows = []
    for size in (max(n_rows // 10, 100), max(n_rows, 1000)):
        graph = nx.from_pandas_edgelist(make_random_edges(size), edge_attr="weight")
        for name, write in MARKUP_WRITERS.items():
            write(graph, directory / name)
        del graph  # The garbage collector would traverse it during the reads.
        for name in MARKUP_WRITERS:
            read = partial(gh.read_graph, directory / name, device="cpu")
            seconds = min(timeit.repeat(read, "gc.enable()", time.process_time, 3, 1))
            megabytes = measure_peak_memory(read)[1] / 1e6
            rows.append({"file": name, "rows": size, "CPU seconds": seconds, "peak MB": megabytes})
    table = pd.DataFrame(rows).sort_values(["file", "rows"])
    growth = table.groupby("file")[["CPU seconds", "peak MB"]].pct_change() + 1
    return table.join(growth.set_axis(["time ratio", "memory ratio"], axis=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="other formats get a tenth")
    arguments = parser.parse_args()
    gh.as_graph(make_random_edges(100_000))  # Warm-up: imports the lazily loaded modules.
    with tempfile.TemporaryDirectory() as name:
        for measure, n_rows in (
            (compare_with_arrow, arguments.rows),
            (time_all_readers, arguments.rows // 10),
            (measure_markup_scaling, arguments.rows // 20),
        ):
            table = measure(Path(name), n_rows)
            print(table.round(3).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    main()
