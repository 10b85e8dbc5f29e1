"""A study's settings. The descriptions become the comments of study.toml and the errors about it."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from ...calibration.settings import CalibrationSettings
from ...protocol.messages import Text
from ..paradigms.settings import TrialSettings
from ..scheduling.design import INSTRUCTIONS
from ..scheduling.options import ScheduleSettings
from ..storage.recorded import RecordedSettings
from ..storage.records import Venue
from ..tracking.settings import TrackingSettings
from .texts import Texts

Count = Annotated[int, Meta(ge=1, le=100_000)]
Answers = Annotated[tuple[Annotated[str, Meta(min_length=1, max_length=200)], ...], Meta(min_length=2, max_length=12)]
MAX_CONDITIONS, MAX_NAME_LENGTH = 32, 40
ScreeningRule = Literal["chance", "paper", "none"]
BUILT_IN_ANSWERS = ("consent", "seen_before")


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class DesignSettings(Section, frozen=True, kw_only=True):
    """What is compared. A table such as [conditions.long] makes a condition, and overrides any of [trial] in it."""

    blocked: Annotated[
        bool, Meta(description="Each condition in a block of its own, in counterbalanced order, in place of mixed")
    ] = False
    catch_share: Annotated[float, Meta(ge=0, le=0.9, description="The share of trials without a change")] = 0
    groups: Annotated[tuple[str, ...], Meta(max_length=32, description="Names of groups of participants")] = ()
    factors: Annotated[
        tuple[str, ...], Meta(max_length=8, description="Columns of pairs.csv to balance and compare")
    ] = ()
    practice_pairs: Annotated[
        tuple[str, ...], Meta(max_length=100, description="Pairs for everyone's practice, in order, and nothing else")
    ] = ()
    version: Annotated[
        int, Meta(ge=1, le=1000, description="Raise it to go on after changing the design of a study that has data")
    ] = 1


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
    # A study that lacks a setting is one of release 0.1.0, so these defaults are what that did. `init` chooses others.
    predictor: Annotated[
        Literal["vision", "measures", "prior", "prior-0.1"],
        Meta(description="What predicts a pair before it has trials; `init` chooses vision if it can"),
    ] = "prior-0.1"
    weights: Annotated[
        str, Meta(description="A folder with the model.safetensors of facebook/dinov2-small; empty for the model hub")
    ] = ""
    start_from: Annotated[
        str, Meta(description="A difficulty model saved from another study; empty for the predictor's own")
    ] = ""
    gaze_search: Annotated[
        bool, Meta(description="Offer the model a simulated gaze search as a feature; `init` turns it off")
    ] = True
    gaze_priors: Annotated[str, Meta(description="Viewing biases from `gaze learn`; empty for the shipped ones")] = ""


class Question(Section, frozen=True, kw_only=True):
    id: Annotated[str, Meta(pattern=r"^[A-Za-z]\w{0,39}$")]
    text: Text
    answers: Answers


class IntakeSettings(Section, frozen=True, kw_only=True):
    """Asked on the screen before a first session, unless the experimenter has entered the answers."""

    consent: Annotated[
        Text, Meta(description="What participants agree to; if empty, only a kiosk asks, with text.kiosk_consent")
    ] = ""
    consent_age: Annotated[int, Meta(ge=0, le=30, description="Below this age a guardian consents")] = 16
    questions: Annotated[
        tuple[Question, ...],
        Meta(
            max_length=20,
            description='Such as [{ id = "colour_vision", text = "Is your colour vision normal?", answers = ["Yes", '
            '"No", "Not sure"] }]',
        ),
    ] = ()


class KioskSettings(Section, frozen=True, kw_only=True):
    """Walk-up visitors, under `serve --kiosk`."""

    trials: Annotated[Count, Meta(description="Trials in a visit")] = 5
    languages: Annotated[
        tuple[str, ...],
        Meta(
            max_length=12, description='For visitors to choose from, such as ["en", "de"]; your words are in the first'
        ),
    ] = ()
    demonstration: Annotated[bool, Meta(description="A trial to try first, on a scene that is not in the study")] = True
    show_answer: Annotated[
        bool, Meta(description="Outline the change, in sight of the queue, in place of saying right or wrong")
    ] = False
    input: Annotated[Literal["mouse", "touch"], Meta(description="What visitors point with")] = "mouse"
    touch_tolerance_deg: Annotated[
        float, Meta(ge=0, le=20, description="Takes the place of trial.hit_tolerance_deg for touch")
    ] = 2
    idle_s: Annotated[float, Meta(ge=1, le=3600, description="A page left alone this long ends the visit")] = 60
    still_there_s: Annotated[float, Meta(ge=1, le=600, description="The wait for an answer after a timeout")] = 15
    avoid_minutes: Annotated[
        float, Meta(ge=0, le=1440, description="Scenes shown this recently, which the queue may have watched, wait")
    ] = 15


class SnapshotSettings(Section, frozen=True, kw_only=True):
    """Each session ends with a verified copy of results.sqlite in the study's snapshots folder."""

    also_to: Annotated[str, Meta(description="A second folder for them, best on another disk")] = ""
    keep: Annotated[int, Meta(ge=1, le=1000, description="How many to keep in each place")] = 5


class AnalysisSettings(Section, frozen=True, kw_only=True):
    """The report, and the export's `screened_out` column. A change applies to all sessions, past ones too."""

    screening: Annotated[
        ScreeningRule,
        Meta(description="The rule that leaves people out for wrong clicks or timeouts; the paper's is 2 SDs"),
    ] = "chance"


