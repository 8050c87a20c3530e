"""Chart specifications: the data and labels of a plot, independent of the renderer.

`drawing` renders them on Matplotlib axes. The report renders them as HTML, which reflows on a
narrow screen and costs a fraction of the time that importing and running Matplotlib does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

# The Okabe-Ito palette, which is distinguishable under the common forms of colour blindness.
# Its yellow is omitted because it has too little contrast on white.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
NEUTRAL_COLOR = "#6B7683"

_DASH_PATTERNS = ((), (4, 2), (1, 2))
_MAX_MARKERS = 25


def get_color(index: int) -> str:
    """Return the colour of the layer or series with this zero-based `index`."""
    return COLORS[index % len(COLORS)]


def get_dash_pattern(index: int) -> tuple[int, ...]:
    """Return the dash pattern of a series, so that lines differ in more than colour."""
    return _DASH_PATTERNS[index % len(_DASH_PATTERNS)]


def build_colormap(color: str, n_levels: int) -> np.ndarray:
    """Return `n_levels` RGB bytes of decreasing lightness: white, `color`, then a dark shade."""
    rgb = np.array(list(bytes.fromhex(color[1:])))
    stops = np.stack([np.full(3, 255), rgb, rgb * 0.4])
    positions = np.linspace(0, 1, n_levels)
    channels = [np.interp(positions, [0, 0.7, 1], channel) for channel in stops.T]
    return np.stack(channels, axis=1).astype(np.uint8)


@dataclass(frozen=True, kw_only=True)
class Heatmap:
    """A matrix on a colour scale from 0 to `max_value`.

    With `has_tick_labels`, rows and columns are labelled with their zero-based indices.
    """

    title: str
    values: np.ndarray
    max_value: float
    colorbar_label: str
    color: str
    x_label: str
    y_label: str = ""
    has_tick_labels: bool = False


class Bar(NamedTuple):
    """One bar. `value_label` is displayed at its end."""

    label: str
    value: float
    value_label: str
    color: str


class ReferenceLine(NamedTuple):
    """A labelled vertical line at `x`."""

    x: float
    label: str


@dataclass(frozen=True, kw_only=True)
class BarChart:
    """Horizontal bars on a scale from 0 to `max_value`."""

    title: str
    x_label: str
    bars: Sequence[Bar]
    max_value: float = 1.0
    reference_line: ReferenceLine | None = None


class Series(NamedTuple):
    """One line of a line chart."""

    label: str
    x: np.ndarray
    y: np.ndarray

    @property
    def has_markers(self) -> bool:
        """Whether there are few enough points to draw a marker at each."""
        return len(self.x) <= _MAX_MARKERS


@dataclass(frozen=True, kw_only=True)
class LineChart:
    """Lines over integer x. The `scale` "zero_based" applies to y, and "log" to both axes."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    scale: Literal["linear", "zero_based", "log"] = "linear"
    reference_line: ReferenceLine | None = None


Chart = Heatmap | BarChart | LineChart
