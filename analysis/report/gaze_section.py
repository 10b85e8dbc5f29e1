"""Where people looked while they searched, and whether looking at a change meant seeing it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...words import counted
from ..statistics.designed import fit_values
from ..statistics.effects import EffectsFit
from ..statistics.needs import Missing, attempt
from ..statistics.sample import Sample
from ..tracking.measures import UNUSABLE, GazeMeasures
from ..tracking.writing import MEASURES
from .blocks import P_VALUE, Blocks, Column, Finding, Needs, Table
from .scanpath_cards import scanpath_gallery
from .subject import Subject
from .words import interval, listed, number, p_is, where


class _Measure(NamedTuple):
    title: str
    compared: str  # "... was 1.2 times as"
    value: Callable[[GazeMeasures], tuple[float, bool]]  # with whether it was reached, or is only a lower bound
    more: str = "large"


def _first_fixation(each: GazeMeasures) -> tuple[float, bool]:
    return (each.search_s, False) if each.first_fixation_s is None else (each.first_fixation_s, True)


COMPARED = (
    _Measure("First fixation on the change (s)", "the time to fixate the change", _first_fixation, "long"),
    _Measure(
        "Looks at the change until it was seen",
        "the number of looks at the change",
        lambda each: (each.unseeing_looks + 1, each.trial.outcome == "hit"),
    ),
    _Measure(
        "Fixations until detection",
        "the number of fixations until detection",
        lambda each: (len(each.on_change), each.trial.outcome == "hit"),
    ),
)


def gaze_section(subject: Subject) -> Blocks:
    if not subject.gaze:
        return
    searched = subject.findings.kept.searched
    measures = [subject.gaze.get(searched.records[at].id) for at in searched.trials["record"].tolist()]
    having = [each for each in measures if each]
    good = [bool(each and each.usable(subject.tracking.max_error_deg)) for each in measures]
    sample = searched.where(np.array(good, bool))
    if measures:
        yield _quality(having, len(measures), len(having) - len(sample))
    if len(sample):
        usable = _of(subject, sample)
        yield Finding("Looking and seeing", _overall(usable, subject.tracking.on_change_deg))
        yield from _comparisons(subject, sample)
        yield _by_level(subject, sample)
    else:
        yield Needs("Gaze", "searches for a change in which the eyes were tracked")
    yield _by_trial(subject)
    if len(sample):
        yield from scanpath_gallery(subject, sample, _of(subject, sample))


def _of(subject: Subject, sample: Sample) -> list[GazeMeasures]:
    return [subject.gaze[sample.records[at].id] for at in sample.trials["record"].tolist()]


def _median(values: Sequence[float | None]) -> float | None:
    known = [each for each in values if each is not None]
    return float(np.median(known)) if known else None


def _quality(having: Sequence[GazeMeasures], searches: int, poor: int) -> str:
    text = f"Gaze was recorded in {len(having):,} of the {searches:,} searches that count."
    text += f" Left out: {poor:,} {UNUSABLE}." * bool(poor)
    for name, errors_deg in (
        ("accuracy", [each.accuracy_deg for each in having if each.accuracy_deg is not None]),
        ("drift", [each.drift_deg for each in having if each.drift_deg is not None]),
    ):
        if errors_deg:
            text += (
                f" The {name} check's error was {np.median(errors_deg):.2f}° (median; at worst {max(errors_deg):.2f}°)."
            )
    return text


def _overall(usable: Sequence[GazeMeasures], on_change_deg: float) -> str:
    fixated = [each for each in usable if each.looks]
    text = f"Gaze came within {on_change_deg:g}° of the change in {len(fixated):,} of {len(usable):,} searches"
    if not fixated:
        return f"{text}."
    text += f", first after a median of {number(_median([each.first_fixation_s for each in fixated]))} s."
    unseeing = sum(each.unseeing_looks for each in fixated)
    text += f" Of {counted(sum(each.looks for each in fixated), 'look')} at it, {unseeing:,} led to no report."
    if hits := [len(each.on_change) for each in usable if each.trial.outcome == "hit"]:
        text += f" Those who found it had made a median of {np.median(hits):g} fixations."
    return text


def _fits(subject: Subject, sample: Sample) -> Iterator[tuple[_Measure, EffectsFit | Missing]]:
    design = subject.findings.design
    trials, labels = design.of(sample)
    for measure in COMPARED:
        values, reached = np.reshape([measure.value(each) for each in _of(subject, trials)], (-1, 2)).T
        yield measure, attempt(fit_values, values, reached, trials, labels, design)


def _comparisons(subject: Subject, sample: Sample) -> Blocks:
    if not (factors := subject.findings.design.levels):
        return
    rows, sentences = [], defaultdict(list)
    for measure, fit in _fits(subject, sample):
        if isinstance(fit, Missing):
            needs = fit.needs.replace("detection times", "values").replace("hits", "searches that reach it")
            yield Needs(f"The effect of {listed(factors)} on {measure.compared}", needs)
            continue
        if not fit.fit.converged:
            yield f"The model of {measure.compared} had not settled, so take its intervals as approximate."
        for term, why in fit.layout.left_out.items():
            if len(term) == 1:
                yield Needs(f"The effect of {term[0]} on {measure.compared}", f"other data: {why}")
        for each in (*fit.effects, *fit.interactions):
            rows.append(
                (measure.title, each.factor, each.level, each.reference, each.ratio, each.low, each.high, each.p)
            )
        for each in fit.effects:
            if len(factors[each.factor]) == 2:
                size = f"{number(each.ratio)} times as {measure.more} ({interval(each.low, each.high)}, {p_is(each.p)})"
                sentences[each.factor, each.level, each.reference].append(f"{measure.compared} was {size}")
    for (factor, level, reference), parts in sentences.items():
        yield Finding(f"Gaze by {factor}", f"Compared with {reference}, {where(factor, level)} {listed(parts)}.")
    if rows:
        yield Table(
            "gaze-effects",
            "Effects on gaze",
            "Ratios of medians with 95% intervals and uncorrected p, from the mixed model of the detection times. A "
            "search that ended first counts as censored. The model takes counts as continuous, so looks are rough.",
            [
                *(Column(name, name.capitalize()) for name in ("measure", "factor", "level", "reference")),
                *(Column(name, name.capitalize(), ".2f") for name in ("ratio", "low", "high")),
                Column("p", "p", P_VALUE),
            ],
            rows,
            folded=all(len(levels) == 2 for levels in factors.values()),
        )


def _by_level(subject: Subject, sample: Sample) -> Table:
    design = subject.findings.design
    parts = [("", "all", sample)] + [
        (name, level, sample.where(design.labels[name][sample.trials["record"]] == level))
        for name, levels in design.levels.items()
        for level in levels
    ]
    rows = [
        (
            name,
            level,
            len(own),
            float(np.mean([each.looks > 0 for each in own])),
            _median([each.first_fixation_s for each in own]),
            float(np.mean([each.unseeing_looks for each in own])),
            _median([len(each.on_change) for each in own if each.trial.outcome == "hit"]),
        )
        for name, level, part in parts
        if (own := _of(subject, part))
    ]
    return Table(
        "gaze-levels",
        "Gaze as recorded",
        "The first fixation is the median of the searches that had one, and the fixations that of the hits. Looks "
        "without seeing are a mean for each search: all looks at the change but a hit's last.",
        [
            Column("factor", "Factor"),
            Column("level", "Level"),
            Column("searches", "Searches", ",d"),
            Column("fixated_share", "Fixated the change", ".0%"),
            Column("first_fixation_s", "First fixation on it (s)", ".2f"),
            Column("looks_without_seeing", "Looks without seeing", ".2f"),
            Column("fixations_until_detection", "Fixations until detection", ".1f"),
        ],
        rows,
    )


def _by_trial(subject: Subject) -> Table:
    results = subject.results
    rows = [
        (
            results.participants[trial.participant].id,
            trial.position,
            trial.pair,
            trial.outcome,
            *(value(each) for value in MEASURES.values()),
        )
        for each in subject.gaze.values()
        for trial in [each.trial]
    ]
    columns = [
        Column(name, name.removesuffix("_s").replace("_", " ").capitalize(), "g" if name in MEASURES else "")
        for name in ("participant", "position", "pair", "outcome", *MEASURES)
    ]
    return Table("gaze-trials", "Each trial's gaze", "Those that do not count too.", columns, rows, folded=True)
