"""The little of colour-science that calibration needs. Importing this module takes about a second."""

import warnings

import colour
import numpy as np

from .profile import Floats

SRGB_PRIMARIES_XY: Floats = colour.RGB_COLOURSPACES["sRGB"].primaries
D65_XY: Floats = colour.RGB_COLOURSPACES["sRGB"].whitepoint
CCT_RANGE_K = (2000, 25_000)


def chromaticity(xyz: Floats) -> Floats:
    return np.asarray(colour.XYZ_to_xy(xyz))


def uv_distance(xyz: Floats, other: Floats) -> float:
    """In CIE 1976 u′v′."""
    first, second = (colour.xy_to_Luv_uv(chromaticity(each)) for each in (xyz, other))
    return float(np.linalg.norm(first - second))


def temperature(xyz: Floats) -> tuple[float, float]:
    """The correlated colour temperature and Duv, by Robertson's (1968) method."""
    with warnings.catch_warnings(action="ignore"):
        cct_k, duv = colour.uv_to_CCT(colour.xy_to_UCS_uv(chromaticity(xyz)), method="Robertson 1968")
    return float(np.clip(cct_k, *CCT_RANGE_K)), float(duv)


def daylight(cct_k: float) -> Floats:
    """The XYZ of CIE daylight, with Y = 1."""
    return np.asarray(colour.xy_to_XYZ(colour.temperature.CCT_to_xy_CIE_D(cct_k)))


def srgb_matrix(white: Floats) -> Floats:
    """XYZ from the lights of sRGB's primaries, balanced so that they sum to `white`."""
    return np.asarray(colour.normalised_primary_matrix(SRGB_PRIMARIES_XY, chromaticity(white)) * white[1])


def difference(xyz: Floats, other: Floats, white: Floats) -> Floats:
    """CIEDE2000, for an eye adapted to `white`."""
    first, second = (colour.XYZ_to_Lab(each / white[1], chromaticity(white)) for each in (xyz, other))
    return np.asarray(colour.delta_E(first, second, method="CIE 2000"))


def spectral_locus() -> Floats:
    return chromaticity(colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"].values)
