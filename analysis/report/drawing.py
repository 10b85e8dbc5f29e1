"""The figures' common style, and their way to SVG."""

import io
import textwrap
import threading
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as Canvas
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FixedLocator, FormatStrFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from ...figures import COLOURS
from .blocks import Figure

BLUE, ORANGE = COLOURS[:2]
INK, GREY = "#1d2430", "#9aa3b0"
WIDTH_IN = 8.0
MAX_ROWS = 180  # that a ranking names; past that it shows both ends
_ROW_IN = 0.135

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


@contextmanager
def drawn(figure: Figure, mark: str) -> Iterator[Canvas]:
    with _LOCK, mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Canvas((WIDTH_IN, figure.height_in))
        figure.draw(canvas)
        if mark:
            canvas.suptitle(mark, x=0.995, ha="right", color=ORANGE, weight="bold", size=8)
        yield canvas


def render(figure: Figure, mark: str) -> str:
    svg = io.StringIO()
    with drawn(figure, mark) as canvas:  # `savefig` would draw it twice
        FigureCanvasSVG(canvas).print_svg(svg, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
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


def tick(text: str, width: int = 26, lines: int = 1) -> str:
    """A name beside an axis. Long names tend to differ at their ends, so it is the middle that goes."""
    text = "".join(each if each.isprintable() else " " for each in text)
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    width = max(width * len(text) // max(len(text) + wide, 1), 4)
    if len(text) > (most := width * lines):
        text = f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"
    if len(wrapped := textwrap.wrap(text, width)) > lines:
        wrapped = [text[at : at + width] for at in range(0, len(text), width)]
    # The layout measures a character that its font lacks as narrower than the reader's font draws it.
    pads = ("\N{NO-BREAK SPACE}" * 2 * sum(unicodedata.east_asian_width(c) in "WF" for c in line) for line in wrapped)
    return "\n".join(pad + line for pad, line in zip(pads, wrapped, strict=True))


def level_rows(axes: Axes, levels: Sequence[str]) -> None:
    axes.set_yticks(range(len(levels)), [tick(each, lines=2) for each in levels])
    axes.tick_params("y", length=0)
    axes.set_ylim(len(levels) - 0.5, -0.5)


def series(number: int) -> tuple[str, str]:
    """A colour and a marker; they come round at different rates, so that many series stay apart."""
    return COLOURS[number % len(COLOURS)], "osD^vPX<>*h"[number % 11]


def intervals(
    axes: Axes,
    rows: ArrayLike,
    ends: ArrayLike,
    colour: str = BLUE,
    marker: str = "o",
    *,
    name: str = "",
    size: float = 7,
) -> None:
    """`ends` has an estimate, a low and a high for each row. A `name` goes into the legend."""
    estimate, low, high = np.reshape(ends, (-1, 3)).T
    axes.hlines(rows, low, high, color=colour, linewidth=size / 4, zorder=3)
    axes.plot(estimate, rows, marker, color=colour, markersize=size, zorder=4, label=name and f"\u200b{tick(name)}")


def ranking_shape(count: int) -> tuple[int, float]:
    """How many columns a ranking of so many names takes, and its height in inches."""
    count = min(count, MAX_ROWS)
    across = 1 if count <= 24 else 2 if count <= 80 else 3
    return across, 1.25 + _ROW_IN * -(-count // across)


def ranking(canvas: Canvas, names: Sequence[str]) -> list[tuple[Axes, Any, Any]]:
    """Panels with a row for each name, running on from one to the next. Each comes with its names' numbers and rows."""
    count, (across, _) = len(names), ranking_shape(len(names))
    shown = np.arange(count) if count <= MAX_ROWS else np.r_[: MAX_ROWS * 2 // 3, count - MAX_ROWS // 3 : count]
    rows, parts = -(-len(shown) // across), []
    for axes, start in zip(canvas.subplots(1, across, squeeze=False)[0], range(0, len(shown), rows), strict=True):
        own = shown[start : start + rows]
        axes.set(ylim=(rows - 0.4, -0.6), yticks=[])
        # Plain text, since a hundred ticks take longer to lay out than the rest of the figure.
        place = axes.get_yaxis_transform()
        texts = [tick(names[each], (44, 28, 20)[across - 1]) + "\N{NO-BREAK SPACE}" for each in own]
        longest = sorted(texts, key=len)[-6:]
        for row, text in enumerate(texts):
            axes.text(0, row, text, transform=place, ha="right", va="center", size=7, in_layout=text in longest)
        parts.append((axes, own, np.arange(len(own))))
    return parts


def name_points(axes: Axes, points: Iterable[tuple[float, float, str]], size_in: tuple[float, float]) -> None:
    """Once the limits are set. A name with no clear room on either side is left off. `size_in` is about the axes'."""

    def place(xy: ArrayLike) -> Any:
        return axes.transAxes.inverted().transform(axes.transData.transform(xy))

    dots = [line.get_xydata() for line in axes.lines if line.get_linestyle() == "None"]
    taken = [(across, across, up) for across, up in place(np.vstack(dots))]
    gap, height = 0.06 / size_in[0], 0.13 / size_in[1]
    for x, y, name in points:
        (across, up), width = place((x, y)), (0.05 + 0.075 * len(name)) / size_in[0]
        for left, offset, side in ((across + gap, 6, "left"), (across - gap - width, -6, "right")):
            clear = not any(a < left + width and left < b and abs(up - c) < height for a, b, c in taken)
            if clear and 0 <= left <= 1 - width:
                taken.append((left, left + width, up))
                axes.annotate(name, (x, y), (offset, 0), textcoords="offset points", ha=side, va="center", size=7)
                break


def log_scale(axes: Axes, which: str, most: int = 7) -> None:
    """With plain numbers, as the usual powers of ten need mathtext. Call it once the data is drawn."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [each for each in LogLocator(subs=steps, numticks=99).tick_values(low, high) if low <= each <= high]
        if len(ticks) <= most:
            break
    plain = MaxNLocator(most - 2, steps=[1, 2, 5, 10])
    axis.set_major_locator(FixedLocator(ticks[:: -(-len(ticks) // most)]) if high > 3 * low else plain)
    axis.set_major_formatter(FormatStrFormatter("%g"))
    axis.set_minor_locator(NullLocator())
