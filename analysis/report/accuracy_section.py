"""Hit and false-alarm rates, d′ and criterion, overall and by the design's factors."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, fields
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtr

from ...words import counted
from ..statistics.accuracy import CRITERION, D_PRIME, FALSE_ALARMS, HITS, AccuracyFit, Difference
from ..statistics.answers import Answers
from ..statistics.effects import BY
from ..statistics.factorial import Term
from ..statistics.needs import Missing
from .blocks import P_VALUE, Blocks, Column, Figure, Finding, Needs, Table
from .drawing import intervals, level_rows, panels
from .effects_section import ALPHA, left_out
from .subject import Subject
from .words import f_test, file_name, interval, listed, number, t_test, where

_TITLES = {D_PRIME: "d′", CRITERION: "Criterion", HITS: "Hit rate", FALSE_ALARMS: "False-alarm rate"}


@dataclass(frozen=True)
class AccuracyRow:
    """The rates are as observed; d′ and the criterion are the model's, for the typical person."""

    factor: str  # "" for all trials
    level: str
    change_trials: int
    hit_rate: float
    catch_trials: int
    false_alarm_rate: float | None
    d_prime: float | None = None
    d_prime_low: float | None = None
    d_prime_high: float | None = None
    criterion: float | None = None
    criterion_low: float | None = None
    criterion_high: float | None = None


def accuracy_rows(answers: Answers) -> list[AccuracyRow]:
    cells = [(fit, cell) for fit, terms in answers.fits for term in terms for cell in fit.layout.cells(term)]
    return [_row(fit, cell) for fit, cell in [(answers.fit, {}), *cells]]


def accuracy_differences(answers: Answers) -> list[Difference]:
    return [
        each for fit, terms in answers.fits for term in terms for m in fit.measures for each in fit.compared(m, term)
    ]


def _row(fit: AccuracyFit, cell: Mapping[str, int]) -> AccuracyRow:
    hits, changes, alarms, catches = fit.counts(cell)
    ends = [end for each in (D_PRIME, CRITERION) if each in fit.measures for end in astuple(fit.at(each, cell))[:3]]
    names = BY.join(cell), BY.join(fit.layout.names(cell))
    return AccuracyRow(*names, changes, hits / changes, catches, alarms / catches if catches else None, *ends)


def accuracy_section(subject: Subject) -> Blocks:
    if (answers := subject.findings.answers) is None:
        return
    if isinstance(answers, Missing):
        yield Needs("The model of accuracy", answers.needs)
        return
    yield Finding("Overall", _overall(answers.fit))
    at = 0
    for fit, terms in answers.fits:
        for term in _worth_a_sentence(fit, terms):
            yield Finding(BY.join(term), _sentence(fit, term))
            if len(term) == 1:
                name, at = file_name("accuracy", at + 1, term[0]), at + 1
                caption = "For the typical participant, across scenes, with 95% intervals."
                height_in = 0.95 + 0.32 * len(fit.layout.factors[term[0]].levels)
                yield Figure(name, f"Accuracy by {term[0]}", caption, partial(_draw, fit, term[0]), height_in)
    if not len(subject.findings.everyone.searches):  # else the effects on time have said so
        yield from left_out((answers.hits_alone or answers.fit).layout)
    if answers.hits_alone:
        yield "Where catch trials have no level of a factor, its levels are compared by their hit rates alone."
    rows = accuracy_rows(answers)
    if any(each.hit_rate in (0, 1) or each.false_alarm_rate in (0, 1) for each in rows):
        yield (
            "A rate of 0% or 100% sets only a bound on its z score. A weak prior keeps it finite, so read the "
            "intervals that rest on one, and not their middles."
        )
    yield _rates(rows)
    if differences := accuracy_differences(answers):
        yield Table(
            "accuracy-differences",
            "All differences in accuracy",
            "Each level less the reference, with 95% intervals. Rates are compared as z scores. No p is corrected.",
            [
                *(Column(name, name.capitalize()) for name in ("measure", "factor", "level", "reference")),
                *(Column(name, name.capitalize(), ".2f") for name in ("difference", "low", "high")),
                Column("p", "p", P_VALUE),
                Column("standard_error"),
                Column("df", "df", ".1f"),
            ],
            [(_TITLES[each.measure], *astuple(each)[1:]) for each in differences],
            folded=True,
        )


