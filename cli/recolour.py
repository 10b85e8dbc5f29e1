"""Making a pair from one scene."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import UserError
from .common import open_study, report, say, size_of
from .options import ColourTable, Json, Overrides

if TYPE_CHECKING:
    from ..controller.study import Study
    from ..model.difficulty import Prediction


def recolour(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="A scene: an SVG or a bitmap.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the pair and its preview.")],
    magnitude: Annotated[
        float | None, typer.Option(metavar="M", help="The colour difference; 1 is just visible. Default: 7.")
    ] = None,
    hue: Annotated[
        str | None, typer.Option(metavar="NAME|DEGREES", help="The new hue: red, blue, ... or 0 to 360 from red.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the object, and fill its place.")] = False,
    point: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y", help="Change the object at this pixel, from the top left. May be repeated."),
    ] = None,
    outside: Annotated[
        list[str] | None, typer.Option(metavar="X,Y", help="A pixel that is not in the object. May be repeated.")
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="Change the object in this box.")
    ] = None,
    mask: Annotated[Path | None, typer.Option(metavar="FILE", help="Change what this mask marks.")] = None,
    area: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="Change an object of about this share of the picture.")
    ] = None,
    eccentricity: Annotated[
        float | None, typer.Option(metavar="E", help="Change an object about this far out: 0 middle, 1 corner.")
    ] = None,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Make a change predicted to take this long to find.")
    ] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use this study's colour space and predictions.")
    ] = None,
    fit: Annotated[
        str | None,
        typer.Option(metavar="WIDTHxHEIGHT", help="Fit the scene in this size. Default for an SVG: 1280x800."),
    ] = None,
    colour_table: ColourTable = None,
    selection_model: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            envvar="FLICKERLAB_SELECTION_MODEL",
            help="A folder with Segment Anything, which selects in photographs. Default: downloaded once, 375 MB.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed gives another hue or fill, or object.")] = 0,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite an earlier pair of this name.")] = False,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Make a pair by recolouring or removing an object in a scene."""
    from msgspec.structs import asdict

    from ..model.colour_space import load_colour_space
    from ..model.difficulty import prior
    from ..stimuli.recolour import Wish, recolour_scene

    wish = Wish(
        magnitude=magnitude,
        hue_deg=None if hue is None else _hue(hue),
        remove=remove,
        more_points=[_point("--point", each) for each in point or ()],
        outside=[_point("--outside", each) for each in outside or ()],
        box=None if box is None else _box(box),
        mask=mask,
        area_fraction=None if area is None else area / 100,
        eccentricity=eccentricity,
        time_s=time,
    )
    if overrides and not study:
        raise UserError("--set changes a study's settings. Add --study DIR.")
    space, model, predict = load_colour_space(colour_table), prior(), None
    if study:
        opened = open_study(study, overrides)
        space, model = space if colour_table else opened.space, opened.fit()
        predict = partial(_predict, opened)
    made = recolour_scene(
        image,
        out,
        wish,
        space=space,
        fit=model,
        within=size_of("--fit", fit),
        seed=seed,
        replace=replace,
        selection_model=selection_model,
        predict=predict,
    )
    say(*(f"Warning: {warning}" for warning in made.warnings))
    found, predicted = made.features, made.prediction
    report(
        {"original": made.original, "changed": made.changed, "preview": made.preview, "is_prior": made.is_prior}
        | {"warnings": made.warnings, "fill_may_show": made.fill_may_show}
        | asdict(found)
        | asdict(predicted),
        f"Wrote {made.original} and {made.changed}. Check the outline in {made.preview}.\n"
        f"The change is at {found.centre[0]:.0f}, {found.centre[1]:.0f}: magnitude {found.change_magnitude:.2f}, "
        f"{found.area_fraction:.2%} of the picture, eccentricity {found.eccentricity:.2f}.\n"
        f"Predicted time {predicted.predicted_s:.1f} s "
        f"(90% of trials {predicted.low_s:.1f} to {predicted.high_s:.0f} s), from {model.label}.",
        as_json=as_json,
    )


def _predict(study: "Study", original: Path, changed: Path) -> "Prediction":
    from ..controller.study.candidate import Candidate
    from ..stimuli.reading.pairs import Pair, folded, unused

    others = [each.pair for each in study.stimuli()]
    name = unused(original.stem, {folded(name) for pair in others for name in (pair.name, pair.scene)})
    return Candidate(study, Pair(name, name, original, changed), others).forecast.prediction


def _point(option: str, text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise UserError(f"{option} {text}: give two numbers of pixels, such as 640,400.") from None
    return x, y


def _box(text: str) -> tuple[float, float, float, float]:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise UserError(f"--box {text}: give its left, top, right and bottom, such as 600,350,700,480.") from None
    return left, top, right, bottom


def _hue(text: str) -> float:
    from ..stimuli.making.changes import HUES

    try:
        return float(HUES.get(text.lower(), text))
    except ValueError:
        raise UserError(f"--hue {text}: give degrees from 0 to 360, or one of {', '.join(HUES)}.") from None
