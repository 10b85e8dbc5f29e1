"""Which rows of a table are trials. Programs also write a row for each instruction, fixation mark and question."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from typing import NamedTuple

from ...errors import UserError
from ...tables.reading import Row
from .foreign_table import UNKNOWN_PAIRS, Reading, Remarks
from .layouts import Layout
from .pair_names import PairNames, pictures_in

NO_TRIAL = "without a trial, such as instructions"


class TrialRows(NamedTuple):
    row: Row
    timed: list[Row]  # the screens that may hold its response time, as where a key ends the search and a click follows


def matches(text: str, pattern: str) -> bool:
    """Only * is special, since cells and column names hold brackets."""
    text, pattern = text.casefold(), pattern.casefold()
    literal = pattern.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(text, literal) or text.removesuffix(".0") == pattern


def check_rules(layouts: Sequence[Layout], reading: Reading) -> None:
    for rule in (*reading.only, *reading.skip, reading.time_from):
        name, equals, _ = rule.partition("=")
        if equals and not any(layout.column(name) for layout in layouts):
            raise UserError(f"{rule}: no file has a column called {name}.")


def trial_rows(layout: Layout, reading: Reading, pairs: PairNames, remarks: Remarks) -> list[TrialRows]:
    """A row that may be a trial is kept, even if it cannot be read, so that none is lost unnoticed."""
    rows = []
    for row in _chosen(layout, reading, remarks):
        if why := _why_not(layout, row, reading, pairs):
            remarks.skip(why, row)
        else:
            rows.append(row)
    if layout.has_own("pair") and layout.has_own("outcome") and not reading.time_from:
        return [TrialRows(row, [row]) for row in rows]
    return list(_one_a_trial(layout, rows, reading, pairs, remarks))


def _test(layout: Layout, rule: str) -> Callable[[Row], bool]:
    name, _, pattern = rule.partition("=")
    column = layout.column(name.strip())
    return lambda row: matches(row[column] if column else "", pattern.strip())


def _chosen(layout: Layout, reading: Reading, remarks: Remarks) -> Iterator[Row]:
    """Two values for one column in `only` are alternatives."""
    wanted = defaultdict(list)
    for rule in reading.only:
        wanted[rule.partition("=")[0].casefold()].append(_test(layout, rule))
    unwanted = [_test(layout, rule) for rule in reading.skip if "=" in rule]
    for row in layout.table.rows:
        if wanted and not all(any(fits(row) for fits in tests) for tests in wanted.values()):
            remarks.skip("for --only", row)
        elif unwanted and any(fits(row) for fits in unwanted):
            remarks.skip("for --skip", row)
        else:
            yield row


def _why_not(layout: Layout, row: Row, reading: Reading, pairs: PairNames) -> str:
    if pairs.find(layout.cell(row, "pair")) or layout.cell(row, "stimulus") in pairs.by_content:
        return ""
    cell, answered = layout.text(row, "pair"), layout.text(row, "outcome")
    if cell and UNKNOWN_PAIRS in reading.skip and (answered or layout.has_own("pair")):
        return "whose pair the study does not have"
    if layout.has_own("pair"):
        return "" if cell or answered else NO_TRIAL
    if not answered:
        return "with a picture that is none of the study's, and no outcome" if pictures_in(cell) else NO_TRIAL
    is_page = layout.program and cell.startswith("<") and not pictures_in(cell)
    return "with an outcome but no pair, such as practice" if is_page or not cell else ""


def _one_a_trial(
    layout: Layout, rows: list[Row], reading: Reading, pairs: PairNames, remarks: Remarks
) -> Iterator[TrialRows]:
    """jsPsych repeats a trial's data on each of its screens. The trial is the row that says most of the outcome."""

    def said(row: Row) -> int:
        """A cell that says "nothing" is more than an empty one."""
        if layout.text(row, "outcome"):
            return 3
        return 2 if layout.cell(row, "outcome") else 1 if layout.cell(row, "response_time_s") else 0

    def look(row: Row) -> tuple[str, ...]:
        pair = pairs.find(cell := layout.cell(row, "pair"))
        person = layout.text(row, "participant") or layout.participant
        return person, layout.cell(row, "site"), pair.name if pair else cell

    is_timed = _test(layout, reading.time_from) if reading.time_from else None
    for _, group in groupby(rows, look):
        screens = list(group)
        most = max(map(said, screens))
        for at, row in enumerate(screens):
            if said(row) < most:
                remarks.skip("for the other screens of a trial, such as its fixation mark", row)
            elif is_timed:
                yield TrialRows(row, list(filter(is_timed, screens)) or [row])
            else:
                earlier = [each for each in screens[:at] if said(each) < most and layout.text(each, "response_time_s")]
                yield TrialRows(row, earlier + [row] * bool(layout.cell(row, "response_time_s") or not earlier))
