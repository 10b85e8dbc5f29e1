"""What the session machine's actions on a trial mean for the schedule, the pictures and the store."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...protocol.messages import Picture, Trial
from ...stimuli.reading.measuring import Stimulus
from ..events import SessionEvent, TrialBegan
from ..monitor.colours import SessionColours
from ..paradigms.outcomes import search_time, was_seen_through
from ..procedures.pages import banner
from ..scheduling.sequence import Reserved, Sequencer
from ..stations.station import Station
from ..storage.records import SessionRecord, TrialRecord, now
from ..storage.store import Store
from ..study.settings import Settings
from .actions import (
    Announce,
    CheckStation,
    Commit,
    Draw,
    Drawn,
    Play,
    Preload,
    Reply,
    Settle,
    Settled,
    StationChecked,
    TrialAction,
    Written,
)
from .history import Search
from .picture_cache import Decoded, PictureCache
from .readiness import require_ready

if TYPE_CHECKING:
    from ..tracking.checks import Tracking


@dataclass(frozen=True)
class _Current:
    """The trial that has been drawn, with the participant's earlier ones."""

    reserved: Reserved
    record: TrialRecord
    stimulus: Stimulus
    timeline: Trial
    pictures: list[Picture]
    history: list[TrialRecord]


@dataclass(kw_only=True)
class TrialRunner:
    """`store` is the study's `record`, or one in memory for a visit off the record."""

    session: SessionRecord
    settings: Settings
    station: Station
    store: Store
    record: Store
    sequencer: Sequencer
    stimuli: Mapping[str, Stimulus]
    pictures: PictureCache
    colours: SessionColours
    avoid: Collection[str]  # scenes to use only if there are no others
    tracking: "Tracking | None" = None
    _current: _Current | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        # A pilot under this id has spent scenes, but says nothing of the participant's speed.
        alike = self.store.select(SessionRecord, participant=self.session.participant, mode=self.session.mode)
        self._alike = {each.id: each.settings for each in alike}

    def carry_out(self, action: TrialAction, tell: Callable[[SessionEvent], None]) -> Reply | None:
        if isinstance(action, Draw):
            self._current = self._draw(action.practice)
            if self._current is None:
                return Drawn(None)
            shown = self.session.settings.trial_in(self._current.record.condition)
            return Drawn(self._current.record.id, shown.feedback_s, shown.self_paced)
        current = self._current
        assert current
        match action:
            case CheckStation():
                require_ready(self.station.info, self.colours.catalogue, self.session.mode)
                return StationChecked(self.colours.disturbance(self.station))
            case Commit():
                self._commit(current)
                return Written()
            case Play(_, targets):
                self.station.load(*current.pictures)  # again, since the display may have restarted during a page
                self.station.send(targets or current.timeline)
            case Announce(trial_id):
                tell(TrialBegan(self.store.trial(trial_id) or current.record, current.stimulus))
            case Preload(search_s):
                self._preload(current, search_s)
            case Settle(trial_id):
                self.settle(trial := self.store.trial(trial_id))
                return Settled(trial)
        return None

    def settle(self, trial: TrialRecord | None = None) -> None:
        """Keep the drawn trial's place in the exposure if it said something, as a visitor's timeout may yet."""
        if self._current:
            counts = trial is not None and was_seen_through(replace(trial, abandoned=False))
            self.sequencer.shared.settle(self._current.record.id, counts=counts)
            self._current = None

    def _search(self, trial: TrialRecord) -> Search:
        settings = self._alike.get(trial.session)
        return search_time(trial, settings.trial_in(trial.condition)) if settings else None

    def _fetch(self, pair: str) -> Future[Decoded]:
        return self.pictures.fetch(self.stimuli[pair], self.colours.show)

    def _draw(self, practice: bool) -> _Current | None:
        history = self.store.select(TrialRecord, participant=self.session.participant)
        searches = {trial.position: self._search(trial) for trial in history}
        if (reserved := self.sequencer.draw(history, searches, practice=practice, avoid=self.avoid)) is None:
            return None
        choice, stimulus = reserved.choice, self.stimuli[reserved.choice.entry.name]
        record = TrialRecord(
            id=reserved.trial_id,
            session=self.session.id,
            participant=self.session.participant,
            position=reserved.position,
            practice=practice,
            condition=choice.condition,
            catch=choice.catch,
            cue=choice.cue,
            pair=stimulus.pair.name,
            scene=stimulus.scene,
            stimulus=stimulus.fingerprint,
            first_image=choice.first_image,
            predicted_s=choice.predicted_s,
            selection_probability=choice.probability,
        )
        try:
            timeline, pictures = self.colours.builder.build(
                record,
                self.session.settings.trial_in(record.condition),
                self._fetch(stimulus.pair.name).result(),
                banner(self.settings, self.session.mode),
            )
        except BaseException:
            self.sequencer.shared.settle(reserved.trial_id, counts=False)
            raise
        pictures += [self.tracking.mark] if self.tracking else []
        self.station.load(*pictures)
        return _Current(reserved, record, stimulus, timeline, pictures, history)

    def _commit(self, current: _Current) -> None:
        if self.store is not self.record:  # so that its result is dropped whenever it comes, also after a crash
            self.record.mark_erased("trial", current.record.id)
        with self.store.transaction():
            self.store.keep_thumbnails([(current.stimulus.fingerprint, current.stimulus.thumbnail)])
            region = self.store.add_document(current.stimulus.packed_region)
            self.store.start_trial(replace(current.record, region=region, started_at=now()), current.reserved.decision)

    def _preload(self, current: _Current, search_s: float) -> None:
        """A pair that is still being decoded goes at the next call. One that cannot be read fails when it is drawn."""
        timing = self.session.settings.trial_in(current.record.condition)
        search_s = min(max(search_s, (timing.image_ms + timing.blank_ms) / 1000), timing.timeout_s)
        search = (search_s, search_s < timing.timeout_s) if timing.searches and not current.record.catch else None
        searches = current.reserved.decision.searches | {current.record.position: search}
        choice = self.sequencer.peek([*current.history, current.record], searches, practice=False, avoid=self.avoid)
        if choice and (likely := self._fetch(choice.entry.name)).done() and not likely.exception():
            pair = likely.result()
            self.station.load(pair.original, pair.changed, pair.outline)
