"""Readings that no monitor could have given, and sets too thin to fit."""

import numpy as np
from scipy.spatial import ConvexHull

from ..errors import UserError
from .colorimetry import chromaticity, difference, spectral_locus
from .patches import BLACK, WHITE, Rgb
from .profile import Floats, Triple
from .readings import Readings

WHITE_CD_M2 = (5, 10_000)
NOISE_OF_WHITE = 0.002  # by how much a dark reading may be off, and so below zero
LOCUS_MARGIN_XY = 0.02
DARKER_BY = 0.15
MIN_LEVELS = 3
MIN_CONTRAST = 5
WHITE_MAY_VARY_BY = 2
MID_GREEN_SHARE = 0.01  # of white, at least; it is about 0.15
# A misreading is far off in each of these senses, and far worse than the other readings.
MISREAD_SHARE = 0.15
MISREAD_DIFFERENCE = 3.0
MISREAD_TIMES_USUAL = 6


def screen(readings: Readings) -> None:
    """Raise UserError, naming the rows where there are any to name."""
    rgb, xyz = readings.rgb, readings.xyz
    readings.refuse(
        {
            at: f"{readings.patch(at)} has a level outside 0 to 255."
            for at in np.flatnonzero(((rgb < 0) | (rgb > 255.01)).any(axis=1)).tolist()
        }
    )
    bright = float(np.percentile(xyz[:, 1], 90, method="lower"))  # which one wild reading does not move
    noise = NOISE_OF_WHITE * max(bright, 0)
    readings.refuse(
        {
            at: f"{readings.patch(at)} reads {np.nanmin(xyz[at]):g}, and light cannot be negative."
            for at in np.flatnonzero((xyz < -noise / 10).any(axis=1)).tolist()
        }
    )
    readings.refuse(_unreal_colours(readings, 10 * noise))
    readings.refuse(_out_of_order(readings, noise))
    _require_coverage(readings)


def refuse_at_once(rgb: Rgb, xyz: Triple, white_cd_m2: float | None) -> None:
    """What needs no more than the first white to be ruled out. The rest waits for the whole set."""
    luminance, white = xyz[1], xyz[1] if rgb == WHITE and white_cd_m2 is None else white_cd_m2
    if white is None:
        return
    if not WHITE_CD_M2[0] <= white <= WHITE_CD_M2[1]:
        fault = "which no monitor's white gives"
    elif np.nanmin(xyz) < -NOISE_OF_WHITE * white:
        fault = "and light cannot be negative"
    elif luminance > WHITE_MAY_VARY_BY * white or (rgb == BLACK and MIN_CONTRAST * luminance >= white):
        fault = f"far too much beside the {white:.4g} of white"
    elif luminance < white * (1 / WHITE_MAY_VARY_BY if rgb == WHITE else MID_GREEN_SHARE if rgb[1] >= 128 else -1):
        fault = f"far too little beside the {white:.4g} of white"
    else:
        return
    raise UserError(
        f"The patch {', '.join(map(str, rgb))} reads {luminance:.4g} cd/m², {fault}. Take the meter's cap off, put it "
        "on the square in the middle of the station's screen, and have it give cd/m²."
    )


def refuse_misreadings(readings: Readings, expected: Floats, white: Floats, *, coloured: bool) -> None:
    """`expected` comes from a fit that gives little weight to what disagrees with it."""
    xyz = readings.completed(expected, trust_colour=coloured)
    differences = difference(xyz, expected, white)
    shares = np.abs(xyz - expected).max(axis=1) / (expected.max(axis=1) + 5 * NOISE_OF_WHITE * white[1])
    far = (shares > MISREAD_SHARE) & (differences > MISREAD_DIFFERENCE)
    far &= shares > MISREAD_TIMES_USUAL * np.percentile(shares, 75)

    def written(values: Floats, at: int) -> str:
        return ", ".join(f"{each:.3g}" for each in (values[at] if coloured else values[at, 1:2]))

    readings.refuse(
        {
            at: f"{readings.patch(at)} reads {written(xyz, at)}, where the others imply {written(expected, at)}."
            for at in np.flatnonzero(far).tolist()
        }
    )


def _unreal_colours(readings: Readings, above_cd_m2: float) -> dict[int, str]:
    judged = np.flatnonzero(readings.coloured & (np.nansum(readings.xyz, axis=1) > above_cd_m2))
    xy, sides = chromaticity(readings.xyz[judged]), ConvexHull(spectral_locus()).equations
    outside = (xy @ sides[:, :2].T + sides[:, 2]).max(axis=1) > LOCUS_MARGIN_XY
    return {
        int(at): f"{readings.patch(at)} has the chromaticity x = {x:.3f}, y = {y:.3f}, which no light has."
        for at, (x, y) in zip(judged[outside], xy[outside], strict=True)
    }


def _out_of_order(readings: Readings, noise: float) -> dict[int, str]:
    """More of every channel cannot give less light. The reading in most such conflicts is the one blamed."""
    luminance = readings.xyz[:, 1]
    darker = luminance[:, None] + noise < (1 - DARKER_BY) * luminance
    for levels in readings.rgb.T:
        darker &= levels[:, None] >= levels
    conflicts = darker | darker.T
    counts, faults = conflicts.sum(axis=1), {}
    while counts.max() > 0:
        at = int(counts.argmax())
        other = int(np.flatnonzero(conflicts[at])[0])
        relation = "less than {}, which is no brighter" if darker[at, other] else "more than {}, which is no darker"
        rival = f"the {luminance[other]:.4g} of {readings.patch(other)} in row {readings.rows[other]}"
        faults[at] = f"{readings.patch(at)} reads {luminance[at]:.4g} cd/m², {relation.format(rival)}."
        counts -= conflicts[at]
        counts[at], conflicts[:, at] = 0, False
    return faults


def _require_coverage(readings: Readings) -> None:
    black, white = readings.luminance_of(BLACK), readings.white_cd_m2
    levels = readings.rgb.round()
    between = min(len(set(channel.tolist()) - {0, 255}) for channel in levels.T)
    if black is None or white is None or between < MIN_LEVELS:
        lack = "black" if black is None else "white" if white is None else "enough levels"
        raise UserError(
            f"{readings.source} lacks {lack}. A fit needs black (0, 0, 0), white (255, 255, 255) and at least "
            f"{MIN_LEVELS} levels of each channel between them."
        )
    if white <= MIN_CONTRAST * black:
        raise UserError(
            f"{readings.source} has white at {white:.4g} and black at {black:.4g}, so the meter hardly saw the "
            "patches. Put it on the square in the middle of the station's screen, shade it, and measure again."
        )
    if not WHITE_CD_M2[0] <= white <= WHITE_CD_M2[1]:
        raise UserError(f"{readings.source} has white at {white:.4g}, which no monitor gives. Give readings in cd/m².")
