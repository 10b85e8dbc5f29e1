"""The pairs' difficulty, their clusters and the survival curves."""

from dataclasses import astuple, fields
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import PercentFormatter

from ...words import counted
from ..statistics.modes import MIN_FOR_NORMALITY, MIN_PAIRS, Clusters, density
from ..statistics.needs import Missing
from ..statistics.sample import MIN_TIMES
from ..statistics.survival import Curve
from .blocks import P_VALUE, Blocks, Column, Figure, Needs, Table
from .drawing import (
    BLUE,
    GREY,
    INK,
    MAX_ROWS,
    ORANGE,
    intervals,
    label,
    log_scale,
    panels,
    ranking,
    ranking_shape,
    tick,
)
from .pair_results import PairResult, easiest_first
from .published import NORMAL_P, dominant_share
from .subject import Subject
from .words import number, site_name

EXAMPLES = 6
_SHOWN = {
    "pair": ("Pair", "", ""),
    "trials": ("Trials", "d", ""),
    "wrong_clicks": ("Wrong", "d", ""),
    "timeouts": ("Timeouts", "d", ""),
    "mode_s": ("Mode", ".1f", "Recorded times (s)"),
    "mean_s": ("Mean", ".1f", "Recorded times (s)"),
    "sd_s": ("SD", ".1f", "Recorded times (s)"),
    "kolmogorov_p": ("Normal, p", P_VALUE, "Recorded times (s)"),
    "peak_ratio": ("Peak ratio", ".1f", "Recorded times (s)"),
    "median_s": ("Median", ".1f", "Joint model (s)"),
    "median_low_s": ("Low", ".1f", "Joint model (s)"),
    "median_high_s": ("High", ".1f", "Joint model (s)"),
    "cluster": ("Cluster", "", ""),
    "lucky_hit_chance": ("Lucky hit", ".1%", ""),
}


def pairs_section(subject: Subject) -> Blocks:
    findings = subject.findings
    known = int(np.isfinite(findings.difficulty_s).sum())
    if isinstance(findings.basis, Missing):
        yield Needs("A pair's difficulty", findings.basis.needs)
    elif not known:
        yield Needs("A pair's difficulty", f"at least {MIN_TIMES} detection times for it")
    elif subject.modelled:
        yield (
            "A pair's difficulty is the joint model's median time for the typical participant at the typical "
            "position, capped at the time limit. This fit is told nothing of the pictures, so their features can "
            "fairly be set against it. The modes of the recorded times are listed too."
        )
    else:
        yield (
            "A pair's difficulty is the dominant mode of its detection times: the highest peak of a Gaussian kernel "
            "density with Silverman's bandwidth. Timeouts count as the time limit."
        )
    if known:
        pairs = [each for at in easiest_first(subject.pairs) if (each := subject.pairs[at]).median_s or each.mode_s]
        caption = (
            "From the easiest to the hardest. The joint model's median has a 95% interval, and past the time limit it "
            "is extrapolated; the mode and the mean are of the recorded times."
        ) + f" Of {len(pairs):,} pairs, those at both ends are shown." * (len(pairs) > MAX_ROWS)
        draw = partial(_draw_pairs, subject, pairs)
        yield Figure("pair-difficulty", "Pair difficulty", caption, draw, ranking_shape(len(pairs))[1])
    yield from _normality(subject)
    dominant, tested = dominant_share(subject)
    if tested:
        yield (
            f"In {dominant} of {counted(tested, 'pair')} the peak at the mode of the recorded times is at least twice "
            "as high as any other, as in all of the paper's."
        ) + " The others' modes could well fall elsewhere with other participants." * (dominant < tested)
    if isinstance(clusters := findings.clusters, Missing):
        yield Needs("The critical time", clusters.needs)
    else:
        yield (
            f"The {subject.difficulty}s form two clusters, parted by a density minimum at {clusters.t_crit_s:.1f} s: "
            f"{clusters.easy.sum()} easy pairs and {clusters.hard.sum()} hard ones."
        )
    if known >= MIN_PAIRS and np.nanstd(findings.difficulty_s) > 0:
        caption = f"The density of the pairs' {subject.difficulty}s; each tick is a pair."
        yield Figure("clusters", "Easy and hard pairs", caption, partial(_draw_clusters, subject), 2.5)
    yield _pair_table(subject)
    yield _feature_table(subject)


