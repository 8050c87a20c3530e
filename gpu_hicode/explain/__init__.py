"""Comparison of a result with node attributes, and a description of each community."""

from gpu_hicode.explain.api import explain
from gpu_hicode.explain.explanation import Explanation

__all__ = ["Explanation", "explain"]
