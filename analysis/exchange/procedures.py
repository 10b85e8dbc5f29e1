"""From the `procedure` column of an export back to the settings that it names."""

import re
from typing import NamedTuple

_N = r"[\d.]+(?:e[+-]\d+)?"
_WHOLE = re.compile(
    rf"(?P<trials>.*?)(?:, (?P<catch_percent>\d+)% catch trials)?"
    rf"(?:, corrected to gamma (?P<gamma>{_N}), (?P<luminance_cd_m2>{_N}) cd/m2, (?P<cct_k>{_N}) K)?"
)
_TRIAL = re.compile(
    r"(?:(?P<condition>.+?): )?(?:(?P<paradigm>[\w.:-]+), )?"
    rf"(?P<image_ms>{_N})(?:/(?P<blank_ms>{_N}))? ms(?:, blank (?P<blank>.+?))??(?:, each (?P<repeats>\d+) times)?"
    r"(?:, onset after (?P<min_onset_cycles>\d+)-(?P<max_onset_cycles>\d+) cycles)?"
    rf"(?:, second (?P<second_ms>{_N}) ms)?(?:, (?P<splashes>\d+) splashes of (?P<splash_deg>{_N}) deg)?"
    rf"(?:, fade (?P<fade_ms>{_N}) ms)?(?:, fixation (?P<fixation_ms>{_N}) ms)?"
    rf"(?:, cue (?P<cue_ms>{_N}) ms (?P<cue_percent>\d+)% valid)?(?:, (?P<response>key-click|key|yes-no))?"
    r"(?P<accept_no>, or no)?(?P<goes_on>, wrong clicks allowed)?"
    rf", (?P<timeout_s>{_N}) s, grey (?P<grey>\d+)(?:, within (?P<hit_tolerance_deg>{_N}) deg)?(?:; |$)"
)
# What a procedure means by not naming them.
_UNNAMED: dict[str, object] = {"paradigm": "flicker", "blank": "grey", "response": "click", "repeats": 1}
_UNNAMED |= dict.fromkeys(("min_onset_cycles", "max_onset_cycles", "second_ms", "fixation_ms", "cue_ms"), 0)
MAX_LENGTH = 8000


class Procedure(NamedTuple):
    trials: dict[str, dict[str, object]]  # by condition, or under "" if it has none
    others: dict[str, object]  # the other settings, by their whole names


def read_procedure(text: str) -> Procedure | None:
    """None for a lab's own column of that name."""
    if len(text) > MAX_LENGTH or not (whole := _WHOLE.fullmatch(text)):
        return None
    trials, at = {}, 0
    while at < len(whole["trials"]):
        if not (match := _TRIAL.match(whole["trials"], at)):
            return None
        named, at = {name: value for name, value in match.groupdict().items() if value}, match.end()
        condition, cue_percent = named.pop("condition", ""), named.pop("cue_percent", None)
        flags = {"accept_no": "accept_no" in named, "end_on_wrong_click": named.pop("goes_on", None) is None}
        share = {"cue_valid_share": int(cue_percent) / 100} if cue_percent else {}
        trials[condition] = {**_UNNAMED, **named, **flags, **share}
    others: dict[str, object] = {
        f"calibration.{name}": whole[name] for name in ("gamma", "luminance_cd_m2", "cct_k") if whole[name]
    }
    others |= {"calibration.correct": bool(others), "design.catch_share": int(whole["catch_percent"] or 0) / 100}
    return Procedure(trials, others) if trials else None
