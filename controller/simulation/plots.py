"""The figure of a dry run."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...figures import COLOURS, save_figure
from .comparing import Comparison, Summary

DASHES = ("-", "-", "-", "--", ":", "-.", "--")  # policies that show every pair lie on top of each other


def write_figure(comparison: Comparison, path: Path) -> None:
    figure = Figure(figsize=(14, 8.5), layout="constrained")
    (speed, by_minutes, by_people), (timeouts, exposure, robustness) = figure.subplots(2, 3)
    for number, each in enumerate(comparison.policies):
        colour = COLOURS[number % len(COLOURS)]
        style = {"color": colour, "linestyle": DASHES[number % len(DASHES)], "linewidth": 1.8}
        people, minutes, errors = np.transpose(each.pair_curve)
        speed.plot(*np.transpose(each.speed_curve), label=each.policy, **style)
        by_minutes.plot(minutes, errors, **style)
        by_people.plot(people, errors, **style)
        exposure.stairs(each.exposures, np.arange(len(each.exposures) + 1) + 0.5, baseline=None, **style)
        timeouts.bar_label(timeouts.barh(each.policy, each.timeout_rate, color=colour), fmt="{:.1%}", padding=3)

    _errors(speed, "A participant's speed", "minutes into the session", comparison.wanted_speed_error)
    _errors(by_minutes, "The pairs' difficulties, by time", "participant-minutes", comparison.wanted_pair_error)
    _errors(by_people, "The pairs' difficulties, by people", "participants", comparison.wanted_pair_error)
    timeouts.set(title="Timeouts", xlabel="share of trials")
    timeouts.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=2))
    timeouts.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    exposure.set(title="Exposure", xlabel="pairs, from the least shown to the most", ylabel="times shown")
    exposure.set_ylim(0, 1.05 * max(1, *(each.exposures[-1] for each in comparison.policies)))
    for axis in (by_people.xaxis, exposure.xaxis, exposure.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    _robustness(robustness, comparison.robustness)
    for axes in (timeouts, robustness):
        axes.invert_yaxis()
        axes.margins(x=0.25)
        axes.set_xlim(left=0)
    figure.legend(*speed.get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False)
    figure.suptitle(
        f"Simulated, not measured: {comparison.participants:,} participants, {comparison.pairs:,} pairs\n"
        f"Drawn from {comparison.basis}",
        fontweight="bold",
    )
    save_figure(figure, path)


def _errors(axes: Axes, title: str, spent: str, wanted: float) -> None:
    axes.set(title=title, xlabel=spent, ylabel="true error in log time (0.1 is about 10%)")
    if wanted:
        axes.axhline(wanted, color="0.7", linewidth=1, zorder=0)
        axes.annotate("wanted", (0.01, wanted), xycoords=("axes fraction", "data"), va="bottom", color="0.45")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)


def _robustness(axes: Axes, summaries: list[Summary]) -> None:
    rows = np.arange(len(summaries))
    for shift, label, colour, errors in (
        (-0.2, "speed", "0.25", [each.speed_error for each in summaries]),
        (0.2, "pairs", "0.7", [each.pair_error for each in summaries]),
    ):
        axes.bar_label(axes.barh(rows + shift, errors, 0.4, color=colour), fmt=f"{{:.2f}} {label}", padding=3)
    axes.set_yticks(rows, [each.observers for each in summaries])
    axes.set(title=f"If the assumptions fail, under {summaries[0].policy}", xlabel="true error at the end")
