"""Pairing, from the station's side and from the controller's."""

import platform
import re
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime

import msgspec
import tomlkit

from ..display.options import DEFAULT_PORT, config_folder, load_options, tcp_address
from ..errors import UserError
from ..files import replacing
from ..protocol.keyring import Keyring, Peer
from ..protocol.messages import Name
from ..protocol.pairing import CODE_LIFE_S, Introduction, Invitation, introduce, new_code
from .stations import controller_keyring

_HOST = re.compile(r"(?P<host>[\w.-]+|\[[0-9a-fA-F:]+\])(:(?P<port>\d{1,5}))?", re.ASCII)


def station_keyring() -> Keyring:
    return Keyring(config_folder(), "station")


def pair_controller(
    show: Callable[[str, str], None], *, listen: str | None = None, timeout_s: float = CODE_LIFE_S
) -> Peer:
    """On the station: call `show` with the host and code for `add_station`, and wait for a controller to use them.

    `listen` is where the station listens from then on. It is saved only if the pairing succeeds.
    """
    options, keyring, code = load_options(listen=listen), station_keyring(), new_code()
    own = Introduction(name=options.name, key=keyring.own().public)
    host = platform.node() if options.listens_everywhere else options.listen
    with closing(Invitation(tcp_address(options.listen, options.port + 1), code)) as invitation:
        show(tcp_address(host, options.port).removeprefix("tcp://").removesuffix(f":{DEFAULT_PORT}"), code)
        controller = invitation.accept(own, lambda controller: keyring.add(as_peer(controller)), timeout_s)
    if listen:
        _save_listen(listen)
    return as_peer(controller)


def add_station(host: str, code: str, *, name: str | None = None, timeout_s: float = 10) -> Peer:
    """On the controller: pair with the station that shows this code. `name` replaces the station's own."""
    found = _HOST.fullmatch(host.strip())
    if not found or not 0 < (port := int(found["port"] or DEFAULT_PORT)) < 65_535:
        raise UserError(f"{host} is not a host's name or address, such as lab-3, 192.168.1.20 or lab-3:{DEFAULT_PORT}.")
    try:
        msgspec.convert(name, Name | None)
    except msgspec.ValidationError:
        raise UserError("A station's name needs 1 to 100 characters, and none of them a control character.") from None
    keyring = controller_keyring()
    own = Introduction(name=platform.node(), key=keyring.own().public)
    station = introduce(f"tcp://{found['host']}:{port + 1}", code, own, timeout_s)
    peer = as_peer(Introduction(name=name or station.name, key=station.key), f"tcp://{found['host']}:{port}")
    keyring.add(peer)
    return peer


def as_peer(introduction: Introduction, address: str = "") -> Peer:
    paired_at = datetime.now(UTC).isoformat(timespec="seconds")
    return Peer(name=introduction.name, key=introduction.key, address=address, paired_at=paired_at)


def unpair(keyring: Keyring, name: str) -> None:
    if not keyring.remove(name):
        known = ", ".join(peer.name for peer in keyring.peers()) or "none"
        raise UserError(f"Nothing here is paired as {name}. The names are: {known}.")


def _save_listen(listen: str) -> None:
    path = config_folder() / "station.toml"
    settings = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
    settings["listen"] = listen
    with replacing(path) as draft:
        draft.write_text(tomlkit.dumps(settings), encoding="utf-8")
