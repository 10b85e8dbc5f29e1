"""The parts that a report is made of. All text in them is plain; the page escapes it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from .words import ABSENT, number, p_cell

if TYPE_CHECKING:
    import matplotlib.figure

TEXT, P_VALUE = "", "p"


@dataclass(frozen=True)
class Column:
    name: str  # in the CSV file
    title: str | None = None  # on the page; None keeps the column to the CSV file
    pattern: str = TEXT
    group: str = ""  # a heading over neighbouring columns

    @property
    def published(self) -> bool:
        """Whether its values are the paper's, not this study's."""
        return self.name.endswith("published")

    def show(self, value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if value is None or isinstance(value, str):
            return ("" if self.pattern == TEXT else ABSENT) if value is None else value
        assert isinstance(value, int | float), value
        return p_cell(value) if self.pattern == P_VALUE else number(value, self.pattern or "g")


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[object]]
    bold: Collection[tuple[int, str]] = ()  # rows and column names
    folded: bool = False  # long or secondary: closed until the reader opens it

    @property
    def shown(self) -> list[tuple[int, Column]]:
        """The page leaves out columns with nothing in them."""
        return [
            (at, column)
            for at, column in enumerate(self.columns)
            if column.title is not None and any(column.show(row[at]) not in ("", ABSENT) for row in self.rows)
        ]

    @property
    def groups(self) -> list[tuple[str, int]]:
        runs = [(name, len(list(run))) for name, run in groupby(column.group for _, column in self.shown)]
        return runs if any(name for name, _ in runs) else []


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    draw: Callable[["matplotlib.figure.Figure"], None]
    height_in: float = 3.0


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    caption: str
    svg: str


@dataclass(frozen=True)
class Gallery:
    cards: Sequence[Card]
    folded_as: str = ""  # a title, if it is closed until the reader opens it


@dataclass(frozen=True)
class Needs:
    part: str
    needs: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Finding:
    """A result in words fit for a paper."""

    title: str
    text: str


Block = str | Finding | Heading | Needs | Table | Figure | Gallery
Blocks = Iterator[Block]
