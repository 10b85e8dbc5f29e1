"""The findings in a few sentences."""

from collections.abc import Iterator

import numpy as np

from ...words import counted
from ..statistics.ceiling import Ceiling
from ..statistics.classification import Classification
from ..statistics.individuals import Reliability
from ..statistics.joint import MIN_FOR_FEATURES
from ..statistics.modes import MIN_PAIRS, Clusters
from ..statistics.needs import Missing
from ..statistics.prediction import OURS, Prediction
from ..statistics.regressors import EQUATION_5
from ..statistics.sample import Sample
from ..statistics.single_features import SingleFeatures
from .individuals_section import reliability_sentence
from .people_section import EFFECTS
from .quality_section import photodiode_sentence, timing_sentence
from .subject import Subject
from .words import interval, listed, number, p_is, ratio, site_name, span

LARGE_RATIO = 1.5  # of times, from one end of the range tested to the other


def headline(subject: Subject) -> list[tuple[str, str]]:
    """Figures, each with its label."""
    sample, changes = subject.findings.kept, subject.findings.kept.changes
    tiles = [
        (f"{sample.people_present:,}", "participant" + "s" * (sample.people_present != 1)),
        (f"{len(sample.pairs):,}", "pair" + "s" * (len(sample.pairs) != 1)),
        (f"{len(sample):,}", "trial" + "s" * (len(sample) != 1)),
    ]
    if len(changes):
        tiles.append((f"{1 - (changes.wrong_click | changes.non_detection).mean():.0%}", "found"))
    if not isinstance(curves := subject.findings.survival, Missing):
        median_s = curves["All"]["All trials"].median_s
        tiles += [(f"{median_s:.1f} s", "median time")] * bool(np.isfinite(median_s))
    if (t_crit_s := subject.findings.t_crit_s) is not None:
        tiles.append((f"{t_crit_s:.1f} s", "critical time"))
    return tiles


def summary(subject: Subject) -> Iterator[str]:
    findings = subject.findings
    yield _counts(findings.kept)
    if isinstance(speed := findings.reliabilities.speed, Reliability):
        yield reliability_sentence(subject, "speed", speed)
    if findings.screening_rule == "none":
        yield "Screening is turned off."
    elif not isinstance(findings.screening, Missing):
        by = " by Le Moan and Pedersen's rule" * (findings.screening_rule == "paper")
        who = f"{len(findings.reasons)} more: {listed(findings.reasons)}" if findings.reasons else "nobody"
        yield f"Screening{by} excluded {who}."
    if subject.adaptive and subject.modelled and not isinstance(findings.basis, Missing):
        yield f"{subject.order}, so the pairs' difficulties come from the joint model."
    if len(known := findings.difficulty_s[np.isfinite(findings.difficulty_s)]) > 1:
        text = f"The pairs' {subject.difficulty}s run from {span(known, '.1f')} s"
        if isinstance(clusters := findings.clusters, Clusters):
            text += f": {clusters.easy.sum()} easy and {clusters.hard.sum()} hard, parted at {clusters.t_crit_s:.1f} s"
        elif len(known) >= MIN_PAIRS:
            text += ", with no clear sign of two clusters"
        yield text + "."
    yield from _effects(subject)
    yield from _models(subject)
    agreements = [] if isinstance(findings.sites, Missing) else findings.sites
    if agreed := [each.difficulties.r for each in agreements if each.difficulties]:
        sites = listed(dict.fromkeys(site_name(site) for each in agreements for site in each.sites))
        yield f"Between {sites}, the pairs' {subject.difficulty}s correlate at {span(agreed, '.2f')} (Spearman)."
    yield f"{timing_sentence(subject)} {photodiode_sentence(subject.sessions)}"


def _counts(sample: Sample) -> str:
    changes, catches = sample.changes, len(sample) - len(sample.changes)
    wrong, timeouts, noes = (
        int(each.sum()) for each in (changes.wrong_click, changes.timeout, changes.trials["said_no"])
    )
    counts = [counted(len(changes) - wrong - timeouts - noes, "hit"), counted(wrong, "wrong click")]
    counts = counts[: 1 + bool(wrong or not noes)] + [f"{counted(noes, 'change')} denied"] * bool(noes)
    counts += [counted(timeouts, "timeout"), *[counted(catches, "catch trial")] * bool(catches)]
    return (
        f"{counted(sample.people_present, 'participant')} answered {counted(len(sample), 'trial')}: {listed(counts)}."
    )


def _effects(subject: Subject) -> Iterator[str]:
    corrected_p = subject.findings.corrected_p
    absent: list[str] = []
    undecided: list[str] = []
    for name, effect in subject.findings.effects.items():
        title = EFFECTS.get(name, name)
        if corrected_p[name] < 0.05:
            yield (
                f"Detection time depended on {title.lower()}: per {effect.unit}, it changed {ratio(effect)}, with "
                f"{p_is(corrected_p[name])} after Holm's correction."
            )
        else:
            whole = subject.findings.over_range[name]
            (undecided if max(-whole.low, whole.high) > np.log(LARGE_RATIO) else absent).append(title.lower())
    if absent:
        yield (
            f"With the other terms and the number of tests allowed for, no effect shows for {listed(absent, 'or')}: "
            f"over the range tested, the 95% interval rules out a factor of {LARGE_RATIO} either way."
        )
    if undecided:
        yield (
            f"There is too little data to show or rule out a large effect (a factor of {LARGE_RATIO} over the range "
            f"tested) of {listed(undecided, 'or')}."
        )


def _models(subject: Subject) -> Iterator[str]:
    findings = subject.findings
    if isinstance(findings.single_features, SingleFeatures):
        cells = findings.single_features.columns["pair", "SROCC"]
        for name, cell in sorted(cells.items(), key=lambda item: -abs(item[1].r))[:1]:
            if cell.n >= MIN_FOR_FEATURES and (corrected := cell.p_value * len(cells)) < 0.05:
                yield (
                    f"Taken alone, {name.lower()} goes best with the pairs' {subject.difficulty}s (Spearman "
                    f"{number(cell.r)}, {p_is(corrected)} after correcting for the {len(cells)} features)."
                )
    if isinstance(findings.prediction, Prediction):
        pairs = findings.prediction.levels["pair"]
        text = (
            f"On unseen scenes Le Moan and Pedersen's equation 5 predicts {subject.difficulty}s at r = "
            f"{number(pairs.mean(EQUATION_5, 'PLCC'))} ({interval(*pairs.interval(EQUATION_5, 'PLCC'))}), and "
            f"the joint model at {number(pairs.mean(OURS, 'PLCC'))}"
        )
        if isinstance(findings.ceiling, Ceiling):
            text += f"; the noise ceiling is {findings.ceiling.of('pair', 'PLCC'):.2f}"
        yield text + "."
    if isinstance(classified := findings.classification, Classification):
        qda = classified.models[0]
        yield (
            f"QDA sorts pairs into easy and hard with {qda.accuracy:.0%} accuracy, which is "
            f"{'' if qda.p_value < 0.05 else 'not significantly '}better than always naming the larger class "
            f"({classified.majority_rate:.0%})."
        )
