"""A study's results in memory, and the rules on what may be looked at together."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self, get_args

import msgspec

from ...errors import UserError
from ...model.difficulty import Observation
from ...protocol.messages import TrialResult
from ...words import counted
from ..paradigms.outcomes import Answer, answer, search_time
from ..paradigms.scoring import judge_click, px_per_deg
from .recorded import RecordedTrialSettings
from .records import CataloguedPair, Mode, ParticipantRecord, SessionRecord, TrialRecord, Venue
from .store import Store

MODES: tuple[Mode, ...] = get_args(Mode)
VENUES: tuple[Venue, ...] = get_args(Venue)


@dataclass(frozen=True)
class Results:
    participants: dict[str, ParticipantRecord]  # by uid
    sessions: dict[str, SessionRecord]  # by id, oldest first
    trials: list[TrialRecord]
    pairs: dict[tuple[str, str], CataloguedPair]  # by (fingerprint, name), as last listed, the latest last
    left_out: tuple[str, ...] = ()  # sentences on what a selection dropped

    @classmethod
    def read(cls, store: Store, undelivered: Sequence[TrialResult] = ()) -> Self:
        """As they will be once the store has taken in the `undelivered` results."""
        with store.transaction(write=False):
            trials = {trial.id: trial for trial in store.select(TrialRecord)}
            for result in undelivered:
                if (trial := trials.get(result.trial_id)) and trial.outcome == "interrupted":
                    if result.ending == "unshown":
                        del trials[trial.id]
                    else:
                        trials[trial.id] = store.scored(trial, result) or trial
            sessions = store.select(SessionRecord)
            latest_last = reversed(dict.fromkeys(session.catalogue for session in reversed(sessions)))
            pairs: dict[tuple[str, str], CataloguedPair] = {}
            for pair in (pair for each in latest_last for pair in store.catalogue(each)):
                pairs.pop((pair.fingerprint, pair.name), None)
                pairs[pair.fingerprint, pair.name] = pair
            return cls(
                {participant.uid: participant for participant in store.select(ParticipantRecord)},
                {session.id: session for session in sessions},
                list(trials.values()),
                pairs,
            )

    def pair(self, trial: TrialRecord) -> CataloguedPair:
        return self.pairs[trial.stimulus, trial.pair]

    def named_as(self, present: Sequence[CataloguedPair]) -> Self:
        """A pair is its content. It has the name and scene that the study gives that now, or else gave it last."""
        by_name = {(pair.fingerprint, pair.name): pair for pair in present}
        by_content = {pair.fingerprint: pair for pair in self.pairs.values()}
        by_content |= {pair.fingerprint: pair for pair in reversed(present)}
        now = {key: by_name.get(key) or by_content[key[0]] for key in self.pairs}
        here = {pair.fingerprint for pair in present}
        scenes = {pair.scene: now[key].scene for key, pair in self.pairs.items() if key[0] in here}
        change, pairs = msgspec.structs.replace, {}
        for key, pair in self.pairs.items():
            scene = now[key].scene if key[0] in here else scenes.get(now[key].scene, now[key].scene)
            pairs[key] = change(pair, name=now[key].name, scene=scene)

        def rename(trial: TrialRecord) -> TrialRecord:
            pair = pairs[trial.stimulus, trial.pair]
            same = pair.name == trial.pair and pair.scene == trial.scene
            return trial if same else change(trial, pair=pair.name, scene=pair.scene)

        renamed = {(pair.fingerprint, pair.name): pair for pair in pairs.values()}
        return replace(self, trials=list(map(rename, self.trials)), pairs=renamed)

    def noting(self, *notes: str) -> Self:
        return replace(self, left_out=(*self.left_out, *notes))

    def where(self, keep: Callable[[SessionRecord], bool]) -> Self:
        sessions = {key: session for key, session in self.sessions.items() if keep(session)}
        present = {session.participant for session in sessions.values()}
        if len(sessions) == len(self.sessions) and len(present) == len(self.participants):
            return self
        return replace(
            self,
            participants={uid: each for uid, each in self.participants.items() if uid in present},
            sessions=sessions,
            trials=[trial for trial in self.trials if trial.session in sessions],
        )

    def select(self, *, mode: str | None = None, venue: str | None = None) -> Self:
        """One mode, and one venue or "all". By default the first of each with trials: real before pilot, lab first."""
        return self._one("mode", MODES, mode and mode.lower())._one("venue", (*VENUES, "all"), venue and venue.lower())

    def one_procedure(self, procedure: str | None = None) -> Self:
        """The sessions of one procedure; by default the one with the most trials."""
        if not (counts := self._trials_by("procedure")):
            return self
        return self._one("procedure", tuple(name for name, _ in counts.most_common()), procedure)

    def _one(self, aspect: str, possible: tuple[str, ...], wanted: str | None) -> Self:
        if wanted is not None and wanted not in possible:
            raise UserError(f"There is no {aspect} {wanted!r}; choose from {', '.join(map(repr, possible))}.")
        if wanted == "all":
            return self
        counts = self._trials_by(aspect)
        chosen = wanted or next((each for each in possible if counts[each]), possible[0])
        others = ((each, counted(count, "trial")) for each, count in counts.items() if each != chosen)
        notes = (f"Left out: {trials} whose {aspect} is {each!r}." for each, trials in others)
        return self.where(lambda session: getattr(session, aspect) == chosen).noting(*notes)

    def _trials_by(self, aspect: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for session, trials in Counter(trial.session for trial in self.trials).items():
            counts[getattr(self.sessions[session], aspect)] += trials
        return counts

    def without_excluded(self) -> Self:
        return self.where(lambda session: self.participants[session.participant].excluded is None)

    def rescored(self, tolerance_deg: float) -> Self:
        """As if every session had had this hit tolerance.

        Imported trials have no geometry, and stay as they are. So do those in which only a hit ended the search.
        """
        if not 0 <= tolerance_deg <= 20:
            raise UserError(f"A hit tolerance of {tolerance_deg:g} degrees makes no sense; give 0 to 20.")
        change = msgspec.structs.replace

        def retune(session: SessionRecord) -> SessionRecord:
            settings = session.settings.with_tolerance(tolerance_deg)
            return change(session, settings=settings) if session.station else session

        def rescore(trial: TrialRecord) -> TrialRecord:
            station = self.sessions[trial.session].station
            if station is None or trial.distance_px is None or trial.catch or not self.settings_of(trial).rescorable:
                return trial
            tolerance_px = tolerance_deg * px_per_deg(station)
            outcome = judge_click(trial.distance_px, anticipation=trial.anticipation, tolerance_px=tolerance_px)
            return change(trial, outcome=outcome)

        sessions = {key: retune(session) for key, session in self.sessions.items()}
        return replace(self, sessions=sessions, trials=[rescore(trial) for trial in self.trials])

    def settings_of(self, trial: TrialRecord) -> RecordedTrialSettings:
        return self.sessions[trial.session].settings.trial_in(trial.condition)

    def search_time(self, trial: TrialRecord) -> tuple[float, bool] | None:
        return search_time(trial, self.settings_of(trial))

    def answer(self, trial: TrialRecord) -> Answer | None:
        return answer(trial, self.settings_of(trial))

    def observations(self) -> list[Observation]:
        """What the difficulty model learns from: every trial that says something, practice aside."""
        return [
            Observation(
                participant=trial.participant,
                pair=trial.stimulus,
                position=trial.position,
                age=self.sessions[trial.session].age,
                time_s=search[0],
                found=search[1],
                condition=trial.condition,
                group=self.sessions[trial.session].group,
            )
            for trial in self.trials
            if not trial.practice and (search := self.search_time(trial))
        ]
