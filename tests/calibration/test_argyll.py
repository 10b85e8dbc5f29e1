"""The real dispread, kept away from every device."""

import os
import shlex
import shutil
import time
from types import SimpleNamespace

import numpy as np
import pytest

from flickerlab.calibration.argyll import ArgyllMeter
from flickerlab.calibration.measuring import measure
from flickerlab.calibration.patches import BLACK, WHITE, verification_patches
from flickerlab.calibration.profile import Origin
from flickerlab.calibration.reading_files import read_readings
from flickerlab.errors import UserError
from tests.rig.isolation import can_isolate, isolated

DISPREAD = shutil.which("dispread")
pytestmark = pytest.mark.skipif(not (DISPREAD and can_isolate()), reason="needs ArgyllCMS, and namespaces to run it in")

PATCHES = verification_patches(colour=True, short=False)[1:13]


class FileScreen:
    def __init__(self, path):
        self.path, self.log = path, []

    def show(self, rgb):
        self.path.write_text(" ".join(map(str, rgb)))
        self.log.append(rgb)

    def ask(self, request):
        self.log.append(request)

    def confirm(self):
        pass


@pytest.fixture
def dispread(tmp_path, monkeypatch):
    """Puts a script of this text on the path as dispread. In it, `real` is the real one."""

    def install(text='real "$@"'):
        real = shlex.join(isolated(["timeout", "-s", "KILL", "60", DISPREAD]))
        (tmp_path / "dispread").write_text(f'#!/bin/sh\nreal() {{ exec {real} "$@"; }}\n{text}\n')
        (tmp_path / "dispread").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        return FileScreen(tmp_path / "screen")

    return install


def test_the_fake_instrument_reads_every_patch_in_order(dispread):
    screen = dispread()
    luminances = np.array(list(ArgyllMeter(fake=True).read(PATCHES, screen)))[:, 1]
    assert len(luminances) == 12 and (np.diff(luminances[:8]) < 0).all()
    assert luminances[8] == pytest.approx(120, abs=1) == luminances[9:].sum()


def test_each_patch_is_up_before_dispread_reads_it(dispread, tmp_path):
    # Its fake instrument never calls -C. So -M makes the same call, and then reads the screen's levels as X, Y and Z.
    meter = f'#!/bin/sh\n$3 \\"\\$@\\" && cp {tmp_path}/screen meter.meas\n'
    screen = dispread(f'echo "{meter}" > meter; chmod +x meter; shift; real -dfake -M ./meter "$@"')
    assert list(ArgyllMeter().read(PATCHES, screen)) == PATCHES


@pytest.mark.parametrize(("options", "words"), [((), "No instrument"), (("-Yq",), "not recognised")])
def test_its_complaints_are_passed_on(dispread, options, words):
    screen = dispread()
    with pytest.raises(UserError, match=words):
        next(ArgyllMeter(options).read(PATCHES, screen))


def test_a_hang_is_cut_short(dispread):
    screen = dispread("exec sleep 60")
    with pytest.raises(UserError, match="done nothing"):
        next(ArgyllMeter(timeout_s=0.1).read(PATCHES, screen))


def test_a_reading_that_did_not_wait_for_its_patch_is_refused(dispread, monkeypatch, tmp_path):
    def show_late(rgb):
        while not (tmp_path / "read").exists():
            time.sleep(0.01)

    monkeypatch.setattr("flickerlab.calibration.argyll.SHOW_WITHIN_S", 0)
    screen = dispread(f"$3 255 255 255; touch {tmp_path}/read")
    screen.show = show_late
    with pytest.raises(UserError, match="before its patch was up"):
        next(ArgyllMeter().read(PATCHES, screen))


def test_a_meter_that_wants_its_cap_is_back_on_a_patch_before_it_reads(dispread):
    # The fake instrument never prompts, so these are put before it, as a SpyderX's would be.
    screen = dispread(r"""
        ask() { printf "$1"; read -r key; }
        case "$*" in *-Yp*) exit 1;; *-N*) ;; *)
            ask '\nPlace cap on the instrument,\n and then hit any key to continue,\n or hit Esc or Q to abort: ';;
        esac
        ask 'Place instrument on test window.\nHit Esc or Q to give up, any other key to continue:'
        case "$*" in *-N*)
            ask '\nSample read failed due to misread\nHit Esc or Q to give up, any other key to retry:';;
        esac
        real "$@"
    """)
    assert len(list(ArgyllMeter(fake=True).read(PATCHES[:3], screen))) == 3
    assert screen.log == ["Place cap on the instrument.", WHITE, WHITE, "Sample read failed due to misread.", WHITE]


USAGE = """ -a                   Use ambient measurement mode
 -y l                  SpyderX: General [Default,CB1]
    e                  SpyderX: Standard LED
    b|B                SpyderX: Wide Gamut LED
    l|c                Other: l = LCD, c = CRT
 -k file.cal          Load calibration file: into display
"""


def test_the_display_type_is_given_remembered_or_chosen_but_never_assumed(dispread, tmp_path):
    screen = dispread(f'''case "$1" in -\\?) echo "{USAGE}" >&2;; *) echo "$@" >&2;; esac; exit 1''')
    general, led, wide = (f"SpyderX: {name}" for name in ("General", "Standard LED", "Wide Gamut LED"))
    assert ArgyllMeter(display_type="wide gamut").settle_display_type(led, None) == wide
    assert ArgyllMeter(["-yl"]).settle_display_type(led, None) == general
    assert ArgyllMeter().settle_display_type(led, None) == led
    assert ArgyllMeter(["-X", "panels/my.ccss"]).settle_display_type("", None) == "my.ccss"
    with pytest.raises(UserError, match=r"Give it again: --argyll='-X my\.ccss'"):
        ArgyllMeter().settle_display_type("my.ccss", lambda names: led)
    meter, offers = ArgyllMeter(), []
    assert meter.settle_display_type("another meter's", lambda names: offers.extend(names) or led) == led
    assert offers == [general, led, wide]
    with pytest.raises(UserError, match="-y e patches"):
        next(meter.read(PATCHES, screen))
    for wanted, words in (("", "unless it knows"), ("LED", "several"), ("q", "no such")):
        with pytest.raises(UserError, match=f"(?s){words}.*  e  {led}"):
            ArgyllMeter(display_type=wanted).settle_display_type("", None)


@pytest.mark.parametrize(
    ("luminances", "words"),
    [([0.01], "no monitor's white"), ([90, 80], "too much"), ([90, 0.1, 0.1], "too little"), ([90, -2], "negative")],
)
def test_measuring_stops_at_the_first_impossible_reading_and_keeps_the_rest(luminances, words, tmp_path):
    readings = iter([(each,) * 3 for each in [*luminances, 50]])
    meter, path = SimpleNamespace(read=lambda *_: readings), tmp_path / "readings.csv"
    origin = Origin(meter="PR-650", display_type="SpyderX: Standard LED")
    with pytest.raises(UserError, match=f"{words}.*cap off"):
        measure([WHITE, BLACK, (0, 200, 0), WHITE], meter, None, origin=origin, path=path)
    assert len(list(readings)) == 1 and path.exists() == (len(luminances) > 1)
    if path.exists():
        assert (len(read_readings(path)), read_readings(path).origin) == (len(luminances) - 1, origin)
