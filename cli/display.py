"""`flickerlab display` and `flickerlab bare`."""

import os
import sys
from typing import Annotated

import typer

from ..errors import UserError
from .options import Monitor, Windowed

WITH_A_SCREEN = ("run", "doctor", "calibrate", "display", "serve")


def display(
    screen: Monitor = None,
    windowed: Windowed = False,
    kiosk: Annotated[bool, typer.Option("--kiosk", help="Participants cannot leave the window.")] = False,
    listen: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="This machine's address to listen on. Default: as in station.toml."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65_534, help="Default: as in station.toml.")
    ] = None,
) -> None:
    """Offer this machine's screen to its paired controllers."""
    from ..display.main import serve
    from ..display.options import load_options
    from ..display.own_server import server_if_wanted

    options = load_options(screen=screen, windowed=windowed, kiosk=kiosk, listen=listen, port=port)
    with server_if_wanted() as environment:
        os.environ.update(environment)
        serve(options)


def bare(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND", help="Such as: run STUDY --participant P01")],
) -> None:
    """Run a command on an X server of its own, for exact timing.

    Use it on a Wayland desktop, under a compositor or with a second monitor. The desktop returns afterwards. It needs
    Linux and sudo.
    """
    from ..display.own_server import WANTED, obstacles

    if command[0] not in WITH_A_SCREEN:
        raise UserError(f"`bare` goes before one of {', '.join(WITH_A_SCREEN)}, as in `flickerlab bare doctor`.")
    if found := obstacles():
        raise UserError("\n".join(found))
    os.execve(sys.executable, [sys.executable, "-P", "-m", "flickerlab", *command], os.environ | {WANTED: "1"})
