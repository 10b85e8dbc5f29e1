"""What the store holds. Each field is a column, and the raw facts suffice to derive the judgements again."""

import math
import os
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct

from ...model.difficulty import PairInfo
from ...model.features import Features
from .participants import clean_id, id_key
from .recorded import RecordedSettings, RecordedStation

Mode = Literal["real", "pilot", "simulated"]
Venue = Literal["lab", "kiosk"]
Outcome = Literal["hit", "miss", "timeout", "false_alarm", "correct_rejection", "aborted", "interrupted"]
Cue = Literal["valid", "invalid"]
FirstImage = Literal["original", "changed"]
Ending = Literal["completed", "time_limit", "participant_stopped", "stopped", "abandoned", "interrupted"]

UNKNOWN_POLICY = "unknown"  # of imported trials, where nothing says what ordered them


def new_id() -> str:
    return os.urandom(16).hex()


@cache
def software() -> str:
    from importlib.metadata import version

    return f"flickerlab {version('flickerlab')}"


def now() -> str:
    """The wall clock, for people. No duration is ever taken from it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class ParticipantRecord(Struct, frozen=True, kw_only=True):
    uid: str  # random, so that equal ids from two sites stay two people
    id: str
    key: str  # the id without case or stray spaces
    excluded: str | None = None  # the experimenter's reason
    withdrawal_code: str | None = None

    @classmethod
    def new(cls, typed_id: str, *, excluded: str | None = None, withdrawal_code: str | None = None) -> Self:
        name, key = clean_id(typed_id), id_key(typed_id)
        return cls(uid=new_id(), id=name, key=key, excluded=excluded, withdrawal_code=withdrawal_code)


class CataloguedPair(Struct, frozen=True, kw_only=True):
    """A pair as it stood when a session began."""

    name: str
    scene: str
    fingerprint: str
    original_digest: str
    changed_digest: str
    width: int
    height: int
    features: Features
    extra: dict[str, str]
    search_s: float | None = None  # simulated adults' time to the change, extrapolated from free viewing
    age_search_s: float | None = None  # the same at the participant's age
    measures: dict[str, float] = {}  # by the study's predictor, if it has one

    @classmethod
    def list_from_json(cls, text: bytes) -> list[Self]:
        """A feature that was not measured when the list was stored is NaN."""
        pairs = msgspec.json.decode(text)
        unmeasured = dict.fromkeys(Features.__struct_fields__, math.nan)
        return [msgspec.convert(pair | {"features": unmeasured | pair["features"]}, cls) for pair in pairs]

    @property
    def identical(self) -> bool:
        """Whether its pictures are the same, so that it serves only as a catch trial."""
        return self.original_digest == self.changed_digest

    @property
    def info(self) -> PairInfo:
        extra = {"gaze_search": math.log(self.search_s)} if self.search_s else {}
        return PairInfo(self.fingerprint, self.features, extra, self.scene, self.measures)


class SessionRecord(Struct, frozen=True, kw_only=True):
    id: str
    participant: str  # a uid
    mode: Mode
    venue: Venue
    age: float | None
    site: str
    settings: RecordedSettings
    catalogue: str  # the document that lists its pairs
    colour_table: str
    software: str
    station: RecordedStation | None = None  # none for an imported session
    fit: str | None = None  # the document of the difficulty model that chose its trials
    calibration: dict[str, Any] | None = None  # the monitor's profile in force, if there was one
    photodiode: dict[str, Any] | None = None  # how a photodiode's trace compared with the flips, if one was given
    group: str = ""  # the same in all of a participant's sessions
    condition_order: tuple[str, ...] = ()  # of the blocks; if mixed, the first get any trials that are left over
    planned_trials: int = 0
    intake: dict[str, str] = {}
    notes: str = ""
    started_at: str | None = None
    ended_at: str | None = None
    ending: Ending | None = None  # none while it is open

    @property
    def procedure(self) -> str:
        """Sessions are pooled by default only where this is the same."""
        return self.settings.procedure

    @property
    def adaptive(self) -> bool:
        """Whether the order of its trials depended on the answers, or may have: an imported order can be unknown."""
        return self.settings.schedule.policy not in ("random", "balanced", "fixed")


class Score(Struct, frozen=True, kw_only=True, gc=False):
    """What is derived from a trial's result. Until there is one, the trial stands as interrupted."""

    outcome: Outcome = "interrupted"
    response_time_s: float | None = None
    locate_time_s: float | None = None  # from the key that gave the time to the click
    response_phase: str | None = None  # the phase on screen at the response
    confidence: int | None = None  # from 1
    wrong_clicks: int = 0  # that did not end the trial
    click_x: float | None = None
    click_y: float | None = None
    distance_px: float | None = None
    anticipation: bool = False
    spoiled_at_s: float | None = None
    timing_ok: bool | None = False  # none where another tool ran the trial and did not say
    timing_notes: str = "no flip log"
    image_ms_shown: float | None = None
    blank_ms_shown: float | None = None


class TrialRecord(Score, frozen=True, kw_only=True):
    id: str
    session: str
    participant: str  # a uid
    position: int  # among all of this participant's trials, from 1
    practice: bool = False
    condition: str = ""
    catch: bool = False  # nothing changed
    cue: Cue | None = None
    pair: str
    scene: str
    stimulus: str  # the pair's fingerprint
    region: str | None = None  # the document that the click is scored against
    first_image: FirstImage | None = None
    predicted_s: float | None = None
    selection_probability: float | None = None
    abandoned: bool = False  # a timeout at a kiosk, until somebody proves to be there
    started_at: str | None = None
    extra: dict[str, str] | None = None  # an imported row's other cells, by the lab's own column names


class Decision(Struct, frozen=True, kw_only=True):
    """All that the scheduler was given for one trial, beyond its session's record, and the odds that it drew from."""

    candidates: dict[str, float]  # the likeliest 100, with the chosen one
    candidate_count: int
    exposure: dict[str, tuple[int, int]]  # a pair's name: its count and its sum of positions
    searches: dict[int, tuple[float, bool] | None]  # each earlier position: its time and whether the change was found
    avoid: list[str]
    planned_trials: int
    spent: list[str] | None = None  # the scenes that earlier sessions had used up; format 1 did not record them
    cells: list[tuple[str, str, bool, int]] = []  # in a design: a pair's name, a condition, whether as a catch, a count


class AlertRecord(Struct, frozen=True, kw_only=True):
    """Something that went wrong around a session, such as a lost link."""

    session: str
    at: str
    text: str
