"""Commands that put a participant in front of the screen."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import UserError
from ..words import counted
from .common import assignments, open_study, report, say, settings_of, track
from .options import Age, Display, Json, Monitor, Overrides, Pilot, StudyFolder, Windowed

if TYPE_CHECKING:
    from ..controller.controller import Controller
    from ..controller.session.session import Session
    from ..controller.storage.records import Mode

ENDINGS = {
    "completed": "is complete",
    "time_limit": "reached session.max_minutes",
    "participant_stopped": "was stopped by the participant",
    "stopped": "was stopped",
}


def run(
    study: StudyFolder,
    participant: Annotated[
        str, typer.Option(metavar="ID", help="Their id. One who returns sees only scenes that are new to them.")
    ],
    age: Age = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="One of design.groups. Default: their earlier one, or else the smallest."),
    ] = None,
    trials: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Trials in this session. Default: session.trials.")
    ] = None,
    pilot: Pilot = False,
    display: Display = None,
    answer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID=ANSWER",
            help="An intake answer that you have already, or consent=participant|guardian. May be repeated.",
        ),
    ] = None,
    screen: Monitor = None,
    windowed: Windowed = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask about a returning or similar id, or a missing group.")
    ] = False,
    confirm_age: Annotated[
        bool, typer.Option("--confirm-age", help="The age is right, though this id had another before.")
    ] = False,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Run one participant's session."""
    from ..controller.controller import Controller
    from ..controller.procedures.intake import check_answers
    from ..controller.session.admission import NotStarted
    from ..controller.storage.participants import check_age, clean_id
    from .live import watching

    check_age(age)
    clean_id(participant)
    opened = open_study(study, [*(overrides or ()), *([f"session.trials={trials}"] if trials else ())])
    answers = check_answers(opened.settings.intake, assignments("--answer", answer), age)
    opened.stimuli(track)
    with Controller(opened, progress=track) as controller:
        ask = sys.stdin.isatty() and not yes
        if doubt := controller.admission.doubt_about(participant):
            _confirm(*doubt, ask=ask, remedy="the right id")
        mode: Mode = "pilot" if pilot else "real"
        confirm_age = confirm_age or _confirm_age(controller, participant, age, mode)
        controller.require_same_design(mode)
        groups = opened.settings.design.groups
        if not controller.admission.group_of(participant, group, mode) and groups and not pilot:
            joins = f"Without --group, {participant} joins the smallest of {', '.join(groups)}, for all their sessions."
            _confirm(joins, "Assign their group so?", ask=ask, remedy="--group NAME")
        controller.prepare([age])
        with controller.connect(display, screen=screen, windowed=windowed) as station:
            try:
                session = controller.session(
                    station, participant, age=age, mode=mode, answers=answers, confirm_age=confirm_age, group=group
                )
            except NotStarted as reason:
                report({"participant": participant, "ending": None, "trials": 0}, str(reason), as_json=as_json)
                return
            with watching(session):
                session.run()
        _summarise(session, as_json=as_json)


def _confirm(doubt: str, question: str, *, ask: bool, remedy: str) -> None:
    say(doubt)
    if ask and not typer.confirm(question, err=True):
        raise UserError(f"Nothing was run; start again with {remedy}.")


def _confirm_age(controller: "Controller", participant: str, age: float | None, mode: "Mode") -> bool:
    """Whether there was a conflict, which the experimenter has settled. --yes does not settle one."""
    from ..controller.session.returning import AgeConflict

    try:
        controller.admission.require_fitting_age(participant, age, mode)
    except AgeConflict as conflict:
        if sys.stdin.isatty() and typer.confirm(f"{conflict} {conflict.question}", err=True):
            return True
        raise UserError(
            f"{conflict} Nothing was run. Give someone else another id; if it is the same person and today's age is "
            "right, add --confirm-age."
        ) from None
    return False


def _summarise(session: "Session", *, as_json: bool, **more: Path) -> None:
    from .live import has_refresh

    trials = session.trials()
    outcomes = Counter(trial.outcome for trial in trials)
    mistimed = sum(not trial.timing_ok for trial in trials)
    data = {
        "participant": session.participant.id,
        "session": session.record.id,
        "mode": session.record.mode,
        "group": session.record.group,
        "ending": session.ending,
        "trials": len(trials),
        "outcomes": outcomes,
        "timing_not_ok": mistimed,
    }
    counts = ", ".join(f"{outcome.replace('_', ' ')} {count}" for outcome, count in outcomes.most_common())
    kind = "session" if session.record.mode == "real" else f"{session.record.mode} session"
    timing = f"Timing was good in {len(trials) - mistimed} of {len(trials)}."
    if not has_refresh(session):
        timing = "Timing is not judged on a virtual screen."
    group = f", in the group {session.record.group}," if session.record.group else ""
    lines = [
        f"The {kind} of {session.participant.id}{group} {ENDINGS[str(session.ending)]}.",
        f"{counted(len(trials), 'trial')}: {counts}. {timing}" if trials else "No trial was shown.",
        *(f"{name.replace('_', ' ').capitalize()}: {path}" for name, path in more.items()),
    ]
    report(data | more, "\n".join(lines), as_json=as_json)


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to make the study. Default: a new flickerlab-demo folder.")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Make a small study, run it and show the results.

    With a screen you play, and the pictures flicker. Without one, a simulated participant plays.
    """
    from ..analysis.analyse import analyse
    from ..analysis.exchange.export import export
    from ..controller.simulation.demo import demo_session
    from .live import watching

    with demo_session(out, settings=settings_of(overrides), tell=say, progress=track) as (study, session):
        with watching(session):
            session.run()
        _summarise(
            session,
            as_json=as_json,
            study=study.folder,
            trial_table=export(study, study.folder / "trials.csv").path,
            contact_sheet=study.check(track).contact_sheet,
            report=analyse(study, progress=track).report,
        )
