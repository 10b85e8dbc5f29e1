"""What travels between a controller and a display, and how it becomes bytes. docs/protocol.md is the reference.

A packet is one ZeroMQ frame, and may be lost. Messages travel inside `Segment` packets, and are not.
"""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeVar, cast

import msgpack
import msgspec
from msgspec import Meta

from .instruments import Replies, Requests
from .messages import MAX_SIDE_PX, Command, Digest, Id, Message, Picture, Report, StationInfo, Text

VERSION = 2

SEGMENT_BYTES = 256 * 1024  # smaller ones cost more processor time, and larger ones hold up the beats
MAX_FRAME_BYTES = 2 * SEGMENT_BYTES
MAX_TO_DISPLAY_BYTES = MAX_SIDE_PX * MAX_SIDE_PX * 4 + 1024
MAX_TO_CONTROLLER_BYTES = 64 * 1024 * 1024
MAX_WAITING_BYTES = 2 * MAX_TO_CONTROLLER_BYTES  # of reports that the controller has yet to take, at either end

# A byte can unpack to an object of fifty, so the values in a message are limited as well as its size.
_MAX_VALUES = 10_000
_MAX_REPORT_VALUES = 5_000_000  # a trial's most flips

Count = Annotated[int, Meta(ge=0, lt=2**62)]
T = TypeVar("T", list[Any], dict[str, Any])


class PeerError(Exception):
    """The other end sent something that the protocol does not allow."""


class VersionError(PeerError):
    """The other end speaks another version of the protocol."""


# Packets.


class Hello(Message, frozen=True, kw_only=True):
    """A controller asks for a link. A later attempt by the same controller replaces an earlier one."""

    controller: Id  # new each time a controller starts
    attempt: Count
    store: Annotated[str, Meta(min_length=1, max_length=200)]
    name: Annotated[str, Meta(max_length=200)]


class Welcome(Message, frozen=True, kw_only=True):
    controller: Id
    attempt: Count
    link: Id  # never used again, which is what tells a restart from a reconnection


class Refused(Message, frozen=True, kw_only=True):
    reason: Literal["busy", "stale", "version", "malformed", "flooding"]
    text: Text
    link: Id | None = None  # the link that is over, if one is


class Beat(Message, frozen=True, kw_only=True):
    """A heartbeat and acknowledgement."""

    link: Id
    serial: Count  # of this packet
    echo: Count  # the highest serial heard
    received: Count  # segments taken, in order
    well: bool  # false while a display's render loop stands still


class Segment(Beat, frozen=True, kw_only=True):
    """A beat that carries part of a message."""

    index: Count
    last: bool
    data: Annotated[bytes, Meta(max_length=SEGMENT_BYTES)]


class Leave(Message, frozen=True, kw_only=True):
    """The controller is done, so the station is free at once."""

    link: Id


Packet = Hello | Welcome | Refused | Beat | Segment | Leave


# Messages that the two ends keep to themselves.


class Load(Message, frozen=True, kw_only=True):
    picture: Picture
    file: Id | None = None  # in the display's own folder, in place of the pixels


class Forget(Message, frozen=True, kw_only=True):
    """Drop a picture, once no waiting or running trial needs it."""

    digest: Digest


class Acknowledge(Message, frozen=True, kw_only=True):
    """The store has committed this trial's result."""

    trial_id: Id


class Ready(Message, frozen=True, kw_only=True):
    """Ends the display's greeting, which is every result that it holds for this store."""

    info: StationInfo


class Complaint(Message, frozen=True, kw_only=True):
    """A sentence for the experimenter: the display dropped a message, or has no font for a page."""

    text: Text


# The agent passes a command that it does not know to the window.
ToDisplay = Command | Load | Forget | Acknowledge | Requests
ToController = Report | Ready | Complaint | Replies


def encode(message: Message) -> bytes:
    return cast(bytes, msgpack.packb(_plain(message)))


def encode_packet(packet: Packet) -> bytes:
    """Every version of the protocol begins a frame this way, so that any two can tell that they differ."""
    return cast(bytes, msgpack.packb([VERSION, _plain(packet)]))


def decode_packet(frame: bytes) -> Packet:
    match _unpack(frame, _MAX_VALUES):
        case [int(version), *_] if version != VERSION:
            raise VersionError(f"it speaks version {version} of the protocol, and this end version {VERSION}")
        case [int(), packet]:
            return cast(Packet, _typed(packet, Packet))
    raise PeerError("a frame must be a version and a packet")


def decode_to_display(data: bytes) -> ToDisplay:
    return cast(ToDisplay, _typed(_unpack(data, _MAX_VALUES), ToDisplay))


def decode_to_controller(data: bytes) -> ToController:
    return cast(ToController, _typed(_unpack(data, _MAX_REPORT_VALUES), ToController))


def _plain(message: Message) -> object:
    return msgspec.to_builtins(message, builtin_types=(bytes, memoryview))


def _typed(plain: object, kind: object) -> object:
    try:
        return msgspec.convert(plain, kind, builtin_types=(bytes,))
    except msgspec.ValidationError as error:
        raise PeerError(str(error)[:300]) from error


def _unpack(data: bytes, max_values: int) -> object:
    values_left = max_values

    def checked(container: T) -> T:
        nonlocal values_left
        values_left -= len(container)
        if values_left < 0:
            raise PeerError(f"a message may hold at most {max_values:,} values")
        values: Iterable[object] = container.values() if isinstance(container, dict) else container
        if any(type(value) is float and not math.isfinite(value) for value in values):
            raise PeerError("numbers must be finite")
        return container

    try:
        return msgpack.unpackb(
            data,
            list_hook=checked,
            object_hook=checked,
            max_array_len=min(max_values, len(data)),
            max_map_len=100,
            max_str_len=100_000,
            max_ext_len=0,
        )
    except (ValueError, msgpack.UnpackException) as error:
        raise PeerError(f"not plain msgpack ({str(error)[:200] or type(error).__name__})") from error
