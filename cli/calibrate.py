"""`flickerlab calibrate` and `flickerlab doctor`."""

import os
import shutil
import sys
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import UserError
from ..progress import silent
from .calibrate_text import describe_fit, describe_verification, print_history, print_pairs
from .common import assignments, open_study, print_json, report, say, track
from .options import Columns, Display, Encoding, Json, Monitor, Overrides, StudyFolder

if TYPE_CHECKING:
    from ..calibration.fitting import Fitted
    from ..calibration.meters import Meter
    from ..calibration.readings import Readings
    from ..calibration.settings import Target

app = typer.Typer(
    name="calibrate", help="Measure a monitor, and check later that it has not drifted.", no_args_is_help=True
)


class MeterKind(StrEnum):
    ARGYLL = "argyll"
    XYZ = "XYZ"
    XYY = "xyY"
    LUMINANCE = "luminance"
    FAKE = "argyll-fake"


Kind = Annotated[
    MeterKind,
    typer.Option(
        "--meter",
        metavar="KIND",
        case_sensitive=False,
        help="`argyll` drives a colorimeter on this machine. `XYZ`, `xyY` and `luminance` are typed from any meter, or "
        "printed by --command. `argyll-fake` makes readings up, for a dry run.",
    ),
]
Command = Annotated[
    str | None, typer.Option("--command", metavar="PROGRAM", help="A program that takes one reading and prints it.")
]
ArgyllOptions = Annotated[
    str,
    typer.Option("--argyll", metavar="OPTIONS", help="For dispread, such as '-X my.ccss'.", show_default=False),
]
DisplayType = Annotated[
    str,
    typer.Option(
        metavar="TYPE", help="The backlight, by the meter's letter or name for it. Default: ask.", show_default=False
    ),
]
SettleS = Annotated[
    float,
    typer.Option(metavar="SECONDS", min=0, max=60, help="With --command: the wait between a patch and its reading."),
]
TargetStudy = Annotated[
    Path | None,
    typer.Option(
        "--study", metavar="STUDY", help="Take the target from this study. Default: gamma 2.2, 80 cd/m², 6500 K."
    ),
]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Where to draw it: .png, .svg or .pdf.")]


@app.command()
def measure(
    meter: Kind,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="The readings. An unfinished file is carried on.")
    ] = None,
    short: Annotated[bool, typer.Option("--short", help="32 patches instead of 147, as for typed readings.")] = False,
    install: Annotated[bool, typer.Option(help="Put the profile in force at the station.")] = True,
    command: Command = None,
    display_type: DisplayType = "",
    argyll: ArgyllOptions = "",
    settle_s: SettleS = 0.3,
    study: TargetStudy = None,
    display: Display = None,
    screen: Monitor = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Measure the monitor, fit a profile and put it in force."""
    from ..controller.monitor.calibrating import install_fit, measure_monitor, open_station

    target, chosen = _target(study, overrides), _meter(meter, command, display_type, argyll, settle_s)
    out = out or Path(f"readings-{datetime.now():%Y-%m-%d-%H%M%S}.csv")
    with open_station(display, screen=screen) as station:
        progress = silent if chosen.slow else track
        readings = measure_monitor(station, chosen, out, short=short, guided=_guided(), progress=progress)
        say(f"The readings are in {out}.")
        install &= station.info.simulated or not chosen.simulated
        fitted = install_fit(station, readings) if install else _fit(readings)
    _report_fit(fitted, target, out.with_name(f"{out.stem}-fit.png"), installed=install, as_json=as_json)


@app.command()
def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Readings: .ti3, .csv or .xlsx.")],
    install: Annotated[bool, typer.Option("--install", help="Put the profile in force at the station.")] = False,
    column: Columns = None,
    encoding: Encoding = None,
    plot: Plot = None,
    study: TargetStudy = None,
    display: Display = None,
    screen: Monitor = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Fit a profile to readings, and compare it with the target. The plot goes to NAME-fit.png in this folder."""
    from ..calibration.reading_files import read_readings

    if not install and (display or screen is not None):
        raise UserError("--display and --screen say where to install the profile. Add --install, or leave them out.")
    target, readings = (
        _target(study, overrides),
        read_readings(file, columns=assignments("--column", column), encoding=encoding),
    )
    if install:
        from ..controller.monitor.calibrating import install_fit, open_station

        with open_station(display, screen=screen) as station:
            fitted = install_fit(station, readings)
    else:
        fitted = _fit(readings)
    _report_fit(fitted, target, plot or Path(f"{file.stem}-fit.png"), installed=install, as_json=as_json)


@app.command()
def verify(
    meter: Kind,
    command: Command = None,
    display_type: DisplayType = "",
    argyll: ArgyllOptions = "",
    settle_s: SettleS = 0.3,
    display: Display = None,
    screen: Monitor = None,
    as_json: Json = False,
) -> None:
    """Check that the monitor still fits its profile. It takes about a minute, and exits 1 if not."""
    from ..controller.monitor.calibrating import open_station, verify_monitor

    chosen = _meter(meter, command, display_type, argyll, settle_s)
    with open_station(display, screen=screen) as station:
        verification = verify_monitor(station, chosen, guided=_guided(), progress=silent if chosen.slow else track)
    report(verification, describe_verification(verification), as_json=as_json)
    raise typer.Exit(0 if verification.passed else 1)


