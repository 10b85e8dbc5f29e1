"""Writing the report: one page that needs no other file, and beside it every table and figure on its own."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ...controller.storage.records import software
from ...controller.study.folder import REPORT_CONTENTS, REPORT_FILE, REPORT_FOLDER, SETTINGS_FILE
from ...controller.study.withdrawal import Guard
from ...errors import UserError
from ...files import PRIVATE, replacing
from ...progress import Progress
from ...tables.writing import write_table
from ...templates import template
from .accuracy_section import accuracy_section, accuracy_sentences
from .blocks import Figure, Gallery, Needs, Table
from .clicks_section import clicks_section
from .data_section import screening_section, trials_section
from .drawing import render
from .effects_section import effect_sentences, effects_section
from .gaze_section import gaze_section
from .individuals_section import individuals_section
from .methods_section import methods_section
from .models_section import classification_section, features_section, models_section
from .pairs_section import pairs_section, survival_section
from .people_section import joint_section, people_section
from .published import replication_section
from .quality_section import quality_section
from .subject import Subject
from .summary import headline, summary

MAX_ROWS_SHOWN = 1000
OWN_QUESTION = {"Effects": effects_section, "Accuracy": accuracy_section}
OF_PEOPLE = {
    "Gaze": gaze_section,
    "People": individuals_section,
    "Trials": trials_section,
    "Screening": screening_section,
}
REPLICATION = {
    "Replication": replication_section,
    "Pair difficulty": pairs_section,
    "Survival curves": survival_section,
    "Consistency, age and sites": people_section,
    "Joint model": joint_section,
    "Single features": features_section,
    "Prediction": models_section,
    "Classification": classification_section,
}
RECORD = {"Timing and calibration": quality_section, "Methods": methods_section, "Clicks": clicks_section}


@dataclass(frozen=True)
class Written:
    folder: Path
    summary: list[str]
    needs: dict[str, str]


def folder_of(page: Path) -> Path:
    """Not plainly the page's stem, since a page is often named after its study."""
    return page.with_name(REPORT_FOLDER if page.name == REPORT_FILE else f"{page.stem}-files")


def prepare(page: Path) -> None:
    """Find out before the work whether its result can be written."""
    with _explained(page):
        if (folder_of(page) / SETTINGS_FILE).exists():
            raise UserError(f"{folder_of(page)} is a study, so the tables cannot go there; give another --out.")
        folder_of(page).mkdir(parents=True, exist_ok=True)


def write_report(subject: Subject, page: Path, guard: Guard, progress: Progress) -> Written:
    folder, sentences = folder_of(page), list(summary(subject))
    parts = OWN_QUESTION | OF_PEOPLE | (REPLICATION if len(subject.findings.everyone.searches) else {}) | RECORD
    sections = {title: blocks for title, section in parts.items() if (blocks := list(section(subject)))}
    blocks = [block for each in sections.values() for block in each]
    tables = {f"{each.name}.csv": each for each in blocks if isinstance(each, Table)}
    figures = [each for each in blocks if isinstance(each, Figure)]
    svgs = {
        f"{each.name}.svg": render(each, subject.mark)
        for each in progress(figures, total=len(figures), description="Drawing figures")
    }
    svgs |= {f"{card.name}.svg": card.svg for each in blocks if isinstance(each, Gallery) for card in each.cards}
    html = template(Path(__file__).with_name("page.html")).render(
        subject=subject,
        headline=headline(subject),
        summary=sentences,
        leading={title: blocks for title, blocks in sections.items() if title in OWN_QUESTION},
        sections={title: blocks for title, blocks in sections.items() if title not in OWN_QUESTION},
        kind=lambda block: type(block).__name__,
        embedded=lambda name: "data:image/svg+xml;base64," + base64.b64encode(svgs[f"{name}.svg"].encode()).decode(),
        folder=quote(folder.name),
        most_rows=MAX_ROWS_SHOWN,
        software=software(),
    )
    with guard(), _explained(page):
        _replace_contents(folder, [*tables, *svgs])
        for name, table in tables.items():
            _write_csv(folder / name, table, subject)
        for path, text in (*((folder / name, svg) for name, svg in svgs.items()), (page, html)):
            with replacing(path, mode=PRIVATE) as draft:
                draft.write_text(text, "utf-8", errors="replace")
    sentences = [*effect_sentences(subject), *accuracy_sentences(subject), *sentences]
    return Written(folder, sentences, {each.part: each.needs for each in blocks if isinstance(each, Needs)})


def _write_csv(path: Path, table: Table, subject: Subject) -> None:
    """A table that travels without the page still says if its data is not real."""
    name, mark = (["data"], [subject.mode]) if subject.mark else ([], [])
    columns = [*(column.name for column in table.columns), *name]
    write_table(path, columns, ([*row, *mark] for row in table.rows), mode=PRIVATE)


def _replace_contents(folder: Path, names: list[str]) -> None:
    contents = folder / REPORT_CONTENTS
    stale = set(contents.read_text("utf-8", "replace").splitlines()) - set(names) if contents.exists() else set()
    for path in folder.iterdir():
        if path.name in stale:
            path.unlink(missing_ok=True)
    with replacing(contents) as draft:
        draft.write_text("\n".join(names), "utf-8")


@contextmanager
def _explained(page: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = error.filename or page
        raise UserError(f"{where} cannot be written ({error.strerror}); choose another place with --out.") from None
