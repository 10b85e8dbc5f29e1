"""The stations that this machine is paired with."""

from ...display.options import config_folder
from ...errors import UserError
from ...protocol.keyring import Keyring, Peer
from .station import Station


def controller_keyring() -> Keyring:
    return Keyring(config_folder(), "controller")


def known_stations() -> list[Peer]:
    """Each has a `name`, an `address` and a `paired_at`."""
    return sorted(controller_keyring().peers(), key=lambda station: station.name)


def connect_station(name: str, *, store_id: str, timeout_s: float = 5) -> Station:
    """Raises UserError if the station is unknown, out of reach, or obeys another controller."""
    stations = {station.name: station for station in known_stations()}
    if name not in stations:
        known = f"It knows {', '.join(stations)}." if stations else "Run `flickerlab station pair` on the station."
        raise UserError(f"This machine is not paired with a station called {name}. {known}")
    station = stations[name]
    keys = controller_keyring().own()
    return Station.connect(
        station.address, server_key=station.key, keys=keys, store_id=store_id, timeout_s=timeout_s, name=name
    )
