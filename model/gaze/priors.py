"""Which viewing biases an age gets: a lab's own where it has them, or else the shipped ones."""

import zlib
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import msgspec

from ...errors import UserError
from .ages import ADULTS, OLDER_CHILDREN, OLDEST, AgeGroup, age_group, completed_years
from .biases import Learned, ViewingBiases
from .children import approximate_biases
from .weights import ADULTS_FILE, CHILDREN_FILE, learned_saccades

FORMAT_VERSION = 1
MAX_FILE_BYTES = 20_000_000


class _Versioned(msgspec.Struct, frozen=True):
    gaze_priors_version: int


class Priors(_Versioned, frozen=True):
    groups: list[Learned]

    @classmethod
    def of(cls, groups: list[Learned]) -> "Priors":
        return cls(FORMAT_VERSION, groups)

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"

    @classmethod
    def read(cls, path: Path) -> "Priors":
        try:
            with path.open("rb") as file:
                stored = file.read(MAX_FILE_BYTES + 1)
            if len(stored) > MAX_FILE_BYTES:
                raise ValueError(f"it is over {MAX_FILE_BYTES // 10**6} MB")
            if msgspec.json.decode(stored, type=_Versioned).gaze_priors_version > FORMAT_VERSION:
                raise UserError(f"{path} was written by a newer flickerlab. Upgrade, or learn the priors again.")
            priors = msgspec.json.decode(stored, type=cls)
            for learned in priors.groups:
                if not 0 <= learned.group.youngest <= learned.group.oldest <= OLDEST:
                    raise ValueError(f"a group's ages do not run upwards within 0 to {OLDEST}")
                used = [bandwidths is not None for bandwidths in learned.cell_bandwidths]
                totals = learned.counts().sum(axis=(1, 2))
                if not totals.any() or not totals[used].all():
                    raise ValueError("a cell has no saccades")
        except (OSError, msgspec.DecodeError, ValueError, RecursionError, zlib.error) as error:
            raise UserError(f"{path} holds no gaze priors ({error}). Make it with `flickerlab gaze learn`.") from None
        return priors

    def covering(self, age: float | None) -> Learned | None:
        return next((learned for learned in self.groups if learned.group.holds(completed_years(age))), None)


def viewing_biases(
    age: float | None = None, priors: Priors | None = None, *, from_adults: bool = False
) -> ViewingBiases:
    """No age means an adult. Show the result's `label` wherever it is used: those under 7 are approximate.

    With `from_adults`, the shipped biases of older children are approximated from the adults' too.
    """
    shipped = _shipped(age_group(age), from_adults)
    learned = priors.covering(age) if priors else None
    if learned is None:
        return shipped
    biases = learned.biases()
    return biases if learned.durations_ms else replace(biases, durations_ms=shipped.durations_ms)


def biases_by_age(priors: Priors | None = None) -> list[tuple[int, int, ViewingBiases]]:
    """The youngest and oldest age of each span that gets the same biases."""
    spans = groupby(range(OLDEST + 1), lambda age: (priors and priors.covering(age)) or age_group(age))
    return [(ages[0], ages[-1], viewing_biases(ages[0], priors)) for ages in (list(span) for _, span in spans)]


@cache
def _shipped(group: AgeGroup, from_adults: bool) -> ViewingBiases:
    if group == ADULTS:
        return Priors.read(ADULTS_FILE).groups[0].biases()
    if group == OLDER_CHILDREN and not from_adults:
        return replace(Priors.read(CHILDREN_FILE).groups[0].biases(), saccades=learned_saccades().children)
    return approximate_biases(_shipped(ADULTS, False), group)
