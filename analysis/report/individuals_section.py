"""Each participant's speed and sensitivity, and how reliably the task measures them."""

from dataclasses import astuple, fields
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from ...words import counted
from ..statistics.design import GROUP
from ..statistics.individuals import GOOD_RELIABILITY, Reliability
from ..statistics.needs import Missing
from ..statistics.people import PersonResult
from .blocks import Blocks, Column, Figure, Needs, Table
from .drawing import MAX_ROWS, intervals, log_scale, ranking, ranking_shape, series, tick
from .subject import Subject
from .words import interval

_ENDS = ("Low", "High")
_SHOWN: list[tuple[Any, ...]] = [
    ("Participant",),
    ("Group",),
    ("Trials", "d"),
    *((title, ".1f", "Median (s)") for title in ("Time", *_ENDS)),
    *((title, ".2f", "Against own group") for title in ("Ratio", *_ENDS)),
    ("Hits", ".0%", "Observed"),
    ("False alarms", ".0%", "Observed"),
    ("d′", ".2f", "Observed"),
    ("Criterion", ".2f", "Observed"),
    (None,),
    (None,),
    (None,),
]


def individuals_section(subject: Subject) -> Blocks:
    findings = subject.findings
    people, (speed, others) = findings.people, findings.reliabilities
    groups = subject.in_design_order(GROUP, (each.group for each in people))
    if isinstance(speed, Reliability):
        yield reliability_sentence(subject, "speed", speed)
    elif len(findings.everyone.searches):
        yield Needs("The reliability of participants' speed", speed.needs)
    for name, each in others.items():
        if not name.startswith("effect"):
            yield reliability_sentence(subject, name, each)
    for name, title, ends in (
        ("speed", "Median time (s)", ("median_s", "median_low_s", "median_high_s")),
        ("sensitivity", "d′", ("d_prime", "d_prime_low", "d_prime_high")),
    ):
        if rows := sorted((each for each in people if getattr(each, ends[0]) is not None), key=attrgetter(ends[0])):
            caption = (
                "Free of the scenes and conditions met, with 95% intervals. Each estimate is drawn towards "
                "the group's mean as far as the participant's own trials leave doubt."
            ) + f" Of {len(rows):,}, those at both ends are shown." * (len(rows) > MAX_ROWS)
            draw, height_in = partial(_draw, rows, groups, ends, title), ranking_shape(len(rows))[1]
            yield Figure(
                f"people-{name}", f"Each participant's {name}", caption, draw, height_in + len(groups) // 3 * 0.2
            )
    if people and (any(each.median_s for each in people) or not isinstance(findings.answers, Missing | None)):
        caption = "Intervals are 95%. Observed d′ and criterion add half a trial to each count."
        columns = [Column(each.name, *own) for each, own in zip(fields(PersonResult), _SHOWN, strict=True)]
        yield Table("people", "Results by participant", caption, columns, list(map(astuple, people)), folded=True)
    if measures := ({"speed": speed} if isinstance(speed, Reliability) else {}) | others:
        yield Table(
            "reliability",
            "Reliability",
            "The share of the variance between people's scores that is not noise, within groups, with 95% intervals. "
            "It tells how well this session's trials agree, not whether people would score alike on another day.",
            [
                Column("measure", "Each participant's"),
                *(Column(name, name.capitalize(), ".2f") for name in ("reliability", "low", "high")),
                Column("trials", "Trials each", ".0f"),
                Column("trials_needed", f"Trials for {GOOD_RELIABILITY}", ",.0f"),
            ],
            [(name, *astuple(each), each.trials_needed if each.low else None) for name, each in measures.items()],
            folded=len(measures) == 1,
        )


def reliability_sentence(subject: Subject, measure: str, each: Reliability) -> str:
    within = " within groups" * (GROUP in subject.findings.design.levels)
    text = (
        f"The reliability of participants' {measure}{within} was {each.estimate:.2f} "
        f"({interval(each.low, each.high)}), with {counted(round(each.trials), 'trial')} each"
    )
    more = each.low > 0 and each.estimate < GOOD_RELIABILITY - 0.005
    return f"{text}; about {each.trials_needed:,.0f} would give {GOOD_RELIABILITY}." if more else f"{text}."


def _draw(rows: list[PersonResult], names: list[str], fields: tuple[str, ...], title: str, canvas: Canvas) -> None:
    ends, groups = np.array([attrgetter(*fields)(row) for row in rows]), np.array([row.group for row in rows])
    timed = title.endswith("(s)")
    low, high = ends.min(), ends.max()
    limits = (low / 1.08, high * 1.08) if timed else (low - 0.1, high + 0.1)
    for axes, own, row in ranking(canvas, [row.participant for row in rows]):
        for at, name in enumerate(names):
            intervals(axes, row[groups[own] == name], ends[own][groups[own] == name], *series(at), size=4)
        axes.set(xlabel=title, xlim=limits)
        if timed:
            log_scale(axes, "x", 5)
        else:
            axes.locator_params("x", nbins=4)
    if len(names) > 1:
        handles = [Line2D([], [], color=series(at)[0], marker=series(at)[1]) for at in range(len(names))]
        labels = [f"\u200b{tick(name or 'no group')}" for name in names]
        canvas.legend(handles, labels, loc="outside lower center", ncols=min(len(names), 3))
