"""From a design's factors to a mixed model: which terms the trials can bear, and which vary by person and by scene."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from itertools import combinations, product
from math import prod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import helmert

from .equations import Units
from .sample import Flags, Floats, Indices, numbered

Term = tuple[str, ...]  # the names of its factors
MAX_ORDER = 3  # of an interaction
MAX_CELLS = 48  # of an interaction
MIN_FOR_OWN_SD = 5  # people in each group, or scenes at each level


class Factor(NamedTuple):
    levels: tuple[str, ...]  # the first is the reference
    codes: Indices  # by trial

    @classmethod
    def of(cls, values: ArrayLike, order: Sequence[object] = ()) -> Self:
        """The levels that occur: those in `order` first, and the rest sorted."""
        found, codes = np.unique(values, return_inverse=True)
        names = [str(each) for each in found]
        levels = tuple(dict.fromkeys([*(str(each) for each in order if str(each) in names), *names]))
        return cls(levels, np.array([levels.index(name) for name in names], np.intp)[codes])


class Component(NamedTuple):
    """One variance of the model."""

    unit: str  # "person", "scene", "pair" or "trial"
    term: Term = ()  # whose effect varies between the units; none for their own level
    among: str = ""  # the group or level that has this variance to itself


@dataclass(frozen=True)
class Layout:
    factors: Mapping[str, Factor]
    terms: dict[Term, slice]  # their columns of `rows`
    left_out: dict[Term, str]  # why
    rows: Floats
    units: tuple[Units, Units]  # people and scenes
    components: list[Component]
    with_position: bool
    of_pairs: set[str]  # the factors that vary only between pairs

    @cached_property
    def cells_of_people(self) -> list[dict[str, int]]:
        """For each person, in the order of their labels, their level of each factor that varies only between people."""
        person = self.units[0].unit
        between = {name: each for name, each in self.factors.items() if _constant_within(each.codes, person)}
        first = np.unique(person, return_index=True)[1]
        return [{name: int(each.codes[at]) for name, each in between.items()} for at in first]

    def mean_at(self, cell: Mapping[str, int]) -> Floats:
        """The weights that give the mean at these levels, over the levels of all other factors alike."""
        weights: Floats = np.eye(self.rows.shape[1])[0]
        for term, columns in self.terms.items():
            if cell.keys() >= set(term):
                codings = (_coding(len(self.factors[name].levels))[cell[name]] for name in term)
                weights[columns] = reduce(np.multiply.outer, codings).ravel()
        return weights

    def difference(self, cell: Mapping[str, int], at: Mapping[str, int]) -> Floats:
        """Each level of `cell` less its reference, so for two factors a difference of differences."""
        if not cell:
            return self.mean_at(at)
        (name, level), *rest = cell.items()
        return self.difference(dict(rest), {**at, name: level}) - self.difference(dict(rest), {**at, name: 0})

    def cells(self, term: Term, first: int = 0) -> Iterator[dict[str, int]]:
        for levels in product(*(range(first, len(self.factors[name].levels)) for name in term)):
            yield dict(zip(term, levels, strict=True))

    def names(self, cell: Mapping[str, int]) -> tuple[str, ...]:
        return tuple(self.factors[name].levels[level] for name, level in cell.items())


def lay_out(
    factors: Mapping[str, Factor],
    person: ArrayLike,
    scene: ArrayLike,
    *,
    pair: ArrayLike | None,
    position: ArrayLike | None,
    informative: Flags,
    may_vary: Callable[[Term], bool] = lambda term: True,
) -> Layout:
    """A term is fitted if each of its cells has an `informative` trial, and something is left to test it against."""
    people, scenes = numbered(person), numbered(scene)
    pairs = scenes if pair is None else numbered(scenes * len(scenes) + numbered(pair))
    blocks: dict[Term, Floats] = {(): np.ones((len(people), 1))}
    left_out: dict[Term, str] = {}
    between = {
        unit: (of.max() + 1, {name for name, each in factors.items() if _constant_within(each.codes, of)})
        for unit, of in (("participants", people), ("pairs", pairs))
    }

    def obstacle(term: Term) -> str:
        sizes = [len(factors[name].levels) for name in term]
        if min(sizes) < 2:
            return "it has only one level"
        if len(term) > 1 and prod(sizes) > MAX_CELLS:
            return f"it has over {MAX_CELLS} cells"
        if not np.bincount(_cells(factors, term)[informative], minlength=prod(sizes)).all():
            return f"not every {'level' if len(term) == 1 else 'combination of levels'} has data"
        tried = blocks | {term: _columns(factors, term)}
        for unit, (count, names) in between.items():
            if names >= set(term) and sum(v.shape[1] for k, v in tried.items() if names >= set(k)) >= count:
                return f"there are too few {unit} to test it against"
        return "" if _independent(list(tried.values())) else "the trials cannot tell it from the other factors"

    for term in (term for order in range(MAX_ORDER) for term in combinations(factors, order + 1)):
        if all(part in blocks for part in combinations(term, len(term) - 1)):
            if why := obstacle(term):
                left_out[term] = why
            else:
                blocks[term] = _columns(factors, term)
    columns = list(blocks.values())
    ends = np.cumsum([each.shape[1] for each in columns]).tolist()
    terms = {term: slice(start, end) for term, start, end in zip(list(blocks)[1:], ends, ends[1:], strict=False)}
    if position is not None:
        doublings = np.log2(np.maximum(position, 1))[:, None]
        if _independent(with_it := [*columns, doublings - doublings.mean()]):
            columns = with_it

    components: list[Component] = []
    varying = {term: values for term, values in blocks.items() if may_vary(term)}
    of_people = _units("person", people, people, factors, varying, components)
    of_scenes = _units("scene", scenes, pairs, factors, varying, components)
    components.append(Component("trial"))
    rows, with_position = np.hstack(columns), len(columns) > len(blocks)
    return Layout(
        factors, terms, left_out, rows, (of_people, of_scenes), components, with_position, between["pairs"][1]
    )


def _units(
    name: str,
    unit: Indices,
    member: Indices,
    factors: Mapping[str, Factor],
    blocks: Mapping[Term, Floats],
    components: list[Component],
) -> Units:
    """Each unit's own level, its own effect of each term that varies within it, and the level of each `member`."""
    count = unit.max() + 1
    columns, numbers = [np.empty((len(unit), 0))], [np.empty((count, 0), np.intp)]

    def add(values: Floats, new: Sequence[Component], which: Indices | None = None) -> None:
        columns.append(values)
        own = np.zeros(count, np.intp) if which is None else which
        numbers.append(np.repeat(len(components) + own[:, None], values.shape[1], axis=1))
        components.extend(new)

    if count > 1:
        between = tuple(each for each in factors if (each,) in blocks and _constant_within(factors[each].codes, unit))
        # As in Welch's test: a small group that varies more than a large one would otherwise give false findings.
        first = np.unique(unit, return_index=True)[1]
        kinds = _cells(factors, between)[first] if between else 0 * first
        _, example, stratum, sizes = np.unique(kinds, return_index=True, return_inverse=True, return_counts=True)
        if sizes.min() < MIN_FOR_OWN_SD:
            add(blocks[()], [Component(name)])
        else:
            labels = (", ".join(factors[f].levels[factors[f].codes[at]] for f in between) for at in first[example])
            add(blocks[()], [Component(name, (), each) for each in labels], stratum)
        for term, values in blocks.items():
            if term and set(term).isdisjoint(between):
                cells = numbered(unit * len(unit) + numbered(_cells(factors, term)))
                # With one pair or one trial in each cell, the term's variance would be theirs over again.
                if cells.max() + 1 < len(unit) and not (member is not unit and _same(cells, member)):
                    add(values, [Component(name, term)])
    if member.max() + 1 > count:
        first_member = np.full(count, len(unit))
        np.minimum.at(first_member, unit, member)
        place = member - first_member[unit]
        add(np.eye(place.max() + 1)[place], [Component("pair")])
    return Units(unit, np.hstack(columns), np.hstack(numbers))


