"""The factors that a study's analysis will have, from its settings and its pairs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...controller.scheduling.design import levels_of
from ...controller.storage.recorded import RecordedSettings
from ...controller.storage.records import CataloguedPair
from ...controller.study.design_checks import changing_pairs
from ...controller.study.settings import Settings
from ...errors import UserError
from ..statistics.design import CONDITION, CUE, GROUP, MAX_FACTORS, ordered_levels
from .effects import spelt

_HOW_TO_ADD = {
    GROUP: 'name two or more in design.groups, as in --set \'design.groups=["control", "patient"]\'',
    CONDITION: "give it two or more, as in --set conditions.short.blank_ms=80 --set conditions.long.blank_ms=320",
    CUE: "set trial.cue_ms, and a trial.cue_valid_share between 0 and 1",
}
_ONLY_TIMES = "--effect is a ratio of times; for accuracy, use --d-prime-difference FACTOR=0.5."


class Factors(NamedTuple):
    levels: dict[str, tuple[str, ...]]  # the reference first
    of_pairs: dict[str, dict[str, str]]  # for the columns of pairs.csv, each pair's level by its name


def factors_of(planned: Settings, pairs: Sequence[CataloguedPair], asked: Iterable[str], *, d_prime: bool) -> Factors:
    """Those of the design that vary, and any other column of pairs.csv that is `asked` about."""
    settings = RecordedSettings.of(planned)
    if d_prime and not settings.design.catch_share:
        raise UserError("There is no d′ without catch trials; add some, as in --set design.catch_share=0.5.")
    every = settings.conditions or {"": settings.trial}
    fitted = {name: trial for name, trial in every.items() if d_prime or trial.searches}
    if not fitted:
        raise UserError(f"This study's trials are answered from one look, not timed. {_ONLY_TIMES}")
    shares = [trial.cue_valid_share if trial.cue_ms else None for trial in fitted.values()]
    cues = {
        "none": None in shares,
        "invalid": any(each is not None and each < 1 for each in shares),
        "valid": any(shares),
    }
    listed = {GROUP: settings.design.groups, CONDITION: tuple(fitted), CUE: tuple(name for name in cues if cues[name])}
    listed = {name: own for name, own in listed.items() if len(own) > 1}
    columns = list(dict.fromkeys(name for pair in pairs for name in pair.extra))
    wanted = list(settings.design.factors)
    for typed in asked:
        if name := spelt(typed, (*listed, *columns)):
            wanted.append(name)
        elif (name := spelt(typed, _HOW_TO_ADD)) == CONDITION and len(settings.conditions) > len(fitted):
            raise UserError(f"Fewer than two of the conditions are timed searches. {_ONLY_TIMES}")
        elif name:
            raise UserError(f"The study has no {name}s to compare; {_HOW_TO_ADD[name]}.")
        else:
            choices = ", ".join((*listed, *columns)) or "none so far: add groups, conditions or a column of pairs.csv"
            raise UserError(f"There is no factor {typed!r}. The study has: {choices}.")
    factors = Factors({}, {})
    tested = [pair.name for pair in changing_pairs(planned, pairs)]
    for name in dict.fromkeys(spelt(each, columns) or each for each in wanted if each not in listed):
        own = factors.of_pairs[name] = {
            pair.name: level for pair, (level,) in zip(pairs, levels_of(pairs, [name]), strict=True)
        }
        factors.levels[name] = ordered_levels(name, sorted({own[each] for each in tested} - {""}), (), "")
    factors.levels.update({name: ordered_levels(name, list(own), own, "") for name, own in listed.items()})
    if len(factors.levels) > MAX_FACTORS:
        raise UserError(
            f"At most {MAX_FACTORS} factors can be compared at once; there are {', '.join(factors.levels)}."
        )
    return factors
