"""Simulated studies with a known truth, as `Results`, for the analysis's tests and benchmark."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from itertools import cycle, product

import msgspec
import numpy as np
from msgspec.structs import replace as changed
from scipy.special import ndtr, ndtri

from flickerlab.analysis.statistics.findings import Findings
from flickerlab.analysis.statistics.needs import Missing
from flickerlab.analysis.statistics.sample import TRIAL, Person, Sample, sample_of
from flickerlab.controller.scheduling.options import ScheduleSettings
from flickerlab.controller.scheduling.policy import Entry
from flickerlab.controller.simulation import Observers, planted_world, simulate_study
from flickerlab.controller.storage.recorded import RecordedSettings
from flickerlab.controller.storage.records import CataloguedPair, ParticipantRecord, SessionRecord, TrialRecord
from flickerlab.controller.storage.results import Results
from flickerlab.controller.study.settings import Settings
from tests.scripted import INFO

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
    settings = RecordedSettings.of(Settings(schedule=ScheduleSettings(policy=policy)))
    generator = np.random.default_rng(seed)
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


def sample_with(
    seed,
    *,
    pairs=24,
    people=30,
    trials=None,
    pair_sd=0.31,
    person_sd=0.21,
    trial_sd=0.56,
    median_s=10,
    hard=0,
    patients=0,
    slower=1.65,
    wrong_rate=0.02,
    wrong_sd=0.3,
    tail_df=None,
    fixed_order=False,
    twins=False,
    guessers=0,
    sleepers=0,
    absent=0,
):
    """A study in which no feature, age or position matters, and its pairs' true log times. Quick enough for thousands.

    The spreads default to those of real flicker trials. The features are skewed, and so are the ages. `twins` gives
    each scene two pairs with the same features and much the same difficulty. `wrong_sd` is how people differ in wrong
    clicks, in probits. The first people are the patients, and the last ones guess, sleep through two trials in three,
    or never respond.
    """
    generator, trials = np.random.default_rng([seed, 7]), trials or pairs
    scene = np.arange(pairs) // (1 + twins)
    made_up = planted_world(pairs, seed=seed).entries
    catalogue = [
        changed(_catalogued(made_up[each]), name=f"pair-{at}", scene=str(each)) for at, each in enumerate(scene)
    ]
    shared, own = generator.normal(size=(2, pairs))
    truth = np.log(median_s) + pair_sd * (0.9 * shared[scene] + 0.436 * own) + 2.5 * (scene < hard)
    speed = generator.normal(0, person_sd, people) + np.log(slower) * (np.arange(people) < patients)
    scenes = scene[-1] + 1
    trials = min(trials, scenes)
    rows = np.zeros(people * trials, TRIAL)
    person, position = np.divmod(np.arange(len(rows)), trials)
    order = np.tile(np.arange(scenes), (people, 1))
    pair = (order if fixed_order else generator.permuted(order, axis=1))[:, :trials].ravel()
    pair = pair * (1 + twins) + twins * generator.integers(2, size=len(rows))
    noise = generator.normal(size=len(rows))
    if tail_df:
        noise *= np.sqrt((tail_df - 2) / generator.chisquare(tail_df, len(rows)))
    time_s = np.exp(np.minimum(truth[pair] + speed[person] + trial_sd * noise, 10))
    rate = ndtr(ndtri(wrong_rate) + generator.normal(0, wrong_sd, people))
    rate[people - guessers :] = 0.8
    wrong = generator.random(len(rows)) < rate[person]
    away = (person >= people - absent) | ((person >= people - sleepers) & (position % 3 > 0))
    wrong &= ~away
    search_s = np.where(away, 60, np.minimum(time_s, 60) * np.where(wrong, generator.uniform(0.1, 1, len(rows)), 1))
    rows["person"], rows["pair"], rows["position"], rows["site"] = person, pair, position + 1, person % 2
    rows["wrong_click"], rows["timeout"], rows["found"] = wrong, search_s >= 60, ~wrong & (search_s < 60)
    rows["search_s"], rows["time_s"], rows["limit_s"] = search_s, np.where(wrong, np.nan, search_s), 60
    ages = (18 + generator.lognormal(1.5, 1, people)).clip(max=90).round().tolist()
    persons = [Person(f"P{at + 1:02}", age, "ab"[at % 2]) for at, age in enumerate(ages)]
    return Sample(rows, [], persons, catalogue, ["a", "b"], 60), truth


WIDE = {"pair_sd": 0.8, "person_sd": 0.45, "trial_sd": 0.7, "median_s": 18}  # the simulated world's spreads


def null_p_values(seed, basis="raw", **design):
    """By test, the report's p values for one `sample_with`, to whose features a very skewed one is added."""
    sample, _ = sample_with(seed, **design)
    skewed = np.random.default_rng(seed).lognormal(0, 1.5, len(sample.pairs))[sample.scenes]
    findings, found = Findings(sample, basis, lambda: {"skewed": skewed}), defaultdict(list)
    rows = {"skewed": "a very skewed feature", "Age": "age", "User experience": "position"}
    for (level, _), column in findings.single_features.columns.items():
        for name, cell in column.items():
            target = "single times" if level == "trial" else "pairs"
            found[f"Table 1, {target}: {rows.get(name, 'features')}"].append(cell.p_value)
            found["Table 1: weaker than the strongest"].append(cell.against_best_p)
    for name, effect in findings.effects.items():
        term = name.partition("_")[0]
        found[f"joint model: {term if term in ('age', 'position') else 'features'}"].append(effect.p_value)
    found["summary: any effect"].append(min(findings.corrected_p.values()))
    for name, test in (
        ("fast and slow groups' ages", findings.age_groups),
        ("modes and mean positions", findings.experience),
        ("sites' speeds", findings.sites[0].speeds),
    ):
        found[name] += [] if isinstance(test, Missing) else [test.p_value]
    found["two clusters"].append(getattr(findings.clusters, "p_value", 1))
    return found


