"""Consistency, age, experience and sites, and the joint model's effects."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Canvas
from msgspec.structs import astuple

from ...model.difficulty import Estimates
from ...words import counted
from ..statistics.basis import Basis
from ..statistics.correlation import Correlation
from ..statistics.joint import MIN_FOR_FEATURES, Joint
from ..statistics.needs import Missing
from ..statistics.observers import SIGN_P, Agreement, Consistency, Welch
from .blocks import P_VALUE, Blocks, Column, Figure, Heading, Needs, Table
from .drawing import BLUE, GREY, INK, ORANGE, label, log_scale, panels
from .subject import GAZE_SEARCH, Subject
from .words import correlation, p_is, ratio, site_name

_MAX_LOG_RATIO = 700  # beyond which a float overflows
_ENDS = (("", "Ratio"), ("_low", "Low"), ("_high", "High"))
EFFECTS = {
    "change_magnitude": "Change magnitude",
    "salience_imbalance": "Salience imbalance",
    "area": "Area of the change",
    "eccentricity": "Eccentricity",
    "clutter": "Clutter",
    "gaze_search": GAZE_SEARCH,
    "age": "Age",
    "age_curve": "Curvature in age",
    "position": "Position (experience)",
}


def people_section(subject: Subject) -> Blocks:
    findings = subject.findings
    yield Heading("Consistency")
    if isinstance(findings.consistency, Missing):
        yield Needs("The test of consistency", findings.consistency.needs)
    else:
        yield from _consistency(subject, findings.consistency)
    yield Heading("Age")
    if isinstance(ages := findings.age_groups, Missing):
        yield Needs("The comparison of fast and slow groups", ages.needs)
    else:
        yield (
            f"Fast participants beat the pair's {subject.difficulty} on over half of their trials. The "
            f"{len(ages.second)} fast participants of known age were {ages.second.mean():.1f} years old on average, "
            f"and the {len(ages.first)} slow ones {ages.first.mean():.1f} ({p_is(ages.p_value)}, the larger of "
            "the p values of Welch's test and of a permutation test)."
        )
    yield from _effect(subject, "age", "each doubling of age")
    if "age" in findings.corrected_p:
        caption = "Each participant's time over the typical one's, and the joint model's curve with its 95% interval."
        yield Figure("age", "Speed and age", caption, partial(_draw_age, subject))
    yield Heading("Experience")
    if isinstance(findings.experience, Correlation):
        yield f"Across pairs, the mode and the mean position correlate at {correlation(findings.experience)}."
    elif not subject.modelled:
        yield Needs("The correlation of modes with mean position", findings.experience.needs)
    elif "position" not in findings.effects:
        yield Needs("The effect of experience", "the joint model, and trials at several positions")
    yield from _effect(subject, "position", "each doubling of a trial's position")
    if "position" in findings.corrected_p:
        caption = "The joint model's effect of position against the typical one, with its 95% interval."
        if isinstance(findings.experience, Correlation):
            caption += " Beside it the paper's view: each pair's mode against its mean position."
        yield Figure("experience", "Experience", caption, partial(_draw_experience, subject), 2.7)
    yield Heading("Sites")
    if isinstance(findings.sites, Missing):
        yield Needs("Agreement between sites", findings.sites.needs)
    else:
        yield from _sites(subject, findings.sites)


def _effect(subject: Subject, name: str, step: str) -> Blocks:
    if effect := subject.findings.effects.get(name):
        yield (
            f"In the joint model, {step} changes detection time {ratio(effect)}, {p_is(effect.p_value)}; corrected "
            f"for the number of effects tested, {p_is(subject.findings.corrected_p[name])}."
        )


def _consistency(subject: Subject, signs: Consistency) -> Blocks:
    usual, median, tested = signs.usual, signs.median, int(signs.tested.sum())
    text = (
        f"Sign tests (p < {SIGN_P}) against each pair's {subject.difficulty} find {usual.faster.sum()} of "
        f"{counted(tested, 'participant')} consistently faster and {usual.slower.sum()} consistently slower."
    )
    if not subject.modelled:
        text += (
            " Most times lie above a mode, so each count is tested against the share that all participants have on "
            f"the same pairs, not against a half as in the paper. Against each pair's median, {median.faster.sum()} "
            f"are faster and {median.slower.sum()} slower."
        )
    yield (
        f"{text} The number systematically in the fastest tenth was {signs.fastest_tenth.faster.sum()}, and in the "
        f"slowest tenth {signs.slowest_tenth.slower.sum()}."
    )
    findings, group = subject.findings, f"Against the {subject.difficulty}"
    people, p_values = findings.sample.people, (usual.p_value, median.p_value, replace(usual, share=0.5).p_value)
    yield Table(
        "participants",
        "Sign tests by participant",
        "Counts of trials.",
        [
            Column("participant", "Participant"),
            Column("age", "Age", "g"),
            Column("site", "Site"),
            Column("faster", "Faster", ".0f", group),
            Column("slower", "Slower", ".0f", group),
            Column("sign_p", "p", P_VALUE, group),
            Column("sign_p_against_median", None if subject.modelled else "Against the median, p", P_VALUE),
            Column("sign_p_against_half"),
            Column("group", "Counted as"),
        ],
        [
            (
                *(people[at].id, people[at].age, people[at].site, usual.below[at], usual.above[at]),
                *(each[at] for each in p_values),
                "fast" if signs.fast[at] else "slow",
            )
            for at in findings.sample.by_id(np.flatnonzero(signs.tested))
        ],
        folded=True,
    )


def _draw_age(subject: Subject, canvas: Canvas) -> None:
    (axes,), findings = panels(canvas, 1), subject.findings
    joint, estimates, signs = findings.told or findings.joint, findings.context, findings.consistency
    assert isinstance(joint, Joint) and isinstance(estimates, Estimates) and estimates.fit.age_range
    grid = np.linspace(*estimates.fit.age_range, 60)
    middle, low, high = np.exp([(each.estimate, each.low, each.high) for each in estimates.age_curve(list(grid))]).T
    axes.fill_between(grid, low, high, color=GREY, alpha=0.35, linewidth=0)
    axes.plot(grid, middle, color=INK, label="joint model")
    ages, speed = findings.sample.ages, np.exp(joint.people[:, 0])
    if isinstance(signs, Consistency):
        axes.plot(ages[signs.fast], speed[signs.fast], "o", color=BLUE, alpha=0.75, label="fast group")
        axes.plot(ages[~signs.fast], speed[~signs.fast], "s", color=ORANGE, alpha=0.75, label="slow group")
    else:
        axes.plot(ages, speed, "o", color=BLUE, alpha=0.75, label="participant")
    axes.set(xlabel="Age (years)", ylabel="Time ratio")
    log_scale(axes, "y")
    canvas.legend(loc="outside right center")


def _draw_experience(subject: Subject, canvas: Canvas) -> None:
    estimates, basis = subject.findings.context, subject.findings.basis
    assert isinstance(estimates, Estimates)
    axes, *beside = panels(canvas, 1 + isinstance(subject.findings.experience, Correlation))
    positions = np.unique(np.geomspace(1, estimates.fit.last_position, 60).round().astype(int)).tolist()
    middle, low, high = np.exp([(each.estimate, each.low, each.high) for each in estimates.position_curve(positions)]).T
    axes.fill_between(positions, low, high, color=BLUE, alpha=0.25, linewidth=0)
    axes.plot(positions, middle, color=BLUE)
    axes.axhline(1, color=GREY, linewidth=0.8)
    axes.set(xlabel="Position", ylabel="Time ratio")
    for other in beside:
        assert isinstance(basis, Basis)
        other.plot(np.sqrt(basis.pair_features[:, 2]), basis.difficulty_s, "o", color=BLUE, alpha=0.6)
        other.set(xlabel="A pair's mean position", ylabel="Mode (s)", ylim=(0, None))


def _sites(subject: Subject, agreements: list[Agreement]) -> Blocks:
    def row(each: Agreement) -> tuple[object, ...]:
        cells: list[object] = [*map(site_name, each.sites), each.difficulties and each.difficulties.n]
        cells += [result and result.r for result in (each.difficulties, each.means)]
        if isinstance(test := each.speeds, Welch):
            return *cells, *np.exp([test.first.mean() - test.second.mean(), test.low, test.high]), test.p_value
        return *cells, None, None, None, None

    yield Table(
        "sites",
        "Agreement between sites",
        "Spearman correlations across pairs. The time ratio is the first site's over the second's on the same pairs, "
        "with a 95% interval and Welch's test across participants.",
        [
            Column("first_site", "First"),
            Column("second_site", "Second"),
            Column("pairs", "Pairs", "d"),
            Column("difficulty_srocc", f"{subject.difficulty.capitalize()}s", ".2f", "SROCC"),
            Column("mean_srocc", "Means", ".2f", "SROCC"),
            Column("time_ratio", "Ratio", ".2f", "Time ratio"),
            Column("time_ratio_low", "Low", ".2f", "Time ratio"),
            Column("time_ratio_high", "High", ".2f", "Time ratio"),
            Column("time_ratio_p", "p", P_VALUE, "Time ratio"),
        ],
        [row(each) for each in agreements],
    )
    caption = f"Each pair's {subject.difficulty} at one site against that at another, in seconds."
    height_in = 3.2 if len(agreements) == 1 else 2.6 * math.ceil(len(agreements) / 3)
    yield Figure("sites", "Pairs across sites", caption, partial(_draw_sites, agreements), height_in)


def _draw_sites(agreements: list[Agreement], canvas: Canvas) -> None:
    for axes, each in zip(panels(canvas, len(agreements), across=3), agreements, strict=True):
        top = 1.05 * np.nanmax(each.difficulty_s)
        axes.plot([0, top], [0, top], color=GREY, linewidth=0.8)
        axes.plot(*each.difficulty_s, "o", color=BLUE, alpha=0.6)
        first, second = (f"{label(site_name(site))} (s)" for site in each.sites)
        axes.set(xlabel=first, ylabel=second, xlim=(0, top), ylim=(0, top), aspect="equal")


def joint_section(subject: Subject) -> Blocks:
    if isinstance(estimates := subject.findings.estimates, Missing):
        yield Needs("The joint model", estimates.needs)
        return
    yield (
        "Log detection time is the sum of the pair's features, its own residual, the participant's age and own speed, "
        "the trial's position, and noise. Timeouts and wrong clicks are censored and the priors are neutral. Every "
        "effect is adjusted for all the others, and so for the order of the trials."
    )
    if (pairs := len(estimates.fit.pairs)) < MIN_FOR_FEATURES:
        yield Needs("The model's use of features", f"at least {MIN_FOR_FEATURES} pairs; the data has {pairs}")
    if subject.findings.sample.searched.is_mixed:
        yield "Each condition and each group has a shift of its own, so the effect of age is that within groups."
    if subject.findings.told:
        clusters = ", and each pair's cluster, since they fall into two" * (subject.findings.hard_in_model is not None)
        yield f"Age and position come from a second fit, also told each pair's time as first predicted{clusters}."
    corrected_p = subject.findings.corrected_p
    if corrected_p:
        yield Table(
            "effects",
            "Features, age and position",
            "A ratio above 1 means slower. The intervals are 95%. Holm's p allows for the number of effects tested. "
            "The last columns run from the least value tested to the greatest; for curvature, they are how far the "
            "ends lie above the middle, against a straight line.",
            [
                Column("term"),
                Column("effect", "Effect"),
                Column("per", "Per"),
                *(Column(f"time_ratio{end}", title, ".2f", "Time ratio") for end, title in _ENDS),
                Column("p", "p", P_VALUE),
                Column("holm_p", "Holm's p", P_VALUE),
                *(Column(f"range_ratio{end}", title, ".2f", "Over the range tested") for end, title in _ENDS),
            ],
            [
                (
                    name,
                    EFFECTS.get(name, name),
                    e.unit,
                    *np.exp([e.estimate, e.low, e.high]),
                    e.p_value,
                    corrected_p[name],
                    *np.exp(np.minimum(astuple(subject.findings.over_range[name]), _MAX_LOG_RATIO)),
                )
                for name, e in subject.findings.effects.items()
            ],
        )
        caption = "Time ratios with 95% intervals. Filled points remain significant after Holm's correction (p < 0.05)."
        yield Figure(
            "effects",
            "Features, age and position",
            caption,
            partial(_draw_effects, subject),
            0.9 + 0.26 * len(corrected_p),
        )
    sources = {"pair": "Pairs, beyond their features", "participant": "Participants, beyond age", "trial": "Trials"}
    yield Table(
        "variation",
        "What remains unexplained",
        "Standard deviations of log time, with 95% likelihood-ratio intervals. An upper end of 10 is unbounded.",
        [
            Column("between", "Between"),
            *(Column(f"sd{end}", title.replace("Ratio", "SD"), ".2f") for end, title in _ENDS),
        ],
        [(sources[name], each.estimate, each.low, each.high) for name, each in estimates.sds.items()],
    )


def _draw_effects(subject: Subject, canvas: Canvas) -> None:
    (axes,), corrected_p = panels(canvas, 1), subject.findings.corrected_p
    axes.axvline(1, color=GREY, linewidth=0.8)
    for row, (name, effect) in enumerate(subject.findings.effects.items()):
        axes.plot(np.exp([effect.low, effect.high]), [row, row], color=BLUE)
        face = BLUE if corrected_p[name] < 0.05 else "white"
        axes.plot(math.exp(effect.estimate), row, "o", color=BLUE, mfc=face, mew=1.2, markersize=6)
    axes.set_yticks(
        range(len(corrected_p)),
        [EFFECTS.get(name, name).replace(" (ex", "\n(ex") for name in corrected_p],
    )
    axes.set(xlabel="Time ratio per unit", ylim=(len(corrected_p) - 0.5, -0.5))
    log_scale(axes, "x")
