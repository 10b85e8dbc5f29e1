"""The model of accuracy, fitted to a sample."""

from typing import NamedTuple

import numpy as np

from .accuracy import MIN_TRIALS, AccuracyFit, fit_accuracy
from .design import Design
from .designed import scenes_of
from .needs import attempt
from .sample import Sample


class Answers(NamedTuple):
    sample: Sample  # the trials that `fit` took
    fit: AccuracyFit
    hits_alone: AccuracyFit | None  # for the factors of which catch trials have no level

    @property
    def fits(self) -> list[tuple[AccuracyFit, list[tuple[str, ...]]]]:
        """Each fit, with the terms that it is the one to ask about."""
        fits = [(self.fit, self.fit.terms)]
        if self.hits_alone:
            fits.append((self.hits_alone, [term for term in self.hits_alone.terms if term not in self.fit.terms]))
        return fits


def fit_answers(sample: Sample, design: Design) -> Answers:
    """With catch trials a hit is any report of the change. Without them it must also be in the right place."""
    answered = sample.where(sample.trials["answered"])
    catch = answered.where(answered.trials["catch"])
    if len(catch) < MIN_TRIALS:
        return Answers(*_fit(answered.changes, design, list(design.levels)), None)
    shared = [name for name, each in design.labels.items() if np.mean(each[catch.trials["record"]] != "") > 0.5]
    alone = attempt(_fit, answered.changes, design, list(design.levels)) if len(shared) < len(design.levels) else None
    return Answers(*_fit(answered, design, shared), alone[1] if isinstance(alone, tuple) else None)


def _fit(sample: Sample, design: Design, names: list[str]) -> tuple[Sample, AccuracyFit]:
    trials, labels = design.of(sample, names)
    catch = trials.trials["catch"]
    said = trials.trials["said_change" if catch.any() else "correct"]
    scenes = scenes_of(trials)
    return trials, fit_accuracy(said, ~catch, trials.person, scenes, labels, pair=trials.pair, levels=design.levels)
