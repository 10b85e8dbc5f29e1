"""Targets that a table gives as circles or rectangles.

A table does not say where its origin is, or what its unit is. The pictures do: the right reading puts the targets on
the changes.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import UserError
from ...model.region import Mask, Region
from ...tables.reading import Row, Table

_SPELLINGS = {
    "x": "x|xpos|posx|xposition|positionx|xcoord|xcoordinate|xloc|locx|cx|xcent(er|re)|cent(er|re)x",
    "y": "y|ypos|posy|yposition|positiony|ycoord|ycoordinate|yloc|locy|cy|ycent(er|re)|cent(er|re)y",
    "position": "pos|position|location|loc|xy|cent(er|re)|coords|coordinates",
    "radius": "radius|rad|r",
    "diameter": "diameter|diam",
    "width": "width|w",
    "height": "height|h",
    "size": "size",
    "left": "left|x1|xmin|minx",
    "top": "top|y1|ymin|miny",
    "right": "right|x2|xmax|maxx",
    "bottom": "bottom|y2|ymax|maxy",
}
_AFFIX = "(target|targ|change|aoi|roi|box|bbox|rect|circle|hit|object|correct)?"
_SHAPES = (
    ("left", "top", "right", "bottom"),
    ("left", "top", "width", "height"),
    *(
        (*place, *extent)
        for place in (("x", "y"), ("position",))
        for extent in (("radius",), ("diameter",), ("width", "height"), ("size",))
    ),
)
_TWO_NUMBERS = re.compile(r"[\[(]?\s*(-?\d*\.?\d+)\s*[,; ]\s*(-?\d*\.?\d+)\s*[\])]?")
_MIN_OVERLAP = 0.02  # intersection over union; a generous circle round a thin object has little more
_MAX_TARGET_SHARE = 0.6  # of the picture: a larger target covers the change by chance

TARGET_COLUMNS = tuple(_SPELLINGS)


class Target(NamedTuple):
    """In the table's own units. `centred` is None if the table does not say whether x, y is a centre or a corner."""

    x: float
    y: float
    width: float
    height: float
    circle: bool
    centred: bool | None


class Coordinates(NamedTuple):
    """A way to read targets. `unit` is in pixels, or else in the picture's width and height, or its height alone."""

    label: str
    unit: float = 1
    of: str = "px"
    from_centre: bool = False
    y_up: bool = False
    centred: bool = True

    def mask(self, target: Target, width: int, height: int) -> Mask:
        across, down = self.unit * np.array({"px": (1, 1), "sides": (width, height), "height": (height,) * 2}[self.of])
        way = -1 if self.y_up else 1
        x = target.x * across + self.from_centre * width / 2
        y = way * target.y * down + (height / 2 if self.from_centre else height * self.y_up)
        half_width = target.width * across / 2
        half_height = half_width if target.circle else target.height * down / 2
        if not (self.centred if target.centred is None else target.centred):
            x, y = x + half_width, y + half_height
        columns, rows = (np.arange(width) + 0.5 - x) / half_width, (np.arange(height)[:, None] + 0.5 - y) / half_height
        inside: Mask = columns**2 + rows**2 <= 1 if target.circle else (abs(columns) <= 1) & (abs(rows) <= 1)
        return inside

    def describe(self, target: Target) -> str:
        anchor = f", with x and y at the {'centre' if self.centred else 'top left corner'}" * (target.centred is None)
        return f"{'circles' if target.circle else 'rectangles'} in {self.label}{anchor}"


_COORDINATES = [
    each._replace(centred=centred)
    for each in (
        Coordinates("pixels from the picture's top left corner"),
        Coordinates("pixels from the picture's centre, y upwards", from_centre=True, y_up=True),
        Coordinates("pixels from the picture's centre, y downwards", from_centre=True),
        Coordinates("pixels from the picture's bottom left corner", y_up=True),
        Coordinates("shares of the picture's sides, from its top left corner", of="sides"),
        Coordinates("percent of the picture's sides, from its top left corner", 0.01, "sides"),
        Coordinates("picture heights from its centre, y upwards", of="height", from_centre=True, y_up=True),
        Coordinates("units of -1 to 1 across the picture, y upwards", 0.5, "sides", from_centre=True, y_up=True),
    )
    for centred in (False, True)
]