class Settings(Section, frozen=True, kw_only=True):
    trial: TrialSettings = field(default_factory=TrialSettings)
    conditions: dict[str, dict[str, Any]] = field(default_factory=dict)  # changes to `trial`, and instructions
    design: DesignSettings = field(default_factory=DesignSettings)
    session: SessionSettings = field(default_factory=SessionSettings)
    schedule: ScheduleSettings = field(default_factory=ScheduleSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    calibration: CalibrationSettings = field(default_factory=CalibrationSettings)
    intake: IntakeSettings = field(default_factory=IntakeSettings)
    kiosk: KioskSettings = field(default_factory=KioskSettings)
    tracking: TrackingSettings = field(default_factory=TrackingSettings)
    snapshots: SnapshotSettings = field(default_factory=SnapshotSettings)
    analysis: AnalysisSettings = field(default_factory=AnalysisSettings)
    text: Texts = field(default_factory=Texts)
    languages: dict[str, dict[str, Any]] = field(default_factory=dict)  # each one's words, by their dotted names

    @property
    def procedure(self) -> str:
        return RecordedSettings.of(self).procedure

    @property
    def has_design(self) -> bool:
        """Whether its trials fall into more than one cell."""
        return bool(self.conditions or self.design.groups or self.design.factors or self.design.catch_share)

    @property
    def trials(self) -> dict[str, TrialSettings]:
        """By condition, or under "" if there is none."""
        return {name: self.trial_in(name) for name in self.conditions or [""]}

    @property
    def has_searches(self) -> bool:
        return any(trial.recorded.searches for trial in self.trials.values())

    def trial_in(self, condition: str) -> TrialSettings:
        changes = self.conditions.get(condition, {})
        return replace(self.trial, **{key: value for key, value in changes.items() if key != INSTRUCTIONS})

    def at(self, venue: Venue) -> Self:
        """The settings that a session at this venue runs under."""
        if venue == "lab":
            return self
        touch = {"hit_tolerance_deg": self.kiosk.touch_tolerance_deg} if self.kiosk.input == "touch" else {}
        compared = any("feedback" in changes for changes in self.conditions.values())
        secret = self.trial.feedback == "outline" and not (self.kiosk.show_answer or compared)
        return replace(
            self,
            trial=replace(self.trial, **touch, feedback="right-wrong" if secret else self.trial.feedback),
            conditions={
                name: {key: value for key, value in changes.items() if key not in touch}
                for name, changes in self.conditions.items()
            },
            session=replace(self.session, trials=self.kiosk.trials, practice=0),
        )

    def conflicts(self) -> list[str]:
        """What is wrong with settings that are each valid alone."""
        if len(self.conditions) > MAX_CONDITIONS:
            return [f"There are {len(self.conditions):,} conditions, and a study can have {MAX_CONDITIONS}."]
        found = self._in_each_condition(TrialSettings.conflicts)
        found += self._design_conflicts()
        ids = [*BUILT_IN_ANSWERS, *(question.id.lower() for question in self.intake.questions)]
        if taken := sorted({each for each in ids if ids.count(each) > 1}):
            found.append(f"intake.questions: the id {taken[0]} is taken; give each question an id of its own.")
        return found

    def kiosk_conflicts(self) -> list[str]:
        """Why a kiosk cannot run these settings."""
        found = self._in_each_condition(TrialSettings.kiosk_conflicts)
        if self.design.blocked:
            found.append("A kiosk shows no instructions between trials; set design.blocked = false.")
        if self.tracking.record and not self.intake.consent and self.text.kiosk_consent == Texts().kiosk_consent:
            found.append("The built-in consent does not say that gaze is recorded; write your own in intake.consent.")
        return found

    def _in_each_condition(self, check: Callable[[TrialSettings], list[str]]) -> list[str]:
        found = {name: check(trial) for name, trial in self.trials.items()}
        everywhere = [text for text in next(iter(found.values())) if all(text in each for each in found.values())]
        own = ((name, text) for name, texts in found.items() for text in texts if text not in everywhere)
        return [*everywhere, *(f"In the condition {name}: {text}" for name, text in own)]

    def _design_conflicts(self) -> Iterator[str]:
        design = self.design
        lists = {"conditions": list(self.conditions), "design.groups": design.groups}
        for key, names in lists.items():
            for name in names:
                if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
                    yield f"{key}: {name[:60]!r} needs 1 to {MAX_NAME_LENGTH} characters, and no space at either end."
        for key, names in (
            lists | {"design.factors": design.factors, "design.practice_pairs": design.practice_pairs}
        ).items():
            spellings = [name.casefold() for name in names]
            if same := [name for name in names if spellings.count(name.casefold()) > 1]:
                yield f"{key} has {' and '.join(same[:4])}; names must differ in more than letter case."
        if design.blocked and len(self.conditions) < 2:
            yield "design.blocked needs two conditions or more; add a table such as [conditions.long] for each."
        if design.blocked and self.schedule.policy == "measure" and self.schedule.precision:
            yield "The policy measure would end sessions before their last block; set schedule.precision = 0."
        if not design.blocked and (own := [name for name, each in self.conditions.items() if INSTRUCTIONS in each]):
            yield (
                f"conditions.{own[0]}.instructions are shown before that condition's block; set design.blocked = true, "
                "or put what mixed trials need in text.instructions."
            )
