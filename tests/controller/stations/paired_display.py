"""The real `flickerlab display`, paired with the test's own controller key."""

import socket
import subprocess
from contextlib import contextmanager

from flickerlab.controller.stations import controller_keyring
from flickerlab.controller.stations_pairing import station_keyring
from flickerlab.display.options import config_folder
from flickerlab.protocol.keyring import Peer
from tests.studies import COMMAND


def free_port():
    """Pairing needs the next one too."""
    while True:
        with socket.socket() as one, socket.socket() as other:
            one.bind(("127.0.0.1", 0))
            port = one.getsockname()[1]
            try:
                other.bind(("127.0.0.1", port + 1))
            except (OSError, OverflowError):
                continue
            return port


def configure(port, more=""):
    config_folder().mkdir(parents=True, exist_ok=True)
    (config_folder() / "station.toml").write_text(f'name = "bench"  # by the door\nport = {port}\n{more}')


def pair_directly(address):
    station, controller = station_keyring(), controller_keyring()
    station.add(Peer(name="laptop", key=controller.own().public, paired_at=""))
    controller.add(Peer(name="bench", key=station.own().public, address=address, paired_at=""))


def configure_paired(more=""):
    port = free_port()
    configure(port, more)
    pair_directly(f"tcp://127.0.0.1:{port}")


@contextmanager
def display(env, *arguments):
    """`env` needs the test's own XDG folders."""
    with subprocess.Popen([*COMMAND, "display", *arguments], env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()