def accuracy_sentences(subject: Subject) -> Iterator[str]:
    if isinstance(answers := subject.findings.answers, Answers):
        yield _overall(answers.fit)
        yield from (_sentence(fit, term) for fit, terms in answers.fits for term in _worth_a_sentence(fit, terms))


def _worth_a_sentence(fit: AccuracyFit, terms: list[Term]) -> list[Term]:
    return [term for term in terms if len(term) == 1 or fit.test(fit.measures[0], term).p < ALPHA]


def _overall(fit: AccuracyFit) -> str:
    hits, changes, alarms, catches = fit.counts({})
    if not catches:
        return f"The change was found on {hits / changes:.1%} of {counted(changes, 'trial')}."
    d_prime, criterion = (fit.at(each, {}) for each in (D_PRIME, CRITERION))
    return (
        f"Participants reported a change on {hits / changes:.1%} of {counted(changes, 'trial')} with a change and on "
        f"{alarms / catches:.1%} of {counted(catches, 'catch trial')}: d′ = {number(d_prime.estimate)} "
        f"({interval(d_prime.low, d_prime.high)}), criterion = {number(criterion.estimate)} "
        f"({interval(criterion.low, criterion.high)})."
    )


def _sentence(fit: AccuracyFit, term: Term) -> str:
    names = {D_PRIME: "Sensitivity (d′)", CRITERION: "The criterion", HITS: "The hit rate"}
    return " ".join(_compared(fit, term, each, names[each]) for each in fit.measures[:2])


def _compared(fit: AccuracyFit, term: Term, measure: str, name: str) -> str:
    test, (first, *more) = fit.test(measure, term), fit.compared(measure, term)
    if len(term) > 1:
        showed = "showed an" if test.p < ALPHA else "showed no significant"
        return f"{name} {showed} interaction of {listed(term)}, {f_test(test)}."
    (factor,) = term
    if more:
        differed = "differed" if test.p < ALPHA else "did not differ significantly"
        return f"{name} {differed} between the {len(more) + 2} levels of {factor}, {f_test(test)}."
    if measure == HITS:
        level, reference = (f"{_row(fit, {factor: at}).hit_rate:.1%}" for at in (1, 0))
    else:
        level, reference = (number(fit.at(measure, {factor: at}).estimate) for at in (1, 0))
    size = f"difference{' in z' * (measure == HITS)} {number(first.difference)}, {interval(first.low, first.high)}"
    return (
        f"{name} was {level} {where(factor, first.level)} and {reference} {where(factor, first.reference)} "
        f"({size}; {t_test(first.difference / first.standard_error, first.df, first.p)})."
    )


def _rates(rows: list[AccuracyRow]) -> Table:
    reported = "Reported" if rows[0].catch_trials else "Hits"
    shown = [("Factor",), ("Level",), ("Trials", ",d", "With a change"), (reported, ".1%", "With a change")]
    shown += [("Trials", ",d", "Catch"), ("False alarms", ".1%", "Catch")]
    shown += [(title, ".2f", group) for group in ("d′", "Criterion") for title in ("Value", "Low", "High")]
    columns = [Column(each.name, *own) for each, own in zip(fields(AccuracyRow), shown, strict=True)]
    caption = "Rates are as observed."
    if rows[0].catch_trials:
        caption += (
            " Any report of a change counts, in the right place or not. d′ and the criterion are the model's, with "
            "95% intervals; pooled rates give smaller values, since people and cells differ. A criterion above 0 is "
            "a reluctance to report."
        )
    cells = [
        (each.factor or "all trials", *astuple(each)[1:4], each.catch_trials or None, *astuple(each)[5:])
        for each in rows
    ]
    return Table("accuracy", "Rates", caption, columns, cells, folded=len(rows) > 20)


def _draw(fit: AccuracyFit, factor: str, canvas: Canvas) -> None:
    levels = fit.layout.factors[factor].levels
    for axes, measure in zip(panels(canvas, len(fit.measures), sharey=True), fit.measures, strict=True):
        ends = np.array([astuple(fit.at(measure, {factor: at}))[:3] for at in range(len(levels))])
        is_rate = measure in (HITS, FALSE_ALARMS)
        intervals(axes, range(len(levels)), ndtr(ends) if is_rate else ends)
        axes.set_xlabel(_TITLES[measure])
        axes.tick_params("y", length=0)
        axes.locator_params("x", nbins=2 if len(fit.measures) > 1 else 6)
        if is_rate:
            axes.set_xlim(-0.1, 1.14)
            axes.set_xticks([0, 0.5, 1])
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    level_rows(canvas.axes[0], levels)
