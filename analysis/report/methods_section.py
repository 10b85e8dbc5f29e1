"""A methods text made from the records. It claims nothing that no session recorded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from statistics import median

import numpy as np

from ...controller.storage.records import software
from ...words import counted
from ..statistics.accuracy import CELL_PRIOR_SD, CHANGE, D_PRIME
from ..statistics.answers import Answers
from ..statistics.design import GROUP
from ..statistics.designed import Designed
from ..statistics.effects import BY
from ..statistics.factorial import MAX_ORDER, Layout
from ..statistics.needs import Missing
from ..statistics.sample import Person
from ..statistics.screening import STUDY_P
from .blocks import Blocks
from .procedure_text import procedure_text
from .published import PAPER
from .subject import Subject
from .words import counted_span, listed, span

_EARLY = ("participant_stopped", "stopped", "abandoned", "interrupted")


def methods_section(subject: Subject) -> Blocks:
    mark = f"[{subject.mark}] " if subject.mark else ""
    yield mark + " ".join([*_participants(subject), *_stimuli(subject)])
    yield " ".join(procedure_text(subject))
    yield " ".join([*_screening(subject), *_models(subject), *_replication(subject)])


def _participants(subject: Subject) -> Iterator[str]:
    findings, kept = subject.findings, subject.findings.kept
    people = [kept.people[each] for each in np.unique(kept.person)]
    lost = {
        "ran only at another venue or under another procedure": subject.elsewhere,
        "{was} excluded by the experimenter": len(subject.set_aside),
        "answered no trial beyond practice": len(subject.results.participants) - len(kept.people),
        "{was} excluded by screening": len(findings.reasons),
    }
    kiosk = " as walk-up visitors to a kiosk" if {each.venue for each in subject.sessions} == {"kiosk"} else ""
    yield f"{counted(len(people) + sum(lost.values()), 'participant')} took part{kiosk}."
    if gone := [f"{count} {why.format(was='was' if count == 1 else 'were')}" for why, count in lost.items() if count]:
        yield f"Of them, {listed(gone)}, which left {len(people)}."
    if subject.withdrawn:
        yield f"The study also had {counted(subject.withdrawn, 'withdrawal')}, whose data were erased and not counted."
    if sites := Counter(person.site for person in people if person.site):
        each = listed(f"{count} at {site}" for site, count in sorted(sites.items()))
        yield f"All ran at the site {people[0].site}." if [*sites.values()] == [len(people)] else f"They ran {each}."
    if any(person.group for person in people):
        in_order = subject.in_design_order(GROUP, (each.group for each in people))
        groups = {name: [each for each in people if each.group == name] for name in in_order}
        sizes = (
            f"{counted(len(own), 'participant')} in {f'the {name}' if name else 'no'} group"
            + (f" ({ages})" if (ages := _ages(own)) else "")
            for name, own in groups.items()
        )
        yield f"The analysis included {listed(sizes, most=30)}."
    elif ages := _ages(people):
        yield f"Those analysed were {ages}."
    if people:
        counts = [each for each in np.bincount(kept.person).tolist() if each]
        mean = f" (mean {np.mean(counts):.0f})" if len(set(counts)) > 1 else ""
        yield f"Each answered {counted_span(counts, 'trial')}{mean}."
    names, latest = {person.id for person in people}, {each.participant: each for each in subject.sessions}
    ids = subject.results.participants
    if early := sum(each.ending in _EARLY and ids[uid].id in names for uid, each in latest.items()):
        yield f"The trials of {early} whose session ended early were kept."


def _ages(people: Sequence[Person]) -> str:
    if not (ages := [person.age for person in people if person.age is not None]):
        return ""
    middle = f", median {median(ages):g}" * (len(set(ages)) > 1)
    return f"aged {span(ages)} years{middle}" + f", known for {len(ages)}" * (len(ages) < len(people))


def _stimuli(subject: Subject) -> Iterator[str]:
    if not (pairs := subject.findings.everyone.pairs):
        return
    sizes = sorted({(pair.width * pair.height, f"{pair.width} × {pair.height}") for pair in pairs})
    yield (
        f"The stimuli were {counted(len(pairs), 'pair')} of pictures from "
        f"{counted(len({pair.scene for pair in pairs}), 'scene')}, of "
        f"{' to '.join(dict.fromkeys((sizes[0][1], sizes[-1][1])))} pixels."
    )
    magnitudes = [pair.features.change_magnitude for pair in pairs]
    tables = listed(dict.fromkeys(session.colour_table for session in subject.sessions))
    yield (
        f"The changes covered {span((pair.features.area_fraction for pair in pairs), '.2%')} of the picture, with "
        f"magnitudes of {span(magnitudes, '.1f')} (median {median(magnitudes):.1f}; colour table: {tables})."
    )


def _screening(subject: Subject) -> Iterator[str]:
    findings = subject.findings
    libraries = listed(f"{name} {version(name.lower())}" for name in ("NumPy", "SciPy", "scikit-learn"))
    yield f"The analysis used {software()} with {libraries}."
    excluded = f"were excluded ({len(findings.reasons)} of {len(findings.everyone.people)})."
    if isinstance(screening := findings.screening, Missing) or screening.rule == "none":
        yield "Participants were not screened."
        return
    if screening.rule == "paper":
        adjusted = ", adjusted for the pairs that each had met," * screening.adjusted
        yield (
            f"Participants whose false-positive or non-detection rate{adjusted} exceeded the mean by two standard "
            f"deviations {excluded}"
        )
    else:
        yield (
            "Participants with more false positives or non-detections than "
            "a probit model of pairs and participants predicted (for timeouts, given the speed of their hits; "
            f"p < {STUDY_P} after Bonferroni's correction) {excluded}"
        )
    if len(set(findings.everyone.groups)) > 1:
        small = listed(name or "those in none" for name in screening.small_groups)
        yield "Each group was screened by itself" + f", except those too small for it: {small}" * bool(small) + "."


def _models(subject: Subject) -> Iterator[str]:
    findings = subject.findings
    if isinstance(designed := findings.designed, Designed):
        layout, sample = designed.fit.layout, designed.sample
        fixed = [*_fixed_terms(layout), *["the logarithm of the trial's position"] * layout.with_position]
        yield (
            f"The log times of {counted(len(sample), 'trial')} were fitted by a linear mixed model with "
            f"{f'fixed effects of {listed(fixed, most=30)}, and ' * bool(fixed)}{_random_terms(layout)}. The "
            f"{(~sample.found).sum():,} that ended without a hit were censored at their end. Variances were estimated "
            "by restricted maximum likelihood, with expectation propagation for censored times, and tests used "
            "Satterthwaite's degrees of freedom."
        )
        if layout.terms:
            yield "Effects are given as ratios of median times, averaged over the levels of the other factors."
    if isinstance(answers := findings.answers, Answers):
        layout, signal = answers.fit.layout, D_PRIME in answers.fit.measures
        fixed = ["whether there was a change"] * signal + _fixed_terms(layout)
        yield (
            f"{'Reports of a change' if signal else 'Hits'} on {counted(len(answers.sample), 'trial')} were fitted by "
            f"a probit mixed model with {f'fixed effects of {listed(fixed, most=30)}, and ' * bool(fixed)}"
            f"{_random_terms(layout)}{', which gives the equal-variance d′ and criterion' * signal}. "
            f"Each cell's z score had a normal prior with an SD of {CELL_PRIOR_SD}."
        )


def _fixed_terms(layout: Layout) -> list[str]:
    """Interactions are named only if some are missing."""
    terms = [BY.join(name or "change" for name in term) for term in layout.terms if any(term)]
    mains = [term[0] for term in layout.terms if len(term) == 1 and term[0]]
    whole = "their interactions" + " of up to three" * (len(layout.factors) > MAX_ORDER)
    return terms if layout.left_out or len(terms) < 4 else [*mains, whole]


def _random_terms(layout: Layout) -> str:
    parts = []
    for unit, name in (("person", "participants"), ("scene", "scenes"), ("pair", "pairs within scenes")):
        if own := [each for each in layout.components if each.unit == unit]:
            names = [BY.join(name or "change" for name in each.term) for each in own if each.term]
            mains = [each.term[0] or "change" for each in own if len(each.term) == 1]
            crossed = "their interactions" + " with change" * (CHANGE in layout.factors)
            slopes = listed(names if len(names) < 4 or layout.left_out else [*mains, crossed], most=30)
            apart = f", with a variance for each {'group' if unit == 'person' else 'level'}" * bool(own[0].among)
            parts.append(f"{name} (intercepts{apart}{f'; slopes for {slopes}' * bool(slopes)})")
    return f"uncorrelated random effects of {listed(parts)}" if parts else "no random effects"


def _replication(subject: Subject) -> Iterator[str]:
    findings = subject.findings
    if not len(findings.sample):
        return
    timed = f"{len(findings.sample.timed):,} gave a detection time or a timeout"
    yield f"The further analysis followed {PAPER}. Of its {counted(len(findings.sample), 'trial')}, {timed}."
    if not isinstance(findings.joint, Missing):
        cells = ", a shift for each condition and group" * findings.sample.searched.is_mixed
        yield f"A joint model of censored log time had random pairs and participants{cells}, age and position."
    if findings.hard_in_model is not None:
        yield "The effects of age and position came from a fit with a separate mean for each cluster of pairs."
    if np.isfinite(findings.difficulty_s).any():
        yield (
            "A pair's difficulty was that model's median time for the typical participant and position."
            if subject.modelled
            else "A pair's difficulty was the dominant mode of its times (Gaussian kernel, Silverman's rule), with "
            "timeouts counted as the time limit."
        )
    if not isinstance(findings.prediction, Missing):
        splits = len(findings.prediction.levels["pair"].splits)
        yield f"Models were compared over {splits} random 70/30 splits of the scenes, averaging Fisher's z."
