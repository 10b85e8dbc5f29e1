"""A methods text made from the records. It claims nothing that no session recorded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from statistics import median

import numpy as np

from ...controller.paradigms.scoring import px_per_deg
from ...controller.scheduling.options import ScheduleSettings
from ...controller.storage.records import UNKNOWN_POLICY, SessionRecord, software
from ...words import counted
from ..statistics.needs import Missing
from ..statistics.screening import STUDY_P
from .blocks import Blocks
from .quality_section import calibration_sentence, photodiode_sentence, timed_trials, timing_sentence
from .subject import Subject
from .words import listed, span

PAPER = "Le Moan and Pedersen (2019, Vision 3(4), 61)"
_POLICIES = {
    "target": "adaptively, aiming at a detection time of {target_s:g} s",
    "measure": "adaptively, to measure each participant's speed",
    "calibrate": "adaptively, to learn the pairs' difficulty",
    "balanced": "at random, with exposure balanced across participants",
    "random": "at random",
    "fixed": "in a fixed order",
}


def methods_section(subject: Subject) -> Blocks:
    mark = f"[{subject.mark}] " if subject.mark else ""
    yield mark + " ".join([*_participants(subject), *_stimuli(subject)])
    yield " ".join(_procedure(subject))
    yield " ".join(_analysis(subject))


def _participants(subject: Subject) -> Iterator[str]:
    people, sample = subject.findings.everyone.people, subject.findings.everyone
    sites = Counter(person.site for person in people if person.site)
    where = f" ({listed(f'{count} at {site}' for site, count in sites.items())})" if sites else ""
    if list(sites.values()) == [len(people)]:
        where = f" (site: {people[0].site})"
    kiosk = " as walk-up visitors to a kiosk" if {each.venue for each in subject.sessions} == {"kiosk"} else ""
    yield f"{counted(len(people), 'participant')} took part{kiosk}{where}."
    if subject.set_aside:
        yield f"The experimenter excluded another {len(subject.set_aside)}."
    if ages := [person.age for person in people if person.age is not None]:
        known = "" if len(ages) == len(people) else f", known for {len(ages)},"
        middle = f" (median {median(ages):g})" if len(set(ages)) > 1 else ""
        yield f"Their age{known} was {span(ages)} years{middle}."
    if people:
        counts = np.bincount(sample.person).tolist()
        mean = f" (mean {np.mean(counts):.0f})" if len(set(counts)) > 1 else ""
        yield f"Each answered {span(counts)} trials{mean}."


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
        f"magnitudes of {span(magnitudes, '.1f')} (median {median(magnitudes):.1f}) in the colour space {tables}."
    )


def _procedure(subject: Subject) -> Iterator[str]:
    run = [session for session in subject.sessions if session.station]
    imported = [session for session in subject.sessions if not session.station]
    if run:
        programs = listed(dict.fromkeys(session.software for session in run))
        yield f"{counted(len(run), 'session')} ran in {programs}."
        yield from _as_run(subject, run)
    if imported:
        limits = span(session.settings.trial.timeout_s for session in imported)
        unknown = sum(session.settings.schedule.policy == UNKNOWN_POLICY for session in imported)
        order = "adaptive" if any(session.adaptive for session in imported) else "independent of the answers"
        yield (
            f"{counted(len(imported), 'session')} came from an imported table, so their apparatus and scoring were "
            f"not recorded here. The analysis took their time limit as {limits} s"
            + ("." if unknown else f" and their order as {order}.")
        )
        if unknown:
            which = "their trials" if unknown == len(imported) else f"the trials in {unknown} of them"
            yield f"The order of {which} was chosen in an unknown way, which may have depended on the answers."
    if timed_trials(subject):
        yield timing_sentence(subject)
    if run:
        yield f"{photodiode_sentence(run)} {calibration_sentence(run)}"


def _as_run(subject: Subject, run: Sequence[SessionRecord]) -> Iterator[str]:
    def setting(name: str) -> str:
        return " or ".join(f"{each:g}" for each in sorted({getattr(session.settings.trial, name) for session in run}))

    ids, stations = {session.id for session in run}, [session.station for session in run if session.station]
    trials = [trial for trial in subject.results.trials if trial.session in ids]
    shown = ""
    if whole := [(t.image_ms_shown, t.blank_ms_shown) for t in trials if t.image_ms_shown and t.blank_ms_shown]:
        image_ms, blank_ms = np.mean(whole, axis=0)
        shown = f" (as logged, {image_ms:.1f} and {blank_ms:.1f} ms on average)"
    yield (
        f"The two pictures alternated, each for {setting('image_ms')} ms with {setting('blank_ms')} ms of grey "
        f"(level {setting('grey')}) between them{shown}, until one click or for at most {setting('timeout_s')} s."
    )
    yield f"A click within {setting('hit_tolerance_deg')}° of the change was a hit."
    if any(session.settings.trial.solution_s for session in run):
        yield f"The change was then outlined for {setting('solution_s')} s."
    screens = dict.fromkeys(
        f"{'virtual, ' * each.simulated}{each.width_px} × {each.height_px} pixels at {each.refresh_hz:.0f} Hz"
        for each in stations
    )
    yield (
        f"The screen ({'; '.join(screens)}) was set for a viewing distance of "
        f"{span(each.viewing_distance_cm for each in stations)} cm, giving {span(map(px_per_deg, stations), '.1f')} "
        "pixels a degree."
    )
    if practice := Counter(trial.participant for trial in trials if trial.practice):
        yield f"{counted(len(practice), 'participant')} began with {span(practice.values())} practice trials."
    if blocks := [
        each.settings.session.block
        for each in run
        if each.venue == "lab" and each.planned_trials > each.settings.session.block
    ]:
        yield f"A break was offered after every {span(blocks)} trials."
    orders = Counter(_order(session.settings.schedule) for session in run)
    ways = (order if len(orders) == 1 else f"{order} ({counted(count, 'session')})" for order, count in orders.items())
    yield f"Pairs were drawn {', or '.join(ways)}."


def _order(schedule: ScheduleSettings) -> str:
    if schedule.policy not in _POLICIES:
        return f"by the custom policy {schedule.policy}"
    ramped = schedule.policy == "target" and schedule.ramp_from_s
    ramp = f", reached by a ramp from {schedule.ramp_from_s:g} s" if ramped else ""
    return _POLICIES[schedule.policy].format(target_s=schedule.target_s) + ramp


def _analysis(subject: Subject) -> Iterator[str]:
    findings = subject.findings
    libraries = listed(f"{name} {version(name.lower())}" for name in ("NumPy", "SciPy", "scikit-learn"))
    yield f"The analysis followed {PAPER}, using {software()} with {libraries}."
    excluded = f"were excluded ({len(findings.reasons)} of {len(findings.everyone.people)})."
    if isinstance(screening := findings.screening, Missing) or screening.rule == "none":
        yield "Participants were not screened."
    elif screening.rule == "paper":
        adjusted = ", adjusted for the pairs that each had met," * screening.adjusted
        yield (
            f"Participants whose false-positive or non-detection rate{adjusted} exceeded the mean by two standard "
            f"deviations {excluded}"
        )
    else:
        yield (
            "In place of that paper's screening rule, participants with more false positives or non-detections than "
            "a probit model of pairs and participants predicted (for non-detections, given the speed of their hits; "
            f"p < {STUDY_P} after Bonferroni's correction) {excluded}"
        )
    timed = f"{len(findings.sample.timed):,} gave a detection time or a timeout"
    yield f"Of the {counted(len(findings.sample), 'trial')} analysed, {timed}."
    if not isinstance(findings.joint, Missing):
        yield (
            "Log detection time was modelled with crossed random effects of pairs and participants, with timeouts and "
            "wrong clicks censored."
        )
    if findings.by_cluster:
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
