"""`flickerlab gaze`: eye trackers' files, and models of where people look."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import UserError
from ..model.gaze.names import Bias, Saccadic, Saliency
from ..words import counted
from .common import assignments, open_study, print_json, print_table, report, say, size_of, track
from .options import Columns, Encoding, Json, StudyFolder

app = typer.Typer(name="gaze", help="Read eye trackers' files, and predict where people look.", no_args_is_help=True)

Images = Annotated[list[Path], typer.Argument(metavar="IMAGE", help="Pictures, or folders of them.")]
Table = Annotated[
    list[Path],
    typer.Argument(
        metavar="FIXATIONS",
        help="Files, or folders of them: EyeLink ASC, Data Viewer, Tobii, SMI events, XDF, or a table with image, "
        "observer, x and y.",
    ),
]
Screen = Annotated[
    str | None, typer.Option(metavar="WxH", help="x and y are pixels of a screen of this size. Default: as recorded.")
]
Shown = Annotated[
    str | None,
    typer.Option(
        metavar="HOW",
        help="How pictures lay on the screen: fit, fill, WxH, or WxH+LEFT+TOP. "
        "Default: as recorded, or else centred at their own size.",
    ),
]
PxPerDeg = Annotated[float, typer.Option(metavar="P", help="Picture pixels in a degree of visual angle.")]
PictureSize = Annotated[str | None, typer.Option(metavar="WxH", help="The pictures' size, such as 800x600.")]
PictureFolder = Annotated[Path | None, typer.Option(metavar="DIR", help="The pictures, which give their own sizes.")]
Origin = Annotated[
    int, typer.Option(metavar="0|1", min=0, max=1, help="The x and y of the top left pixel: 1 for data from MATLAB.")
]
KeepFirst = Annotated[bool, typer.Option("--keep-first", help="Keep each person's first fixation on a picture.")]
OwnPriors = Annotated[
    Path | None, typer.Option("--priors", metavar="FILE", help="From `gaze learn`; other ages keep the shipped ones.")
]


@app.command()
def saliency(
    images: Images,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets <stem>.npy and an overlay for each picture.")],
    model: Annotated[
        Saliency | None,
        typer.Option(case_sensitive=False, help="Default: learned, or combined if its weights cannot be had."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compute saliency maps."""
    from ..analysis.gaze.predicting import write_saliency_maps

    run = write_saliency_maps(images, out, model=model, progress=track)
    report(
        run, f"Wrote {run.model} maps and overlays of {counted(len(run.maps), 'picture')} to {out}.", as_json=as_json
    )
    _fail_on(run.problems)


@app.command()
def scanpaths(
    images: Images,
    px_per_deg: PxPerDeg,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table of fixations to write.")],
    age: Annotated[float | None, typer.Option(metavar="N", help="The viewers' age in years. Default: adult.")] = None,
    count: Annotated[int, typer.Option(metavar="N", help="Scanpaths for each picture.")] = 20,
    fixations: Annotated[int, typer.Option(metavar="N", help="Fixations in each, the random first included.")] = 15,
    model: Annotated[
        Saccadic, typer.Option(case_sensitive=False, help="Ours, or that of Le Meur et al. (2017).")
    ] = Saccadic.FITTED,
    saliency: Annotated[
        Saliency | None, typer.Option(case_sensitive=False, help="Default: as in `gaze saliency`; gbvs for lemeur2017.")
    ] = None,
    maps: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Your own saliency: <stem>.npy or grey pictures, or one file.")
    ] = None,
    candidates: Annotated[
        int | None,
        typer.Option(
            metavar="NC", help="For lemeur2017: places drawn for each saccade. Default: 5 up to age 6, then 4."
        ),
    ] = None,
    priors: OwnPriors = None,
    bias: Annotated[
        Bias, typer.Option(help="One bias for each ninth of the picture, one for all, or none.")
    ] = Bias.SPATIAL,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same scanpaths.")] = 0,
    overlays: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write scanpath-based saliency maps and overlays here.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Simulate how viewers of an age look at pictures."""
    from ..analysis.gaze.predicting import ScanpathOptions, write_scanpaths

    options = ScanpathOptions(
        px_per_deg=px_per_deg,
        age=age,
        count=count,
        fixations=fixations,
        model=model,
        saliency=saliency,
        maps=maps,
        candidates=candidates,
        priors=priors,
        bias=bias,
        seed=seed,
        overlays=overlays,
    )
    run = write_scanpaths(images, out, options, progress=track)
    say(f"Viewing biases for {run.biases}.")
    report(
        run, f"Wrote {count} simulated scanpaths on {counted(len(run.images), 'picture')} to {out}.", as_json=as_json
    )
    _fail_on(run.problems)


@app.command()
def join(
    study: StudyFolder,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="A tracker's files with the markers, or folders of them.")
    ],
    replace: Annotated[bool, typer.Option("--replace", help="Also for trials that have gaze already.")] = False,
    screen: Screen = None,
    column: Columns = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Add an eye tracker's recordings to a study's trials."""
    from ..analysis.tracking.joining import join_gaze

    joined = join_gaze(
        open_study(study),
        files,
        replace=replace,
        screen_px=size_of("--screen", screen),
        columns=assignments("--column", column),
        encoding=encoding,
        progress=track,
    )
    say(*joined.notes)
    text = f"Joined gaze to {counted(joined.trials, 'trial')} of {counted(joined.participants, 'participant')}."
    agreement = f" A trial's markers agree within {joined.marker_spread_ms:g} ms (median)."
    report(joined, text + agreement * bool(joined.marker_spread_ms), as_json=as_json)


