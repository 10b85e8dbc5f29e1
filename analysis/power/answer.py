"""What `power` finds."""

from dataclasses import dataclass
from pathlib import Path

from ..statistics.effects import BY
from .spreads import Spreads

MAX_PARTICIPANTS = 2000


@dataclass(frozen=True)
class EffectPower:
    factor: str
    level: str
    reference: str
    ratio: float
    participants: int | None  # needed for this effect alone
    power: float  # with the answer's number of people
    ceiling: float  # however many take part

    @property
    def compared(self) -> list[str]:
        """For each factor, as in "long over short"."""
        both = zip(self.level.split(BY), self.reference.split(BY), strict=False)
        return [f"{level} over {reference}" for level, reference in both]


@dataclass(frozen=True)
class PowerCurve:
    """With so many pairs. `power` has a list for each effect, along `participants`."""

    pairs: int
    trials_each: float  # timed searches
    participants_needed: int | None
    participants: list[int]
    power: list[list[float]]


@dataclass(frozen=True)
class Power:
    participants: int | None  # as given, or else the fewest that reach the target; None if no number does
    power: float  # of the weakest effect with so many, or else its ceiling
    pairs: int
    pairs_too_few: bool
    target: float
    alpha: float
    groups: int
    effects: list[EffectPower]
    curves: list[PowerCurve]  # the first is for `pairs`
    spreads: Spreads
    start: str  # where the spreads come from
    notes: list[str]
    figure: Path | None
    simulated: bool = True
