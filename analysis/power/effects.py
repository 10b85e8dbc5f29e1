"""The effects that a study is to find, as they are typed and as they are planted."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...errors import UserError
from ...tables.reading import squashed
from ..statistics.effects import BY
from ..statistics.factorial import MAX_ORDER

MAX_RATIO, MAX_DIFFERENCE = 100, 3


@dataclass(frozen=True)
class Planted:
    """One level of each factor against its first. For several, it is a ratio of ratios or a difference of such."""

    cell: dict[str, str]
    ratio: float | None  # of times; none for d′
    size: float  # on the model's scale: the ratio's logarithm, or the difference in d′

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


def planted(name: str, typed: float | str, levels: Mapping[str, Sequence[str]], *, d_prime: bool) -> Planted:
    """Where no level is named, it is the last."""
    cell, option = {}, f"{'--d-prime-difference' if d_prime else '--effect'} {name}"
    for typed_factor, typed_level in parts_of(name):
        factor = spelt(typed_factor, levels) or typed_factor
        reference, *others = levels[factor]
        if (level := spelt(typed_level, others) if typed_level else others[-1]) is None:
            raise UserError(
                f"{option}: {factor} is compared with {reference}, at {' or '.join(others)}; name one of those."
            )
        cell[factor] = level
    if not len(cell) == len(parts_of(name)) <= MAX_ORDER:
        raise UserError(f"{option}: an interaction takes up to {MAX_ORDER} different factors.")
    cell = {factor: cell[factor] for factor in levels if factor in cell}
    if not d_prime:
        return Planted(cell, ratio := _ratio(name, typed), math.log(ratio))
    if not 0 < abs(difference := as_number(typed)) <= MAX_DIFFERENCE or str(typed).strip()[0] in "xX×":
        raise UserError(
            f"{option}={typed}: give a difference in d′ other than 0, within ±{MAX_DIFFERENCE}, such as -0.5."
        )
    return Planted(cell, None, difference)


def as_number(typed: float | str) -> float:
    """NaN for what is none, which then fails any check of its range."""
    try:
        return float(str(typed).strip().lstrip("xX×").replace(",", ".").replace("−", "-"))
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
