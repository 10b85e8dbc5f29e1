"""The same trials through our fits and through R's lme4 and survival."""

import csv
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flickerlab.analysis.statistics.accuracy import D_PRIME, fit_accuracy
from flickerlab.analysis.statistics.effects import fit_effects
from flickerlab.tables.reading import read_table
from tests.analysis.factorial import RATIOS, answers_with, study_with

from .tools import OUTSIDE_DATA, table

THREE = (
    "y ~ interest*group*condition + position + (0+in_0|person) + (0+in_1|person) + (0+interest+condition+"
    "interest:condition||person) + (0+at_0|scene) + (0+at_1|scene) + (0+group+condition+group:condition||scene)"
)
ONE = "y ~ interest + position + (1+interest||person) + (0+at_0|scene) + (0+at_1|scene)"
SIGNAL = (
    "y ~ changed*condition + (1+changed+condition+changed:condition||person)"
    " + (1+changed+condition+changed:condition||scene)"
)


@dataclass(frozen=True)
class Case:
    name: str
    peer: str
    formula: str
    fit: Callable[[], dict[str, tuple[float, float]]]  # by R's name for it: an estimate and its standard error
    columns: dict[str, np.ndarray]


def _columns(study: dict) -> dict[str, np.ndarray]:
    """Each factor is ±½, so that R's coefficient is our difference."""
    codes = {name: np.unique(each, return_inverse=True)[1] for name, each in study["factors"].items()}
    columns = {name: each - 0.5 for name, each in codes.items()} | {"person": study["person"], "scene": study["scene"]}
    for name, prefix in (("group", "in"), ("interest", "at")):
        columns |= {f"{prefix}_{level}": (codes[name] == level) * 1 for level in (0, 1) if name in codes}
    return columns


def _of_times(name: str, peer: str, formula: str, study: dict) -> Case:
    def fit() -> dict:
        return {each.factor: (np.log(each.ratio), each.standard_error) for each in fit_effects(**study).effects}

    times = {"y": np.log(study["time_s"]), "found": study["found"] * 1}
    position = {"position": np.log2(study["position"])} if study.get("position") is not None else {}
    return Case(name, peer, formula, fit, _columns(study) | times | position)


def _of_answers(name: str, study: dict) -> Case:
    def fit() -> dict:
        model = fit_accuracy(**study)
        overall, (each,) = model.at(D_PRIME, {}), model.compared(D_PRIME, ("condition",))
        unit = model.noise_sd  # glmer's is that within a scene
        return {
            "changed": (unit * overall.estimate, unit * overall.standard_error),
            "changed:condition": (unit * each.difference, unit * each.standard_error),
        }

    return Case(
        name, "glmer", SIGNAL, fit, _columns(study) | {"y": study["said_change"] * 1, "changed": study["changed"] - 0.5}
    )


def _real_trials() -> dict:
    """The table has no factor of its own, so the first half of the session is set against the second."""
    rows = [row for row in read_table(OUTSIDE_DATA / "real-trials" / "trials.csv").rows if row["response_time_s"]]
    rows = [row for row in rows if row["outcome"] == "hit" and row.number("response_time_s") > 0.1]
    position = np.array([row.number("position") for row in rows])
    return {
        "time_s": np.array([row.number("response_time_s") for row in rows]),
        "found": np.ones(len(rows), bool),
        "person": np.array([row["participant"] for row in rows]),
        "scene": np.array([row["pair"] for row in rows]),
        "factors": {"half": position > np.median(position)},
    }


def _unclustered(study: dict) -> dict:
    """survreg has no crossed effects, so both sides are told nothing of people and scenes."""
    nobody = np.zeros(len(study["time_s"]), int)
    return study | {"person": nobody, "scene": nobody, "pair": None}


def lmer_cases() -> list[Case]:
    """`lmer` cannot censor, so these trials have no time limit."""
    large = study_with(3, {"interest": 2.2}, people=(40, 20), pairs=100, limit_s=1e9)
    return [
        _of_times(
            "12 people, 12 pairs, three factors", "lmer", THREE, study_with(1, people=(6, 6), pairs=12, limit_s=1e9)
        ),
        _of_times("24 people, 40 pairs, three factors", "lmer", THREE, study_with(2, limit_s=1e9)),
        _of_times("60 people, 100 pairs, one factor", "lmer", ONE, large),
    ]


def _all_cases() -> list[Case]:
    real, alike = _real_trials(), {"person_sds": (0, 0), "scene_sd": 0, "slope_sd": 0}
    limit_s = float(np.quantile(real["time_s"], 0.7))
    cut = real | {"found": real["time_s"] < limit_s, "time_s": np.minimum(real["time_s"], limit_s)}
    censored = _unclustered(study_with(4, RATIOS, median_s=45, **alike))
    return [
        _of_times("real", "lmer", "y ~ half + (1+half||person) + (1+half||scene)", real),
        *(replace(each, name="simulated") for each in lmer_cases()),
        _of_times("real, censored", "survreg", "Surv(y, found) ~ half", _unclustered(cut)),
        _of_times("simulated, censored", "survreg", "Surv(y, found) ~ interest*group*condition + position", censored),
        _of_answers("simulated d′", answers_with(5, {"condition": -0.4})),
    ]


def _write(path: Path, header: list[str], rows: object) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def in_r(cases: list[Case], repeats: int = 1) -> list[dict[str, dict[str, str]]]:
    """For each case and term, R's `estimate` and `error`, and the median `cpu_s` of the fit."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for at, case in enumerate(cases):
            columns = (each.tolist() for each in case.columns.values())
            _write(folder / f"{at}.csv", list(case.columns), zip(*columns, strict=True))
        models = [(f"{at}.csv", case.peer, case.formula, repeats) for at, case in enumerate(cases)]
        _write(folder / "models.csv", ["table", "peer", "formula", "repeats"], models)
        subprocess.run(["Rscript", str(Path(__file__).with_name("effects.R")), name], check=True)
        with (folder / "results.csv").open() as file:
            rows = list(csv.DictReader(file))
    return [{row["term"]: row for row in rows if row["table"] == f"{at}.csv"} for at in range(len(cases))]


def agreement() -> str:
    cases, gaps = _all_cases(), defaultdict(list)
    for case, theirs in zip(cases, in_r(cases), strict=True):
        for term, (estimate, error) in case.fit().items():
            gap = estimate - float(theirs[term]["estimate"]), error / float(theirs[term]["error"]) - 1
            gaps[case.name, f"`{case.peer}`"].append(np.abs(gap))
    rows = [(*names, *map(format, np.max(each, axis=0), (".4f", ".1%"))) for names, each in gaps.items()]
    return f"""Below are the largest differences from R in main effects, in log time or d′. The real trials are the hits
of 8 people in Alan Lu's flicker study, early against late. `survreg` is compared without random effects, and `glmer`
has no prior.

{table(("Trials", "Peer", "Estimate", "Standard error"), rows)}"""
