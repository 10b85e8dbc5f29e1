"""A study is a folder: study.toml, pairs.csv, stimuli/, predictor/ and results.sqlite."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from ...errors import UserError
from ...model.difficulty import Fit, Prediction
from ...progress import Progress, silent
from ...stimuli.reading.balance import Matching, describe_matching
from ...stimuli.reading.measuring import Measured, Problem, Stimulus
from ..scheduling.design import as_entries
from ..scheduling.policies import find_policy
from ..storage.records import CataloguedPair
from ..storage.results import Results
from ..storage.store import Store
from .design_checks import design_notes, matched_levels, require_same_design, require_sound_design
from .folder import StudyFolder
from .pairs import catalogued, measure, raise_if_fatal
from .predicting import Model, fit_model, training_data
from .record import open_store, read_results


@dataclass(frozen=True)
class Checked:
    stimuli: list[Stimulus]
    problems: list[Problem]
    contact_sheet: Path
    notes: list[str]  # on the predictions
    design: list[str]  # in sentences
    matching: list[Matching]  # of each factor's levels


class Study(StudyFolder):
    """`overrides` maps settings such as "trial.timeout_s" to values that hold for this object alone."""

    _measured: Measured | None = None

    def store(self, *, write: bool = False, create: bool = False) -> AbstractContextManager[Store]:
        return open_store(self, write=write, create=create)

    def results(self, progress: Progress = silent) -> Results:
        """Everything recorded, of every mode and venue, under the pairs' present names; see `Results.select`."""
        with self.store() as store:
            results = read_results(self, store)
        present: list[Stimulus] = []
        with suppress(UserError):  # the results outlive the pictures and their table
            present = self.measure(progress).stimuli if results.trials else []
        results = results.named_as(list(map(catalogued, present)))
        return results if self.rescoring_deg is None else results.rescored(self.rescoring_deg)

    def measure(self, progress: Progress = silent) -> Measured:
        """The usable pairs, and every problem with any of them. They are measured once for this object."""
        self._measured = self._measured or measure(self, progress)
        return self._measured

    def stimuli(self, progress: Progress = silent) -> list[Stimulus]:
        """The pairs; raises if any of them cannot be shown."""
        measured = self.measure(progress)
        raise_if_fatal(measured.problems)
        return measured.stimuli

    def catalogue(self) -> list[CataloguedPair]:
        return list(map(catalogued, self.stimuli()))

    def model(
        self,
        age: float | None = None,
        *,
        training: Results | None = None,
        pairs: Sequence[CataloguedPair] | None = None,
        progress: Progress = silent,
    ) -> Model:
        """The difficulty model as it stands, with the pairs as it sees them for this age."""
        stimuli = self.stimuli(progress) if pairs is None else self.measure(progress).stimuli
        training = training or training_data(self.settings, self.results())
        return fit_model(self, stimuli, training, pairs, age, progress)

    def fit(self) -> Fit:
        """The predictor's fit or model.start_from, taught by every finished session."""
        return self.model().fit

    def predict(self, age: float | None = None) -> dict[str, Prediction]:
        """Each pair's difficulty as a first trial, by name."""
        return self.model(age).predictions()

    def check(self, progress: Progress = silent) -> Checked:
        """Find every problem, and write the contact sheet of the pairs that can be read."""
        from ...stimuli.reading.contact_sheet import write_contact_sheet
        from ..session.building import require_showable

        usable, problems = self.measure(progress)
        pairs = [catalogued(each) for each in usable]
        self.path_in("model.gaze_priors", self.settings.model.gaze_priors)
        if sound := not any(problem.fatal for problem in problems):
            require_sound_design(self.settings, pairs)
            require_showable(self.settings, self.folder)
            with self.store() as store:
                require_same_design(self.settings, store)
            schedule = self.settings.schedule
            find_policy(schedule.policy).reserved(as_entries(pairs), schedule)
        predicted_s, reasons, notes = {}, {}, []
        if pairs:
            model = self.model(pairs=pairs, progress=progress)
            predicted_s = {name: each.predicted_s for name, each in model.predictions().items()}
            reasons, notes = model.reasons(), model.notes(self.settings)
            for name, kinds in model.novelties().items():
                reasons[name] += f" (less certain: {', '.join(kinds)})" * bool(kinds)
        matching = matched_levels(self.settings, usable, predicted_s) if sound else []
        design = [*design_notes(self.settings, pairs), *describe_matching(matching)]
        sheet = write_contact_sheet(
            self.folder,
            usable,
            problems=problems,
            predicted_s=predicted_s,
            reasons=reasons,
            design=design,
            progress=progress,
        )
        return Checked(usable, problems, sheet, notes, design, matching)
