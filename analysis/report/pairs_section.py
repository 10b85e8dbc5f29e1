"""The pairs' difficulty, their clusters and the survival curves."""

from dataclasses import astuple, fields
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...words import counted
from ..statistics.joint import Joint
from ..statistics.modes import MIN_FOR_NORMALITY, MIN_PAIRS, Clusters, density
from ..statistics.needs import Missing
from ..statistics.sample import MIN_TIMES
from ..statistics.survival import Curve
from .blocks import P_VALUE, Blocks, Column, Figure, Needs, Table
from .drawing import BLUE, GREY, INK, ORANGE, label, panels
from .pair_results import PairResult
from .subject import Subject
from .words import number, site_name

NORMAL_P = 0.05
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
        yield Needs("Under adaptive order, a pair's difficulty", findings.basis.needs)
    elif not known:
        yield Needs("A pair's difficulty", f"at least {MIN_TIMES} detection times for it")
    elif subject.modelled:
        yield (
            "A pair's difficulty is the joint model's median time for the typical participant at the typical "
            "position, capped at the time limit. This fit is told nothing of the pictures, so their features can "
            "fairly be set against it. The modes of the recorded times are listed too."
        )
        caption = "Each pair's median with its 95% interval, beside the mode of its recorded times."
        yield Figure("pair-difficulty", "Pair difficulty", caption, partial(_draw_medians, subject), 3.2)
    else:
        yield (
            "A pair's difficulty is the dominant mode of its detection times: the highest peak of a Gaussian kernel "
            "density with Silverman's bandwidth. Timeouts count as the time limit."
        )
        caption = "Each pair's mean time ± one SD, and its dominant mode."
        yield Figure("pair-difficulty", "Pair difficulty", caption, partial(_draw_modes, subject), 3.2)
    yield from _normality(subject)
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


def _finish_ranks(subject: Subject, canvas: Canvas, order: str) -> None:
    axes = canvas.axes[0]
    if (t_crit_s := subject.findings.t_crit_s) is not None:
        axes.axhline(t_crit_s, color=INK, linestyle="--", linewidth=1, label="critical time")
    axes.set(
        xlabel=f"Pairs, in order of {order}", ylabel="Time (s)", ylim=(0, 1.05 * subject.findings.sample.timeout_s)
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    canvas.legend(loc="outside lower center", ncols=4)


def _draw_modes(subject: Subject, canvas: Canvas) -> None:
    (axes,) = panels(canvas, 1)
    times = subject.findings.distributions
    mean_s, sd_s, mode_s = np.transpose(sorted((t.mean_s, t.sd_s, t.mode_s) for t in times if np.isfinite(t.mode_s)))
    rank = 1 + np.arange(len(mean_s))
    axes.vlines(rank, mean_s - sd_s, mean_s + sd_s, color=GREY, linewidth=0.8, label="± 1 SD")
    axes.plot(rank, mean_s, "o", color=BLUE, markersize=3.5, label="mean")
    axes.plot(rank, mode_s, "D", color=ORANGE, markersize=3.5, label="mode")
    _finish_ranks(subject, canvas, "mean time")


def _draw_medians(subject: Subject, canvas: Canvas) -> None:
    (axes,), joint = panels(canvas, 1), subject.findings.joint
    assert isinstance(joint, Joint)
    order = np.argsort(joint.pairs[:, 0])[: np.isfinite(joint.pairs[:, 0]).sum()]
    median_s, low_s, high_s = np.exp(joint.pairs[order]).T
    rank, modes_s = 1 + np.arange(len(order)), [subject.findings.distributions[each].mode_s for each in order]
    axes.vlines(rank, low_s, high_s, color=GREY, linewidth=0.8, label="95% interval")
    axes.plot(rank, modes_s, "D", color=ORANGE, markersize=3, alpha=0.7, label="recorded mode")
    axes.plot(rank, np.minimum(median_s, joint.sample.timeout_s), "o", color=BLUE, ms=3.5, label="model median")
    _finish_ranks(subject, canvas, "the model's median")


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
        title = f"{label(findings.sample.pairs[tested[pick]].name, 18)}: {times.mode_s:.1f} s, n = {len(times.times_s)}"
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
    yield text
    caption = "Kaplan–Meier estimates. Timeouts and wrong clicks are censored. Each pair's own curve is under Clicks."
    yield Figure(
        "survival", "Changes not yet found", caption, partial(_draw_survival, curves), 2.8 + 2.2 * (len(curves) > 3)
    )
    every = [(grouping, group, curve) for grouping, groups in curves.items() for group, curve in groups.items()]
    times = [f"{time_s:g}" for time_s in every[0][2].time_s[::20]]
    yield Table(
        "survival",
        "Survival by group",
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
