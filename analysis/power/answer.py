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
    ratio: float | None  # of times; an effect has either this or the next
    d_prime_difference: float | None
    participants: int | None  # needed for this effect alone
    power: float  # with the answer's number of people
    ceiling: float  # however many take part

    @property
    def compared(self) -> list[str]:
        """For each factor, as in "long over short"."""
        both = zip(self.level.split(BY), self.reference.split(BY), strict=False)
        return [f"{level} {'over' if self.ratio else 'minus'} {reference}" for level, reference in both]

    @property
    def size(self) -> str:
        return f"times ×{self.ratio:g}" if self.ratio else f"d′ difference {self.d_prime_difference:+g}"


@dataclass(frozen=True)
class PowerCurve:
    """With so many pairs. `power` has a list for each effect, along `participants`."""

    pairs: int
    trials_each: float  # that the model takes: timed searches, or for d′ all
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
    start: str  # where the spreads come from: "measured", "assumed" or the study's own trials
    notes: list[str]
    figure: Path | None
    simulated: bool = True

    @property
    def basis(self) -> tuple[str, str]:
        """Where the spreads come from, and their values by the names that --assume takes."""
        spreads = self.spreads
        defaults = {"measured": "Measured in other studies", "assumed": "Assumed, not measured"}
        source = defaults.get(self.start, f"From {self.start}")
        names = (name for name in spreads.limits if name not in ("median_s", "effect_spread"))
        return source, ", ".join(f"{name} {getattr(spreads, name):.2f}" for name in names if getattr(spreads, name))
