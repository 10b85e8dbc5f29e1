"""Commands that make a study and look at its pairs."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..errors import UserError
from ..words import counted
from .common import assignments, open_study, print_json, print_table, report, say, settings_of, size_of, track
from .options import Age, ColourTable, Columns, Encoding, Json, Overrides, StudyFolder


def init(
    study: StudyFolder,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FOLDER_OR_TABLE", help="Pairs of your own, or single scenes.")
    ] = None,
    generate: Annotated[
        int | None, typer.Option(metavar="N", help="Draw N cartoon pairs, or make N from the scenes of --from.")
    ] = None,
    scenes: Annotated[
        bool, typer.Option("--scenes", help="--from has single scenes: recolour an object in each.")
    ] = False,
    magnitudes: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LOW HIGH", help="The range of the colour changes made; 1 is just visible. Default: 1.2 22."
        ),
    ] = None,
    fit: Annotated[
        str | None, typer.Option(metavar="WIDTHxHEIGHT", help="Scale larger pictures down to this, or draw at it.")
    ] = None,
    column: Columns = None,
    pictures: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where the table's pictures are. Default: near the table.")
    ] = None,
    encoding: Encoding = None,
    design: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Start from le-moan-2019, rensink-1997, one-shot, mudsplash or gradual."),
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Write this setting into study.toml.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a study, from your pictures or from cartoons."""
    from ..controller.study.creating import create_study

    made = create_study(
        study,
        source=source,
        generate=generate,
        scenes=scenes,
        magnitudes=magnitudes,
        size=size_of("--fit", fit),
        columns=assignments("--column", column),
        pictures=pictures,
        encoding=encoding,
        design=design,
        settings=settings_of(overrides),
        progress=track,
    )
    say(*made.notes, *(f"Left over, in no pair: {path}" for path in made.left_over))
    data = {"study": study, "pairs": made.pairs, "left_over": made.left_over, "notes": made.notes}
    text = f"Made {study} with {counted(made.pairs, 'pair')}. Next: flickerlab check {shlex.quote(str(study))}"
    report(data, text, as_json=as_json)


def check(study: StudyFolder, overrides: Overrides = None, as_json: Json = False) -> None:
    """Check a study, and outline each change on a contact sheet."""
    from ..controller.study.pairs import describe_problem

    checked = open_study(study, overrides).check(track)
    say(*map(describe_problem, checked.problems))
    fatal = sum(problem.fatal for problem in checked.problems)
    if not fatal:
        say(*checked.notes, *checked.design)
    data = {
        "ok": not fatal,
        "pairs": len(checked.stimuli),
        "problems": [{"pair": each.pair.name, "text": each.text, "fatal": each.fatal} for each in checked.problems],
        "design": checked.design,
        "matching": checked.matching,
        "contact_sheet": checked.contact_sheet,
    }
    ready = f"{counted(len(checked.stimuli), 'pair')} ready to run."
    verdict = f"{counted(fatal, 'problem')} to put right first." if fatal else ready
    report(data, f"{verdict} Contact sheet: {checked.contact_sheet}", as_json=as_json)
    if fatal:
        raise typer.Exit(2)


def features(
    original: Annotated[Path, typer.Argument(metavar="A", help="The original picture.")],
    changed: Annotated[Path, typer.Argument(metavar="B", help="The changed picture.")],
    mask: Annotated[Path | None, typer.Option(metavar="FILE", help="A mask, in place of the found region.")] = None,
    colour_table: ColourTable = None,
    as_json: Json = False,
) -> None:
    """Measure the change in one pair."""
    from msgspec.structs import asdict

    from ..model.colour_space import load_colour_space
    from ..stimuli.reading.measuring import measure_pair

    space = load_colour_space(colour_table)
    region, found = measure_pair(original, changed, space, mask)
    data = asdict(found) | {"box": region.box, "colour_table": space.label}
    report(data, "\n".join(f"{name:20}{_short(value)}" for name, value in data.items()), as_json=as_json)


def _short(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_short, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def predict(
    study: StudyFolder,
    age: Age = None,
    save_model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model, for another study's model.start_from.")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Predict how long each change takes to find."""
    from msgspec.structs import asdict

    from ..controller.study.predicting import with_gaze
    from ..controller.study.search_times import search_label
    from ..files import PRIVATE, replacing

    if save_model and save_model.exists() and save_model.suffix.lower() != ".json":
        raise UserError(f"--save-model would overwrite {save_model}; give a name that ends in .json.")
    opened = open_study(study, overrides)
    model = opened.model(age, progress=track)
    predicted = model.predictions()
    search_s = {pair.name: pair.age_search_s for pair in with_gaze(opened, opened.stimuli(), model.pairs, age, track)}
    label = search_label(age, opened.path_in("model.gaze_priors", opened.settings.model.gaze_priors))
    reasons, novelties, searched = model.reasons(), model.novelties(), any(search_s.values())
    say(*model.notes(opened.settings))
    if searched:
        say(f"The gaze search is {label}.")
    if save_model:
        with replacing(save_model, mode=PRIVATE) as draft:
            draft.write_bytes(model.fit.to_json())
    if as_json:
        about = {"basis": model.fit.label, "gaze_search_basis": label}
        print_json(
            [
                {"pair": name, **asdict(each), "reason": reasons[name], "less_certain": novelties[name]}
                | {"gaze_search_s": search_s[name], **about}
                for name, each in predicted.items()
            ]
        )
        return
    print_table(
        ["pair", "predicted", "90% interval", "timeout", "class", *["gaze search"] * searched, "why"],
        (
            [
                name,
                f"{each.predicted_s:.1f} s",
                f"{each.low_s:.1f} to {each.high_s:.0f} s",
                f"{each.timeout_chance:.0%}",
                "hard" if each.hard else "easy",
                *[search_s[name] and f"{search_s[name]:.1f} s"] * searched,
                reasons[name],
            ]
            for name, each in sorted(predicted.items(), key=lambda item: item[1].predicted_s)
        ),
    )