def _normality(subject: Subject) -> Blocks:
    tested = [each for each in subject.findings.distributions if np.isfinite(each.kolmogorov_p)]
    if not tested:
        yield Needs("A pair's normality test", f"at least {MIN_FOR_NORMALITY} detection times for it")
        return
    kolmogorov = np.mean([each.kolmogorov_p >= NORMAL_P for each in tested])
    shapiro = np.mean([each.shapiro_p >= NORMAL_P for each in tested])
    yield (
        f"Of {counted(len(tested), 'pair')} tested, {kolmogorov:.0%} have times that the Kolmogorov–Smirnov test "
        f"cannot tell from normal (at p < {NORMAL_P}). That test is lenient, as the mean and SD come from the same "
        f"times; by Shapiro–Wilk the share is {shapiro:.0%}."
    )
    caption = "Pairs from the quickest mode to the slowest: the recorded times, their density and its dominant mode."
    height_in = 3.6 if len(tested) > 3 else 2.2
    yield Figure("distributions", "Detection times of single pairs", caption, partial(_draw_times, subject), height_in)


def _pair_table(subject: Subject) -> Table:
    caption = (
        "The peak ratio is that of the mode to the next peak, if there is one. "
        "The model's median has a 95% interval. A lucky hit is the chance that a click at a random place in the "
        "picture counts as a hit."
    )
    if not all(picture.with_tolerance for picture in subject.pictures):
        caption += " Where no screen geometry was recorded it is the change's own share of the picture: a lower bound."
    columns = [Column(each.name, *_SHOWN.get(each.name, ())) for each in fields(PairResult)]
    rows = [astuple(each) for each in subject.pairs]
    return Table("pairs", "Results by pair", caption, columns, rows, folded=len(rows) > 12)


def _feature_table(subject: Subject) -> Table:
    own = {"change_magnitude": ".2f", "salience_imbalance": ".4f", "area_px": ",d", "eccentricity": ".2f"}
    columns = [Column(name, name.replace("_px", " (px)").replace("_", " ").capitalize(), own[name]) for name in own]
    for title in subject.further:
        name = "_".join(title.lower().replace("(", "").replace(")", "").split())
        columns.append(Column(name, title, ".3f"))
    rows = [
        (pair.name, *(getattr(pair.features, name) for name in own), *(each[at] for each in subject.further.values()))
        for at, pair in enumerate(subject.findings.sample.pairs)
    ]
    caption = "Local clutter is that within 20 px of the change."
    return Table("features", "Features by pair", caption, [Column("pair", "Pair"), *columns], rows, folded=True)


def _draw_pairs(subject: Subject, pairs: list[PairResult], canvas: Canvas) -> None:
    times_s = np.array([(p.median_s, p.median_low_s, p.median_high_s, p.mode_s, p.mean_s) for p in pairs], float)
    limit_s, t_crit_s = subject.findings.sample.timeout_s, subject.findings.t_crit_s
    limits = np.nanmin(times_s) / 1.15, max(np.nanmax(times_s), t_crit_s or 0) * 1.15
    for axes, own, rows in ranking(canvas, [each.pair for each in pairs]):
        axes.plot(times_s[own, 3], rows, "D", color=ORANGE, markersize=3, label="mode", zorder=5)
        axes.plot(times_s[own, 4], rows, "|", color=INK, markersize=5, mew=0.9, label="mean", zorder=5)
        if np.isfinite(times_s[:, 0]).any():
            intervals(axes, rows, times_s[own, :3], name="model median", size=4)
        if limits[0] < limit_s < limits[1]:
            axes.axvline(limit_s, color=GREY, linewidth=1, label="time limit")
        if t_crit_s is not None:
            axes.axvline(t_crit_s, color=GREY, linestyle="--", linewidth=1, label="critical time")
        axes.set(xlabel="Time (s)", xlim=limits)
        log_scale(axes, "x", 5)
    canvas.legend(*canvas.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)


