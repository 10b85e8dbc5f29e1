"""The effects that a study is to find, as they are typed and as they are planted."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...errors import UserError
from ...tables.reading import squashed
from ..statistics.effects import BY
from ..statistics.factorial import MAX_ORDER

MAX_RATIO = 100


@dataclass(frozen=True)
class Planted:
    """Times at one level of each factor are `ratio` times those at its first. For several, it is a ratio of ratios."""

    cell: dict[str, str]
    ratio: float

    @property
    def factor(self) -> str:
        return BY.join(self.cell)

    @property
    def level(self) -> str:
        return BY.join(self.cell.values())


def parts_of(name: str) -> list[tuple[str, str]]:
    """`group*condition:long` is the factor group, at no stated level, by the factor condition at long."""
    parts = (part.partition(":") for part in re.split("[*×]", name))
    return [(factor.strip(), level.strip()) for factor, _, level in parts]


def spelt(typed: str, known: Iterable[str]) -> str | None:
    names = list(known)
    return typed if typed in names else next((each for each in names if squashed(each) == squashed(typed)), None)


def planted(name: str, typed: float | str, levels: Mapping[str, Sequence[str]]) -> Planted:
    """Where no level is named, it is the last."""
    cell = {}
    for typed_factor, typed_level in parts_of(name):
        factor = spelt(typed_factor, levels) or typed_factor
        reference, *others = levels[factor]
        if (level := spelt(typed_level, others) if typed_level else others[-1]) is None:
            raise UserError(
                f"--effect {name}: {factor} is compared with {reference}, at {' or '.join(others)}; name one of those."
            )
        cell[factor] = level
    if not len(cell) == len(parts_of(name)) <= MAX_ORDER:
        raise UserError(f"--effect {name}: an interaction takes up to {MAX_ORDER} different factors.")
    return Planted({factor: cell[factor] for factor in levels if factor in cell}, _ratio(name, typed))


def as_number(typed: float | str) -> float:
    """NaN for what is none, which then fails any check of its range."""
    try:
        return float(str(typed).strip().lstrip("xX×").replace(",", "."))
    except ValueError:
        return math.nan


def _ratio(name: str, typed: float | str) -> float:
    ratio = as_number(typed)
    if not 1 / MAX_RATIO <= ratio <= MAX_RATIO or ratio == 1:
        raise UserError(
            f"--effect {name}={typed}: give a ratio of times other than 1, from {1 / MAX_RATIO:g} to {MAX_RATIO}, such "
            "as 1.3 for 30% slower or 0.8 for 20% faster."
        )
    return ratio
