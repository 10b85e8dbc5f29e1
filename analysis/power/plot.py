"""Power against the numbers of people and pairs."""

import warnings
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...figures import COLOURS, save_figure
from ..report.drawing import GREY, INK, label, panels
from .answer import Power

ACROSS = 3


def write_figure(answer: Power, path: Path) -> None:
    count = len(answer.effects)
    figure = Figure((max(4.2 * min(count, ACROSS), 6.4), 0.9 + 3.5 * -(-count // ACROSS)), layout="constrained")
    for number, (axes, effect) in enumerate(zip(panels(figure, count, across=ACROSS), answer.effects, strict=True)):
        axes.axhline(answer.target, color=GREY, linestyle="--", linewidth=1)
        for curve, colour in sorted(zip(answer.curves, COLOURS, strict=False), key=lambda each: each[0].pairs):
            name = f"{curve.pairs} pairs, {curve.trials_each:.0f} trials each"
            width = 2.6 if curve.pairs == answer.pairs else 1.2
            axes.plot(curve.participants, curve.power[number], color=colour, linewidth=width, label=name)
        if answer.participants:
            at = answer.participants, effect.power
            axes.plot(*at, "o", color=INK, clip_on=False)
            axes.vlines(at[0], 0, at[1], color=INK, linestyle=":", linewidth=1)
            axes.annotate(f"{at[0]} people: {at[1]:.0%}", (at[0], 0.03), (4, 0), textcoords="offset points")
        levels = ",\nby ".join(label(each, 44) for each in effect.compared)
        title = f"{label(effect.factor, 30)}, {effect.size}\n{levels}"
        axes.set_title(title, loc="left", size=10, parse_math=False)
        axes.set(xlabel="Participants", ylabel="Power", ylim=(0, 1.02), xlim=(0, answer.curves[0].participants[-1]))
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    caption = f"Simulated participants; two-sided tests at {answer.alpha:g}"
    if answer.effects[0].d_prime_difference:
        caption += ".\n{}, unless set by hand:\n{}".format(*answer.basis)
    figure.suptitle(caption, x=0.99, ha="right", size=8, wrap=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        save_figure(figure, path)
