"""What a participant goes through for the eye tracker, before a trial is spent."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Self, TypeVar

from ...model.gaze.recording import Size
from ...protocol.messages import Button, Colour, Picture
from ..events import Alert, SessionEvent
from ..monitor.colours import SessionColours
from ..paradigms.plan import corrected_grey
from ..paradigms.scoring import px_per_deg
from ..procedures.pages import banner
from ..procedures.steps import NextTrial, Procedure, ShowTargets, Wait, page
from ..stations.station import Station
from ..storage.gaze import Target
from ..storage.records import SessionRecord, new_id
from ..storage.store import Store
from ..study.settings import Settings
from . import targets
from .recorder import GazeRecorder

T = TypeVar("T")

FINDING_S = 8.0  # for the station's first word on its tracker
LATENCY_S = 1.0  # for samples that are on their way
DRIFT_TRIES = 2


@dataclasses.dataclass(kw_only=True)
class Tracking:
    """One session's tracker. `record` is the study's store, even for a visit off the record."""

    recorder: GazeRecorder
    settings: Settings
    mark: Picture  # it is loaded with each trial's pictures
    record: Store
    tell: Callable[[SessionEvent], None]
    picture_px: Size  # the largest
    grey: Colour
    banner: str
    page_timeout_s: float | None
    _checked_at: int | None = None  # the recorder's count of interruptions
    _failing: bool = False  # a check has failed, with an alert, and none has passed since

    @classmethod
    def of(
        cls,
        session: SessionRecord,
        settings: Settings,
        station: Station,
        store: Store,
        record: Store,
        colours: SessionColours,
        tell: Callable[[SessionEvent], None],
    ) -> Self:
        sizes_px = {pair.name: (pair.width, pair.height) for pair in colours.catalogue}
        return cls(
            recorder=GazeRecorder(station, store, session.id, sizes_px, tell),
            settings=settings,
            mark=targets.cross(px_per_deg(station.info)),
            record=record,
            tell=tell,
            picture_px=(max(size[0] for size in sizes_px.values()), max(size[1] for size in sizes_px.values())),
            grey=corrected_grey(settings.trial.grey, colours.show),
            banner=banner(settings, session.mode),
            page_timeout_s=settings.kiosk.idle_s if session.venue == "kiosk" else None,
        )

    def hear(self, event: object, *, paused: bool) -> None:
        self.recorder.interruptions += paused
        self.recorder.hear(event)

    def around(self, procedure: Procedure[T]) -> Procedure[T]:
        """The same procedure, with the checks before each trial."""
        reply = None
        while True:
            try:
                step = procedure.send(reply)
            except StopIteration as ended:
                return ended.value  # type: ignore[no-any-return]
            reply = yield dataclasses.replace(step, prelude=self._prelude) if isinstance(step, NextTrial) else step

    def last_samples(self) -> Wait:
        return Wait(lambda: self.recorder.settled or self.recorder.stream.problem is not None, LATENCY_S)

    def _prelude(self) -> Procedure[None]:
        recorder = self.recorder
        recorder.drift = ()
        if not recorder.answered:
            yield Wait(lambda: recorder.answered, FINDING_S)
        if self._checked_at is not None and recorder.stream.problem:  # which has had its alert
            return
        if self._checked_at != recorder.interruptions and not (yield from self._check_accuracy()):
            return
        if self.settings.tracking.drift_check:
            yield from self._check_drift()

    def _check_accuracy(self) -> Procedure[bool]:
        """Until it passes, or somebody chooses to go on. False if it was broken off."""
        text, recorder = self.settings.text, self.recorder
        spots = targets.places(self.settings.tracking.targets, self.picture_px)
        while True:
            if spots and not recorder.stream.problem:
                hint = text.kiosk_go_on if self.page_timeout_s else text.go_on
                yield page(title=text.gaze_title, body=text.gaze_check, hint=hint, timeout_s=self.page_timeout_s)
                if (seen := (yield from self._show("accuracy", spots))) is None:
                    return False
                recorder.accuracy = seen
                self._failing = self._failed("accuracy check", seen)
            if not (recorder.stream.problem or (spots and self._failing)):
                break
            buttons = Button(value="again", label=text.gaze_again), Button(value="on", label=text.gaze_go_on)
            answer = yield page(
                title=text.gaze_title, body=text.gaze_failed, buttons=buttons, timeout_s=self.page_timeout_s
            )
            if not answer or answer.value != "again":
                self._failing = True
                break
        self._checked_at = recorder.interruptions
        return True

    def _check_drift(self) -> Procedure[None]:
        """A blink or a glance away earns another try. Two failures call for the accuracy check."""
        for _ in range(DRIFT_TRIES):
            if self.recorder.stream.problem or (seen := (yield from self._show("drift", [Target(0, 0)]))) is None:
                return
            self.recorder.drift = seen
            if self._passes(seen):
                self._failing = False
            if self._passes(seen) or self._failing:
                return
        if not self.recorder.stream.problem:
            self._failing = self._failed("drift check", self.recorder.drift)
            if self.settings.tracking.targets:
                self._checked_at, self.recorder.drift = -1, ()  # it says nothing of a tracker that is set up anew
                yield from self._check_accuracy()

    def _show(self, name: str, spots: Sequence[Target]) -> Procedure[tuple[Target, ...] | None]:
        recorder, shown_ms, trial_id = self.recorder, self.settings.tracking.target_ms, new_id()
        screen = recorder.screen
        self.record.mark_erased("trial", trial_id)  # so that the display may drop its result, whenever that comes
        result = yield ShowTargets(targets.timeline(trial_id, name, spots, self.mark, shown_ms, self.grey, self.banner))
        if result is None:
            return None
        windows_s = targets.windows_s(result, shown_ms)
        yield Wait(lambda: recorder.stream.latest_s >= windows_s[-1][1] or bool(recorder.stream.problem), LATENCY_S)
        return tuple(
            targets.measured(each, recorder.stream.between(*window_s), (screen.width_px, screen.height_px))
            for each, window_s in zip(spots, windows_s, strict=True)
        )

    def _passes(self, seen: Sequence[Target]) -> bool:
        error_deg = self.recorder.error_deg(seen)
        return error_deg is not None and error_deg <= self.settings.tracking.max_error_deg

    def _failed(self, name: str, seen: Sequence[Target]) -> bool:
        """With an alert, if so."""
        if self._passes(seen):
            return False
        error_deg, limit_deg = self.recorder.error_deg(seen), self.settings.tracking.max_error_deg
        why = "the eyes were not seen" if error_deg is None else f"{error_deg:.1f}° off, over {limit_deg:g}°"
        self.tell(Alert(f"The eye tracker failed the {name}: {why}. Calibrate it again."))
        return True
