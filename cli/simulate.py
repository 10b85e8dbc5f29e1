"""Commands that run the scheduler without a screen."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import open_study, print_json, print_table, report, say, track
from .options import Age, Json, Overrides, StudyFolder

if TYPE_CHECKING:
    from ..controller.simulation.comparing import Comparison, Summary

SHOWN_DIFFERENCES = 20
STEADY_REPEATS = 5


def simulate(
    study: StudyFolder,
    participants: Annotated[int, typer.Option(metavar="N", help="How many to simulate.")],
    policy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A policy to compare; repeat it for more. Default: all.")
    ] = None,
    age: Age = None,
    pair_error: Annotated[
        float, typer.Option(metavar="E", help="The error wanted in the pairs' log times; 0.2 is about 20%.")
    ] = 0.2,
    repeats: Annotated[int | None, typer.Option(metavar="N", help="Simulated studies to average over.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The figure: .png, .svg or .pdf. Default: STUDY/simulation.png.")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Compare the ways of ordering pairs, on simulated people. For the people needed to find an effect, use `power`."""
    from msgspec.structs import asdict

    from ..controller.simulation.comparing import compare_policies
    from ..controller.simulation.plots import write_figure
    from ..controller.study.design_checks import design_notes
    from ..figures import check_figure_name

    out = out or study / "simulation.png"
    check_figure_name(out)
    opened = open_study(study, overrides)
    comparison = compare_policies(
        opened,
        participants,
        policies=policy or (),
        age=age,
        pair_error=pair_error,
        repeats=repeats,
        progress=track,
    )
    write_figure(comparison, out)
    if as_json:
        print_json({"simulated": True, **asdict(comparison), "figure": out})
    else:
        say(*design_notes(opened.settings, opened.catalogue()))
        _print_comparison(comparison)
        print(f"Figure: {out}")


def _print_comparison(comparison: "Comparison") -> None:
    def row(name: str, each: "Summary") -> list[str]:
        needed = "out of reach" if each.participants_needed is None else str(each.participants_needed)
        return [
            name,
            f"{each.trials:.0f}",
            f"{each.minutes:.1f}",
            f"{each.timeout_rate:.0%}",
            f"{each.exposures[0]:.0f}-{each.exposures[-1]:.0f}",
            f"{each.speed_error:.2f} ({each.stated_speed_error:.2f})",
            f"{each.pair_error:.2f}",
            "~" * each.extrapolated + needed,
        ]

    header = [
        "trials\neach",
        "minutes\neach",
        "time-\nouts",
        "times\nshown",
        "speed error\n(stated)",
        "pair\nerror",
        "people to\nrank pairs",
    ]
    print(f"Simulated from {comparison.basis}.")
    print(f"Participants: {comparison.participants}. Pairs: {comparison.pairs}. Repeats: {comparison.repeats}.\n")
    print_table(["policy", *header], (row(each.policy, each) for each in comparison.policies))
    print(f"\nIf the model's assumptions fail, under {comparison.policies[0].policy}:\n")
    print_table(["observers", *header], (row(each.observers, each) for each in comparison.robustness))
    print("\nErrors are true ones, in log time: 0.1 is about 10%. The stated one is what a session would claim.")
    print(f"People to rank pairs: new ones for a pair error of {comparison.wanted_pair_error:g}; ~ is extrapolated.")
    print("That is no sample size for an experiment: for that, use `flickerlab power STUDY --effect FACTOR=RATIO`.")
    if comparison.repeats < STEADY_REPEATS:
        print(f"Much of this is chance; --repeats {STEADY_REPEATS} steadies it.")
    if sum(each.trials > 0.9 * comparison.pairs for each in comparison.policies) > 1:
        print("Sessions show nearly every pair, so order gains little; try a smaller --set session.trials=N.")


def replay(
    study: StudyFolder,
    participant: Annotated[str | None, typer.Option(metavar="ID", help="Only this participant's sessions.")] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Check that each choice of a pair follows from the record. Exits 1 if any comes out differently."""
    from ..controller.replay import replay as replay_study

    done = replay_study(open_study(study, overrides), participant=participant, progress=track)
    for each in done.differing[:SHOWN_DIFFERENCES]:
        say(f"{each.participant}, trial {each.position}, was {each.pair}, but {each.difference}.")
    for reason, trials in done.left_out.items():
        say(f"Trials left out: {trials}. {reason}")
    count, differing = len(done.trials), len(done.differing)
    data = {"replayed": count, "differing": differing, "left_out": done.left_out, "trials": done.trials}
    text = f"{count - differing} of {count} choices replay exactly." if count else "There are no choices to replay."
    report(data, text, as_json=as_json)
    if differing:
        raise typer.Exit(1)
