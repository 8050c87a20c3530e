"""Matplotlib plots of a result.

Each function draws on `ax`, or on a new pyplot figure, and returns the axes. Layers are numbered
from 1, as in `summary()`. The plots that draw edges require `graph` for a result of `gh.load`.
"""

from gpu_hicode.plot.flows import changes
from gpu_hicode.plot.graph_plots import adjacency, layers, network, views
from gpu_hicode.plot.summary_plots import (
    confidence,
    crossing,
    evidence,
    hiddenness,
    pattern_contributions,
    rounds,
    sizes,
    threshold,
    view_contributions,
)

__all__ = [
    "adjacency",
    "changes",
    "confidence",
    "crossing",
    "evidence",
    "hiddenness",
    "layers",
    "network",
    "pattern_contributions",
    "rounds",
    "sizes",
    "threshold",
    "view_contributions",
    "views",
]
