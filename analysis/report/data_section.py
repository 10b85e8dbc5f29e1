"""Which trials and which participants the analysis rests on."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...words import counted
from ..statistics.needs import Missing
from ..statistics.sample import FATES, Sample
from ..statistics.screening import MIN_PEOPLE, SDS, STUDY_P, Criterion, Screening
from .blocks import P_VALUE, Blocks, Column, Figure, Needs, Table
from .drawing import BLUE, GREY, INK, ORANGE, name_points, panels, tick
from .subject import Subject
from .words import listed, span

FEW_PEOPLE = 4
MAX_NAMED = 10


def trials_section(subject: Subject) -> Blocks:
    yield Table(
        "trials-counted",
        "How the trials count",
        "All trials of the chosen sessions, before screening.",
        [Column("kind", "Kind"), Column("trials", "Trials", ",d"), Column("treatment", "Treatment")],
        [(fate, subject.fates[fate], rule) for fate, rule in FATES.items() if subject.fates[fate]],
    )
    sample = subject.findings.everyone
    if len(sample.searched) and len(sample.people) <= FEW_PEOPLE:
        caption = "Each trial's time, and the time predicted when its pair was drawn, if one was."
        yield Figure("trial-by-trial", "Trial by trial", caption, partial(_draw_trials, sample.searched), 2.8)


def _draw_trials(sample: Sample, canvas: Canvas) -> None:
    people = sample.by_id(np.unique(sample.person))
    for axes, person in zip(panels(canvas, len(people), sharey=True), people, strict=True):
        own = sample.where(sample.person == person)
        predicted_s = np.array([sample.records[at].predicted_s for at in own.trials["record"]], float)
        if np.isfinite(predicted_s).any():
            axes.plot(own.position, predicted_s, "_", color=INK, markersize=9, mew=1.5, label="predicted")
        axes.plot(own.position[own.found], own.search_s[own.found], "o", color=BLUE, markersize=6, label="found")
        axes.plot(own.position[~own.found], own.search_s[~own.found], "X", color=ORANGE, ms=7, label="not found")
        axes.set(title=tick(sample.people[person].id, 20), xlabel="Position")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    canvas.axes[0].set(ylabel="Time (s)", ylim=(0, None))
    canvas.legend(*canvas.axes[0].get_legend_handles_labels(), loc="outside right center")


def screening_section(subject: Subject) -> Blocks:
    findings = subject.findings
    screening, people = findings.screening, findings.everyone.people
    rows: list[tuple[object, ...]] = [(who, None, "experimenter", why, None) for who, why in subject.set_aside.items()]
    if isinstance(screening, Missing):
        yield Needs("Screening", screening.needs)
    else:
        outcome = f"{counted(len(findings.reasons), 'participant')} of {len(people)}" if findings.reasons else "nobody"
        yield f"{_rule(screening)} This excludes {outcome}."
        if len(set(findings.everyone.groups)) > 1:
            small = listed(name or "those in none" for name in screening.small_groups)
            too_few = f" Groups of under {MIN_PEOPLE} are not screened: {small}."
            yield "Each participant is set against their own group alone." + too_few * bool(small)
        if screening.adjusted:
            yield (
                "Each rate is the one expected had the participant met all pairs alike, so nobody is excluded for "
                "the pairs that the schedule gave them. Nobody is excluded on a rate whose observed value is 0."
            )
        rows += [
            (people[each].id, people[each].site, "screening", screening.reason(each), screening.p_value(each))
            for each in findings.everyone.by_id(screening.outliers)
        ]
    if rows:
        yield Table(
            "excluded",
            "Excluded participants",
            "p tests this one participant: how often an honest one, on the same pairs, would have so high a count. "
            "It is not corrected for the number of participants.",
            [
                Column("participant", "Participant"),
                Column("site", "Site"),
                Column("excluded_by", "By"),
                Column("reason", "Reason"),
                Column("p", "p", P_VALUE),
            ],
            rows,
            folded=len(rows) > 20,
        )
    if isinstance(screening, Screening):
        caption = "Each point is a participant." + " The dashed lines are the limits." * (screening.rule == "paper")
        yield Figure("screening", "Screening", caption, partial(_draw_screening, screening, findings.everyone), 3.2)
        yield _rates(subject, screening)


def _limits(criterion: Criterion) -> list[float]:
    """One for each group."""
    return [float(each) for each in np.unique(criterion.limit[np.isfinite(criterion.limit)])] or [0.0]


def _rule(screening: Screening) -> str:
    if screening.rule == "none":
        return "Screening is turned off, by the setting analysis.screening."
    if screening.rule == "paper":
        limits = listed(f"{span(_limits(each), '.1%')} for the {each.name} rate" for each in screening.criteria)
        return (
            f"By Le Moan and Pedersen's rule, a participant is an outlier if either rate is over the mean plus {SDS} "
            f"standard deviations: {limits}. It is no test, and finds somebody in almost any sample."
        )
    return (
        "A participant is an outlier if they have more false positives or non-detections than chance explains, given "
        "the pairs that they met, how much people differ, and for timeouts the speed of their own hits. The "
        f"limit is p < {screening.p_limit:.2g}, so that at most {STUDY_P:.0%} of studies lose an honest participant."
    )


def _rates(subject: Subject, screening: Screening) -> Table:
    columns = [Column("participant", "Participant"), Column("trials", "Trials", ".0f")]
    values = [screening.trials]
    for each in screening.criteria:
        name, group = each.name.replace("-", "_"), f"{each.name.capitalize()} rate"
        columns += [
            Column(f"{name}_observed", "Observed" if screening.adjusted else None, ".1%", group),
            Column(f"{name}_rate", "Adjusted" if screening.adjusted else "Rate", ".1%", group),
            Column(f"{name}_low", "Low", ".1%", group),
            Column(f"{name}_high", "High", ".1%", group),
            Column(f"{name}_p", "p", P_VALUE, group),
        ]
        values += [each.observed, each.rate, each.low, each.high, each.p_value]
    people, excluded = subject.findings.everyone.people, screening.excluded.tolist()
    order = subject.findings.everyone.by_id(range(len(people)))
    rows = [(people[at].id, *(each[at] for each in values), excluded[at]) for at in order]
    columns.append(Column("excluded", "Excluded"))
    return Table("screening", "Every participant's rates", "With 95% intervals.", columns, rows, folded=True)


def _draw_screening(screening: Screening, sample: Sample, canvas: Canvas) -> None:
    (axes,) = panels(canvas, 1)
    across, up, out = screening.non_detections, screening.false_positives, screening.excluded
    axes.plot(across.rate[~out], up.rate[~out], "o", color=BLUE, alpha=0.6, label="kept")
    axes.plot(across.rate[out], up.rate[out], "X", color=ORANGE, markersize=7, label="excluded")
    if limited := screening.rule == "paper":
        axes.vlines(_limits(across), 0, 1, GREY, "--", transform=axes.get_xaxis_transform())
        axes.hlines(_limits(up), 0, 1, GREY, "--", transform=axes.get_yaxis_transform())
    for axis, criterion, limits in ((axes.xaxis, across, axes.set_xlim), (axes.yaxis, up, axes.set_ylim)):
        top = max(np.nanmax(criterion.rate, initial=0.05), max(_limits(criterion)) * limited)
        limits(-0.08 * top, 1.12 * top)
        axis.set_major_formatter(PercentFormatter(1))
        axis.set_label_text(f"{criterion.name.capitalize()} rate")
    named = sample.by_id(screening.outliers)[:MAX_NAMED]
    name_points(axes, ((across.rate[at], up.rate[at], tick(sample.people[at].id, 16)) for at in named), (6, 2.5))
    canvas.legend(loc="outside right center")
