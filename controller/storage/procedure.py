"""A procedure is the settings that change what a time or a hit means. One list of phrases writes and reads its text.

The text names nothing that is as release 0.1.0 had it, so that the sessions of every release pool.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from string import Formatter
from typing import Any, NamedTuple

Values = Mapping[str, Any]  # settings by name

MAX_LENGTH = 8000


class _Phrase(NamedTuple):
    """It is left out while its settings are as in `unsaid`. If one of those is a flag, the phrase reverses it."""

    template: str
    unsaid: Mapping[str, object] = {}
    heeded: Callable[[Values], object] | None = None


_OF_A_TRIAL = (
    _Phrase("{paradigm}", {"paradigm": "flicker"}),
    _Phrase("{image_ms:g}/{blank_ms:g} ms", heeded=lambda trial: trial["paradigm"] != "gradual"),
    _Phrase("{image_ms:g} ms", heeded=lambda trial: trial["paradigm"] == "gradual"),
    _Phrase("blank {blank}", {"blank": "grey"}, lambda trial: "blank" not in trial["unused"] and trial["blank_ms"]),
    _Phrase("each {repeats:d} times", {"repeats": 1}, lambda trial: "repeats" not in trial["unused"]),
    _Phrase(
        "onset after {min_onset_cycles:d}-{max_onset_cycles:d} cycles",
        {"min_onset_cycles": 0, "max_onset_cycles": 0},
        lambda trial: "max_onset_cycles" not in trial["unused"],
    ),
    _Phrase("second {second_ms:g} ms", {"second_ms": 0}, lambda trial: "second_ms" not in trial["unused"]),
    _Phrase("{splashes:d} splashes of {splash_deg:g} deg", heeded=lambda trial: "splashes" not in trial["unused"]),
    _Phrase("fade {fade_ms:g} ms", heeded=lambda trial: "fade_ms" not in trial["unused"]),
    _Phrase("fixation {fixation_ms:g} ms", {"fixation_ms": 0}),
    _Phrase("cue {cue_ms:g} ms {cue_valid_share:.0%} valid", {"cue_ms": 0}),
    _Phrase("{response}", {"response": "click"}),
    _Phrase("or no", {"accept_no": False}, lambda trial: trial["response"] != "yes-no"),
    _Phrase("wrong clicks allowed", {"end_on_wrong_click": True}, lambda trial: trial["clicks"]),
    _Phrase("{timeout_s:g} s"),
    _Phrase("grey {grey:d}"),
    _Phrase("within {hit_tolerance_deg:g} deg", heeded=lambda trial: trial["clicks"]),
)
_OF_A_SESSION = (
    _Phrase("{catch_share:.0%} catch trials", {"catch_share": 0}),
    _Phrase("corrected to gamma {gamma:g}, {luminance_cd_m2:g} cd/m2, {cct_k:g} K", {"correct": False}),
)
_NUMBERS = {"g": r"[\d.]+(?:e[+-]\d+)?", "d": r"\d+", ".0%": r"\d+%"}
_WORDS = {"paradigm": r"[\w.:-]+", "response": "[a-z-]+", "blank": ".+?"}


class Procedure(NamedTuple):
    trials: dict[str, dict[str, object]]  # by condition, or under "" if it has none
    others: dict[str, object]  # the other settings, by their whole names


def describe_trial(trial: Values) -> str:
    """Beside its settings, `trial` says which of them are `unused`, and whether the response `clicks`."""
    return ", ".join(_written((each for each in _OF_A_TRIAL if not each.heeded or each.heeded(trial)), trial))


def describe_session(trials: Mapping[str, str], others: Values) -> str:
    """A session's conditions are together one procedure. `trials` describes each, or under "" a trial without any."""
    each = (f"{name}: {text}" if name else text for name, text in sorted(trials.items()))
    return ", ".join(["; ".join(each), *_written(_OF_A_SESSION, others)])


def read_procedure(text: str) -> Procedure | None:
    """None for any other text, as in a lab's own column of that name."""
    of_session, of_trial = _patterns()
    if len(text) > MAX_LENGTH or not (whole := of_session.fullmatch(f"{text}, ")):
        return None
    trials, rest = {}, whole["trials"]
    while rest:
        if not (match := of_trial.match(rest)):
            return None
        trials[match["condition"] or ""], rest = _read(_OF_A_TRIAL, match), rest[match.end() :]
    others = _read(_OF_A_SESSION, whole)
    named = {"design.catch_share": others.pop("catch_share")} | {f"calibration.{key}": others[key] for key in others}
    return Procedure(trials, named) if trials else None


def _written(phrases: Iterable[_Phrase], values: Values) -> list[str]:
    said = (each for each in phrases if not each.unsaid or any(values[key] != each.unsaid[key] for key in each.unsaid))
    return [each.template.format_map(values) for each in said]


def _read(phrases: Sequence[_Phrase], match: re.Match[str]) -> dict[str, object]:
    values: dict[str, object] = {}
    for at, phrase in enumerate(phrases):
        if not match[f"phrase{at}"]:
            values |= phrase.unsaid
            continue
        values |= {key: not value for key, value in phrase.unsaid.items() if isinstance(value, bool)}
        for _, name, form, _ in Formatter().parse(phrase.template):
            if name:
                text = match[f"{name}{at}"]
                values[name] = int(text[:-1]) / 100 if form == ".0%" else text
    return values


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    def pattern(at: int, phrase: _Phrase) -> str:
        parts = (
            re.escape(literal) + (f"(?P<{name}{at}>{_NUMBERS[form] if form else _WORDS[name]})" if name else "")
            for literal, name, form, _ in Formatter().parse(phrase.template)
        )
        return f"(?P<phrase{at}>{''.join(parts)}[,;] ){'?' * bool(phrase.unsaid or phrase.heeded)}"

    session, trial = (
        "".join(pattern(*each) for each in enumerate(phrases)) for phrases in (_OF_A_SESSION, _OF_A_TRIAL)
    )
    return re.compile(f"(?P<trials>.*?){session}"), re.compile(f"(?:(?P<condition>.+?): )??{trial}(?:(?<=; )|$)")
