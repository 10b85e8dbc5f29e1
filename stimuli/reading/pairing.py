"""Which files belong together, told from their names alone.

A name, with its folders, is a list of words. A file with a word that marks a changed picture looks for the file that
has the matching word of the original in its place, or no word there. Whole names are compared, never beginnings, so
Beach is not taken for BeachWithBoat. The clearest conventions are tried first.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import PurePath
from typing import NamedTuple

from .pairs import folded

Words = tuple[str, ...]

_WORD = re.compile(r"\d+|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+")
_MASK_WORDS = frozenset({"mask", "masks"})
_MAX_MARKERS = 3


class _Convention(NamedTuple):
    """`original` may have "", for no word. One with `further` words also counts things, so it needs more care."""

    original: Words
    changed: Words
    further: Words = ()


_CONVENTIONS = (
    _Convention(
        ("", "original", "originals", "orig", "unchanged", "before", "pre", "base"),
        ("changed", "change", "changes", "modified", "mod", "altered", "alt", "edited", "edit", "after", "post"),
    ),
    _Convention(("present", ""), ("absent", "removed")),
    _Convention(("in",), ("neither", "out")),
    _Convention(("with",), ("without",)),
    _Convention(("a",), ("b",), ("c", "d")),
)
_NUMBER_CONVENTIONS = (
    _Convention(("1",), ("2",), tuple(f"{number}" for number in range(3, 20))),
    _Convention(("01",), ("02",), tuple(f"{number:02}" for number in range(3, 20))),
)


class Match(NamedTuple):
    name: str
    original: PurePath
    changed: PurePath
    mask: PurePath | None = None


class _Name:
    def __init__(self, file: PurePath) -> None:
        self.file = file
        self.text = file.with_suffix("").as_posix()
        found = list(_WORD.finditer(self.text))
        self.spans = [word.span() for word in found]
        self.words = tuple(folded(word[0]) for word in found)

    def swapped(self, swaps: dict[int, str]) -> Words:
        return tuple(filter(None, (swaps.get(at, word) for at, word in enumerate(self.words))))

    def without(self, places: Iterable[int]) -> str:
        text = self.text
        for at in sorted(places, reverse=True):
            start, end = self.spans[at]
            before, after = text[:start], text[end:].removeprefix(")")
            text = before.rstrip(" _-.(") + after if not after[:1].isalnum() else before + after
        return "_".join(filter(None, (part.strip(" _-.") for part in text.split("/"))))

    def at_an_end(self, at: int) -> bool:
        """Whether a word ends the file's or a folder's name, or, being a letter, begins it."""
        start, end = self.spans[at]
        begins = self.text[start - 1 : start] in ("", "/") and self.words[at].isalpha()
        return begins or self.text[end:].lstrip(")")[:1] in ("", "/")


def words_of(name: str) -> Words:
    return tuple(map(folded, _WORD.findall(name)))


def is_named_mask(file: PurePath) -> bool:
    return not _MASK_WORDS.isdisjoint(_Name(file).words)


def match_files(
    files: Iterable[PurePath], known: Iterable[Match] = (), *, numbers: bool = True
) -> tuple[list[Match], list[PurePath]]:
    """The pairs among files named relative to one folder, in natural order, and the files left over.

    `known` are pairs that were found another way. Without `numbers`, x1 and x2 are two scenes.
    """
    names = sorted(map(_Name, files), key=lambda name: natural_key(name.file.as_posix()))
    index: dict[Words, list[PurePath]] = defaultdict(list)
    masks: dict[Words, list[PurePath]] = defaultdict(list)
    for name in names:
        index[name.words].append(name.file)
        if _MASK_WORDS.intersection(name.words):
            masks[_without_mask_words(name.words)].append(name.file)

    matches = _by_conventions(names, _CONVENTIONS, index, []) or _two_folders(names)
    matches = _by_conventions(names, _NUMBER_CONVENTIONS if numbers else (), index, matches) + list(known)
    used = _files_of(matches)
    matches = [match._replace(mask=_mask_of(match, masks, used)) for match in matches]
    used.update(match.mask for match in matches if match.mask)
    return sorted(matches, key=lambda match: natural_key(match.name)), [n.file for n in names if n.file not in used]


def _without_mask_words(words: Words) -> Words:
    return tuple(word for word in words if word not in _MASK_WORDS)


def _files_of(matches: list[Match]) -> set[PurePath]:
    return {file for match in matches for file in (match.original, match.changed)}


def _by_conventions(
    names: list[_Name], conventions: Iterable[_Convention], index: dict[Words, list[PurePath]], matches: list[Match]
) -> list[Match]:
    """`matches`, and those that each convention in turn finds among the files still free."""
    for convention in conventions:
        used = _files_of(matches)
        found = (_match(name, convention, index, used) for name in names if name.file not in used)
        matches = matches + _without_paired_masks([match for match in found if match])
    return matches


def natural_key(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), folded(text))


def _match(
    name: _Name, convention: _Convention, index: dict[Words, list[PurePath]], used: set[PurePath]
) -> Match | None:
    for swaps, dropped in _swaps(name, convention):
        if any(name.swapped(dict.fromkeys(swaps, word)) in index for word in convention.further):
            return None  # scene1, scene2, scene3 are three scenes
        partners = [file for file in index.get(name.swapped(swaps | dropped), ()) if file not in used]
        if len(partners) > 1:
            partners = [file for file in partners if file.suffix.lower() == name.file.suffix.lower()]
        twins = [file for file in index[name.words] if partners and file.suffix == partners[0].suffix]
        if len(partners) == 1 and (not twins or name.file in twins):
            return Match(name.text.replace("/", "_") if dropped else name.without(swaps), partners[0], name.file)
    return None


def _swaps(name: _Name, convention: _Convention) -> Iterator[tuple[dict[int, str], dict[int, str]]]:
    """The ways to turn a changed picture's name into its original's: marker words swapped, and a number dropped."""
    places = [at for at, word in enumerate(name.words) if word in convention.changed]
    if convention.further:
        places = [at for at in places if name.at_an_end(at)]
    places = places[-_MAX_MARKERS:]
    for words in product((None, *convention.original), repeat=len(places)):
        swaps = {at: word for at, word in zip(places, words, strict=True) if word is not None}
        if swaps:
            yield swaps, {}
    last = len(name.words) - 1
    if not convention.further and last - 1 in places and name.words[last].isdigit():  # Beach_changed2
        for word in convention.original:
            yield {last - 1: word}, {last: ""}


def _without_paired_masks(found: list[Match]) -> list[Match]:
    """Beach_mask and Beach_changed_mask are Beach's masks, but Gas_mask and Gas_mask_changed are a pair."""
    pairs = {words_of(match.name) for match in found}

    def is_mask(match: Match) -> bool:
        words = words_of(match.name)
        rest = _without_mask_words(words)
        return rest != words and rest in pairs

    return [match for match in found if not is_mask(match)]


def _two_folders(names: list[_Name]) -> list[Match]:
    """Two folders of any names, with the same names inside. The first in the alphabet has the originals."""
    folders: dict[PurePath, dict[str, PurePath]] = defaultdict(dict)
    for name in names:
        if not _MASK_WORDS.intersection(map(folded, name.file.parent.parts)):
            folders[name.file.parent][folded(name.file.stem)] = name.file
    if len(folders) != 2:
        return []
    originals, changed = folders.values()
    return [Match(file.stem, file, changed[stem]) for stem, file in originals.items() if stem in changed]


def _mask_of(match: Match, masks: dict[Words, list[PurePath]], used: set[PurePath]) -> PurePath | None:
    for words in (_Name(match.changed).words, words_of(match.name), _Name(match.original).words):
        found = [mask for mask in masks.get(words, ()) if mask not in used]
        if len(found) == 1:
            return found[0]
    return None
