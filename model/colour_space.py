"""LAB2000HL (Lissner and Urban 2012): CIELAB bent so that plain distance follows CIEDE2000 and hue lines are straight.

A colour goes from RGB to CIELAB by `Primaries`, then through two tables: one for lightness and one for (a*, b*).
"""

import hashlib
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import UserError

Floats = NDArray[np.float64]
Pixels = NDArray[np.uint8]

BUILT_IN_TABLE = Path(__file__).with_name("colour_table.npz")
CHROMA_LIMIT = 128  # The chroma table spans ± this in a* and b*.
CHROMA_WEIGHT = 0.045  # CIEDE2000's S_C is 1 + 0.045 C.

_KNEE = 6 / 29  # CIELAB's cube root turns into a straight line below this.
_CHUNK = 8192  # Colours converted at a time, so that the intermediate arrays stay in the processor's cache.
_MAX_TABLE_BYTES = 50_000_000


@dataclass(frozen=True, eq=False)
class Primaries:
    """The step from 8-bit RGB to CIELAB: sRGB's, or that of a measured monitor. Full RGB is the reference white."""

    curves: Floats  # 3 × 256, rising: the light of each channel at each level, 1 at the top
    matrix: Floats  # 3 × 3: XYZ from those three lights
    black: tuple[float, float, float] = (0.0, 0.0, 0.0)  # XYZ that is there at every level

    @cached_property
    def _relative(self) -> tuple[Floats, Floats]:
        white = self.matrix.sum(axis=1) + self.black
        return self.matrix / white[:, None], (self.black / white)[:, None]

    def to_lab(self, rgb: Pixels) -> Floats:
        """3 × N levels to 3 × N CIELAB."""
        matrix, black = self._relative
        xyz = matrix @ np.stack([curve.take(levels) for curve, levels in zip(self.curves, rgb, strict=True)]) + black
        x, y, z = np.where(xyz > _KNEE**3, np.cbrt(xyz), xyz / (3 * _KNEE**2) + 4 / 29)
        return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])

    def from_lab(self, lab: Floats) -> Floats:
        """3 × N CIELAB to 3 × N levels, which pass 0 or 255 for a colour that cannot be shown."""
        matrix, black = self._relative
        y = (lab[0] + 16) / 116
        roots = np.stack([y + lab[1] / 500, y, y - lab[2] / 200])
        xyz = np.where(roots > _KNEE, roots * roots * roots, 3 * _KNEE**2 * (roots - 4 / 29))
        lights = np.linalg.inv(matrix) @ (xyz - black)
        return np.stack([_position(curve, light) for curve, light in zip(self.curves, lights, strict=True)])


def _srgb() -> Primaries:
    """IEC 61966-2-1."""
    signal = np.arange(256) / 255
    curve = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    matrix = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    return Primaries(np.tile(curve, (3, 1)), matrix)


SRGB = _srgb()


@dataclass(frozen=True, eq=False)
class ColourSpace:
    """Conversions of arrays whose last axis holds the three channels. Distance in this space is colour difference."""

    label: str
    lightness: Floats  # at even steps of L* from 0 to 100
    chroma: NDArray[np.complex128]  # a + ib on a square grid; rows are b*, columns a*
    primaries: Primaries = SRGB

    @cached_property
    def key(self) -> str:
        """A hash of everything that decides the values, for caches."""
        parts = self.lightness, self.chroma, self.primaries.curves, self.primaries.matrix, self.primaries.black
        return hashlib.sha256(b"".join(np.round(part, 9).tobytes() for part in parts)).hexdigest()[:16]

    def with_primaries(self, primaries: Primaries) -> Self:
        """The same space, with RGB meaning what a measured monitor shows."""
        return replace(self, primaries=primaries)

    def from_srgb(self, pixels: ArrayLike) -> Floats:
        pixels = np.asarray(pixels)
        if pixels.dtype.kind not in "ui" or (pixels.dtype != np.uint8 and ((pixels < 0) | (pixels > 255)).any()):
            raise ValueError("RGB levels must be whole numbers from 0 to 255.")
        return self.planes(_channels_first(pixels)).T.reshape(pixels.shape)

    def planes(self, rgb: Pixels) -> Floats:
        """`from_srgb` for 3 × N levels, giving 3 × N."""
        planes = np.empty(rgb.shape)
        for start in range(0, rgb.shape[1], _CHUNK):
            part = np.s_[:, start : start + _CHUNK]
            planes[part] = self._bend(self.primaries.to_lab(rgb[part]))
        return planes

    def from_lab(self, lab: ArrayLike) -> Floats:
        lab = np.asarray(lab, float)
        return self._bend(_channels_first(lab)).T.reshape(lab.shape)

    def to_lab(self, hl: ArrayLike) -> Floats:
        hl = np.asarray(hl, float)
        return self._unbend(_channels_first(hl)).T.reshape(hl.shape)

    def to_srgb(self, hl: ArrayLike) -> Floats:
        """Levels from 0 to 255, neither rounded nor clipped: one outside that range is outside the gamut."""
        hl = np.asarray(hl, float)
        return self.primaries.from_lab(self._unbend(_channels_first(hl))).T.reshape(hl.shape)

    def _bend(self, lab: Floats) -> Floats:
        index, part = _cell(lab[0] * ((len(self.lightness) - 1) / 100), len(self.lightness))
        below = self.lightness.take(index)
        chroma, _, _ = self._chroma_at(lab[1], lab[2])
        return np.stack([below + part * (self.lightness.take(index + 1) - below), chroma.real, chroma.imag])

    def _chroma_at(self, a: Floats, b: Floats) -> tuple[NDArray[np.complex128], ...]:
        """The bilinear value, its change across the cell along a*, and that along b*."""
        size = len(self.chroma)
        per_unit = (size - 1) / (2 * CHROMA_LIMIT)
        column, right = _cell((a + CHROMA_LIMIT) * per_unit, size)
        row, down = _cell((b + CHROMA_LIMIT) * per_unit, size)
        index = row * size + column
        corner, beside, below, opposite = (self.chroma.take(index + offset) for offset in (0, 1, size, size + 1))
        across = beside - corner
        twist = opposite - below - across
        along_b = below - corner + right * twist
        return corner + right * across + down * along_b, across + down * twist, along_b

    def _unbend(self, hl: Floats) -> Floats:
        """Newton's method on the chroma table. A colour beyond the table ends on its rim, far outside any gamut."""
        goal = hl[1] + 1j * hl[2]
        cell_size = 2 * CHROMA_LIMIT / (len(self.chroma) - 1)
        found = goal.copy()
        active = np.flatnonzero(np.isfinite(goal))
        for _ in range(40):
            here = _inside_table(found[active])
            value, along_a, along_b = self._chroma_at(here.real, here.imag)
            miss = (goal[active] - value).conj()
            step = cell_size * ((miss * along_b).imag - 1j * (miss * along_a).imag) / (along_a.conj() * along_b).imag
            # The table bends too much for its slope to hold over a long step.
            found[active] = _inside_table(here + step * (20 / np.maximum(np.abs(step), 20)))
            active = active[np.abs(found[active] - here) > 1e-7]
            if not active.size:
                break
        return np.stack([_position(self.lightness, hl[0]) * (100 / (len(self.lightness) - 1)), found.real, found.imag])


