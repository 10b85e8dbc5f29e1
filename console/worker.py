"""The process of one job: it reads a `Job` from stdin and writes a `Done` to stdout."""

import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

import msgspec

from ..analysis.analyse import analyse, select
from ..analysis.exchange.export import export
from ..controller.study import Study
from ..errors import UserError
from .jobs import Done, Job, yield_to_displays


def work(job: Job) -> Done:
    study = Study(job.study)
    study.settings, study.rescoring_deg = job.settings, job.rescoring_deg
    if job.export is None:
        return Done(notes=analyse(study, results=select(study.results(), mode=job.mode, venue=job.venue)).notes)
    results = study.results().select(mode=job.mode, venue=job.venue)
    if not results.trials:
        raise UserError("There are no such trials to export; run a session first.")
    session = results.sessions[results.trials[0].session]
    stem = Path(job.scratch, f"{session.mode}-trials" if session.mode != "real" else "trials")
    if job.export == "bids":
        exported = export(study, stem, results=results, format="bids")
        return Done(path=shutil.make_archive(f"{stem}-bids", "zip", stem), notes=exported.notes)
    exported = export(study, stem.with_suffix(".xlsx" if job.export == "xlsx" else ".csv"), results=results)
    return Done(path=str(exported.dictionary if job.export == "columns" else exported.path), notes=exported.notes)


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
