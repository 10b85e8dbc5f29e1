"""What the picture editor's requests take and give. Places are in the picture's pixels."""

from typing import Annotated

from msgspec import Meta

from ..stimuli.making.selecting import Box, Point
from .views import View

DraftId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
Coordinate = Annotated[float, Meta(ge=-100_000, le=100_000)]


class Upload(View, frozen=True, kw_only=True):
    name: Annotated[str, Meta(max_length=255)]
    content: bytes


class PairName(View, frozen=True, kw_only=True):
    pair: str


class OfDraft(View, frozen=True, kw_only=True):
    draft: DraftId


class Stroke(View, frozen=True, kw_only=True):
    path: Annotated[list[tuple[Coordinate, Coordinate]], Meta(min_length=1, max_length=5000)]
    radius_px: Annotated[float, Meta(ge=0.5, le=1000)]
    adds: bool


class Marks(OfDraft, frozen=True, kw_only=True):
    """The selection is what the points and box find, or else an opened pair's region, with the strokes painted on."""

    points: tuple[Point, ...] = ()
    outside: tuple[Point, ...] = ()
    box: Box | None = None
    strokes: Annotated[tuple[Stroke, ...], Meta(max_length=500)] = ()
    remove: bool = False


class Change(Marks, frozen=True, kw_only=True):
    magnitude: float | None = None
    hue_deg: Annotated[float, Meta(ge=0, le=360)] | None = None
    seed: Annotated[int, Meta(ge=0)] = 0


class Addition(OfDraft, frozen=True, kw_only=True):
    version: DraftId
    name: str


class Correction(Marks, frozen=True, kw_only=True):
    name: str


class Opened(OfDraft, frozen=True, kw_only=True):
    """`name` is one that the result can be saved under. The flicker is the study's, slowed to the flash limit."""

    name: str
    width: int
    height: int
    image_ms: float
    blank_ms: float
    grey: int
    notes: list[str]


class Selected(View, frozen=True, kw_only=True):
    """`outline` is the data of an SVG path."""

    outline: str
    area_fraction: float
    notes: list[str]


class Made(View, frozen=True, kw_only=True):
    """`version` names the changed picture, and the rest is as in a `Forecast`."""

    version: DraftId
    magnitude: float
    area_fraction: float
    predicted_s: float
    low_s: float
    high_s: float
    model: str
    novelties: list[str]
    warnings: list[str]


class Saved(View, frozen=True, kw_only=True):
    pair: str
    notes: list[str]
