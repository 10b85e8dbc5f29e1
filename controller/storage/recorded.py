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

from ..scheduling.options import ScheduleSettings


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
        self.schedule = ScheduleSettings(**msgspec.structs.asdict(RecordedSchedule.of(written.get("schedule"))))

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
        """The settings that change what a time or a hit means."""
        trial, colour = self.trial, self.calibration
        corrected = f", corrected to gamma {colour.gamma:g}, {colour.luminance_cd_m2:g} cd/m2, {colour.cct_k:g} K"
        return (
            f"{trial.image_ms:g}/{trial.blank_ms:g} ms, {trial.timeout_s:g} s, grey {trial.grey}, "
            f"within {trial.hit_tolerance_deg:g} deg{corrected * colour.correct}"
        )

    def with_tolerance(self, tolerance_deg: float) -> Self:
        return type(self)({**self.written, "trial": {**self.written["trial"], "hit_tolerance_deg": tolerance_deg}})
