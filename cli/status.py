"""The command that says how far a study has come."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import UserError
from ..words import counted
from .common import open_study, print_json, print_table, say
from .options import Json, Overrides, StudyFolder

if TYPE_CHECKING:
    from ..analysis.status import SessionStatus
    from ..controller.study import Study

SESSIONS_LISTED = 200


def status(
    study: StudyFolder,
    participant: Annotated[
        str | None,
        typer.Argument(
            metavar="PARTICIPANT", help="Only this id or withdrawal code, with the alerts and notes in full."
        ),
    ] = None,
    only_cells: Annotated[bool, typer.Option("--cells", help="Only how full the design's cells are.")] = False,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """List the sessions, and how full the design's cells are."""
    from ..analysis.status import cells, status

    opened = open_study(study, overrides)
    if only_cells and participant:
        raise UserError("--cells counts the whole study; leave out the participant.")
    if as_json:
        print_json(cells(opened)[1] if only_cells else status(opened, participant))
        return
    if not only_cells:
        _print_sessions(opened, status(opened, participant), in_full=bool(participant))
    if opened.settings.has_design and not participant:
        print(end="" if only_cells else "\n")
        _print_cells(opened)
    elif only_cells:
        print(f"{study} has no conditions, groups, factors or catch trials, so it has no cells.")


def _print_sessions(study: "Study", sessions: list["SessionStatus"], *, in_full: bool) -> None:
    if not sessions:
        print(f"{study.folder} has no sessions yet.")
        return
    rows = [_row(each) for each in sessions[-SESSIONS_LISTED:]]
    _print_filled(list(rows[0]), [list(row.values()) for row in rows])
    if len(sessions) > SESSIONS_LISTED:
        say(f"These are the latest {SESSIONS_LISTED} of {len(sessions):,} sessions; --json has them all.")
    if not in_full and any(each.events for each in sessions):
        say("To read a participant's alerts, add their id to this command.")
    for line in (line for each in sessions if in_full for line in (*each.events, each.notes) if line):
        print(line)


def _row(session: "SessionStatus") -> dict[str, object]:
    excluded = session.excluded and f"excluded: {session.excluded}"
    alerts = counted(len(session.events), "alert") if session.events else None
    return {
        "participant": session.participant,
        "group": session.group,
        "began (UTC)": session.started_at[:16].replace("T", " ") if session.started_at else "imported",
        "site": session.site,
        "kind": " ".join(word for word in (session.venue, session.mode) if word not in ("lab", "real")),
        "ending": session.ending or "open",
        "trials": session.trials,
        "hits": session.outcomes.get("hit", 0),
        "mistimed": session.timing_not_ok,
        "remarks": "; ".join(filter(None, [excluded, alerts])),
    }


def _print_cells(study: "Study") -> None:
    from ..analysis.status import cells

    mode, filled = cells(study)
    factors = study.settings.design.factors
    print(f"Cells, by {mode} trials, without practice:")
    rows = []
    for each in filled:
        levels = (each.levels.get(factor, "") for factor in factors)
        shown = "-".join(map(str, sorted({each.least_shown, each.most_shown})))
        rows.append([each.group, each.condition, *levels, "yes" * each.catch, each.participants, each.trials, shown])
    _print_filled(["group", "condition", *factors, "catch", "people", "trials", "per pair"], rows)


def _print_filled(header: list[str], rows: Sequence[Sequence[object]]) -> None:
    """Without the columns that are empty in every row."""
    kept = [at for at in range(len(header)) if any(row[at] != "" for row in rows)]
    print_table([header[at] for at in kept], ([row[at] for at in kept] for row in rows))
