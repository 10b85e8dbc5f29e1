"""The effects that the study was designed to find: a sentence and a plot for each."""

import math
from collections.abc import Iterator
from dataclasses import astuple
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Canvas
from msgspec.structs import astuple as ends_of

from ...words import counted
from ..statistics.correlation import holm
from ..statistics.design import CONDITION
from ..statistics.effects import BY, EffectsFit, Ratio
from ..statistics.factorial import Layout, Term
from ..statistics.needs import Missing
from .blocks import P_VALUE, Blocks, Column, Figure, Finding, Needs, Table
from .drawing import GREY, INK, intervals, level_rows, log_scale, series, tick
from .subject import Subject
from .words import f_test, file_name, interval, listed, number, t_test, where

ALPHA = 0.05
MAX_IN_SENTENCE = 4  # ratios
MAX_DOTS = 300  # at a level
FEW_UNITS = 6  # degrees of freedom
_UNITS = {"person": "participant", "scene": "scene", "pair": "pair", "trial": "trial"}


def effects_section(subject: Subject) -> Blocks:
    findings = subject.findings
    if not (findings.design.levels and len(findings.everyone.searches)):
        return
    if isinstance(findings.designed, Missing):
        yield Needs(f"The effect of {listed(findings.design.levels)}", findings.designed.needs)
        return
    fit, quiet = findings.designed.fit, []
    for at, term in enumerate(fit.layout.terms, 1):
        name, title = file_name("effect", at, "-".join(term)), BY.join(term)
        rows = math.prod(len(fit.layout.factors[each].levels) for each in term)
        if len(term) == 1:
            yield Finding(title, sentence(fit, term))
            yield from subject.unequal_starts * (title == CONDITION)
            dots = _UNITS[fit.unit_medians_s(title)[0]]
            caption = f"Median times and their ratios, with 95% intervals. Each grey dot is a {dots}."
            yield Figure(name, f"Effect of {title}", caption, partial(_draw_effect, fit, title), 0.95 + 0.36 * rows)
        elif fit.tests[term].p >= ALPHA:
            quiet.append(term)
        else:
            yield Finding(title, sentence(fit, term))
            if len(term) == 2:
                caption = "Median times with 95% intervals. Without an interaction the gaps would be alike."
                yield Figure(name, title, caption, partial(_draw_interaction, fit, term), 1.3 + 0.2 * rows)
    if quiet:
        yield Finding("Interactions", _no_interaction(fit, quiet))
    yield from left_out(fit.layout)
    if fit.layout.terms:
        yield from _tables(fit)


def effect_sentences(subject: Subject) -> Iterator[str]:
    if not isinstance(designed := subject.findings.designed, Missing):
        fit = designed.fit
        yield from (sentence(fit, term) for term in fit.layout.terms if len(term) == 1 or fit.tests[term].p < ALPHA)


def left_out(layout: Layout) -> Blocks:
    for term, why in layout.left_out.items():
        if all(term):  # accuracy's model has one more factor, without a name
            yield Needs(f"The {'effect' if len(term) == 1 else 'interaction'} of {listed(term)}", f"other data: {why}")


def sentence(fit: EffectsFit, term: Term) -> str:
    ratios, test = fit.ratios(term), fit.tests[term]
    if len(term) > 1:
        return _interaction(fit, term)
    (factor,), first = term, ratios[0]
    if len(ratios) > 1:
        differed = "differed" if test.p < ALPHA else "did not differ significantly"
        text = f"Detection time {differed} between the {len(ratios) + 1} levels of {factor}, {f_test(test)}."
        if len(ratios) > MAX_IN_SENTENCE:
            ratios = [end(ratios, key=lambda each: each.ratio) for end in (min, max)]
            return f"{text} Against {first.reference}, time ratios ran from {' to '.join(map(_for_level, ratios))}."
        return f"{text} Against {first.reference}, the ratio of times was {listed(map(_for_level, ratios))}."
    level, reference = where(factor, first.level), where(factor, first.reference).replace(f"when {factor} ", "when it ")
    medians = " and ".join(f"{fit.median_s({factor: each}).estimate:.1f} s" for each in (1, 0))
    details = f"{interval(first.low, first.high)}; {_tested(first)}; medians {medians}"
    text = f"Changes took {number(first.ratio)} times as long to find {level} as {reference}"
    return f"{text}{', which is not a significant difference' * (first.p >= ALPHA)} ({details})."


def _for_level(each: Ratio) -> str:
    return f"{number(each.ratio)} for {each.level} ({interval(each.low, each.high)})"


def _tested(each: Ratio) -> str:
    return t_test(math.log(each.ratio) / each.standard_error, each.df, each.p)


def _interaction(fit: EffectsFit, term: Term) -> str:
    first, *others = term
    text, factors = f"The effect of {first} depended on {listed(others)}", fit.layout.factors
    if len(term) > 2 or len(factors[first].levels) > 2 or len(factors[others[0]].levels) > MAX_IN_SENTENCE:
        return f"{text}, {f_test(fit.tests[term])}."
    simple = [(level, fit.ratios((first,), {others[0]: at})[0]) for at, level in enumerate(factors[others[0]].levels)]
    parts = (f"{number(each.ratio)} {where(others[0], at)} ({interval(each.low, each.high)})" for at, each in simple)
    reference, level = factors[first].levels
    return f"{text}, {f_test(fit.tests[term])}: the ratio of {level} to {reference} was {listed(parts)}."


