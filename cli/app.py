"""The subcommands of `flickerlab`, and how their errors are told."""

import sys
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..errors import UserError
from . import analyse, calibrate, data, display, gaze, power, recolour, run, serve, simulate, station, status, study
from .common import say

SECTIONS: dict[str, list[Callable[..., None] | typer.Typer]] = {
    "Make a study": [run.demo, study.init, study.check, recolour.recolour, study.features],
    "Plan it": [study.predict, power.power, simulate.simulate],
    "Set up a station": [calibrate.doctor, calibrate.app, station.app, display.display, display.bare],
    "Run it": [run.run, serve.serve, status.status],
    "Analyse and share": [analyse.analyse, gaze.app, data.export, data.archive, simulate.replay],
    "Look after the record": [data.import_, data.merge, data.exclude, data.withdraw, data.restore],
}


def _name(command: Callable[..., None] | typer.Typer) -> str:
    return str(command.info.name) if isinstance(command, typer.Typer) else command.__name__.rstrip("_")


class SectionedHelp(TyperGroup):
    """typer's own sections need rich, which is slow to import."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:9}", self.commands[name].get_short_help_str(120)) for name in map(_name, commands)]
                )


app = typer.Typer(
    cls=SectionedHelp,
    help="A lab station for change-blindness studies. Every command has its own --help.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in chain.from_iterable(SECTIONS.values()):
    if isinstance(command, typer.Typer):
        app.add_typer(command)
    else:
        # Options after `bare run` are those of `run`.
        app.command(_name(command), context_settings={"allow_interspersed_args": command is not display.bare})(command)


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
