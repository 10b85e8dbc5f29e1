"""What an archive says of itself."""

import json
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires, version

from ...controller.storage.migrations import FORMAT as STORE_FORMAT
from ...controller.storage.records import software
from ...controller.storage.results import Results
from ...controller.study import Study
from ...words import counted
from .anonymous import ADULT_AGE, OLDEST_AGE

FORMAT = 1
TRIALS_FILE = "trials.csv"
VERSIONS_FILE = "versions.json"
CONTENTS = {
    "report.html": "The report, with its tables and figures in `report/`",
    TRIALS_FILE: "One row a trial. `trials.columns.csv` explains each column.",
    "trials.gaze.csv": "Each trial's gaze measures, with `trials.fixations.csv` and `trials.samples.csv.gz`",
    "effects.R": "Refits the main effects in R, from the rows in `effects-trials.csv`",
    "study.toml": "The settings, with all that participants read",
    "pairs.csv": "The pairs of pictures",
    "stimuli": "Their pictures, pixel for pixel as they were shown",
    "results.sqlite": "The same trials, as flickerlab reads them",
    "predictor": "What predicts a pair's difficulty, and what it measured of these pairs",
    "files": "Other files that the settings name",
    VERSIONS_FILE: "The versions of the software that made this archive, and that ran the sessions",
}


def write_texts(draft: Study, results: Results, *, stimuli: bool) -> None:
    versions = {
        "archive_format": FORMAT,
        "store_format": STORE_FORMAT,
        "flickerlab": version("flickerlab"),
        "python": platform.python_version(),
        "libraries": _libraries(),
        "sessions": sorted({session.software for session in results.sessions.values()}),
    }
    (draft.folder / VERSIONS_FILE).write_text(json.dumps(versions, indent=2) + "\n", "utf-8")
    (draft.folder / "README.md").write_text("\n\n".join(_readme(draft, results, stimuli)) + "\n", "utf-8")


def _libraries() -> dict[str, str]:
    found = {}
    for requirement in (each for each in requires("flickerlab") or () if "extra ==" not in each):
        name = re.split(r"[^\w.-]", requirement)[0]
        with suppress(PackageNotFoundError):  # it is for another system
            found[name] = version(name)
    return found


def _readme(draft: Study, results: Results, stimuli: bool) -> Iterator[str]:
    modes = " and ".join(sorted({session.mode for session in results.sessions.values()}))
    size = f"{counted(len(results.trials), f'{modes} trial')} of {counted(len(results.participants), 'participant')}"
    yield "# A change-blindness study"
    yield f"Archived by {software()}, with {size if results.trials else 'no trials'}. This folder is a study:"
    commands = ["flickerlab analyse .                  # writes the report again"] * bool(results.trials)
    commands += ["Rscript effects.R                     # needs lme4"] * (draft.folder / "effects.R").exists()
    commands += ["flickerlab run . --participant ID     # adds a participant"]
    yield "\n".join(["```sh", *commands, "```"])
    if results.trials:
        yield "To run a replication apart from these trials, move `results.sqlite` out of the folder first."
    if not stimuli:
        yield (
            "**The pictures are not included**, so the report lacks them and what it would measure from them. To have "
            "that, or to run participants, get them from the authors and put them where `pairs.csv` and `study.toml` "
            "say. A picture that differs from the one shown is refused."
        )
    named = (
        draft.settings.schedule.policy,
        *(draft.settings.trial_in(each).paradigm for each in ("", *draft.settings.conditions)),
    )
    if own := sorted({name for name in named if ":" in name}):
        yield f"The study uses its authors' own code, which is not included: {', '.join(f'`{each}`' for each in own)}."
    rows = (f"| `{name}` | {what} |" for name, what in CONTENTS.items() if (draft.folder / name).exists())
    yield "\n".join(["| File | Holds |", "| --- | --- |", *rows])
    if results.trials:
        yield (
            "Participants are numbered at random, and sites and stations go by numbers. Ages are in whole years from "
            f"{ADULT_AGE} on, up to {OLDEST_AGE}. Dates, notes, alerts, reasons for exclusion, the logs of flips and "
            "the scheduler's records were left out, so these sessions cannot be replayed."
        )
