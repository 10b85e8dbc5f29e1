"""Simulated results against the truth. The model's own confidence is never taken for its error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.difficulty import Fit
from ...model.difficulty.normal import Floats
from .running import SimulatedStudy
from .world import World

MIN_TO_STEADY = 30


@dataclass(frozen=True)
class SpeedTracks:
    """Participants x trials done (from 0). A participant who has stopped keeps their last values."""

    error: Floats
    minutes: Floats
    luck: Floats  # with a third axis: measures of the trials' noise so far, whose true means are exactly 0

    @classmethod
    def of(cls, study: SimulatedStudy, hidden: Floats | None = None) -> "SpeedTracks":
        """`hidden` is a part of each pair's difficulty, with mean 0, that no choice could know. It counts as noise."""
        world, tracks, count = study.world, [], len(study.world.entries)
        hidden = np.zeros(count) if hidden is None else hidden
        fit, level_error = None, 0.0
        for session in study.sessions:
            person, trials = session.person, session.trials
            estimates = np.array([*(trial.choice.speed.log_mean for trial in trials), session.speed.log_mean])
            noise = np.cumsum([0, *(person.noise + hidden)[[trial.pair for trial in trials]]])
            done = np.arange(len(noise))
            squared = noise**2 - done * (
                world.observers.trial_sd**2 + hidden.var() * (count - done) / max(count - 1, 1)
            )
            if session.fit is not fit:
                fit = session.fit
                level_error = float(np.mean(fit.pair_log_times(world.pairs)[0] - world.log_time))
            track = (
                estimates - session.fit.age_effect(person.age)[0] - person.speed_for_age,
                np.cumsum([0, *(trial.time_s + world.overhead_s for trial in trials)]) / 60,
                np.transpose([squared, noise * person.speed_for_age, noise * level_error]),
            )
            tracks.append(cls(*(values[None] for values in track)))
        return cls.joined(tracks)

    @classmethod
    def joined(cls, parts: Sequence["SpeedTracks"]) -> "SpeedTracks":
        longest = max(part.error.shape[1] for part in parts)

        def stack(arrays: list[Floats]) -> Floats:
            return np.vstack([each[:, np.minimum(np.arange(longest), each.shape[1] - 1)] for each in arrays])

        return cls(stack([p.error for p in parts]), stack([p.minutes for p in parts]), stack([p.luck for p in parts]))

    def curve(self) -> tuple[Floats, Floats]:
        """The mean minutes and the root-mean-square error of log speed, after each number of trials.

        The squared error is regressed on `luck` and read off at 0: these control variates estimate the same mean
        from far fewer people.
        """
        squares = self.error**2
        mean = squares.mean(axis=0)
        if len(squares) >= MIN_TO_STEADY:
            luck = self.luck.transpose(1, 0, 2)
            slopes = np.linalg.pinv(luck - luck.mean(axis=1, keepdims=True)) @ squares.T[..., None]
            steadied = mean - (slopes[..., 0] * luck.mean(axis=1)).sum(axis=1)
            mean = np.where(steadied > 0, steadied, mean)
        return self.minutes.mean(axis=0), np.sqrt(mean)


def pair_error(world: World, fit: Fit) -> float:
    """The root-mean-square error of the pairs' log difficulties, each taken against the average pair."""
    return float(np.std(fit.pair_log_times(world.pairs)[0] - world.log_time))


def first_reached(spent: Floats, error: Floats, goal: float) -> float | None:
    """What has been spent when `error` first falls to `goal`. Between two points, 1 / error² is taken as linear."""
    if not (error <= goal).any():
        return None
    after = int(np.argmax(error <= goal))
    span = slice(max(after - 1, 0), after + 1)
    return float(np.interp(goal**-2, np.maximum(error[span], 1e-9) ** -2, spent[span]))
