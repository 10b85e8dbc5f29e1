"""Simulated results against the truth. The model's own confidence is never taken for its error."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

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
    stated: Floats  # the standard error that the scheduler gave
    level_error: Floats  # of the fit's log time for the typical participant, on the average pair at these positions
    minutes: Floats
    luck: Floats  # with a third axis: measures of the trials' noise so far, whose true means are exactly 0

    @classmethod
    def of(cls, study: SimulatedStudy) -> "SpeedTracks":
        world, tracks = study.world, []
        positions = np.arange(len(world.entries)) + 1
        true_shifts = np.array([world.position_shift(position) for position in positions.tolist()])
        fit, by_position = None, true_shifts
        for session in study.sessions:
            person, trials = session.person, session.trials
            if session.fit is not fit:
                fit = session.fit
                by_position = fit.position_effects(positions)[0] - true_shifts
                by_position += np.mean(fit.pair_log_times(world.pairs)[0] - world.log_time)
            estimates, stated = np.transpose([*(trial.choice.speed for trial in trials), session.speed])
            noise = np.cumsum([0, *(person.noise[trial.pair] for trial in trials)])
            done = np.arange(len(noise))
            level_error = np.cumsum([0, *by_position[[trial.position - 1 for trial in trials]]]) / np.maximum(done, 1)
            squared = noise**2 - done * world.observers.trial_sd**2
            track = (
                estimates - session.fit.age_effect(person.age)[0] - person.speed_for_age,
                stated,
                level_error,
                np.cumsum([0, *(trial.time_s + world.overhead_s for trial in trials)]) / 60,
                np.transpose([squared, noise * person.speed_for_age, noise * by_position[0], noise]),
            )
            tracks.append(cls(*(values[None] for values in track)))
        return cls.joined(tracks)

    @classmethod
    def joined(cls, parts: Sequence["SpeedTracks"]) -> "SpeedTracks":
        longest = max(part.error.shape[1] for part in parts)

        def stack(arrays: list[Floats]) -> Floats:
            return np.vstack([each[:, np.minimum(np.arange(longest), each.shape[1] - 1)] for each in arrays])

        return cls(*(stack([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def against_the_fit(self) -> "SpeedTracks":
        """With errors against the fit's typical participant: one person's trials cannot tell level from speed."""
        return replace(self, error=self.error + self.level_error, level_error=np.zeros_like(self.error))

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
    errors = fit.pair_log_times(world.pairs)[0] - world.log_time
    return float(np.std(errors[[not entry.identical for entry in world.entries]]))


def first_reached(spent: Floats, error: Floats, goal: float) -> float | None:
    """What has been spent when `error` first falls to `goal`. Between two points, 1 / error² is taken as linear."""
    if not (error <= goal).any():
        return None
    after = int(np.argmax(error <= goal))
    span = slice(max(after - 1, 0), after + 1)
    return float(np.interp(goal**-2, np.maximum(error[span], 1e-9) ** -2, spent[span]))
