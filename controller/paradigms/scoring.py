"""From a trial's raw result to its outcome. It goes by the names of stages and phases, and runs no paradigm's code."""

import math

from msgspec.structs import replace

from ...model.region import Region
from ...protocol.messages import StationInfo
from ..storage.recorded import RecordedResponse, RecordedResult, RecordedStation, RecordedTrialSettings
from ..storage.records import Outcome, Score
from .timing import judge_timing

BEFORE_CHANGE = ("first", "blank")  # the phases that can open a search
_SEARCH = ("search", "")  # format 1 had no stages
_TIMED = ("preview", *_SEARCH)


def px_per_deg(station: RecordedStation | StationInfo) -> float:
    """At the middle of the screen."""
    return station.viewing_distance_cm * math.tan(math.radians(1)) * station.px_per_cm


def time_zero_s(result: RecordedResult) -> float | None:
    """What response times count from, on the station's clock. None if the trial ended before it."""
    return next((flip.shown_s for flip in result.flips if flip.stage in _TIMED and flip.phase != "blank"), None)


def judge_click(distance_px: float, *, anticipation: bool, tolerance_px: float) -> Outcome:
    return "hit" if distance_px <= tolerance_px and not anticipation else "miss"


def score(
    result: RecordedResult, region: Region | None, *, station: RecordedStation, settings: RecordedTrialSettings
) -> Score:
    """A catch trial has no region."""
    if result.ending == "interrupted" or all(flip.stage == "opening" or flip.phase == "blank" for flip in result.flips):
        return Score()
    zero_s = time_zero_s(result)
    changes = (flip for flip in result.flips if flip.stage in _SEARCH and flip.phase not in BEFORE_CHANGE)
    change_s = next((flip.shown_s for flip in changes), math.inf)
    tolerance_px = settings.hit_tolerance_deg * px_per_deg(station)

    def hits(click: RecordedResponse) -> bool:
        distance_px = region.distance_px(click.x, click.y) if region else math.inf
        return judge_click(distance_px, anticipation=click.time_s < change_s, tolerance_px=tolerance_px) == "hit"

    rating = next((each.input for each in result.responses if each.stage.startswith("confidence")), None)
    answers = [each for each in result.responses if not each.stage.startswith("confidence")]
    key = next((each for each in answers if each.input != "click"), None)
    clicks = [each for each in answers if each.input == "click"]
    click = next((each for each in clicks if settings.end_on_wrong_click or hits(each)), None)
    said_no = bool(key and settings.offers_no and key.input == settings.no_key)
    early = bool(key and key.time_s < change_s)
    scored = replace(
        judge_timing(result, result.ended_s if zero_s is None else zero_s, locked=station.vsync_locked),
        confidence=None if rating is None else settings.rating_keys.index(rating) + 1,
        wrong_clicks=len(clicks) - bool(click),
    )
    complete = click or said_no or early or (key and settings.response != "key-click")
    if not complete and result.ending in ("stopped", "aborted"):
        return replace(scored, outcome="aborted")

    outcome: Outcome
    response = key or click
    if region is None and (clicks or (key and not said_no)):
        outcome, response, click = "false_alarm", answers[0], next(iter(clicks), None)
    elif region is None:
        outcome = "correct_rejection" if said_no or settings.response != "yes-no" else "timeout"
    elif not complete:
        outcome = "timeout"
    else:
        outcome = "miss" if said_no or early or (click and not hits(click)) else "hit"
    if response is None:
        return replace(scored, outcome=outcome)
    return replace(
        scored,
        outcome=outcome,
        response_time_s=None if zero_s is None or response.time_s < zero_s else response.time_s - zero_s,
        response_phase=next((each.phase for each in reversed(result.flips) if each.shown_s <= response.time_s), None),
        locate_time_s=click.time_s - response.time_s if click and click.stage == "locate" else None,
        click_x=click.x if click else None,
        click_y=click.y if click else None,
        distance_px=region.distance_px(click.x, click.y) if region and click else None,
        anticipation=response.time_s < change_s,
    )
