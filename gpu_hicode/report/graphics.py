"""The images, axis coordinates and tick labels that the template `charts.html` needs.

Ticks are computed here because importing `matplotlib.ticker` imports Matplotlib itself, which
would add more than half to the time of a report.
"""

import io
import math
from base64 import b64encode
from typing import NamedTuple

import numpy as np
from PIL import Image

from gpu_hicode.plot.charts import Heatmap, LineChart, build_colormap

_N_COLOR_LEVELS = 32


def encode_png(chart: Heatmap) -> str:
    """Return `chart` as the data URL of a PNG image with one pixel per cell."""
    levels = np.rint(np.minimum(chart.values / chart.max_value, 1) * (_N_COLOR_LEVELS - 1))
    image, buffer = Image.fromarray(levels.astype(np.uint8)), io.BytesIO()
    image.putpalette(build_colormap(chart.color, _N_COLOR_LEVELS).tobytes())
    image.save(buffer, "png", compress_level=3)
    return f"data:image/png;base64,{b64encode(buffer.getvalue()).decode()}"


def format_gradient(chart: Heatmap) -> str:
    """Return the CSS colour stops of the colour bar of `chart`."""
    return ",".join(f"#{stop.tobytes().hex()}" for stop in build_colormap(chart.color, 11))


class Axis(NamedTuple):
    """The limits and ticks of an axis."""

    low: float
    high: float
    ticks: list[float]
    is_log: bool = False

    def to_percent(self, values: np.ndarray | float) -> np.ndarray:
        """Return the positions of `values`, as percentages of the axis length."""
        transform = np.log if self.is_log else np.asarray
        low, high = transform([self.low, self.high])
        return np.round(100 * (transform(values) - low) / (high - low), 2)


def compute_axes(chart: LineChart) -> tuple[Axis, Axis]:
    """Return x and y axes that contain the series and the reference line of `chart`."""
    reference_x = [chart.reference_line.x] if chart.reference_line else []
    x = np.concatenate([*(line.x for line in chart.series), reference_x])
    y = np.concatenate([line.y for line in chart.series])
    if chart.scale == "log":
        return _compute_log_axis(x), _compute_log_axis(y)
    y = np.append(y, 0) if chart.scale == "zero_based" else y
    return (
        _compute_linear_axis(x, is_integer=True),
        _compute_linear_axis(y, is_integer=y.dtype.kind == "i"),
    )


def _compute_linear_axis(values: np.ndarray, is_integer: bool) -> Axis:
    """Return an axis with about five ticks, spaced by 1, 2 or 5 times a power of ten."""
    low, high = float(values.min()), float(values.max())
    span = max(high - low, abs(high) * 1e-3, 5.0 * is_integer) or 1.0
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= span)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    return Axis(first * step, last * step, [step * i for i in range(first, last + 1)])


def _compute_log_axis(values: np.ndarray) -> Axis:
    first = math.floor(math.log10(values.min()))
    last = max(math.ceil(math.log10(values.max())), first + 1)
    return Axis(10.0**first, 10.0**last, [10.0**i for i in range(first, last + 1)], is_log=True)


def abbreviate_number(number: float) -> str:
    """Format `number` compactly, as in 0.25, 2,500 or 1.2M."""
    for scale, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if abs(number) >= max(scale, 1e4):
            return f"{number / scale:g}{suffix}"
    return f"{number:,g}"
