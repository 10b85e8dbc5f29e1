"""What a study would make of a pair that is not in its table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...errors import UserError
from ...model.difficulty import Prediction
from ...progress import Progress, silent
from ...stimuli.reading.measuring import Measured, Stimulus, measure_pairs
from ...stimuli.reading.pairs import Pair
from . import Study


class _StudyWith(Study):
    """The study with other pairs. Those that cannot be shown are left out."""

    pairs: Sequence[Pair]

    def measure(self, progress: Progress = silent) -> Measured:
        self._measured = self._measured or measure_pairs(
            self.pairs, space=self.space, cache=self.cache, grey=self.settings.trial.grey
        )
        return self._measured

    def stimuli(self, progress: Progress = silent) -> list[Stimulus]:
        return self.measure().stimuli


@dataclass(frozen=True)
class Forecast:
    """`model` says what the prediction rests on, and `novelties` how the pair is unlike all that it was fitted to."""

    prediction: Prediction
    model: str
    novelties: list[str]


class Candidate:
    """A pair listed after `others`. Raises if it could not be shown."""

    def __init__(self, study: Study, pair: Pair, others: Sequence[Pair] = ()) -> None:
        self._study = _StudyWith(study.folder)
        self._study.settings, self._study.pairs = study.settings, [*others, pair]
        self._study.rescoring_deg = study.rescoring_deg
        stimuli, problems = self._study.measure()
        self.warnings = [each.text for each in problems if each.pair is pair]
        if not stimuli or stimuli[-1].pair is not pair:
            raise UserError(" ".join(self.warnings))
        self.stimulus = stimuli[-1]

    @cached_property
    def forecast(self) -> Forecast:
        """What `Study.predict` will say once the pair is added."""
        model, name = self._study.model(), self.stimulus.pair.name
        return Forecast(model.predictions()[name], model.fit.label, model.novelties()[name])
