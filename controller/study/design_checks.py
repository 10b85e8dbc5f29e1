"""Whether a design can be run on a study's pairs and after its earlier sessions, and if its levels are matched."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import UserError
from ...stimuli.reading.balance import Matching, match_levels
from ...stimuli.reading.measuring import Stimulus
from ...stimuli.reading.pairs import folded
from ...tables.reading import squashed
from ...words import counted
from ..scheduling.design import as_entries, fixed_parts, levels_of
from ..scheduling.policies import Fixed
from ..storage.recorded import RecordedSettings
from ..storage.records import CataloguedPair
from ..storage.store import Store
from .folder import PAIRS_FILE
from .pairs import catalogued
from .settings import Settings

MAX_CELLS = 256
# Columns such as `response` and `cue` are common in labs' tables with other meanings. One with a unit has only one.
_UNITS = ("_ms", "_s", "_deg")
_RUN_HERE = """
    SELECT DISTINCT settings, venue FROM sessions JOIN participants ON uid = participant
    WHERE mode = 'real' AND station NOT NULL AND excluded IS NULL
    AND EXISTS (SELECT 1 FROM trials WHERE session = sessions.id)
"""


def require_sound_design(settings: Settings, pairs: Sequence[CataloguedPair]) -> None:
    found = [*_unused_columns(settings, pairs), *_unknown_practice(settings, pairs), *_bad_factors(settings, pairs)]
    if found := found or list(_too_few(settings, pairs)):
        raise UserError("\n".join(found))


def require_same_design(settings: Settings, store: Store) -> None:
    """A study that had no conditions or catch trials may gain them: it has no cells to upset."""
    for text, venue in store.query(_RUN_HERE):
        then, now = fixed_parts(RecordedSettings.from_json(text)), fixed_parts(RecordedSettings.of(settings.at(venue)))
        if then["design.version"] == now["design.version"] and (then["conditions"] or then["design.catch_share"]):
            for key in (key for key in now if now[key] != then[key]):
                raise UserError(
                    f"The design has changed since participants were run: {_change(key, then[key], now[key])}. Put "
                    f"it back, or set design.version = {now['design.version'] + 1} "
                    "to go on with the new one. A pilot (--pilot) may differ."
                )


def matched_levels(settings: Settings, stimuli: Sequence[Stimulus], predicted_s: Mapping[str, float]) -> list[Matching]:
    """For each factor, how its levels differ in what else makes a change hard to find."""
    pairs = list(map(catalogued, stimuli))
    proper = {pair.name for pair in changing_pairs(settings, pairs)}
    levels = [
        each for pair, each in zip(pairs, levels_of(pairs, settings.design.factors), strict=True) if pair.name in proper
    ]
    stimuli = [each for each in stimuli if each.pair.name in proper]
    return [
        matching
        for at, factor in enumerate(settings.design.factors)
        for matching in match_levels(factor, [each[at] for each in levels], stimuli, predicted_s)
    ]


def design_notes(settings: Settings, pairs: Sequence[CataloguedPair]) -> list[str]:
    """The design in a few sentences."""
    design, notes = settings.design, []
    if settings.conditions:
        how = "in blocks, in counterbalanced order" if design.blocked else "mixed"
        notes.append(f"Conditions, {how}: {', '.join(settings.conditions)}.")
    if len(settings.conditions) == 1:
        notes.append("Every trial is in that one condition; an empty [conditions.control] adds [trial] as it stands.")
    trials = {name: trial.recorded for name, trial in settings.trials.items()}
    waits_s = {name: trial.before_change_s for name, trial in trials.items() if trial.before_change_s is not None}
    if len(set(waits_s.values())) > 1:
        waits = ", ".join(f"{wait_s:.2f} s in {name}" for name, wait_s in waits_s.items())
        notes.append(
            f"The change first shows after {waits}, which will pass for an effect of condition. With "
            "trial.max_onset_cycles set, a flicker's time counts from the change."
        )
    if not design.blocked and len({trial.response for trial in trials.values()}) > 1:
        notes.append(
            "The mixed conditions take different responses, and no trial says which it wants. With design.blocked = "
            "true, each block has its own instructions."
        )
    if design.groups:
        notes.append(f"Groups: {', '.join(design.groups)}.")
    if design.catch_share:
        rows = sum(pair.identical for pair in proper_pairs(settings, pairs))
        source = f"the {counted(rows, 'row')} with identical pictures, and then from " * bool(rows)
        notes.append(f"Catch trials: {design.catch_share:.0%}, made from {source}the study's scenes.")
    if design.blocked and settings.session.trials == "all":
        notes.append("A session that reaches session.max_minutes loses its last block; set session.trials to fit.")
    return notes


def proper_pairs(settings: Settings, pairs: Sequence[CataloguedPair]) -> list[CataloguedPair]:
    """Those whose scenes are not kept for practice."""
    practice = {pair.scene for pair in pairs if pair.name in settings.design.practice_pairs}
    return [pair for pair in pairs if pair.scene not in practice]


def changing_pairs(settings: Settings, pairs: Sequence[CataloguedPair]) -> list[CataloguedPair]:
    """Those that give the trials with a change, practice aside."""
    return [pair for pair in proper_pairs(settings, pairs) if not pair.identical]


def _unused_columns(settings: Settings, pairs: Sequence[CataloguedPair]) -> Iterator[str]:
    trials = settings.trials.values()
    with_units = {squashed(key): key for key in settings.trial.__struct_fields__ if key.endswith(_UNITS)}
    for column in dict.fromkeys(column for pair in pairs for column in pair.extra):
        if key := with_units.get(squashed(column).removeprefix("trial")):
            cells = {pair.extra.get(column, "").strip().removesuffix(".0") for pair in pairs} - {""}
            if any(cell != f"{getattr(trial, key):g}" for cell in cells for trial in trials):
                yield (
                    f"{PAIRS_FILE} has a column {column}, which would not apply: a pair has no settings of its own. "
                    f"To vary {key}, remove the column and make a condition of each value, as in "
                    f"conditions.long.{key}; every pair then meets each. To keep it as a note, rename it."
                )


def _unknown_practice(settings: Settings, pairs: Sequence[CataloguedPair]) -> Iterator[str]:
    scenes = {pair.name: pair.scene for pair in pairs}
    first: dict[str, str] = {}
    for name in settings.design.practice_pairs:
        if name not in scenes:
            yield f"design.practice_pairs names {name!r}, which is not a usable pair{_hint(name, list(scenes))}"
        elif (other := first.setdefault(scenes[name], name)) != name:
            yield f"design.practice_pairs has {other} and {name}, which show one scene; remove one of them."
        elif name in settings.schedule.order and settings.schedule.policy == "fixed":
            yield f"{name} is in both design.practice_pairs and schedule.order, but is shown once; remove one."


def _bad_factors(settings: Settings, pairs: Sequence[CataloguedPair]) -> Iterator[str]:
    columns = {folded(column): column for pair in pairs for column in pair.extra}
    changes = changing_pairs(settings, pairs)
    taken = {"condition": settings.conditions, "group": settings.design.groups}
    for factor in settings.design.factors:
        levels = [level for (level,) in levels_of(changes, [factor])]
        if folded(factor) not in columns:
            hint = _hint(factor, list(columns.values()))
            yield f"design.factors names {factor!r}, which is not one of your own columns in {PAIRS_FILE}{hint}"
        elif taken.get(folded(factor)):
            yield f"The factor {factor} would be taken for the study's {folded(factor)}s; rename its column."
        elif empty := [pair.name for pair, level in zip(changes, levels, strict=True) if not level]:
            yield (
                f"The factor {factor} is empty for {counted(len(empty), 'pair')} in {PAIRS_FILE} "
                f"({', '.join(empty[:5])}{', …' * (len(empty) > 5)}); give each a level."
            )
        elif len(set(levels)) == 1:
            yield f"The factor {factor} is {levels[0]!r} for every pair, so there is nothing to compare."
        elif len(set(levels)) == len(levels) > 2:
            yield f"The factor {factor} differs for every pair; a factor needs a few levels, such as small and large."


def _too_few(settings: Settings, pairs: Sequence[CataloguedPair]) -> Iterator[str]:
    if not (pairs and (settings.has_design or settings.design.practice_pairs)):
        return
    changes = changing_pairs(settings, pairs)
    entries = as_entries(changes, settings.design.factors)
    scenes: dict[tuple[str, ...], set[str]] = {tuple(entry.levels.values()): set() for entry in entries}
    fixed = settings.schedule.policy == "fixed"
    if fixed:
        entries = [entries[at] for at in Fixed.upcoming(entries, np.ones(len(entries), bool), settings.schedule)]
    for entry in entries:
        scenes[tuple(entry.levels.values())].add(entry.scene)
    conditions = max(len(settings.conditions), 1)
    cells = conditions * max(len(scenes), 1)
    unnamed = max(settings.session.practice - len(settings.design.practice_pairs), 0)
    left = max(len({entry.scene for entry in entries}) - unnamed * (not fixed), 0)
    if cells > MAX_CELLS:
        yield f"The conditions and factors make {cells:,} cells, and a study can have {MAX_CELLS}; use fewer levels."
    elif left < cells:
        yield (
            f"The design has {counted(cells, 'cell')} for each participant, but the study has {counted(left, 'scene')} "
            "with a change, practice aside, and nobody sees one twice; add pairs, or use fewer conditions or factors."
        )
    else:
        for levels, own in scenes.items():
            if len(own) < conditions:
                yield (
                    f"The level {', '.join(levels)} has {counted(len(own), 'scene')}{' in the order' * fixed}, and "
                    f"needs {conditions} to fill each participant's cells; add pairs, or merge levels."
                )


def _hint(name: str, known: list[str]) -> str:
    spelt = {folded(each): each for each in known}
    close = difflib.get_close_matches(folded(name), spelt, n=1)
    return f"; did you mean {spelt[close[0]]}?" if close else "; correct or remove it."


def _change(key: str, then: Any, now: Any) -> str:
    if key != "conditions":
        return f"{key} was {then} and is {now}".lower()
    if then.keys() != now.keys():
        return f"the conditions were {', '.join(then) or 'none'}, and are {', '.join(now) or 'none'}"
    name = next(name for name in now if then[name] != now[name])
    before, after = (each[name][then[name][0] == now[name][0]] for each in (then, now))  # its procedure, or its table
    return f"the condition {name} was ({before}) and is ({after})"
