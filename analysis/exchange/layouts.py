"""Opening the files of an import, and working out which of their columns is which."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from ...errors import UserError
from ...tables.numbers import Mark, parse
from ...tables.reading import EmptyTable, MissingColumn, Row, Table, read_table, squashed
from ...words import counted
from .foreign_table import OPTIONAL, REQUIRED, SECONDS_IN, Reading, Remarks
from .pair_names import PairNames
from .programs import MISSING, USUAL_NAMES, Program, listed_items, program_of

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl")  # of the files that are taken from a folder
LONGEST_MEDIAN_S = 100  # of response times; a greater one is in milliseconds

# These tell the row of column names from a row of data where none of ours is among them.
_TELLING_NAMES = ("subject", "subject_nr", "trial_index", "trial_type", "rt", "response_time", "expName", "frameRate")
_IN_MS = re.compile(r"(?<![a-z])(ms|msec|milliseconds)\W*$", re.IGNORECASE)
_IN_S = re.compile(r"(?<![a-z])(s|secs?|seconds)\W*$", re.IGNORECASE)


@dataclass(eq=False)
class Layout:
    """A table, with its name for each of our columns that it has."""

    table: Table
    program: Program | None
    names: dict[str, str]
    seconds: float = 1.0  # in the unit of its response times
    participant: str = ""  # for rows that name none
    borrowed: set[str] = field(default_factory=set)  # our columns that go by another name here

    def cell(self, row: Row, ours: str) -> str:
        return row[self.names[ours]] if ours in self.names else ""

    def text(self, row: Row, ours: str) -> str:
        """Empty where the cell says NA or the like."""
        cell = self.cell(row, ours)
        return cell if cell and cell.casefold() not in MISSING else ""

    def number(self, row: Row, ours: str) -> float | None:
        """Of a list, the last: that is the response which ended the trial."""
        if not (cell := self.text(row, ours)):
            return None
        if (items := listed_items(cell)) and (value := parse(items[-1], Mark.POINT)) is not None:
            return value
        return row.number(self.names[ours])

    def has_own(self, ours: str) -> bool:
        """Whether it has this column under our name, and so is taken to mean by it what we do."""
        return ours in self.names and ours not in self.borrowed and self.program is None

    @property
    def is_export(self) -> bool:
        return all(map(self.has_own, ("participant_uid", "trial", "stimulus")))

    def column(self, name: str) -> str | None:
        """The column that the user means by this name."""
        exact = [each for each in self.table.columns if self.table.written[each] == name]
        alike = [each for each in self.table.columns if squashed(each) == squashed(name)]
        return next(iter(exact + alike), None)


def natural(text: str) -> list[str]:
    """A key that sorts day2 before day10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", text.casefold())]


def open_layouts(
    sources: Iterable[Path], reading: Reading, pairs: PairNames, timeout_s: float, remarks: Remarks
) -> list[Layout]:
    paths = list({path.resolve(): path for path in _files(sources)}.values())
    by_program: dict[object, list[Layout]] = defaultdict(list)
    layouts = []
    for path in paths:
        try:
            layout = _open(path, reading)
        except EmptyTable:
            if len(paths) == 1:
                raise
            remarks.say(f"{path} is empty.")  # a run that was stopped at once leaves such a file
        else:
            layouts.append(layout)
            by_program[layout.program or layout.table.columns].append(layout)
    # A program writes only the columns that a run filled, so its files are judged together.
    for group in by_program.values():
        _name_columns(group, reading, pairs, remarks, several=len(paths) > 1)
        _choose_unit(group, reading, pairs, timeout_s, remarks)
    return layouts


def _files(sources: Iterable[Path]) -> Iterator[Path]:
    for source in sources:
        if not source.is_dir():
            yield source
            continue
        found = [
            path
            for path in source.iterdir()
            if path.suffix.lower() in SUFFIXES
            and not path.name.startswith((".", "~$"))
            and not path.stem.endswith(".columns")
        ]
        if not found:
            raise UserError(f"{source} holds no {', '.join(SUFFIXES)} file. Name the folder that the results are in.")
        yield from sorted(found, key=lambda path: natural(path.name))


def _open(path: Path, reading: Reading) -> Layout:
    given = {ours: theirs for ours, theirs in reading.columns.items() if theirs}
    taken = {squashed(theirs) for ours, theirs in given.items() if squashed(theirs) != squashed(ours)}
    # A column that is given another meaning loses its own, though a first picture can name the pair as well.
    names = {ours: ours for ours in (*REQUIRED, *OPTIONAL) if squashed(ours) not in taken or ours == "first_image"}
    names = {ours: theirs for ours, theirs in (names | dict(reading.columns)).items() if theirs}
    spelling = {squashed(name): name for name in (*_TELLING_NAMES, *given.values(), *REQUIRED, *OPTIONAL)}
    names = {ours: spelling[squashed(theirs)] for ours, theirs in names.items()}

    def read(required: Iterable[str]) -> Table:
        needed = list(dict.fromkeys(names[ours] for ours in required if ours in names))
        return read_table(path, required=needed, optional=list(spelling.values()), encoding=reading.encoding)

    try:
        table = read((*REQUIRED, *given))
    except MissingColumn:
        table = read(())
    if not table.rows:
        raise EmptyTable(f"{path} has no trials below its column names.")
    names = {ours: theirs for ours, theirs in names.items() if theirs in table.columns}
    borrowed = {ours for ours, theirs in names.items() if theirs != ours}
    is_ours = names.keys() - borrowed >= set(REQUIRED)
    return Layout(table, None if is_ours else program_of(table.written.values()), names, borrowed=borrowed)


