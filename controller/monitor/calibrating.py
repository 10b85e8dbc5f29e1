"""Measuring and verifying a monitor through its station's own display."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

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
from ..local_display import local_station
from ..records import new_id
from ..station import Station
from ..stations import connect_station
from .dossier import ask, keep, origin_of, probe, read_dossier, refuse_simulated

STORE_ID = "calibration"  # no store has this id, so the display hands over nobody's results
ATTEND_EVERY_S = 0.1


@contextmanager
def open_station(name: str | None = None, *, screen: int | None = None) -> Iterator[Station]:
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
        station.wait_ready()
        yield station


class _Patches:
    """Shows patches. Whatever the meter does meanwhile, the display must keep hearing from its controller."""

    def __init__(self, station: Station) -> None:
        self._station, self._lock = station, threading.Lock()
        self.first = self._latest = probe(station)
        self.done = threading.Event()

    def show(self, rgb: Rgb) -> None:
        with self._lock:
            self._latest = ask(self._station, Patch(id=new_id(), rgb=rgb), Probed)
        self._check(self._latest)

    def confirm(self) -> None:
        with self._lock:
            self._check(probe(self._station))

    def attend(self) -> None:
        with suppress(UserError):  # the next request meets it too
            while not self.done.wait(ATTEND_EVERY_S):
                with self._lock:
                    self._station.poll(0)

    def _check(self, now: Probed) -> None:
        if now.patch != self._latest.id:
            raise UserError("The patch left the screen: Escape was pressed, a window covered it or the link dropped.")
        if (now.monitor, now.lut) != (self.first.monitor, self.first.lut):
            raise UserError(f"The monitor or its video LUT changed meanwhile. {now.lut_detail} Switch off night light.")


@contextmanager
def attended(station: Station) -> Iterator[_Patches]:
    patches = _Patches(station)
    thread = threading.Thread(target=patches.attend, name="attend", daemon=True)
    thread.start()
    try:
        yield patches
    finally:
        patches.done.set()
        thread.join()


def measure_monitor(
    station: Station,
    meter: Meter,
    path: Path,
    *,
    short: bool = False,
    place: Callable[[], object] = lambda: None,
    progress: Progress = silent,
) -> Readings:
    """Take a profile's readings into the table at `path`. `place` returns once the meter is on the white patch."""
    with attended(station) as screen:
        origin = _prepare(station, screen, meter, place)
        patches = profile_patches(colour=meter.colour, short=short or meter.slow)
        return measure(patches, meter, screen, origin=origin, path=path, progress=progress)


def verify_monitor(
    station: Station, meter: Meter, *, place: Callable[[], object] = lambda: None, progress: Progress = silent
) -> Verification:
    """Check the monitor against its profile, and add the outcome to the station's history."""
    dossier = read_dossier(station)
    profile = dossier.require_profile()
    if dossier.lut_problem:
        raise UserError(dossier.lut_problem)
    with attended(station) as screen:
        origin = _prepare(station, screen, meter, place)
        refuse_simulated(station, origin)
        colour = meter.colour and profile.summary.primaries_xy is not None
        patches = verification_patches(colour=colour, short=meter.slow)
        verification = verify(profile, measure(patches, meter, screen, origin=origin, progress=progress))
    keep(station, dossier.probed, "verification", verification)
    return verification


def _prepare(station: Station, screen: _Patches, meter: Meter, place: Callable[[], object]) -> Origin:
    screen.show(WHITE)
    place()
    return origin_of(screen.first, meter=meter.name, simulated=meter.simulated or station.info.simulated)
