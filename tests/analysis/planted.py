"""Simulated studies with a known truth, as `Results`, for the analysis's tests and benchmark."""

from dataclasses import replace

import msgspec
import numpy as np
from msgspec.structs import replace as changed

from flickerlab.analysis.statistics.findings import Findings
from flickerlab.analysis.statistics.sample import sample_of
from flickerlab.controller.records import CataloguedPair, ParticipantRecord, SessionRecord, TrialRecord
from flickerlab.controller.results import Results
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.scheduling.policy import Entry
from flickerlab.controller.settings import Settings
from flickerlab.controller.simulation import Observers, planted_world, simulate_study
from tests.studies import INFO

PEOPLE = Observers(ages=(18, 65), guess_rate=0.06)


def world_of(pairs=40, *, hard=0, seed=0, **options):
    """`pairs` is a number or a study. The first `hard` pairs form a cluster of their own."""
    if not isinstance(pairs, int):
        pairs = [Entry(each.name, each.scene, each.info) for each in pairs.catalogue()]
    world = planted_world(pairs, seed=seed, **{"observers": PEOPLE} | options)
    return replace(world, log_time=world.log_time + 2.5 * (np.arange(len(world.entries)) < hard))


def results_of(world, policy="random", *, participants=30, trials=None, seed=0, sites=("north",), study=None, **more):
    """With `study`, the pairs are its own and the clicks fall on its pictures."""
    refit_every = None if policy in ("random", "balanced") else 10
    run = simulate_study(world, policy, participants=participants, trials=trials, seed=seed, refit_every=refit_every)
    pairs = {each.name: each for each in (study.catalogue() if study else map(_catalogued, world.entries))}
    settings, generator = Settings(schedule=ScheduleSettings(policy=policy)), np.random.default_rng(seed)
    people, sessions, records = {}, {}, []
    for number, session in enumerate(run.sessions):
        name = f"P{number + 1:02}"
        people[name] = ParticipantRecord(uid=name, id=name, key=name.lower())
        fields = {"mode": "simulated", "venue": "lab", "station": INFO, "ending": "completed"} | more
        sessions[name] = SessionRecord(
            id=name,
            participant=name,
            age=session.person.age,
            site=sites[number % len(sites)],
            settings=settings,
            catalogue="",
            colour_table="derived",
            software="flickerlab",
            planned_trials=len(session.trials),
            **fields,
        )
        records += [_record(name, each, pairs[each.choice.entry.name], generator) for each in session.trials]
    return Results(people, sessions, records, {(each.fingerprint, each.name): each for each in pairs.values()})


def _catalogued(entry):
    return CataloguedPair(
        name=entry.name,
        scene=entry.scene,
        fingerprint=entry.info.key,
        original_digest="",
        changed_digest="",
        width=1280,
        height=800,
        features=entry.info.features,
        extra={},
    )


def _record(name, trial, pair, generator):
    clicked = trial.outcome != "timeout"
    on_it, anywhere = generator.normal(pair.features.centre, 4), generator.random(2) * (pair.width, pair.height)
    x, y = (on_it if trial.outcome == "hit" else anywhere).tolist() if clicked else (None, None)
    return TrialRecord(
        id=f"{name}/{trial.position}",
        session=name,
        participant=name,
        position=trial.position,
        pair=pair.name,
        scene=pair.scene,
        stimulus=pair.fingerprint,
        outcome=trial.outcome,
        response_time_s=trial.time_s if clicked else None,
        click_x=x,
        click_y=y,
        timing_ok=True,
        timing_notes="",
        image_ms_shown=800.0,
        blank_ms_shown=80.0,
        predicted_s=trial.choice.predicted_s,
    )


def with_outliers(results, *, guessers=(), sleepers=()):
    """Guessers click wrongly, and sleepers time out, on two trials in three."""

    def spoil(trial):
        if trial.position % 3 and trial.participant in guessers:
            return changed(trial, outcome="miss", response_time_s=(trial.response_time_s or 60) / 2)
        if trial.position % 3 and trial.participant in sleepers:
            return changed(trial, outcome="timeout", response_time_s=None, click_x=None, click_y=None)
        return trial

    return replace(results, trials=[spoil(trial) for trial in results.trials])


def shuffled(results, seed=0):
    """The same trials, with their outcomes and times dealt out anew."""
    donors = [results.trials[at] for at in np.random.default_rng(seed).permutation(len(results.trials))]
    dealt = zip(results.trials, donors, strict=True)
    return replace(results, trials=[changed(a, outcome=b.outcome, response_time_s=b.response_time_s) for a, b in dealt])


def findings_of(results, basis="raw", **options):
    return Findings(sample_of(results)[0], basis, **options)


def store_in(study, results):
    with study.store(create=True) as store, store.transaction():
        catalogue = store.add_document(msgspec.json.encode(study.catalogue()))
        sessions = [changed(session, catalogue=catalogue) for session in results.sessions.values()]
        for record in (*results.participants.values(), *sessions, *results.trials):
            store.insert(record)