@app.command()
def history(plot: Plot = None, display: Display = None, screen: Monitor = None, as_json: Json = False) -> None:
    """Show the monitor's profile, and its drift over time."""
    from ..controller.monitor.calibrating import open_station
    from ..controller.monitor.state import read_monitor_state

    with open_station(display, screen=screen) as station:
        monitor = read_monitor_state(station)
    if as_json:
        print_json({"monitor": monitor.probed.monitor_name, "profile": monitor.profile, "history": monitor.history})
    else:
        print_history(monitor)
    if plot and monitor.history:
        from ..calibration.plots import plot_history

        plot_history(monitor.history, plot)
        say(f"Plot: {plot}")


@app.command()
def pairs(
    study: StudyFolder,
    display: Display = None,
    screen: Monitor = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """List each pair's change as this monitor really shows it. Exits 1 if one is clipped or rounded away."""
    from ..controller.monitor.calibrating import open_station
    from ..controller.monitor.colours import pairs_as_shown
    from ..controller.monitor.state import read_monitor_state

    opened = open_study(study, overrides)
    with open_station(display, screen=screen) as station:
        monitor = read_monitor_state(station)
    shown = pairs_as_shown(opened, monitor.require_profile(), track)
    print_pairs(shown, corrected=opened.settings.calibration.correct, as_json=as_json)
    raise typer.Exit(any(each.lost for each in shown.values()))


@app.command()
def forget(display: Display = None, screen: Monitor = None) -> None:
    """Stop using the monitor's profile. Do so after a change in its menu; its history stays."""
    from ..controller.monitor import state as monitor
    from ..controller.monitor.calibrating import open_station

    with open_station(display, screen=screen) as station:
        print(f"No profile is in force for {monitor.forget(station)}.")


def doctor(
    study: Annotated[
        Path | None,
        typer.Argument(metavar="STUDY", help="Also check this study's demands and disk."),
    ] = None,
    photodiode: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="TRACE.csv",
            help="Instead, compare this trace with a session's flips. Repeat it for a split recording.",
        ),
    ] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="The trace's session or participant. Default: the latest.")
    ] = None,
    offset_s: Annotated[
        float, typer.Option(metavar="SECONDS", help="Added to the trace's times, to give the station's clock.")
    ] = 0.0,
    column: Columns = None,
    encoding: Encoding = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the report, as .json or as text.")] = None,
    display: Display = None,
    screen: Monitor = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Say whether a station is ready for a study. Exits 1 if it is not."""
    from ..controller.monitor.calibrating import open_station
    from ..controller.monitor.doctor import examine, examine_trace

    opened = open_study(study, overrides) if study else None
    if (photodiode or overrides) and not opened:
        raise UserError("--photodiode and --set need the study: flickerlab doctor STUDY --photodiode TRACE.csv.")
    if (session or offset_s or column or encoding) and not photodiode:
        raise UserError("--session, --offset-s, --column and --encoding describe a trace. Add --photodiode TRACE.csv.")
    if photodiode and opened:
        diagnosis = examine_trace(
            opened,
            photodiode,
            session=session,
            offset_s=offset_s,
            columns=assignments("--column", column),
            encoding=encoding,
        )
    else:
        with open_station(display, screen=screen) as station:
            say("Examining the station; leave its mouse and keyboard alone for a few seconds.")
            diagnosis = examine(station, opened)
    report(diagnosis, diagnosis.text(max(60, min(shutil.get_terminal_size((110, 0)).columns, 130))), as_json=as_json)
    if out:
        diagnosis.save(out)
        say(f"Saved as {out}.")
    raise typer.Exit(0 if diagnosis.fit else 1)


def _target(study: Path | None, overrides: list[str] | None) -> "Target":
    from ..calibration.settings import Target

    if overrides and not study:
        raise UserError("--set changes a study's target. Add --study STUDY.")
    return open_study(study, overrides).settings.calibration.target if study else Target()


def _meter(kind: MeterKind, command: str | None, display_type: str, argyll: str, settle_s: float) -> "Meter":
    from ..calibration.argyll import ArgyllMeter
    from ..calibration.meters import CommandMeter, Form, TypedMeter, split_command
    from ..display.own_server import WANTED

    forms: dict[MeterKind, Form] = {MeterKind.XYZ: "XYZ", MeterKind.XYY: "xyY", MeterKind.LUMINANCE: "Y"}
    if (command is not None and kind not in forms) or ((argyll or display_type) and kind in forms):
        raise UserError("--argyll and --display-type go with --meter argyll, and --command with XYZ, xyY or luminance.")
    if kind not in forms:
        return ArgyllMeter(split_command(argyll), display_type=display_type, fake=kind is MeterKind.FAKE)
    if command is None and os.environ.get(WANTED) and "SSH_TTY" not in os.environ:
        raise UserError("`bare` hides this terminal, in which readings are typed. Log in with ssh, and run it there.")
    return (
        TypedMeter(forms[kind], _ask, say) if command is None else CommandMeter(command, forms[kind], settle_s=settle_s)
    )


def _ask(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return input()


def _guided() -> bool:
    """A script has put the meter in place already."""
    if sys.stdin.isatty():
        say("The station's screen says what to do.")
    return sys.stdin.isatty()


def _fit(readings: "Readings") -> "Fitted":
    from ..calibration.fitting import fit_profile

    return fit_profile(readings)


def _report_fit(fitted: "Fitted", target: "Target", plot: Path, *, installed: bool, as_json: bool) -> None:
    from msgspec.structs import asdict

    from ..calibration.plots import plot_fit

    plot_fit(fitted, target, plot)
    profile, misses = fitted.profile, fitted.profile.summary.misses(target)
    data = asdict(profile.summary) | {
        "within_tolerance": not misses,
        "misses": misses,
        "target": target,
        "readings": fitted.readings.source,
        "plot": plot,
        "installed": installed,
        "profile": profile,
    }
    report(data, describe_fit(fitted, target, plot, installed=installed), as_json=as_json)
