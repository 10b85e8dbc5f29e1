"""What a station knows about itself, and how its display is to be opened."""

import ipaddress
import platform
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
import platformdirs
from msgspec import Meta, Struct

from ..errors import UserError
from ..protocol.messages import Name

FORMAT = 1  # of a station.toml that names none
DEFAULT_PORT = 7520
LOOPBACK = "127.0.0.1"


def config_folder() -> Path:
    return platformdirs.user_config_path("flickerlab", appauthor=False)


def default_state_folder() -> Path:
    return platformdirs.user_state_path("flickerlab", appauthor=False) / "display"


def tcp_address(host: str, port: int) -> str:
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"


class StationSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The settings of station.toml."""

    name: Name = msgspec.field(default_factory=platform.node)
    site: Annotated[str, Meta(max_length=200)] = ""
    viewing_distance_cm: Annotated[float, Meta(ge=10, le=2000)] = 50.0
    screen_width_cm: Annotated[float, Meta(ge=5, le=2000)] | None = None  # None: what the monitor reports
    screen: Annotated[int, Meta(ge=0)] | str | None = None  # a number from 0, an output or a model; None: the default
    listen: str = LOOPBACK
    port: Annotated[int, Meta(ge=0, le=65_534)] = DEFAULT_PORT  # pairing uses the next
    lsl: bool = False  # send markers over Lab Streaming Layer, which listens on every interface
    tracker: Annotated[str, Meta(max_length=200)] = ""  # a gaze stream's name, source id or host; empty: this machine's
    waiting_text: Annotated[str, Meta(max_length=1000)] = ""  # in place of the English shown while no study has words

    def __post_init__(self) -> None:
        try:
            ipaddress.ip_address(self.listen)
        except ValueError:
            raise ValueError("`listen` must be one of this machine's IP addresses, or 0.0.0.0 for all") from None


class DisplayOptions(StationSettings, frozen=True, kw_only=True):
    """A station's settings, and the choices made for one run of its display."""

    windowed: bool = False
    kiosk: bool = False  # participants cannot leave the window
    state_folder: Path = msgspec.field(default_factory=default_state_folder)

    @property
    def address(self) -> str:
        return tcp_address(self.listen, self.port)

    @property
    def on_loopback(self) -> bool:
        return ipaddress.ip_address(self.listen).is_loopback

    @property
    def listens_everywhere(self) -> bool:
        return ipaddress.ip_address(self.listen).is_unspecified


def load_options(folder: Path | None = None, /, **given: Any) -> DisplayOptions:
    """The options of station.toml, if there is one, with whatever is `given` and not None laid over them."""
    path = (folder or config_folder()) / "station.toml"
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
        if stored.pop("format", FORMAT) != FORMAT:
            raise UserError(f"{path} has a newer format than this flickerlab reads; upgrade flickerlab.")
        settings = msgspec.convert(stored, StationSettings)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        names = ", ".join(StationSettings.__struct_fields__)
        raise UserError(f"{path}: {error}. Correct the file; its settings are {names}.") from error
    chosen = {name: value for name, value in given.items() if value is not None}
    try:
        return msgspec.convert(msgspec.structs.asdict(settings) | chosen, DisplayOptions)
    except msgspec.ValidationError as error:
        raise UserError(f"The display cannot take this option: {error}.") from error
