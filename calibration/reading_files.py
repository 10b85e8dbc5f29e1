"""Readings as files: ArgyllCMS's .ti3, and tables."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from statistics import median

import numpy as np

from ..errors import UserError
from ..tables.reading import Row, Table, read_table
from ..tables.writing import write_table
from ..words import counted
from .profile import Origin, Triple
from .readings import MAX_READINGS, Readings, from_xyy

MAX_FILE_BYTES = 20_000_000
ORIGIN_COLUMNS = ("meter", "monitor", "lut", "display_type", "simulated")

_TI3_FIELDS = ("RGB_R", "RGB_G", "RGB_B", "XYZ_X", "XYZ_Y", "XYZ_Z")
_ALIASES = {
    **{alias: name for name in ("red", "green", "blue") for alias in (name[0], f"rgb_{name[0]}")},
    **dict.fromkeys(("gray", "level", "grey level", "gray level"), "grey"),
}
# Taken for the grey level only where nothing else is. A look-up table's luminance belongs to its output.
_LEVELS = ("intensity out", "intensity", "grey value", "gray value", "pixel value", "rgb", "dac", "input")
_LUMINANCE = ("luminance", "lum", "lv", "l", "cd", "nits")
_READING = ("reading", "measurement", "measure", "rep", "repeat", "run", "sample")  # luminance, if nothing else is
_REPEAT_NUMBER = re.compile(r"[ _#.-]*\d+(?=\s*[(\[]|$)")
_COLUMNS_WANTED = (
    "It needs R, G, B (or grey), and then X, Y, Z, or x, y, Y, or luminance alone. Name the columns in its first row, "
    "or say which is which, as in --column grey=NAME --column luminance=NAME."
)

Repeats = list[str]  # the columns that hold repeated readings of one quantity


def read_readings(path: Path, *, columns: Mapping[str, str] | None = None, encoding: str | None = None) -> Readings:
    if not path.is_file():
        raise UserError(f"{path} is not a file. Give the readings as a .ti3, .csv or .xlsx file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES // 1_000_000} MB, far too large for a monitor's readings.")
    is_argylls = path.suffix.lower() in (".ti1", ".ti3", ".cal")
    readings = _read_ti3(path) if is_argylls else _read_table(path, columns or {}, encoding)
    if not 0 < len(readings) <= MAX_READINGS:
        raise UserError(f"{path} has {len(readings):,} readings. Give between 1 and {MAX_READINGS:,}.")
    return readings


def write_readings(path: Path, readings: Readings) -> None:
    origin = [getattr(readings.origin, name) for name in ORIGIN_COLUMNS]
    rows = ([*map(int, rgb), *xyz.round(6), *origin] for rgb, xyz in zip(readings.rgb, readings.xyz, strict=True))
    write_table(path, ("R", "G", "B", "X", "Y", "Z", *ORIGIN_COLUMNS), rows)


def _read_ti3(path: Path) -> Readings:
    keywords, fields, lines = _first_cgats_table(path)
    if missing := [name for name in _TI3_FIELDS if name not in fields]:
        raise UserError(f"{path} holds no readings of a monitor: it lacks {missing[0]}. Give the .ti3 from dispread.")
    values = []
    for number, cells in lines:
        try:
            by_name = dict(zip(fields, cells, strict=True))
            values.append([_finite(by_name[name]) for name in _TI3_FIELDS])
        except ValueError:
            raise UserError(f"{path}, row {number}: it needs a number for each of {' '.join(fields)}.") from None
    table, scale = np.array(values).reshape(-1, 6), 1.0
    if keywords.get("NORMALIZED_TO_Y_100", "YES").upper() != "NO":
        try:
            scale = _finite(keywords["LUMINANCE_XYZ_CDM2"].split()[1]) / 100
        except (KeyError, IndexError, ValueError):
            raise UserError(
                f'{path} does not say how bright white was. Add the line LUMINANCE_XYZ_CDM2 "X Y Z", in cd/m².'
            ) from None
    meter = keywords.get("TARGET_INSTRUMENT", "")
    origin = Origin(meter=meter, simulated=meter.lower() == "fake")
    return Readings(table[:, :3] * 255 / 100, table[:, 3:] * scale, [number for number, _ in lines], str(path), origin)


def _first_cgats_table(path: Path) -> tuple[dict[str, str], list[str], list[tuple[int, list[str]]]]:
    """Its keywords, its field names, and its numbered rows. A second table may follow with a calibration."""
    keywords: dict[str, str] = {}
    fields: list[str] = []
    rows: list[tuple[int, list[str]]] = []
    section = ""
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        cells = [cell.strip('"') for cell in re.findall(r'"[^"]*"|#.*|\S+', line) if cell[0] != "#"]
        if not cells:
            continue
        if cells[0] == "END_DATA":
            return keywords, fields, rows
        if cells[0] in ("BEGIN_DATA_FORMAT", "END_DATA_FORMAT", "BEGIN_DATA"):
            section = cells[0]
        elif section == "BEGIN_DATA_FORMAT":
            fields += cells
        elif section == "BEGIN_DATA":
            rows.append((number, cells))
        else:
            keywords[cells[0]] = " ".join(cells[1:])
    raise UserError(f"{path} is not a whole .ti3 file: it has no END_DATA. Copy it again, or measure again.")


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def _read_table(path: Path, columns: Mapping[str, str], encoding: str | None) -> Readings:
    named_by_user = "luminance" in map(str.casefold, columns)  # else several columns may bear that name
    known = ("red", "green", "blue", "grey", *["luminance"] * named_by_user, *_LEVELS, *ORIGIN_COLUMNS)
    table = read_table(
        path, optional=known, aliases=_ALIASES, columns=columns, max_rows=MAX_READINGS, encoding=encoding
    )
    grey = next((name for name in ("grey", *_LEVELS) if name in table.columns), "grey")
    channels = ["red", "green", "blue"] if {"red", "green", "blue"} <= set(table.columns) else [grey] * 3
    measures = _measure_columns(table, named_by_user=named_by_user)
    if channels[0] not in table.columns or not measures:
        raise UserError(f"{path} has the columns {', '.join(list(table.written.values())[:20])}. {_COLUMNS_WANTED}")
    rows = table.rows
    levels = np.array([[_required(row, [name]) for name in channels] for row in rows]).reshape(-1, 3)
    # White is among the patches, so the highest level tells the scale.
    top = levels.max(initial=0)
    levels *= 255 / top if top in (1, 100, 1023) else 1
    if len(repeats := measures["Y"]) > 1:
        read = [_median(row, repeats) is not None for row in rows]
        rows, levels = list(compress(rows, read)), levels[read]
        failed = f" Left out {counted(read.count(False), 'row')} without any." * (not all(read))
        logging.getLogger(__name__).warning(f"{path}: took the median of each row's {len(repeats)} readings.{failed}")
    xyz = np.array([_xyz(row, measures) for row in rows]).reshape(-1, 3)
    return Readings(levels, xyz, [row.line for row in rows], str(path), _origin(rows))


def _measure_columns(table: Table, *, named_by_user: bool) -> dict[str, Repeats]:
    """The columns for X, Y and Z, for x, y and Y, or for Y alone. Where y stands twice, the larger is luminance."""
    quantities: dict[str, dict[str, Repeats]] = {}
    for column in table.columns:
        first = re.match(r"(?:xyz[ _]|cie[ _]?)?([a-z]*)", column.casefold())
        assert first
        kind = "luminance" if first[1] in _LUMINANCE else "reading" if first[1] in _READING else first[1]
        stem = _REPEAT_NUMBER.sub("", table.written[column] if kind in ("luminance", "reading") else column)
        quantities.setdefault(kind, {}).setdefault(stem, []).append(column)

    def largest(repeats: Repeats) -> float:
        return max((_median(row, repeats) or 0 for row in table.rows), default=0)

    xs, ys, zs, luminances, readings = (
        list(quantities.get(kind, {}).values()) for kind in ("x", "y", "z", "luminance", "reading")
    )
    if named_by_user:
        luminances, ys = [["luminance"]], ys if xs else []
    elif len(luminances) > 1:  # repeats, beside their mean or their spread
        luminances = [each for each in luminances if len(each) > 1] or luminances
    elif not (luminances or ys):
        luminances = [each for each in readings if len(each) > 1]
    if len(xs) == len(ys) == len(zs) == 1 and not (luminances and largest(ys[0]) <= 1):
        return {"X": xs[0], "Y": ys[0], "Z": zs[0]}
    if len(ys) == 2:
        ys.sort(key=largest)
        luminances = [ys.pop()]
    if xs and len(ys) == len(luminances) == 1:
        return {"x": min(xs, key=largest), "y": ys[0], "Y": luminances[0]}
    return {"Y": (luminances + ys)[0]} if not xs and len(luminances + ys) == 1 else {}


def _xyz(row: Row, measures: dict[str, Repeats]) -> Triple:
    luminance = _required(row, measures["Y"])
    others = [repeats for name, repeats in measures.items() if name != "Y"]
    if all(_median(row, repeats) is None for repeats in others):
        return np.nan, luminance, np.nan
    first, second = (_required(row, repeats) for repeats in others)
    try:
        return (first, luminance, second) if "X" in measures else from_xyy(first, second, luminance)
    except ValueError as error:
        raise row.error(f"{error}. Correct or remove the row.") from None


def _median(row: Row, repeats: Repeats) -> float | None:
    """A meter now and then fails or misreads, which a mean would carry into the fit."""
    values = [value for column in repeats if (value := row.number(column)) is not None]
    return median(values) if values else None


def _required(row: Row, repeats: Repeats) -> float:
    if (value := _median(row, repeats)) is None:
        raise row.error(f"{repeats[0]} has no number. Fill it in, or remove the row.")
    return value


def _origin(rows: Sequence[Row]) -> Origin:
    found = dict.fromkeys(ORIGIN_COLUMNS[:-1], "")
    for row in rows:
        for name in found:
            found[name] = found[name] or (row[name].lower() if name in ("monitor", "lut") else row[name])
            if name != "meter" and row[name].lower() not in ("", found[name].lower()):
                raise row.error(f"its {name} is not that of the rows above. Keep each run's readings in its own file.")
    simulated = any(row["simulated"].lower() not in ("", "false", "0", "no") for row in rows)
    return Origin(**found, simulated=simulated)
