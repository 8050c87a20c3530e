"""Validation of scalar arguments."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from gpu_hicode.errors import InputError


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`; otherwise raise InputError."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
    return value


def check_integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return `value` as an int in [low, high], or raise InputError."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    bounds = f"of at least {low}" if high is None else f"from {low} to {high:,}"
    raise InputError(f"{name} must be an integer {bounds}; got {value!r}")


def check_positive(name: str, value: Any) -> float:
    """Return `value` as a finite positive float, or raise InputError."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a finite number above 0; got {value!r}")
    return float(value)


def check_range(name: str, value: Any, low: float, high: float) -> float:
    """Return `value` as a float in [low, high], or raise InputError."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low} to {high}; got {value!r}")
    return float(value)
