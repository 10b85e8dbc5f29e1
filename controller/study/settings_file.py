"""Reading and writing study.toml, with errors that name the setting."""

import difflib
import inspect
import json
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect as types
from msgspec.structs import fields

from ...errors import UserError
from ...files import replacing
from ..scheduling.design import INSTRUCTIONS
from .languages import checked_words, language_code
from .settings import Settings

FORMAT = 1
MAX_BYTES = 1_000_000

SECTIONS = [section for section in fields(Settings) if section.name not in ("conditions", "languages")]
_TYPES = {f"{section.name}.{field.name}": field.type for section in SECTIONS for field in fields(section.type)}
_CONDITION_FORM = (
    "A condition is a table of trial settings, such as [conditions.long] with blank_ms = 320, and its name has no dot. "
    "With --set, write conditions.long.blank_ms=320, or conditions.control={} for one that changes nothing."
)
_Given = tuple[str, str, object]  # where it is from, a key and its value


def standard_key(typed: str) -> str:
    """The names of a condition, a language and a question stay as they were typed."""
    section, _, rest = typed.partition(".")
    if section.lower() == "languages":
        return f"languages.{rest}"
    if section.lower() == "conditions" and rest:
        condition, dot, name = rest.rpartition(".")
        return f"conditions.{condition}.{standard_key(name)}" if dot else f"conditions.{rest}"
    return typed.lower().replace("-", "_")


def _condition_and_key(typed: str) -> tuple[str, str]:
    """`conditions.long.blank_ms` is `trial.blank_ms` in the condition `long`."""
    section, _, rest = (key := standard_key(typed)).partition(".")
    condition, _, name = rest.rpartition(".")
    if section == "conditions" and condition:
        return condition, f"{'text' if name == INSTRUCTIONS else 'trial'}.{name}"
    return "", key


def parse_overrides(typed: Mapping[str, str]) -> dict[str, object]:
    """Read values as typed after --set: they are TOML, but text needs no quotes, nor a list of names brackets."""
    overrides: dict[str, object] = {}
    for typed_key, text in typed.items():
        _, key = _condition_and_key(typed_key)
        name = standard_key(typed_key)
        overrides[name] = text
        if key.startswith("languages.") and not (key.endswith(".answers") or text[:1] in "\"'"):
            continue
        if key in _TYPES and _is_list_of_text(_bare(_TYPES[key])) and not text.lstrip("[ ").startswith(('"', "'")):
            overrides[name] = [each.strip() for each in text.strip("[]").split(",") if each.strip()]
        elif text[:1] in "\"'" or key not in _TYPES or not isinstance(_bare(_TYPES[key]), types.StrType):
            with suppress(ValueError, RecursionError):
                overrides[name] = tomllib.loads(f"value = {text}")["value"]
    return overrides


def _is_list_of_text(info: types.Type) -> bool:
    return isinstance(info, types.VarTupleType) and isinstance(info.item_type, types.StrType)


def read_settings(path: Path, overrides: Mapping[str, object]) -> Settings:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES:,} bytes, so it cannot be a study's settings.")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}. Text needs quotes, and decimals a point.") from None
    if not document:
        raise UserError(
            f"{path} is empty; put the study's settings back, or write `format = {FORMAT}` for the defaults."
        )
    if (version := document.pop("format", FORMAT)) not in (FORMAT, str(FORMAT)):
        raise UserError(f"{path} has format {version!r} and this flickerlab reads format {FORMAT}; upgrade flickerlab.")
    return make_settings(overrides, written=((str(path), key, value) for key, value in _flat(document)))


def make_settings(overrides: Mapping[str, object], written: Iterable[_Given] = ()) -> Settings:
    """Check each (source, key, value) and then the overrides, and name every mistake at once."""
    sections: dict[str, dict[str, Any]] = {section.name: {} for section in fields(Settings)}
    mistakes = []
    given = [*written, *(("--set", key, value) for key, value in overrides.items())]
    for source, typed_key, value in _without_condition_tables(given, sections["conditions"]):
        condition, key = _condition_and_key(typed_key)
        if "." in condition or key.startswith("conditions") or (condition and isinstance(value, Mapping)):
            mistakes.append(f"{source}: {typed_key[:80]} will not do. {_CONDITION_FORM}")
            continue
        if key.startswith("languages."):
            code, _, name = key.removeprefix("languages.").partition(".")
            try:
                sections["languages"].setdefault(language_code(code), {}).update(checked_words(name, value))
            except UserError as error:
                mistakes.append(f"{source}: languages.{code[:40]}: {error}")
            continue
        if key not in _TYPES:
            mistakes.append(f"{source}: there is no setting {typed_key}; {_suggestion(key, condition)}")
            continue
        section, name = key.split(".")
        try:
            table = sections["conditions"][condition] if condition else sections[section]
            table[name] = _convert(value, _TYPES[key])
        except UnicodeEncodeError:
            mistakes.append(f"{source}: {key} is not valid text; type it again in a UTF-8 terminal.")
        except msgspec.ValidationError as error:
            wanted = _describe(_bare(_TYPES[key]))
            why = "" if "regex" in str(error) and isinstance(value, str) else f" ({error})"
            remedy = f"but must be {wanted}." if wanted else f"which will not do{why}. {describe_setting(key)}"
            mistakes.append(f"{source}: {typed_key if condition else key} is {str(value)[:60]!r}, {remedy}")
    if mistakes:
        raise UserError("\n".join(mistakes))
    try:
        settings = msgspec.convert(msgspec.to_builtins(sections), Settings)
    except msgspec.ValidationError as error:
        raise UserError(f"The settings do not fit together: {error}.") from None
    if conflicts := settings.conflicts():
        raise UserError("\n".join(conflicts))
    return settings


