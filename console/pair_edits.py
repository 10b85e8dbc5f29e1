"""Adding a pair to a study, and giving one another mask. No file is overwritten but the table of pairs."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from shutil import copyfile

import msgspec

from ..controller.study import Study
from ..controller.study.candidate import Candidate
from ..controller.study.folder import PAIRS_FILE, SETTINGS_FILE
from ..errors import UserError
from ..files import replacing
from ..stimuli.reading.measuring import Stimulus
from ..stimuli.reading.pairs import MAX_NAME_LENGTH, MAX_PAIRS, Pair, folded, read_pairs, unused, write_pairs

NEXT_START = "This lab read its pairs when it started, so it will use {} once flickerlab serve is started again."


class PairEdits:
    """`in_use` has the fingerprints that a running lab may yet collect data on."""

    def __init__(self, study: Study, in_use: Collection[str]) -> None:
        self._study, self._in_use, self._table = study, in_use, study.folder / PAIRS_FILE

    def pairs(self) -> list[Pair]:
        return read_pairs(self._table)

    def named(self, name: str) -> Pair:
        if pair := next((each for each in self.pairs() if each.name == name), None):
            return pair
        raise UserError(f"The study has no pair {name[:100]!r}.")

    def free_name(self, name: str) -> str:
        return unused(" ".join(name.split())[: MAX_NAME_LENGTH // 2] or "scene", self._taken())

    def is_fixed(self, stimulus: Stimulus) -> bool:
        """Whether it has data, or may get some. Its mask then stays with its name, since clicks were scored on it."""
        with self._study.store() as store:
            return stimulus.fingerprint in {*self._in_use, *(each for _, each in store.stimuli_with_data())}

    def add(self, name: str, original: Path, changed: Path) -> tuple[str, list[str]]:
        """The name as it was written, and notes."""
        name, pairs = self._checked(name), self.pairs()
        if len(pairs) >= MAX_PAIRS:
            raise UserError(f"The study has {MAX_PAIRS:,} pairs, which is the limit.")
        with self._copying(name) as copy:
            pair = Pair(name, name, copy(original, ""), copy(changed, "_changed"))
            warnings = Candidate(self._study, pair, pairs).warnings
            write_pairs(self._table, [*pairs, pair])
        return name, [f"Added {name} to {PAIRS_FILE}.", NEXT_START.format("the new pair"), *warnings]

    def set_mask(self, old_name: str, name: str, mask: Path) -> tuple[str, list[str]]:
        """The name as it was written, and notes. Under a new name the pair keeps its row, pictures and scene."""
        pairs, old = self.pairs(), self.named(old_name)
        if name != old_name:
            name = self._checked(name)
        elif self.is_fixed(Candidate(self._study, old).stimulus):
            raise UserError(f"{name} has data, or may get some from this lab. Save the new mask under a new name.")
        with self._copying(name) as copy:
            pair = replace(old, name=name, mask=copy(mask, "_mask"))
            warnings = Candidate(self._study, pair).warnings
            write_pairs(self._table, [pair if each == old else each for each in pairs])
        notes = [f"Saved the mask of {name}.", NEXT_START.format("the new mask"), *warnings]
        if name != old_name:
            notes.insert(1, f"It takes the place of {old_name}, whose trials stay in the record. No one sees both.")
            if _is_listed(old_name, msgspec.to_builtins(self._study.settings)):
                notes.append(f"{SETTINGS_FILE} lists {old_name}. Write {name} there before you start again.")
        return name, notes

    def _taken(self) -> set[str]:
        """A scene's name is taken too, or a new pair would join that scene; and so is a name with data."""
        with self._study.store() as store:
            past = [name for name, _ in store.stimuli_with_data()]
        return {*map(folded, past), *(folded(name) for pair in self.pairs() for name in (pair.name, pair.scene))}

    def _checked(self, name: str) -> str:
        name = " ".join(name.split())
        if not 0 < len(name) <= MAX_NAME_LENGTH or any(ord(letter) < 32 for letter in name):
            raise UserError(f"Give the pair a name of 1 to {MAX_NAME_LENGTH} letters, without control characters.")
        if folded(name) in self._taken():
            raise UserError(f"The study has used the name {name} already. Give another.")
        return name

    @contextmanager
    def _copying(self, name: str) -> Iterator[Callable[[Path, str], Path]]:
        """Yields a way to copy PNGs in under unused names that any system allows. After an error none is left."""
        folder, copies = self._study.folder.absolute() / "stimuli", []
        stem = re.sub(r"[^\w-]+", "-", name)[:50].strip("-") or "pair"

        def copy(source: Path, ending: str) -> Path:
            target = folder / f"{unused(stem + ending, {folded(file.stem) for file in folder.glob('*')})}.png"
            with replacing(target, durable=True) as draft:
                copyfile(source, draft)
            copies.append(target)
            return target

        try:
            yield copy
        except BaseException:
            for file in copies:
                file.unlink()
            raise


def _is_listed(name: str, settings: object) -> bool:
    if isinstance(settings, dict):
        return any(_is_listed(name, each) for each in settings.values())
    return isinstance(settings, list | tuple) and name in settings
