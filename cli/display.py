"""`flickerlab display`."""

from typing import Annotated

import typer


def display(
    screen: Annotated[int | None, typer.Option(min=0, help="Which screen to fill, counting from 0.")] = None,
    windowed: Annotated[bool, typer.Option("--windowed", help="Use a window, for trying things out.")] = False,
    kiosk: Annotated[bool, typer.Option("--kiosk", help="Participants cannot leave the window.")] = False,
    listen: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="This machine's address to listen on.  [default: from station.toml]"),
    ] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65_534, help="[default: from station.toml]")] = None,
) -> None:
    """Run this machine's screen as a station, for the controllers paired with it."""
    from ..display.main import serve
    from ..display.options import load_options

    serve(load_options(screen=screen, windowed=windowed, kiosk=kiosk, listen=listen, port=port))
