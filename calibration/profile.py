"""A measured monitor: XYZ = black + matrix × (the light of each channel at its level)."""

import hashlib
from functools import cached_property
from typing import Annotated, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import ArrayLike, NDArray

from ..errors import UserError
from .settings import Target

Floats = NDArray[np.float64]
Triple = tuple[float, float, float]
Curve = Annotated[tuple[float, ...], Meta(min_length=256, max_length=256)]

FORMAT = 1
LEVELS = np.arange(256)

GAMMA_TOLERANCE = 0.1
LUMINANCE_TOLERANCE = 0.05
CCT_TOLERANCE = 0.05  # 325 K at 6500 K
DAYLIGHT_DUV = 0.0032  # daylight lies this far to the green side of a black body, from 4000 to 12,000 K
DUV_TOLERANCE = 0.006


class Versioned(Struct, frozen=True, kw_only=True, dict=True):
    """A stored document. Unknown fields are passed over, and a new one needs a default that means "not measured"."""

    format: int = FORMAT

    @cached_property
    def id(self) -> str:
        """Of the document as it was stored, so that a later field cannot part a profile from its verifications."""
        return _id(msgspec.json.encode(self))


V = TypeVar("V", bound=Versioned)


class Origin(Struct, frozen=True, kw_only=True):
    """Where readings were taken. Other programs' files do not say."""

    meter: str = ""
    monitor: str = ""  # the start of the station's key for it
    lut: str = ""
    simulated: bool = False
    display_type: str = ""  # that the meter was set to, or its correction file


class Errors(Struct, frozen=True, kw_only=True):
    """CIEDE2000 over some patches."""

    patches: int
    mean: float
    p95: float
    max: float

    @classmethod
    def of(cls, differences: Floats) -> "Errors":
        mean, p95, largest = differences.mean(), np.percentile(differences, 95), differences.max()
        return cls(patches=len(differences), mean=float(mean), p95=float(p95), max=float(largest))


class Response(Struct, frozen=True, kw_only=True):
    """XYZ is in cd/m²."""

    curves: tuple[Curve, Curve, Curve]  # each from 0 to 1, and never falling
    matrix: tuple[Triple, Triple, Triple]  # its columns are the primaries
    black: Triple

    @classmethod
    def of(cls, curves: Floats, matrix: Floats, black: Floats) -> "Response":
        parts = {"curves": curves.round(8), "matrix": matrix.round(6), "black": black.round(6)}
        return msgspec.convert({name: part.tolist() for name, part in parts.items()}, cls)

    @property
    def white(self) -> Floats:
        return self.xyz([255, 255, 255])

    def xyz(self, rgb: ArrayLike) -> Floats:
        """The light of levels from 0 to 255, whole or not, with the channels on the last axis."""
        levels = np.asarray(rgb, float)
        lights = np.stack([np.interp(levels[..., at], LEVELS, curve) for at, curve in enumerate(self.curves)], axis=-1)
        xyz: Floats = lights @ np.transpose(self.matrix) + self.black
        return xyz

    def lights(self, xyz: Floats) -> Floats:
        """What each channel must give for these colours: below 0 or above 1 if they cannot be shown."""
        lights: Floats = (xyz - self.black) @ np.linalg.inv(self.matrix).T
        return lights


class Summary(Struct, frozen=True, kw_only=True):
    """What was not measured is None."""

    gamma: float
    channel_gammas: Triple | None
    luminance_cd_m2: float
    black_cd_m2: float
    cct_k: float | None
    duv: float | None
    white_xy: tuple[float, float] | None
    primaries_xy: tuple[tuple[float, float], ...] | None
    additivity_percent: float | None  # by how much white outshines the sum of red, green and blue
    held_out: Errors

    def misses(self, target: Target) -> list[str]:
        """Each way in which the monitor is off this target, with what to do at its menu."""
        found = []
        if abs(self.gamma - target.gamma) > GAMMA_TOLERANCE:
            found.append(
                f"Gamma is {self.gamma:.2f}, not {target.gamma:g}: choose a "
                f"{'lower' if self.gamma > target.gamma else 'higher'} gamma in the monitor's menu."
            )
        if abs(self.luminance_cd_m2 / target.luminance_cd_m2 - 1) > LUMINANCE_TOLERANCE:
            found.append(
                f"White is {self.luminance_cd_m2:.1f} cd/m², not {target.luminance_cd_m2:g}: turn the monitor's "
                f"brightness {'down' if self.luminance_cd_m2 > target.luminance_cd_m2 else 'up'}."
            )
        if self.cct_k is not None and abs(self.cct_k / target.cct_k - 1) > CCT_TOLERANCE:
            found.append(
                f"White is at {self.cct_k:.0f} K, not {target.cct_k:g}: lower the monitor's "
                f"{'blue' if self.cct_k > target.cct_k else 'red'} gain, or choose another colour preset."
            )
        if self.duv is not None and abs(self.duv - DAYLIGHT_DUV) > DUV_TOLERANCE:
            tint, gains = ("greenish", "green gain") if self.duv > DAYLIGHT_DUV else ("pinkish", "red and blue gains")
            found.append(f"White is {tint} (Duv {self.duv:+.4f}): lower the monitor's {gains}.")
        return found


class Profile(Versioned, frozen=True, kw_only=True):
    origin: Origin
    fitted_at: str
    readings: int
    summary: Summary
    response: Response


def _id(document: bytes) -> str:
    return hashlib.sha256(msgspec.json.format(document, indent=-1)).hexdigest()[:12]


def decode(document: bytes, kind: type[V], source: str) -> V:
    name = kind.__name__.lower()
    try:
        if msgspec.json.decode(document, type=Versioned).format > FORMAT:
            raise UserError(f"A {name} of {source} was written by a newer flickerlab. Upgrade this one.")
        decoded = msgspec.json.decode(document, type=kind)
        vars(decoded)["id"] = _id(document)
        return decoded
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(
            f"A {name} of {source} is damaged ({error}). Remove it from the `monitors` folder beside the station's "
            "station.toml, and calibrate again."
        ) from None
