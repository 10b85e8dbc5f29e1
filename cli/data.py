"""Commands that move results in and out, and look after them."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..words import counted
from .common import assignments, open_study, report, say, track
from .options import Columns, Encoding, Json, Mode, Overrides, StudyFolder, Tolerance, Venue

Stimuli = Annotated[
    bool, typer.Option("--stimuli/--no-stimuli", help="Put the pictures into the archive or the BIDS dataset.")
]
Who = Annotated[str, typer.Argument(metavar="PARTICIPANT", help="An id, or a visitor's withdrawal code.")]


def export(
    study: StudyFolder,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A .csv, .tsv or .xlsx file; for BIDS, a folder.")],
    form: Annotated[str, typer.Option("--format", metavar="csv|bids", help="A table, or a BIDS dataset.")] = "csv",
    mode: Mode = None,
    venue: Venue = None,
    tolerance_deg: Tolerance = None,
    stimuli: Stimuli = True,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Write the table of trials, or a BIDS dataset."""
    from ..analysis.exchange.export import export

    opened = open_study(study, overrides)
    results = opened.results(track).select(mode=mode, venue=venue)
    exported = export(
        opened,
        out,
        results=results if tolerance_deg is None else results.rescored(tolerance_deg),
        format=form,
        stimuli=stimuli,
        progress=track,
    )
    say(*exported.notes)
    what = counted(exported.trials, "trial") if exported.trials else "the column names alone, as there are no trials,"
    text = f"Wrote {what} to {exported.path}\nThe columns are explained in {exported.dictionary}"
    report(exported, text, as_json=as_json)


def archive(
    study: StudyFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The archive to write.")],
    stimuli: Stimuli = True,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Keep an intake answer, or another column that is left out."),
    ] = None,
    mode: Mode = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Write an anonymous copy of the study, for others to rerun."""
    from ..analysis.exchange.archive import archive

    done = archive(open_study(study, overrides), out, stimuli=stimuli, keep=keep or (), mode=mode, progress=track)
    say(*done.notes)
    what = f"{counted(done.trials, 'trial')} of {counted(done.participants, 'anonymous participant')}"
    pictures = f"the pictures of {counted(done.pairs, 'pair')}" if done.stimuli else "no pictures"
    report(done, f"Wrote {done.path}, with {what} and {pictures}.", as_json=as_json)


def import_(
    study: StudyFolder,
    tables: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE",
            help="Tables, or files from PsychoPy, jsPsych, E-Prime or OpenSesame, or folders of them.",
        ),
    ],
    column: Columns = None,
    outcome: Annotated[
        list[str] | None, typer.Option(metavar="THEIRS=OURS", help="What an outcome means, as in correct=hit.")
    ] = None,
    time_unit: Annotated[
        str | None, typer.Option(metavar="s|ms", help="The unit of the table's response times.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Take only such rows; * stands for any text.")
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Leave out such rows. It also takes `unknown-pairs` and `repeats`."),
    ] = None,
    time_from: Annotated[
        str, typer.Option(metavar="COLUMN=VALUE", help="Where a trial has several rows, the one with its time.")
    ] = "",
    drop: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Do not store this column, such as a name.")
    ] = None,
    renumber: Annotated[
        bool | None,
        typer.Option(
            "--renumber/--keep-positions",
            help="Number each person's trials afresh. Default: yes, unless the table's numbers count trials.",
            show_default=False,
        ),
    ] = None,
    first_position: Annotated[
        int, typer.Option(metavar="0|1", min=0, max=1, help="The number of the table's first trial.")
    ] = 1,
    site: Annotated[str, typer.Option(metavar="NAME", help="The site of rows that name none.")] = "",
    mode: Annotated[
        str, typer.Option(metavar="real|pilot|simulated", help="The mode of rows that name none.")
    ] = "real",
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="What ordered the trials, such as random. Default: unknown.")
    ] = None,
    encoding: Encoding = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be assumed and added, and stop.")] = False,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Add trials from tables or other programs' files. Importing twice adds nothing."""
    from ..analysis.exchange.foreign_table import Reading
    from ..analysis.exchange.importing import import_trials

    reading = Reading(
        assignments("--column", column),
        assignments("--outcome", outcome),
        time_unit,
        first_position,
        site,
        mode,
        policy,
        only=only or (),
        skip=skip or (),
        drop=drop or (),
        time_from=time_from,
        renumber=renumber,
        encoding=encoding,
    )
    # Nothing is shown, so the limit on flashes has nobody to protect.
    opened = open_study(study, [*(overrides or ()), "trial.allow_fast_flicker=true"])
    done = import_trials(opened, tables, reading, track, dry_run=dry_run)
    say(*done.notes)
    verb = "Would add" if dry_run else "Added"
    text = f"{verb} {counted(done.added, 'trial')} and {counted(done.new_participants, 'participant')}."
    if done.already_there:
        text += f" The study had {counted(done.already_there, 'trial')} already."
    if done.skipped:
        text += f" Skipped {counted(done.skipped, 'row')}."
    if done.withdrawn:
        text += f" Left out {counted(done.withdrawn, 'trial')} of people who have withdrawn."
    report(done, text, as_json=as_json)


