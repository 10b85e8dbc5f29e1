"""Calibrating and examining a real window, with a simulated meter on its pixels."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
from Xlib import X, Xatom

from flickerlab.calibration.colorimetry import difference
from flickerlab.calibration.meters import CommandMeter, TypedMeter
from flickerlab.calibration.reading_files import read_readings
from flickerlab.controller.controller import Controller
from flickerlab.controller.events import Alert, TrialBegan, TrialEnded
from flickerlab.controller.monitor.calibrating import install_fit, measure_monitor, open_station, verify_monitor
from flickerlab.controller.monitor.doctor import examine
from flickerlab.controller.monitor.state import install, probe, read_monitor_state
from flickerlab.controller.stations import connect_station
from flickerlab.errors import UserError
from flickerlab.protocol.messages import TrialResult
from flickerlab.stimuli.reading.pictures import read_picture
from tests.calibration.monitors import MONITORS, SRGB, Monitor, PixelMeter, profile_of
from tests.controller.stations.driving import begin, next_of
from tests.controller.stations.paired_display import configure_paired, display
from tests.rig.screen import rig
from tests.studies import COMMAND, HEIGHT, WIDTH, flickerlab, make_study
from tests.waiting import until

BRIGHT = MONITORS["gamma 2.4, bright and blue"]
SIZE = {"width": 400, "height": 300}


@pytest.fixture
def screen():
    with rig(**SIZE) as screen:
        yield screen


def environment(screen):
    return screen.env | {name: value for name, value in os.environ.items() if name.startswith("XDG_")}


def set_lut(screen, blue=1.0):
    (crtc,) = screen.server.screen().root.xrandr_get_screen_resources().crtcs
    ramp = [257 * level for level in range(256)]
    screen.server.xrandr_set_crtc_gamma(crtc, 256, ramp, ramp, [int(each * blue) for each in ramp])
    screen.server.sync()


def cover(screen, x, y):
    window = screen.server.screen().root.create_window(x, y, 30, 30, 0, X.CopyFromParent, background_pixel=0x102030)
    window.map()
    screen.server.sync()
    return window


def test_a_lut_changed_in_or_just_before_a_trial_is_in_its_result_whatever_becomes_of_the_controller(screen):
    configure_paired()

    def connect():
        return connect_station("bench", store_id="store", timeout_s=30)

    def changes(result):
        return [incident for incident in result.incidents if incident.kind == "colours_changed"]

    with display(environment(screen)):
        with connect() as station:
            begin(station, timeout_s=600, solution_s=0)
        with screen.photodiode(200, 150) as photodiode:  # no controller is there
            set_lut(screen, 0.8)
            changed_s = time.monotonic()
            until(lambda: sum(change.time_s > changed_s for change in photodiode) > 2)
            set_lut(screen)
        screen.click(200, 150)
        with connect() as station:
            result = next_of(station, TrialResult)
            (incident,) = changes(result)
            assert incident.time_s < changed_s < incident.time_s + incident.duration_s
            station.acknowledge(result.trial_id)

            probe(station)
            set_lut(screen, 0.8)
            begin(station, timeout_s=0.3, solution_s=0)
            result = next_of(station, TrialResult)
            assert changes(result)[0].time_s < result.flips[1].shown_s

            probe(station)
            begin(station, timeout_s=0.3, solution_s=0)
            assert not changes(next_of(station, TrialResult))


def test_a_colour_matrix_counts_as_part_of_the_lut(screen):
    (output,) = screen.server.screen().root.xrandr_get_screen_resources().outputs

    def lut_with(blue):
        words = [word for value in np.diag([1, 1, blue]).flat for word in divmod(int(value * 2**32), 2**32)[::-1]]
        screen.server.xrandr_change_output_property(
            output, screen.server.intern_atom("CTM"), Xatom.INTEGER, X.PropModeReplace, (32, words)
        )
        screen.server.sync()
        return probe(station).lut

    configure_paired()
    with display(environment(screen)), connect_station("bench", store_id="store", timeout_s=30) as station:
        assert probe(station).lut == lut_with(1) == "linear"
        assert len({"linear", lut_with(0.8), lut_with(0.7)}) == 3


def test_a_remote_station_is_measured_through_interruptions_and_keeps_its_profile(screen, tmp_path):
    configure_paired()
    path, covers = tmp_path / "readings.csv", []

    def stop():
        raise KeyboardInterrupt

    def measure(mishap=lambda: None):
        patches = count(1)
        meter = PixelMeter(screen, BRIGHT, lambda: next(patches) == 4 and mishap())
        return measure_monitor(station, meter, path, short=True)

    with display(environment(screen)):
        until(lambda: screen.pixel(1, 1) != (0, 0, 0))
        with open_station("bench") as station:
            cover(screen, 0, 0)  # a terminal beside the patch
            mishaps = (
                (stop, "Stopped"),
                (lambda: screen.press("Escape") and time.sleep(0.2), "Escape"),
                (lambda: covers.append(cover(screen, 150, 100)), "covers"),
                (lambda: set_lut(screen, 0.8), "LUT changed"),
            )
            for number, (mishap, words) in enumerate(mishaps, 1):
                with pytest.raises(UserError, match=rf"{words}.*\n{3 * number} of 32 readings are in"):
                    measure(mishap)
                while covers:
                    covers.pop().destroy()
                set_lut(screen)
            readings = measure()
            assert screen.pixel(350, 298) != screen.pixel(399, 298) == (128, 128, 128)  # the progress bar
            np.testing.assert_allclose(read_readings(path).xyz, BRIGHT.xyz(readings.rgb), atol=1e-5)
            with pytest.raises(UserError, match="finished"):
                measure()
            profile = install_fit(station, readings).profile
            assert verify_monitor(station, PixelMeter(screen, BRIGHT)).passed
            assert not verify_monitor(station, PixelMeter(screen, Monitor())).passed
            with pytest.raises(UserError, match="0, 0, 0 reads 150"):
                verify_monitor(station, CommandMeter("echo 150", "Y", settle_s=0))
        until(lambda: screen.pixel(145, 95) == (128, 128, 128))  # the last patch goes with its controller
        with open_station("bench") as station:
            monitor = read_monitor_state(station)
            assert monitor.profile == profile and [each.passed for each in monitor.history] == [True, False]


def test_a_patch_waits_for_a_slow_typist(screen, tmp_path, monkeypatch):
    for name, value in screen.env.items():
        if not name.startswith("XDG_"):
            monkeypatch.setenv(name, value)
    questions, told = count(), []

    def typist(_):
        if (question := next(questions)) == 0:
            time.sleep(2.5)  # longer than the link may be silent
            return "eighty"
        assert question < 20
        return f"{BRIGHT.xyz(screen.pixel(200, 150))[1]:.2f}".replace(".", ",")

    with open_station() as station:
        readings = measure_monitor(station, TypedMeter("Y", typist, told.append), tmp_path / "typed.csv")
        assert install_fit(station, readings).profile.summary.gamma == pytest.approx(2.4, abs=0.02)
    assert len(told) == 1 and "eighty" in told[0]


def test_a_corrected_session_waits_for_its_lut_and_is_verified_by_photodiode(screen, tmp_path):
    settings = {
        "trial__image_ms": 300,
        "trial__timeout_s": 1.2,
        "trial__solution_s": 0,
        "trial__photodiode": "top-left",
    }
    study, events = make_study(tmp_path, 2, calibration__correct=True, **settings), []
    left, top = (SIZE["width"] - WIDTH) // 2, (SIZE["height"] - HEIGHT) // 2

    def told(kind):
        return [event for event in events if isinstance(event, kind)]

    def pressing_until(condition):
        return until(lambda: condition() or not screen.press("space"))

    def picture():
        shot = screen.screenshot()[top : top + HEIGHT, left : left + WIDTH][[3, 90], ::9]
        return [shot] if np.ptp(shot, axis=1).all() else None

    def errors(shown, meant):
        return difference(BRIGHT.xyz(shown), Monitor(black_cd_m2=0.2).xyz(meant), SRGB.sum(axis=1) * 80)

    with (
        Controller(study) as controller,
        controller.connect(env=environment(screen)) as station,
        screen.photodiode(5, 5) as photodiode,
        ThreadPoolExecutor() as pool,
    ):
        install(station, profile_of(BRIGHT))
        session = controller.session(station, "P1")
        session.follow(events.append)
        running = pool.submit(session.run)
        try:
            (began,) = pressing_until(lambda: told(TrialBegan))
            set_lut(screen, 0.7)
            margin, shot = screen.pixel(390, 290), until(picture)[0]
            assert "LUT has changed" in until(lambda: told(Alert))[0].text
            time.sleep(0.3)
            assert len(session.trials()) == 1
            set_lut(screen)
            pressing_until(lambda: len(told(TrialEnded)) == 2)
            pressing_until(running.done)
        finally:
            session.stop()
        assert running.result() == "completed"

    meant = read_picture(began.stimulus.pair.original)[[3, 90], ::9]
    assert errors(meant, meant).mean() > 3 and errors(shot, meant).max() < 1
    assert errors(margin, (128, 128, 128)) < 1
    trace = tmp_path / "trace.csv"
    trace.write_text("time_s,level\n" + "".join(f"{at_s},{(rgb[1] / 255) ** 2.2}\n" for at_s, rgb in photodiode))
    command = [*COMMAND, "doctor", study.folder, "--photodiode", trace, "--json"]
    verdict = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)["photodiode"]
    # A loaded machine may really mistime a flip, but none can go missing.
    assert (verdict["missed"], verdict["wrong_picture"], verdict["trials_covered"]) == (0, 0, 2)
    assert -2 < verdict["lag_ms"] < 20
    (record,) = study.results().sessions.values()
    assert record.photodiode == verdict and record.calibration["corrected"]


def test_doctor_passes_a_good_station(screen, tmp_path):
    done = flickerlab("doctor", "--json", "--out", tmp_path / "report.txt", env=environment(screen))
    report = json.loads(done.stdout)
    statuses = {each["check"]: each["status"] for each in report["findings"]}
    assert report["fit"] and report["survey"]["refresh_hz"] == pytest.approx(60, abs=0.5)
    assert report["survey"]["click_clock"] == "event" and len(report["survey"]["click_errors_s"]) == 10
    assert {statuses[check] for check in ("vsync lock", "pixel read-back", "scaling", "compositor", "video LUT")} == {
        "ok"
    }
    assert "not verified by photodiode" in " ".join((tmp_path / "report.txt").read_text().split())


def test_doctor_names_each_fault_of_a_bad_station(monkeypatch, tmp_path):
    study = make_study(tmp_path, 1, calibration__correct=True, calibration__luminance_cd_m2=300)
    with rig(**SIZE, vsync=False) as screen:
        monkeypatch.setenv("DISPLAY", screen.env["DISPLAY"])
        with open_station() as station:
            before = probe(station)
            (output,) = screen.server.screen().root.xrandr_get_screen_resources().outputs
            edid = (8, list(b"\x00\xff\xff\xff\xff\xff\xff\x00".ljust(54, b"\1") + b"\0\0\0\xfc\0Test 24\n".ljust(74)))
            screen.server.xrandr_change_output_property(output, screen.server.intern_atom("EDID"), 19, 0, edid)
            screen.server.sync()
            install(station, profile_of(BRIGHT))
            set_lut(screen, 0.7)
            screen.server.set_screen_saver(600, 0, X.DefaultBlanking, X.DefaultExposures)
            cover(screen, 190, 140).set_selection_owner(screen.server.intern_atom("_NET_WM_CM_S0"), X.CurrentTime)
            screen.server.sync()
            diagnosis, after = examine(station, study), probe(station)
    bad = {each.check: each for each in diagnosis.findings if each.status in ("fail", "warn")}
    assert not diagnosis.fit and all(each.remedy for each in bad.values())
    assert {"vsync lock", "pixel read-back", "video LUT", "compositor", "screensaver", "correction"} <= set(bad)
    assert after.monitor != before.monitor and after.monitor_name.startswith("Test 24")


def test_fit_as_a_command(tmp_path):
    readings = BRIGHT.read()
    rows = "".join(",".join(map(str, row)) + "\n" for row in np.c_[readings.rgb, readings.xyz].tolist())
    (tmp_path / "lab.csv").write_text(f"R,G,B,X,Y,Z\n{rows}")
    fitted = json.loads(flickerlab("calibrate", "fit", "lab.csv", "--json", cwd=tmp_path).stdout)
    assert (fitted["gamma"], fitted["luminance_cd_m2"]) == pytest.approx((2.4, 160), rel=0.001)
    assert fitted["cct_k"] > 7000 and fitted["within_tolerance"] is False
    assert read_picture(tmp_path / "lab-fit.png").std() > 10


def test_a_meter_taken_off_for_its_cap_reads_nothing_until_it_is_back(screen, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", screen.env["DISPLAY"])
    seen = []

    class CappedMeter(PixelMeter):
        def read(self, patches, patch_screen):
            patch_screen.ask("Place cap on the instrument.")
            patch_screen.show((255, 0, 0))
            seen.append("red")
            raise UserError("That will do.")

    with open_station() as station, ThreadPoolExecutor() as pool:
        measuring = pool.submit(measure_monitor, station, CappedMeter(screen, BRIGHT), tmp_path / "readings.csv")
        until(lambda: screen.screenshot().min() == 0)  # the page's text
        screen.press("space")
        until(lambda: (screen.screenshot()[100:200, 150:250] == 255).all())
        seen.append("white")
        until(lambda: screen.press("space") and measuring.done())
        assert "That will do" in str(measuring.exception()) and seen == ["white", "red"]
