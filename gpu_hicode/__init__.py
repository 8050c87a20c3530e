"""Hidden community layers and multi-view community recovery, on the GPU or the CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpu_hicode._version import __version__

if TYPE_CHECKING:
    from gpu_hicode import estimators, generate, metrics, plot, theory
    from gpu_hicode.api.layers import find_layers
    from gpu_hicode.api.louvain import louvain
    from gpu_hicode.api.multiview import recover_multiview
    from gpu_hicode.comparison.api import compare_results, load_comparison
    from gpu_hicode.comparison.result import Comparison
    from gpu_hicode.core.graph import Graph
    from gpu_hicode.errors import DeviceError, HicodeError, InputError
    from gpu_hicode.inputs import as_graph, read_graph
    from gpu_hicode.results.layers import LayersResult
    from gpu_hicode.results.louvain import LouvainResult
    from gpu_hicode.results.multiview import MultiviewResult
    from gpu_hicode.storage.loading import load

# Names load on first use, so that importing the package and `--help` are fast.
_MODULE_BY_NAME = {
    "Comparison": "comparison.result",
    "DeviceError": "errors",
    "Graph": "core.graph",
    "HicodeError": "errors",
    "InputError": "errors",
    "LayersResult": "results.layers",
    "LouvainResult": "results.louvain",
    "MultiviewResult": "results.multiview",
    "as_graph": "inputs",
    "compare_results": "comparison.api",
    "find_layers": "api.layers",
    "load": "storage.loading",
    "load_comparison": "comparison.api",
    "louvain": "api.louvain",
    "read_graph": "inputs",
    "recover_multiview": "api.multiview",
}

__all__ = [
    "Comparison",
    "DeviceError",
    "Graph",
    "HicodeError",
    "InputError",
    "LayersResult",
    "LouvainResult",
    "MultiviewResult",
    "__version__",
    "as_graph",
    "compare_results",
    "estimators",
    "find_layers",
    "generate",
    "load",
    "load_comparison",
    "louvain",
    "metrics",
    "plot",
    "read_graph",
    "recover_multiview",
    "theory",
]


def __getattr__(name: str) -> Any:
    if name in _MODULE_BY_NAME:
        return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