def _draw_times(subject: Subject, canvas: Canvas) -> None:
    findings, limit_s = subject.findings, subject.findings.sample.timeout_s
    tested = [at for at, each in enumerate(findings.distributions) if np.isfinite(each.kolmogorov_p)]
    tested.sort(key=lambda at: findings.distributions[at].mode_s)
    picks = np.unique(np.linspace(0, len(tested) - 1, EXAMPLES).round().astype(int))
    grid = np.linspace(0, 1.1 * limit_s, 400)
    for axes, pick in zip(panels(canvas, len(picks), across=3), picks, strict=True):
        times = findings.distributions[tested[pick]]
        axes.hist(times.times_s, 20, range=(0, limit_s * 1.001), density=True, color="#d5dae1")
        axes.plot(grid, density(times.times_s, grid), color=BLUE)
        axes.axvline(times.mode_s, color=ORANGE, linewidth=1.2)
        title = f"{tick(findings.sample.pairs[tested[pick]].name, 16)}: {times.mode_s:.1f} s, n = {len(times.times_s)}"
        axes.set(title=title, yticks=[], xlim=(0, grid[-1]))
    canvas.supxlabel("Detection time (s)", size="medium")
    canvas.supylabel("Density", size="medium")


def _draw_clusters(subject: Subject, canvas: Canvas) -> None:
    (axes,), findings = panels(canvas, 1), subject.findings
    values = findings.difficulty_s[np.isfinite(findings.difficulty_s)]
    grid = np.linspace(0, 1.2 * values.max(), 400)
    height, clusters = density(values, grid), findings.clusters
    axes.plot(grid, height, color=INK)
    if isinstance(clusters, Clusters):
        hard = grid >= clusters.t_crit_s
        axes.fill_between(grid, height, where=~hard, color=BLUE, alpha=0.3, lw=0, label=f"easy ({clusters.easy.sum()})")
        axes.fill_between(
            grid, height, where=hard, color=ORANGE, alpha=0.3, lw=0, label=f"hard ({clusters.hard.sum()})"
        )
        name = f"critical time, {clusters.t_crit_s:.1f} s"
        axes.axvline(clusters.t_crit_s, color=INK, linestyle="--", linewidth=1, label=name)
        canvas.legend(loc="outside right center")
    else:
        axes.fill_between(grid, height, color=GREY, alpha=0.3, linewidth=0)
    axes.vlines(values, 0, 0.07 * height.max(), color=INK, linewidth=0.6)
    axes.set(xlabel=f"{subject.difficulty.capitalize()} (s)", ylabel="Density", xlim=(0, grid[-1]), ylim=(0, None))


def survival_section(subject: Subject) -> Blocks:
    if isinstance(curves := subject.findings.survival, Missing):
        yield Needs("A survival curve", curves.needs)
        return
    median_s = curves["All"]["All trials"].median_s
    text = f"Half of the changes were found within {number(median_s, '.1f')} s."
    text = text if np.isfinite(median_s) else "Over half of the changes were not found in time."
    if subject.adaptive:
        text += " The schedule chose the pairs, so this describes the trials as run, not the set of pairs."
    yield text + " Conditions and groups are pooled here." * subject.findings.sample.searched.is_mixed
    caption = "Kaplan–Meier estimates. Timeouts and wrong clicks are censored. Each pair's own curve is under Clicks."
    yield Figure(
        "survival", "Changes not yet found", caption, partial(_draw_survival, curves), 2.8 + 2.2 * (len(curves) > 3)
    )
    every = [(grouping, group, curve) for grouping, groups in curves.items() for group, curve in groups.items()]
    times = [f"{time_s:g}" for time_s in every[0][2].time_s[::20]]
    yield Table(
        "survival",
        "The curves' medians",
        "The CSV file also has the share not yet found at thirteen times.",
        [
            Column("grouping", "By"),
            Column("group", "Group"),
            Column("trials", "Trials", ",d"),
            Column("median_s", "Median (s)", ".1f"),
            *(Column(f"unfound_at_{time_s}_s") for time_s in times),
        ],
        [(by, site_name(group), each.trials, each.median_s, *each.unfound[::20]) for by, group, each in every],
        folded=True,
    )


def _draw_survival(curves: dict[str, dict[str, Curve]], canvas: Canvas) -> None:
    grid = panels(canvas, len(curves), across=2 if len(curves) > 3 else 3, sharey=True)
    for axes, (grouping, groups) in zip(grid, curves.items(), strict=True):
        for group, curve in groups.items():
            axes.step(curve.time_s, curve.unfound, where="post", label=label(site_name(group), 20))
        title = "All trials" if grouping == "All" else f"By {grouping.lower()}"
        axes.set(title=title, xlabel="Time (s)", xlim=(0, curve.time_s[-1]), ylim=(0, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel("Not yet found")
        if len(groups) > 1:
            axes.legend()
