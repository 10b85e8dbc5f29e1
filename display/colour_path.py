"""Names what lies between a pixel and its light: the video LUT and the monitor. Pure."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ..protocol.instruments import LINEAR, UNREADABLE

Ramp = Sequence[int]  # one channel of a video LUT: 16-bit values, as many as the driver likes

EDID_HEADER = b"\x00\xff\xff\xff\xff\xff\xff\x00"
EDID_BLOCK_BYTES = 128
# Programs that reset the LUT round differently: the top of a linear ramp is 65280 for some and 65535 for others.
LINEAR_WITHIN_LEVELS = 1.01


class ColourPath(NamedTuple):
    """As `Probed` names them."""

    monitor: str
    lut: str


def describe_lut(ramps: Sequence[Ramp]) -> tuple[str, str]:
    """A name that changes whenever the LUT's effect does, and a description."""
    return _describe_lut(tuple(map(tuple, ramps)))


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
    if len(edid) < EDID_BLOCK_BYTES or not edid.startswith(EDID_HEADER):
        return key, f"the unnamed monitor on output {output}"
    # Of the four 18-byte descriptors, those tagged 0xFC and 0xFF hold the model and the serial number.
    texts = {
        edid[at + 3]: edid[at + 5 : at + 18].split(b"\n")[0].decode("ascii", "replace").strip()
        for at in range(54, 126, 18)
        if edid[at : at + 3] == bytes(3)
    }
    serial = f" ({texts[0xFF]})" if texts.get(0xFF) else ""
    return key, f"{texts.get(0xFC) or 'the monitor'}{serial} on output {output}"