@cache
def _coding(levels: int) -> Floats:
    """Orthonormal contrasts, a row for each level: no level is special, and a variance is that of the levels' means."""
    return np.asarray(helmert(levels).T)


def _columns(factors: Mapping[str, Factor], term: Term) -> Floats:
    coding: Floats = np.ones((1, 1))
    for name in term:
        coding = np.kron(coding, _coding(len(factors[name].levels))).astype(float)
    return coding[_cells(factors, term)]


def _cells(factors: Mapping[str, Factor], term: Term) -> Indices:
    codes, sizes = [factors[name].codes for name in term], [len(factors[name].levels) for name in term]
    return np.asarray(np.ravel_multi_index(codes, sizes))


def _constant_within(codes: Indices, unit: Indices) -> bool:
    one = np.zeros(unit.max() + 1, np.intp)
    one[unit] = codes
    return bool((one[unit] == codes).all())


def _same(first: Indices, second: Indices) -> bool:
    return _constant_within(first, second) and _constant_within(second, first)


def _independent(columns: list[Floats]) -> bool:
    """Whether they have full rank, with a trial to spare."""
    rows = np.hstack(columns)
    return len(rows) > rows.shape[1] and bool(np.linalg.eigvalsh(rows.T @ rows)[0] > 1e-9 * len(rows))