def merge(
    study: StudyFolder,
    others: Annotated[list[Path], typer.Argument(metavar="OTHER", help="Other sites' study folders or snapshots.")],
    accept_differences: Annotated[
        bool, typer.Option("--accept-differences", help="Merge even if timing, visual angle or colour differed.")
    ] = False,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Add other sites' results to a study."""
    from ..analysis.exchange.merging import merge

    done = merge(open_study(study, overrides), others, accept_differences=accept_differences)
    say(*(f"Their {old} is {new} here, as the id is taken." for new, old in done.renamed.items()), *done.notes)
    people, sessions = counted(done.participants, "participant"), counted(done.sessions, "session")
    text = f"Added {people}, {sessions} and {counted(done.trials, 'trial')}."
    report(done, text + f" Erased {done.withdrawn} who withdrew there." * bool(done.withdrawn), as_json=as_json)


def exclude(
    study: StudyFolder,
    participant: Who,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Required, except with --undo. The report and exports show it.")
    ] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Take them back in.")] = False,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Leave a participant out of the model and the analysis. Their trials are kept."""
    from ..controller.study.withdrawal import exclude

    name = exclude(open_study(study, overrides), participant, None if undo else reason)
    text = f"{name} is {'included again' if undo else 'excluded'}."
    report({"participant": name, "excluded": None if undo else reason}, text, as_json=as_json)


def withdraw(
    study: StudyFolder,
    participant: Who,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Erase a participant for good, from the snapshots too."""
    from ..analysis.status import status
    from ..controller.study.withdrawal import ErasedAlready, withdraw

    opened = open_study(study, overrides)
    if sys.stdin.isatty() and not yes:
        with suppress(ErasedAlready):
            sessions = status(opened, participant)
            for each in sessions:
                say(f"{each.participant}: {counted(each.trials, 'trial')}, {each.started_at or 'imported'} {each.site}")
            question = f"Erase {participant} from {study} and its snapshots? This cannot be undone."
            typer.confirm(question, abort=True, err=True)
    done = withdraw(opened, participant)
    say(*done.notes)
    report(done, f"Erased {done.participant} and their {counted(done.trials, 'trial')}.", as_json=as_json)


def restore(
    study: StudyFolder,
    snapshot: Annotated[
        Path | None, typer.Argument(metavar="SNAPSHOT", help="Default: the newest undamaged one.")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Put a snapshot in the place of results.sqlite."""
    from ..controller.study.snapshots import restore

    done = restore(open_study(study, overrides), snapshot)
    if done.replaced:
        say(f"The record that was there is now {done.replaced}.")
    if done.forgotten:
        say(f"It has {counted(done.forgotten, 'trial')} that the snapshot lacks; `merge` it to have them back.")
    elif done.forgotten is None:
        say("Which scenes were shown after the snapshot is not known, so nobody who took part since then may return.")
    report(done, f"Restored {counted(done.trials, 'trial')} from {done.snapshot}", as_json=as_json)
