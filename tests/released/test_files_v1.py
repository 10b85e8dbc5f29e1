"""What release 0.1.0 stored beside a study's record, used with today's code."""

import json
import re
from datetime import UTC, datetime

import numpy as np
import pytest
from cryptography import x509

import flickerlab
from flickerlab.console.client import Client
from flickerlab.console.server import serving
from flickerlab.controller.monitor.traces import verify_timing
from flickerlab.controller.stations import known_stations
from flickerlab.display.agent.journal import Journal
from tests.calibration import traces
from tests.controller.stations.paired_display import display, free_port
from tests.released.comparing import assert_holds, by_trial, exported, printed
from tests.rig.screen import rig
from tests.waiting import until


def home_of(folder):
    return {"XDG_CONFIG_HOME": str(folder / "config"), "XDG_STATE_HOME": str(folder / "state")}


@pytest.fixture
def at_controller(v1, monkeypatch):
    for name, value in home_of(v1 / "controller").items():
        monkeypatch.setenv(name, value)


def test_a_saved_model_predicts_what_it_did(v1, expected):
    (v1 / "south" / "results.sqlite").unlink()
    found = printed("predict", v1 / "south", "--set", f"model.start_from={v1 / 'model.json'}")
    assert_holds(found, expected["predict_from_model"], rel=1e-3)


def test_a_saved_model_goes_on_learning(v1):
    start = {"model.start_from": str(v1 / "model.json")}
    assert flickerlab.Study(v1 / "south", start).fit().label == "a fit to 24 trials of 9 participants"


def test_gaze_priors_give_their_ages_their_saccades(v1, expected):
    from flickerlab.analysis.gaze import api as gaze

    found = printed("gaze", "priors", "--priors", v1 / "gaze-priors.json")
    assert_holds(
        *([each for each in groups if ".csv" in each["biases"]] for groups in (found, expected["gaze_priors"]))
    )
    priors = gaze.Priors.read(v1 / "gaze-priors.json")
    # The made-up fixations were normal about the centre, with these SDs, at 24 pixels a degree.
    for age, sd_px in ((5, 60), (30, 110)):
        amplitudes_deg = gaze.viewing_biases(age, priors).sample(5000, np.random.default_rng(0))[:, 0]
        assert np.median(amplitudes_deg) == pytest.approx(2 * np.sqrt(np.log(2)) * sd_px / 24, rel=0.12)


def test_readings_fit_as_they_did(v1, expected):
    found = printed("calibrate", "fit", v1 / "readings.csv", "--plot", v1 / "fit.png")
    names = ("gamma", "luminance_cd_m2", "black_cd_m2", "cct_k", "white_xy", "primaries_xy", "within_tolerance")
    assert_holds(found, {name: expected["calibrate_fit"][name] for name in names}, rel=1e-3)


def test_a_journals_result_is_delivered_whole(v1):
    path = v1 / "station/state/flickerlab/display/journal"
    record = json.loads(path.read_bytes().splitlines()[-1].partition(b" ")[2])
    old = record["result"]
    for _ in range(2):  # opening rewrites it
        (result,) = Journal(path).held(record["store"])
        (click,) = result.responses
        assert {name: getattr(click, name) for name in old["click"]} == old["click"]
        assert [{name: getattr(flip, name) for name in old["flips"][0]} for flip in result.flips] == old["flips"]
        assert [flip.refreshes for flip in result.flips[:2]] == [old["blank_refreshes"], old["image_refreshes"]]


def test_stored_flips_verify_against_a_photodiode_as_they_did(v1):
    study = flickerlab.Study(v1 / "north")
    results, phases = study.results(), [(99, "grey")]
    (session,) = (each for each in results.sessions.values() if each.photodiode)
    with study.store() as store:
        for result in (store.result(trial.id) for trial in results.trials if trial.session == session.id):
            phases += [*((flip.shown_s, flip.phase) for flip in result.flips), (result.ended_s + 0.5, "grey")]
    np.savetxt(
        v1 / "trace.csv", np.c_[*vars(traces.record(phases)).values()], "%.6f", ",", header="time_s,level", comments=""
    )
    verify_timing(study, [v1 / "trace.csv"], session=session.id)
    assert_holds(study.results().sessions[session.id].photodiode, session.photodiode, rel=0.01)


def test_the_keys_connect_and_the_station_has_its_result_and_its_profile(v1, expected, at_controller):
    assert_holds(printed("station", "list"), expected["stations"])
    old, new = re.search(r"\d+$", known_stations()[0].address)[0], free_port()
    for path in (v1 / "station/config/flickerlab/station.toml", v1 / "controller/config/flickerlab/stations.json"):
        path.write_text(re.sub(rf"(port = |127\.0\.0\.1:){old}", rf"\g<1>{new}", path.read_text()))

    def outcomes():
        return [row["outcome"] for row in exported(v1 / "north").values() if row["participant"] == "P05"]

    def connected(controller):
        try:
            return controller.connect("booth")
        except flickerlab.UserError as error:
            assert "did not answer" in str(error)  # the display is still starting

    assert outcomes() == ["hit", "interrupted"]
    # A study may demand a recent verification, which counts only if the profile has kept its id.
    study = flickerlab.Study(v1 / "north", {"calibration.verify_within_days": 3650})
    with rig(width=640, height=480) as screen, display(screen.env | home_of(v1 / "station")):
        with flickerlab.Controller(study) as controller, until(lambda: connected(controller), 90) as station:
            assert (station.info.name, station.info.site, station.info.viewing_distance_cm) == ("booth", "North", 60)
            session = controller.session(
                station, "Try2", mode="pilot", answers={"consent": "participant", "glasses": "No"}
            )
            calibration = session.record.calibration
        history = printed("calibrate", "history", "--display", "booth")
    assert outcomes() == ["hit", "hit"]
    assert (calibration["profile_id"], calibration["verification_passed"]) == (
        expected["calibration"]["profile_id"],
        True,
    )
    assert_holds(history, expected["calibration"]["history"])


def test_the_consoles_token_and_certificate_still_serve(v1, expected, at_controller):
    folder = v1 / "controller/config/flickerlab/console"
    token, pem = (folder / "token").read_text(), (folder / "tls.pem").read_bytes()
    certificate = x509.load_pem_x509_certificate(pem)
    with serving(flickerlab.Lab(flickerlab.Study(v1 / "south")), port=0, tls=True) as console:
        client = Client(console.url, token, fingerprint=console.fingerprint)
        client.export(v1 / "served.csv")
    assert_holds(by_trial((v1 / "served.csv").read_text("utf-8-sig")), by_trial(expected["exports"]["south"]))
    expired = certificate.not_valid_after_utc < datetime.now(UTC)  # then it is replaced, as the release did
    assert ((folder / "tls.pem").read_bytes() == pem) != expired