def designed(results, settings, *, slower=None, d_prime=None, criterion=0.3, group_sizes=None, factors=None, seed=0):
    """The same people and order under a design, with answers drawn anew. `settings` are as `--set` takes them.

    `factors` gives each factor's levels, which the pairs take in turn. `slower` is the ratio of times, and `d_prime`
    what is added to a d′ of 2, at any levels named in them. Times are drawn as in `sample_with`.
    """
    generator, slower, d_prime, factors = np.random.default_rng([seed, 9]), slower or {}, d_prime or {}, factors or {}
    typed = {}
    for path, value in {"schedule.policy": "balanced", "design.factors": list(factors), **settings}.items():
        *tables, key = path.split(".")
        reduce(lambda table, name: table.setdefault(name, {}), tables, typed)[key] = value
    recorded = RecordedSettings.of(msgspec.convert(typed, Settings))
    groups, conditions = recorded.design.groups or [""], list(recorded.conditions) or [""]
    dealt = np.repeat(groups, group_sizes).tolist() if group_sizes else cycle(groups)
    sessions = {
        key: changed(each, settings=recorded, group=group)
        for (key, each), group in zip(results.sessions.items(), dealt, strict=False)
    }
    cells = cycle(product(*factors.values()))
    pairs = {
        key: changed(pair, extra=dict(zip(factors, next(cells), strict=True))) for key, pair in results.pairs.items()
    }
    own = {key: generator.normal() for key in (*sessions, *pairs)}
    number = {key: at for at, key in enumerate((*sessions, *pairs))}

    def answered(trial):
        key = trial.stimulus, trial.pair
        turn = number[trial.session] // len(groups) + number[key] // math.prod(map(len, factors.values()))
        condition = conditions[turn % len(conditions)]
        levels, shown = (
            (condition, sessions[trial.session].group, *pairs[key].extra.values()),
            recorded.trial_in(condition),
        )
        catch = bool(generator.random() < recorded.design.catch_share)
        sensitivity = 2 + sum(d_prime.get(each, 0) for each in levels) - 0.5 * own[trial.session] - 0.3 * own[key]
        says = generator.normal() < sensitivity * (0.5 - catch) - criterion
        log_time = np.log(10) + 0.21 * own[trial.session] + 0.31 * own[key] + generator.normal(0, 0.56)
        time_s = float(np.exp(log_time) * math.prod(slower.get(each, 1) for each in levels)) if shown.searches else 0.8
        if catch:
            outcome = "false_alarm" if says else "correct_rejection"
        else:
            outcome = "timeout" if time_s >= shown.timeout_s else "hit" if says or shown.searches else "miss"
        x, y = pairs[key].features.centre if outcome == "hit" and shown.clicks else (None, None)
        silent = outcome == "timeout" or (outcome == "correct_rejection" and not shown.offers_no)
        times = {"response_time_s": None if silent else min(time_s, shown.timeout_s), "click_x": x, "click_y": y}
        times |= {"image_ms_shown": shown.image_ms, "blank_ms_shown": shown.blank_ms}
        return changed(trial, condition=condition, catch=catch, outcome=outcome, **times)

    return replace(results, sessions=sessions, pairs=pairs, trials=list(map(answered, results.trials)))


MIXED = {"design.groups": ["patient", "control"], "conditions.brief.blank_ms": 80, "conditions.long.blank_ms": 320}
ONE_SHOT = {"trial.paradigm": "one-shot", "trial.response": "yes-no", "design.catch_share": 0.5, "trial.timeout_s": 10}
INTEREST = {"interest": ["central", "marginal"]}
SLOWER = {"marginal": 2.2, "patient": 1.65, "long": 1.35}
