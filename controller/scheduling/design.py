"""What a study compares, as the scheduler needs it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from ...stimuli.reading.pairs import folded
from ..storage.recorded import RecordedSettings
from ..storage.records import CataloguedPair, SessionRecord
from .policy import Entry

INSTRUCTIONS = "instructions"  # the one key of a condition that is no trial setting


@dataclass(frozen=True, kw_only=True)
class Design:
    """One participant's part in it. A study without conditions has one, whose name is empty."""

    conditions: tuple[str, ...] = ("",)  # in this participant's order
    group: str = ""
    blocked: bool = False
    catch_share: float = 0
    valid_cue_shares: Mapping[str, float] = field(default_factory=dict)  # of the conditions that have a cue
    practice_pairs: tuple[str, ...] = ()
    untimed: frozenset[str] = frozenset()  # the conditions whose trials are no searches, such as one-shot ones

    @classmethod
    def of(cls, settings: RecordedSettings, order: Sequence[str] = (), group: str = "") -> Self:
        trials = {name: settings.trial_in(name) for name in order or settings.conditions or [""]}
        return cls(
            conditions=tuple(trials),
            group=group,
            blocked=settings.design.blocked,
            catch_share=settings.design.catch_share,
            valid_cue_shares={name: trial.cue_valid_share for name, trial in trials.items() if trial.cue_ms},
            practice_pairs=settings.design.practice_pairs,
            untimed=frozenset(name for name, trial in trials.items() if not trial.searches),
        )


def fixed_parts(settings: RecordedSettings) -> dict[str, Any]:
    """By setting, what must stay the same for trials to be dealt into the same cells."""
    return {
        "conditions": {
            name: (settings.trial_in(name).procedure, {key: changes[key] for key in changes.keys() - {INSTRUCTIONS}})
            for name, changes in settings.written.get("conditions", {}).items()
        },
        "design.blocked": settings.design.blocked,
        "design.catch_share": settings.design.catch_share,
        "design.version": settings.written.get("design", {}).get("version", 1),
    }


def sessions_alike(session: SessionRecord, theirs: Sequence[SessionRecord]) -> set[str]:
    """The ids of a participant's sessions whose trials fill the same cells as this one's, which is among them."""
    kind = session.mode, fixed_parts(session.settings)
    return {session.id} | {each.id for each in theirs if (each.mode, fixed_parts(each.settings)) == kind}


def as_entries(pairs: Sequence[CataloguedPair], factors: Sequence[str] = ()) -> list[Entry]:
    return [
        Entry(pair.name, pair.scene, pair.info, dict(zip(factors, levels, strict=True)), pair.identical)
        for pair, levels in zip(pairs, levels_of(pairs, factors), strict=True)
    ]


def levels_of(pairs: Sequence[CataloguedPair], factors: Sequence[str]) -> list[tuple[str, ...]]:
    """Each pair's level of each factor. Letter case is ignored, and a level is spelt as where it first occurs."""
    spellings: dict[tuple[str, str], str] = {}

    def level(pair: CataloguedPair, factor: str) -> str:
        cell = next((text.strip() for column, text in pair.extra.items() if folded(column) == factor), "")
        return spellings.setdefault((factor, folded(cell)), cell)

    return [tuple(level(pair, folded(factor)) for factor in factors) for pair in pairs]
