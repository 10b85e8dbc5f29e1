"""Which trials and which participants the analysis rests on."""

from collections import defaultdict
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...words import counted
from ..statistics.needs import Missing
from ..statistics.sample import FATES, Sample
from ..statistics.screening import SDS, STUDY_P, Screening
from .blocks import P_VALUE, Blocks, Column, Figure, Needs, Table
from .drawing import BLUE, GREY, INK, ORANGE, label, panels
from .subject import Subject
from .words import listed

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
    people = np.unique(sample.person)
    for axes, person in zip(panels(canvas, len(people), sharey=True), people, strict=True):
        own = sample.where(sample.person == person)
        predicted_s = np.array([sample.records[at].predicted_s for at in own.trials["record"]], float)
        if np.isfinite(predicted_s).any():
            axes.plot(own.position, predicted_s, "_", color=INK, markersize=9, mew=1.5, label="predicted")
        axes.plot(own.position[own.found], own.search_s[own.found], "o", color=BLUE, markersize=6, label="found")
        axes.plot(own.position[~own.found], own.search_s[~own.found], "X", color=ORANGE, ms=7, label="not found")
        axes.set(title=label(sample.people[person].id), xlabel="Position")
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
        if screening.adjusted:
            yield (
                "Each rate is the one expected had the participant met all pairs alike, so nobody is excluded for "
                "the pairs that the schedule gave them. Nobody is excluded on a rate whose observed value is 0."
            )
        rows += [
            (people[each].id, people[each].site, "screening", screening.reason(each), screening.p_value(each))
            for each in screening.outliers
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


def _rule(screening: Screening) -> str:
    if screening.rule == "none":
        return "Screening is turned off, by the setting analysis.screening."
    if screening.rule == "paper":
        limits = listed(f"{each.limit:.1%} for the {each.name} rate" for each in screening.criteria)
        return (
            f"By the paper's rule, a participant is an outlier if either rate is over the mean plus {SDS} standard "
            f"deviations: {limits}. The rule is no test, and finds somebody in almost any sample."
        )
    return (
        "A participant is an outlier if they have more false positives or non-detections than chance explains, given "
        "the pairs that they met, how much people differ, and for non-detections the speed of their own hits. The "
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
    rows = [(person.id, *(each[at] for each in values), excluded[at]) for at, person in enumerate(people)]
    columns.append(Column("excluded", "Excluded"))
    return Table("screening", "Every participant's rates", "With 95% intervals.", columns, rows, folded=True)


def _draw_screening(screening: Screening, sample: Sample, canvas: Canvas) -> None:
    (axes,) = panels(canvas, 1)
    across, up, out = screening.non_detections, screening.false_positives, screening.excluded
    axes.plot(across.rate[~out], up.rate[~out], "o", color=BLUE, alpha=0.6, label="kept")
    axes.plot(across.rate[out], up.rate[out], "X", color=ORANGE, markersize=7, label="excluded")
    if limited := screening.rule == "paper":
        axes.axvline(across.limit, color=GREY, linestyle="--")
        axes.axhline(up.limit, color=GREY, linestyle="--")
    if out.sum() <= MAX_NAMED:
        places = defaultdict(list)  # with few trials each, participants share a place
        for person in screening.outliers:
            places[round(across.rate[person], 2), round(up.rate[person], 2)].append(label(sample.people[person].id, 16))
        for at, names in places.items():
            axes.annotate(", ".join(names), at, (7, 0), textcoords="offset points", va="center", size=7.5)
    for axis, criterion, limits in ((axes.xaxis, across, axes.set_xlim), (axes.yaxis, up, axes.set_ylim)):
        top = max(np.nanmax(criterion.rate), criterion.limit * limited, 0.05)
        limits(-0.08 * top, 1.12 * top)
        axis.set_major_formatter(PercentFormatter(1))
        axis.set_label_text(f"{criterion.name.capitalize()} rate")
    canvas.legend(loc="outside right center")
