"""Each trial's place among its participant's. Position feeds the effect of experience, so it must count trials."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from ...errors import UserError
from ...tables.reading import Row
from .foreign_table import ForeignTrial, Reading, Remarks, refuse
from .layouts import Layout, natural

Read = tuple[Layout, ForeignTrial]


def positioned(read: Sequence[Read], reading: Reading, remarks: Remarks) -> list[list[ForeignTrial]]:
    """Each person's trials, in order."""
    by_person: dict[tuple[str, str], list[Read]] = defaultdict(list)
    for each in read:
        by_person[each[1].person].append(each)
    people = list(by_person.values())
    renumber = reading.renumber
    if renumber is None:
        renumber = not all(_counts_trials(own, reading.first_position) for own in people)
    return _afresh(people, remarks) if renumber else _as_numbered(people, reading.first_position, remarks)


def _counter(layout: Layout, row: Row) -> float | None:
    with suppress(UserError):
        return layout.number(row, "position")
    return None


def _counts_trials(own: Sequence[Read], first: int) -> bool:
    """Not if it counts screens, starts again with each block or file, or is a program's own counter."""
    if all(layout.has_own("position") for layout, _ in own):
        return True
    if any(layout.program or "position" not in layout.names for layout, _ in own):
        return False
    looks = {(_counter(layout, trial.row), trial.pair.name) for layout, trial in own}
    numbers = sorted(number for number, _ in looks if number is not None)
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    return all(number >= first for number in numbers) and 0 not in steps and (1 in steps or len(numbers) < 4)


def _as_numbered(people: Sequence[Sequence[Read]], first: int, remarks: Remarks) -> list[list[ForeignTrial]]:
    numbered, mistakes = [], []
    for own in people:
        trials = []
        for layout, trial in own:
            try:
                trials.append(trial._replace(position=_position(layout, trial.row, first)))
            except UserError as error:
                mistakes.append(str(error))
        trials.sort(key=lambda trial: trial.position)
        for earlier, later in pairwise(trials):
            if later.position > earlier.position + 1 and not later.id:
                remarks.count("Kept a gap in the positions before {}; --renumber closes gaps", later.row)
        numbered.append(trials)
    refuse(mistakes)
    return numbered


def _position(layout: Layout, row: Row, first: int) -> int:
    position = row.integer(layout.names["position"]) if "position" in layout.names else None
    if position is None or position < first:
        hint = "If the table counts from 0, add --first-position 0." if position == 0 else "Give each trial's place."
        raise row.error(f"position is {'empty' if position is None else position}, and counts from {first}. {hint}")
    return position - first + 1


def _afresh(people: Sequence[Sequence[Read]], remarks: Remarks) -> list[list[ForeignTrial]]:
    """By session, then by file, then by the counter if that never starts again, and otherwise by row."""
    layouts = dict.fromkeys(layout for own in people for layout, _ in own)
    restarting = {layout: _restarting(layout) for layout in layouts}
    numbered = []
    for own in people:
        runs: dict[tuple[Layout, str], list[ForeignTrial]] = defaultdict(list)
        for layout, trial in own:
            runs[layout, trial.sitting.session].append(trial)
        if len(files := {layout for layout, _ in runs}) > 1:
            remarks.say(f"{own[0][1].sitting.participant} has trials in {len(files)} files, taken as one person's.")
        order = list(runs)
        if all(session.isdecimal() for _, session in order):  # words such as "pre" and "post" have no order
            order.sort(key=lambda run: natural(run[1]))
        trials = []
        for layout, session in order:
            run = runs[layout, session]
            counters = {trial.row: _counter(layout, trial.row) for trial in run}
            by = "their rows"
            if None not in counters.values() and _run_of(layout, run[0].row) not in restarting[layout]:
                run.sort(key=lambda trial: counters[trial.row] or 0)
                by = layout.table.written[layout.names["position"]]
            remarks.say(f"Numbered each participant's trials afresh, in the order of {by}.")
            trials += run
        numbered.append([trial._replace(position=at, renumbered=True) for at, trial in enumerate(trials, 1)])
    return numbered


def _run_of(layout: Layout, row: Row) -> tuple[str, ...]:
    return layout.text(row, "participant") or layout.participant, layout.cell(row, "site"), layout.text(row, "session")


def _restarting(layout: Layout) -> set[tuple[str, ...]]:
    """The runs whose counter has a value twice. Rows that were skipped may be the only ones to show it."""
    counts = Counter((_run_of(layout, row), layout.text(row, "position")) for row in layout.table.rows)
    return {run for (run, counter), count in counts.items() if counter and count > 1}
