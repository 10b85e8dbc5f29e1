"""What a profile does to a session."""

from datetime import UTC, datetime, timedelta

import colour
import numpy as np
import pytest
from msgspec.structs import replace

from flickerlab.calibration.colorimetry import difference
from flickerlab.calibration.correction import Correction
from flickerlab.calibration.patches import verification_patches
from flickerlab.calibration.profile import Origin
from flickerlab.calibration.settings import Target
from flickerlab.calibration.verifying import verify
from flickerlab.controller.monitor.colours import colours_for, pairs_as_shown
from flickerlab.controller.monitor.state import forget, install, keep, probe
from flickerlab.controller.study.creating import create_study
from flickerlab.errors import UserError
from flickerlab.stimuli.reading.pictures import read_picture
from tests.calibration.monitors import MONITORS, SRGB, Monitor, power, profile_of
from tests.scripted import INFO, ScriptedStation
from tests.studies import make_study, reopen, scene, sit, write_pair

BRIGHT, WIDE = MONITORS["gamma 2.4, bright and blue"], MONITORS["unequal gammas, wide gamut"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("calibrated"), 2)


def station_with(monitor):
    station = ScriptedStation()
    return station, install(station, profile_of(monitor))


def test_without_a_profile_nothing_changes(study):
    colours = colours_for(study, ScriptedStation(), "real")
    assert (colours.record, colours.show, colours.warnings) == (None, None, [])
    assert colours.catalogue == study.catalogue()


def test_a_profile_changes_the_features_but_not_the_pixels(tmp_path):
    study = make_study(tmp_path, 2, trial__solution_s=0)
    station, profile = station_with(monitor := Monitor(power(2.8)))
    sit(study, station=station)
    (session,) = study.results().sessions.values()
    assert (session.calibration["profile_id"], session.calibration["corrected"]) == (profile.id, False)
    assert {each.original_digest for each in study.stimuli()} <= station.pictures
    with study.store() as store:
        catalogue = store.catalogue(session.catalogue)
    for stimulus, pair in zip(study.stimuli(), catalogue, strict=True):
        before, after = (
            study.space.from_lab(colour.XYZ_to_Lab(monitor.xyz(read_picture(path)[stimulus.region.mask()]) / 80))
            for path in (stimulus.pair.original, stimulus.pair.changed)
        )
        really = np.linalg.norm(after - before, axis=1).mean()
        assert pair.features.change_magnitude == pytest.approx(really, rel=0.003) != stimulus.features.change_magnitude


def test_a_profile_is_for_its_own_monitor_and_lut(study):
    station, profile = station_with(Monitor())
    station.lut = "warm"
    with pytest.raises(UserError, match="LUT is not the one"):
        colours_for(study, station, "real")
    assert colours_for(study, station, "pilot").record is None
    with pytest.raises(UserError, match="another video LUT"):
        install(station, profile)
    station.monitor = "b" * 64
    colours = colours_for(study, station, "real")
    assert colours.record is None and "not of monitor b" in colours.warnings[-1]
    with pytest.raises(UserError, match="not of monitor b"):
        install(station, profile)


def test_simulated_readings_stay_off_real_stations():
    with pytest.raises(UserError, match="Simulated"):
        real = ScriptedStation(info=replace(INFO, simulated=False))
        install(real, replace(profile_of(Monitor()), origin=Origin(simulated=True)))


def test_a_study_can_demand_a_recent_pass(study):
    strict, (station, profile) = reopen(study, calibration__verify_within_days=7), station_with(Monitor())

    def check(monitor, days_ago):
        verification = verify(profile, monitor.read(verification_patches(colour=True, short=True)))
        at = (datetime.now(UTC) - timedelta(days_ago)).isoformat()
        keep(station, probe(station), "verification", replace(verification, at=at))

    def refusal():
        with pytest.raises(UserError) as caught:
            colours_for(strict, station, "real")
        return str(caught.value)

    assert "not been verified" in refusal()
    assert "not been verified" in colours_for(strict, station, "pilot").warnings[0]
    check(Monitor(), 8)
    assert "last passed" in refusal()
    check(Monitor(), 6)
    assert colours_for(strict, station, "real").record["verification_passed"] is True
    check(Monitor(white_cd_m2=60), 0)
    assert "failed its last" in refusal()
    forget(station)
    assert "no profile" in refusal()


def test_two_corrected_monitors_show_the_same_colours():
    pixels = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    first, second = (each.xyz(Correction(profile_of(each).response, Target())(pixels)) for each in (BRIGHT, WIDE))
    white = SRGB.sum(axis=1) * 80
    assert difference(BRIGHT.xyz(pixels), WIDE.xyz(pixels), white).mean() > 3
    assert difference(first, second, white).mean() < 0.3
    assert difference(first, Monitor(black_cd_m2=0.2).xyz(pixels), white).mean() < 0.3


def test_a_change_that_correction_loses_is_refused(tmp_path):
    changes = {
        "fine": ((120, 90, 60), (90, 120, 60)),
        "dark": ((0, 0, 0), (16, 16, 16)),
        "faint": ((100, 100, 100), (101, 101, 101)),
    }
    for seed, (name, colours) in enumerate(changes.items()):
        original, changed = scene(seed), scene(seed)
        original[40:70, 60:90], changed[40:70, 60:90] = colours
        write_pair(tmp_path / "source", name, original, changed)
    study = create_study(tmp_path / "study", source=tmp_path / "source", settings={"calibration.correct": True}).study
    station, profile = station_with(Monitor(white_cd_m2=1000, black_cd_m2=0.9))
    remarks = {name: each.remark for name, each in pairs_as_shown(study, profile).items()}
    assert remarks == {"dark": "clipped", "faint": "rounded away", "fine": ""}
    with pytest.raises(UserError, match=r"(?s)dark.*clipped.*faint.*rounded away"):
        colours_for(study, station, "real")


def test_a_dim_monitor_cannot_be_corrected(study):
    with pytest.raises(UserError, match="reaches 60 cd/m²"):
        colours_for(reopen(study, calibration__correct=True), station_with(Monitor(white_cd_m2=60))[0], "real")
