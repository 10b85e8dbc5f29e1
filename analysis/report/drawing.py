"""The figures' common style, and their way to SVG."""

import io
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullLocator

from ...figures import COLOURS
from .blocks import Figure

BLUE, ORANGE = COLOURS[:2]
INK, GREY = "#1d2430", "#9aa3b0"
WIDTH_IN = 8.0

_STYLE: Any = {
    "svg.fonttype": "none",  # text stays editable, and the reader's fonts supply any script
    "svg.hashsalt": "flickerlab",
    "text.parse_math": False,
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#6b7480",
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0,
    "figure.constrained_layout.use": True,
}
_LOCK = threading.Lock()  # matplotlib's settings are the whole process's


def render(figure: Figure, mark: str) -> str:
    with _LOCK, mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas, svg = Canvas((WIDTH_IN, figure.height_in)), io.StringIO()
        figure.draw(canvas)
        if mark:
            canvas.suptitle(mark, x=0.995, ha="right", color=ORANGE, weight="bold", size=8)
        canvas.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return svg.getvalue()


def panels(canvas: Canvas, count: int, *, across: int | None = None, sharey: bool = False) -> Sequence[Axes]:
    across = min(across or count, count)
    grid = list(canvas.subplots(-(-count // across), across, squeeze=False, sharey=sharey).flat)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]


def label(text: str, most: int = 28) -> str:
    """A user's text, short enough for a figure. A legend would drop one that starts with an underscore."""
    text = "".join(each if each.isprintable() else " " for each in text)  # XML cannot hold control characters
    return ("\u200b" if text.startswith("_") else "") + (text if len(text) <= most else text[: most - 1] + "…")


def log_scale(axes: Axes, which: str) -> None:
    """With plain numbers, as the usual powers of ten need mathtext. Call it once the data is drawn."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    steps = (1,) if high > 150 * low else (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps) if high > 3 * low else MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FormatStrFormatter("%g"))
    axis.set_minor_locator(NullLocator())
