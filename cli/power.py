"""The command that says how many people a study needs."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import UserError
from .common import assignments, open_study, print_json, print_table, say, track
from .options import Json, Overrides, StudyFolder

if TYPE_CHECKING:
    from ..analysis.power.answer import Power


def power(
    study: StudyFolder,
    effect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FACTOR=RATIO",
            help="A ratio of times to find, as in condition=1.3, kind:colour=0.8 or 'group*condition=1.2'.",
        ),
    ] = None,
    d_prime_difference: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FACTOR=DIFF", help="Or a difference in d′ to find, as in group=-0.5, for one-shot trials."
        ),
    ] = None,
    participants: Annotated[int | None, typer.Option(metavar="N", help="Give the power of so many people.")] = None,
    pairs: Annotated[int | None, typer.Option(metavar="N", help="Plan for so many pairs like the study's.")] = None,
    target: Annotated[float, typer.Option(metavar="P", help="The power wanted.")] = 0.8,
    alpha: Annotated[float, typer.Option(metavar="P", help="The level of each two-sided test.")] = 0.05,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="SOURCE",
            help="Where the SDs come from: the study's `real`, `pilot` or `simulated` trials, or `measured` in other "
            "studies (for d′, `assumed`). Default: real, else pilot, else the last.",
        ),
    ] = None,
    assume: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Replace an assumption, as in participant_sd=0.4.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The figure: .png, .svg or .pdf. Default: STUDY/power.png.")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Say how many people it takes to find an effect. It simulates the study and its analysis."""
    from ..analysis.power.planning import power

    answer = power(
        open_study(study, overrides),
        _effects("--effect", effect or [], "ratio of times", 1.3),
        d_prime_differences=_effects("--d-prime-difference", d_prime_difference or [], "difference in d′", 0.5),
        participants=participants,
        pairs=pairs,
        target=target,
        alpha=alpha,
        start=start,
        assume=assignments("--assume", assume),
        out=out or study / "power.png",
        progress=track,
    )
    say(*answer.notes)
    if as_json:
        say(" ".join(_verdict(answer)))
        print_json(answer)
        return
    print("\n".join(_verdict(answer)), end="\n\n")
    print_table(
        ["effect", "size", "power", "people\nneeded", "power with\nany number"],
        (
            [
                f"{each.factor}: {', by '.join(each.compared)}",
                each.size,
                _share(each.power) if answer.participants else "-",
                each.participants or "-",
                _share(each.ceiling),
            ]
            for each in answer.effects
        ),
    )
    print()
    print_table(
        ["pairs", "trials each", "people needed"],
        (
            [each.pairs, f"{each.trials_each:.0f}", each.participants_needed or "out of reach"]
            for each in sorted(answer.curves, key=lambda each: each.pairs)
        ),
    )
    print("", *_basis(answer), f"Figure: {answer.figure}", sep="\n")


def _effects(option: str, typed: list[str], unit: str, example: float) -> dict[str, str]:
    if wrong := [each for each in typed if "=" not in each]:
        raise UserError(f"{option} {wrong[0]}: name the factor and the {unit} to find, as in {option} group={example}.")
    if len(effects := assignments(option, typed)) < len(typed):
        raise UserError("An effect is given twice; give each once.")
    return effects


def _share(power: float) -> str:
    return "over 99%" if power > 0.995 else f"{power:.0%}"


def _verdict(answer: "Power") -> Iterator[str]:
    from ..analysis.power.answer import MAX_PARTICIPANTS

    needed = answer.curves[0].participants_needed
    if people := answer.participants:
        each = f" ({people / answer.groups:g} in each group)" * (answer.groups > 1)
        least = "at least " * (len(answer.effects) > 1 and answer.power <= 0.995)
        yield f"{people} participants{each} and {answer.pairs} pairs give {least}{_share(answer.power)} power."
    if answer.pairs_too_few:
        weakest = min(answer.effects, key=lambda each: each.ceiling)
        yield (
            f"The pairs are too few, and more people cannot help: with {answer.pairs} pairs, the power for "
            f"{weakest.factor} stays below {weakest.ceiling + 0.005:.0%} however many take part."
        )
    elif not needed:
        yield f"{answer.target:.0%} power would take over {MAX_PARTICIPANTS:,} participants."
    elif needed != people:
        yield f"{answer.target:.0%} power takes {needed}."
    if not needed and (better := [each for each in answer.curves if each.participants_needed]):
        first = better[0]
        yield f"With {first.pairs} pairs, {first.participants_needed} participants would reach {answer.target:.0%}."


def _basis(answer: "Power") -> Iterator[str]:
    spreads, (source, values) = answer.spreads, answer.basis
    yield f"Simulated, with two-sided tests at {answer.alpha:g}. {source}, unless set with --assume:"
    yield f"  {values}"
    if answer.effects[0].ratio:
        yield f"The median time is taken as {spreads.median_s:.1f} s (median_s)."
    else:
        yield f"People's and pairs' SDs are of d′. A trial is assumed to take {spreads.median_s:.1f} s (median_s)."
    share = f"{spreads.effect_spread:g} of its size"
    yield f"An effect is assumed to vary by person and by scene, with an SD of {share} (effect_spread)."
    if found := [f"by {name} {sd:.2f}" for name, sd in spreads.effect_sds.items() if sd >= 0.01]:
        yield f"Where the trials show a larger SD, that is taken. They show: {'; '.join(found)}."
