"""What every plot shares: its colours, and its way into a file."""

from pathlib import Path
from typing import TYPE_CHECKING

from .errors import UserError
from .files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00")


def check_figure_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"{path} is not the name of a plot. End it with .png, .svg or .pdf.")


def save_figure(figure: "Figure", path: Path) -> None:
    """The suffix of `path` sets the format."""
    check_figure_name(path)
    for axes in figure.axes:
        if axes.name != "polar":
            axes.spines[["top", "right"]].set_visible(False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)
