"""The manual's tables that come from the code. Run it to rewrite them."""

import inspect
import json
import re
from pathlib import Path

import msgspec

from benchmarks.tools import table
from flickerlab.analysis.exchange.trial_table import COLUMNS
from flickerlab.controller.study.settings import Settings
from flickerlab.controller.study.settings_file import describe_setting

DOCS = Path(__file__).parents[2] / "docs"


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


def columns():
    return table(["Column", "Meaning"], [(f"`{each.name}`", each.meaning) for each in COLUMNS])


def up_to_date():
    """Each page with a generated table, and what it should hold."""
    for page, make in ((DOCS / "settings.md", settings), (DOCS / "data.md", columns)):
        before, _, after = re.split(r"(?s)(?<=-->\n)(.*)(?=<!-- end)", page.read_text("utf-8"), maxsplit=1)
        yield page, f"{before}{make()}\n{after}"


if __name__ == "__main__":
    for page, text in up_to_date():
        page.write_text(text, "utf-8")
