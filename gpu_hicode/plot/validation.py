"""Validation of the arguments that the plot functions have in common."""

from typing import Any

from gpu_hicode.errors import InputError
from gpu_hicode.results.base import Result
from gpu_hicode.results.display import get_layer_names
from gpu_hicode.results.layers import LayersResult
from gpu_hicode.results.multiview import MultiviewResult
from gpu_hicode.utils.validation import check_integer

_FUNCTION_BY_RESULT_TYPE: dict[type, str] = {
    LayersResult: "find_layers",
    MultiviewResult: "recover_multiview",
    Result: "louvain",
}


def check_result_type(result: Any, *result_types: type) -> Any:
    """Return `result` if it is an instance of one of `result_types` (by default, any result)."""
    result_types = result_types or tuple(_FUNCTION_BY_RESULT_TYPE)
    if not isinstance(result, result_types):
        functions = " or ".join(_FUNCTION_BY_RESULT_TYPE[cls] for cls in result_types)
        raise InputError(
            f"this plot takes the result of {functions}; got a {type(result).__name__}"
        )
    return result


def check_layer_number(result: Result, layer: int) -> int:
    """Return the zero-based index of `layer`, which is numbered from 1."""
    return check_integer("layer", layer, 1, len(get_layer_names(check_result_type(result)))) - 1
