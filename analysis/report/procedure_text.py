"""What happened on a trial and how trials were arranged, in words, from the sessions' recorded settings."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...controller.paradigms.scoring import px_per_deg
from ...controller.scheduling.options import ScheduleSettings
from ...controller.storage.recorded import RecordedTrialSettings
from ...controller.storage.records import UNKNOWN_POLICY, SessionRecord, TrialRecord
from ...words import counted
from ..statistics.design import CONDITION
from .quality_section import calibration_sentence, photodiode_sentence, timed_trials, timing_sentence
from .subject import Subject
from .words import counted_span, listed, span

_POLICIES = {
    "target": "adaptively, aiming at a detection time of {target_s:g} s",
    "measure": "adaptively, to measure each participant's speed",
    "calibrate": "adaptively, to learn the pairs' difficulty",
    "balanced": "at random, with exposure balanced across participants",
    "random": "at random",
    "fixed": "in a fixed order",
}


def procedure_text(subject: Subject) -> Iterator[str]:
    run = [session for session in subject.sessions if session.station]
    imported = [session for session in subject.sessions if not session.station]
    if run:
        programs = listed(dict.fromkeys(session.software for session in run))
        yield f"{counted(len(run), 'session')} ran in {programs}."
        ids = {session.id for session in run}
        trials = [trial for trial in subject.results.trials if trial.session in ids]
        yield from _trials(subject, trials)
        yield from _sessions(run, trials)
    if imported:
        yield from _imported(subject, imported)
    records = subject.findings.everyone.records
    if catches := sum(trial.catch for trial in records):
        yield f"On {catches:,} of {counted(len(records), 'trial')} ({catches / len(records):.0%}) nothing changed."
    if timed_trials(subject):
        yield timing_sentence(subject)
    if run:
        yield f"{photodiode_sentence(run)} {calibration_sentence(run)}"


def _imported(subject: Subject, imported: Sequence[SessionRecord]) -> Iterator[str]:
    ids, results = {session.id for session in imported}, subject.results
    limits = span(results.settings_of(trial).timeout_s for trial in results.trials if trial.session in ids)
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


def _trials(subject: Subject, trials: Sequence[TrialRecord]) -> Iterator[str]:
    """Each aspect once if it was the same throughout, and else for each condition."""
    kinds: defaultdict[tuple[str, RecordedTrialSettings], list[TrialRecord]] = defaultdict(list)
    for trial in trials:
        kinds[trial.condition, subject.results.settings_of(trial)].append(trial)
    order = subject.in_design_order(CONDITION, (name for name, _ in kinds))
    if len(conditions := list(filter(None, order))) > 1:
        yield f"There were {len(conditions)} conditions: {listed(conditions, most=30)}."
    for aspect in (_start, _paradigm, _response, _rating, _feedback):
        told: defaultdict[str, list[tuple[str, list[TrialRecord]]]] = defaultdict(list)
        for (name, settings), own in sorted(kinds.items(), key=lambda item: order.index(item[0][0])):
            told[aspect(settings)].append((name, own))
        for text, users in told.items():
            own = [trial for _, each in users for trial in each]
            names = list(dict.fromkeys(name for name, _ in users))
            named = all(names) and sum(trial.condition in names for trial in trials) == len(own)
            which = f"in the {listed(names)} condition{'s' * (len(names) > 1)}" if named else f"on {len(own):,} trials"
            whole = f"{which}, {text}" if len(told) > 1 else text
            if text:
                yield f"{whole[0].upper()}{whole[1:]}{_as_logged(own) * (aspect is _paradigm)}."


def _as_logged(trials: Sequence[TrialRecord]) -> str:
    if not (whole := [(t.image_ms_shown, t.blank_ms_shown) for t in trials if t.image_ms_shown and t.blank_ms_shown]):
        return ""
    image_ms, blank_ms = np.mean(whole, axis=0)
    return f" (as logged, {image_ms:.1f} and {blank_ms:.1f} ms on average)"


def _start(trial: RecordedTrialSettings) -> str:
    cue = f"a cue for {trial.cue_ms:g} ms that marked the change on {trial.cue_valid_share:.0%} of trials"
    parts = {f"a fixation mark for {trial.fixation_ms:g} ms": trial.fixation_ms, cue: trial.cue_ms}
    shown = " and then ".join(part for part, applies in parts.items() if applies)
    if trial.self_paced:
        return "participants started each trial themselves" + f"; it began with {shown}" * bool(shown)
    return shown and f"each trial began with {shown}"


def _paradigm(trial: RecordedTrialSettings) -> str:
    blank = {"grey": f"grey (level {trial.grey})", "noise": "noise"}.get(trial.blank, "another picture")
    between = f"{trial.blank_ms:g} ms of {blank}" if trial.blank_ms else "nothing"
    second = f"for {trial.second_ms:g} ms" if trial.second_ms else "until the response"
    each = f"each for {trial.image_ms:g} ms" + f" and {trial.repeats} times running" * (trial.repeats > 1)
    text = {
        "flicker": f"the two pictures alternated, {each} with {between} between them",
        "one-shot": f"one picture was shown once for {trial.image_ms:g} ms and the other {second}, with {between} "
        "between them",
        "mudsplash": f"the two pictures alternated, {each} without a blank, and {trial.splashes} patches of "
        f"{trial.splash_deg:g}° that did not cover the change appeared for {trial.blank_ms:g} ms at each switch",
        "gradual": f"one picture stood for {trial.image_ms:g} ms and then faded into the other over "
        f"{trial.fade_ms / 1000:g} s",
    }.get(trial.paradigm, f"the pictures were shown by the lab's own paradigm {trial.paradigm}")
    if trial.has_random_onset:
        cycles = span((trial.min_onset_cycles, trial.max_onset_cycles))
        text += f"; the change began after {cycles} cycles, and time was counted from it"
    return text


def _response(trial: RecordedTrialSettings) -> str:
    text = {
        "click": "clicked on the change",
        "key-click": "pressed a key on seeing the change, which gave the time, and then clicked on it",
        "key": "pressed a key on seeing the change",
        "yes-no": "answered by key whether anything had changed",
    }[trial.response]
    text += ", or pressed another key for no change" * (trial.accept_no and trial.response != "yes-no")
    text = f"participants {text}, with a time limit of {trial.timeout_s:g} s"
    if trial.clicks:
        wrong = "ended" if trial.end_on_wrong_click else "did not end"
        text += (
            f"; a click within {trial.hit_tolerance_deg:g}° of the change was a hit, and any other {wrong} the trial"
        )
    return text


def _rating(trial: RecordedTrialSettings) -> str:
    points = len(trial.confidence_keys)
    return f"they then rated their confidence on a {points}-point scale" * bool(points)


def _feedback(trial: RecordedTrialSettings) -> str:
    if not trial.feedback_s:
        return "there was no feedback"
    what = "the change was then outlined" if trial.feedback == "outline" else "right or wrong was then shown"
    return f"{what} for {trial.feedback_s:g} s"


def _sessions(run: Sequence[SessionRecord], trials: Sequence[TrialRecord]) -> Iterator[str]:
    stations = [session.station for session in run if session.station]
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
        yield f"{counted(len(practice), 'participant')} began with {counted_span(practice.values(), 'practice trial')}."
    if blocks := [
        each.settings.session.block
        for each in run
        if each.venue == "lab" and each.planned_trials > each.settings.session.block
    ]:
        yield f"A break was offered after every {span(blocks)} trials."
    if ways := {each.settings.design.blocked for each in run if len(each.settings.conditions) > 1}:
        words = (
            "run in blocks, in an order counterbalanced across participants" if b else "mixed at random" for b in ways
        )
        yield f"Conditions were {', or '.join(words)}, and pairs were counterbalanced over them."
    orders = Counter(_order(session.settings.schedule) for session in run)
    drawn = (order if len(orders) == 1 else f"{order} ({counted(count, 'session')})" for order, count in orders.items())
    factors = listed(dict.fromkeys(name for each in run for name in each.settings.design.factors))
    yield f"Pairs were drawn {', or '.join(drawn)}{f', within the levels of {factors}' * bool(factors)}."


def _order(schedule: ScheduleSettings) -> str:
    if schedule.policy not in _POLICIES:
        return f"by the custom policy {schedule.policy}"
    ramped = schedule.policy == "target" and schedule.ramp_from_s
    ramp = f", reached by a ramp from {schedule.ramp_from_s:g} s" if ramped else ""
    return _POLICIES[schedule.policy].format(target_s=schedule.target_s) + ramp
