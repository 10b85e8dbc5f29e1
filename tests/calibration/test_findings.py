"""Stations that the test rig cannot be."""

import pytest
from msgspec.structs import replace

from flickerlab.controller.monitor import findings
from flickerlab.display.window.colour_path import EDID_HEADER, describe_lut, describe_monitor
from flickerlab.protocol.instruments import LINEAR, UNREADABLE, Desktop, DiskTried, Surveyed
from tests.scripted import INFO

DESKTOP = Desktop(
    compositor=False,
    xwayland=False,
    vrr_capable=True,
    mode_px=(1920, 1200),
    native_px=(1920, 1200),
    transformed=False,
    screensaver_s=0,
    dpms_s=0,
    locker=False,
    output="HDMI-1",
    broadcast_rgb="Automatic",
    coarse_clock_s=0.004,
)
SURVEY = Surveyed(
    id="0" * 32,
    lock="locked",
    lock_finding="",
    lock_remedy="A remedy.",
    refresh_hz=100,
    swap_intervals_s=(0.01,) * 50,
    swaps="flip",
    copy_finding="",
    copy_remedy="A remedy.",
    flip_clock="driver",
    late_after_still_s=(0.0, 0.01, 0.0),
    pixels_read=100,
    pixels_wrong=0,
    largest_pixel_error=0,
    read_from="server",
    click_errors_s=(0.0004,) * 10,
    click_clock="event",
    desktop=DESKTOP,
)


@pytest.mark.parametrize(
    ("survey", "desktop", "faults"),
    [
        ({}, {}, {}),
        ({"lock": "not_fixed"}, {}, {"vsync lock": "fail", "variable refresh": "fail"}),
        ({"swap_intervals_s": (0.008, 0.012) * 25}, {}, {"jitter": "warn"}),
        ({"swap_intervals_s": (0.01, 0.02) * 25}, {}, {"jitter": "warn"}),
        ({"refresh_hz": 30, "swap_intervals_s": (1 / 30,) * 50}, {}, {"refresh": "warn"}),
        ({"pixels_wrong": 1}, {}, {"pixel read-back": "fail"}),
        ({"click_clock": "dispatch"}, {}, {"click timestamps": "fail"}),
        ({}, {"xwayland": True}, {"compositor": "fail"}),
        ({"swaps": "copy", "lock": "not_fixed"}, {}, {"page flips": "fail"}),
        ({"swaps": "copy"}, {"compositor": True}, {"page flips": "fail", "compositor": "fail"}),
        ({}, {"compositor": True}, {"compositor": "warn"}),
        ({"late_after_still_s": (0.004, 0.01, 0.0)}, {}, {"self refresh": "warn"}),
        ({}, {"broadcast_rgb": "Limited 16:235"}, {"signal range": "fail"}),
        ({}, {"mode_px": (1920, 1080), "native_px": None}, {"signal range": "warn", "scaling": "fail"}),
        ({}, {"mode_px": (1920, 1080), "native_px": None, "output": "eDP-1"}, {"scaling": "fail"}),
        ({}, {"coarse_clock_s": 0.001}, {"input clock": "warn"}),
        ({}, {"transformed": True}, {"scaling": "fail"}),
        ({}, {"native_px": (3840, 2400)}, {"scaling": "fail"}),
        ({}, {"dpms_s": 600}, {"screensaver": "warn"}),
    ],
)
def test_each_fault_fails_its_own_check_with_a_remedy(survey, desktop, faults):
    survey = replace(SURVEY, **survey)
    found = [*findings.judge_timing(survey), *findings.judge_flips(survey)]
    found += findings.judge_desktop(replace(DESKTOP, **desktop), INFO, survey.swaps)
    bad = [
        each
        for each in (*found, findings.judge_pixels(survey), findings.judge_clicks(survey))
        if each.status in ("warn", "fail")
    ]
    assert {each.check: each.status for each in bad} == faults and all(each.remedy for each in bad)


@pytest.mark.parametrize(("free", "sync_s", "status"), [(5e9, 0.01, "ok"), (5e9, 0.5, "warn"), (5e7, 0.01, "fail")])
def test_disks(free, sync_s, status):
    assert findings.judge_disk("disk", DiskTried(id="", free_bytes=free, slowest_sync_s=sync_s)).status == status


@pytest.mark.parametrize("size", [256, 1024, 4096])
def test_luts_of_any_size(size):
    linear = [round(at * 65535 / (size - 1)) for at in range(size)]
    assert describe_lut([linear] * 3)[0] == describe_lut([[at * 65536 // size for at in range(size)]] * 3)[0] == LINEAR
    warm, warmer = (describe_lut([linear, linear, [int(each * gain) for each in linear]])[0] for gain in (0.99, 0.98))
    assert len({LINEAR, warm, warmer}) == 3
    assert describe_lut([[], [], []])[0] == UNREADABLE


def test_a_monitor_is_known_by_its_edid_output_and_station():
    def edid(serial):
        descriptors = b"\1" * 18 + b"\0\0\0\xfc\0Model 24\n    " + b"\0\0\0\xff\0" + serial.ljust(13)
        return (EDID_HEADER.ljust(54, b"\1") + descriptors).ljust(128, b"\1")

    assert describe_monitor("a", "DP-1", edid(b"S1"))[1] == "Model 24 (S1) on output DP-1"
    places = [("a", "DP-1", b"S1"), ("a", "DP-1", b"S2"), ("a", "DP-2", b"S1"), ("b", "DP-1", b"S1")]
    assert len({describe_monitor(station, output, edid(serial))[0] for station, output, serial in places}) == 4
