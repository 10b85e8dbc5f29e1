"""Where a study keeps what, and its settings."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from ...errors import UserError
from ...model.colour_space import ColourSpace, load_colour_space
from .settings_file import read_settings, standard_key

SETTINGS_FILE = "study.toml"
PAIRS_FILE = "pairs.csv"
REPORT_FILE = "report.html"
REPORT_FOLDER = "report"
REPORT_CONTENTS = ".contents"  # in that folder: the files that the report wrote there
OTHER_REPORTS = "reports"  # the console's, of all but real lab data: a folder for each mode and venue
CONSOLE_FILE = ".console.json"
SNAPSHOT_FOLDER = "snapshots"
PREDICTOR_FOLDER = "predictor"
CACHE_FOLDER = ".cache"
JOURNAL_FOLDER = ".display"  # the state of the display that `run` starts


class StudyFolder:
    """`overrides` maps settings such as "trial.timeout_s" to values that hold for this object alone."""

    def __init__(self, folder: Path | str, overrides: Mapping[str, object] | None = None) -> None:
        self.folder = Path(folder)
        if not (self.folder / SETTINGS_FILE).is_file():
            raise UserError(
                f"{self.folder} is not a study: it has no {SETTINGS_FILE}. Make one with `flickerlab init`."
            )
        self.settings = read_settings(self.folder / SETTINGS_FILE, overrides or {})
        # A tolerance given for this object alone asks for the recorded clicks to be scored with it too.
        rescoring = "trial.hit_tolerance_deg" in map(standard_key, overrides or ())
        self.rescoring_deg = self.settings.trial.hit_tolerance_deg if rescoring else None

    def path(self, value: str) -> Path:
        """Where a setting's path leads."""
        return self.folder / os.path.expanduser(value)  # noqa: PTH111 (Path's own raises for an unknown ~user)

    def path_in(self, key: str, value: str) -> Path | None:
        """The file that a setting names, if it names one."""
        if not value:
            return None
        if not (path := self.path(value)).is_file():
            raise UserError(f"{key} names {path}, which is not a file; give a path from the study's folder, or none.")
        return path

    @cached_property
    def space(self) -> ColourSpace:
        return load_colour_space(self.path_in("model.colour_table", self.settings.model.colour_table))

    @property
    def cache(self) -> Path:
        self.require_in_place()
        return self.folder / CACHE_FOLDER

    def require_in_place(self) -> None:
        """Else what is read would seem empty, and what is written would make a new folder of the old name."""
        if not (self.folder / SETTINGS_FILE).exists():
            raise UserError(f"{self.folder} was moved, renamed or removed while in use. Put it back, or start again.")
