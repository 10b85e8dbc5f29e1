"""The languages that a kiosk offers. No visitor reads a word in another language than the one that they chose."""

import difflib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from ...errors import UserError
from ...protocol.messages import Text
from ..paradigms.instructions import own_words
from .settings import Answers, Question, Settings
from .texts import Texts

# What visitors read besides the texts that are named for the kiosk.
_SHARED = (
    *("instructions_title", "flicker_warning", "no_change", "paused_title", "paused", "ready_title", "ready"),
    *("consent_title", "guardian_title", "agree", "guardian_agrees", "decline"),
    *("too_much", "pilot_banner", "simulated_banner"),
)
_OF_THE_TRACKER = [name for name in Texts.__struct_fields__ if name.startswith("gaze_")]
READ_BY_VISITORS = [name for name in Texts.__struct_fields__ if name.startswith("kiosk_") or name in _SHARED]


@dataclass(frozen=True)
class Language:
    code: str  # empty where the study names none
    name: str  # as its speakers write it
    settings: Settings  # with its words in place of the study's


def language_code(typed: str) -> str:
    return typed.strip().lower().replace("_", "-")


def checked_words(name: str, value: object) -> dict[str, Any]:
    """An entry of a table such as [languages.de], or the whole table, by dotted names."""
    if isinstance(value, Mapping) and name.count(".") < 2:
        parts = (checked_words(f"{name}.{key}".lstrip("."), each) for key, each in value.items())
        return {key: each for part in parts for key, each in part.items()}
    known = ["name", "consent", *Texts.__struct_fields__]
    question = re.fullmatch(r"(?i)questions\.\w+\.(text|answers)", name)
    if not question and name.lower() not in known:
        close = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {close[0]}?" if close else "it takes those of [text], name, consent and questions.ID."
        raise UserError(f"there is no text {name[:60]!r}; {hint}")
    try:
        words = msgspec.convert(value, Answers if question and question[1].lower() == "answers" else Text)
        msgspec.json.encode(words)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise UserError(f"{name} will not do ({error}).") from None
    return {name.lower(): words}


def languages(settings: Settings) -> list[Language]:
    """In the order of kiosk.languages. Raises UserError that names every text without a translation."""
    codes = list(dict.fromkeys(map(language_code, settings.kiosk.languages)))
    if unused := [code for code in settings.languages if code not in codes]:
        raise UserError(f"There is a table [languages.{unused[0]}]; add it to kiosk.languages, or remove it.")
    found, mistakes = [], []
    for code in codes:
        translation = _Translation(settings, code, is_the_studys=code == codes[0])
        found.append(translation.language())
        mistakes += translation.mistakes()
    if mistakes:
        raise UserError("\n".join(mistakes))
    return found or [Language("", "", settings)]


@cache
def built_in() -> dict[str, dict[str, str]]:
    """The default texts, by language."""
    translations = json.loads(Path(__file__).with_name("translations.json").read_text(encoding="utf-8"))
    return {"en": {"name": "English", **asdict(Texts())}, **translations}


class _Translation:
    def __init__(self, settings: Settings, code: str, *, is_the_studys: bool) -> None:
        self._settings, self._code, self._is_the_studys = settings, code, is_the_studys
        self._given = settings.languages.get(code, {})
        self._built_in = built_in().get(code, {})
        self._missing: list[str] = []
        self._uneven: list[str] = []

    def language(self) -> Language:
        settings, defaults = self._settings, Texts()
        written = asdict(settings.text) | {"kiosk_instructions": own_words(settings.text.kiosk_instructions)}
        names = READ_BY_VISITORS + _OF_THE_TRACKER * settings.tracking.record
        text = {name: self._words(name, written[name], getattr(defaults, name)) for name in names}
        consent = self._words("consent", settings.intake.consent)
        intake = replace(settings.intake, consent=consent, questions=tuple(map(self._ask, settings.intake.questions)))
        if not (name := self._given.get("name") or self._built_in.get("name", "")):
            self._missing.insert(0, "name")
        worded = replace(settings, text=replace(settings.text, **text), intake=intake, languages={})
        return Language(self._code, name, worded)

    def mistakes(self) -> list[str]:
        table = f"[languages.{self._code}]"
        found = [f"{table} needs as many {name} as the question has, in their order." for name in self._uneven]
        if self._missing:
            found.append(f"kiosk.languages has {self._code}, but {table} lacks {', '.join(self._missing)}.")
        if self._missing and not self._built_in:
            found.append(f"The default texts come translated for {', '.join(built_in())}.")
        return found

    def _words(self, name: str, written: Any, default: str = "") -> Any:
        """A built-in translation is of the default text, and must never stand in for a study's own."""
        if "".join(self._given.get(name, "")).strip():  # a blank left to fill in later is no translation
            return self._given[name]
        if written == default and name in self._built_in:
            return self._built_in[name]
        if any(map(str.isalpha, "".join(written))) and not (self._is_the_studys and written != default):
            self._missing.append(name)
        return written

    def _ask(self, question: Question) -> Question:
        key = f"questions.{question.id.lower()}"
        text, answers = self._words(f"{key}.text", question.text), self._words(f"{key}.answers", question.answers)
        if len(answers) != len(question.answers):
            self._uneven.append(f"{key}.answers")
        return replace(question, text=text, answers=tuple(answers))
