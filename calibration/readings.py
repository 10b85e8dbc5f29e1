"""Patches and what a meter made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..errors import UserError
from .patches import BLACK, PRIMARIES, WHITE
from .profile import Floats, Origin, Triple

MAX_READINGS = 5000
_NAMED_ROWS = 10


@dataclass(frozen=True, eq=False)
class Readings:
    rgb: Floats  # N × 3, from 0 to 255
    xyz: Floats  # N × 3, in cd/m²; X and Z are NaN where only luminance was read
    rows: Sequence[int]  # where each stands in `source`
    source: str
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def of(cls, rgb: object, xyz: object, *, source: str = "The readings", origin: Origin | None = None) -> Self:
        levels, values = (np.array(each, float).reshape(-1, 3) for each in (rgb, xyz))
        return cls(levels, values, range(1, len(levels) + 1), source, origin or Origin())

    def __len__(self) -> int:
        return len(self.rgb)

    @property
    def coloured(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.xyz).all(axis=1))

    def luminance_of(self, rgb: Sequence[int]) -> float | None:
        """The mean of this patch's readings, if it has any."""
        here = (np.abs(self.rgb - rgb) < 0.5).all(axis=1)
        return float(self.xyz[here, 1].mean()) if here.any() else None

    @property
    def summed_white_cd_m2(self) -> float | None:
        """What white would be if red, green and blue added up."""
        read = [each for patch in (BLACK, *PRIMARIES) if (each := self.luminance_of(patch)) is not None]
        return sum(read[1:]) - 2 * read[0] if len(read) == 4 else None

    @property
    def white_cd_m2(self) -> float | None:
        return self.summed_white_cd_m2 if (read := self.luminance_of(WHITE)) is None else read

    @property
    def widest_gap(self) -> float:
        """The most levels of any channel over which a fitted curve has no reading to go by."""
        return float(np.diff(np.sort(self.rgb, axis=0), axis=0).max())

    def completed(self, expected: Floats, *, trust_colour: bool) -> Floats:
        """The readings, with the chromaticity of `expected` wherever they have none."""
        scaled = expected * (self.xyz[:, 1] / np.maximum(expected[:, 1], 1e-9))[:, None]
        return np.where(self.coloured[:, None] & trust_colour, self.xyz, scaled)

    def refuse(self, faults: Mapping[int, str]) -> None:
        """Raise for the readings at these indices, if there are any."""
        lines = [f"{self.source}, row {self.rows[at]}: {text}" for at, text in sorted(faults.items())]
        if len(lines) > _NAMED_ROWS:
            lines[_NAMED_ROWS:] = [f"And {len(lines) - _NAMED_ROWS} more rows."]
        if lines:
            raise UserError("\n".join([*lines, "Correct or remove such rows, or measure again."]))

    def patch(self, at: int) -> str:
        return "the patch {:.0f}, {:.0f}, {:.0f}".format(*self.rgb[at])


def from_xyy(x: float, y: float, luminance: float) -> Triple:
    """Raises ValueError, with a phrase, for what is no chromaticity. Meters give black as 0, 0, 0."""
    if not (x or y):
        return np.nan, luminance, np.nan
    if not (x >= 0 and y > 0 and x + y <= 1.001):
        raise ValueError(f"no light has the chromaticity x = {x:g}, y = {y:g}")
    return luminance * x / y, luminance, luminance * (1 - x - y) / y
