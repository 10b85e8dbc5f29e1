"""Reading and writing study.toml, with errors that name the setting."""

import difflib
import inspect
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
from .settings import Settings

FORMAT = 1
MAX_BYTES = 1_000_000

SECTIONS = [section for section in fields(Settings) if section.name != "conditions"]
_TYPES = {f"{section.name}.{field.name}": field.type for section in SECTIONS for field in fields(section.type)}


def standard_key(typed: str) -> str:
    return typed.lower().replace("-", "_")


def _condition_and_key(typed: str) -> tuple[str, str]:
    """`conditions.long.blank_ms` is `trial.blank_ms` in the condition `long`."""
    section, _, rest = typed.partition(".")
    condition, _, name = rest.rpartition(".")
    if standard_key(section) == "conditions" and condition:
        return condition, f"trial.{standard_key(name)}"
    return "", standard_key(typed)


def parse_overrides(typed: Mapping[str, str]) -> dict[str, object]:
    """Read values as typed after --set: they are TOML, but text needs no quotes."""
    overrides: dict[str, object] = {}
    for typed_key, text in typed.items():
        condition, key = _condition_and_key(typed_key)
        name = typed_key if condition else key
        overrides[name] = text
        if text[:1] in "\"'" or key not in _TYPES or not isinstance(_bare(_TYPES[key]), types.StrType):
            with suppress(ValueError, RecursionError):
                overrides[name] = tomllib.loads(f"value = {text}")["value"]
    return overrides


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
    if (version := document.pop("format", FORMAT)) != FORMAT:
        raise UserError(f"{path} has format {version!r} and this flickerlab reads format {FORMAT}; upgrade flickerlab.")
    return make_settings(overrides, written=((str(path), key, value) for key, value in _flat(document)))


def make_settings(overrides: Mapping[str, object], written: Iterable[tuple[str, str, object]] = ()) -> Settings:
    """Check each (source, key, value) and then the overrides, and name every mistake at once."""
    sections: dict[str, dict[str, Any]] = {section.name: {} for section in fields(Settings)}
    mistakes = []
    for source, typed_key, value in [*written, *(("--set", key, value) for key, value in overrides.items())]:
        condition, key = _condition_and_key(typed_key)
        if key not in _TYPES:
            mistakes.append(f"{source}: there is no setting {typed_key}; {_suggestion(key)}")
            continue
        section, name = key.split(".")
        try:
            table = sections["conditions"].setdefault(condition, {}) if condition else sections[section]
            table[name] = _convert(value, _TYPES[key])
        except UnicodeEncodeError:
            mistakes.append(f"{source}: {key} is not valid text; type it again in a UTF-8 terminal.")
        except msgspec.ValidationError as error:
            wanted = _describe(_bare(_TYPES[key]))
            why = "" if "regex" in str(error) and isinstance(value, str) else f" ({error})"
            remedy = f"but must be {wanted}." if wanted else f"which will not do{why}. {describe_setting(key)}"
            mistakes.append(f"{source}: {key} is {str(value)[:60]!r}, {remedy}")
    if mistakes:
        raise UserError("\n".join(mistakes))
    try:
        settings = msgspec.convert(msgspec.to_builtins(sections), Settings)
    except msgspec.ValidationError as error:
        raise UserError(f"The settings do not fit together: {error}.") from None
    if conflicts := settings.conflicts():
        raise UserError("\n".join(conflicts))
    return settings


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
    for condition, changes in settings.conditions.items():
        lines += ["", f"[conditions.{tomlkit.key(condition).as_string()}]"]
        lines += [f"{name} = {_as_toml(tomlkit, value)}" for name, value in changes.items()]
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
        if isinstance(section, dict) and standard_key(name) == "conditions":
            yield from _flat({f"{name}.{condition}": changes for condition, changes in section.items()})
        elif isinstance(section, dict):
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


def _suggestion(key: str) -> str:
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
            return " or ".join(f'"{value}"' for value in info.values)
        case types.UnionType():
            return ", or ".join(map(_describe, info.types))
        case types.BoolType():
            return "true or false"
        case types.StrType(pattern=None):
            return "text in quotes" + (f", of at most {info.max_length:,} characters" if info.max_length else "")
    return ""
