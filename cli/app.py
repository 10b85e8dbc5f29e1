"""The subcommands of `flickerlab`, and how their errors are told."""

import sys
from typing import Annotated

import typer

from ..errors import UserError
from . import analyse, calibrate, data, display, gaze, power, recolour, run, serve, simulate, station, status, study
from .common import say

app = typer.Typer(
    help="A lab station for flicker change-blindness studies.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

COMMANDS = (
    run.demo,
    study.init,
    study.check,
    run.run,
    display.display,
    serve.serve,
    calibrate.doctor,
    study.features,
    study.predict,
    power.power,
    simulate.simulate,
    simulate.replay,
    recolour.recolour,
    status.status,
    analyse.analyse,
    data.export,
    data.archive,
    data.import_,
    data.merge,
    data.exclude,
    data.withdraw,
    data.restore,
)
for command in COMMANDS:
    app.command(command.__name__.rstrip("_"))(command)
app.command(context_settings=display.BARE_CONTEXT)(display.bare)
app.add_typer(calibrate.app, name="calibrate")
app.add_typer(gaze.app, name="gaze")
app.add_typer(station.app, name="station")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"flickerlab {version('flickerlab')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def run_app() -> None:
    try:
        app(prog_name="flickerlab")
    except UserError as error:
        say(str(error))
        sys.exit(2)
    except OSError as error:
        say(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
        sys.exit(2)
