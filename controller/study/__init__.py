"""A study is a folder: study.toml, pairs.csv, stimuli/ and results.sqlite."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...errors import UserError
from ...model.colour_space import ColourSpace, load_colour_space
from ...model.difficulty import Fit, Prediction
from ...progress import Progress, silent
from ...stimuli.reading.measuring import Measured, Problem, Stimulus, measure_pairs
from ...stimuli.reading.pairs import read_pairs
from ..scheduling.policies import find_policy
from ..scheduling.policy import Entry
from ..storage.copies import STORE_FILE
from ..storage.disks import is_on_network
from ..storage.participants import check_age
from ..storage.records import CataloguedPair
from ..storage.results import VENUES, Results
from ..storage.store import Store
from ..storage.upgrading import upgrade
from . import predicting as learning
from .predicting import Model
from .settings import Venue
from .settings_file import read_settings, standard_key

SETTINGS_FILE = "study.toml"
PAIRS_FILE = "pairs.csv"
REPORT_FILE = "report.html"
REPORT_FOLDER = "report"
REPORT_CONTENTS = ".contents"  # in that folder: the files that the report wrote there
SNAPSHOT_FOLDER = "snapshots"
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
        rescoring = "trial.hit_tolerance_deg" in map(standard_key, overrides or ())
        self.rescoring_deg = self.settings.trial.hit_tolerance_deg if rescoring else None
        self._measured: Measured | None = None

    def path(self, value: str) -> Path:
        """Where a setting's path leads."""
        return self.folder / os.path.expanduser(value)  # noqa: PTH111 (Path's own raises for an unknown ~user)

    def path_in(self, key: str, value: str) -> Path | None:
        """The file that a setting names, if it names one."""
        if not value:
            return None
        if not (path := self.path(value)).is_file():
            raise UserError(f"{key} names {path}, which is not a file; give a path from the study's folder, or none.")
        return path

    @cached_property
    def space(self) -> ColourSpace:
        return load_colour_space(self.path_in("model.colour_table", self.settings.model.colour_table))

    def require_in_place(self) -> None:
        """Else what is read would seem empty, and what is written would make a new folder of the old name."""
        if not (self.folder / SETTINGS_FILE).exists():
            raise UserError(f"{self.folder} was moved, renamed or removed while in use. Put it back, or start again.")

    def require_local_disk(self) -> None:
        if is_on_network(self.folder / STORE_FILE):
            raise UserError(
                f"{self.folder} is on a network folder, where its record can be read but not safely written. Move the "
                "study to a local disk; snapshots.also_to can keep copies on the network."
            )

    @contextmanager
    def store(self, *, write: bool = False, create: bool = False) -> Iterator[Store]:
        """The record. To `write` to one of an earlier format upgrades it first.

        The file appears with `create`, at the first session, so that a study copied before then shares nothing with
        its copy.
        """
        path, snapshots = self.folder / STORE_FILE, self.folder / SNAPSHOT_FOLDER
        self.require_in_place()
        if write := write or create:
            self.require_local_disk()
        if not (path.exists() and path.stat().st_size) and any(snapshots.glob("results-*")):
            raise UserError(
                f"{path} is missing or empty, though sessions have been run. Put it back with `flickerlab restore`, "
                f"or to start afresh, remove the {SNAPSHOT_FOLDER} folder too."
            )
        file = path if create or path.exists() else None
        with closing(Store(file, read_only=bool(file) and not write and is_on_network(path))) as store:
            if write and store.outdated:
                with self.sole_use():  # an earlier release's controller must not go on writing
                    also_to = self.path(self.settings.snapshots.also_to).glob(f"results-{store.id[:8]}-*")
                    report = self.folder / REPORT_FILE, *(self.folder / REPORT_FOLDER).glob("*.*")
                    upgrade(store, snapshots, [*snapshots.glob("*.sqlite*"), *also_to, *report])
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

    def results(self, progress: Progress = silent) -> Results:
        """Everything recorded, of every mode and venue, under the pairs' present names; see `Results.select`."""
        with self.store() as store:
            self.collect(store)
            results = Results.read(store)
        if results.trials:
            results = results.named_as(self._present_pairs(progress))
        return results if self.rescoring_deg is None else results.rescored(self.rescoring_deg)

    def _present_pairs(self, progress: Progress) -> list[CataloguedPair]:
        try:
            return [_catalogued(each) for each in self.measure(progress).stimuli]
        except UserError:  # the results outlive the pictures and their table
            return []

    def collect(self, store: Store) -> None:
        """Commit what a local display saved after its controller had died, unless a display is running."""
        folder = self.folder / JOURNAL_FOLDER
        if not folder.is_dir() or store.read_only:
            return
        from filelock import FileLock, Timeout

        from ...display.journal import Journal

        with suppress(Timeout, PermissionError), FileLock(folder / "lock", blocking=False):
            journal = Journal(folder / "journal")
            if store.outdated:  # only its copy in memory takes them, so the journal keeps them
                store.query("PRAGMA query_only = OFF")
            for result in journal.held(store.id):
                if store.finish_trial(result) and not store.outdated:
                    journal.acknowledge(result.trial_id, store.id)
            journal.maintain(at_leisure=True)

    @property
    def cache(self) -> Path:
        self.require_in_place()
        return self.folder / CACHE_FOLDER

    def measure(self, progress: Progress = silent) -> Measured:
        """The usable pairs, and every problem with any of them. They are measured once for this object."""
        if self._measured is None:
            pairs = read_pairs(self.folder / PAIRS_FILE)
            stimuli, problems = measure_pairs(
                pairs, space=self.space, cache=self.cache, grey=self.settings.trial.grey, progress=progress
            )
            with self.store() as store:
                shown = store.stimuli_with_data()
            present = {each.fingerprint for each in stimuli}
            overwritten = {name for name, fingerprint in shown if fingerprint not in present}
            has_data = {fingerprint for _, fingerprint in shown}
            edited = [each for each in stimuli if each.pair.name in overwritten and each.fingerprint not in has_data]
            text = (
                "Its pictures or mask were edited after data was collected on it; put the old files back, or give the "
                f"new version a new name in {PAIRS_FILE} and keep its scene."
            )
            self._measured = Measured(stimuli, [*problems, *(Problem(each.pair, text, fatal=True) for each in edited)])
        return self._measured

    def stimuli(self, progress: Progress = silent) -> list[Stimulus]:
        """The pairs; raises if any of them cannot be shown."""
        measured = self.measure(progress)
        raise_if_fatal(measured.problems)
        return measured.stimuli

    def catalogue(self) -> list[CataloguedPair]:
        return [_catalogued(each) for each in self.stimuli()]

    def teaching(self, results: Results, venue: Venue | None = None) -> Results:
        """The results that count for fits and exposure: real ones, of this procedure, from people not excluded."""
        chosen = results.select(mode="real", venue=venue).without_excluded()
        procedures = {each: self.settings.at(each).procedure for each in VENUES}
        return chosen.where(lambda session: session.procedure == procedures[session.venue])

    def with_gaze(
        self, pairs: Sequence[CataloguedPair], age: float | None = None, progress: Progress = silent
    ) -> list[CataloguedPair]:
        """The pairs with their simulated search times."""
        return learning.with_gaze(self, pairs, age, progress)

    def model(
        self,
        age: float | None = None,
        *,
        teaching: Results | None = None,
        pairs: Sequence[CataloguedPair] | None = None,
        progress: Progress = silent,
    ) -> Model:
        """The difficulty model as it stands, with the pairs as it sees them for this age."""
        check_age(age)
        start, teaching = learning.starting_fit(self), teaching or self.teaching(self.results())
        if pairs is None:
            pairs = learning.as_last_shown([_catalogued(each) for each in self.stimuli(progress)], teaching)
        if teaching.trials or not start.is_prior:  # the prior gives the simulated search no weight
            pairs = self.with_gaze(pairs, age, progress)
        return Model(learning.learn(start, teaching, pairs), list(pairs), age, self.settings.trial.timeout_s)

    def fit(self) -> Fit:
        """The prior or model.start_from, taught by every finished session."""
        return self.model().fit

    def predict(self, age: float | None = None) -> dict[str, Prediction]:
        """Each pair's difficulty as a first trial, by name."""
        return self.model(age).predictions()

    def check(self, progress: Progress = silent) -> Checked:
        """Find every problem, and write the contact sheet of the pairs that can be read."""
        from ...stimuli.reading.contact_sheet import write_contact_sheet

        usable, problems = self.measure(progress)
        pairs = [_catalogued(each) for each in usable]
        self.path_in("model.gaze_priors", self.settings.model.gaze_priors)
        if not any(problem.fatal for problem in problems):
            schedule = self.settings.schedule
            find_policy(schedule.policy).reserved([Entry(each.name, each.scene, each.info) for each in pairs], schedule)
        predicted = self.model(pairs=pairs, progress=progress).predictions() if pairs else {}
        predicted_s = {name: each.predicted_s for name, each in predicted.items()}
        sheet = write_contact_sheet(self.folder, usable, problems=problems, predicted_s=predicted_s, progress=progress)
        return Checked(usable, problems, sheet)


def describe_problem(problem: Problem) -> str:
    return f"{'Pair' if problem.fatal else 'Warning, pair'} {problem.pair.name}: {problem.text}"


def raise_if_fatal(problems: list[Problem]) -> None:
    if fatal := [describe_problem(problem) for problem in problems if problem.fatal]:
        raise UserError("\n".join(fatal))


def _catalogued(stimulus: Stimulus) -> CataloguedPair:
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
