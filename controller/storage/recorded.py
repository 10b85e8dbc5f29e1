"""What the record holds as JSON, in types of its own.

The types that check study.toml and the wire are strict, and change with each release. These set no limits and pass over
what they do not know. A field that format 1 lacks must default to what earlier releases did, or to None: never to a new
setting's default, which an old session would then claim. To rename or reshape a field, add a migration.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, force_setattr

from ..scheduling.options import ScheduleSettings
from .procedure import describe_session, describe_trial

BUILT_IN_BLANKS = ("grey", "noise")
_CYCLES = {"repeats", "min_onset_cycles", "max_onset_cycles"}
_USES = {
    "flicker": {"blank", *_CYCLES},
    "one-shot": {"blank", "second_ms"},
    "mudsplash": {"splashes", "splash_deg", *_CYCLES},
    "gradual": {"fade_ms"},
}
_OF_SOME_PARADIGMS = {name for names in _USES.values() for name in names}
_KEY_SPELLINGS = {"return": "enter", "spacebar": "space", ",": "comma", ".": "period", "/": "slash", ";": "semicolon"}


class Recorded(Struct, frozen=True, kw_only=True):
    @classmethod
    def of(cls, source: object) -> Self:
        return msgspec.convert(source, cls, from_attributes=True)


class RecordedStation(Recorded, frozen=True, kw_only=True):
    name: str
    site: str
    monitor: str
    width_px: int
    height_px: int
    px_per_cm: float
    viewing_distance_cm: float
    fullscreen: bool
    refresh_hz: float
    vsync_locked: bool
    vsync_detail: str
    simulated: bool
    software: str


class RecordedFlip(Recorded, frozen=True, kw_only=True):
    phase: str
    due_s: float
    shown_s: float
    stage: str = ""
    refreshes: int = 0
    photodiode: int | None = None
    refresh_count: int | None = None


class RecordedResponse(Recorded, frozen=True, kw_only=True):
    input: str
    stage: str = ""
    time_s: float
    x: int
    y: int
    clock: str


class RecordedIncident(Recorded, frozen=True, kw_only=True):
    kind: str
    time_s: float
    duration_s: float


class RecordedResult(Recorded, frozen=True, kw_only=True):
    trial_id: str
    ending: str
    detail: str
    refresh_hz: float
    flips: tuple[RecordedFlip, ...]
    responses: tuple[RecordedResponse, ...]
    ended_s: float
    incidents: tuple[RecordedIncident, ...]
    flip_clock: str = "return"
    swaps: str = "unknown"


class RecordedSolution(Recorded, frozen=True, kw_only=True):
    trial_id: str
    flips: tuple[RecordedFlip, ...]
    ended_s: float
    stopped: bool


class RecordedTrialSettings(Recorded, frozen=True, kw_only=True):
    image_ms: float
    blank_ms: float
    timeout_s: float
    solution_s: float
    hit_tolerance_deg: float
    grey: int
    photodiode: str
    allow_fast_flicker: bool
    paradigm: str = "flicker"
    response: str = "click"
    fixation_ms: float = 0
    blank: str = "grey"
    repeats: int = 1
    min_onset_cycles: int = 0
    max_onset_cycles: int = 0
    second_ms: float = 0
    splashes: int = 0
    splash_deg: float = 0
    fade_ms: float = 0
    self_paced: bool = False
    cue_ms: float = 0
    cue_valid_share: float = 0
    key: str = ""
    yes_key: str = ""
    no_key: str = ""
    accept_no: bool = False
    end_on_wrong_click: bool = True
    confidence_keys: tuple[str | int, ...] = ()
    answer_s: float = 0
    feedback: str = "outline"
    timed_search: bool = True

    def __post_init__(self) -> None:
        """Names as people type them, in their one spelling."""
        force_setattr(self, "blank", blank_name(self.blank))
        if ":" not in self.paradigm:
            force_setattr(self, "paradigm", self.paradigm.lower().replace("_", "-"))
        for name in ("key", "yes_key", "no_key"):
            force_setattr(self, name, _key_name(getattr(self, name)))

    @property
    def unused(self) -> set[str]:
        """The settings that its paradigm ignores. A lab's own may heed any."""
        return _OF_SOME_PARADIGMS - _USES.get(self.paradigm, _OF_SOME_PARADIGMS)

    @property
    def has_random_onset(self) -> bool:
        return bool(self.max_onset_cycles) and "max_onset_cycles" not in self.unused

    @property
    def before_change_s(self) -> float | None:
        """How long a search is timed before its change first shows; None where that is unknown."""
        cycle_ms = self.repeats * (self.image_ms + self.blank_ms)
        waits_ms = {"flicker": cycle_ms, "mudsplash": cycle_ms - self.blank_ms, "gradual": self.image_ms}
        return 0 if self.has_random_onset else waits_ms[self.paradigm] / 1000 if self.paradigm in waits_ms else None

    @property
    def searches(self) -> bool:
        """Whether a response time says how long the change took to find."""
        return self.timed_search and self.paradigm != "one-shot"

    @property
    def clicks(self) -> bool:
        return self.response in ("click", "key-click")

    @property
    def offers_no(self) -> bool:
        return self.accept_no or self.response == "yes-no"

    @property
    def change_key(self) -> str:
        return self.yes_key if self.response == "yes-no" else self.key

    @property
    def rating_keys(self) -> list[str]:
        return [_key_name(str(key)) for key in self.confidence_keys]

    @property
    def blank_is_file(self) -> bool:
        return "blank" not in self.unused and self.blank not in BUILT_IN_BLANKS

    @property
    def feedback_s(self) -> float:
        return 0 if self.feedback == "none" else self.solution_s

    @property
    def rescorable(self) -> bool:
        """Not where the tolerance decided which click ended the trial."""
        return self.end_on_wrong_click or not self.clicks

    @property
    def procedure(self) -> str:
        return describe_trial(asdict(self) | {"unused": self.unused, "clicks": self.clicks})


