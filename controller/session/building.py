"""Makes each trial's timeline and pictures for one session at one station."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...protocol.messages import Image, Picture, StationInfo, Trial
from ...stimuli.reading.pictures import Pixels, as_picture, read_picture
from ..paradigms.instructions import key_label
from ..paradigms.plan import TrialPlan
from ..paradigms.scoring import px_per_deg
from ..paradigms.settings import timeline_conflicts
from ..paradigms.timeline import Framing, timeline
from ..storage.recorded import RecordedTrialSettings
from ..storage.records import TrialRecord
from ..study.settings import Settings
from ..study.texts import fill
from .picture_cache import Correction, Decoded

CAPTION_LINES = 24  # would fill the screen's height


class TrialBuilder:
    def __init__(
        self,
        settings: Settings,
        folder: Path,
        station: StationInfo,
        correct: Correction,
        *,
        catch: bool,
    ) -> None:
        self._text, self._station, self._correct = settings.text, station, correct
        self._blanks = require_showable(settings, folder)
        self._caption = cache(self._typeset)
        for trial in settings.trials.values():  # now, or the first catch trial would be the one that came late
            for kind in {False, catch}:
                self._captions(trial.recorded, catch=kind)

    def build(
        self, record: TrialRecord, settings: RecordedTrialSettings, pair: Decoded, banner: str
    ) -> tuple[Trial, list[Picture]]:
        first, second = pair.original, pair.changed
        if record.first_image == "changed" and not pair.twinned:
            first, second = second, first
        blank = self._blank(settings.blank, first) if settings.blank_is_file else None
        plan = TrialPlan(
            id=record.id,
            settings=settings,
            first=Image(digest=first.digest),
            second=Image(digest=second.digest),
            region=pair.region,
            px_per_deg=px_per_deg(self._station),
            differing=None if settings.paradigm == "flicker" else pair.differing,
            blank=Image(digest=blank.digest) if blank else None,
            correct=self._correct,
            pictures={each.digest: each for each in (first, second, pair.outline, blank) if each},
        )
        labels = {"pair": record.pair, "condition": record.condition, "catch": "true" * record.catch, "cue": record.cue}
        framing = Framing(
            outline=pair.overlay,
            captions=self._captions(settings, catch=record.catch),
            catch=record.catch,
            cue=record.cue,
            banner=banner,
            labels={name: value for name, value in labels.items() if value},
        )
        trial = timeline(plan, framing)
        return trial, pictures_in(trial, plan.pictures)

    def _blank(self, name: str, like: Picture) -> Picture:
        """Scaled and cropped to cover the pair."""
        from PIL import Image, ImageOps

        pixels = np.asarray(ImageOps.fit(Image.fromarray(self._blanks[name]), (like.width, like.height)))
        return as_picture(self._correct(pixels) if self._correct else pixels)

    def _captions(self, settings: RecordedTrialSettings, *, catch: bool) -> dict[str, Pixels]:
        text, words = self._text, {}
        if keys := [*map(key_label, settings.rating_keys)]:
            words["confidence"] = fill(text.confidence, least=keys[0], most=keys[-1], keys="   ".join(keys))
        if settings.feedback == "right-wrong":
            unjudged = catch and not settings.rescorable  # the display takes no note of clicks that end nothing
            words |= {"right": text.no_change if unjudged else text.right, "wrong": text.wrong}
        if settings.feedback == "outline" and catch:
            words["no_change"] = text.no_change
        return {name: self._caption(each, light=settings.grey < 110) for name, each in words.items()}

    def _typeset(self, words: str, *, light: bool) -> Pixels:
        from ...display.pages.typesetting import Style, typeset

        station = self._station
        ink = typeset(words or " ", station.width_px * 3 // 4, Style(station.height_px / CAPTION_LINES)).mask
        alpha = np.asarray(ink.crop(ink.getbbox() or (0, 0, 1, 1)))
        return np.dstack([np.full((*alpha.shape, 3), 255 * light, np.uint8), alpha])


def require_showable(settings: Settings, folder: Path) -> dict[str, Pixels]:
    """Raise UserError if a lab's paradigm or a blank's picture cannot be had. Returns those pictures by name."""
    trials = [trial.recorded for trial in settings.trials.values()]
    if conflicts := [conflict for trial in trials for conflict in timeline_conflicts(trial)]:
        raise UserError("\n".join(dict.fromkeys(conflicts)))
    return {trial.blank: _read_blank(folder, trial.blank) for trial in trials if trial.blank_is_file}


def pictures_in(trial: Trial, by_digest: Mapping[str, Picture]) -> list[Picture]:
    return [by_digest[digest] for digest in dict.fromkeys(use.digest for use in trial.pictures())]


def _read_blank(folder: Path, name: str) -> Pixels:
    if not (folder / name).is_file():
        raise UserError(f'trial.blank is {name!r}, but must be "grey", "noise" or a picture in {folder}.')
    return read_picture(folder / name)
