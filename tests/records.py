"""Copies of studies, and tables in and out of them."""

import shutil

from msgspec.structs import replace

from flickerlab.analysis.exchange.export import export
from flickerlab.analysis.exchange.importing import Reading, import_trials
from flickerlab.controller.study import Study
from flickerlab.tables.reading import read_table
from tests.scripted import INFO, ScriptedStation

HEADER = "participant,position,pair,outcome,response_time_s\n"


def copy_of(study, name):
    return Study(shutil.copytree(study.folder, study.folder.with_name(name)))


def at(site, *trials, **changes):
    return ScriptedStation(*trials, info=replace(INFO, site=site, **changes))


def controller_dies(trial):
    raise SystemExit


def rows(study, *columns, results=None):
    table = read_table(export(study, study.folder.parent / "rows.csv", results=results).path)
    return [tuple(row[name] for name in columns) for row in table.rows]


def imported(study, text, **reading):
    (path := study.folder.parent / "table.csv").write_text(text, encoding="utf-8")
    return import_trials(study, path, Reading(**reading))


def holding(trace, *folders):
    """The files that have these bytes in them."""
    return [path for folder in folders for path in folder.rglob("*") if path.is_file() and trace in path.read_bytes()]