def _without_condition_tables(given: Iterable[_Given], conditions: dict[str, Any]) -> Iterator[_Given]:
    """A table gives its settings one by one. Each condition is put in `conditions`, since it may have none."""
    for source, key, value in given:
        section, _, name = standard_key(key).partition(".")
        if section != "conditions" or not isinstance(value, Mapping) or "." in name:
            if (condition := _condition_and_key(key)[0]) and "." not in condition:
                conditions.setdefault(condition, {})
            yield source, key, value
            continue
        if key.count("."):
            conditions.setdefault(name, {})
        yield from _without_condition_tables(((source, f"{key}.{each}", value[each]) for each in value), conditions)


def write_settings(path: Path, settings: Settings) -> None:
    import tomlkit

    lines = [
        "# A flickerlab study. Any command can override a setting once, with --set KEY=VALUE.",
        f"format = {FORMAT}",
    ]
    for section in SECTIONS:
        lines += ["", f"# {inspect.getdoc(section.type)}".replace("\n", "\n# "), f"[{section.name}]"]
        for name, value in msgspec.to_builtins(getattr(settings, section.name)).items():
            if comment := describe_setting(f"{section.name}.{name}"):
                lines.append(f"# {comment}")
            lines.append(f"{name} = {_as_toml(tomlkit, value)}")
        for condition, changes in settings.conditions.items() if section.name == "design" else ():
            lines += ["", f"[conditions.{tomlkit.key(condition).as_string()}]"]
            lines += [f"{name} = {_as_toml(tomlkit, value)}" for name, value in changes.items()]
    for code, words in settings.languages.items():
        lines += ["", f"[languages.{tomlkit.key(code).as_string()}]"]
        lines += [f"{tomlkit.key(name.split('.')).as_string()} = {_as_toml(tomlkit, words[name])}" for name in words]
    with replacing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def describe_setting(key: str) -> str:
    """A setting's meaning and, where it has a few, its possible values."""
    info = types.type_info(_TYPES[key])
    if not isinstance(info, types.Metadata):
        return ""
    meaning = (info.extra_json_schema or {}).get("description", "").rstrip(".")
    return f"{meaning}: {_describe(info.type)}." if isinstance(info.type, types.LiteralType) else f"{meaning}."


def _as_toml(tomlkit: Any, value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(_as_toml(tomlkit, item) for item in value)}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_as_toml(tomlkit, item)}' for key, item in value.items())} }}"
    if isinstance(value, str):
        return str(tomlkit.string(value, multiline="\n" in value.strip("\n") and value[0] != "\n").as_string())
    return str(tomlkit.item(int(value) if isinstance(value, float) and value.is_integer() else value).as_string())


def _flat(document: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    for name, section in document.items():
        if isinstance(section, dict):
            yield from ((f"{name}.{key}", value) for key, value in section.items())
        else:
            yield name, section


def _convert(value: object, annotation: Any) -> object:
    if isinstance(value, Path):
        value = str(value)
    if isinstance(value, str) and isinstance(_bare(annotation), types.LiteralType | types.UnionType):
        value = value.lower()
    converted = msgspec.convert(value, annotation, strict=False)
    msgspec.json.encode(converted)  # as each session will
    return converted


def _suggestion(key: str, condition: str) -> str:
    if condition:
        close = difflib.get_close_matches(key, [each for each in _TYPES if each.startswith("trial.")], n=1, cutoff=0.8)
        return f"did you mean {close[0].removeprefix('trial.')}?" if close else "a condition takes those of [trial]."
    same_name = [known for known in _TYPES if known.split(".")[1] == key.rpartition(".")[2]]
    if close := same_name or difflib.get_close_matches(key, _TYPES, n=1, cutoff=0.7):
        return f"did you mean {close[0]}?"
    return "a new study's study.toml lists them all."


def _bare(annotation: Any) -> types.Type:
    info = types.type_info(annotation)
    return info.type if isinstance(info, types.Metadata) else info


def _describe(info: types.Type) -> str:
    match info:
        case types.IntType() | types.FloatType():
            words = {"more than": info.gt, "at least": info.ge, "less than": info.lt, "at most": info.le}
            limits = " and ".join(f"{word} {limit:g}" for word, limit in words.items() if limit is not None)
            return ", ".join(
                filter(None, ["a whole number" if isinstance(info, types.IntType) else "a number", limits])
            )
        case types.LiteralType():
            *others, last = map(json.dumps, info.values)
            return f"{', '.join(others)} or {last}" if others else last
        case types.UnionType():
            return ", or ".join(map(_describe, info.types))
        case types.BoolType():
            return "true or false"
        case types.StrType(pattern=None):
            return "text in quotes" + (f", of at most {info.max_length:,} characters" if info.max_length else "")
    return ""