def _name_columns(group: Sequence[Layout], reading: Reading, pairs: PairNames, remarks: Remarks, several: bool) -> None:
    first, guesses = group[0], []

    def lacks(ours: str) -> bool:
        return not any(ours in layout.names for layout in group)

    for ours, theirs in reading.columns.items():
        if theirs and lacks(ours):
            raise _no_column(first, theirs, f"Correct --column {ours}={theirs}.")
    for ours in ("pair", "outcome", "response_time_s", "participant", "position"):
        if not lacks(ours):
            continue
        found = [] if ours in reading.columns else _candidates(group, ours, pairs)
        if len(found) > 1:
            raise UserError(
                f"{first.table.path} has several columns that could be the {ours}: {', '.join(found[:10])}. Say which, "
                f"as in --column {ours}={found[0]}."
            )
        if found:
            guesses.append(f"{ours}={found[0]}")
            for layout in group:
                if column := layout.column(found[0]):
                    layout.names[ours] = column
                    layout.borrowed.add(ours)
        elif ours == "position" and not (first.program or reading.renumber):
            advice = (
                "Say which column gives the order, as in --column position=trial, or if the rows do, add --renumber."
            )
            raise _no_column(first, ours, advice)
        elif ours == "participant" and (first.program or several or ours in reading.columns):
            remarks.say("No column names the participant, so each file's name is the id; --column names one.")
            for layout in group:
                layout.participant = layout.table.path.stem
        elif ours != "position":
            raise _no_column(first, ours, f"Say which of its columns that is, as in --column {ours}=NAME.")
    for layout in group:
        if layout.program and len(ids := {layout.text(row, "participant") for row in layout.table.rows} - {""}) == 1:
            layout.participant = ids.pop()  # it may stand only in the row where it was asked for
    if guesses:
        files = counted(len(group), f"{first.program.name} file" if first.program else "table")
        remarks.say(f"Read {files} with {', '.join(guesses)}; --column names others.")


def _no_column(layout: Layout, name: str, advice: str) -> UserError:
    found = ", ".join(layout.table.written[each][:40] for each in layout.table.columns[:40])
    return UserError(f"{layout.table.path} has no column called {name} (it has: {found}). {advice}")


def _candidates(group: Sequence[Layout], ours: str, pairs: PairNames) -> list[str]:
    """The columns that could be ours, but for those that only repeat another."""
    names = list(dict.fromkeys(each.table.written[column] for each in group for column in each.table.columns))
    if ours == "pair":
        return _pair_columns(group, names, pairs)
    program = group[0].program
    pattern = {**USUAL_NAMES, **(program.names if program else {})}.get(ours)
    by_cells: dict[tuple[str, ...], str] = {}
    for name in sorted((name for name in names if pattern and re.fullmatch(pattern, name, re.IGNORECASE)), key=len):
        by_cells.setdefault(tuple(_cells(group, name, None if ours == "participant" else pairs)), name)
    filled = [name for cells, name in by_cells.items() if any(cell.casefold() not in MISSING for cell in cells)]
    if ours == "response_time_s":  # OpenSesame repeats the time taken over the instructions in every row
        varying = [name for name in filled if any(len(set(_cells([each], name, pairs))) > 1 for each in group)]
        filled = varying or filled
    return filled or ([] if ours == "participant" else list(by_cells.values())[:1])


def _cells(group: Sequence[Layout], name: str, pairs: PairNames | None = None) -> Iterator[str]:
    """With `pairs`, only of the rows that name one."""
    for layout in group:
        column = layout.column(name)
        for row in layout.table.rows:
            if pairs is None or pairs.find(layout.cell(row, "pair")):
                yield row[column] if column else ""


def _pair_columns(group: Sequence[Layout], names: Sequence[str], pairs: PairNames) -> list[str]:
    """Those that name the study's pairs most often. Any counter could pass for pairs that are called by numbers."""
    by_pairs: dict[tuple[str, ...], str] = {}
    for name in names:
        cells = list(_cells(group, name))
        found = {cell: pairs.find(cell) for cell in set(cells) if not cell.replace(".", "").isdecimal()}
        if any(found.values()):
            by_pairs.setdefault(tuple(pair.name if (pair := found.get(cell)) else "" for cell in cells), name)
    most = max((sum(map(bool, named)) for named in by_pairs), default=0)
    return [name for named, name in by_pairs.items() if sum(map(bool, named)) == most]


def _choose_unit(
    group: Sequence[Layout], reading: Reading, pairs: PairNames, timeout_s: float, remarks: Remarks
) -> None:
    name = next(each.table.written[each.names["response_time_s"]] for each in group if "response_time_s" in each.names)
    unit = reading.time_unit or ("ms" if _IN_MS.search(name) else "s" if _IN_S.search(name) else None)
    if unit is None:
        times = []
        for layout in group:
            for row in layout.table.rows:
                with suppress(UserError):  # it is named when the row is read
                    if (
                        pairs.find(layout.cell(row, "pair"))
                        and (time := layout.number(row, "response_time_s") or 0) > 0
                    ):
                        times.append(time)
        program = group[0].program
        longest_s = LONGEST_MEDIAN_S if program and program.times_in_ms else max(LONGEST_MEDIAN_S, 2 * timeout_s)
        unit = "ms" if times and median(times) > longest_s else "s"
        remarks.say(f"Took {name} to be in {unit}, from the first picture's onset; --time-unit gives another unit.")
    for layout in group:
        layout.seconds = SECONDS_IN[unit]
