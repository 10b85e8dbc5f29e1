"""Viewing biases: the joint distribution of saccade amplitude and direction, in each cell of a 3 × 3 grid."""

import zlib
from dataclasses import dataclass, replace
from typing import Annotated, Self

import msgspec
import numpy as np

from ...errors import UserError
from .ages import AgeGroup
from .fixations import GRID, Fixations, direction_bin
from .resampling import Floats, Integers
from .weights import SaccadeWeights

# Files of priors hold counts in these bins: other bins need a new format, and a conversion of the old.
AMPLITUDE_STEP_DEG = 0.25
AMPLITUDE_BINS = 256
DIRECTION_BINS = 120
DIRECTION_STEP_DEG = 360 / DIRECTION_BINS
LONGEST_DEG = AMPLITUDE_BINS * AMPLITUDE_STEP_DEG
AMPLITUDES_DEG = (np.arange(AMPLITUDE_BINS) + 0.5) * AMPLITUDE_STEP_DEG
DIRECTIONS_DEG = np.arange(DIRECTION_BINS) * DIRECTION_STEP_DEG
CELLS = GRID * GRID
MIN_SACCADES = 200
MIN_IN_CELL = 50
DURATION_QUANTILES = 50
LONGEST_FIXATION_MS = 60_000

_TABLES = (CELLS, AMPLITUDE_BINS, DIRECTION_BINS)
Bandwidth = Annotated[float, msgspec.Meta(gt=0, le=360)]
DurationMs = Annotated[float, msgspec.Meta(gt=0, le=LONGEST_FIXATION_MS)]


@dataclass(frozen=True, eq=False)
class ViewingBiases:
    """Each table holds the chance of every amplitude and direction bin, and sums to 1."""

    group: AgeGroup
    source: str
    approximate: bool
    cells: Floats  # one table for each cell that a saccade may start in
    pooled: Floats
    durations_ms: Floats  # equally likely fixation durations
    saccades: SaccadeWeights | None = None  # fitted with these biases, on `learned` maps; otherwise adults' serve

    @property
    def label(self) -> str:
        return f"{self.group.name}: {self.source}"

    def spatially_invariant(self) -> Self:
        return replace(
            self, source=f"{self.source}; the same in every cell", cells=np.broadcast_to(self.pooled, _TABLES)
        )

    def uniform(self) -> Self:
        flat = np.full(self.pooled.shape, 1 / self.pooled.size)
        return replace(
            self,
            source="none, so every saccade is as likely",
            approximate=False,
            cells=np.broadcast_to(flat, _TABLES),
            pooled=flat,
            saccades=None,
        )

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Rows of amplitude and direction from the pooled table, both in degrees."""
        bins = np.divmod(rng.choice(self.pooled.size, count, p=self.pooled.ravel()), DIRECTION_BINS)
        within = rng.random((count, 2)) - (0, 0.5)
        return np.asarray((np.transpose(bins) + within) * (AMPLITUDE_STEP_DEG, DIRECTION_STEP_DEG) % 360)


class Learned(msgspec.Struct, frozen=True, kw_only=True):
    """What is kept of one age group's fixations. Bandwidths are of amplitude and direction, in degrees."""

    group: AgeGroup
    source: str
    saccades: int
    median_amplitude_deg: float
    horizontal_share: float  # within 22.5° of level
    crowns: list[float]
    durations_ms: list[DurationMs]  # empty if the table had none
    bandwidths: tuple[Bandwidth, Bandwidth]
    # None for a cell with too few saccades, which uses the whole picture's.
    cell_bandwidths: Annotated[
        list[tuple[Bandwidth, Bandwidth] | None], msgspec.Meta(min_length=CELLS, max_length=CELLS)
    ]
    packed_counts: bytes

    def counts(self) -> Integers:
        """Saccades by cell, amplitude bin and direction bin."""
        unpacked = zlib.decompressobj().decompress(self.packed_counts, 4 * CELLS * AMPLITUDE_BINS * DIRECTION_BINS)
        return np.frombuffer(unpacked, "<u4").reshape(_TABLES)

    def biases(self) -> ViewingBiases:
        counts = self.counts()
        pooled = _smoothed(counts.sum(axis=0), self.bandwidths)
        cells = [
            _smoothed(table, bandwidths) if bandwidths else pooled
            for table, bandwidths in zip(counts, self.cell_bandwidths, strict=True)
        ]
        return ViewingBiases(self.group, self.source, False, np.array(cells), pooled, np.array(self.durations_ms))