def load_colour_space(table: Path | None = None) -> ColourSpace:
    """The built-in derived space, or the authors' own from their `LAB2000HL.mat`."""
    return _built_in() if table is None else _authors(Path(table))


@cache
def _built_in() -> ColourSpace:
    with np.load(BUILT_IN_TABLE) as stored:
        return ColourSpace("LAB2000HL-like (derived table)", stored["lightness"], stored["chroma"].astype(complex))


def _authors(table: Path) -> ColourSpace:
    from scipy.io import loadmat

    remedy = "give the authors' LAB2000HL.mat, or no colour table to use the built-in one"
    if not table.is_file():
        raise UserError(f"The colour table {table} is not a file; {remedy}.")
    wrong = f"{table} is not the LAB2000HL colour table"
    if table.stat().st_size > _MAX_TABLE_BYTES:
        raise UserError(f"{wrong} (it is far too large); {remedy}.")
    try:
        stored = loadmat(table, appendmat=False, variable_names=["L", "RegularGrid"])
    except Exception as error:  # loadmat has no error type of its own for a damaged file.
        raise UserError(f"{wrong} (it cannot be read as a MATLAB file); {remedy}.") from error
    try:
        lightness, grid = np.asarray(stored["L"], float).ravel(), np.asarray(stored["RegularGrid"], float)
    except (KeyError, TypeError, ValueError):
        raise UserError(f"{wrong} (it lacks the arrays L and RegularGrid); {remedy}.") from None
    if grid.shape != (257, 257, 2) or not np.isfinite(grid).all():
        raise UserError(f"{wrong} (RegularGrid is not 257 × 257 × 2 numbers); {remedy}.")
    chroma = np.ascontiguousarray(grid[..., 0] + 1j * grid[..., 1])
    if lightness.size < 2 or not (np.diff(lightness) > 0).all() or np.median(cell_areas(chroma)) <= 0:
        raise UserError(f"{wrong} (its values do not rise with L*, a* and b*); {remedy}.")
    return ColourSpace(f"LAB2000HL (authors' table, {table.name})", lightness, chroma)


def cell_areas(chroma: NDArray[np.complex128]) -> Floats:
    """The signed area at one corner of each cell of a chroma table: a table folds where it is not positive."""
    areas: Floats = (np.diff(chroma, axis=1)[:-1].conj() * np.diff(chroma, axis=0)[:, :-1]).imag
    return areas


def _channels_first(colours: NDArray[Any]) -> NDArray[Any]:
    if colours.shape[-1:] != (3,):
        raise ValueError(f"Colours need three channels on their last axis, not the shape {colours.shape}.")
    return colours.reshape(-1, 3).T


def _cell(position: Floats, size: int) -> tuple[NDArray[np.intp], Floats]:
    """The interval of a table that holds each position, and how far into it; the end intervals go on for ever."""
    index = np.fmin(np.fmax(position, 0), size - 2).astype(np.intp)
    return index, position - index


def _position(rising: Floats, values: Floats) -> Floats:
    """Where each value falls in a rising table, whose end intervals go on for ever."""
    index = np.clip(np.searchsorted(rising, values) - 1, 0, len(rising) - 2)
    position: Floats = index + (values - rising[index]) / np.maximum(rising[index + 1] - rising[index], 1e-12)
    return position


def _inside_table(ab: NDArray[np.complex128]) -> NDArray[np.complex128]:
    parts: Floats = ab.view(np.float64).clip(-CHROMA_LIMIT, CHROMA_LIMIT)
    return parts.view(np.complex128)
