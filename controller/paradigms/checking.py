"""Trying a trial's settings on a made-up pair, so that the flash limit is judged on the timeline itself."""

from bisect import bisect_left
from collections import defaultdict
from math import ceil

import msgspec
import numpy as np
from msgspec.structs import replace

from ...errors import UserError
from ...model.region import Region
from ...protocol.flashes import flash_rate
from ...protocol.messages import MAX_FLASHES_PER_S, Image, Overlay, Trial
from ..storage.recorded import RecordedTrialSettings
from .plan import TrialPlan
from .timeline import Framing, timeline

DURATIONS = ("image_ms", "blank_ms", "second_ms", "fade_ms", "fixation_ms", "cue_ms")
MAX_LENGTHENING_MS = 1000  # any run of flashes passes with one step this long


def rehearse(settings: RecordedTrialSettings) -> Trial:
    """The trial with the latest onset. Raises UserError if there can be none."""
    plan = TrialPlan(
        id="0" * 32,
        settings=replace(settings, min_onset_cycles=settings.max_onset_cycles),
        first=Image(digest="1" * 64),
        second=Image(digest="2" * 64),
        region=Region(np.ones((8, 8), bool), 20, 20, 160, 120),
        px_per_deg=8,
        blank=None if settings.blank == "grey" else Image(digest="3" * 64),
    )
    captions = defaultdict[str, np.ndarray](lambda: np.zeros((1, 1, 4), np.uint8))
    try:
        trial = timeline(plan, Framing(outline=Overlay(digest="4" * 64, x=0, y=0), captions=captions, cue="valid"))
        return msgspec.convert(msgspec.to_builtins(trial), Trial)
    except ValueError as error:
        raise UserError(f"The display could not show the paradigm {settings.paradigm!r} as set: {error}.") from error


def is_fast(settings: RecordedTrialSettings) -> bool:
    return flash_rate(rehearse(settings)) > MAX_FLASHES_PER_S


def describe_fast(settings: RecordedTrialSettings) -> str:
    """The rate of a trial that `is_fast`, and the nearest timings that pass, which take many rehearsals to find."""
    rate = flash_rate(rehearse(settings))
    passing = sorted(filter(None, (_lengthened(settings, name) for name in DURATIONS)))
    nearest = " or ".join(change for _, change in passing[:2])
    return (
        f"The trial has {ceil(rate * 10 - 1e-9) / 10:g} flashes a second, and more than {MAX_FLASHES_PER_S} can cause "
        f"seizures. {f'The nearest timing that passes is {nearest}' if nearest else 'Lengthen its steps'}."
    )


def _lengthened(settings: RecordedTrialSettings, name: str) -> tuple[float, str] | None:
    """By how much this duration alone would have to grow."""
    now_ms = getattr(settings, name)

    def passes(duration_ms: int) -> bool:
        return not is_fast(replace(settings, **{name: duration_ms}, timeout_s=3600))

    tried = range(ceil(now_ms), ceil(now_ms) + MAX_LENGTHENING_MS)
    if not (now_ms and passes(tried[-1])):
        return None
    least_ms = tried[bisect_left(tried, True, key=passes)]
    return least_ms - now_ms, f"trial.{name} = {least_ms}"
