"""What a study compares: its factors, their levels in order, and each trial's level."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...controller.scheduling.design import levels_of
from ...controller.storage.results import Results
from ...errors import UserError
from ...stimuli.reading.pairs import folded
from .sample import Sample

MAX_FACTORS, MAX_LEVELS = 5, 24
GROUP, CONDITION, CUE, SITE = "group", "condition", "cue", "site"
_REFERENCES = ("control", "controls", "baseline", "none")
Labels = NDArray[np.str_]


@dataclass(frozen=True)
class Design:
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by factor; the first is the reference
    labels: dict[str, Labels] = field(default_factory=dict)  # by factor and `Sample.records`; "" where there is none
    notes: tuple[str, ...] = ()

    def of(self, sample: Sample, names: Iterable[str] | None = None) -> tuple[Sample, dict[str, Labels]]:
        """The trials that have a level of each factor, with those levels. A factor that none has is passed over."""
        labels = {
            name: self.labels[name][sample.trials["record"]] for name in (self.levels if names is None else names)
        }
        labels = {name: each for name, each in labels.items() if (each != "").any()}
        known = np.all([np.ones(len(sample), bool), *(each != "" for each in labels.values())], axis=0)
        return sample.where(known), {name: each[known] for name, each in labels.items()}


def design_of(
    results: Results, sample: Sample, by: Sequence[str] | None = None, *, factors: Sequence[str] = ()
) -> Design:
    """`by` names the factors, each as NAME or NAME=REFERENCE.

    By default they are the `factors` given and those that the sessions recorded, then whichever of group, condition and
    cue vary. One of those that cannot be compared gets a note, where one in `by` is an error.
    """
    settings = [session.settings for session in reversed(results.sessions.values())]
    listed = {
        GROUP: [name for each in settings for name in each.design.groups],
        CONDITION: [name for each in settings for name in each.conditions],
        CUE: ["invalid"],
    }
    declared = [*factors, *(name for each in settings for name in each.design.factors)]
    columns = _columns(sample)
    levels: dict[str, tuple[str, ...]] = {}
    labels, notes = {}, []
    for asked in dict.fromkeys([*declared, GROUP, CONDITION, CUE] if by is None else by):
        typed, _, reference = (asked, "", "") if folded(asked) in columns else map(str.strip, asked.partition("="))
        try:
            if (name := columns.get(folded(typed))) is None:
                raise UserError(f"There is no factor {typed!r}; choose from {', '.join(columns.values())}.")
            own = _labels(sample, name)
            order = ordered_levels(name, np.unique(own[own != ""]).tolist(), listed.get(name, ()), reference)
            if name not in levels and len(levels) == MAX_FACTORS:
                raise UserError(f"At most {MAX_FACTORS} factors can be compared at once, so {name!r} cannot be.")
            levels[name], labels[name] = order, own
        except UserError as error:
            if by is not None:
                raise
            notes += [str(error)] * (asked in declared)
    return Design(levels, labels, tuple(dict.fromkeys(notes)))


def _columns(sample: Sample) -> dict[str, str]:
    """By folded name: what every trial has, the columns of pairs.csv, and an imported table's own."""
    names = [
        GROUP,
        CONDITION,
        CUE,
        SITE,
        *(name for pair in (*sample.pairs, *sample.catch_pairs) for name in pair.extra),
    ]
    names += dict.fromkeys(name for trial in sample.records for name in trial.extra or ())
    columns: dict[str, str] = {}
    for name in dict.fromkeys(names):
        columns.setdefault(folded(name), name)
    return columns


def _labels(sample: Sample, name: str) -> Labels:
    """By record, from the first source that has any: pairs.csv may well have a column called "condition"."""
    records, pairs = sample.records, [*sample.pairs, *sample.catch_pairs]
    own: dict[str, Callable[[], ArrayLike]] = {
        GROUP: lambda: sample.groups[sample.person],
        CONDITION: lambda: [trial.condition for trial in records],
        CUE: lambda: [trial.cue or "none" for trial in records] if any(trial.cue for trial in records) else [],
        SITE: lambda: np.array(sample.sites, str)[sample.site],
    }
    if name in own and ((labels := np.array(own[name](), np.str_)) != "").any():
        return labels
    if ((labels := np.array([level for (level,) in levels_of(pairs, [name])], np.str_)[sample.pair]) != "").any():
        return labels
    spellings: dict[str, str] = {}
    cells = (next((v.strip() for k, v in (t.extra or {}).items() if folded(k) == folded(name)), "") for t in records)
    return np.array([spellings.setdefault(folded(cell), cell) for cell in cells], str)


def ordered_levels(name: str, found: list[str], listed: Sequence[str], reference: str) -> tuple[str, ...]:
    """The reference asked for; else a control; else as the settings list them; else sorted, 80 before 320."""
    if len(found) < 2:
        has = f"only the level {found[0]!r}" if found else "no level"
        raise UserError(f"The factor {name!r} has {has} in these trials, so there is nothing to compare.")
    if len(found) > MAX_LEVELS:
        raise UserError(
            f"The factor {name!r} has {len(found)} levels, and at most {MAX_LEVELS} can be compared; add a column to "
            "pairs.csv that sorts them into a few."
        )
    if reference and folded(reference) not in map(folded, found):
        raise UserError(f"The factor {name!r} has no level {reference!r}; choose from {', '.join(found)}.")
    first = [folded(each) for each in (reference, *_REFERENCES, *listed)]

    def place(level: str) -> tuple[int, list[str | float]]:
        parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", key := folded(level))
        rank = first.index(key) if key in first else len(first)
        return rank, [float(part) if at % 2 else part for at, part in enumerate(parts)]

    return tuple(sorted(found, key=place))
