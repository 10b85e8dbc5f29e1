"""The real dispread, kept away from every device."""

import os
import shlex
import shutil

import numpy as np
import pytest

from flickerlab.calibration.argyll import ArgyllMeter
from flickerlab.calibration.patches import verification_patches
from flickerlab.errors import UserError
from tests.rig.isolation import can_isolate, isolated

DISPREAD = shutil.which("dispread")
pytestmark = pytest.mark.skipif(not (DISPREAD and can_isolate()), reason="needs ArgyllCMS, and namespaces to run it in")

PATCHES = verification_patches(colour=True, short=False)[1:13]


class FileScreen:
    def __init__(self, path):
        self.path = path

    def show(self, rgb):
        self.path.write_text(" ".join(map(str, rgb)))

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
