"""Today's readings against a release's. Later versions may add columns and fields, but never change or drop one."""

import csv
import io
import json

import pytest

import flickerlab
from tests.studies import flickerlab as command


def assert_holds(found, wanted, *, rel=0, at="the whole"):
    if isinstance(wanted, dict):
        for key, value in wanted.items():
            assert key in found, f"{at} has lost {key}"
            assert_holds(found[key], value, rel=rel, at=f"{at}.{key}")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), at
        for index, (one, other) in enumerate(zip(found, wanted, strict=True)):
            assert_holds(one, other, rel=rel, at=f"{at}[{index}]")
    else:
        assert found == (pytest.approx(wanted, rel=rel) if rel and isinstance(wanted, float) else wanted), at


def by_trial(table):
    rows = list(csv.DictReader(io.StringIO(table)))
    assert len({row["trial"] for row in rows}) == len(rows)
    return {row["trial"]: row for row in rows}


def exported(folder, mode="real", venue="all"):
    study, path = flickerlab.Study(folder), folder.parent / "trials.csv"
    flickerlab.export(study, path, results=study.results().select(mode=mode, venue=venue))
    return by_trial(path.read_text("utf-8-sig"))


def assert_exports(folder, table, **selection):
    found, wanted = exported(folder, **selection), by_trial(table)
    assert found.keys() == wanted.keys()
    assert_holds(found, wanted)


def printed(*arguments):
    return json.loads(command(*arguments, "--json").stdout)
