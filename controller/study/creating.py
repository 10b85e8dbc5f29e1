"""Making a study's folder, whole or not at all."""

import secrets
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...model.vision import find_weights
from ...progress import Progress, silent
from ...protocol.messages import MAX_FLASHES_PER_S
from ...stimuli.reading.conditions import TableOptions
from ...stimuli.reading.importing import Imported, has_only_drawn_scenes, import_pairs
from ...stimuli.reading.pairs import MAX_PAIRS
from ..storage.copies import STORE_FILE
from . import Study
from .design_checks import require_sound_design
from .folder import CACHE_FOLDER, PAIRS_FILE, PREDICTOR_FOLDER, SETTINGS_FILE
from .named_designs import named_design
from .pairs import describe_problem, raise_if_fatal
from .predictor import open_predictor
from .settings_file import make_settings, standard_key, write_settings

PATH_SETTINGS = ("model.colour_table", "model.weights", "model.start_from", "model.gaze_priors")
_WITHOUT_WEIGHTS = (
    "The study predicts difficulty from the built-in measures alone, which is less accurate. Once the weights can be "
    'had, set model.predictor = "vision".'
)


_FAST = (
    f"This timing flashes more than {MAX_FLASHES_PER_S} times a second, which can cause seizures. It runs because "
    "trial.allow_fast_flicker is true: screen participants for photosensitivity."
)


@dataclass(frozen=True)
class Created:
    study: Study
    pairs: int
    left_over: list[Path]  # files of the source that belong to no pair
    notes: list[str]


def create_study(
    folder: Path | str,
    *,
    source: Path | str | None = None,
    generate: int | None = None,
    scenes: bool = False,
    size: tuple[int, int] | None = None,
    magnitudes: tuple[float, float] | None = None,
    areas: tuple[float, float] | None = None,
    columns: Mapping[str, str] | None = None,
    pictures: Path | str | None = None,
    encoding: str | None = None,
    design: str | None = None,
    settings: Mapping[str, object] | None = None,
    progress: Progress = silent,
) -> Created:
    """Make a study from a folder or table of pairs, or from `generate` drawn scenes.

    With `scenes` or `generate`, or if it has only unpaired SVGs, the source is a folder of single scenes to recolour.
    `size` is the size to draw at, or the one that larger pictures are scaled down to. `magnitudes` and `areas` (shares
    of the picture) are the ranges of the changes that are made. For a table, `columns` maps our column names to its
    own, `pictures` is the folder that its file names start from, and `encoding` is that of its text. `settings` take
    precedence over those of a named `design`.
    """
    folder = Path(folder)
    if source is None and generate is None:
        raise UserError("Say where the pairs come from: either --from FOLDER_OR_TABLE or --generate N.")
    scenes = scenes or generate is not None or has_only_drawn_scenes(Path(source or ""))
    if (magnitudes or areas) and not scenes:
        raise UserError("--magnitudes is for changes that flickerlab makes; add --scenes, or leave it out.")
    options = TableOptions(columns or {}, Path(pictures) if pictures else None, encoding)
    if scenes and options != TableOptions():
        raise UserError("--column, --pictures and --encoding describe a table of pairs; name one with --from.")
    if folder.is_file():
        raise UserError(f"{folder} is a file; name a new folder for the study.")
    if generate is not None and not 1 <= generate <= MAX_PAIRS:
        raise UserError(f"--generate {generate}: ask for 1 to {MAX_PAIRS:,} pairs.")
    for name in (SETTINGS_FILE, PAIRS_FILE, STORE_FILE, "stimuli", PREDICTOR_FOLDER, CACHE_FOLDER):
        if (folder / name).exists():
            raise UserError(f"{folder} has a {name} already, and nothing is overwritten; choose a new folder.")
    chosen: dict[str, object] = {"schedule.seed": secrets.randbelow(2**31), "model.gaze_search": False}
    chosen |= named_design(design) if design is not None else {}
    chosen |= {standard_key(key): value for key, value in (settings or {}).items()}
    for key in PATH_SETTINGS:  # typed from the working folder, but read from the study's
        if (path := str(chosen.get(key, ""))) and not path.startswith("~"):
            chosen[key] = Path(path).resolve()
    asked = make_settings(chosen)
    if asked.has_design or not asked.trial.recorded.searches:  # adapting would only cost a comparison precision
        chosen.setdefault("schedule.policy", "balanced")
    checked, notes = make_settings({"model.predictor": "vision"} | chosen), []
    if chosen.keys().isdisjoint({"model.predictor", "model.weights"}):  # what was asked for is never replaced
        try:
            find_weights()
        except UserError as error:
            checked = make_settings(chosen | {"model.predictor": "measures"})
            notes.append(f"{error} {_WITHOUT_WEIGHTS}")

    if any(trial.fast for trial in checked.trials.values()):
        notes.append(_FAST)

    parent = folder if folder.is_dir() else folder.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".draft-") as name:
        write_settings(Path(name, SETTINGS_FILE), checked)
        draft = Study(name)
        imported = Imported(pairs=[], left_over=[], notes=[])
        if source is not None and not scenes:
            imported = import_pairs(
                Path(source),
                draft.folder,
                fit=size,
                options=options,
                space=draft.space,
                cache=draft.cache,
                progress=progress,
            )
        else:
            from ...stimuli import generating

            how: dict[str, Any] = {"seed": checked.schedule.seed, "space": draft.space, "progress": progress}
            given = {"magnitudes": magnitudes, "areas": areas, "fit" if source else "size": size}
            how |= {option: value for option, value in given.items() if value}
            if source is not None:
                generating.pairs_from_scenes(draft.folder, Path(source), count=generate, **how)
            elif generate:
                generating.generate_pairs(draft.folder, generate, **how)
        measured = draft.measure(progress)
        problems = imported.about_sources(measured.problems)
        raise_if_fatal(problems)
        require_sound_design(checked, draft.catalogue())
        open_predictor(draft, measured.stimuli, progress)
        folder.mkdir(exist_ok=True)
        for part in sorted(draft.folder.iterdir(), key=lambda part: part.name == SETTINGS_FILE):
            part.rename(folder / part.name)
    return Created(
        Study(folder),
        len(measured.stimuli),
        imported.left_over,
        [*notes, *imported.notes, *map(describe_problem, problems)],
    )