def learn_biases(fixations: Fixations, *, px_per_deg: float, group: AgeGroup, source: str) -> Learned:
    """Estimate from every saccade given; the paper leaves out first fixations beforehand."""
    amplitude, direction, cell = fixations.saccades(px_per_deg)
    usable = amplitude < LONGEST_DEG
    if np.count_nonzero(~usable) > len(usable) / 20:
        raise UserError(f"Many saccades of {group.name} are over {LONGEST_DEG:g}° long. Check the pixels a degree.")
    amplitude, direction, cell = amplitude[usable], direction[usable], cell[usable]
    if len(cell) < MIN_SACCADES:
        raise UserError(
            f"The group {group.name} has {len(cell)} saccades, and needs {MIN_SACCADES}. "
            "Add data, or join it to another group."
        )
    counts = np.zeros(_TABLES, "<u4")
    np.add.at(counts, (cell, (amplitude / AMPLITUDE_STEP_DEG).astype(int), direction_bin(direction, DIRECTION_BINS)), 1)
    durations = fixations.duration_ms[(fixations.duration_ms > 0) & (fixations.duration_ms <= LONGEST_FIXATION_MS)]
    levels = (np.arange(DURATION_QUANTILES) + 0.5) / DURATION_QUANTILES
    return Learned(
        group=group,
        source=source,
        saccades=len(cell),
        median_amplitude_deg=float(np.median(amplitude)),
        horizontal_share=float(np.mean(direction_bin(direction, 8) % 4 == 0)),
        crowns=fixations.crowns().tolist(),
        durations_ms=np.quantile(durations, levels).tolist() if len(durations) >= DURATION_QUANTILES else [],
        bandwidths=diffusion_bandwidths(amplitude, direction),
        cell_bandwidths=[
            diffusion_bandwidths(amplitude[here], direction[here]) if here.sum() >= MIN_IN_CELL else None
            for here in cell == np.arange(CELLS)[:, None]
        ],
        packed_counts=zlib.compress(counts.tobytes(), 9),
    )


def diffusion_bandwidths(amplitude_deg: Floats, direction_deg: Floats) -> tuple[float, float]:
    """By the method of Botev, Grotowski and Kroese (2010), and no finer than half a bin."""
    from kde_diffusion import kde2d

    # The method mirrors the data at its limits. Cut open at "up", about which gaze is nearly symmetric,
    # the circle loses little by that.
    unrolled = (direction_deg - 90) % 360
    try:
        with np.errstate(divide="raise", invalid="raise"):
            found = kde2d(amplitude_deg, unrolled, n=256, limits=((0, 1.25 * amplitude_deg.max()), (0, 360)))[2]
    except (ValueError, FloatingPointError):  # small or featureless samples have no fixed point: Scott's rule
        found = np.std([amplitude_deg, unrolled], axis=1) * len(unrolled) ** (-1 / 6)
    amplitude, direction = np.clip(found, (AMPLITUDE_STEP_DEG / 2, DIRECTION_STEP_DEG / 2), (LONGEST_DEG, 360))
    return float(amplitude), float(direction)


def _smoothed(counts: Integers, bandwidths: tuple[float, float]) -> Floats:
    """A Gaussian kernel that wraps round in direction, and is mirrored at amplitude 0."""
    from scipy.ndimage import gaussian_filter

    sigmas = np.divide(bandwidths, (AMPLITUDE_STEP_DEG, DIRECTION_STEP_DEG))
    table = gaussian_filter(counts.astype(float), sigmas, mode=("reflect", "wrap"))
    return np.asarray(table / table.sum())
