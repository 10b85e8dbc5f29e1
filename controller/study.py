"""A study is a folder: study.toml, pairs.csv, stimuli/ and results.sqlite."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import UserError
from ..model.colour_space import ColourSpace, load_colour_space
from ..model.difficulty import Fit, PairInfo, Prediction, prior, refit
from ..progress import Progress, silent
from ..stimuli.measuring import Measured, Problem, Stimulus, measure_pairs
from ..stimuli.pairs import read_pairs
from .participants import check_age
from .records import CataloguedPair
from .results import Results
from .scheduling.policies import find_policy
from .scheduling.policy import Entry
from .settings import Venue
from .settings_file import read_settings
from .store import Store

SETTINGS_FILE = "study.toml"
PAIRS_FILE = "pairs.csv"
STORE_FILE = "results.sqlite"
REPORT_FILE = "report.html"
REPORT_FOLDER = "report"
LOCK_FILE = ".controller.lock"
CACHE_FOLDER = ".cache"
JOURNAL_FOLDER = ".display"  # the state of the display that `run` starts


@dataclass(frozen=True)
class Checked:
    stimuli: list[Stimulus]
    problems: list[Problem]
    contact_sheet: Path


class Study:
    """`overrides` maps settings such as "trial.timeout_s" to values that hold for this object alone."""

    def __init__(self, folder: Path | str, overrides: Mapping[str, object] | None = None) -> None:
        self.folder = Path(folder)
        if not (self.folder / SETTINGS_FILE).is_file():
            raise UserError(
                f"{self.folder} is not a study: it has no {SETTINGS_FILE}. Make one with `flickerlab init`."
            )
        self.settings = read_settings(self.folder / SETTINGS_FILE, overrides or {})
        # A tolerance given for this object alone asks for the recorded clicks to be scored with it too.
        rescoring = any(key.lower().replace("-", "_") == "trial.hit_tolerance_deg" for key in overrides or ())
        self._tolerance_deg = self.settings.trial.hit_tolerance_deg if rescoring else None
        self._stimuli: list[Stimulus] | None = None

    def path_in(self, key: str, value: str) -> Path | None:
        """The file that a setting names, if it names one."""
        if not value:
            return None
        if not (path := self.folder / Path(value).expanduser()).is_file():
            raise UserError(f"{key} names {path}, which is not a file; give a path from the study's folder, or none.")
        return path

    @cached_property
    def space(self) -> ColourSpace:
        return load_colour_space(self.path_in("model.colour_table", self.settings.model.colour_table))

    @contextmanager
    def store(self, *, create: bool = False) -> Iterator[Store]:
        """The file appears with the first session, so that a study copied before then shares nothing with its copy."""
        path = self.folder / STORE_FILE
        with closing(Store(path if create or path.exists() else None)) as store:
            yield store

    @contextmanager
    def sole_use(self) -> Iterator[None]:
        """Be the study's one controller."""
        from filelock import FileLock, Timeout

        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.folder / LOCK_FILE, blocking=False, thread_local=False))
            except Timeout:
                raise UserError(
                    f"{self.folder} has a controller running already (`run` or `serve`); stop that one first."
                ) from None
            yield

    def results(self) -> Results:
        """Everything recorded, of every mode and venue; see `Results.select`."""
        with self.store() as store:
            self.collect(store)
            results = Results.read(store)
        return results if self._tolerance_deg is None else results.rescored(self._tolerance_deg)

    def collect(self, store: Store) -> None:
        """Commit what a local display saved after its controller had died, unless a display is running."""
        folder = self.folder / JOURNAL_FOLDER
        if not folder.is_dir():
            return
        from filelock import FileLock, Timeout

        from ..display.journal import Journal

        with suppress(Timeout, PermissionError), FileLock(folder / "lock", blocking=False):
            journal = Journal(folder / "journal")
            for result in journal.held(store.id):
                if store.finish_trial(result):
                    journal.acknowledge(result.trial_id, store.id)

    def measure(self, progress: Progress = silent) -> Measured:
        """The usable pairs, and every problem with any of them."""
        pairs = read_pairs(self.folder / PAIRS_FILE)
        measured = measure_pairs(pairs, space=self.space, cache=self.folder / CACHE_FOLDER, progress=progress)
        with self.store() as store:
            shown = store.stimuli_with_data()
        edited = [
            Problem(
                pair=each.pair,
                text="Its pictures or mask were edited after data was collected on it; put "
                f"the old files back, or give the new version a new name in {PAIRS_FILE} and keep its scene.",
                fatal=True,
            )
            for each in measured.stimuli
            if shown.get(each.pair.name, each.fingerprint) != each.fingerprint
        ]
        return Measured(stimuli=measured.stimuli, problems=[*measured.problems, *edited])

    def stimuli(self, progress: Progress = silent) -> list[Stimulus]:
        """The pairs, measured once; raises if any of them cannot be shown."""
        if self._stimuli is None:
            measured = self.measure(progress)
            raise_if_fatal(measured.problems)
            self._stimuli = list(measured.stimuli)
        return self._stimuli

    def catalogue(self) -> list[CataloguedPair]:
        return [
            CataloguedPair(
                name=each.pair.name,
                scene=each.scene,
                fingerprint=each.fingerprint,
                original_digest=each.original_digest,
                changed_digest=each.changed_digest,
                width=each.width,
                height=each.height,
                features=each.features,
                extra=dict(each.pair.extra),
            )
            for each in self.stimuli()
        ]

    def teaching(self, results: Results, venue: Venue | None = None) -> Results:
        """The results that count for fits and exposure: real ones, of this procedure, from people not excluded."""
        chosen = results.select(mode="real", venue=venue).without_excluded()
        return chosen.where(lambda session: session.procedure == self.settings.at(session.venue).procedure)

    def fit(self, teaching: Results | None = None, stimuli: list[Stimulus] | None = None) -> Fit:
        """The difficulty model: where it started from, taught by every finished session."""
        path = self.path_in("model.start_from", self.settings.model.start_from)
        start = Fit.from_json(path.read_bytes(), source=str(path)) if path else prior()
        finished = (teaching or self.teaching(self.results())).where(lambda session: session.ending is not None)
        if not (observations := finished.observations()):
            return start
        pairs = {info.key: info for info in (*finished.pair_infos(), *_infos(stimuli or self.stimuli()))}
        return refit(list(pairs.values()), observations, start=start)

    def predict(self, age: float | None = None, fit: Fit | None = None) -> dict[str, Prediction]:
        """Each pair's difficulty as a first trial, by name."""
        check_age(age)
        return self._predict(self.stimuli(), fit or self.fit(), age)

    def _predict(self, stimuli: list[Stimulus], fit: Fit, age: float | None) -> dict[str, Prediction]:
        predictions = fit.predict(_infos(stimuli), age=age, timeout_s=self.settings.trial.timeout_s)
        return {each.pair.name: prediction for each, prediction in zip(stimuli, predictions, strict=True)}

    def check(self, progress: Progress = silent) -> Checked:
        """Find every problem, and write the contact sheet of the pairs that can be read."""
        from ..stimuli.contact_sheet import write_contact_sheet

        measured = self.measure(progress)
        usable = list(measured.stimuli)
        if not any(problem.fatal for problem in measured.problems):
            entries = [
                Entry(each.pair.name, each.scene, info) for each, info in zip(usable, _infos(usable), strict=True)
            ]
            find_policy(self.settings.schedule.policy).reserved(
                entries, self.settings.schedule
            )  # raises if it is wrong
        predicted = self._predict(usable, self.fit(stimuli=usable), None) if usable else {}
        sheet = write_contact_sheet(
            self.folder,
            usable,
            problems=measured.problems,
            predicted_s={name: each.predicted_s for name, each in predicted.items()},
            progress=progress,
        )
        return Checked(usable, list(measured.problems), sheet)


def describe_problem(problem: Problem) -> str:
    return f"{'Pair' if problem.fatal else 'Warning, pair'} {problem.pair.name}: {problem.text}"


def raise_if_fatal(problems: list[Problem]) -> None:
    if fatal := [describe_problem(problem) for problem in problems if problem.fatal]:
        raise UserError("\n".join(fatal))


def _infos(stimuli: list[Stimulus]) -> list[PairInfo]:
    return [PairInfo(each.fingerprint, each.features) for each in stimuli]
