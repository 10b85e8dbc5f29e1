"""`flickerlab station`: pairing, and making a machine boot into its station."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import UserError
from .common import print_json, print_table, report, say
from .options import Json

if TYPE_CHECKING:
    from ..protocol.keyring import Peer
    from ..systemd.installing import Step

app = typer.Typer(name="station", help="Pair, list and install stations.", no_args_is_help=True)

DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")]


@app.command()
def pair(
    listen: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Open the station to the network: one of its addresses, or 0.0.0.0."),
    ] = None,
    as_json: Json = False,
) -> None:
    """On the station: show a one-time code for a controller."""
    from ..controller.stations_pairing import pair_controller
    from ..display.options import load_options

    def show(host: str, code: str) -> None:
        say(f"On the controller, within ten minutes, run:\n\n    flickerlab station add {host} {code}\n")
        if load_options(listen=listen).on_loopback:
            say("Only this machine can reach the station. For a laptop, run this again with --listen 0.0.0.0.")

    _hand_to_installed_station()
    moved = listen not in (None, load_options().listen)
    controller = pair_controller(show, listen=listen)
    more = f" The display listens on {listen} from its next start." if moved else ""
    if not _is_installed():
        more += " Start it with `flickerlab display`." if moved else " `flickerlab display` must be running here."
    report(_public(controller), f"{controller.name} may now control this station.{more}", as_json=as_json)


@app.command()
def add(
    host: Annotated[str, typer.Argument(metavar="HOST", help="The station's name or address on the network.")],
    code: Annotated[str, typer.Argument(metavar="CODE", help="As `flickerlab station pair` shows it.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="What to call the station. Default: its own name.")
    ] = None,
    as_json: Json = False,
) -> None:
    """On the controller: pair with the station that shows this code."""
    from ..controller.stations_pairing import add_station

    station = add_station(host, code, name=name)
    text = f"Paired with {station.name}. Use it with --display {shlex.quote(station.name)}."
    report(_public(station), text, as_json=as_json)


@app.command("list")
def list_paired(as_json: Json = False) -> None:
    """List this machine's paired stations and controllers."""
    from ..controller.stations import known_stations
    from ..controller.stations_pairing import station_keyring

    if _is_root():
        _hand_to_installed_station()
    paired = {"stations": known_stations(), "controllers": station_keyring().peers()}
    if as_json:
        print_json({kind: [_public(peer) for peer in peers] for kind, peers in paired.items()})
    elif rows := [(p.name, kind[:-1], p.address, p.paired_at[:10]) for kind, peers in paired.items() for p in peers]:
        print_table(("name", "is a", "address", "paired on"), rows)
    else:
        print("Nothing is paired with this machine. Begin with `flickerlab station pair` on the station.")


@app.command()
def revoke(
    controller: Annotated[str, typer.Argument(metavar="NAME", help="As `flickerlab station list` names it.")],
) -> None:
    """On the station: stop obeying a controller, at once."""
    from ..controller.stations_pairing import station_keyring, unpair

    _hand_to_installed_station()
    unpair(station_keyring(), controller)
    say(f"{controller} can no longer control this station.")


@app.command()
def forget(
    station: Annotated[str, typer.Argument(metavar="NAME", help="As `flickerlab station list` names it.")],
) -> None:
    """On the controller: drop a station from the list."""
    from ..controller.stations import controller_keyring
    from ..controller.stations_pairing import unpair

    unpair(controller_keyring(), station)
    say(f"{station} is forgotten. It trusts this machine until `flickerlab station revoke` is run there.")


@app.command()
def install(
    study: Annotated[Path | None, typer.Option(metavar="DIR", help="Also run this study as a walk-up kiosk.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Make this machine boot into its station, with no desktop."""
    _require_linux()
    from ..systemd.installing import installation, obstacles

    _carry_out(installation(study), obstacles(), dry_run=dry_run, as_json=as_json)
    if not dry_run:
        say("Installed. Reboot to start the station; to leave it, hold Ctrl+Alt+Q for 2 s.")


@app.command()
def uninstall(dry_run: DryRun = False, as_json: Json = False) -> None:
    """Remove the services. Keys, calibrations and undelivered results stay."""
    _require_linux()
    from ..systemd.installing import removal

    _carry_out(removal(), [], dry_run=dry_run, as_json=as_json)
    if not dry_run:
        say("Removed. To boot into a desktop again: systemctl set-default graphical.target")


def _carry_out(steps: list["Step"], obstacles: list[str], *, dry_run: bool, as_json: bool) -> None:
    if not _is_root():
        obstacles = [*obstacles, "This changes the system, so run it with sudo."]
    if obstacles and not dry_run:
        raise UserError("\n".join([*obstacles, "Nothing was changed."]))
    for step in steps:
        if not as_json:
            print(f"would {step.summary}" if dry_run else step.summary, flush=True)
        if not dry_run:
            step.take()
    if as_json:
        listed = [{"summary": step.summary, "path": step.path, "text": step.text} for step in steps]
        print_json({"dry_run": dry_run, "steps": listed, "obstacles": obstacles})
    say(*(f"In the way: {obstacle}" for obstacle in obstacles))


def _hand_to_installed_station() -> None:
    """An installed station's keys belong to its service's user, so run this same command as that user, and exit."""
    if not _is_installed():
        return
    from ..display.options import config_folder, load_options
    from ..systemd.accounts import STATION_CONFIG, STATION_USER, python_as
    from ..systemd.installing import restart_display

    if config_folder() == STATION_CONFIG:
        return
    if not _is_root():
        raise UserError("This station runs as a service, whose keys only root can reach. Run this with sudo.")
    address = load_options(STATION_CONFIG).address
    status = python_as(STATION_USER, ["-m", "flickerlab", *sys.argv[1:]])
    if load_options(STATION_CONFIG).address != address:
        restart_display()
        say("The display has been restarted.")
    raise typer.Exit(status)


def _is_installed() -> bool:
    if sys.platform != "linux":
        return False
    from ..systemd.installing import is_installed

    return is_installed()


def _public(peer: "Peer") -> dict[str, str]:
    return {"name": peer.name, "address": peer.address, "public_key": peer.key, "paired_at": peer.paired_at}


def _is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def _require_linux() -> None:
    if sys.platform != "linux":
        raise UserError("Only Linux with systemd can boot into a station. Elsewhere, run `flickerlab display --kiosk`.")
