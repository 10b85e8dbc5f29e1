"""Which of the study's pairs a cell names."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import PureWindowsPath

from ...controller.storage.participants import without_zeros
from ...controller.storage.records import CataloguedPair, FirstImage
from ...stimuli.reading.measuring import Stimulus
from ...stimuli.reading.pairs import folded

PICTURE_SUFFIX = re.compile(r"\.(png|jpe?g|bmp|gif|tiff?|webp)\b", re.IGNORECASE)

_AROUND_A_NAME = re.compile(r"""["'<>=,;|?/\\\[\]]""")


def pictures_in(cell: str) -> list[str]:
    """The stems of the picture files in a path, a list or a piece of HTML."""
    if not PICTURE_SUFFIX.search(cell):
        return []
    parts = (part.strip() for part in _AROUND_A_NAME.split(folded(cell)))
    return [part[: suffix.start()] for part in parts if (suffix := PICTURE_SUFFIX.search(part))]


class PairNames:
    """`former` is the pairs as earlier sessions listed them, whose names and pictures a table may still have."""

    def __init__(
        self, stimuli: Sequence[Stimulus], catalogue: Sequence[CataloguedPair], former: Sequence[CataloguedPair]
    ) -> None:
        self.by_content = {pair.fingerprint: pair for pair in (*former, *reversed(catalogue))}
        self._sides: dict[tuple[str, str], FirstImage] = {}
        fitting: dict[str, list[CataloguedPair]] = {}
        for stimulus, pair in zip(stimuli, catalogue, strict=True):
            original, changed = files = (stimulus.pair.original, stimulus.pair.changed)
            if folded(original.stem) != folded(changed.stem):
                self._sides[pair.name, folded(original.stem)] = "original"
                self._sides[pair.name, folded(changed.stem)] = "changed"
            others = {without_zeros(pair.name), *(each.name for each in files), *(each.stem for each in files)}
            for name in set(map(folded, others)):
                fitting.setdefault(name, []).append(pair)
        self._by_name = {folded(pair.name): self.by_content[pair.fingerprint] for pair in former}
        self._by_name |= {name: pairs[0] for name, pairs in fitting.items() if len(pairs) == 1}
        self._by_name |= {folded(pair.name): pair for pair in catalogue}
        self._shared = {name for name, pairs in fitting.items() if len(pairs) > 1}
        self.find = cache(self._find)

    def _find(self, cell: str) -> CataloguedPair | None:
        """By its name, by a number that a spreadsheet took the zeros from, or by its pictures, where only one fits."""
        name = folded(cell)
        last = re.split(r"[/\\]", name)[-1]
        if pair := self._by_name.get(name) or self._by_name.get(last) or self._by_name.get(without_zeros(last)):
            return pair
        # A picture that several pairs have says nothing, even if one of them is called after it.
        stems = [stem for stem in pictures_in(cell) if stem in self._by_name and stem not in self._shared]
        pairs = {self._by_name[stem].name: self._by_name[stem] for stem in stems}
        return pairs.popitem()[1] if len(pairs) == 1 else None

    def side(self, pair: CataloguedPair, cell: str) -> FirstImage | None:
        """Which of the pair's two pictures the cell names."""
        stems = pictures_in(cell) or [folded(PureWindowsPath(cell).name)]
        return self._sides.get((pair.name, stems[0]))