def blank_name(typed: str) -> str:
    """One of the built-in blanks, or else a path as it was typed."""
    name = typed.lower().replace("gray", "grey")
    return name if name in BUILT_IN_BLANKS else typed


def _key_name(typed: str) -> str:
    name = typed.strip().lower() or "space" * bool(typed)
    return _KEY_SPELLINGS.get(name, name)


class RecordedDesign(Recorded, frozen=True, kw_only=True):
    catch_share: float = 0
    groups: tuple[str, ...] = ()
    factors: tuple[str, ...] = ()
    blocked: bool = False
    practice_pairs: tuple[str, ...] = ()


class RecordedSessionSettings(Recorded, frozen=True, kw_only=True):
    block: int
    practice: int
    trials: int | str
    max_minutes: float


class RecordedSchedule(Recorded, frozen=True, kw_only=True):
    policy: str
    target_s: float
    ramp_from_s: float
    exposure_floor: float
    precision: float
    order: tuple[str, ...]
    seed: int


class RecordedCalibration(Recorded, frozen=True, kw_only=True):
    gamma: float
    luminance_cd_m2: float
    cct_k: float
    black_cd_m2: float
    correct: bool


class RecordedIntake(Recorded, frozen=True, kw_only=True):
    consent: str
    consent_age: int


class RecordedTexts(Recorded, frozen=True, kw_only=True):
    instructions: str


class RecordedSettings:
    """The settings that a session ran under. `written` has all of them, as its release named them, and no others."""

    def __init__(self, written: Mapping[str, Mapping[str, Any]]) -> None:
        self.written = written
        self.trial = RecordedTrialSettings.of(written.get("trial"))
        self.conditions = {
            name: RecordedTrialSettings.of({**written["trial"], **changes})
            for name, changes in written.get("conditions", {}).items()
        }
        self.design = RecordedDesign.of(written.get("design", {}))
        self.session = RecordedSessionSettings.of(written.get("session"))
        self.calibration = RecordedCalibration.of(written.get("calibration"))
        self.intake = RecordedIntake.of(written.get("intake"))
        self.text = RecordedTexts.of(written.get("text"))
        # Policies take this type. Built directly, it checks nothing.
        self.schedule = ScheduleSettings(**asdict(RecordedSchedule.of(written.get("schedule"))))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls(msgspec.json.decode(text, type=dict[str, dict[str, Any]]))

    @classmethod
    def of(cls, settings: Struct) -> Self:
        return cls.from_json(msgspec.json.encode(settings))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RecordedSettings) and self.written == other.written

    def __repr__(self) -> str:
        return f"RecordedSettings({self.written!r})"

    def trial_in(self, condition: str) -> RecordedTrialSettings:
        return self.conditions.get(condition, self.trial)

    @cached_property
    def procedure(self) -> str:
        trials = {name: self.trial_in(name).procedure for name in self.conditions or [""]}
        return describe_session(trials, asdict(self.design) | asdict(self.calibration))

    def changed_in(self, condition: str) -> set[str]:
        """The trial settings that a condition overrides, but for a mere permission."""
        changes = self.written.get("conditions", {}).get(condition, ())
        return set(changes).intersection(RecordedTrialSettings.__struct_fields__) - {"allow_fast_flicker"}

    def with_tolerance(self, tolerance_deg: float) -> Self:
        """In every condition whose trials can be rescored."""

        def retuned(table: Mapping[str, Any], trial: RecordedTrialSettings) -> dict[str, Any]:
            return {**table, "hit_tolerance_deg": tolerance_deg if trial.rescorable else trial.hit_tolerance_deg}

        written = {**self.written, "trial": retuned(self.written["trial"], self.trial)}
        if self.conditions:
            tables = self.written["conditions"]
            written["conditions"] = {name: retuned(tables[name], trial) for name, trial in self.conditions.items()}
        return type(self)(written)
