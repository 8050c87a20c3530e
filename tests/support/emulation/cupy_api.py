"""Lists what the installed CuPy shares with NumPy.

Run this file under the oldest supported CuPy to rewrite cupy_api.json.
"""

import inspect
import json
import re
from pathlib import Path
from types import ModuleType

import numpy as np


def get_keywords(function):
    """Return a function's parameter names in one string, or None if they cannot be read."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (
        TypeError,
        ValueError,
    ):  # Cython writes a method's signature at the start of its docstring
        header = re.match(r"_ndarray_base\.\w+\(self(.*)\)", function.__doc__ or "")
        return header and " ".join(re.findall(r"(\w+)(?:=[^,]*)?(?:,|$)", header[1]))
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return " ".join(parameter.name for parameter in parameters)


def list_shared_api():
    import cupy

    namespaces = {
        "": (np, cupy),
        "linalg.": (np.linalg, cupy.linalg),
        "ndarray.": (np.ndarray, cupy.ndarray),
    }
    return {
        prefix + name: get_keywords(member) if inspect.isroutine(member) else None
        for prefix, (numpy_namespace, cupy_namespace) in namespaces.items()
        for name in sorted(set(dir(numpy_namespace)) & set(dir(cupy_namespace)))
        if not name.startswith("_")
        and not isinstance(member := getattr(cupy_namespace, name), ModuleType)
    }


if __name__ == "__main__":
    Path(__file__).with_suffix(".json").write_text(json.dumps(list_shared_api(), indent=0) + "\n")
