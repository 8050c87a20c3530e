"""Adapters for other libraries' objects. A library is imported only to convert its objects."""

from importlib import import_module
from typing import Any

from gpu_hicode.inputs.options import ReadOptions

# The adapter for each top-level package. CuPy's arrays and matrices need none.
_ADAPTERS = {
    "anndata": "from_anndata",
    "igraph": "from_igraph",
    "networkx": "from_networkx",
    "polars": "from_arrow",
    "pyarrow": "from_arrow",
    "torch": "from_torch",
    "torch_geometric": "from_geometric",
}


def get_library_name(value: Any) -> str | None:
    """Return the supported package that defines the class of `value` or its most basic parent."""
    packages = (cls.__module__.partition(".")[0] for cls in reversed(type(value).__mro__))
    packages = ("anndata" if name == "mudata" else name for name in packages)  # Same interface.
    return next((name for name in packages if name in (*_ADAPTERS, "cudf", "cugraph")), None)


def is_weighted_edge_index(value: Any) -> bool:
    """Return whether `value` is PyTorch's pair `(edge_index, edge_weight)`, not two views."""
    if (
        not isinstance(value, tuple | list)
        or len(value) != 2
        or get_library_name(value[0]) != "torch"
    ):
        return False
    return value[0].ndim == 2 and (value[1] is None or getattr(value[1], "ndim", None) == 1)


def to_table(value: Any, **option_values: Any) -> Any:
    """Convert a supported library's object to an `EdgeTable` or a pandas object; else None.

    `option_values` are fields of `ReadOptions`.
    """
    if is_weighted_edge_index(value):
        value, option_values = value[0], {"weight": value[1]} | option_values
    library, options = get_library_name(value), ReadOptions(**option_values)
    if library is None:
        return None
    if library not in _ADAPTERS:
        from gpu_hicode.inputs.adapters import cudf_io

        return cudf_io.to_table(value, **options.get_columns())
    return import_module(f"{__name__}.{_ADAPTERS[library]}").to_table(value, options)
