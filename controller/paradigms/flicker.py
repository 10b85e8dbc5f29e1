"""Two pictures take turns, with a blank between them, until a click or the timeout. The solution follows."""

from msgspec.structs import replace

from ...model.region import Region
from ...protocol.messages import Accept, Image, Layer, Overlay, Stage, Step, Trial
from ..storage.recorded import RecordedResult, RecordedStation
from ..storage.records import Score
from .plan import TrialPlan
from .scoring import judge_click, judge_timing, px_per_deg

PHOTODIODE_LEVELS = {"blank": 0, "first": 255, "second": 160}


def timeline(plan: TrialPlan) -> Trial:
    settings = plan.settings
    blank = Step(phase="blank", duration_ms=settings.blank_ms)

    def picture(phase: str, digest: str, *over: Overlay) -> Step:
        layers: tuple[Layer, ...] = Image(digest=digest), *over
        return Step(phase=phase, duration_ms=settings.image_ms, layers=layers, photodiode=PHOTODIODE_LEVELS[phase])

    search = Stage(
        name="search",
        steps=(picture("first", plan.first), blank, picture("second", plan.second), blank),
        repeat=True,
        accepts=(Accept(input="click", then="solution"),),
        timeout_s=settings.timeout_s,
        then="solution",
    )
    solution = Stage(
        name="solution",
        steps=(blank, picture("first", plan.first, plan.outline), blank, picture("second", plan.second, plan.outline)),
        repeat=True,
        timeout_s=settings.solution_s,
        feedback=True,
    )
    return Trial(
        id=plan.id,
        stages=(Stage(name="opening", steps=(blank,), then="search"), search, solution),
        background=plan.backdrop or (settings.grey, settings.grey, settings.grey),
        photodiode=settings.photodiode,
        allow_fast_flashes=settings.allow_fast_flicker,
        banner=plan.banner,
    )


def score(result: RecordedResult, region: Region, *, station: RecordedStation, tolerance_deg: float) -> Score:
    onset_s, second_s = (
        next((flip.shown_s for flip in result.flips if flip.phase == phase), None) for phase in ("first", "second")
    )
    if result.ending == "interrupted" or onset_s is None:
        return Score()
    timed = judge_timing(result, onset_s, locked=station.vsync_locked)
    if not result.responses:
        return replace(timed, outcome="timeout" if result.ending == "timeout" else "aborted")
    click = result.responses[0]
    distance_px = region.distance_px(click.x, click.y)
    anticipation = second_s is None or click.time_s < second_s
    return replace(
        timed,
        outcome=judge_click(distance_px, anticipation=anticipation, tolerance_px=tolerance_deg * px_per_deg(station)),
        response_time_s=click.time_s - onset_s,
        click_x=click.x,
        click_y=click.y,
        distance_px=distance_px,
        anticipation=anticipation,
    )
