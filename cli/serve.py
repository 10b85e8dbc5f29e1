"""The command that keeps a study's controller running, with its web console."""

import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import UserError
from .common import open_study, report, say, track
from .options import Json, Monitor, Overrides, Pilot, StudyFolder, Windowed

if TYPE_CHECKING:
    from ..console.server import Console


def serve(
    study: StudyFolder,
    kiosk: Annotated[bool, typer.Option("--kiosk", help="Walk-up mode: visitors start their own sessions.")] = False,
    display: Annotated[
        list[str] | None,
        typer.Option(metavar="STATION", help="A paired station; may be repeated. Default: this machine's screen."),
    ] = None,
    pilot: Pilot = False,
    screen: Monitor = None,
    windowed: Windowed = False,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen; 0.0.0.0 for other machines, always with TLS.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65_535, help="The console's port; 0 takes a free one.")
    ] = 8750,
    name: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Another name by which browsers reach this machine.")
    ] = None,
    tls: Annotated[bool, typer.Option("--tls", help="Use TLS on loopback too.")] = False,
    certificate: Annotated[
        Path | None, typer.Option(metavar="PEM", help="Your own certificate. Default: a self-signed one.")
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="PEM", help="Its key, if that is in another file.")] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Run sessions from a web console, or as a walk-up kiosk. Ctrl-C stops it."""
    from ..console.server import serving
    from ..controller.events import Alert
    from ..controller.lab import Lab

    if display and (screen is not None or windowed):
        raise UserError("--screen and --windowed are for a local display; choose them on the station itself.")
    lab = Lab(
        open_study(study, overrides),
        display or None,
        kiosk=kiosk,
        mode="pilot" if pilot else "real",
        screen=screen,
        windowed=windowed,
        progress=track,
    )
    lab.follow(lambda station, event: say(f"{station}: {event.text}") if isinstance(event, Alert) else None)
    with serving(lab, host=host, port=port, names=name or (), tls=tls, certificate=certificate, key=key) as console:
        signals: list[int] = []
        for each in (signal.SIGINT, signal.SIGTERM):  # only now, so that Ctrl-C can cut a slow first start short
            signal.signal(each, lambda number, _: signals.append(number))
        _announce(console, as_json=as_json)
        while not signals:
            time.sleep(0.1)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait
        say("Stopping.")


def _announce(console: "Console", *, as_json: bool) -> None:
    """No secret goes where it could be logged: only a terminal gets a link, and that works once."""
    lines = [f"Console:  {console.url}", f"Token:    in {console.token_file}"]
    if console.fingerprint:
        lines.append(f"SHA-256 fingerprint of its certificate:\n  {console.fingerprint}")
    if sys.stdout.isatty():
        lines.append(f"To log in without the token, once, within ten minutes:\n  {console.link()}\nCtrl-C stops it.")
    data = {"url": console.url, "token_file": console.token_file, "fingerprint": console.fingerprint}
    report(data, "\n".join(lines), as_json=as_json)
    sys.stdout.flush()
