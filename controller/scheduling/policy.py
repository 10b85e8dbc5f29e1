"""The interface between the scheduler and a policy."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...model.difficulty import Fit, PairInfo, Speed
from ...model.difficulty.normal import Floats, information_share, mean_duration_s, survival
from ...model.difficulty.speed import Belief, SpeedModel
from ..storage.records import Cue
from .exposure import Exposure
from .options import ScheduleSettings


@dataclass(frozen=True)
class Entry:
    """A pair that can be scheduled."""

    name: str
    scene: str
    info: PairInfo
    levels: Mapping[str, str] = field(default_factory=dict)  # by factor
    identical: bool = False  # its pictures are the same, so it is for catch trials alone


@dataclass(frozen=True, slots=True)
class Look:
    """A scene that this participant has spent. With `time_s` None it says nothing about their speed."""

    pair: str
    scene: str
    position: int
    time_s: float | None
    found: bool
    condition: str = ""
    catch: bool = False
    cue: Cue | None = None
    practice: bool = False
    dealt: bool = False  # it fills a cell of this session's design


@dataclass(frozen=True)
class Situation:
    """All that a policy may use. Every array has one value for each of `entries`, allowed or not.

    In a design, `allowed` has only pairs that suit the trial's cell. The cell itself is withheld, and its effects are
    taken out of `log_time` and `speed`, so that no policy can make up for what the study sets out to measure.
    """

    entries: Sequence[Entry]
    keys: Sequence[str]
    allowed: NDArray[np.bool_]
    log_time: Floats  # the predicted log median for this participant at this position
    model: SpeedModel
    belief: Belief
    looks: Sequence[Look]
    position: int
    planned_trials: int
    exposure: Exposure
    fit: Fit
    settings: ScheduleSettings
    timeout_s: float
    overhead_s: float

    @property
    def speed(self) -> Speed:
        return self.belief.speed

    @cached_property
    def counts(self) -> Floats:
        """How often each pair has been shown."""
        return self.exposure.counts(self.keys)

    @cached_property
    def log_sd(self) -> Floats:
        """The SD of the next trial's log time."""
        return np.sqrt(self.model.noise_variance + self.shared_variance)

    @cached_property
    def shared_variance(self) -> Floats:
        """The part of that SD's square that is doubt about the speed and the features' slopes."""
        loadings = self.model.loadings
        return np.asarray(np.einsum("ij,ij->i", loadings @ self.belief.covariance, loadings))

    @property
    def timeout_chance(self) -> Floats:
        return survival(self._timeout_z)

    @property
    def information_share(self) -> Floats:
        """The share of a trial's information that the timeout leaves."""
        return information_share(self._timeout_z)

    @property
    def cost_s(self) -> Floats:
        """The expected time from this trial's start to the next one's."""
        return mean_duration_s(self.log_time, self.log_sd, self.timeout_s) + self.overhead_s

    def best(self, score: Floats, count: int, among: NDArray[np.bool_] | bool = True) -> Floats:
        """Equal weights, summing to 1, on the `count` allowed pairs that score highest, and on any that tie."""
        eligible = self.allowed & among
        score = score.round(9)  # the last digits differ between machines, and must not break a tie
        ranked = np.sort(score[eligible])
        chosen = eligible & (score >= ranked[-min(count, len(ranked))])
        return np.asarray(chosen / np.count_nonzero(chosen))

    @property
    def _timeout_z(self) -> Floats:
        return (math.log(self.timeout_s) - self.log_time) / self.log_sd


class Policy(ABC):
    """Says how likely each pair is to come next. The scheduler draws, and never allows a spent scene."""

    @property
    def name(self) -> str:
        """As `schedule.policy` would name it."""
        return f"{type(self).__module__}:{type(self).__name__}"

    def reserved(self, entries: Sequence[Entry], settings: ScheduleSettings) -> set[str]:
        """Names of pairs that this policy must show: practice and `avoid` leave their scenes alone where they can."""
        return set()

    @abstractmethod
    def weights(self, situation: Situation) -> Floats | None:
        """A weight of 0 or more for each entry, or None to end the session.

        For a schedule to replay, the weights must depend on `situation` alone.
        """
