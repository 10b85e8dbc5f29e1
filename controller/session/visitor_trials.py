"""Trials as a visitor gets them: with pictured feedback in their language, and one to try first."""

from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from ...model.region import Region
from ...protocol.messages import Picture, StationInfo, Trial
from ...stimuli.reading.pictures import Pixels, as_picture
from ..procedures import artwork
from ..storage.recorded import RecordedTrialSettings
from ..storage.records import TrialRecord
from ..study.folder import StudyFolder
from ..study.settings import Settings
from .building import TrialBuilder, pictures_in
from .picture_cache import Correction, Decoded

CARD_SHARE = 0.55  # of the screen's shorter side
DEMONSTRATION_SHARE, DEMONSTRATION_MAX_PX = 0.85, 1600
DEMONSTRATION_S, DEMONSTRATION_ANSWER_S = 15, 3.5


class VisitorTrials(TrialBuilder):
    def __init__(self, settings: Settings, study: StudyFolder, station: StationInfo, correct: Correction) -> None:
        self._settings = settings
        super().__init__(settings, study.folder, station, correct, catch=True)

    def build(
        self, record: TrialRecord, settings: RecordedTrialSettings, pair: Decoded, banner: str
    ) -> tuple[Trial, list[Picture]]:
        trial, pictures = super().build(record, settings, pair, banner)
        return replace(trial, touch=self._settings.kiosk.input == "touch"), pictures

    def demonstration(self, trial_id: str, banner: str) -> tuple[Trial, list[Picture]]:
        """In the study's paradigm, but it forgives wrong clicks, and shows its change to whoever does not find it."""
        station, study = self._station, self._settings.trial_in(next(iter(self._settings.conditions), "")).recorded
        width_px = DEMONSTRATION_SHARE * min(station.width_px, artwork.SCENE_ASPECT * station.height_px)
        pair = _demonstration_pair(min(round(width_px), DEMONSTRATION_MAX_PX), self._correct)
        record = TrialRecord(
            id=trial_id, session="", participant="", position=0, pair="", scene="", stimulus="", first_image="original"
        )
        settings = replace(
            study,
            end_on_wrong_click=False,
            min_onset_cycles=0,
            max_onset_cycles=0,
            timeout_s=DEMONSTRATION_S + (study.image_ms + study.blank_ms) * study.repeats / 1000,
            solution_s=DEMONSTRATION_ANSWER_S,
        )
        trial, cards = self.build(record, replace(settings, feedback="right-wrong", solution_s=1.5), pair, banner)
        outlined, outline = self.build(record, replace(settings, feedback="outline"), pair, banner)
        answer = replace(outlined.stages[-1], name="wrong")
        stages = tuple(answer if stage.name == "wrong" else stage for stage in trial.stages)
        trial = replace(trial, stages=stages, labels={"demonstration": "true"})
        return trial, pictures_in(trial, {each.digest: each for each in cards + outline})

    def _captions(self, settings: RecordedTrialSettings, *, catch: bool) -> dict[str, Pixels]:
        """A miss gets a friendly face, and no cross or red. Neither card says where the change was."""
        text, width_px = self._text, round(CARD_SHARE * min(self._station.width_px, self._station.height_px))
        if settings.feedback == "right-wrong":
            right = text.no_change if catch else text.kiosk_right
            return {"right": _card(right, width_px, True), "wrong": _card(text.kiosk_wrong, width_px, False)}
        return super()._captions(settings, catch=catch)


@lru_cache(maxsize=12)
def _card(words: str, width_px: int, right: bool) -> Pixels:
    from ...display.pages.drawing import render_card

    figure = artwork.figure(artwork.happy_star if right else artwork.magnifier, height_px=width_px // 2)
    return np.asarray(render_card(figure, words, width_px))


@lru_cache(maxsize=2)
def _demonstration_pair(width_px: int, correct: Correction) -> Decoded:
    pixels = [np.asarray(artwork.scene(width_px, balloon=balloon)) for balloon in (True, False)]
    region = Region.from_mask((pixels[0] != pixels[1]).any(axis=2))
    first, second = (as_picture(correct(each) if correct else each) for each in pixels)
    return Decoded.of(first, second, region)
