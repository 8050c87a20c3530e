"""The self-tests of `doctor`, on small graphs with known communities."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import gpu_hicode as gh
from gpu_hicode.backends.selection import get_cuda_error
from gpu_hicode.core.contingency import ContingencyTable
from gpu_hicode.utils.imports import import_cudf, is_installed

# Six rows and six columns of a grid: two partitions that are independent.
_ROWS, _COLUMNS = np.divmod(np.arange(36), 6)


def run_self_tests() -> list[dict[str, Any]]:
    """Return one record per self-test, with the keys backend, check, result and detail."""
    checks: list[tuple[str, str, Callable[[], bool]]] = []
    for device in ("cpu",) if get_cuda_error() else ("cpu", "cuda"):
        checks += [
            (device, "louvain", partial(_check_louvain, device)),
            (device, "layers", partial(_check_layers, device, base="louvain")),
            (
                device,
                "published hicode",
                partial(_check_layers, device, base="louvain", method="hicode"),
            ),
            (device, "multiview", partial(_check_multiview, device)),
        ]
    if not get_cuda_error():
        checks.append(("cuda", "same labels as the cpu", _check_device_parity))
        if is_installed("pylibcugraph"):
            # The published method assigns labels only through the base algorithm.
            check_cugraph = partial(_check_layers, "cuda", method="hicode")
            checks.append(("cugraph", "louvain", partial(check_cugraph, base="cugraph")))
            checks.append(("cugraph", "leiden", partial(check_cugraph, base="leiden")))
        if is_installed("cudf"):
            checks.append(("cudf", "frame with nullable ids", _check_cudf_frame))
    return [
        {"backend": backend_name, "check": name, **_run_self_test(check)}
        for backend_name, name, check in checks
    ]


def _run_self_test(check: Callable[[], bool]) -> dict[str, str | None]:
    try:
        error_message = None if check() else "wrong answer"
    except Exception as error:  # a broken install can raise anything
        error_message = f"{type(error).__name__}: {error}"
    return {"result": "ok" if error_message is None else "FAILED", "detail": error_message}


def _build_clique_matrix(labels: np.ndarray) -> np.ndarray:
    return (labels[:, None] == labels) - np.eye(len(labels))


def _is_same_partition(labels: np.ndarray, truth: np.ndarray) -> bool:
    return ContingencyTable(labels, truth).compute_nmi() > 1 - 1e-9


def _check_louvain(device: str) -> bool:
    """Check that two triangles joined by an edge have modularity 5/14."""
    edges = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
    result = gh.louvain(edges, device=device, progress=False)
    return (
        _is_same_partition(result.labels, np.arange(6) // 3)
        and abs(result.modularity - 5 / 14) < 1e-6
    )


def _check_layers(device: str, **options: Any) -> bool:
    """Check that a grid yields its rows (weight 2) and its columns (weight 1) as layers."""
    grid = 2 * _build_clique_matrix(_ROWS) + _build_clique_matrix(_COLUMNS)
    result = gh.find_layers(grid, 2, device=device, progress=False, **options)
    return _is_same_partition(result.labels[0], _ROWS) and _is_same_partition(
        result.labels[1], _COLUMNS
    )


def _check_multiview(device: str) -> bool:
    """Check exact recovery from an assortative and a disassortative view."""
    views, planted = gh.generate.multiview_sbm(120, [0.5, 0.05], [0.05, 0.5], device="cpu")
    return _is_same_partition(
        gh.recover_multiview(views, 2, device=device, progress=False).labels, planted
    )


def _check_cudf_frame() -> bool:
    """Check that a path of 4 nodes keeps its ids, which are too large for float64."""
    ids = [2**53 + offset for offset in range(4)]
    frame = import_cudf().DataFrame({"source": ids[:-1], "target": ids[1:]}).astype("Int64")
    graph = gh.as_graph(frame)
    return graph.nodes.tolist() == ids and graph.n_edges == 3


def _check_device_parity() -> bool:
    graph = gh.generate.even(2000, device="cpu").graph
    cpu_result, gpu_result = (
        gh.louvain(graph, device=device, progress=False) for device in ("cpu", "cuda")
    )
    return np.array_equal(cpu_result.labels, gpu_result.labels)
