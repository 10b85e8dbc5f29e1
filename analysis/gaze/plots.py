"""Polar plots of viewing biases."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...figures import save_figure
from ...model.gaze.biases import AMPLITUDE_STEP_DEG, AMPLITUDES_DEG, DIRECTION_BINS, DIRECTION_STEP_DEG, ViewingBiases
from ...model.gaze.fixations import CROWNS, GRID
from ...model.gaze.resampling import Floats

PANEL_IN = 3.2
SHOWN_SHARE = 0.95  # of the saccades lie within the plotted radius


def plot_biases(
    path: Path, groups: Sequence[ViewingBiases], crowns: Mapping[str, Sequence[float]] | None = None
) -> None:
    """A column for each group: the joint distribution on the whole picture, and in each cell of the 3 × 3 grid.

    Above them stand the amplitudes and, for the groups named in `crowns`, the centre bias.
    """
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(PANEL_IN * max(len(groups), 2.5), PANEL_IN * 3.3))
    top, middle, bottom = figure.subfigures(3, 1, squeeze=False, height_ratios=(0.9, 1.35, 1.1))[:, 0]
    reach = max(int(np.searchsorted(each.pooled.sum(axis=1).cumsum(), SHOWN_SHARE)) + 1 for each in groups)
    _curves(top, groups, crowns or {}, reach)
    peak = max(each.pooled.max() for each in groups)
    wholes = middle.subplots(1, len(groups), subplot_kw={"projection": "polar"}, squeeze=False)[0]
    middle.subplots_adjust(left=0.04, right=0.96, top=0.76, bottom=0.08, wspace=0.3)
    middle.suptitle("Saccades by direction and amplitude; lighter is more often", fontsize=11)
    grids = bottom.subfigures(1, len(groups), squeeze=False)[0]
    for biases, whole, grid in zip(groups, wholes, grids, strict=True):
        _polar(whole, biases.pooled, reach, peak)
        whole.set_xticks(np.radians([0, 90, 180, 270]), ["right", "up", "left", "down"], fontsize=8)
        whole.set_yticks(MaxNLocator(3, steps=[1, 2, 5], prune="both").tick_values(0, 0.8 * reach * AMPLITUDE_STEP_DEG))
        whole.set(rlabel_position=50, ylim=(0, reach * AMPLITUDE_STEP_DEG))
        whole.yaxis.set_major_formatter("{x:g}°")
        whole.tick_params(axis="y", colors="white", labelsize=8)
        whole.set_title(textwrap.fill(biases.label, 44), fontsize=9, parse_math=False)
        cells = grid.subplots(GRID, GRID, subplot_kw={"projection": "polar"})
        grid.subplots_adjust(left=0.06, right=0.94, top=0.88, bottom=0.03, wspace=0.05, hspace=0.05)
        grid.suptitle("by the ninth of the picture they start in", fontsize=9, y=0.94)
        for axes, table in zip(cells.flat, biases.cells, strict=True):
            _polar(axes, table, reach, table.max())
            axes.set_axis_off()
    save_figure(figure, path)


def _curves(panel: Any, groups: Sequence[ViewingBiases], crowns: Mapping[str, Sequence[float]], reach: int) -> None:
    amplitudes, *centre = panel.subplots(1, 2 if crowns else 1, squeeze=False)[0]
    panel.subplots_adjust(left=0.09, right=0.97, top=0.93, bottom=0.18, wspace=0.25)
    for biases in groups:
        name = biases.group.name
        (line,) = amplitudes.plot(
            AMPLITUDES_DEG[:reach],
            biases.pooled.sum(axis=1)[:reach] / AMPLITUDE_STEP_DEG,
            "--" if biases.approximate else "-",
            label=name.replace("$", r"\$") + (" (approximation)" if biases.approximate else ""),
        )
        if name in crowns:
            centre[0].plot(range(1, CROWNS + 1), 100 * np.array(crowns[name]), "o-", color=line.get_color())
    amplitudes.set(xlabel="saccade amplitude (°)", ylabel="density (per °)", xlim=(0, None), ylim=(0, None))
    amplitudes.legend(frameon=False, fontsize=9)
    for axes in centre:
        axes.set(xlabel="crown, from the centre to the corners", ylabel="fixations (%)", xticks=range(1, CROWNS + 1))


def _polar(axes: Any, table: Floats, reach: int, peak: float) -> None:
    """Colour follows the root of the density, so that long saccades show too."""
    angles = np.radians((np.arange(DIRECTION_BINS + 1) - 0.5) * DIRECTION_STEP_DEG)
    radii = np.arange(reach + 1) * AMPLITUDE_STEP_DEG
    axes.grid(False)
    axes.pcolormesh(angles, radii, np.sqrt(table[:reach] / peak), cmap="magma", vmin=0, vmax=1, rasterized=True)
