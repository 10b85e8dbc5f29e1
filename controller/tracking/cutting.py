"""One trial's part of a recording. Live samples and a tracker's files both go through here."""

from ...model.gaze.recording import Samples, Size, TimedFixations
from ...model.gaze.resampling import Floats
from ...protocol.messages import centred
from ..paradigms.scoring import time_zero_s
from ..storage.gaze import TrialGaze
from ..storage.recorded import RecordedResult, RecordedStation


def span_s(result: RecordedResult) -> tuple[float, float]:
    """From the opening to the result. The opening blank may have been up for long, and only its last second counts."""
    onset_s = next((flip.shown_s for flip in result.flips if flip.phase != "blank"), result.ended_s)
    return max(result.flips[0].shown_s, onset_s - 1), result.ended_s


def cut(
    result: RecordedResult,
    station: RecordedStation,
    picture_px: Size,
    source: str,
    samples: Samples,
    fixations: TimedFixations | None = None,
) -> TrialGaze | None:
    """From the station's screen pixels and clock. None without a search, or if nothing was recorded in the trial."""
    if (zero_s := time_zero_s(result)) is None:
        return None
    left, top = centred(picture_px, (station.width_px, station.height_px))

    def placed(x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return x - left, y - top

    samples = samples.between(*span_s(result))
    fixations = fixations.between(*span_s(result)) if fixations and not len(samples.time_s) else None
    if not (len(samples.time_s) or (fixations and len(fixations.x))):
        return None
    return TrialGaze(
        source=source,
        zero_s=zero_s,
        end_s=result.ended_s,
        samples=Samples(samples.time_s, *placed(*samples[1:])),
        fixations=fixations and TimedFixations(*fixations[:2], *placed(*fixations[2:])),
    )
