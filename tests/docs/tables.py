"""The manual's tables of settings, which come from the code. Run it to rewrite them."""

import inspect
import json
import re
from pathlib import Path

import msgspec

from benchmarks.tools import table
from flickerlab.controller.study.settings import Settings
from flickerlab.controller.study.settings_file import describe_setting

DOCS = Path(__file__).parents[2] / "docs"
PAGE = DOCS / "settings.md"


def settings():
    sections = []
    for name, section in msgspec.structs.asdict(Settings()).items():
        if name not in ("text", "conditions", "languages"):
            defaults = {f"{name}.{key}": json.dumps(value) for key, value in msgspec.to_builtins(section).items()}
            defaults = {
                key: "drawn at `init`" if key == "schedule.seed" else f"`{each}`" for key, each in defaults.items()
            }
            rows = [(f"`{key}`", default, describe_setting(key)) for key, default in defaults.items()]
            sections.append(
                f"## {name}\n\n{inspect.getdoc(section)}\n\n{table(['Setting', 'Default', 'Meaning'], rows)}"
            )
    return "\n\n".join(sections)


def up_to_date():
    """What the page on settings should hold."""
    before, _, after = re.split(r"(?s)(?<=-->\n)(.*)(?=<!-- end)", PAGE.read_text("utf-8"), maxsplit=1)
    return f"{before}{settings()}\n{after}"


if __name__ == "__main__":
    PAGE.write_text(up_to_date(), "utf-8")