def read_targets(table: Table, given: Mapping[str, str], rows: Sequence[Row]) -> tuple[list[Target | None], list[str]]:
    """Each row's target, and notes. Columns that the user has not `given` are known by their spelling."""
    names = {}
    for ours, spelling in _SPELLINGS.items():
        pattern = re.compile(f"{_AFFIX}({spelling}){_AFFIX}(px|pix)?")
        fitting = [each for each in table.columns if pattern.fullmatch(re.sub(r"[\W_]+", "", each.casefold()))]
        if theirs := given.get(ours, fitting[0] if len(fitting) == 1 else ""):
            names[ours] = theirs
    asked = {ours for ours in names if ours in given}
    shape = next((shape for shape in _SHAPES if asked <= set(shape) <= names.keys()), None)
    if shape is None:
        if asked - {"radius", "diameter", "x", "y"} or {"radius", "diameter"} & names.keys():
            columns = ", ".join(names.values())
            return [None] * len(rows), [f"{columns}: too little for a circle or a rectangle, so kept as plain columns."]
        return [None] * len(rows), []
    targets: list[Target | None] = []
    faults = []
    for row in rows:
        try:
            targets.append(_target(row, {ours: names[ours] for ours in shape}))
        except UserError as error:
            targets.append(None)
            faults.append(str(error))
    if faults and asked:
        raise UserError("\n".join(faults))
    if faults and not any(targets):  # columns such as position and size may well hold words
        return targets, [
            f"{', '.join(names[ours] for ours in shape)}: no circle or rectangle, so kept as plain columns."
        ]
    return targets, [f"{fault} The change is found from its pictures instead." for fault in faults]


def _target(row: Row, names: Mapping[str, str]) -> Target | None:
    values: dict[str, float | None] = {}
    for ours, theirs in names.items():
        if parts := {"position": ("x", "y"), "size": ("width", "height")}.get(ours):
            both = _TWO_NUMBERS.fullmatch(row[theirs])
            if row[theirs] and not both:
                raise row.error(f"{theirs} is {row[theirs][:60]!r}. Give two numbers, like [120, 80].")
            values |= {part: float(both[at]) if both else None for at, part in enumerate(parts, 1)}
        else:
            values[ours] = row.number(theirs)
    got = {ours: value for ours, value in values.items() if value is not None}
    if not got:
        return None
    if len(got) < len(values):
        raise row.error(f"the target needs all of {', '.join(names.values())}. Fill them in, or empty them.")
    if "right" in got:
        x, y = (got["left"] + got["right"]) / 2, (got["top"] + got["bottom"]) / 2
        target = Target(x, y, abs(got["right"] - got["left"]), abs(got["bottom"] - got["top"]), False, True)
    elif "left" in got:
        target = Target(got["left"], got["top"], got["width"], got["height"], False, False)
    elif "width" in got:
        target = Target(got["x"], got["y"], got["width"], got["height"], False, None)
    else:
        diameter = got["diameter"] if "diameter" in got else 2 * got["radius"]
        target = Target(got["x"], got["y"], diameter, diameter, True, True)
    if min(target.width, target.height) <= 0:
        raise row.error("the target has no area. Give it a size above 0.")
    return target


def find_coordinates(examples: Sequence[tuple[Target, Region]]) -> Coordinates | None:
    """The reading under which the targets best cover their changes, if most of them then do.

    A width and a height that are the picture's own are no target.
    """
    changes = [region.mask() for _, region in examples]

    def overlaps(coordinates: Coordinates) -> list[float]:
        masks = (coordinates.mask(target, region.width, region.height) for target, region in examples)
        return [
            np.count_nonzero(mask & change) / np.count_nonzero(mask | change) * (mask.mean() <= _MAX_TARGET_SHARE)
            for mask, change in zip(masks, changes, strict=True)
        ]

    if not examples or all(target[2:4] == (region.width, region.height) for target, region in examples):
        return None
    scored = [(overlaps(each), each) for each in _COORDINATES]
    found, best = max(scored, key=lambda both: np.sqrt(both[0]).sum())
    return best if np.mean(np.greater(found, _MIN_OVERLAP)) > 0.6 else None
