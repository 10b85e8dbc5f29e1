import numpy as np
import pytest
from msgspec.structs import replace

from flickerlab.controller.paradigms.outcomes import search_time
from flickerlab.controller.paradigms.scoring import score
from flickerlab.controller.paradigms.settings import TrialSettings
from flickerlab.controller.storage.participants import near_matches
from flickerlab.controller.storage.records import TrialRecord
from flickerlab.model.region import Region
from flickerlab.protocol.messages import Incident
from tests.protocol.samples import trial
from tests.scripted import INFO
from tests.trials import result_of

TRIAL = trial(image_ms=800, blank_ms=80, timeout_s=60)


def scored(result, station=INFO):
    mask = np.zeros((200, 400), bool)
    mask[100, 20:380] = True
    return score(result, Region.from_mask(mask), station=station, settings=TrialSettings().recorded)


@pytest.mark.parametrize(
    ("at", "outcome", "distance_px"),
    [((20, 100), "hit", 0), ((379, 109), "hit", 9), ((200, 111), "miss", 11), ((-5, 100), "miss", 25)],
)
def test_a_click_is_scored_against_the_region_itself(at, outcome, distance_px):
    found = scored(result_of(TRIAL, at=at, after_s=3.25))
    assert (found.outcome, found.distance_px, found.response_time_s) == (outcome, distance_px, 3.25)
    assert found.timing_ok and (found.image_ms_shown, found.blank_ms_shown) == pytest.approx((800, 80))


@pytest.mark.parametrize(("after_s", "outcome"), [(0.3, "miss"), (0.87, "miss"), (0.89, "hit")])
def test_a_click_before_the_second_picture_is_never_a_hit(after_s, outcome):
    found = scored(result_of(TRIAL, at=(50, 100), after_s=after_s))
    assert (found.outcome, found.anticipation) == (outcome, outcome == "miss")


def test_a_timeout_has_no_response_time():
    found = scored(result_of(TRIAL, "timeout"))
    assert (found.outcome, found.response_time_s, found.timing_ok) == ("timeout", None, True)


def test_a_late_flip_an_incident_and_an_unlocked_screen_each_spoil_the_verdict():
    good = result_of(TRIAL, after_s=5)
    late = list(good.flips)
    late[3] = replace(late[3], shown_s=late[3].shown_s + 0.01)
    assert "2 of 10 phases mistimed" in scored(replace(good, flips=tuple(late))).timing_notes
    lost = scored(replace(good, incidents=(Incident(kind="focus_lost", time_s=102),)))
    assert (lost.timing_ok, lost.timing_notes, lost.spoiled_at_s) == (False, "focus lost at 2.0 s", 2)
    assert not scored(good, replace(INFO, vsync_locked=False)).timing_ok


def test_the_notes_name_every_kind_of_incident():
    stalls = [Incident(kind="stall", time_s=102 + number) for number in range(6)]
    found = scored(
        replace(result_of(TRIAL, after_s=9), incidents=(*stalls, Incident(kind="colours_changed", time_s=101)))
    )
    assert (found.timing_notes, found.spoiled_at_s) == ("colours changed at 1.0 s; stall at 2.0 s and 5 times more", 1)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"outcome": "hit", "response_time_s": 4}, (4, True)),
        ({"outcome": "miss", "response_time_s": 4}, (4, False)),
        ({"outcome": "timeout"}, (60, False)),
        ({"outcome": "hit", "response_time_s": 4, "spoiled_at_s": 3}, (3, False)),
        ({"outcome": "miss", "response_time_s": 0.2, "anticipation": True}, None),
        ({"outcome": "timeout", "abandoned": True}, None),
        ({"outcome": "aborted"}, None),
    ],
)
def test_what_a_trial_tells_the_model(fields, expected):
    trial = TrialRecord(id="t", session="s", participant="p", position=1, pair="a", scene="a", stimulus="f", **fields)
    assert search_time(trial, TrialSettings().recorded) == expected


def test_near_matches_are_slips_and_not_neighbours():
    known = ["P07", "P08", "p-7", "7", "PO7", "Q7", "gjovik", "control7"]
    assert near_matches("P7", known) == ["P07", "p-7", "7", "PO7"]
    assert near_matches("Gjøvik", known) == ["gjovik"]
