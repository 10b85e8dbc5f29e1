"""A study without its results, in a form that works anywhere: settings, pairs, pictures and the files that they name.

No path of this machine goes along, and no picture's metadata.
"""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ...controller.storage.recorded import BUILT_IN_BLANKS, blank_name
from ...controller.study import Study
from ...controller.study.folder import PAIRS_FILE, PREDICTOR_FOLDER, SETTINGS_FILE
from ...controller.study.settings import Settings
from ...controller.study.settings_file import write_settings
from ...progress import Progress
from ...stimuli.reading.copying import Copier
from ...stimuli.reading.pairs import Pair, write_pairs
from ...stimuli.reading.pictures import read_fully, read_mask, write_picture
from ...stimuli.threads import in_threads

Tables = Mapping[str, Mapping[str, Any]]

STIMULI_FOLDER = "stimuli"
FILES_FOLDER = "files"
MODEL_FILES = {
    "colour_table": "LAB2000HL.mat",
    "start_from": "start-from.json",
    "gaze_priors": "gaze-priors.json",
    "weights": "weights",
}


class Materials:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._blanks: dict[str, str] = {}  # each picture that a setting names as the blank, and its name in the copy
        self.settings = msgspec.convert(self.portable(msgspec.to_builtins(study.settings)), Settings)
        self._present_blanks = dict(self._blanks)

    def portable(self, settings: Tables) -> Tables:
        """The study's settings or a session's, naming the copy's files."""
        model = settings.get("model", {})
        files = {key: f"{FILES_FOLDER}/{name}" for key, name in MODEL_FILES.items() if model.get(key)}
        changed = {
            "trial": self._trial(settings["trial"]),
            "conditions": {name: self._trial(each) for name, each in settings.get("conditions", {}).items()},
            "model": {**model, **files},
            "snapshots": {**settings.get("snapshots", {}), "also_to": ""},
        }
        return {name: changed.get(name, table) for name, table in settings.items()}

    def _trial(self, trial: Mapping[str, Any]) -> Mapping[str, Any]:
        if (blank := blank_name(trial.get("blank", "grey"))) in BUILT_IN_BLANKS:
            return trial
        return {**trial, "blank": self._blanks.setdefault(blank, f"{FILES_FOLDER}/blank-{len(self._blanks) + 1}.png")}

    def write(self, folder: Path, pairs: Sequence[Pair], *, pictures: bool) -> None:
        """`pairs` have the paths that pairs.csv is to give. Without `pictures`, a picture as the blank stays behind."""
        study, model = self._study, self._study.settings.model
        write_settings(folder / SETTINGS_FILE, self.settings)
        write_pairs(folder / PAIRS_FILE, pairs)
        for path in (study.folder / PREDICTOR_FOLDER).glob("[!.]*"):
            if path.suffix in (".json", ".msgpack"):
                _copy(path, folder / PREDICTOR_FOLDER / path.name)
        to = {key: folder / FILES_FOLDER / name for key, name in MODEL_FILES.items()}
        for key in ("colour_table", "start_from", "gaze_priors"):
            if source := study.path_in(f"model.{key}", getattr(model, key)):
                _copy(source, to[key])
        if model.gaze_priors:
            _without_sources(to["gaze_priors"])
        if model.weights:
            from ...controller.study.predictor import weights_of

            _copy(weights := weights_of(study), to["weights"] / weights.name)
        for blank, name in self._present_blanks.items() if pictures else ():
            _write_pixels(study.path(blank), folder / name, is_mask=False)


def placed(pairs: Sequence[Pair], folder: Path) -> list[Pair]:
    """With the paths that their files would have in `folder`, wherever they are now."""
    copier = Copier(folder, pairs, None)
    return [copier.moved(pair) for pair in pairs]


def write_pictures(pairs: Sequence[Pair], folder: Path, progress: Progress) -> list[Pair]:
    """As PNGs of the pixels that were shown. Another decoder may read a JPEG a level apart, as another pair."""
    jobs: dict[Path, tuple[Path, bool]] = {}
    written = []
    for pair, there in zip(pairs, placed(pairs, folder), strict=True):
        original, changed = (path.with_suffix(".png") for path in (there.original, there.changed))
        written.append(
            replace(there, original=original, changed=changed, mask=there.mask and there.mask.with_suffix(".png"))
        )
        jobs |= {to: (source, source == pair.mask) for source, to in zip(pair.files, written[-1].files, strict=True)}

    def write(to: Path) -> None:
        _write_pixels(jobs[to][0], to, is_mask=jobs[to][1])

    list(in_threads(write, list(jobs), progress, "Copying pictures"))
    return written


def _write_pixels(source: Path, to: Path, *, is_mask: bool) -> None:
    if is_mask:
        write_picture(to, read_mask(source) * np.uint8(255))
    else:
        reading = read_fully(source)
        write_picture(to, reading.pixels, transparent=reading.transparent)


def _copy(source: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, to)


def _without_sources(path: Path) -> None:
    """Viewing biases name the files that they were learnt from."""
    from ...model.gaze.priors import Priors

    groups = [
        msgspec.structs.replace(
            each, source=re.sub("^.*?(?=, which holds simulated|$)", "learned by the lab", each.source)
        )
        for each in Priors.read(path).groups
    ]
    path.write_bytes(Priors.of(groups).to_json())
