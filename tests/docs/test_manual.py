"""The manual's commands run, or where they need hardware at least parse, and its links lead somewhere.

tests/test_tour.py runs those of docs/first-study.md.
"""

import re
import shlex
import sys
import time

import pytest
import typer

from flickerlab.analysis.exchange.trial_table import COLUMNS
from flickerlab.cli.app import app
from tests.docs.tables import DOCS, up_to_date
from tests.rig.screen import rig
from tests.watching import running

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def commands(page, language=r"\w*"):
    for block in blocks(page, language):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.match(r"(?:\w*\$ )?(?:sudo )?(?:\S*/)?flickerlab ([a-z].*)", line):
                yield shlex.split(found[1], comments=True)


def play(screen, process):
    """Click in the middle now and then, which answers every page and trial."""
    deadline_s = time.monotonic() + 150
    while process.poll() is None and time.monotonic() < deadline_s:
        screen.click(screen.width // 2, screen.height // 2)
        time.sleep(1.1)
    assert process.wait(1) == 0, process.stderr.read()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_options_exist_and_links_resolve(page):
    for words in commands(page):
        command, words = typer.main.get_command(app), words[words[0] == "bare" :]
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)} | {"--help"}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text("utf-8")] == []


def test_the_tables_of_settings_and_columns_match_the_code():
    assert (DOCS / "settings.md").read_text("utf-8") == up_to_date()
    rows = re.findall(r"(?m)^\|.*", (DOCS / "data.md").read_text("utf-8"))
    assert sorted(re.findall(r"`(\w+)`", "".join(rows))) == sorted(column.name for column in COLUMNS)


def test_the_python_page_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = "\n".join(blocks(DOCS / "python.md", "python"))
    with rig(width=800, height=600) as screen, running(screen, "-c", script, command=[sys.executable]) as process:
        play(screen, process)
        assert "Imported(added=0, already_there=2" in process.stdout.read()
