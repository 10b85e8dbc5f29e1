"""A study's settings. The descriptions become the comments of study.toml and the errors about it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from ..protocol.messages import MAX_FLASHES_PER_S, Corner, flashes_per_s
from .scheduling.options import ScheduleSettings
from .texts import Texts

Count = Annotated[int, Meta(ge=1, le=100_000)]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class TrialSettings(Section, frozen=True, kw_only=True):
    """One trial. Durations are rounded to whole refreshes of the screen."""

    image_ms: Annotated[float, Meta(ge=10, le=60_000, description="How long each picture stays up")] = 800
    blank_ms: Annotated[float, Meta(ge=5, le=60_000, description="The grey blank between pictures")] = 80
    timeout_s: Annotated[float, Meta(gt=0, le=3600, description="The time allowed for the one click")] = 60
    solution_s: Annotated[float, Meta(ge=0, le=600, description="How long the change is outlined afterwards")] = 2
    hit_tolerance_deg: Annotated[
        float, Meta(ge=0, le=20, description="How far from the changed region a click still hits")
    ] = 1
    grey: Annotated[int, Meta(ge=0, le=255, description="The level of the blank and the margins")] = 128
    photodiode: Annotated[Corner, Meta(description="The corner for a photodiode's patch")] = "none"
    allow_fast_flicker: Annotated[
        bool, Meta(description="Allow more than three flashes a second, which can cause seizures; sessions record it")
    ] = False

    @property
    def fast(self) -> bool:
        return flashes_per_s(self.image_ms, self.blank_ms) > MAX_FLASHES_PER_S


class SessionSettings(Section, frozen=True, kw_only=True):
    """One participant's sitting."""

    block: Annotated[Count, Meta(description="Trials between breaks")] = 5
    practice: Annotated[
        int, Meta(ge=0, le=100, description="Practice trials, on easy pairs; they spend their scenes like any other")
    ] = 0
    trials: Annotated[Count | Literal["all"], Meta(description="Trials in a session, practice aside")] = "all"
    max_minutes: Annotated[float, Meta(gt=0, le=1440, description="No trial starts later than this")] = 45


class ModelSettings(Section, frozen=True, kw_only=True):
    """Colour and difficulty. Paths are relative to the study's folder."""

    colour_table: Annotated[
        str, Meta(description="The authors' LAB2000HL.mat; empty for the built-in, derived table")
    ] = ""
    start_from: Annotated[
        str, Meta(description="A difficulty model saved from another study; empty for the documented prior")
    ] = ""


class Settings(Section, frozen=True, kw_only=True):
    trial: TrialSettings = field(default_factory=TrialSettings)
    session: SessionSettings = field(default_factory=SessionSettings)
    schedule: ScheduleSettings = field(default_factory=ScheduleSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    text: Texts = field(default_factory=Texts)

    @property
    def procedure(self) -> str:
        """The settings that change what a time or a hit means."""
        trial = self.trial
        return (
            f"{trial.image_ms:g}/{trial.blank_ms:g} ms, {trial.timeout_s:g} s, grey {trial.grey}, "
            f"within {trial.hit_tolerance_deg:g} deg"
        )

    def conflicts(self) -> list[str]:
        """What is wrong with settings that are each valid alone."""
        trial, found = self.trial, []
        if trial.fast and not trial.allow_fast_flicker:
            found.append(
                f"trial.image_ms and trial.blank_ms give {flashes_per_s(trial.image_ms, trial.blank_ms):.1f} flashes a "
                f"second, and more than {MAX_FLASHES_PER_S} can cause seizures; lengthen them, or set "
                "trial.allow_fast_flicker = true, which each session records."
            )
        if trial.timeout_s * 1000 <= trial.image_ms + trial.blank_ms:
            found.append(
                f"trial.timeout_s ({trial.timeout_s:g} s) ends before the second picture appears; make it longer than "
                "trial.image_ms and trial.blank_ms together."
            )
        return found
