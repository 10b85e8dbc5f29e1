"""The process of one job: it reads a `Job` from stdin and writes a `Done` to stdout."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import msgspec

from ..analysis.analyse import analyse, select
from ..analysis.exchange.export import export
from ..controller.storage.results import Results
from ..controller.study import Study
from ..errors import UserError
from ..tables.cells import guarded
from ..words import counted
from .jobs import Done, Job, yield_to_displays


def work(job: Job) -> Done:
    study = Study(job.study)
    study.settings, study.rescoring_deg = job.settings, job.rescoring_deg
    if job.product == "contact sheet":
        return Done(notes=study.check().notes)
    if job.product == "report":
        results = select(study.results(), mode=job.mode, venue=job.venue)
        return Done(notes=analyse(study, results=results, out=Path(job.out)).notes)
    results = study.results().select(mode=job.mode, venue=job.venue)
    if not results.trials:
        raise UserError("There are no such trials to export; run a session first.")
    session = results.sessions[results.trials[0].session]
    stem = Path(job.out, f"{session.mode}-trials" if session.mode != "real" else "trials")
    if job.product == "bids":
        exported = export(study, stem, results=results, format="bids")
        path = shutil.make_archive(f"{stem}-bids", "zip", stem)
    else:
        exported = export(
            study, stem.with_suffix(".xlsx" if job.product == "xlsx" else ".csv"), results=results, gaze=False
        )
        path = str(exported.dictionary if job.product == "columns" else exported.path)
    return Done(path=path, notes=[*exported.notes, *_differences(job, results)])


def _differences(job: Job, results: Results) -> Iterator[str]:
    """Between a download and the record, beyond the trials that were not selected."""
    if job.product == "columns":
        yield "It explains the trial table's columns, and has no trials."
        return
    people, sessions = results.participants.values(), results.sessions.values()
    yield "Left out: the sessions' notes and alerts, and each trial's frame times."
    if excluded := sum(person.excluded is not None for person in people):
        yield f"It includes {counted(excluded, 'excluded participant')}, with the reason in the `excluded` column."
    if job.rescoring_deg is not None:
        yield f"Clicks are scored again, with a hit tolerance of {job.rescoring_deg:g}°."
    typed = [
        *(text for person in people for text in (person.id, person.excluded or "")),
        *(text for session in sessions for text in session.intake.values()),
        *(text for pair in results.pairs.values() for text in (pair.name, *pair.extra.values())),
    ]
    if job.product != "xlsx" and any(guarded(text) != text for text in typed):
        yield "Text that a spreadsheet would take for a formula has an apostrophe put before it."
    if job.product == "csv":
        yield "The column dictionary is a download of its own."
    if job.product == "bids":
        yield "Subjects are labelled with letters and digits alone; `participants.tsv` has each one's id."
        if any(session.age and session.age > 89 for session in sessions):
            yield "Ages over 89 are given as 89, as BIDS asks."


def main() -> None:
    yield_to_displays()
    try:
        with redirect_stdout(sys.stderr):
            done = work(msgspec.json.decode(sys.stdin.buffer.read(), type=Job))
    except UserError as error:
        done = Done(refusal=str(error))
    sys.stdout.buffer.write(msgspec.json.encode(done))


if __name__ == "__main__":
    main()