@app.command()
def learn(
    fixations: Annotated[
        list[Path],
        typer.Argument(metavar="FIXATIONS", help="A study that has gaze, or files and folders as for `gaze score`."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.json", help="The priors to write; a plot goes beside them.")],
    px_per_deg: Annotated[
        float | None, typer.Option(metavar="P", help="Picture pixels in a degree of visual angle. A study knows them.")
    ] = None,
    size: PictureSize = None,
    images: PictureFolder = None,
    groups: Annotated[
        str | None, typer.Option(metavar="AGES", help="Such as 4-6,7-12,18+. Default: by age_group, or else age.")
    ] = None,
    column: Columns = None,
    encoding: Encoding = None,
    origin: Origin = 0,
    screen: Screen = None,
    shown: Shown = None,
    keep_first: KeepFirst = False,
    plot: Annotated[bool, typer.Option(help="Draw the polar plots, amplitudes and centre bias.")] = True,
    as_json: Json = False,
) -> None:
    """Learn viewing biases by age group from your own fixations."""
    from ..analysis.gaze.fixation_table import read_fixations
    from ..analysis.gaze.folders import picture_sizes
    from ..analysis.gaze.groups import parse_ages
    from ..analysis.gaze.learning import learn_priors
    from ..controller.study.folder import SETTINGS_FILE

    ranges = [parse_ages(each) for each in groups.split(",")] if groups else None
    if any((each / SETTINGS_FILE).is_file() for each in fixations):
        from ..analysis.tracking.fixations import study_fixations

        if len(fixations) > 1 or any((px_per_deg, size, images, column, encoding, origin, screen, shown)):
            raise UserError("A study knows its pictures and screens. Name it alone, without the options for files.")
        table, px_per_deg = study_fixations(open_study(fixations[0]))
    elif px_per_deg is None:
        raise UserError("Give --px-per-deg: the picture pixels in a degree of visual angle.")
    else:
        sizes = picture_sizes(size_of("--size", size), images)
        table = read_fixations(
            fixations,
            sizes,
            origin=origin,
            columns=assignments("--column", column),
            encoding=encoding,
            screen=size_of("--screen", screen),
            shown=shown,
            px_per_deg=px_per_deg,
        )
    learning = learn_priors(table, px_per_deg=px_per_deg, groups=ranges, keep_first=keep_first)
    learning.save(out)
    drawn = learning.plot(out.with_name(f"{out.stem}_plot.png")) if plot else None
    say(*learning.notes)
    summaries = learning.summaries()
    if as_json:
        tests = learning.differences
        print_json({"out": out, "plot": drawn, "groups": summaries, "differences": tests, "notes": learning.notes})
        return
    print_table(
        ("group", "saccades", "median amplitude", "horizontal", "in the outer 4 crowns"),
        (
            (
                each.group,
                each.saccades,
                f"{each.median_amplitude_deg:.1f}°",
                f"{each.horizontal_share:.0%}",
                f"{sum(each.crowns[-4:]):.0%}",
            )
            for each in summaries
        ),
    )
    if learning.differences:
        print("\nKolmogorov-Smirnov tests of amplitude and direction, by shuffling observers between the groups:")
        rows = (
            (each.first, each.second, f"{each.statistic:.3f}", f"{each.p_value:.2g}") for each in learning.differences
        )
        print_table(("group", "against", "D", "p"), rows)
    print(f"\nWrote {out}{f' and {drawn}' if drawn else ''}.")


@app.command()
def score(
    fixations: Table,
    px_per_deg: PxPerDeg,
    maps: Annotated[Path | None, typer.Option(metavar="PATH", help="Score <stem>.npy maps or grey pictures.")] = None,
    scanpaths: Annotated[Path | None, typer.Option(metavar="FILE", help="Score a table of scanpaths.")] = None,
    model: Annotated[
        Saliency | None, typer.Option(case_sensitive=False, help="Score a saliency model on --images.")
    ] = None,
    size: PictureSize = None,
    images: PictureFolder = None,
    ages: Annotated[str | None, typer.Option(metavar="RANGE", help="Only people of these ages, such as 4-6.")] = None,
    column: Columns = None,
    encoding: Encoding = None,
    origin: Origin = 0,
    screen: Screen = None,
    shown: Shown = None,
    keep_first: KeepFirst = False,
    emd_as_mit: Annotated[bool, typer.Option("--emd-as-mit", help="Shrink maps as the MIT benchmark does.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write each picture's scores.")] = None,
    as_json: Json = False,
) -> None:
    """Score maps or scanpaths against people's fixations."""
    from ..analysis.gaze.fixation_table import find_recordings
    from ..analysis.gaze.groups import parse_ages
    from ..analysis.gaze.scoring import score_files

    if out and out.resolve() in [path.resolve() for path in (*find_recordings(fixations), scanpaths) if path]:
        raise UserError(f"The scores would replace the fixations in {out}. Give --out another name.")
    scoring = score_files(
        fixations,
        px_per_deg=px_per_deg,
        maps=maps,
        scanpaths=scanpaths,
        model=model,
        size=size_of("--size", size),
        images=images,
        origin=origin,
        columns=assignments("--column", column),
        encoding=encoding,
        screen=size_of("--screen", screen),
        shown=shown,
        ages=parse_ages(ages) if ages else None,
        keep_first=keep_first,
        emd_as_mit=emd_as_mit,
        progress=track,
    )
    say(*scoring.notes)
    if out:
        scoring.save(out)
    means = scoring.means()
    if as_json:
        more = {name: getattr(scoring, name) for name in ("intervals", "ceiling", "ceiling_intervals")}
        print_json({**means, **more, "pictures": scoring.rows(), "notes": scoring.notes, "problems": scoring.problems})
    else:
        print_table(
            (
                "metric",
                f"on {counted(len(scoring.pictures), 'picture')}",
                "95% interval",
                "human ceiling",
                "95% interval",
            ),
            (
                (
                    name,
                    *_estimate(mean, scoring.intervals.get(name)),
                    *_estimate(scoring.ceiling.get(name), scoring.ceiling_intervals.get(name)),
                )
                for name, mean in means.items()
            ),
        )
    _fail_on(scoring.problems)


@app.command("priors")
def show_priors(
    priors: OwnPriors = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw them as polar plots.")] = None,
    as_json: Json = False,
) -> None:
    """List the viewing biases of each age, with their sources."""
    from ..analysis.gaze.plots import plot_biases
    from ..model.gaze.priors import Priors, biases_by_age

    spans = biases_by_age(Priors.read(priors) if priors else None)
    if plot:
        plot_biases(plot, list({biases.label: biases for _, _, biases in spans}.values()))
    if as_json:
        print_json(
            [
                {"youngest": first, "oldest": last, "biases": biases.label, "approximate": biases.approximate}
                for first, last, biases in spans
            ]
        )
    else:
        print_table(("ages", "viewing biases"), ((f"{first}-{last}", biases.label) for first, last, biases in spans))


def _estimate(value: float | None, interval: tuple[float, float] | None) -> tuple[str, str]:
    return "" if value is None else f"{value:.3f}", f"{interval[0]:.3f} to {interval[1]:.3f}" if interval else ""


def _fail_on(problems: list[str]) -> None:
    """The other pictures' results have been written by now."""
    if problems:
        raise UserError("\n".join([f"Left out {counted(len(problems), 'picture')}:", *problems]))
