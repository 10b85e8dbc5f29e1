"""The picture editor's process. Each picture that is open is a draft: a folder in the controller's scratch space."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import msgspec
import numpy as np

from ..controller.study import Study
from ..controller.study.candidate import Candidate
from ..errors import UserError
from ..model.region import Region
from ..protocol.messages import MAX_FLASHES_PER_S
from ..stimuli.making.changes import recoloured, removed
from ..stimuli.making.objects import Scene
from ..stimuli.making.preview import outlines
from ..stimuli.making.sam_files import FOLDER_VARIABLE
from ..stimuli.making.scene_files import open_scene
from ..stimuli.making.selecting import Prompt, Selection, Selector, grown
from ..stimuli.reading.pairs import Pair
from ..stimuli.reading.pictures import Pixels, read_picture, write_picture
from . import editor_views as views
from .editor import MAX_UPLOAD_BYTES, Setup, receive, send
from .jobs import yield_to_displays
from .pair_edits import PairEdits

MAX_SIZE = (1920, 1200)  # a larger photograph is scaled down to this
KEPT_DRAFTS = 8
_AMPLIFIED = 8


class Drafts:
    def __init__(self, setup: Setup) -> None:
        self._study = Study(setup.study)
        self._study.settings = setup.settings
        self._edits, self._scratch = PairEdits(self._study, set(setup.in_use)), Path(setup.scratch)
        self._selector = lru_cache(1)(self._new_selector)  # each holds the model

    def actions(self) -> dict[str, tuple[type, Callable[[Any], object]]]:
        return {
            "pairs": (msgspec.Struct, lambda _: [pair.name for pair in self._edits.pairs()]),
            "open": (views.Upload, self.open),
            "open-pair": (views.PairName, self.open_pair),
            "prepare": (views.OfDraft, self.prepare),
            "select": (views.Marks, self.select),
            "make": (views.Change, self.make),
            "add": (views.Addition, self.add),
            "save-mask": (views.Correction, self.save_mask),
        }

    def open(self, upload: views.Upload) -> views.Opened:
        if len(upload.content) > MAX_UPLOAD_BYTES:
            raise UserError(f"{upload.name} is over the limit of {MAX_UPLOAD_BYTES // 10**6} MB. Scale it down.")
        folder, name = self._new_folder(), PureWindowsPath(upload.name)
        source = folder / ("source.svg" if name.suffix.lower() == ".svg" else "source.bitmap")
        source.write_bytes(upload.content)
        try:
            scene = self._selector(folder).scene
        except UserError as error:
            shutil.rmtree(folder)
            raise UserError(str(error).replace(str(source), upload.name)) from None
        write_picture(folder / "original.png", scene.pixels, transparent=scene.transparent)
        height, width, _ = scene.pixels.shape
        notes = [f"It is used at {width}×{height} pixels."] * (width == MAX_SIZE[0] or height == MAX_SIZE[1])
        return self._opened(folder, self._edits.free_name(name.stem), scene.pixels, notes)

    def open_pair(self, wanted: views.PairName) -> views.Opened:
        candidate = Candidate(self._study, pair := self._edits.named(wanted.pair))
        stimulus, notes = candidate.stimulus, candidate.warnings
        if stimulus.identical:
            raise UserError(f"{pair.name} is for catch trials: its pictures are identical, so it has no mask.")
        original, changed, folder = read_picture(pair.original), read_picture(pair.changed), self._new_folder()
        difference = np.asarray(cv2.convertScaleAbs(cv2.absdiff(original, changed), alpha=_AMPLIFIED), np.uint8)
        for name, pixels in (("original", original), ("changed", changed), ("difference", difference)):
            write_picture(folder / f"{name}.png", pixels)
        (folder / "region").write_bytes(stimulus.packed_region)
        (folder / "pair").write_bytes(pair.name.encode())
        if not self._edits.is_fixed(stimulus):
            return self._opened(folder, pair.name, original, notes)
        fixed = "This pair has data, or may get some from the running lab, so a new mask is saved under a new name."
        return self._opened(folder, self._edits.free_name(pair.name), original, [fixed, *notes])

    def prepare(self, wanted: views.OfDraft) -> list[str]:
        (selector := self._selector(self._folder(wanted))).prepare()
        return selector.notes

    def select(self, marks: views.Marks) -> views.Selected:
        mask = self._selection(marks).mask
        lines = outlines(Region.from_mask(mask)) if mask.any() else []
        path = "".join(f"M{' '.join(map(str, (line + 0.5).ravel().tolist()))}Z" for line in lines)
        notes = self._selector(self._folder(marks)).notes
        return views.Selected(outline=path, area_fraction=float(mask.mean()), notes=notes)

    def make(self, change: views.Change) -> views.Made:
        folder, selection = self._folder(change), self._nonempty(change)
        scene = self._selector(folder).scene
        if change.remove:
            made = removed(scene.pixels, selection.mask, change.seed)
        else:
            space = self._study.space
            made = recoloured(scene.pixels, selection.coverage, change.magnitude, change.hue_deg, space, change.seed)
        for earlier in folder.glob("changed-*.png"):
            earlier.unlink()
        version, name = secrets.token_hex(8), self._edits.free_name("this pair")
        write_picture(changed := folder / f"changed-{version}.png", made.pixels, transparent=scene.transparent)
        pair = Pair(name, name, folder / "original.png", changed)
        candidate = Candidate(self._study, pair, self._edits.pairs())
        stimulus, forecast, predicted = candidate.stimulus, candidate.forecast, candidate.forecast.prediction
        return views.Made(
            version=version,
            magnitude=stimulus.features.change_magnitude,
            area_fraction=stimulus.features.area_fraction,
            predicted_s=predicted.predicted_s,
            low_s=predicted.low_s,
            high_s=predicted.high_s,
            model=forecast.model,
            novelties=forecast.novelties,
            warnings=[*made.warnings, *candidate.warnings],
        )

    def add(self, wanted: views.Addition) -> views.Saved:
        folder = self._folder(wanted)
        if not (changed := folder / f"changed-{wanted.version}.png").exists():
            raise UserError("Another change has been made since. Make this one again.")
        name, notes = self._edits.add(wanted.name, folder / "original.png", changed)
        return views.Saved(pair=name, notes=notes)

    def save_mask(self, wanted: views.Correction) -> views.Saved:
        folder, mask = self._folder(wanted), self._nonempty(wanted).mask
        if not (folder / "pair").exists():
            raise UserError("Only a pair of the study has a mask to correct. Open one.")
        write_picture(folder / "mask.png", mask.astype(np.uint8) * np.uint8(255))
        name, notes = self._edits.set_mask((folder / "pair").read_bytes().decode(), wanted.name, folder / "mask.png")
        (folder / "pair").write_bytes(name.encode())
        return views.Saved(pair=name, notes=notes)

    def _selection(self, marks: views.Marks) -> Selection:
        folder = self._folder(marks)
        selector, of_pair = self._selector(folder), (folder / "region").exists()
        if marks.points or marks.box:
            found = selector.select(Prompt(marks.points, marks.outside, marks.box), whole=marks.remove or of_pair)
            mask, coverage = grown(found.mask) if marks.remove else found.mask, found.coverage
        else:
            mask = np.zeros(selector.scene.pixels.shape[:2], bool)
            mask = Region.from_bytes((folder / "region").read_bytes()).mask() if of_pair else mask
            coverage = mask * np.uint8(255)
        planes = np.dstack([mask * np.uint8(255), coverage])
        for stroke in marks.strokes:
            path = np.array([stroke.path[0], *stroke.path], np.int32)  # a single point is drawn only as a line
            cv2.polylines(planes, [path], False, (255 * stroke.adds,) * 2, round(2 * stroke.radius_px))
        return Selection(planes[..., 0] > 0, planes[..., 1])

    def _nonempty(self, marks: views.Marks) -> Selection:
        if not (selection := self._selection(marks)).mask.any():
            raise UserError("Nothing is selected. Click an object, or paint over it.")
        return selection

    def _new_selector(self, folder: Path) -> Selector:
        source = next(folder.glob("source.*"), None)
        scene: Scene = open_scene(source, MAX_SIZE) if source else open_scene(folder / "original.png")
        return Selector(scene, Path(named) if (named := os.environ.get(FOLDER_VARIABLE)) else None)

    def _new_folder(self) -> Path:
        for old in sorted(self._scratch.iterdir(), key=lambda each: each.stat().st_mtime_ns)[: 1 - KEPT_DRAFTS]:
            shutil.rmtree(old)
        (folder := self._scratch / secrets.token_hex(8)).mkdir()
        return folder

    def _folder(self, wanted: views.OfDraft) -> Path:
        if not (folder := self._scratch / wanted.draft).is_dir():
            raise UserError("That picture is no longer open. Open it again.")
        return folder

    def _opened(self, folder: Path, name: str, pixels: Pixels, notes: list[str]) -> views.Opened:
        trial = self._study.settings.trial
        return views.Opened(
            draft=folder.name,
            name=name,
            width=pixels.shape[1],
            height=pixels.shape[0],
            # Fast flicker is allowed for participants who were warned, and never for whoever passes this screen.
            image_ms=max(trial.image_ms, 1000 / MAX_FLASHES_PER_S - trial.blank_ms),
            blank_ms=trial.blank_ms,
            grey=trial.grey,
            notes=notes,
        )


def main() -> None:
    yield_to_displays()
    cv2.setNumThreads(1)
    requests, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    actions = Drafts(msgspec.json.decode(receive(requests)[1], type=Setup)).actions()
    while True:
        action, request = receive(requests)
        try:
            kind, act = actions[action]
            try:
                asked: object = msgspec.json.decode(request, type=kind)
            except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
                raise UserError(f"The request is not understood: {str(error)[:200]}.") from None
            send(answers, "done", msgspec.json.encode(act(asked)))
        except (UserError, OSError) as error:
            send(answers, "refused", str(error).encode(errors="replace"))


if __name__ == "__main__":
    with suppress(EOFError, KeyboardInterrupt):  # the controller has gone, or is going
        main()
