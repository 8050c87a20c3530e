"""Resolution of the `base` option to a function on device arrays."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from gpu_hicode.algorithms.community.local_moves import COARSE_TOLERANCE
from gpu_hicode.algorithms.community.louvain import run_louvain
from gpu_hicode.backends.arrays import Array
from gpu_hicode.backends.kernels import CSRGraph
from gpu_hicode.backends.selection import Backend
from gpu_hicode.errors import DeviceError
from gpu_hicode.utils.imports import is_installed

BASE_ALGORITHMS = ("auto", "louvain", "cugraph", "leiden")

type BaseOption = str | Callable[..., Any]
type RunBase = Callable[[Backend, CSRGraph, int, float], Array]

# With multilevel refinement the partitions vary so little between rounds that layer refinement
# cannot leave an early local optimum.
_run_classic_louvain = partial(run_louvain, refine=False, tolerance=COARSE_TOLERANCE)


class BaseAlgorithm(NamedTuple):
    """A base algorithm: `run(backend, graph, rng_key, resolution)` returns small labels >= 0.

    The default method calls `run` for the first detection of each layer, and `run_later` for all
    others. `run_later` is our Louvain if `run` is cuGraph's, and otherwise `run` itself.
    """

    name: str
    run: RunBase
    run_later: RunBase
    repeatable: bool = True
    has_resolution: bool = True
    needs_local_moves: bool = False  # whether local moves can still improve its results


def get_base_name(option: BaseOption) -> str:
    """Return the name under which a result records the option."""
    return option if isinstance(option, str) else getattr(option, "__name__", type(option).__name__)


def select_base_algorithm(
    option: BaseOption, backend: Backend, graph: CSRGraph, require_repeatable: bool
) -> BaseAlgorithm:
    """Return the algorithm for `option`. `require_repeatable` excludes cuGraph from "auto"."""
    if callable(option):
        from gpu_hicode.algorithms.community.custom import has_resolution_parameter, run_custom_base

        run = partial(run_custom_base, option)
        return BaseAlgorithm(
            get_base_name(option),
            run,
            run,
            repeatable=False,
            has_resolution=has_resolution_parameter(option),
        )
    has_cugraph = option != "louvain" and backend.name == "cuda" and is_installed("pylibcugraph")
    if has_cugraph and (algorithm := _select_cugraph(option, backend, graph, require_repeatable)):
        return algorithm
    if option == "cugraph":
        raise DeviceError(
            "base 'cugraph' needs a GPU and the rapids12 or rapids13 extra; use base 'louvain'"
        )
    if option == "leiden":
        from gpu_hicode.algorithms.community.leiden import run_leiden

        return BaseAlgorithm("leiden", run_leiden, run_leiden)
    return BaseAlgorithm(
        "louvain", _run_classic_louvain, _run_classic_louvain, needs_local_moves=True
    )


def _select_cugraph(
    option: str, backend: Backend, graph: CSRGraph, require_repeatable: bool
) -> BaseAlgorithm | None:
    """Return cuGraph's algorithm for `option`, or None if "auto" should use our Louvain."""
    from gpu_hicode.algorithms.community import cugraph

    if option == "auto" and (
        require_repeatable or not cugraph.has_memory_for_cugraph(backend, graph)
    ):
        return None
    if error := cugraph.get_cugraph_error(backend, leiden=option == "leiden"):
        cause = f"cuGraph failed its self-test ({error})"
        if option != "auto":
            raise DeviceError(f"base '{option}' is not available: {cause}; use base 'louvain'")
        warnings.warn(f"{cause}, so base 'auto' uses 'louvain'", RuntimeWarning, stacklevel=1)
        return None
    if option == "leiden":
        run = partial(cugraph.run_cugraph, leiden=True)
        return BaseAlgorithm("cugraph leiden", run, run, repeatable=False)
    return BaseAlgorithm(
        "cugraph",
        cugraph.run_cugraph,
        _run_classic_louvain,
        repeatable=False,
        needs_local_moves=True,
    )
