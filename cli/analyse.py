"""The command that turns results into a report."""

from pathlib import Path
from typing import Annotated

import typer

from .common import Json, Overrides, StudyFolder, open_study, report, say, track
from .data import ModeOption, VenueOption


def analyse(
    study: StudyFolder,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="Columns of pairs.csv, group, condition; A=LEVEL sets the reference. Default: the design's.",
        ),
    ] = None,
    mode: ModeOption = None,
    venue: VenueOption = None,
    procedure: Annotated[
        str | None, typer.Option(metavar="TEXT", help="One procedure, as exports name it. Default: the commonest.")
    ] = None,
    pool: Annotated[bool, typer.Option("--pool", help="Analyse all procedures together.")] = False,
    hit_tolerance_deg: Annotated[
        float | None, typer.Option(metavar="DEG", help="Rescore every click with this tolerance; nothing is stored.")
    ] = None,
    basis: Annotated[
        str, typer.Option(metavar="NAME", help="For the replication: raw times, the joint model, or auto.")
    ] = "auto",
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A folder for report.html and report/, or the page's own path.")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Estimate the design's effects, and write report.html, with each table as CSV and each figure as SVG."""
    from ..analysis.analyse import analyse, select

    opened = open_study(study, overrides)
    results = select(
        opened.results(), mode=mode, venue=venue, procedure=procedure, pool=pool, hit_tolerance_deg=hit_tolerance_deg
    )
    analysis = analyse(opened, results=results, by=",".join(by) if by else None, out=out, basis=basis, progress=track)
    for note in analysis.notes:
        say(note)
    data = {name: value for name, value in vars(analysis).items() if name != "findings"}
    wrote = f"Wrote {analysis.report}, with its tables and figures in {analysis.folder}"
    report(data, "\n".join([*analysis.summary, "", wrote]), as_json=as_json)
