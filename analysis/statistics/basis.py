"""What features and models are set against: the times as recorded, or as the joint model corrects them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.features import experience
from .joint import Joint, fit_joint
from .modes import pair_modes
from .sample import Floats, Sample


@dataclass(frozen=True)
class Basis:
    """With `joint`, every time stands at the typical participant and position; without, it is the paper's."""

    sample: Sample
    joint: Joint | None = None

    def of(self, part: Sample) -> "Basis":
        """The same kind of basis, from some of the trials alone."""
        return Basis(part, fit_joint(part, self.joint.context) if self.joint else None)

    @cached_property
    def difficulty_s(self) -> Floats:
        """By pair: the dominant mode, or the model's median capped at the time limit. NaN where unknown."""
        return self.joint.difficulty_s if self.joint else pair_modes(self.sample)

    @property
    def trials(self) -> Sample:
        return self.joint.sample if self.joint else self.sample.timed

    @cached_property
    def time_s(self) -> Floats:
        """One for each of `trials`."""
        return self.joint.adjusted_s(without=("person", "position")) if self.joint else self.trials.time_s

    @cached_property
    def pair_features(self) -> Floats:
        """Equation 5's three features, by pair.

        Under adaptive order a pair's mean position is an effect of its difficulty. The model's difficulties are all
        for one position, so there every pair has the same experience.
        """
        trials = self.trials
        positions = trials.by_pair(trials.position.astype(float))
        experiences = [experience(each.tolist()) if len(each) else np.nan for each in positions]
        if self.joint:
            experiences = [experience(trials.position.tolist())] * len(positions)
        pictures = [(pair.features.change_magnitude, pair.features.salience_imbalance) for pair in trials.pairs]
        return np.column_stack([np.reshape(pictures, (-1, 2)), experiences])

    @cached_property
    def trial_features(self) -> Floats:
        """The same by trial, whose experience is its own position."""
        position = self.trials.position
        experiences = np.full(len(position), position.mean()) if self.joint else position
        return np.column_stack([self.pair_features[self.trials.pair, :2], experiences])
