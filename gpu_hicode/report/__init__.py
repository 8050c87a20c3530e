"""report.html: a self-contained page that summarizes a result."""

from gpu_hicode.report.page import render

__all__ = ["render"]
