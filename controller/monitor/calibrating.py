"""Measuring and verifying a monitor through its station's own display."""

import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ...calibration.argyll import ArgyllMeter
from ...calibration.measuring import measure
from ...calibration.meters import Meter
from ...calibration.patches import WHITE, Rgb, profile_patches, verification_patches
from ...calibration.profile import Origin
from ...calibration.readings import Readings
from ...calibration.verifying import Verification, verify
from ...display.options import default_state_folder
from ...errors import UserError
from ...progress import Progress, silent
from ...protocol.instruments import Patch, Probed
from ...protocol.messages import Answered, Button, Screen
from ..stations import connect_station
from ..stations.connection import LinkLost
from ..stations.local import local_station
from ..stations.station import Station
from ..storage.records import new_id
from .state import ask, install, keep, probe, read_monitor_state, refuse_simulated, taken_at

if TYPE_CHECKING:
    from ...calibration.fitting import Fitted

T = TypeVar("T")

STORE_ID = "calibration"  # no store has this id, so the display hands over nobody's results
LOOK_EVERY_S = 0.2

WARM_UP = "The monitor should have been on for half an hour, and the room lit as it is for a session."
AUTOMATIC_STEPS = "When a white square comes, put the meter on it, uncovered, and press Space. The rest runs by itself."
WHICH_TYPE = "The meter must know this monitor's panel and backlight, which its data sheet names. Most have white LEDs."
MAX_BUTTONS = 24
TYPED_STEPS = (
    "Squares of colour come next. Read each with your meter, and type the reading in the terminal. If that is on this "
    "screen, bring it forward with Alt+Tab and keep it off the square."
)
HINT = "Space goes on. Escape stops."


@contextmanager
def open_station(name: str | None = None, *, screen: int | str | None = None) -> Iterator[Station]:
    """The paired station of this name, or else a display on this machine."""
    if name is not None:
        if screen is not None:
            raise UserError("A paired station chooses its own screen. Leave out --screen, or --display.")
        with connect_station(name, store_id=STORE_ID) as station:
            yield station
        return
    # Beside a station's own journal, since `doctor` tries that disk.
    (parent := default_state_folder().parent).mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=parent) as folder,
        local_station(Path(folder), store_id=STORE_ID, screen=screen) as station,
    ):
        try:
            station.wait_ready()
        except UserError as error:
            raise UserError(f"{error} To use a paired station instead, add --display STATION.") from None
        yield station


class _Patches:
    """Shows patches, and notices when one is disturbed. Unless the meter is `placed`, someone is asked to place it."""

    def __init__(self, station: Station, *, placed: bool) -> None:
        self._station, self._placed = station, placed
        self.first = self._latest = probe(station)
        self.progress = 0.0

    def show(self, rgb: Rgb) -> None:
        if not self._placed:
            self._put_up(WHITE)
            while not self._look().pressed:
                time.sleep(LOOK_EVERY_S)
            self._placed = True
        self._put_up(rgb)

    def ask(self, request: str) -> None:
        _await_answer(self._station, "The meter asks", f"{request}\n\n{AUTOMATIC_STEPS}")
        self._placed = False

    def _put_up(self, rgb: Rgb) -> None:
        self._latest = ask(self._station, Patch(id=new_id(), rgb=rgb, progress=self.progress), Probed)
        self._check(self._latest)

    def confirm(self) -> None:
        self._look()

    def _look(self) -> Probed:
        self._check(now := probe(self._station))
        return now

    def _check(self, now: Probed) -> None:
        if now.patch != self._latest.id:
            raise UserError("The patch left the screen: Escape was pressed, a window covers it or the link dropped.")
        if (now.monitor, now.lut) != (self.first.monitor, self.first.lut):
            raise UserError(f"The monitor or its video LUT changed meanwhile. {now.lut_detail} Switch off night light.")


def measure_monitor(
    station: Station,
    meter: Meter,
    path: Path,
    *,
    short: bool = False,
    guided: bool = False,
    progress: Progress = silent,
) -> Readings:
    """Take a profile's readings into the table at `path`. `guided` first has someone at the station place the meter."""
    return _take(
        station, meter, profile_patches(colour=meter.colour, short=short or meter.slow), path, guided, progress
    )


def verify_monitor(
    station: Station, meter: Meter, *, guided: bool = False, progress: Progress = silent
) -> Verification:
    """Check the monitor against its profile, and add the outcome to the station's history."""
    monitor = read_monitor_state(station)
    profile = monitor.require_profile()
    refuse_simulated(station, meter.simulated)
    colour = meter.colour and profile.summary.primaries_xy is not None
    patches = verification_patches(colour=colour, short=meter.slow)
    readings = _take(station, meter, patches, None, guided, progress, profile.origin.display_type)
    verification = verify(profile, readings)
    keep(station, monitor.probed, "verification", verification)
    return verification


def install_fit(station: Station, readings: Readings) -> "Fitted":
    """Fit a profile and put it in force."""
    from ...calibration.fitting import fit_profile

    fitted = fit_profile(readings)
    return replace(fitted, profile=install(station, fitted.profile))


def _take(
    station: Station,
    meter: Meter,
    patches: list[Rgb],
    path: Path | None,
    guided: bool,
    progress: Progress,
    earlier_type: str = "",
) -> Readings:
    if guided:
        _await_answer(
            station, "Measuring this monitor", f"{WARM_UP}\n\n{TYPED_STEPS if meter.slow else AUTOMATIC_STEPS}"
        )
    display_type = ""
    if isinstance(meter, ArgyllMeter):
        choose = partial(_await_answer, station, "Which type of display is this?", WHICH_TYPE)
        display_type = meter.settle_display_type(earlier_type, choose if guided else None)
    screen = _Patches(station, placed=meter.slow or not guided)

    def on_screen_too(items: Iterable[T], /, *, total: int, description: str) -> Iterator[T]:
        for done, item in enumerate(progress(items, total=total, description=description), 1):
            screen.progress = done / total
            yield item

    simulated = meter.simulated or station.info.simulated
    origin = taken_at(screen.first, Origin(meter=meter.name, display_type=display_type, simulated=simulated))
    return measure(patches, meter, screen, origin=origin, path=path, progress=on_screen_too)


def _await_answer(station: Station, title: str, body: str, choices: Sequence[str] = ()) -> str:
    """On the station's screen, which may be hiding the terminal."""
    buttons = tuple(Button(value=choice, label=choice) for choice in choices[:MAX_BUTTONS])
    page = Screen(id=new_id(), title=title, body=body, buttons=buttons, hint="Escape stops." if buttons else HINT)
    station.send(page)
    while True:
        for event in station.poll(1):
            if isinstance(event, LinkLost):
                raise UserError(event.reason)
            if isinstance(event, Answered) and event.screen_id == page.id:
                if event.how == "stopped":
                    raise UserError("Stopped at the station.")
                return event.value
