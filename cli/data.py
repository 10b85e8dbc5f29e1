"""Commands that move results in and out."""

from pathlib import Path
from typing import Annotated

import typer

from .common import Json, Overrides, StudyFolder, open_study, report, say

ModeOption = Annotated[
    str | None, typer.Option("--mode", help="real, pilot or simulated. Default: real, unless there is none.")
]
VenueOption = Annotated[
    str | None, typer.Option("--venue", help="lab, kiosk or all. Default: lab, unless there is none.")
]


def export(
    study: StudyFolder,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A .csv, .tsv or .xlsx file, or a folder.")],
    mode: ModeOption = None,
    venue: VenueOption = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Write the trial table and its column dictionary."""
    from ..analysis.export import export

    opened = open_study(study, overrides)
    exported = export(opened, out, results=opened.results().select(mode=mode, venue=venue))
    for note in exported.notes:
        say(note)
    report(exported, f"Wrote {exported.trials} trials to {exported.path}", as_json=as_json)
