"""From a study's results to its report. See docs/analysis.md."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..controller.storage.results import Results
from ..controller.study import Study
from ..controller.study.folder import REPORT_FILE
from ..controller.study.withdrawal import Guard, without_withdrawn
from ..errors import UserError
from ..progress import Progress, silent

if TYPE_CHECKING:
    from .report.accuracy_section import AccuracyRow
    from .report.pair_results import PairResult
    from .statistics.accuracy import Difference
    from .statistics.effects import Ratio
    from .statistics.findings import Findings
    from .statistics.individuals import Reliability
    from .statistics.people import PersonResult

BASES = ("auto", "raw", "model")


@dataclass(frozen=True)
class Analysis:
    report: Path
    folder: Path  # of the tables and figures
    mode: str  # real, pilot or simulated
    adaptive: bool
    basis: str  # "raw": the paper's statistics on the times as recorded; "model": corrected by the joint model
    participants: int  # after screening
    trials: int
    excluded: list[str]  # by screening; those excluded by the experimenter never reach it
    reasons: dict[str, str]  # for both kinds of exclusion
    t_crit_s: float | None  # None unless there are two clusters
    effects: list["Ratio"]  # on time: each level of each factor against its reference
    interactions: list["Ratio"]
    accuracy: list["AccuracyRow"]  # of all trials, then at each level; empty without catch or one-shot trials
    accuracy_effects: list["Difference"]
    people: list["PersonResult"]
    reliability: dict[str, "Reliability"]  # of "speed", "d′" or "hit rate", and each "effect of FACTOR"
    pairs: list["PairResult"]
    summary: list[str]
    notes: list[str]  # what was left out, and warnings
    needs: dict[str, str]  # by part of the report, what it lacked
    findings: "Findings"


def select(
    results: Results,
    *,
    mode: str | None = None,
    venue: str | None = None,
    procedure: str | None = None,
    pool: bool = False,
    hit_tolerance_deg: float | None = None,
) -> Results:
    """One mode, one venue and, unless `pool`, one procedure. Rescoring comes first, so it can make procedures equal."""
    if pool and procedure is not None:
        raise UserError("--pool takes every procedure and --procedure takes one; give only one of them.")
    chosen = results.select(mode=mode, venue=venue)
    if hit_tolerance_deg is not None:
        if not 0 <= hit_tolerance_deg <= 20:
            raise UserError(f"A hit tolerance of {hit_tolerance_deg:g} degrees makes no sense; give 0 to 20.")
        chosen = _rescored(chosen, hit_tolerance_deg)
    return chosen if pool else chosen.one_procedure(procedure)


def _rescored(results: Results, tolerance_deg: float) -> Results:
    rescored = results.rescored(tolerance_deg)
    changed = sum(old.outcome != new.outcome for old, new in zip(results.trials, rescored.trials, strict=True))
    note = f"Clicks were rescored with a hit tolerance of {tolerance_deg:g}°, which changed {changed} outcomes."
    if kept := sum(results.sessions[trial.session].station is None for trial in results.trials):
        note += f" {kept} imported trials have no screen geometry, and keep their outcomes."
    return rescored.noting(note)


def analyse(
    study: Study,
    *,
    results: Results | None = None,
    by: str | Sequence[str] | None = None,
    out: Path | None = None,
    basis: str = "auto",
    splits: int = 100,
    progress: Progress = silent,
) -> Analysis:
    """Write report.html and the folder report/, in the study's folder or in `out`, which may also name the page.

    `results` is by default `select(study.results())`. Participants whom the experimenter excluded are always left out.
    `by` names the factors to compare, each as NAME or NAME=REFERENCE; by default they are those of the design.
    """
    if basis not in BASES:
        raise UserError(f"There is no basis {basis!r}; choose from {', '.join(BASES)}.")
    if not 2 <= splits <= 1000:
        raise UserError(f"{splits} splits cannot be run; give 2 to 1000.")
    names = [name.strip() for name in by.split(",") if name.strip()] if isinstance(by, str) else by
    with _rare_collections():
        chosen = select(study.results(progress)) if results is None else results
        return without_withdrawn(study, chosen, partial(_analyse, study, names, out, basis, splits, progress))


@contextmanager
def _rare_collections() -> Iterator[None]:
    """At Python's usual threshold, a tenth of the time goes on searching the trials and the libraries for garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _analyse(
    study: Study,
    by: Sequence[str] | None,
    out: Path | None,
    basis: str,
    splits: int,
    progress: Progress,
    chosen: Results,
    guard: Guard,
) -> Analysis:
    included = chosen.without_excluded()
    if not included.trials:
        why = "Every participant is excluded." if chosen.trials else " ".join(chosen.left_out)
        raise UserError(f"{study.folder} has no trials to analyse; run or import some sessions first. {why}".strip())
    if len(modes := {included.sessions[trial.session].mode for trial in included.trials}) > 1:
        raise UserError(f"{' and '.join(sorted(modes))} trials are never analysed together; select one mode.")
    page = Path(out or study.folder)
    page = page if out and page.suffix.lower() in (".html", ".htm") else page / REPORT_FILE

    from threadpoolctl import threadpool_limits

    from .report.pictures import measuring_pictures
    from .statistics.sample import sample_of

    sample, fates = sample_of(included)
    with measuring_pictures(study, included, sample, progress) as pictures:  # while the heavy libraries load
        from .report.accuracy_section import accuracy_differences, accuracy_rows
        from .report.page import prepare, write_report
        from .report.subject import examine
        from .statistics.answers import Answers
        from .statistics.designed import Designed
        from .statistics.individuals import Reliability

        prepare(page)
        with threadpool_limits(1):  # the matrices are small, and whole jobs share out the cores
            subject = examine(
                study, chosen, sample, fates, pictures, by=by, basis=basis, splits=splits, progress=progress
            )
    written = write_report(subject, page, guard, progress)
    findings = subject.findings
    designed, answers, (speed, others) = findings.designed, findings.answers, findings.reliabilities
    return Analysis(
        report=page,
        folder=written.folder,
        mode=subject.mode,
        adaptive=subject.adaptive,
        basis=findings.basis_name,
        participants=findings.kept.people_present,
        trials=len(findings.kept),
        excluded=list(findings.reasons),
        reasons=subject.set_aside | findings.reasons,
        t_crit_s=findings.t_crit_s,
        effects=designed.fit.effects if isinstance(designed, Designed) else [],
        interactions=designed.fit.interactions if isinstance(designed, Designed) else [],
        accuracy=accuracy_rows(answers) if isinstance(answers, Answers) else [],
        accuracy_effects=accuracy_differences(answers) if isinstance(answers, Answers) else [],
        people=findings.people,
        reliability=({"speed": speed} if isinstance(speed, Reliability) else {}) | others,
        pairs=subject.pairs,
        summary=written.summary,
        notes=[*subject.warnings, *subject.notes],
        needs=written.needs,
        findings=findings,
    )
