"""Names what lies between a pixel and its light: the video LUT and the monitor. Pure."""

import hashlib
from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ...protocol.instruments import LINEAR, UNREADABLE

Ramp = Sequence[int]  # one channel of a video LUT: 16-bit values, as many as the driver likes

EDID_HEADER = b"\x00\xff\xff\xff\xff\xff\xff\x00"
EDID_BLOCK_BYTES = 128
CTM_BYTES = 72
IDENTITY = (1, 0, 0, 0, 1, 0, 0, 0, 1)
# Programs that reset the LUT round differently: the top of a linear ramp is 65280 for some and 65535 for others.
LINEAR_WITHIN_LEVELS = 1.01


class ColourPath(NamedTuple):
    """As `Probed` names them."""

    monitor: str
    lut: str


def describe_lut(ramps: Sequence[Ramp], matrix: Sequence[float] = ()) -> tuple[str, str]:
    """A name that changes whenever the effect of the LUT or of the colour matrix before it does, and a description."""
    name, detail = _describe_lut(tuple(map(tuple, ramps)))
    if tuple(matrix) in ((), IDENTITY):
        return name, detail
    name = hashlib.sha256(repr([name, *matrix]).encode()).hexdigest()[:16]
    return f"mixed-{name}", f"{detail} A colour matrix (the output's CTM property) changes the colours before it."


def colour_matrix(ctm: bytes) -> list[float]:
    """From the kernel's `drm_color_ctm`: nine numbers of a sign, 31 bits and 32 after the point. Empty if unset."""
    if len(ctm) != CTM_BYTES or not any(ctm):
        return []
    return [(-1) ** (value >> 63) * (value % 2**63) / 2**32 for value in array("Q", ctm)]


@lru_cache(maxsize=2)  # a trial reads the same one twenty times a second
def _describe_lut(ramps: tuple[tuple[int, ...], ...]) -> tuple[str, str]:
    if not ramps or len(ramps[0]) < 2:
        return UNREADABLE, "The video LUT cannot be read."
    size = len(ramps[0])
    if not any(map(any, ramps)):
        return LINEAR, "The video LUT has never been set."
    moved = max(abs(value / 257 - at * 255 / (size - 1)) for ramp in ramps for at, value in enumerate(ramp))
    if moved <= LINEAR_WITHIN_LEVELS:
        return LINEAR, f"The video LUT is linear ({size} entries)."
    white = ", ".join(f"{ramp[-1] / 257:.0f}" for ramp in ramps)
    name = hashlib.sha256(repr([list(ramp) for ramp in ramps]).encode()).hexdigest()[:16]
    return f"curved-{name}", f"The video LUT moves levels by up to {moved:.0f} of 255, and makes white {white}."


def describe_monitor(station: str, output: str, edid: bytes) -> tuple[str, str]:
    """A key and a name. The output counts, since another cable can mean another signal range."""
    edid = edid[:EDID_BLOCK_BYTES]  # later blocks change with the monitor's menu settings
    key = hashlib.sha256(f"{station}\n{output}\n".encode() + edid).hexdigest()
    if not edid.startswith(EDID_HEADER) or len(edid) < EDID_BLOCK_BYTES:
        return key, f"the unnamed monitor on output {output}"
    model, serial = edid_names(edid)
    return key, f"{model or 'the monitor'}{serial and f' ({serial})'} on output {output}"


def edid_names(edid: bytes) -> tuple[str, str]:
    """The monitor's model and serial number, where it gives them."""
    # Of the four 18-byte descriptors, those tagged 0xFC and 0xFF hold the model and the serial number.
    texts = {
        edid[at + 3]: edid[at + 5 : at + 18].split(b"\n")[0].decode("ascii", "replace").strip()
        for at in range(54, 126, 18)
        if len(edid) >= EDID_BLOCK_BYTES and edid[at : at + 3] == bytes(3)
    }
    return texts.get(0xFC, ""), texts.get(0xFF, "")
