"""The command that turns results into a report."""

from pathlib import Path
from typing import Annotated

import typer

from .common import open_study, report, say, track
from .options import Json, Mode, Overrides, StudyFolder, Tolerance, Venue


def analyse(
    study: StudyFolder,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="What to compare: group, condition or columns of pairs.csv. A=LEVEL sets the reference level. "
            "Default: the design's.",
        ),
    ] = None,
    mode: Mode = None,
    venue: Venue = None,
    procedure: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Only sessions with this `procedure` in the export. Default: the commonest."),
    ] = None,
    pool: Annotated[bool, typer.Option("--pool", help="Analyse all procedures together.")] = False,
    hit_tolerance_deg: Tolerance = None,
    basis: Annotated[
        str,
        typer.Option(metavar="raw|model|auto", help="The replication's times: as measured, or from the joint model."),
    ] = "auto",
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A folder for report.html and report/, or the page's own path.")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Estimate the design's effects, and write the report.

    That is STUDY/report.html, with each table as CSV and each figure as SVG in STUDY/report/.
    """
    from ..analysis.analyse import analyse, select

    opened = open_study(study, overrides)
    results = select(
        opened.results(), mode=mode, venue=venue, procedure=procedure, pool=pool, hit_tolerance_deg=hit_tolerance_deg
    )
    analysis = analyse(opened, results=results, by=",".join(by) if by else None, out=out, basis=basis, progress=track)
    say(*analysis.notes)
    data = {name: value for name, value in vars(analysis).items() if name != "findings"}
    wrote = f"Wrote {analysis.report}, with its tables and figures in {analysis.folder}"
    report(data, "\n".join([*analysis.summary, "", wrote]), as_json=as_json)
