"""A study's pairs: measured, checked against its record, and listed as sessions store them."""

from ...errors import UserError
from ...progress import Progress
from ...stimuli.reading.measuring import Measured, Problem, Stimulus, measure_pairs
from ...stimuli.reading.pairs import read_pairs
from ..storage.records import CataloguedPair
from .folder import PAIRS_FILE, StudyFolder
from .record import open_store

_EDITED = (
    "Its pictures or mask were edited after data was collected on it; put the old files back, or give the new version "
    f"a new name in {PAIRS_FILE} and keep its scene."
)


def measure(study: StudyFolder, progress: Progress) -> Measured:
    pairs, grey = read_pairs(study.folder / PAIRS_FILE), study.settings.trial.grey
    stimuli, problems = measure_pairs(
        pairs,
        space=study.space,
        cache=study.cache,
        grey=grey,
        progress=progress,
        catch_rows=study.settings.design.catch_share > 0,
    )
    with open_store(study) as store:
        shown = store.stimuli_with_data()
    present = {each.fingerprint for each in stimuli}
    overwritten = {name for name, fingerprint in shown if fingerprint not in present}
    has_data = {fingerprint for _, fingerprint in shown}
    edited = [each for each in stimuli if each.pair.name in overwritten and each.fingerprint not in has_data]
    return Measured(stimuli, [*problems, *(Problem(each.pair, _EDITED, fatal=True) for each in edited)])


def describe_problem(problem: Problem) -> str:
    return f"{'Pair' if problem.fatal else 'Warning, pair'} {problem.pair.name}: {problem.text}"


def raise_if_fatal(problems: list[Problem]) -> None:
    if fatal := [describe_problem(problem) for problem in problems if problem.fatal]:
        raise UserError("\n".join(fatal))


def catalogued(stimulus: Stimulus) -> CataloguedPair:
    return CataloguedPair(
        name=stimulus.pair.name,
        scene=stimulus.scene,
        fingerprint=stimulus.fingerprint,
        original_digest=stimulus.original_digest,
        changed_digest=stimulus.changed_digest,
        width=stimulus.width,
        height=stimulus.height,
        features=stimulus.features,
        extra=dict(stimulus.pair.extra),
    )
