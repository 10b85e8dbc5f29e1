"""The [trial] table of study.toml."""

from string import ascii_lowercase, digits
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...errors import UserError
from ...protocol.messages import MAX_FLASHES_PER_S, Corner
from ..storage.recorded import RecordedTrialSettings
from .checking import describe_fast, is_fast
from .timeline import BUILT_IN

Key = Annotated[str, Meta(min_length=1, max_length=16)]

MAX_ONSET_PICTURES = 60  # cycles times repeats, which a stage has room for
_NAMED_KEYS = (
    "space enter tab backspace left right up down home end pageup pagedown insert delete lshift rshift lctrl rctrl "
    "comma period slash semicolon apostrophe minus plus equal bracketleft bracketright backslash num_enter"
)
KEYS = {*ascii_lowercase, *digits, *_NAMED_KEYS.split(), *(f"f{number}" for number in range(1, 13))}
KEYS |= {f"num_{digit}" for digit in digits}


class TrialSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One trial. Durations are rounded to whole refreshes of the screen."""

    paradigm: Annotated[
        str, Meta(max_length=200, description="flicker, one-shot, mudsplash, gradual, or your own as module:Class")
    ] = "flicker"
    image_ms: Annotated[float, Meta(ge=10, le=60_000, description="How long each picture stays up")] = 800
    blank_ms: Annotated[
        float, Meta(ge=0, le=60_000, description="The blank between pictures, or a splash; 0 for no blank")
    ] = 80
    blank: Annotated[
        str, Meta(min_length=1, description="What the blank shows: grey, noise, or a picture in the study's folder")
    ] = "grey"
    repeats: Annotated[int, Meta(ge=1, le=8, description="Showings of each picture in a row; 2 gives A, A, A', A'")] = 1
    min_onset_cycles: Annotated[int, Meta(ge=0, le=60, description="The fewest cycles before the change starts")] = 0
    max_onset_cycles: Annotated[
        int, Meta(ge=0, le=60, description="The most; above 0, the time counts from the change's first showing")
    ] = 0
    second_ms: Annotated[
        float, Meta(ge=0, le=60_000, description="One-shot: how long the second picture stays; 0 until the response")
    ] = 0
    splashes: Annotated[int, Meta(ge=1, le=30, description="Mudsplash: how many patches")] = 6
    splash_deg: Annotated[float, Meta(ge=0.1, le=10, description="Mudsplash: a patch's diameter")] = 2
    fade_ms: Annotated[float, Meta(ge=100, le=600_000, description="Gradual: how long the change takes")] = 12_000
    self_paced: Annotated[bool, Meta(description="The participant starts each trial")] = False
    fixation_ms: Annotated[float, Meta(ge=0, le=60_000, description="A cross before the first picture")] = 0
    cue_ms: Annotated[float, Meta(ge=0, le=60_000, description="A ring before the first picture; 0 for no cue")] = 0
    cue_valid_share: Annotated[float, Meta(ge=0, le=1, description="The share of cues that are at the change")] = 0.75
    response: Annotated[
        Literal["click", "key-click", "key", "yes-no"], Meta(description="How the change is reported")
    ] = "click"
    key: Annotated[Key, Meta(description="The key that reports a change, for key and key-click")] = "space"
    yes_key: Annotated[Key, Meta(description="For yes-no")] = "y"
    no_key: Annotated[Key, Meta(description="For yes-no, and accept_no")] = "n"
    accept_no: Annotated[bool, Meta(description="With any response, no_key says that nothing changes")] = False
    end_on_wrong_click: Annotated[bool, Meta(description="If false, the trial goes on after a wrong click")] = True
    confidence_keys: Annotated[
        tuple[Key | int, ...], Meta(max_length=10, description="For a rating, least sure first, such as [1, 2, 3, 4]")
    ] = ()
    timeout_s: Annotated[float, Meta(gt=0, le=3600, description="The time allowed for the response")] = 60
    answer_s: Annotated[
        float, Meta(gt=0, le=3600, description="The time allowed for the click after a key, and for a rating")
    ] = 15
    feedback: Annotated[Literal["outline", "right-wrong", "none"], Meta(description="What follows a trial")] = "outline"
    solution_s: Annotated[float, Meta(ge=0, le=600, description="How long the feedback stays")] = 2
    hit_tolerance_deg: Annotated[
        float, Meta(ge=0, le=20, description="How far from the changed region a click still hits")
    ] = 1
    timed_search: Annotated[
        bool, Meta(description="False for a paradigm of your own whose response times are not search times")
    ] = True
    grey: Annotated[int, Meta(ge=0, le=255, description="The level of the blank and the margins")] = 128
    photodiode: Annotated[Corner, Meta(description="The corner for a photodiode's patch")] = "none"
    allow_fast_flicker: Annotated[
        bool, Meta(description="Allow more than three flashes a second, which can cause seizures; sessions record it")
    ] = False

    @property
    def recorded(self) -> RecordedTrialSettings:
        return RecordedTrialSettings.of(self)

    @property
    def fast(self) -> bool:
        return is_fast(self.recorded)

    def conflicts(self) -> list[str]:
        """What is wrong with settings that are each valid alone. A lab's paradigm is not imported until a session."""
        trial = self.recorded
        found = _key_conflicts(trial)
        if trial.paradigm not in BUILT_IN and ":" not in trial.paradigm:
            found.append(f"trial.paradigm is {self.paradigm!r}, but must be {', '.join(BUILT_IN)} or module:Class.")
        if trial.paradigm == "mudsplash" and not trial.blank_ms:
            found.append("trial.blank_ms is how long the splashes stay, and cannot be 0 in the mudsplash paradigm.")
        if trial.min_onset_cycles > trial.max_onset_cycles:
            found.append("trial.min_onset_cycles is above trial.max_onset_cycles; set both.")
        if trial.max_onset_cycles * trial.repeats > MAX_ONSET_PICTURES:
            found.append(f"trial.max_onset_cycles times trial.repeats can be {MAX_ONSET_PICTURES} at most.")
        return found or (timeline_conflicts(trial) if trial.paradigm in BUILT_IN else [])

    def kiosk_conflicts(self) -> list[str]:
        trial, found = self.recorded, []
        if is_fast(trial):
            found.append(
                f"A kiosk never shows more than {MAX_FLASHES_PER_S} flashes a second, whatever "
                f"trial.allow_fast_flicker says. {describe_fast(trial)}"
            )
        if trial.response != "click" or trial.confidence_keys or trial.accept_no:
            found.append('A kiosk has no keyboard: it needs trial.response = "click", without accept_no or a rating.')
        return found


def timeline_conflicts(trial: RecordedTrialSettings) -> list[str]:
    try:
        fast = is_fast(trial)
    except UserError as error:
        return [str(error)]
    if fast and not trial.allow_fast_flicker:
        return [f"{describe_fast(trial)} Or set trial.allow_fast_flicker = true, which each session records."]
    return []


def _key_conflicts(trial: RecordedTrialSettings) -> list[str]:
    named = [("key", trial.key), ("yes_key", trial.yes_key), ("no_key", trial.no_key)]
    found = [
        f"trial.{setting} names the key {key!r}; use a letter, a digit, f1 to f12, num_0 to num_9, or one of: "
        f"{_NAMED_KEYS.replace(' ', ', ')}."
        for setting, key in (*named, *(("confidence_keys", key) for key in trial.rating_keys))
        if key not in KEYS
    ]
    if trial.offers_no and trial.response != "click" and trial.no_key == trial.change_key:
        found.append(f"trial.no_key is {trial.no_key!r}, which also reports a change; choose another key.")
    if len(trial.rating_keys) == 1 or len(set(trial.rating_keys)) < len(trial.rating_keys):
        found.append("trial.confidence_keys needs two or more keys, each different.")
    return found