def _no_interaction(fit: EffectsFit, terms: list[Term]) -> str:
    def result(term: Term) -> str:
        only, *more = fit.ratios(term)
        size = f"ratio of ratios {number(only.ratio)}, {interval(only.low, only.high)}; {_tested(only)}"
        return f"{BY.join(term)} ({f_test(fit.tests[term]) if more else size})"

    return f"There was no significant interaction for {listed(map(result, terms), 'or')}."


def _tables(fit: EffectsFit) -> Blocks:
    layout, rows = fit.layout, []
    for term in layout.terms:
        ratios = fit.ratios(term)
        corrected = holm(np.array([each.p for each in ratios])).tolist() if len(ratios) > 1 else [None]
        rows += [(*astuple(each), p_value) for each, p_value in zip(ratios, corrected, strict=True)]
    if few := dict.fromkeys(each.factor for each in fit.effects if each.df < FEW_UNITS):
        pairs = "pairs" if few.keys() <= layout.of_pairs else "participants or pairs"
        yield f"There are very few {pairs} for testing {listed(few)}, and only more of those would add precision."
    if not fit.fit.converged:
        yield "The model's variances had not settled when fitting stopped, so take these intervals as approximate."
    yield Table(
        "design-effects",
        "All ratios",
        "A ratio above 1 means slower, and is averaged over the levels of the other factors. An interaction's is a "
        "ratio of ratios. Intervals are 95%. Holm's p allows for the number of comparisons within one factor.",
        [
            *(Column(name, name.capitalize()) for name in ("factor", "level", "reference")),
            *(Column(name, name.capitalize(), ".2f") for name in ("ratio", "low", "high")),
            Column("p", "p", P_VALUE),
            Column("log_standard_error"),
            Column("df", "df", ".1f"),
            Column("holm_p", "Holm's p", P_VALUE),
        ],
        rows,
        folded=True,
    )
    yield Table(
        "design-medians",
        "Median times",
        "For the typical participant, scene and position, with 95% intervals. One past the time limit is extrapolated.",
        [
            *(Column(name, name.capitalize()) for name in ("factor", "level")),
            *(Column(f"{name}_s", f"{name.capitalize()} (s)", ".1f") for name in ("median", "low", "high")),
        ],
        [
            (BY.join(term), BY.join(layout.names(cell)), *ends_of(fit.median_s(cell)))
            for term in layout.terms
            for cell in layout.cells(term)
        ],
        folded=True,
    )
    yield Table(
        "design-variation",
        "How people and scenes vary",
        f"Standard deviations of log time, from {counted(len(layout.rows), 'trial')}. An effect's is that of the log "
        "ratio between two of its levels; an interaction's, that of the log ratio of ratios.",
        [Column("between", "Between"), Column("of", "In"), Column("among", "Among"), Column("sd", "SD", ".2f")],
        [
            (f"{_UNITS[each.unit]}s", BY.join(each.term) or "overall time", each.among, sd * 2 ** (len(each.term) / 2))
            for each, sd in fit.sds.items()
        ],
        folded=True,
    )


def _draw_effect(fit: EffectsFit, factor: str, canvas: Canvas) -> None:
    times, ratios = canvas.subplots(1, 2, width_ratios=(3, 2))
    levels, generator = fit.layout.factors[factor].levels, np.random.default_rng(0)
    for row, own_s in enumerate(fit.unit_medians_s(factor)[1]):
        own_s = np.sort(own_s[np.isfinite(own_s)])
        own_s = own_s[:: -(-len(own_s) // MAX_DOTS)]
        times.plot(own_s, row + generator.uniform(-0.28, 0.28, len(own_s)), "o", color=GREY, alpha=0.55, markersize=3)
    rows = np.arange(len(levels))
    ends_s = [ends_of(fit.median_s({factor: each})) for each in range(len(levels))]
    intervals(times, rows, ends_s)
    level_rows(times, levels)
    times.set_xlabel("Median time (s)")
    found = fit.ratios((factor,))
    ratios.axvline(1, color=GREY, linewidth=0.8)
    ratios.plot(1, 0, "o", color=GREY, markersize=5)
    intervals(ratios, rows[1:], [(each.ratio, each.low, each.high) for each in found], INK)
    for row, each in enumerate(found, 1):
        ratios.text(1.03, row, f"×{each.ratio:.2f}", transform=ratios.get_yaxis_transform(), va="center", weight="bold")
    ratios.set(yticks=[], ylim=times.get_ylim(), xlabel=f"Ratio to {tick(levels[0], 20)}")
    ratios.spines["left"].set_visible(False)
    log_scale(times, "x")
    log_scale(ratios, "x", 5)


def _draw_interaction(fit: EffectsFit, term: Term, canvas: Canvas) -> None:
    axes, factors = canvas.subplots(), fit.layout.factors
    colour_by, row_by = sorted(term, key=lambda name: len(factors[name].levels))
    kinds, rows = factors[colour_by].levels, np.arange(len(factors[row_by].levels))
    for at, kind in enumerate(kinds):
        ends_s = [ends_of(fit.median_s({colour_by: at, row_by: row})) for row in rows.tolist()]
        offset = 0.7 * ((at + 0.5) / len(kinds) - 0.5)
        intervals(axes, rows + offset, ends_s, *series(at), name=kind)
    level_rows(axes, factors[row_by].levels)
    axes.set_xlabel("Median time (s)")
    log_scale(axes, "x")
    canvas.legend(loc="outside lower center", ncols=min(len(kinds), 3))
